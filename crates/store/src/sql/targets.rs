use std::time::Duration;

use grouping::Limits;
use shortener_core::{Destination, Domain, Gone, LinkId, Target, TargetState, UserId};

use super::links::{DELETED, status_of, version};
use super::values::Row;
use super::{Query, options};
use crate::Result;

/// The one statement that a redirect needs.
pub(crate) const LOOKUP: &str = "SELECT id, user_id, url, options, status, is_alias, updated_at
     FROM links WHERE shorten_url = $1 AND domain = $2";

pub(crate) const GROUPS: Limits = Limits { largest: 64, patience: Duration::from_millis(2) };

/// Fails where a lookup would.
pub(crate) const CHECK: &str = "SELECT url FROM links WHERE false";

/// The order keeps the planner to the index of domains.
pub(crate) fn any_link_on(domain: &Domain) -> Query {
    let sql =
        format!("SELECT id FROM links WHERE domain = $1 AND domain <> '' AND status <> {DELETED}");
    Query::new(sql).with(domain.as_str().to_owned()).limited("domain, created_at", 1)
}

pub(crate) fn target(row: &Row<'_>) -> Result<Target> {
    let state = match row.get("status")? {
        DELETED => TargetState::Gone(Gone::Deleted),
        status => {
            let url = Destination::from_stored(row.get("url")?);
            TargetState::new(status_of(status)?, url, options::read(row)?)
        }
    };
    let (id, owner) = (LinkId(row.get("id")?), row.get::<Option<_>>("user_id")?.map(UserId));
    Ok(Target { version: version(row)?, id, owner, is_alias: row.get("is_alias")?, state })
}
