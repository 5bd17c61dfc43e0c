//! Finds a link in the nearest layer that has it: memory, Redis, a replica, the primary.

use std::sync::Arc;

use cache::Cache;
use prometheus::{IntCounter, IntCounterVec, Opts, PullingGauge, Registry};
use runtime::Limited;
use shortener_core::{LinkKey, Target, Version};
use store::{Found, Source, TargetStore};
use tokio::time::Instant;

use crate::guess::Guess;
use crate::memory::{Answer, Known, Layer, Memory};

#[derive(Debug)]
pub(crate) struct Resolver {
    memory: Arc<Memory>,
    cache: Option<Cache>,
    store: Arc<dyn TargetStore>,
    answered_by: [IntCounter; Layer::LABELS.len()],
}

impl Resolver {
    pub fn new(
        memory: u64,
        cache: Option<Cache>,
        store: Arc<dyn TargetStore>,
        registry: &Registry,
    ) -> prometheus::Result<Self> {
        let opts = Opts::new("shortener_lookups_total", "Codes looked up, by the layer that knew");
        let lookups = IntCounterVec::new(opts, &["layer"])?;
        registry.register(Box::new(lookups.clone()))?;
        let answered_by = Layer::LABELS.map(|layer| lookups.with_label_values(&[layer]));

        let memory = Arc::new(Memory::new(memory));
        tokio::spawn(memory.calm.clone().watch(store.clone()));
        let (watched, help) = (memory.clone(), "The size of this node's own cache of links");
        #[expect(clippy::cast_precision_loss, reason = "it is far below 2^53")]
        let bytes = Box::new(move || watched.bytes() as f64);
        registry.register(Box::new(PullingGauge::new(
            "shortener_memory_cache_bytes",
            help,
            bytes,
        )?))?;
        Ok(Self { memory, cache, store, answered_by })
    }

    pub async fn resolve(
        &self,
        key: &LinkKey,
        arrived: Instant,
        guess: &Guess<'_>,
    ) -> Result<Known, Limited> {
        let Answer { known, layer } = match self.memory.get(key, arrived) {
            Some(answer) => answer,
            // The box keeps the state of a load out of the future of every hit.
            None => Box::pin(self.resolve_afresh(key, arrived, guess)).await?,
        };
        self.answered_by[layer as usize].inc();
        Ok(known)
    }

    async fn resolve_afresh(
        &self,
        key: &LinkKey,
        arrived: Instant,
        guess: &Guess<'_>,
    ) -> Result<Answer, Limited> {
        match guess.is_affordable() {
            // Not a shared load, whose refusal would fall on other visitors too.
            Err(limited) if !self.memory.has_link(key) => {
                self.ask_redis(key, Version::default()).await.ok_or(limited)
            }
            _ => {
                let load = async |held| self.load(key, held, guess).await;
                Ok(self.memory.load(key, arrived, load).await)
            }
        }
    }

    /// Passes over any copy that is older than the version which memory `held`.
    async fn load(&self, key: &LinkKey, held: Version, guess: &Guess<'_>) -> Answer {
        if let Some(answer) = self.ask_redis(key, held).await {
            return answer;
        }
        guess.pay();
        let Found { target, source } = match self.store.target(key, held).await {
            Ok(Some(found)) => found,
            Ok(None) => return Answer { known: Known::Missing, layer: Layer::Primary },
            Err(error) => {
                tracing::debug!(%error, "a lookup failed");
                return Answer { known: Known::Nothing, layer: Layer::None };
            }
        };
        match (&self.cache, source) {
            // The mending loop makes up only for replicas within the allowed lag.
            (None, _) | (_, Source::LaggingReplica) => {}
            (Some(cache), Source::PrimaryAlone) => cache.put_briefly(key.clone(), target.clone()),
            (Some(cache), _) => cache.put_later(key.clone(), target.clone()),
        }
        let layer = match source {
            Source::Primary | Source::PrimaryAlone => Layer::Primary,
            Source::Replica => Layer::Replica,
            Source::LaggingReplica => Layer::Stale,
        };
        link(target, layer)
    }

    async fn ask_redis(&self, key: &LinkKey, at_least: Version) -> Option<Answer> {
        let target = self.cache.as_ref()?.get(key).await.ok()??;
        (target.version >= at_least).then(|| link(target, Layer::Redis))
    }
}

fn link(target: Target, layer: Layer) -> Answer {
    Answer { known: Known::Link(target.into()), layer }
}
