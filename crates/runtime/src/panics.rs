//! Handles panics. A panic is a bug: it is logged like any other event, and fails only the request
//! in which it happened.

use std::backtrace::{Backtrace, BacktraceStatus};
use std::panic::{self, AssertUnwindSafe};

use futures_util::FutureExt;

/// Replaces the default panic hook with one that writes to the log.
pub(crate) fn log_panics() {
    panic::set_hook(Box::new(|panic| {
        let backtrace =
            Some(Backtrace::capture()).filter(|trace| trace.status() == BacktraceStatus::Captured);
        tracing::error!(
            cause = panic.payload_as_str(),
            place = panic.location().map(tracing::field::display),
            backtrace = backtrace.map(tracing::field::display),
            "panicked"
        );
    }));
}

/// Runs the work of one request, and gives `None` if it panics.
pub fn catch_panic<T>(work: impl Future<Output = T>) -> impl Future<Output = Option<T>> {
    AssertUnwindSafe(work).catch_unwind().map(Result::ok)
}
