//! Answers a question from wherever the detail of clicks is: in the primary, in ClickHouse, or partly in each.

use std::sync::Arc;
use std::time::Duration;

use shortener_core::clicks::{Answer, Question};
use store::{ClickDetail, ClickHouse, StoreError, Stores, TransferState};
use tokio::time::{Instant, sleep};

/// How long a request waits for old hours to be converted, or for a transfer to ClickHouse to end.
const MAX_WAIT: Duration = Duration::from_secs(3);
const POLL_INTERVAL: Duration = Duration::from_millis(25);
/// How long new transfers are held back for a reader that has met one, besides the time that its read takes.
const PAUSE: Duration = Duration::from_millis(500);
const MAX_ATTEMPTS: usize = 3;

/// The two stores cannot be read at one instant. A transfer between the two reads would make its rows count twice
/// or not at all, so the reads are repeated if there was one.
pub(super) async fn answer(
    stores: &Stores,
    question: &Arc<Question>,
) -> Result<Answer, StoreError> {
    until_converted(stores, question).await?;
    let mut pause = PAUSE;
    for _ in 0..MAX_ATTEMPTS {
        let (before, start) = (between_transfers(stores, pause).await?, Instant::now());
        let mut answer = stores.segments.answer(question).await?;
        if let Some(state) = &before {
            let mut in_clickhouse = clickhouse(stores, state).await?.answer(question).await?;
            in_clickhouse.merge(answer);
            answer = in_clickhouse;
        }
        if stores.transfers.state().await?.map(|state| state.changes)
            == before.map(|state| state.changes)
        {
            return Ok(answer);
        }
        pause = PAUSE + 2 * start.elapsed();
        stores.transfers.pause(pause).await?;
    }
    Err(StoreError::Overloaded)
}

/// This node's ClickHouse, if it is up and is the one that has the detail.
pub(super) async fn clickhouse<'a>(
    stores: &'a Stores,
    state: &TransferState,
) -> Result<&'a ClickHouse, StoreError> {
    let missing = "the detail of clicks is in ClickHouse, but this node has no --clickhouse-url";
    let clickhouse = stores.clickhouse.as_deref().ok_or_else(|| unavailable(missing))?;
    clickhouse.check_table(&state.table_id).await.map(|()| clickhouse)
}

/// Waits until the question's range has no hours in the first stored format, which only the conversion reads.
async fn until_converted(stores: &Stores, question: &Question) -> Result<(), StoreError> {
    let (hours, deadline) = (question.hours(), Instant::now() + MAX_WAIT);
    while stores.clicks.has_old_hours(hours.start.day()..=hours.end.day()).await? {
        if Instant::now() > deadline {
            return Err(unavailable(
                "the statistics of this range are still being converted after an upgrade",
            ));
        }
        sleep(POLL_INTERVAL).await;
    }
    Ok(())
}

/// Waits until no transfer is under way, and returns the state. That is `None` if ClickHouse
/// is not in use.
async fn between_transfers(
    stores: &Stores,
    pause: Duration,
) -> Result<Option<TransferState>, StoreError> {
    let deadline = Instant::now() + MAX_WAIT;
    while Instant::now() < deadline {
        match stores.transfers.state().await? {
            // While much is moving, the next transfer would otherwise start before the next look.
            Some(TransferState { started_at: Some(_), .. }) => {
                stores.transfers.pause(pause).await?;
            }
            state => return Ok(state),
        }
        sleep(2 * POLL_INTERVAL).await;
    }
    Err(unavailable("ClickHouse has not confirmed the latest clicks"))
}

fn unavailable(cause: &str) -> StoreError {
    StoreError::Unavailable(cause.to_owned())
}
