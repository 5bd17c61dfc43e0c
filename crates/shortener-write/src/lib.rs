//! The write tier: the HTTP API, the web app and other shorteners' APIs.
//!
//! Each of the three is an *adapter*: it turns a request into a call to a use case of `manage`, and
//! the outcome into a reply. The rules themselves are all in `manage`.

mod api;
mod compat;
mod cors;
mod endpoints;
mod events;
mod extractors;
mod gate;
mod input;
mod messages;
mod observe;
mod problem;
mod qr;
mod settings;
mod single_sign_on;
mod transfer;
mod web_app;

use actix_web::middleware::from_fn;
use actix_web::{HttpResponse, guard, web};
use anyhow::{Context, bail};
use backends::{Backends, Doctor, site_settings};
use manage::{Accounts, AdminKeys, Authenticator, Service, Webhooks};
use runtime::{HttpMetrics, Server, Setting};
use shortener_core::{Route, Tier};
use store::{LagSettings, Stores};

pub use api::{
    DeliveryReply, DomainReply, KeyReply, LinkReply, MemberReply, Operation, ReportReply,
    TeamReply, UserReply, WebhookReply,
};
use endpoints::Endpoints;
pub use events::EventReply;
use gate::Gate;
use problem::Problem;
pub use settings::WriteSettings;
use single_sign_on::SingleSignOn;
pub use transfer::ImportReport;
pub use web_app::{invitation_url, report_url};

/// What a handler returns: by default a response, or a [`Problem`] that becomes one.
type Result<T = HttpResponse, E = Problem> = std::result::Result<T, E>;

/// The write tier, started and ready to be mounted on a server.
#[derive(Debug, Clone)]
pub struct WriteTier {
    service: web::Data<Service>,
    gate: web::Data<Gate>,
    metrics: web::Data<HttpMetrics>,
    status: web::Data<StatusPageData>,
}

/// What the status page needs to know of this node.
#[derive(Debug)]
struct StatusPageData {
    doctor: Doctor,
    settings: Vec<Setting>,
}

impl WriteTier {
    /// Migrates the database, unless `--no-migrate` is set, and starts the tier's background tasks.
    pub async fn start(
        settings: &WriteSettings,
        admin_keys: AdminKeys,
        in_force: Vec<Setting>,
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
        let stores = stores.with_clickhouse(settings.retention.clickhouse_url.as_ref());
        let single_sign_on = SingleSignOn::new(settings, &server.site, &server.registry)?;
        let gate = Gate::new(
            Authenticator::new(&stores, admin_keys),
            single_sign_on,
            settings,
            &server.proxies,
        );
        let mut service =
            Service::new(stores.clone(), cache, &settings.links, server.site.clone())?;
        service.webhooks = Webhooks::new(&stores, settings.outbound.clone());
        if settings.no_passwords {
            service.accounts.turn_passwords_off();
        }
        // With `--no-migrate`, this is the first query, so a wrong URL or a missing schema shows
        // here.
        service.accounts.check_store().await.context("--database-url")?;

        service.domains.load().await.context("--database-url")?;
        if let Some(hidden) = service.links.hidden_domain().await.context("--database-url")? {
            bail!(hidden);
        }
        backends.read_incarnation().await;
        // Commands such as `shortener add` take these settings as their defaults.
        let command_defaults = site_settings(&server.site)
            .into_iter()
            .chain(settings.links.flags())
            .chain([settings.outbound.flag()]);
        manage::record_server_settings(&stores, command_defaults.collect()).await;
        backends.compare_with_peers(
            &server.site,
            lag,
            settings.shared_flags(),
            &server.registry,
        )?;

        service.start_background_tasks(
            &settings.retention,
            lag,
            messages::body,
            &server.registry,
        )?;
        if settings.fetch_destinations {
            service.links.start_fetching(settings.outbound.clone(), &server.registry)?;
        }
        Ok(Self {
            service: web::Data::new(service),
            gate: web::Data::new(gate),
            metrics: web::Data::new(server.http_metrics.clone()),
            status: web::Data::new(StatusPageData {
                doctor: backends.doctor(stores, lag),
                settings: in_force,
            }),
        })
    }

    pub fn accounts(&self) -> &Accounts {
        &self.service.accounts
    }

    /// Mounts the tier on the paths that are reserved for it. Any other path, such as a short
    /// link's, is turned down by one cheap guard.
    pub fn routes(&self, config: &mut web::ServiceConfig) {
        let (site, base_path) = (self.service.site().clone(), self.service.site().path());
        let is_write_tier_path = guard::fn_guard(move |request| {
            let path = site.strip_base_path(request.head().uri.path()).unwrap_or("/");
            Route::reserving(&path[1..]).is_some_and(|route| route.tier == Tier::Write)
        });
        // This scope takes every path that is left, so it must be mounted after the web app.
        let apis = web::scope("")
            .wrap(cors::any_origin())
            .wrap(from_fn(cors::hide_anonymous_replies))
            .configure(|config| api::endpoints(base_path).mount(config))
            .configure(compat::routes)
            .default_service(web::to(api::no_such_route));
        config.service(
            web::scope(base_path)
                .guard(is_write_tier_path)
                .app_data(self.service.clone())
                .app_data(self.gate.clone())
                .app_data(self.metrics.clone())
                .app_data(self.status.clone())
                .wrap(from_fn(observe::observe))
                .configure(web_app::routes)
                .service(apis),
        );
    }

    /// Mounts the tier and answers 404 on all other paths, for a process that has no redirect tier.
    pub fn standalone_routes(&self, config: &mut web::ServiceConfig) {
        self.routes(config);
        config.default_service(web::to(api::no_such_route));
    }
}

/// The method and path pattern of every route of the write tier, such as `GET /urls/{code}`. YOURLS's one
/// path is also listed once for each of its actions.
pub fn route_names() -> Vec<String> {
    [api::endpoints("").names(""), compat::route_names(), web_app::route_names()].concat()
}
