//! Runs the background tasks that move clicks from the workers' buffers to the primary.
//!
//! The buffers and the outbox belong to the [`ClickRecorder`], not to the tasks, so restarting a task
//! loses no clicks.

use std::sync::Arc;
use std::time::Duration;

use tokio::task::{AbortHandle, spawn_blocking};
use tokio::time::{MissedTickBehavior, interval, timeout};

use super::ClickRecorder;
use crate::settings::Counting;

const FLUSH_INTERVAL: Duration = Duration::from_secs(1);

/// How long a node that is shutting down tries to send its last clicks.
const FINAL_SEND_TIMEOUT: Duration = Duration::from_secs(10);

/// A handle to the running tasks that flush the buffers and send the outbox.
#[derive(Debug, Clone)]
pub(crate) struct ClickTasks {
    recorder: Arc<ClickRecorder>,
    flusher: AbortHandle,
    sender: AbortHandle,
}

impl ClickTasks {
    pub fn start(recorder: Arc<ClickRecorder>) -> Self {
        if recorder.counting == Counting::Full {
            let salts = recorder.salts.clone();
            tasks::supervise("visitor_salts", move || salts.clone().keep_current());
        }
        let task_recorder = recorder.clone();
        let flusher =
            tasks::supervise("click_flush", move || flush_for_ever(task_recorder.clone()));
        Self { flusher, sender: recorder.outbox.start_sender(), recorder }
    }

    /// Stops both tasks, and sends the remaining clicks. Call it once the workers have ended.
    pub async fn stop(&self) {
        self.flusher.abort();
        flush(self.recorder.clone()).await;
        self.sender.abort();
        let outbox = &self.recorder.outbox;
        if timeout(FINAL_SEND_TIMEOUT, outbox.send_all()).await.is_err() {
            let clicks = outbox.unsent_clicks();
            tracing::error!(clicks, "stopping with clicks that were not sent");
        }
    }
}

async fn flush_for_ever(recorder: Arc<ClickRecorder>) {
    let mut ticks = interval(FLUSH_INTERVAL);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        ticks.tick().await;
        flush(recorder.clone()).await;
    }
}

async fn flush(recorder: Arc<ClickRecorder>) {
    if let Err(error) = spawn_blocking(move || recorder.flush()).await {
        tracing::error!(%error, "a second's clicks were lost");
    }
}
