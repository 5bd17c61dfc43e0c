//! The two listeners, from binding to the graceful stop.

use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use std::time::Duration;

use actix_web::{App, HttpServer, web};
use anyhow::Context;
use prometheus::Registry;
use shortener_core::Site;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::time::sleep;

use crate::connections::Connections;
use crate::health::{self, Health};
use crate::metrics::{self, HttpMetrics};
use crate::{ProxySettings, ServerSettings};

/// Longer than balancers keep an idle connection, Google's 600 s included. If we closed first, a
/// request that crossed with the close would come back as a 502.
const KEEP_ALIVE: Duration = Duration::from_secs(620);

/// How long open requests get to finish, in seconds.
const STOP_TIMEOUT: u64 = 15;

/// For a client to send the head of a request, once it has connected or begun.
const HEAD_DEADLINE: Duration = Duration::from_secs(5);

const BACKLOG: i32 = 4_096;

#[derive(Debug)]
pub struct Server {
    pub registry: Registry,
    pub http_metrics: HttpMetrics,
    pub address: SocketAddr,
    pub site: Site,
    pub proxies: ProxySettings,
    pub health: Arc<Health>,
    public: TcpListener,
    ops: TcpListener,
    workers: usize,
    drain_delay: Duration,
}

impl Server {
    /// Comes before all else, so that a port in use is found before anything is changed.
    pub fn bind(settings: &ServerSettings) -> anyhow::Result<Self> {
        let public = listen(settings.listen, "--listen")?;
        let ops = listen(ops_address(settings)?, "--ops-listen")?;
        let registry = Registry::new();
        tasks::register_metrics(&registry)?;
        let workers = match settings.workers {
            Some(workers) => workers.get().into(),
            None => std::thread::available_parallelism()?.get(),
        };
        Ok(Self {
            http_metrics: HttpMetrics::new(&registry)?,
            registry,
            address: public.local_addr()?,
            site: settings.address.site(),
            proxies: settings.proxies.clone(),
            health: Arc::default(),
            public,
            ops,
            workers,
            drain_delay: settings.drain_delay,
        })
    }

    /// Serves until SIGTERM or Ctrl-C. `/readyz` fails until `ready` is done; if that fails, so
    /// does this.
    pub async fn run(
        self,
        ready: impl Future<Output = anyhow::Result<()>>,
        routes: impl Fn(&mut web::ServiceConfig) + Clone + Send + 'static,
    ) -> anyhow::Result<()> {
        let mut signals = StopSignals::listen()?;
        let (health, connections) = (web::Data::from(self.health), Connections::new(self.workers));
        let (address, ops_address) = (self.address, self.ops.local_addr()?);

        let state = health.clone();
        let path = self.site.path().to_owned();
        let app = move || {
            App::new().app_data(state.clone()).configure(|config| health::routes(config, &path))
        };
        let (registry, ops_app) = (web::Data::new(self.registry), app.clone());
        let ops = HttpServer::new(move || {
            ops_app().app_data(registry.clone()).route("/metrics", web::get().to(metrics::scrape))
        });
        let ops = ops
            .workers(1)
            .on_connect(connections.on_connect())
            .keep_alive(KEEP_ALIVE)
            .disable_signals()
            .listen(self.ops)?
            .run();
        let public = HttpServer::new(move || app().configure(routes.clone()))
            .workers(self.workers)
            .max_connections(connections.max_for_a_worker)
            .on_connect(connections.on_connect())
            .keep_alive(KEEP_ALIVE)
            .client_request_timeout(HEAD_DEADLINE)
            .shutdown_timeout(STOP_TIMEOUT)
            .disable_signals()
            .listen(self.public)?
            .run();
        let (public_handle, ops_handle) = (public.handle(), ops.handle());
        tracing::info!(%address, %ops_address, version = env!("CARGO_PKG_VERSION"), "listening");

        let lifetime = async {
            tokio::select! {
                () = signals.next() => {}
                outcome = ready => {
                    outcome?;
                    health.started();
                    signals.next().await;
                }
            }
            tracing::info!(drain_delay = ?self.drain_delay, "stopping");
            health.stopping();
            // A second signal cuts the drain short.
            tokio::select! {
                () = sleep(self.drain_delay) => {}
                () = signals.next() => {}
            }
            public_handle.stop(true).await;
            ops_handle.stop(false).await;
            anyhow::Ok(())
        };
        tokio::try_join!(lifetime, async { Ok(public.await?) }, async { Ok(ops.await?) })?;
        tracing::info!("stopped");
        Ok(())
    }
}

fn ops_address(settings: &ServerSettings) -> anyhow::Result<SocketAddr> {
    let port = match (settings.ops_listen, settings.listen.port()) {
        (Some(address), _) => return Ok(address),
        (None, 0) => 0,
        (None, port) => port.checked_add(1_000).context("this --listen needs an --ops-listen")?,
    };
    Ok(SocketAddr::new(settings.listen.ip(), port))
}

/// The standard library's own backlog of 128 drops connections in a burst.
fn listen(address: SocketAddr, flag: &str) -> anyhow::Result<TcpListener> {
    use socket2::{Domain, Socket, Type};
    let listen = || {
        let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
        socket.set_reuse_address(true)?;
        // Connections inherit this. It ends those of clients that have stopped reading.
        #[cfg(target_os = "linux")]
        socket.set_tcp_user_timeout(Some(Duration::from_secs(30)))?;
        socket.bind(&address.into())?;
        socket.listen(BACKLOG)?;
        std::io::Result::Ok(socket.into())
    };
    listen().with_context(|| format!("cannot listen on {address} ({flag})"))
}

struct StopSignals {
    terminate: Signal,
    interrupt: Signal,
}

impl StopSignals {
    fn listen() -> std::io::Result<Self> {
        let terminate = signal(SignalKind::terminate())?;
        Ok(Self { terminate, interrupt: signal(SignalKind::interrupt())? })
    }

    async fn next(&mut self) {
        tokio::select! {
            _ = self.terminate.recv() => {}
            _ = self.interrupt.recv() => {}
        }
    }
}
