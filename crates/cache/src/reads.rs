//! Reads that come at the same time go as one `MGET`.

use std::sync::Arc;

use fred::clients::Client;
use fred::interfaces::KeysInterface;
use fred::types::Value;
use grouping::{Groups, Limits};
use shortener_core::Target;

use crate::connection::Connection;
use crate::metrics::Metrics;
use crate::{CacheError, entry};

pub(crate) fn grouped(
    limits: Limits,
    connection: Arc<Connection>,
    metrics: Arc<Metrics>,
) -> Groups<String, Option<Target>, CacheError> {
    Groups::new(limits, move |keys: Vec<String>| {
        let (connection, metrics) = (connection.clone(), metrics.clone());
        async move {
            let get = async |client: Client| client.mget(keys).await;
            let entries: Value = connection.run(&metrics.get, get).await?;
            let decode = |entry: Value| entry.as_bytes().and_then(entry::decode);
            Ok(entries.into_array().into_iter().map(decode).collect())
        }
    })
}
