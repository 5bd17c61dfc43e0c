//! The redirect tier: looks up a code, answers the visitor and counts the click. It never changes a
//! link.
//!
//! Start reading at `request`, which handles one visit. It finds the link with `lookup`, applies
//! `limits`, and then either redirects and tells `clicks`, or answers with one of the `pages`.

mod clicks;
mod domains;
mod incidents;
mod limits;
mod lookup;
mod pages;
mod request;
mod settings;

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

use clicks::{ClickRecorder, ClickTasks};
use incidents::IncidentLog;
use limits::VisitLimits;
use lookup::{FeedFollower, Loader, MemoryCache, Resolver, ViralDetector};
use request::{CountryLocator, Handler};
pub use settings::RedirectSettings;

/// The redirect tier, ready to be served alone or beside the write tier's routes.
#[derive(Debug, Clone)]
pub struct ReadTier {
    handler: Arc<Handler>,
    store: Arc<dyn TargetStore>,
    follower: FeedFollower,
    clicks: Arc<ClickRecorder>,
    click_tasks: ClickTasks,
    backends: Arc<Backends>,
}

impl ReadTier {
    /// Builds the tier and starts its background tasks.
    pub fn start(
        settings: &RedirectSettings,
        backends: Arc<Backends>,
        lag: &LagSettings,
        server: &Server,
    ) -> anyhow::Result<Self> {
        let (database, cache, incarnation) =
            (&backends.database, backends.cache.clone(), &backends.incarnation);
        let store = store::open_targets(
            database,
            &settings.replica_url,
            lag,
            incarnation.clone(),
            &server.registry,
        )?;

        domains::start_reloading(store.clone(), server.site.clone());
        let rate = settings.viral_rate;
        let request_counts = (cache.clone().filter(|_| rate > 0))
            .map(|cache| ViralDetector::start(cache, store.clone(), rate));
        let countries = Arc::new(CountryLocator::new(settings, &server.proxies)?);
        let batches = store::open_batches(database, &server.registry)?;
        let clicks = Arc::new(ClickRecorder::new(
            settings.clicks,
            countries.clone(),
            server.proxies.clone(),
            request_counts,
            batches,
            &server.registry,
        )?);
        let click_tasks = ClickTasks::start(clicks.clone());

        let memory =
            Arc::new(MemoryCache::new(settings.memory_cache.as_u64(), lag.max_staleness()));
        let feed = store::open_feed(database, incarnation.clone(), &server.registry)?;
        let follower = FeedFollower::new(
            feed,
            memory.clone(),
            cache.clone(),
            lag.max_staleness(),
            &server.registry,
        )?;
        let incidents = IncidentLog::start();
        let loader = Loader { cache, store: store.clone(), incidents: incidents.clone() };
        let resolver = Resolver::new(memory, loader, &server.registry)?;
        let visit_limits =
            VisitLimits::new(store::open_visits(database, &server.registry)?, incarnation.clone());
        let handler = Handler::new(
            settings,
            resolver,
            incidents,
            clicks.clone(),
            countries,
            visit_limits,
            server,
        )?;
        Ok(Self { handler: handler.into(), store, follower, clicks, click_tasks, backends })
    }

    /// Serves `other_routes`, and this tier for every other path, until the server stops. Then it
    /// sends the last clicks.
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
        self.click_tasks.stop().await;
        outcome
    }

    /// Completes when the node can serve redirects, or fails if its settings are wrong.
    async fn ready(&self, site: &Site) -> anyhow::Result<()> {
        self.wait_for_store(site).await?;
        self.backends.read_incarnation().await;
        // Links stored under the base URL's own host name would be unreachable, so they stop the
        // start. While the primary is down that cannot be checked, and serving the other links
        // matters more.
        let hidden = site.hidden_domain();
        ensure!(!self.store.has_links_on(&hidden.0).await.unwrap_or(false), hidden);

        self.follower.start().await;
        self.handler.resolver.warm_up().await;
        Ok(())
    }

    /// Waits until the primary or a replica can answer a lookup, and has given the domains. That may be
    /// only after another node has created the schema.
    async fn wait_for_store(&self, site: &Site) -> anyhow::Result<()> {
        let mut last_cause = String::new();
        loop {
            let loaded = async {
                self.store.check().await?;
                domains::load(&*self.store, site, true).await
            };
            match loaded.await {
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

    /// Mounts the handler for every request that no other route takes. It is called once for each
    /// worker thread, which so gets its own click buffer.
    fn routes(&self, config: &mut web::ServiceConfig) {
        let worker = Rc::new((self.handler.clone(), self.clicks.new_buffer()));
        config.default_service(fn_service(move |mut request: ServiceRequest| {
            let worker = worker.clone();
            async move {
                let (handler, buffer) = &*worker;
                let (head, body) = request.parts_mut();
                // Boxing keeps the span out of the future of a visit that has none.
                let response = if runtime::is_tracing() {
                    Box::pin(handler.serve_traced(head, body, buffer)).await
                } else {
                    handler.serve(head, body, buffer).await
                };
                Ok::<_, actix_web::Error>(request.into_response(response))
            }
        }));
    }
}
