//! Keeps idle connections from shutting new ones out.
//!
//! A node can hold only as many connections as its limit on open files allows. Near that number,
//! each new connection closes the oldest: an idle one closes at once, and a busy one after its
//! response.

use std::any::Any;
use std::collections::BTreeMap;
use std::net::Shutdown;
use std::sync::{Arc, Once};

use actix_web::dev::Extensions;
use parking_lot::Mutex;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use socket2::{SockRef, Socket};
use tokio::net::TcpStream;

/// How many file descriptors are left for database and Redis connections, the async runtimes and
/// the logs.
const RESERVED_FILES: u64 = 256;

/// Bounds the memory that connections take, however many files may be open.
const MAX_CONNECTIONS_PER_WORKER: usize = 25_000;

/// Tracks the open client connections of both listeners, so that the oldest can be closed.
#[derive(Debug)]
pub(crate) struct Connections {
    /// How many connections each worker may have before it stops accepting more.
    pub max_per_worker: usize,
    /// Above this many connections the oldest is closed. It is below the workers' own limit, so
    /// that they go on accepting.
    eviction_threshold: usize,
    open: Mutex<OpenSockets>,
}

/// The open connections, numbered in the order of their arrival.
#[derive(Debug, Default)]
struct OpenSockets {
    last_id: u64,
    /// A duplicate handle to each connection. Actix offers no other way to close one from outside.
    sockets: BTreeMap<u64, Socket>,
}

/// A guard that lives as long as its connection, and then closes the duplicate handle.
struct Registration {
    connections: Arc<Connections>,
    id: u64,
}

impl Connections {
    /// Raises the process's limit on open files as far as is allowed, and derives the connection
    /// limits from it.
    pub fn new(workers: usize) -> Arc<Self> {
        let hard_limit = getrlimit(Resource::Nofile).maximum;
        if let Err(error) =
            setrlimit(Resource::Nofile, Rlimit { current: hard_limit, maximum: hard_limit })
        {
            tracing::warn!(%error, "cannot raise the limit on open files");
        }
        let files = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
        // Each connection takes two descriptors: its own and the duplicate.
        let sockets = (files - RESERVED_FILES.min(files / 2)) / 2;
        let max_per_worker = (usize::try_from(sockets).unwrap_or(usize::MAX) / workers)
            .clamp(2, MAX_CONNECTIONS_PER_WORKER);
        let eviction_threshold = max_per_worker * workers * 7 / 8;
        Arc::new(Self { max_per_worker, eviction_threshold, open: Mutex::default() })
    }

    /// Makes the function that a server calls for each new connection.
    pub fn on_connect(
        self: &Arc<Self>,
    ) -> impl Fn(&dyn Any, &mut Extensions) + Send + Sync + use<> {
        let connections = self.clone();
        move |stream, data| {
            if let Some(stream) = stream.downcast_ref::<TcpStream>()
                && let Ok(socket) = SockRef::from(stream).try_clone()
            {
                let id = connections.add(socket);
                data.insert(Registration { connections: connections.clone(), id });
            }
        }
    }

    fn add(&self, socket: Socket) -> u64 {
        static WARNING: Once = Once::new();
        let mut open = self.open.lock();
        open.last_id += 1;
        let id = open.last_id;
        open.sockets.insert(id, socket);
        if open.sockets.len() > self.eviction_threshold
            && let Some((_, oldest)) = open.sockets.pop_first()
        {
            // This fails only if the connection has already ended.
            let _ = oldest.shutdown(Shutdown::Read);
            WARNING.call_once(|| {
                tracing::warn!(
                    limit = self.eviction_threshold,
                    "too many connections; ending the oldest to make room"
                );
            });
        }
        id
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        self.connections.open.lock().sockets.remove(&self.id);
    }
}
