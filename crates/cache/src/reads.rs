//! Sends concurrent reads to Redis as one `MGET`.

use std::sync::Arc;

use fred::clients::Client;
use fred::interfaces::KeysInterface;
use fred::types::Value;
use futures_util::future::try_join_all;
use grouping::{Groups, Limits};

use crate::CacheError;
use crate::connection::{Connection, max_keys_per_command};
use crate::metrics::Metrics;

/// Makes the queue that groups reads. An item is a Redis key, and its outcome is the raw value.
pub(crate) fn grouped(
    limits: Limits,
    connection: Arc<Connection>,
    metrics: Arc<Metrics>,
) -> Groups<String, Value, CacheError> {
    Groups::new(limits, move |keys: Vec<String>| {
        let (connection, metrics) = (connection.clone(), metrics.clone());
        async move {
            let get = async |client: Client| {
                try_join_all(
                    keys.chunks(max_keys_per_command(&client))
                        .map(|keys| client.mget(keys.to_vec())),
                )
                .await
            };
            let replies: Vec<Value> = connection.run(&metrics.get, get).await?;
            Ok(replies.into_iter().flat_map(Value::into_array).collect())
        }
    })
}
