//! Keeps connections that are merely open from shutting new ones out.
//!
//! A node holds only as many as its limit on open files allows. Near that number, each new
//! connection ends the oldest: an idle one closes at once, and a busy one after its reply.

use std::any::Any;
use std::collections::BTreeMap;
use std::net::Shutdown;
use std::sync::{Arc, Once};

use actix_web::dev::Extensions;
use parking_lot::Mutex;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use socket2::{SockRef, Socket};
use tokio::net::TcpStream;

/// Open files that are kept for the stores' connections, the runtimes and the logs.
const RESERVED_FILES: u64 = 256;

/// Bounds the memory that connections take, however many files may be open.
const MAX_FOR_A_WORKER: usize = 25_000;

#[derive(Debug)]
pub(crate) struct Connections {
    /// How many connections each worker may have before it stops accepting more.
    pub max_for_a_worker: usize,
    /// Above this many the oldest is ended. It is lower than the workers' limit, so that they go on accepting.
    max_kept: usize,
    open: Mutex<Open>,
}

#[derive(Debug, Default)]
struct Open {
    last_number: u64,
    /// A second handle to each connection, the oldest first. The server gives no other way to end one.
    sockets: BTreeMap<u64, Socket>,
}

/// Lives as long as its connection, and then closes the second handle.
struct Registration {
    connections: Arc<Connections>,
    number: u64,
}

impl Connections {
    /// Also raises the process's limit on open files as far as it may.
    pub fn new(workers: usize) -> Arc<Self> {
        let hard_limit = getrlimit(Resource::Nofile).maximum;
        if let Err(error) =
            setrlimit(Resource::Nofile, Rlimit { current: hard_limit, maximum: hard_limit })
        {
            tracing::warn!(%error, "cannot raise the limit on open files");
        }
        let files = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
        let sockets = (files - RESERVED_FILES.min(files / 2)) / 2;
        let max_for_a_worker =
            (usize::try_from(sockets).unwrap_or(usize::MAX) / workers).clamp(2, MAX_FOR_A_WORKER);
        let max_kept = max_for_a_worker * workers * 7 / 8;
        Arc::new(Self { max_for_a_worker, max_kept, open: Mutex::default() })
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
                let number = connections.add(socket);
                data.insert(Registration { connections: connections.clone(), number });
            }
        }
    }

    fn add(&self, socket: Socket) -> u64 {
        static WARNING: Once = Once::new();
        let mut open = self.open.lock();
        open.last_number += 1;
        let number = open.last_number;
        open.sockets.insert(number, socket);
        if open.sockets.len() > self.max_kept
            && let Some((_, oldest)) = open.sockets.pop_first()
        {
            // It fails only if the connection has ended already.
            let _ = oldest.shutdown(Shutdown::Read);
            WARNING.call_once(|| {
                tracing::warn!(
                    limit = self.max_kept,
                    "too many connections; ending the oldest to make room"
                );
            });
        }
        number
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        self.connections.open.lock().sockets.remove(&self.number);
    }
}
