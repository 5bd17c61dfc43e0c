//! Puts that come at the same time go as one script.

use std::sync::Arc;
use std::time::Duration;

use fred::clients::Client;
use fred::interfaces::LuaInterface;
use grouping::{Groups, Limits};
use shortener_core::{LinkKey, Target};

use crate::connection::Connection;
use crate::metrics::Metrics;
use crate::{CacheError, entry};

/// The only way that an entry is written. It is sent whole each time, since a restarted Redis has
/// forgotten its scripts.
const PUT_IF_NEWER: &str = include_str!("put_if_newer.lua");

#[derive(Debug)]
pub(crate) struct Put {
    key: String,
    arguments: [String; 4],
}

impl Put {
    pub fn new(key: &LinkKey, target: &Target, ttl: Duration, is_brief: bool) -> Self {
        let (version, ttl) = (target.version.to_string(), ttl.as_millis().to_string());
        let arguments = [entry::encode(target), version, ttl, is_brief.to_string()];
        Self { key: entry::key(key), arguments }
    }
}

pub(crate) fn grouped(
    limits: Limits,
    connection: Arc<Connection>,
    metrics: Arc<Metrics>,
) -> Groups<Put, (), CacheError> {
    Groups::new(limits, move |puts: Vec<Put>| {
        let (connection, metrics) = (connection.clone(), metrics.clone());
        async move {
            let outcomes = vec![(); puts.len()];
            let (keys, arguments): (Vec<_>, Vec<_>) =
                puts.into_iter().map(|put| (put.key, put.arguments)).unzip();
            let arguments = arguments.into_flattened();
            let put = async |client: Client| client.eval(PUT_IF_NEWER, keys, arguments).await;
            connection.run(&metrics.put, put).await.map(|()| outcomes)
        }
    })
}
