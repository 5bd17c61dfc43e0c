//! A link's options as columns, and the conditions on them that give its standing.

use jiff::Timestamp;
use shortener_core::{Link, Options, Standing, Status};

use super::Query;
use super::bulk::Cells;
use super::links::status_number;
use super::values::{Row, Time};
use crate::{Result, StoreError};

pub(super) const COLUMNS: &str = "options, starts_at, expires_at, max_visits";

/// The values of [`COLUMNS`].
pub(super) fn cells(link: &Link) -> Cells<4> {
    let Options { starts_at, expires_at, max_visits, .. } = link.options;
    [
        Box::new(json(link)),
        Box::new(starts_at.map(Time)),
        Box::new(expires_at.map(Time)),
        Box::new(max_visits.map(|limit| limit.get().cast_signed())),
    ]
}

pub(super) fn json(link: &Link) -> Option<String> {
    link.options
        .if_any()
        .map(|options| serde_json::to_string(options).expect("they are plain data"))
}

pub(super) fn read(row: &Row<'_>) -> Result<Option<Options>> {
    let json: Option<String> = row.get("options")?;
    json.map(|json| serde_json::from_str(&json).map_err(StoreError::unreadable)).transpose()
}

/// Each of these is null where the link has no such option.
pub(super) const IS_EXPIRED: &str = "(l.expires_at <= ?)";
const IS_EARLY: &str = "(l.starts_at > ?)";
pub(super) const IS_USED_UP: &str = "(l.max_visits IS NOT NULL
    AND l.max_visits <= (SELECT visits FROM visit_counts WHERE link_id = l.id))";

/// The test that `Link::standing` makes.
pub(super) fn add_standing(query: &mut Query, standing: Standing, now: Timestamp) {
    let has = |status| format!("l.status = {}", status_number(status));
    let (passed, holds): (&[_], _) = match standing {
        Standing::Disabled => return query.and_sql(&has(Status::Disabled)),
        Standing::Blocked => return query.and_sql(&has(Status::Blocked)),
        Standing::Expired => (&[], Some(IS_EXPIRED)),
        Standing::Scheduled => (&[IS_EXPIRED], Some(IS_EARLY)),
        Standing::UsedUp => (&[IS_EXPIRED, IS_EARLY], Some(IS_USED_UP)),
        Standing::Active => (&[IS_EXPIRED, IS_EARLY, IS_USED_UP], None),
    };
    let mut conditions = vec![has(Status::Active)];
    conditions.extend(passed.iter().map(|condition| format!("{condition} IS NOT TRUE")));
    // Saying so lets the index of such links be used.
    conditions.extend(holds.map(|condition| format!("l.options IS NOT NULL AND {condition}")));
    query.and(&conditions.join(" AND "), Time(now));
}
