use async_trait::async_trait;
use jiff::Timestamp;
use shortener_core::{
    Code, Destination, Domain, HostName, Label, Link, LinkId, LinkKey, Owner, Status, Tags,
    TakedownId, TakenDown, UserId, UserName, Version,
};

use super::values::{List, Row, Time};
use super::{Age, Engine, Query, clicked, list, lookalikes, mentions, options};
use crate::{
    LinkFilter, LinkReader, Lookalike, Occupant, Page, PageRequest, Result, Sort, StoreError,
};

/// The `status` of a tombstone.
pub(crate) const DELETED: i16 = 3;

pub(crate) fn status_number(status: Status) -> i16 {
    match status {
        Status::Active => 0,
        Status::Disabled => 1,
        Status::Blocked => 2,
    }
}

pub(crate) fn status_of(number: i16) -> Result<Status> {
    [Status::Active, Status::Disabled, Status::Blocked]
        .into_iter()
        .find(|&status| status_number(status) == number)
        .ok_or_else(|| StoreError::Unreadable(format!("the status {number}")))
}

/// What [`link`] reads, from the table `l`.
pub(super) const COLUMNS: &str = "
    l.id, l.shorten_url, l.domain, l.is_alias, l.url, l.status, l.title, l.tags, l.external_id,
    l.created_at, l.updated_at, l.user_id, (SELECT name FROM users WHERE id = l.user_id) AS owner,
    l.options, l.takedown_id, l.old_status, l.is_excepted,
    (SELECT visits FROM visit_counts WHERE link_id = l.id) AS visits,
    (SELECT clicks FROM click_totals WHERE link_id = l.id) AS clicks,
    (SELECT last_clicked_at FROM click_totals WHERE link_id = l.id) AS last_clicked_at";

#[async_trait]
impl<E: Engine> LinkReader for E {
    async fn link(&self, key: &LinkKey) -> Result<Option<Link>> {
        let sql = format!(
            "SELECT {COLUMNS} FROM links l
             WHERE l.shorten_url = $1 AND l.domain = $2 AND l.status <> {DELETED}"
        );
        Ok(self.read(by_key(sql, key), link).await?.pop())
    }

    async fn list(&self, filter: &LinkFilter, sort: Sort, page: PageRequest) -> Result<Page<Link>> {
        let rows = match sort {
            Sort::Newest => list::by_age(self, filter, Age::NewestFirst, page).await,
            Sort::Oldest => list::by_age(self, filter, Age::OldestFirst, page).await,
            Sort::Clicks => clicked::most_first(self, filter, page).await,
        };
        Ok(list::cut(rows?, page.limit))
    }

    async fn counted_since(
        &self,
        filter: &LinkFilter,
        since: Timestamp,
        page: PageRequest,
    ) -> Result<Page<Link>> {
        Ok(list::cut(clicked::since(self, filter, since, page).await?, page.limit))
    }

    async fn mentioning(&self, host: &HostName, page: PageRequest) -> Result<Page<Link>> {
        mentions::page(self, host, page).await
    }

    async fn lacks_search_index(&self) -> Result<bool> {
        Ok(!self.read(Query::new(E::MISSING_SEARCH_INDEXES), |_| Ok(())).await?.is_empty())
    }

    async fn twin(&self, wanted: &Link) -> Result<Option<Link>> {
        let (held_tags, wanted_tags) = (E::items("l.tags"), E::items("$1"));
        let mut query = Query::new(format!(
            "SELECT {COLUMNS} FROM links l
             WHERE NOT EXISTS ({held_tags} EXCEPT {wanted_tags})
               AND NOT EXISTS ({wanted_tags} EXCEPT {held_tags})"
        ))
        .with(tags(wanted));
        query.and("l.url_hash = ?", wanted.url.short_hash());
        query.and("l.url = ?", wanted.url.to_string());
        query.and(list::OWNER_BESIDE_URL, owner_id(wanted));
        query.and("l.domain = ?", wanted.key.domain.as_str().to_owned());
        query.and("l.status = ?", status_number(Status::Active));
        query.and("l.title IS NOT DISTINCT FROM ?", wanted.title.as_ref().map(ToString::to_string));
        query.and("l.options IS NOT DISTINCT FROM ?", options::json(wanted));
        let is_over = format!("({} OR {})", options::IS_EXPIRED, options::IS_USED_UP);
        query.and(&format!("{is_over} IS NOT TRUE"), Time(wanted.created_at));
        match &wanted.external_id {
            Some(id) => query.and("l.external_id = ?", id.to_string()),
            None => query.and_sql("l.external_id IS NULL"),
        }
        if wanted.is_alias {
            query.and("l.shorten_url = ?", wanted.key.code.to_string());
        }
        query.sql.push_str(" LIMIT 1");
        Ok(self.scan(query, link).await?.pop())
    }

    async fn lookalikes(&self, links: &[&Link]) -> Result<Vec<Vec<Lookalike>>> {
        lookalikes::find(self, links).await
    }

    async fn count(&self, filter: &LinkFilter) -> Result<u64> {
        let mut query = list::select("1 AS one", filter);
        query.sql = format!("SELECT count(*) AS links FROM ({} LIMIT 1000000) counted", query.sql);
        Ok(self.scan(query, |row| row.get::<i64>("links")).await?[0].cast_unsigned())
    }

    async fn holders(&self, domain: &Domain, codes: &[Code]) -> Result<Vec<Occupant>> {
        self.scan(among_codes(occupants_by::<E>("shorten_url"), domain, codes), occupant).await
    }

    async fn occupants(&self, domain: &Domain, codes: &[Code]) -> Result<Vec<Occupant>> {
        self.scan(occupants::<E>(domain, codes), occupant).await
    }
}

pub(super) fn occupants<E: Engine>(domain: &Domain, codes: &[Code]) -> Query {
    let [exact, loose] = ["shorten_url", "loosest"].map(occupants_by::<E>);
    among_codes(format!("{exact} UNION {loose} AND loosest IS NOT NULL"), domain, codes)
}

fn occupants_by<E: Engine>(column: &str) -> String {
    format!(
        "SELECT shorten_url, url, is_alias, user_id, status, updated_at FROM links
         WHERE domain = $1 AND {column} IN ({})",
        E::items("$2")
    )
}

fn among_codes(sql: String, domain: &Domain, codes: &[Code]) -> Query {
    let codes = List(codes.iter().map(ToString::to_string).collect());
    Query::new(sql).with(domain.as_str().to_owned()).with(codes)
}

/// Binds a link's code to `$1` and its domain to `$2`.
pub(crate) fn by_key(sql: impl Into<String>, key: &LinkKey) -> Query {
    Query::new(sql).with(key.code.to_string()).with(key.domain.as_str().to_owned())
}

pub(crate) fn owner_id(link: &Link) -> Option<i64> {
    link.owner_id().map(|id| id.0)
}

/// No tags are stored as null, which takes no space.
pub(crate) fn tags(link: &Link) -> Option<List> {
    let tags = link.tags.to_strings();
    (!tags.is_empty()).then_some(List(tags))
}

pub(crate) fn key(row: &Row<'_>) -> Result<LinkKey> {
    Ok(LinkKey {
        domain: Domain::from_stored(row.get("domain")?),
        code: Code::from_stored(row.get("shorten_url")?),
    })
}

pub(crate) fn version(row: &Row<'_>) -> Result<Version> {
    row.optional_time("updated_at").map(Version::of)
}

pub(super) fn link(row: &Row<'_>) -> Result<Link> {
    let owner = row.get::<Option<i64>>("user_id")?.zip(row.get("owner")?);
    let taken_down = match row.get("takedown_id")? {
        Some(id) => Some(TakenDown { by: TakedownId(id), was: status_of(row.get("old_status")?)? }),
        None => None,
    };
    let status = status_of(row.get("status")?)?;
    // Only an admin can have freed a link that has a takedown's mark. The column outlasts that mark.
    let is_excepted = status != Status::Blocked
        && (taken_down.is_some() || row.get::<Option<bool>>("is_excepted")?.is_some());
    Ok(Link {
        id: LinkId(row.get("id")?),
        key: key(row)?,
        is_alias: row.get("is_alias")?,
        url: Destination::from_stored(row.get("url")?),
        options: options::read(row)?.unwrap_or_default(),
        status,
        taken_down,
        is_excepted,
        owner: owner.map(|(id, name)| Owner { id: UserId(id), name: UserName::from_stored(name) }),
        title: row.get::<Option<_>>("title")?.map(Label::from_stored),
        tags: row.get::<Option<List>>("tags")?.map(|l| Tags::from_stored(l.0)).unwrap_or_default(),
        external_id: row.get::<Option<_>>("external_id")?.map(Label::from_stored),
        created_at: row.time("created_at")?,
        updated_at: row.optional_time("updated_at")?,
        clicks: row.get::<Option<i64>>("clicks")?.unwrap_or(0).cast_unsigned(),
        last_clicked_at: row.optional_time("last_clicked_at")?,
        visits: row.get::<Option<_>>("visits")?.map_or(0, i32::cast_unsigned),
    })
}

pub(super) fn occupant(row: &Row<'_>) -> Result<Occupant> {
    Ok(Occupant {
        code: Code::from_stored(row.get("shorten_url")?),
        url: Destination::from_stored(row.get("url")?),
        is_alias: row.get("is_alias")?,
        owner: row.get::<Option<_>>("user_id")?.map(UserId),
        tombstone: (row.get::<i16>("status")? == DELETED).then_some(version(row)?),
    })
}
