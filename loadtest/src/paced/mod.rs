//! Load at a fixed rate. A request's time counts from when it was due, not from when a connection
//! was free to send it, so a stall shows in every request that it held up.

mod call;
mod connection;
mod record;

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until, timeout};

pub use call::{Call, create, visit};
pub use connection::{Connection, Origin};
pub use record::{LatencyRecord, millis};

const REQUEST_TIMEOUT: Duration = Duration::from_secs(5);

/// The rate and duration of a load, and how many connections carry it.
#[derive(Debug, Clone, Copy)]
pub struct BatchSize {
    /// Requests a second.
    pub rate: u32,
    pub seconds: u32,
    pub connections: u32,
}

/// Sends the calls that `next` makes at the given pace, and checks every answer.
pub async fn run(
    origin: &Origin,
    batch_size: BatchSize,
    next: impl FnMut() -> Call + Send + 'static,
) -> anyhow::Result<LatencyRecord> {
    let mut connections = Vec::new();
    for _ in 0..batch_size.connections {
        connections.push(Connection::open(origin).await?);
    }
    let (start, length) = (Instant::now(), Duration::from_secs(batch_size.seconds.into()));
    let count = batch_size.rate.saturating_mul(batch_size.seconds);
    let schedule =
        (0..count).map(move |number| Duration::from_secs(number.into()) / batch_size.rate);
    let schedule = Arc::new(Mutex::new(schedule.zip(std::iter::repeat_with(next))));
    let record = Arc::new(Mutex::new(LatencyRecord::default()));

    let mut senders = JoinSet::new();
    for mut connection in connections {
        let (schedule, record) = (schedule.clone(), record.clone());
        senders.spawn(async move {
            while start.elapsed() < length + REQUEST_TIMEOUT
                && let Some((due, call)) = { schedule.lock().next() }
            {
                sleep_until(start + due).await;
                let outcome = timeout(REQUEST_TIMEOUT, call.make(&mut connection)).await;
                let outcome = outcome.unwrap_or_else(|_| Err(anyhow::anyhow!("no answer in time")));
                record.lock().add(due, (start + due).elapsed(), outcome);
            }
        });
    }
    senders.join_all().await;
    let mut record = std::mem::take(&mut *record.lock());
    record.unsent = u64::from(count) - record.all().len();
    Ok(record)
}
