//! The metric of clicks that were dropped because a buffer or the outbox reached a limit.

use prometheus::{IntCounter, IntCounterVec, Opts, Registry};

/// The two series of `shortener_clicks_dropped_total`.
#[derive(Debug, Clone)]
pub(super) struct DroppedClicks {
    /// Clicks that count in their link's total, but are missing from the statistics.
    pub detail: IntCounter,
    /// Clicks that are not counted anywhere.
    pub whole: IntCounter,
}

impl DroppedClicks {
    pub fn new(registry: &Registry) -> prometheus::Result<Self> {
        let help = "Clicks of which the detail, or the whole, was dropped for want of room";
        let dropped =
            IntCounterVec::new(Opts::new("shortener_clicks_dropped_total", help), &["what"])?;
        registry.register(Box::new(dropped.clone()))?;
        let [detail, whole] = ["detail", "whole"].map(|what| dropped.with_label_values(&[what]));
        Ok(Self { detail, whole })
    }
}
