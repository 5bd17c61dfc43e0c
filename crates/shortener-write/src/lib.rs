//! The write tier: the HTTP API, the web app and other shorteners' APIs, each a thin skin on `manage`.

mod api;
mod compat;
mod extractors;
mod gate;
mod input;
mod observe;
mod problem;
mod qr;
mod settings;
mod transfer;
mod web_app;

use actix_web::middleware::from_fn;
use actix_web::{HttpResponse, guard, web};
use anyhow::{Context, bail};
use backends::{Backends, site_settings};
use manage::{Accounts, AdminKeys, Authenticator, Service};
use runtime::{HttpMetrics, Server};
use shortener_core::{Route, Tier};
use store::{LagSettings, Stores};

pub use api::{KeyReply, LinkReply, UserReply};
use gate::Gate;
use problem::Problem;
pub use settings::WriteSettings;
pub use transfer::ImportReport;
pub use web_app::invitation_url;

type Result<T = HttpResponse, E = Problem> = std::result::Result<T, E>;

/// The write tier, started and ready to be mounted on a server.
#[derive(Debug, Clone)]
pub struct WriteTier {
    service: web::Data<Service>,
    gate: web::Data<Gate>,
    metrics: web::Data<HttpMetrics>,
}

impl WriteTier {
    /// Migrates the database and starts the tier's work in the background.
    pub async fn start(
        settings: &WriteSettings,
        admin_keys: AdminKeys,
        backends: &Backends,
        lag: &LagSettings,
        server: &Server,
    ) -> anyhow::Result<Self> {
        let (database, cache) = (&backends.database, backends.cache.clone());
        if !settings.no_migrate {
            for migration in store::migrate(database).await.context("--database-url")? {
                tracing::info!(migration, "migrated");
            }
        }
        let stores = Stores::open(database, &server.registry).context("--database-url")?;
        let gate = Gate::new(Authenticator::new(&stores, admin_keys), settings, &server.proxies);
        let service = Service::new(stores.clone(), cache, &settings.links, server.site.clone())?;
        // With `--no-migrate`, this is the first that is heard of a wrong URL or a missing schema.
        service.accounts.check_store().await.context("--database-url")?;

        if let Some(hidden) = service.links.hidden_domain().await.context("--database-url")? {
            bail!(hidden);
        }
        backends.read_incarnation().await;
        let for_commands = site_settings(&server.site).into_iter().chain(settings.links.flags());
        manage::record_server_settings(&stores, for_commands.collect()).await;
        backends.compare_with_peers(
            &server.site,
            lag,
            settings.shared_flags(),
            &server.registry,
        )?;

        service.start_background_tasks(&settings.clicks, lag.max_replica_lag, &server.registry)?;
        Ok(Self {
            service: web::Data::new(service),
            gate: web::Data::new(gate),
            metrics: web::Data::new(server.http_metrics.clone()),
        })
    }

    pub fn accounts(&self) -> &Accounts {
        &self.service.accounts
    }

    /// Takes the paths that are reserved for this tier, and leaves the rest at almost no cost.
    pub fn routes(&self, config: &mut web::ServiceConfig) {
        let (site, base_path) = (self.service.site().clone(), self.service.site().path());
        let is_ours = guard::fn_guard(move |request| {
            let path = site.route(request.head().uri.path()).unwrap_or("/");
            Route::reserving(&path[1..]).is_some_and(|route| route.tier == Tier::Write)
        });
        config.service(
            web::scope(base_path)
                .guard(is_ours)
                .app_data(self.service.clone())
                .app_data(self.gate.clone())
                .app_data(self.metrics.clone())
                .wrap(from_fn(observe::observe))
                .configure(|config| api::routes(config, base_path))
                .configure(compat::routes)
                .configure(web_app::routes)
                .default_service(web::to(api::no_such_route)),
        );
    }

    /// For a process that has no redirect tier to take the other paths.
    pub fn routes_alone(&self, config: &mut web::ServiceConfig) {
        self.routes(config);
        config.default_service(web::to(api::no_such_route));
    }
}

/// actix does not send `HEAD` to a `GET` handler by itself.
fn read() -> actix_web::Route {
    web::route().guard(guard::Any(guard::Get()).or(guard::Head()))
}
