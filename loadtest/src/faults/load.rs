//! The steady load of visits, creates and edits. Each is sent on time, however slow the last was.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::{Instant, interval};

use super::history::LinkId;
use super::traffic::Traffic;

/// When the load stops by itself, in case its drill hangs. No drill lasts this long.
const MAX_DURATION: Duration = Duration::from_mins(5);

/// How many requests of each kind are sent per second.
#[derive(Debug, Clone, Copy)]
pub struct Rates {
    pub visits: u32,
    pub creates: u32,
    pub edits: u32,
}

/// The links that the load picks from.
struct Pools {
    /// The links to visit, which include the deleted ones.
    visited: Mutex<Vec<LinkId>>,
    /// The links to edit. A link is taken out while it is edited, and for good once its deletion
    /// has been sent.
    editable: Mutex<Vec<LinkId>>,
}

/// The running tasks that send the steady load.
pub struct Load {
    stop: watch::Sender<()>,
    streams: JoinSet<()>,
}

impl Load {
    pub fn start(traffic: &Arc<Traffic>, links: Vec<LinkId>, rates: Rates) -> Self {
        let pools = Arc::new(Pools { visited: links.clone().into(), editable: links.into() });
        let mut load = Self { stop: watch::Sender::new(()), streams: JoinSet::new() };
        load.add(rates.visits, traffic, &pools, visit);
        load.add(rates.creates, traffic, &pools, create);
        load.add(rates.edits, traffic, &pools, edit);
        load
    }

    /// Stops sending, and waits for the requests that are in flight.
    pub async fn stop(self) {
        drop(self.stop);
        self.streams.join_all().await;
    }

    fn add<F: Future<Output = ()> + Send + 'static>(
        &mut self,
        rate: u32,
        traffic: &Arc<Traffic>,
        pools: &Arc<Pools>,
        request: fn(Arc<Traffic>, Arc<Pools>) -> F,
    ) {
        let (stop, traffic, pools) = (self.stop.subscribe(), traffic.clone(), pools.clone());
        self.streams.spawn(async move {
            let (mut ticks, end) =
                (interval(Duration::from_secs(1) / rate), Instant::now() + MAX_DURATION);
            let mut open = JoinSet::new();
            while ticks.tick().await < end && stop.has_changed().is_ok() {
                open.spawn(request(traffic.clone(), pools.clone()));
                while let Some(finished) = open.try_join_next() {
                    finished.expect("a request does not panic");
                }
            }
            open.join_all().await;
        });
    }
}

async fn visit(traffic: Arc<Traffic>, pools: Arc<Pools>) {
    let link = {
        let visited = pools.visited.lock();
        visited[rand::random_range(0..visited.len())]
    };
    traffic.visit(&traffic.visitor, link).await;
}

/// Creates a link, and visits it the moment that it is acknowledged.
async fn create(traffic: Arc<Traffic>, pools: Arc<Pools>) {
    if let Some(link) = traffic.create().await {
        traffic.visit(&traffic.visitor, link).await;
        pools.visited.lock().push(link);
        pools.editable.lock().push(link);
    }
}

/// Edits a random link or, one time in ten, deletes it.
async fn edit(traffic: Arc<Traffic>, pools: Arc<Pools>) {
    let link = {
        let mut editable = pools.editable.lock();
        let count = editable.len();
        (count > 0).then(|| editable.swap_remove(rand::random_range(0..count)))
    };
    let Some(link) = link else { return };
    if rand::random_ratio(1, 10) {
        traffic.delete(link).await;
    } else {
        traffic.edit(link).await;
        pools.editable.lock().push(link);
    }
}
