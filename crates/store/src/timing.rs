//! How long a call of the write tier's store can take. Other crates derive their timings from these.

use std::time::Duration;

/// How long a call waits for a free PostgreSQL connection.
pub(crate) const POSTGRES_QUEUE_WAIT: Duration = Duration::from_millis(800);

/// How long a call may then use its connection.
pub(crate) const POSTGRES_DEADLINE: Duration = Duration::from_secs(2);

/// The longest that a call takes on PostgreSQL. It is under 3 s, the most that a client waits for a 503.
pub const MAX_POSTGRES_CALL_TIME: Duration = POSTGRES_QUEUE_WAIT.saturating_add(POSTGRES_DEADLINE);

/// The longest that a call takes on either database. It is the deadline of a write to SQLite, which may
/// have to wait for a batch of an import.
pub const MAX_CALL_TIME: Duration = Duration::from_secs(5);

const _: () = assert!(MAX_POSTGRES_CALL_TIME.as_millis() <= MAX_CALL_TIME.as_millis());
