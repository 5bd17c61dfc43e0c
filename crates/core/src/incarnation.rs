//! Database incarnations. An incarnation is a period in which a database's contents have only moved
//! forward in time. Versions of a link can be compared only within one incarnation.

use std::fmt;

/// Identifies one incarnation of one database. It changes whenever the database may have gone back
/// in time, as after a restore or a failover, so that cache entries from before can be recognised
/// and ignored.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct IncarnationId(pub i64);

impl fmt::Display for IncarnationId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:016x}", self.0)
    }
}
