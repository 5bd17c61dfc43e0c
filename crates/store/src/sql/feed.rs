//! What the [change feed](crate::feed) does alike on both databases. Its entries are in the table `link_changes`.

use std::time::Duration;

use async_trait::async_trait;
use shortener_core::{LinkKey, Version};

use super::bulk::{Cells, Table};
use super::link_columns::{key, version};
use super::values::{Row, Time};
use super::{Engine, Query};
use crate::{Changes, FeedPosition, FeedStart, FeedWriter, Result};

/// How many entries one read may return, which is several seconds of the fastest job. More than that make a gap.
const MAX_ENTRIES: usize = 20_000;

/// The `LIMIT` of a read. The extra entry shows that there are too many.
pub(crate) const READ_LIMIT: usize = MAX_ENTRIES + 1;

/// How long after one read the next can go on from it.
const MAX_PAUSE: Duration = Duration::from_mins(1);

/// How much longer than any reader needs it an entry is kept. That allows for a transaction which commits long after it
/// added the entry.
const RETENTION_MARGIN: Duration = Duration::from_mins(1);

const ENTRIES: Table<3> = Table {
    name: "link_changes",
    columns: [("updated_at", "timestamptz"), ("shorten_url", "text"), ("domain", "text")],
};

/// One entry of the feed. `None` stands for all links.
pub(crate) type Entry = Option<(LinkKey, Version)>;

#[async_trait]
impl<E: Engine> FeedWriter for E {
    async fn invalidate_all(&self) -> Result<()> {
        self.write(Query::new("INSERT INTO link_changes DEFAULT VALUES"), |_| Ok(()))
            .await
            .map(drop)
    }

    async fn prune_feed(&self, lookback: Duration) -> Result<usize> {
        let query = Query::new(format!(
            "DELETE FROM link_changes WHERE logged_at <= (SELECT max(logged_at) FROM
                 (SELECT logged_at FROM link_changes WHERE logged_at < {} ORDER BY logged_at LIMIT 5000) oldest)
             RETURNING 1",
            E::seconds_ago((lookback.max(MAX_PAUSE) + RETENTION_MARGIN).as_secs())
        ));
        Ok(self.write(query, |_| Ok(())).await?.len())
    }
}

/// The statements that add these changes to the feed. There are none for a database in which triggers do that.
pub(super) fn inserts<E: Engine>(
    changes: impl IntoIterator<Item = (LinkKey, Version)>,
) -> Vec<Query> {
    if E::HAS_LINK_TRIGGERS {
        return Vec::new();
    }
    let row = |(key, version): (LinkKey, Version)| -> Cells<3> {
        [
            Box::new(version.updated_at().map(Time)),
            Box::new(key.code.to_string()),
            Box::new(key.domain.as_str().to_owned()),
        ]
    };
    E::inserts(&ENTRIES, changes.into_iter().map(row).collect(), "")
}

pub(crate) fn entry(row: &Row<'_>) -> Result<Entry> {
    let is_for_one_link = row.get::<Option<String>>("shorten_url")?.is_some();
    is_for_one_link.then(|| Ok((key(row)?, version(row)?))).transpose()
}

/// Judges whether the entries that were read from `start` until `position` are all that happened.
pub(crate) fn changes(start: &FeedStart, entries: Vec<Entry>, position: FeedPosition) -> Changes {
    let links = match start {
        _ if entries.len() > MAX_ENTRIES => None,
        // A reader that starts afresh trusts nothing from before, so an entry for all links tells it nothing new.
        FeedStart::Ago(_) => Some(entries.into_iter().flatten().collect()),
        FeedStart::After(last) if last.incarnation != position.incarnation => None,
        FeedStart::After(last) if last.time + MAX_PAUSE < position.time => None,
        FeedStart::After(_) => entries.into_iter().collect(),
    };
    Changes { links, position }
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;
    use shortener_core::{Code, IncarnationId};

    use super::*;

    #[test]
    fn a_read_has_a_gap_whenever_an_entry_may_have_been_missed() {
        let position = |second, incarnation| FeedPosition {
            seen: String::new(),
            time: Timestamp::from_second(second).unwrap(),
            incarnation: Some(IncarnationId(incarnation)),
        };
        let one = Some((LinkKey::on_default_domain(Code::alias("a").unwrap()), Version(1)));
        let (resumed, afresh) = (FeedStart::After(position(0, 1)), FeedStart::Ago(MAX_PAUSE));

        for (start, entries, end, expected) in [
            (&resumed, vec![one.clone(); MAX_ENTRIES], position(60, 1), Some(MAX_ENTRIES)),
            (&resumed, vec![one.clone(); READ_LIMIT], position(1, 1), None),
            (&afresh, vec![one.clone(); READ_LIMIT], position(1, 1), None),
            (&resumed, vec![], position(61, 1), None),
            (&resumed, vec![], position(1, 2), None),
            (&resumed, vec![one.clone(), None], position(1, 1), None),
            (&afresh, vec![one.clone(), None], position(1, 1), Some(1)),
        ] {
            assert_eq!(changes(start, entries, end).links.map(|links| links.len()), expected);
        }
    }
}
