//! Sends concurrent puts to Redis as one call of a script.

use std::sync::Arc;
use std::time::Duration;

use fred::clients::Client;
use fred::interfaces::LuaInterface;
use futures_util::future::try_join_all;
use grouping::{Groups, Limits};
use shortener_core::{IncarnationId, LinkKey, Target};

use crate::connection::{Connection, max_keys_per_command};
use crate::metrics::Metrics;
use crate::{CacheError, entry};

/// The script through which every entry is written. Its full text is sent each time, because a
/// restarted Redis has forgotten its scripts.
const PUT_IF_NEWER: &str = include_str!("put_if_newer.lua");

/// One link's key and arguments for the put-if-newer script.
#[derive(Debug)]
pub(crate) struct Put {
    key: String,
    /// The entry, its time to live in milliseconds, and whether the put is a brief one.
    arguments: [String; 3],
}

impl Put {
    pub fn new(
        key: &LinkKey,
        target: &Target,
        incarnation: IncarnationId,
        ttl: Duration,
        is_brief: bool,
    ) -> Self {
        let arguments =
            [entry::encode(target, incarnation), ttl.as_millis().to_string(), is_brief.to_string()];
        Self { key: entry::key(key), arguments }
    }
}

/// Makes the queue that batches puts.
pub(crate) fn grouped(
    limits: Limits,
    connection: Arc<Connection>,
    metrics: Arc<Metrics>,
) -> Groups<Put, (), CacheError> {
    Groups::new(limits, move |puts: Vec<Put>| {
        let (connection, metrics) = (connection.clone(), metrics.clone());
        async move {
            let put = async |client: Client| {
                let commands = puts.chunks(max_keys_per_command(&client)).map(|puts| {
                    let keys: Vec<_> = puts.iter().map(|put| put.key.as_str()).collect();
                    let arguments: Vec<_> =
                        puts.iter().flat_map(|put| &put.arguments).map(String::as_str).collect();
                    client.eval::<(), _, _, _>(PUT_IF_NEWER, keys, arguments)
                });
                try_join_all(commands).await
            };
            connection.run(&metrics.put, put).await.map(|_| vec![(); puts.len()])
        }
    })
}
