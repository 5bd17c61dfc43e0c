//! Counts clicks without making a redirect wait.
//!
//! A worker notes each visit on its own sheet. Each second the sheets are added up, off the workers,
//! into batches. Those wait in the outbox until the primary has them.

mod lanes;
mod losses;
mod outbox;
mod sheet;

use std::sync::Arc;
use std::time::Duration;

use actix_web::HttpRequest;
use actix_web::http::header::{HeaderValue, REFERER};
use jiff::Timestamp;
use parking_lot::Mutex;
use prometheus::Registry;
use shortener_core::clicks::{Click, Clicked, LinkTally, Referrer};
use shortener_core::{Agent, LinkKey, Target};
use store::BatchWriter;
use tokio::sync::Notify;
use tokio::time::{MissedTickBehavior, interval, timeout};

use crate::agents::Agents;
use crate::countries::Countries;
use crate::settings::Counting;
use crate::viral::Requests;
use crate::visitor::{is_a_click, user_agent};
use lanes::ByLink;
use losses::Losses;
use outbox::Outbox;
pub(crate) use sheet::Sheet;
use sheet::{Note, Visit};

const COLLECTING_INTERVAL: Duration = Duration::from_secs(1);

/// How long a node that is stopping tries to send its last clicks.
const LAST_CALL: Duration = Duration::from_secs(10);

#[derive(Debug)]
pub(crate) struct Counter {
    counting: Counting,
    agents: Agents,
    countries: Arc<Countries>,
    sheets: Mutex<Vec<Arc<Sheet>>>,
    outbox: Outbox,
    /// None unless viral links are looked for.
    requests: Option<Arc<Requests>>,
    losses: Losses,
    stop: Notify,
    stopped: Notify,
}

impl Counter {
    pub fn start(
        counting: Counting,
        countries: Arc<Countries>,
        requests: Option<Arc<Requests>>,
        store: Arc<dyn BatchWriter>,
        registry: &Registry,
    ) -> prometheus::Result<Arc<Self>> {
        let losses = Losses::new(registry)?;
        let counter = Arc::new(Self {
            counting,
            agents: Agents::default(),
            countries,
            sheets: Mutex::default(),
            outbox: Outbox::new(store, losses.clone(), registry)?,
            requests,
            losses,
            stop: Notify::new(),
            stopped: Notify::new(),
        });
        tokio::spawn(counter.clone().run());
        Ok(counter)
    }

    /// Call it once the workers have ended. It returns when their last clicks have been sent.
    pub async fn stop(&self) {
        self.stop.notify_one();
        self.stopped.notified().await;
    }

    pub fn new_sheet(&self) -> Arc<Sheet> {
        let sheet = Arc::<Sheet>::default();
        self.sheets.lock().push(sheet.clone());
        sheet
    }

    /// Notes a request that was redirected.
    pub fn note(&self, sheet: &Sheet, request: &HttpRequest, key: LinkKey, target: &Target) {
        let is_a_click = self.counting != Counting::Off && is_a_click(request);
        if !is_a_click && self.requests.is_none() {
            return;
        }
        let note = is_a_click.then(|| self.observe(sheet, request));
        let link = Clicked { id: target.id, owner: target.owner };
        if !sheet.add(Visit { link, key, note }) && is_a_click {
            self.losses.whole.inc();
        }
    }

    fn observe(&self, sheet: &Sheet, request: &HttpRequest) -> Note {
        let (user_agent, referrer) = (user_agent(request), request.headers().get(REFERER));
        // A flood of new strings must slow the requests that bring it, or it would never be read.
        let agent = (self.agents.recall(user_agent))
            .or_else(|| sheet.is_full_of_unread().then(|| self.agents.read(user_agent)));
        let has_breakdowns = self.counting == Counting::Full && agent != Some(Agent::Bot);
        Note {
            at: Timestamp::now(),
            agent: agent.ok_or_else(|| user_agent.into()),
            referrer: referrer
                .filter(|_| has_breakdowns)
                .map(HeaderValue::as_bytes)
                .and_then(Referrer::of),
            country: has_breakdowns.then(|| self.countries.of(request)).flatten(),
        }
    }

    async fn run(self: Arc<Self>) {
        tokio::select! {
            () = self.collect_until_stopped() => {}
            () = self.outbox.send_for_ever() => {}
        }
        if timeout(LAST_CALL, self.outbox.send_all()).await.is_err() {
            tracing::error!(
                clicks = self.outbox.people(),
                "stopping with clicks that were not sent"
            );
        }
        self.stopped.notify_one();
    }

    async fn collect_until_stopped(self: &Arc<Self>) {
        let mut ticks = interval(COLLECTING_INTERVAL);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let mut is_last = false;
        while !is_last {
            tokio::select! {
                _ = ticks.tick() => {}
                () = self.stop.notified() => is_last = true,
            }
            let counter = self.clone();
            if let Err(error) = tokio::task::spawn_blocking(move || counter.collect()).await {
                tracing::error!(%error, "a second's clicks were lost");
            }
        }
    }

    fn collect(&self) {
        let pages: Vec<_> = self.sheets.lock().iter().map(|sheet| sheet.tear_off()).collect();
        let visits = ByLink::new(pages.iter().flatten().map(|visit| (visit.link, visit)));
        if let Some(requests) = &self.requests {
            requests.add(visits.runs().map(|run| (&run[0].1.key, run.len())));
        }
        for (lane, runs) in visits.lanes() {
            let tallies = runs.map(|run| self.tally(run));
            self.outbox.add(lane, tallies.filter(|one| one.people > 0 || !one.hours.is_empty()));
        }
    }

    fn tally(&self, run: &[(Clicked, &Visit)]) -> LinkTally {
        let click = |Note { at, agent, referrer, country }| {
            let agent = agent.unwrap_or_else(|unread| self.agents.read(&unread));
            Click { at, agent, referrer, country }
        };
        let clicks = run.iter().filter_map(|(_, visit)| visit.note.clone()).map(click);
        let (link, first) = run[0];
        let mut tally = LinkTally::of(link, first.key.clone(), clicks);
        if self.counting == Counting::Totals {
            tally.drop_detail();
        }
        tally
    }
}
