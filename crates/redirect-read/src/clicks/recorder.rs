//! Records each visit in its worker's buffer, and flushes the buffers into the outbox.

use std::sync::Arc;

use actix_web::HttpRequest;
use actix_web::http::header::{HeaderValue, REFERER};
use jiff::Timestamp;
use parking_lot::Mutex;
use prometheus::Registry;
use shortener_core::clicks::{Click, ClickedLink, LinkCounts, Referrer};
use shortener_core::{Agent, LinkKey, Target};
use store::BatchWriter;

use super::agents::AgentCache;
use super::buffer::{BufferedVisit, ClickBuffer, PendingClick};
use super::dropped::DroppedClicks;
use super::outbox::Outbox;
use super::partitions::VisitsByLink;
use crate::lookup::RequestCounts;
use crate::request::{CountryLocator, is_a_click, user_agent};
use crate::settings::Counting;

/// Holds all of a node's clicks that the primary does not have yet.
#[derive(Debug)]
pub(crate) struct ClickRecorder {
    counting: Counting,
    agents: AgentCache,
    countries: Arc<CountryLocator>,
    buffers: Mutex<Vec<Arc<ClickBuffer>>>,
    pub(super) outbox: Arc<Outbox>,
    /// The counts by which viral links are found. `None` without Redis, or with `--viral-rate 0`.
    request_counts: Option<Arc<RequestCounts>>,
    dropped: DroppedClicks,
    /// Held for the whole of a flush, so that the final flush at shutdown waits for one under way.
    flushing: Mutex<()>,
}

impl ClickRecorder {
    pub fn new(
        counting: Counting,
        countries: Arc<CountryLocator>,
        request_counts: Option<Arc<RequestCounts>>,
        store: Arc<dyn BatchWriter>,
        registry: &Registry,
    ) -> prometheus::Result<Self> {
        let dropped = DroppedClicks::new(registry)?;
        Ok(Self {
            counting,
            agents: AgentCache::default(),
            countries,
            buffers: Mutex::default(),
            outbox: Outbox::new(store, dropped.clone(), registry)?.into(),
            request_counts,
            dropped,
            flushing: Mutex::default(),
        })
    }

    /// Makes a buffer for one worker thread, and includes it in every later flush.
    pub fn new_buffer(&self) -> Arc<ClickBuffer> {
        let buffer = Arc::<ClickBuffer>::default();
        self.buffers.lock().push(buffer.clone());
        buffer
    }

    /// Records a request that was redirected.
    pub fn record(
        &self,
        buffer: &ClickBuffer,
        request: &HttpRequest,
        key: LinkKey,
        target: &Target,
    ) {
        let is_a_click = self.counting != Counting::Off && is_a_click(request);
        if !is_a_click && self.request_counts.is_none() {
            return;
        }
        let click = is_a_click.then(|| self.pending_click(buffer, request));
        let link = ClickedLink { id: target.id, owner: target.owner };
        if !buffer.add(BufferedVisit { link, key, click }) && is_a_click {
            self.dropped.whole.inc();
        }
    }

    /// Takes from a request what the statistics need.
    fn pending_click(&self, buffer: &ClickBuffer, request: &HttpRequest) -> PendingClick {
        let (user_agent, referrer) = (user_agent(request), request.headers().get(REFERER));
        // A new `User-Agent` is normally left for the flush to parse. In a flood of new ones the
        // worker parses them itself, which slows the flood; otherwise the flush would never catch
        // up.
        let agent = (self.agents.get(user_agent)).or_else(|| {
            buffer.has_too_many_unparsed_agents().then(|| self.agents.get_or_parse(user_agent))
        });
        let has_breakdowns = self.counting == Counting::Full && agent != Some(Agent::Bot);
        PendingClick {
            at: Timestamp::now(),
            agent: agent.ok_or_else(|| user_agent.into()),
            referrer: referrer
                .filter(|_| has_breakdowns)
                .map(HeaderValue::as_bytes)
                .and_then(Referrer::of),
            country: has_breakdowns.then(|| self.countries.of(request)).flatten(),
        }
    }

    /// Empties all buffers, sums their clicks by link, and adds the sums to the outbox. It is
    /// CPU-bound, so call it on the blocking pool.
    pub(super) fn flush(&self) {
        let _flushing = self.flushing.lock();
        let taken: Vec<_> = self.buffers.lock().iter().map(|buffer| buffer.take()).collect();
        let visits = VisitsByLink::new(taken.iter().flatten().map(|visit| (visit.link, visit)));
        if let Some(request_counts) = &self.request_counts {
            request_counts.add(visits.groups().map(|group| (&group[0].1.key, group.len())));
        }
        for (partition, groups) in visits.partitions() {
            let counts = groups.map(|group| self.count_clicks(group));
            self.outbox
                .add(partition, counts.filter(|link| link.people > 0 || !link.hours.is_empty()));
        }
    }

    /// Sums the clicks among the visits to one link. `group` must not be empty.
    fn count_clicks(&self, group: &[(ClickedLink, &BufferedVisit)]) -> LinkCounts {
        let parse = |PendingClick { at, agent, referrer, country }| {
            let agent = agent.unwrap_or_else(|header| self.agents.get_or_parse(&header));
            Click { at, agent, referrer, country }
        };
        let clicks = group.iter().filter_map(|(_, visit)| visit.click.clone()).map(parse);
        let (link, first) = group[0];
        let mut counts = LinkCounts::of(link, first.key.clone(), clicks);
        if self.counting == Counting::Totals {
            counts.drop_detail();
        }
        counts
    }
}
