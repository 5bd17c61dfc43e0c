//! Counts clicks without making a redirect wait.
//!
//! A *click* is a visit that was redirected, unless it was a `HEAD` request or a browser's
//! prefetch. A click adds to its link's *total* if a person made it. Its *detail* is what the
//! statistics keep besides: the time, referrer, country, software and campaign. Bots' clicks and visits
//! that a link refuses have only detail.
//!
//! 1. Each worker thread appends the visits that it redirects to a [`ClickBuffer`]
//!    of its own.
//! 2. Each second a *flush* empties the buffers, off the workers, and sums the clicks by link into
//!    batches.
//! 3. The batches wait in the *outbox* until the primary has stored them. The write tier later
//!    aggregates them into the statistics.

mod agents;
mod background;
mod buffer;
mod dropped;
mod outbox;
mod partitions;
mod recorder;
mod salts;
mod values;
mod yielding;

pub(crate) use background::ClickTasks;
pub(crate) use buffer::ClickBuffer;
pub(crate) use recorder::ClickRecorder;
