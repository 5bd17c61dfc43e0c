//! Records each visit in its worker's buffer, and flushes the buffers into the outbox.

use std::sync::Arc;

use actix_web::HttpRequest;
use actix_web::http::header::{HeaderValue, REFERER};
use jiff::Timestamp;
use parking_lot::Mutex;
use prometheus::Registry;
use runtime::ProxySettings;
use shortener_core::clicks::{
    Campaign, Click, ClickedLink, Day, LinkCounts, Referrer, has_qr_mark,
};
use shortener_core::{LinkKey, Redirect, Target, VariantId};
use store::BatchWriter;

use super::agents::{AgentCache, ParsedAgent};
use super::buffer::{BufferedVisit, ClickBuffer, PendingClick};
use super::dropped::DroppedClicks;
use super::outbox::Outbox;
use super::partitions::VisitsByLink;
use super::salts::Salts;
use super::values::ValueLimits;
use super::yielding::Yielder;
use crate::lookup::RequestCounts;
use crate::request::{CountryLocator, is_a_click, user_agent};
use crate::settings::Counting;

/// Holds all of a node's clicks that the primary does not have yet.
#[derive(Debug)]
pub(crate) struct ClickRecorder {
    pub(super) counting: Counting,
    agents: AgentCache,
    countries: Arc<CountryLocator>,
    proxies: ProxySettings,
    pub(super) salts: Arc<Salts>,
    buffers: Mutex<Vec<Arc<ClickBuffer>>>,
    pub(super) outbox: Arc<Outbox>,
    /// The counts by which viral links are found. `None` without Redis, or with `--viral-rate 0`.
    request_counts: Option<Arc<RequestCounts>>,
    dropped: DroppedClicks,
    /// It is locked for the whole of a flush, so that the final flush at shutdown waits for one under way.
    value_limits: Mutex<ValueLimits>,
}

impl ClickRecorder {
    pub fn new(
        counting: Counting,
        countries: Arc<CountryLocator>,
        proxies: ProxySettings,
        request_counts: Option<Arc<RequestCounts>>,
        store: Arc<dyn BatchWriter>,
        registry: &Registry,
    ) -> prometheus::Result<Self> {
        let dropped = DroppedClicks::new(registry)?;
        Ok(Self {
            counting,
            agents: AgentCache::default(),
            countries,
            proxies,
            salts: Salts::new(store.clone()).into(),
            buffers: Mutex::default(),
            outbox: Outbox::new(store, dropped.clone(), registry)?.into(),
            request_counts,
            dropped,
            value_limits: Mutex::default(),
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
        redirect: &Redirect<'_>,
    ) {
        let is_a_click = self.counting != Counting::Off && is_a_click(request);
        if is_a_click || self.request_counts.is_some() {
            let click = || PendingClick {
                variant: redirect.variant.map(VariantId::of),
                ..self.pending_click(buffer, request, &redirect.url)
            };
            self.add(buffer, key, target, is_a_click.then(click));
        }
    }

    /// Records a request that the link turned away.
    pub fn record_refusal(
        &self,
        buffer: &ClickBuffer,
        request: &HttpRequest,
        key: LinkKey,
        target: &Target,
    ) {
        if self.counting == Counting::Full && is_a_click(request) {
            let click =
                PendingClick { is_refused: true, ..self.pending_click(buffer, request, "") };
            self.add(buffer, key, target, Some(click));
        }
    }

    fn add(
        &self,
        buffer: &ClickBuffer,
        key: LinkKey,
        target: &Target,
        click: Option<PendingClick>,
    ) {
        let (link, is_a_click) =
            (ClickedLink { id: target.id, owner: target.owner }, click.is_some());
        if !buffer.add(BufferedVisit { link, key, click }) && is_a_click {
            self.dropped.whole.inc();
        }
    }

    /// Takes from a request what the statistics need. All that can wait is left for the flush.
    fn pending_click(
        &self,
        buffer: &ClickBuffer,
        request: &HttpRequest,
        url: &str,
    ) -> PendingClick {
        let (user_agent, referrer) = (user_agent(request), request.headers().get(REFERER));
        // A new `User-Agent` is normally left for the flush to parse. In a flood of new ones the
        // worker parses them itself, which slows the flood; otherwise the flush would never catch
        // up.
        let agent = (self.agents.get(user_agent)).or_else(|| {
            buffer.has_too_many_unparsed_agents().then(|| self.agents.get_or_parse(user_agent))
        });
        PendingClick {
            at: Timestamp::now(),
            agent: agent.ok_or_else(|| user_agent.into()),
            is_refused: false,
            is_from_qr_code: has_qr_mark(request.query_string()),
            referrer: referrer.map(HeaderValue::as_bytes).and_then(Referrer::of),
            campaign: url.contains("utm_").then(|| Campaign::of(url)).flatten().map(Arc::new),
            variant: None,
            country: self.countries.by_header(request),
            address: self.proxies.address(request),
        }
    }

    /// Empties all buffers, sums their clicks by link, and adds the sums to the outbox. It is
    /// CPU-bound, so call it on the blocking pool.
    pub(super) fn flush(&self) {
        let mut value_limits = self.value_limits.lock();
        let (buffers, yielder) = (self.buffers.lock().clone(), Yielder::new());
        let taken: Vec<_> = buffers.iter().map(|buffer| buffer.take()).collect();
        let visits = taken.iter().flatten().map(|visit| (visit.link, visit));
        let visits = VisitsByLink::new(visits.inspect(|_| yielder.step()));
        if let Some(request_counts) = &self.request_counts {
            let groups = visits.groups().inspect(|_| yielder.step());
            request_counts.add(groups.map(|group| (&group[0].1.key, group.len())));
        }
        for (partition, groups) in visits.partitions() {
            let counts = groups.map(|group| self.count_clicks(group, &mut value_limits, &yielder));
            self.outbox.add(partition, counts.filter(|link| !link.is_empty()));
        }
        for (buffer, visits) in buffers.iter().zip(taken) {
            buffer.recycle(visits);
        }
    }

    /// Sums the clicks among the visits to one link. `group` must not be empty.
    fn count_clicks(
        &self,
        group: &[(ClickedLink, &BufferedVisit)],
        value_limits: &mut ValueLimits,
        yielder: &Yielder,
    ) -> LinkCounts {
        let (link, first) = group[0];
        let complete = |pending: &PendingClick| {
            yielder.step();
            let &PendingClick { at, is_refused, is_from_qr_code, country, address, .. } = pending;
            let ParsedAgent { agent, hash } = pending
                .agent
                .as_ref()
                .map_or_else(|header| self.agents.get_or_parse(header), |agent| *agent);
            if self.counting == Counting::Totals {
                return Click::plain(at, agent);
            }
            let mut click = Click {
                at,
                agent,
                is_refused,
                is_from_qr_code,
                referrer: pending.referrer.clone(),
                country: country.or_else(|| self.countries.by_address(address)),
                campaign: pending.campaign.clone(),
                variant: pending.variant,
                visitor: self.salts.of(Day::of(at)).visitor(link.id, address, hash),
            };
            value_limits.apply(link.id, &mut click);
            click
        };
        let clicks = group.iter().filter_map(|(_, visit)| visit.click.as_ref()).map(complete);
        let mut counts = LinkCounts::of(link, first.key.clone(), clicks);
        if self.counting == Counting::Totals {
            counts.drop_detail();
        }
        counts
    }
}
