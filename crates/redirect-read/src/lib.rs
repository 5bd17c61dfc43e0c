//! The redirect tier: resolves a code, answers the visitor and counts the click. It never changes a link.

mod agents;
mod answer;
mod calm;
mod clicks;
mod countries;
mod guess;
mod memory;
mod pages;
mod passwords;
mod resolver;
mod settings;
mod tolls;
mod viral;
mod visit;
mod visitor;

use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use actix_web::dev::{ServiceRequest, fn_service};
use actix_web::web;
use anyhow::{Context, ensure};
use backends::Backends;
use runtime::Server;
use shortener_core::Site;
use store::{LagSettings, StoreError, TargetStore};

use clicks::Counter;
use countries::Countries;
use resolver::Resolver;
pub use settings::RedirectSettings;
use tolls::Tolls;
use viral::{Requests, ViralWatch};
use visit::Visits;

#[derive(Debug, Clone)]
pub struct ReadTier {
    visits: Arc<Visits>,
    store: Arc<dyn TargetStore>,
    counter: Arc<Counter>,
    backends: Arc<Backends>,
}

impl ReadTier {
    /// Also starts the tier's work in the background.
    pub fn start(
        settings: &RedirectSettings,
        backends: Arc<Backends>,
        lag: &LagSettings,
        server: &Server,
    ) -> anyhow::Result<Self> {
        let (database, cache, history) =
            (&backends.database, backends.cache.clone(), &backends.history);
        let store = store::open_targets(
            database,
            &settings.replica_url,
            lag,
            history.clone(),
            &server.registry,
        )?;

        let rate = settings.viral_rate;
        let requests = cache.clone().filter(|_| rate > 0).map(|cache| {
            let (requests, store) = (Arc::<Requests>::default(), store.clone());
            tokio::spawn(ViralWatch { requests: requests.clone(), cache, store, rate }.run());
            requests
        });
        let countries = Arc::new(Countries::new(settings, &server.proxies)?);
        let batches = store::open_batches(database, &server.registry)?;
        let counter = Counter::start(
            settings.clicks,
            countries.clone(),
            requests,
            batches,
            &server.registry,
        )?;

        let memory = settings.memory_cache.as_u64();
        let resolver = Resolver::new(memory, cache, store.clone(), &server.registry)?;
        let tolls = Tolls::new(store::open_visits(database, &server.registry)?, history.clone());
        let visits = Visits::new(settings, resolver, counter.clone(), countries, tolls, server)?;
        Ok(Self { visits: visits.into(), store, counter, backends })
    }

    /// Serves this tier, after any other routes, until the server stops. Then it sends the last clicks.
    pub async fn serve(
        self,
        server: Server,
        other_routes: impl Fn(&mut web::ServiceConfig) + Clone + Send + 'static,
    ) -> anyhow::Result<()> {
        let tier = self.clone();
        let routes = move |config: &mut _| {
            other_routes(config);
            tier.routes(config);
        };
        let site = server.site.clone();
        let outcome = server.run(self.ready(&site), routes).await;
        self.counter.stop().await;
        outcome
    }

    async fn ready(&self, site: &Site) -> anyhow::Result<()> {
        self.wait_for_store().await?;
        self.backends.read_history().await;
        // While the primary is down this cannot be known, and serving the other links matters more.
        let hidden = site.hidden_domain();
        ensure!(!self.store.has_links_on(&hidden.0).await.unwrap_or(false), hidden);
        Ok(())
    }

    /// Waits until the primary or a replica answers, which may be after another node has made the
    /// schema.
    async fn wait_for_store(&self) -> anyhow::Result<()> {
        let mut last_cause = String::new();
        loop {
            match self.store.check().await {
                Ok(()) => return Ok(()),
                Err(error @ StoreError::Misconfigured(_)) => {
                    return Err(error).context("--database-url or --replica-url");
                }
                Err(error) if error.to_string() == last_cause => {}
                Err(error) => {
                    last_cause = error.to_string();
                    tracing::warn!(cause = last_cause, "not ready yet");
                }
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    }

    /// Takes every request that no other route does. It is called once for each worker.
    fn routes(&self, config: &mut web::ServiceConfig) {
        let worker = Rc::new((self.visits.clone(), self.counter.new_sheet()));
        config.default_service(fn_service(move |mut request: ServiceRequest| {
            let worker = worker.clone();
            async move {
                let (visits, sheet) = &*worker;
                let (head, body) = request.parts_mut();
                let response = visits.serve(head, body, sheet).await;
                Ok::<_, actix_web::Error>(request.into_response(response))
            }
        }));
    }
}
