//! Finds a link in the nearest layer that has it: memory, Redis, a replica, the primary.

use std::sync::Arc;

use prometheus::{IntCounter, IntCounterVec, Opts, PullingGauge, Registry};
use runtime::Limited;
use shortener_core::LinkKey;
use tokio::time::Instant;

use super::answer::{Answer, Layer, Lookup};
use super::{Loader, MemoryCache};
use crate::limits::MissCharge;

/// Looks up codes through the layers, and fills the nearer layers with what it finds.
#[derive(Debug)]
pub(crate) struct Resolver {
    pub(super) memory: Arc<MemoryCache>,
    pub(super) loader: Loader,
    /// The count of lookups that each [`Layer`] answered.
    answered_by: [IntCounter; Layer::LABELS.len()],
}

impl Resolver {
    pub fn new(
        memory: Arc<MemoryCache>,
        loader: Loader,
        registry: &Registry,
    ) -> prometheus::Result<Self> {
        let opts = Opts::new("shortener_lookups_total", "Codes looked up, by the layer that knew");
        let lookups = IntCounterVec::new(opts, &["layer"])?;
        registry.register(Box::new(lookups.clone()))?;
        let answered_by = Layer::LABELS.map(|layer| lookups.with_label_values(&[layer]));

        let (watched, help) = (memory.clone(), "The size of this node's own cache of links");
        #[expect(clippy::cast_precision_loss, reason = "it is far below 2^53")]
        let bytes = Box::new(move || watched.bytes() as f64);
        registry.register(Box::new(PullingGauge::new(
            "shortener_memory_cache_bytes",
            help,
            bytes,
        )?))?;
        Ok(Self { memory, loader, answered_by })
    }

    /// Looks up one code. It fails if that needs the database and the client is over `--miss-rate`.
    pub async fn resolve(
        &self,
        key: &LinkKey,
        arrived: Instant,
        miss_charge: &MissCharge<'_>,
    ) -> Result<Lookup, Limited> {
        let Answer { lookup, layer } = match self.memory.get(key, arrived) {
            Some(answer) => answer,
            // Boxing keeps the state of a load out of the future of every memory hit.
            None => Box::pin(self.resolve_beyond_memory(key, arrived, miss_charge)).await?,
        };
        self.answered_by[layer as usize].inc();
        runtime::add_to_trace("shortener.layer", Layer::LABELS[layer as usize]);
        Ok(lookup)
    }

    async fn resolve_beyond_memory(
        &self,
        key: &LinkKey,
        arrived: Instant,
        miss_charge: &MissCharge<'_>,
    ) -> Result<Answer, Limited> {
        match miss_charge.check() {
            // A client over `--miss-rate` may not reach the database, so only Redis is asked. That is
            // done outside the shared load, or other visitors would get this client's 429. A code that
            // is known to exist is exempt.
            Err(limited) if !self.memory.knows_link(key) => {
                Ok(Answer::found(self.loader.ask_redis(key).await.ok_or(limited)?, Layer::Redis))
            }
            _ => {
                let load =
                    async |versions| self.loader.load(key, versions, || miss_charge.charge()).await;
                Ok(self.memory.load(key, arrived, load).await)
            }
        }
    }
}
