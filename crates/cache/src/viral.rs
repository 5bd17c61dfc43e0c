//! Sums each link's requests over all nodes, to find the viral links.
//!
//! A link is *viral* when it gets more than `--viral-rate` requests within a minute, and it then
//! stays in Redis for longer. The minute is a sliding window, made of *slots* of a few seconds.

use std::time::Duration;

use fred::clients::Client;
use fred::interfaces::LuaInterface;
use futures_util::future::try_join_all;
use jiff::Timestamp;
use shortener_core::{LinkKey, Target};

use crate::{Cache, CacheError, Lifetime, PIPELINE_DEPTH, entry};

const COUNT_REQUESTS: &str = include_str!("count_requests.lua");
const SLOTS_PER_MINUTE: u32 = 12;

impl Cache {
    /// The length of one slot of the sliding window, which is also how often a node should report
    /// its counts.
    pub const COUNTING_SLOT: Duration = Duration::from_secs(60 / SLOTS_PER_MINUTE as u64);

    /// Adds this node's counts, and returns the links that have now had more than `rate` requests
    /// within a minute.
    pub async fn count_requests<'a>(
        &self,
        counts: &'a [(LinkKey, u32)],
        rate: u32,
        now: Timestamp,
    ) -> Result<Vec<&'a LinkKey>, CacheError> {
        let slot = now.as_second() / Self::COUNTING_SLOT.as_secs().cast_signed();
        let mut viral = Vec::new();
        for chunk in counts.chunks(PIPELINE_DEPTH) {
            let reports = chunk.iter().map(|(key, count)| {
                let arguments = vec![slot, SLOTS_PER_MINUTE.into(), (*count).into(), rate.into()];
                let name = format!("requests:{}", entry::key(key));
                let report =
                    async |client: Client| client.eval(COUNT_REQUESTS, name, arguments).await;
                self.connection.run(&self.metrics.count, report)
            });
            let are_viral: Vec<bool> = try_join_all(reports).await?;
            viral.extend(
                chunk
                    .iter()
                    .zip(are_viral)
                    .filter(|(_, is_viral)| *is_viral)
                    .map(|((key, _), _)| key),
            );
        }
        Ok(viral)
    }

    /// Puts a link with the lifetime `--viral-ttl`. `target` must be fresh from the database: if an
    /// entry were only renewed, a wrong one could live for ever.
    pub async fn put_viral(&self, key: &LinkKey, target: &Target) -> Result<(), CacheError> {
        self.put_with_lifetime(key, target, Lifetime::Viral).await
    }
}
