//! Adds up how long the spans within a request took, so that a slow request's log line can say where
//! the time went.

use std::fmt::Write;
use std::time::{Duration, Instant};

use tracing::span::{Attributes, Id};
use tracing::{Metadata, Span, Subscriber};
use tracing_subscriber::layer::{Context, Layer};
use tracing_subscriber::registry::{LookupSpan, Registry};

/// The layer that records each span's time on the span of the request that it belongs to.
pub(crate) struct TimingLayer;

/// When a span was opened.
struct Opened(Instant);

/// The spans that have closed within one request, each kind once, in the order of their first opening.
#[derive(Default)]
struct Timings(Vec<Timing>);

struct Timing {
    span: &'static Metadata<'static>,
    first_opened: Instant,
    calls: u32,
    total: Duration,
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for TimingLayer {
    fn on_new_span(&self, _: &Attributes<'_>, id: &Id, context: Context<'_, S>) {
        if let Some(span) = context.span(id).filter(|span| span.parent().is_some()) {
            span.extensions_mut().insert(Opened(Instant::now()));
        }
    }

    fn on_close(&self, id: Id, context: Context<'_, S>) {
        let Some(span) = context.span(&id) else { return };
        let Some(&Opened(opened)) = span.extensions().get() else { return };
        let Some(root) = span.scope().last() else { return };
        let mut extensions = root.extensions_mut();
        if extensions.get_mut::<Timings>().is_none() {
            extensions.insert(Timings::default());
        }
        if let Some(timings) = extensions.get_mut::<Timings>() {
            timings.add(span.metadata(), opened);
        }
    }
}

impl Timings {
    fn add(&mut self, span: &'static Metadata<'static>, opened: Instant) {
        let is_same = |timing: &&mut Timing| timing.span.callsite() == span.callsite();
        if let Some(timing) = self.0.iter_mut().find(is_same) {
            (timing.calls, timing.total) = (timing.calls + 1, timing.total + opened.elapsed());
        } else {
            let place = self.0.partition_point(|timing| timing.first_opened <= opened);
            let timing = Timing { span, first_opened: opened, calls: 1, total: opened.elapsed() };
            self.0.insert(place, timing);
        }
    }
}

/// Describes the spans that have closed within a request, such as `manage.create 912ms, store.insert
/// 905ms (2 calls)`. A span's time includes that of the spans inside it.
pub(crate) fn of(request: &Span) -> Option<String> {
    let describe = |(id, dispatch): (&Id, &tracing::Dispatch)| {
        let span = dispatch.downcast_ref::<Registry>()?.span(id)?;
        let extensions = span.extensions();
        let entry = |Timing { span, calls, total, .. }: &Timing| {
            let crate_name = span.target().split("::").next().unwrap_or_default();
            let mut entry = format!("{crate_name}.{} {}ms", span.name(), total.as_millis());
            if *calls > 1 {
                write!(entry, " ({calls} calls)").expect("writing to a String cannot fail");
            }
            entry
        };
        Some(extensions.get::<Timings>()?.0.iter().map(entry).collect::<Vec<_>>().join(", "))
    };
    request.with_subscriber(describe)?
}
