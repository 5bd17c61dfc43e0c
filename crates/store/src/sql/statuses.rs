//! SQL conditions for a link's effective status. Each constant is null for a link that lacks its option.

use jiff::Timestamp;
use shortener_core::{EffectiveStatus, Status};

use super::Query;
use super::link_columns::status_number;
use super::values::Time;

pub(super) const IS_EXPIRED: &str = "(l.expires_at <= ?)";
const IS_EARLY: &str = "(l.starts_at > ?)";
pub(super) const IS_USED_UP: &str = "(l.max_visits IS NOT NULL
    AND l.max_visits <= (SELECT visits FROM visit_counts WHERE link_id = l.id))";

/// The test that `Link::effective_status` makes.
pub(super) fn add_effective_status(query: &mut Query, status: EffectiveStatus, now: Timestamp) {
    let has = |status| format!("l.status = {}", status_number(status));
    let (passed, holds): (&[_], _) = match status {
        EffectiveStatus::Disabled => return query.and_sql(&has(Status::Disabled)),
        EffectiveStatus::Blocked => return query.and_sql(&has(Status::Blocked)),
        EffectiveStatus::Expired => (&[], Some(IS_EXPIRED)),
        EffectiveStatus::Scheduled => (&[IS_EXPIRED], Some(IS_EARLY)),
        EffectiveStatus::UsedUp => (&[IS_EXPIRED, IS_EARLY], Some(IS_USED_UP)),
        EffectiveStatus::Active => (&[IS_EXPIRED, IS_EARLY, IS_USED_UP], None),
    };
    let mut conditions = vec![has(Status::Active)];
    conditions.extend(passed.iter().map(|condition| format!("{condition} IS NOT TRUE")));
    // Saying so lets the index of such links be used.
    conditions.extend(holds.map(|condition| format!("l.options IS NOT NULL AND {condition}")));
    query.and(&conditions.join(" AND "), Time(now));
}
