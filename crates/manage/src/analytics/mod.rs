//! Clicks on the write tier: aggregating the batches that the redirect tier sends, answering requests
//! for statistics, and deleting old ones.

mod aggregator;
mod retention;
mod statistics;

pub(crate) use aggregator::Aggregator;
pub(crate) use retention::Retention;
pub use statistics::{Analytics, StatisticsRange};
