//! Making a connection, and what the driver's errors mean to us.

use std::error::Error;
use std::io;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::task::JoinHandle;
use tokio::time::timeout;
use tokio_postgres::error::SqlState;
use tokio_postgres::{Client, Config};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::PostgresUrl;
use crate::error::with_causes;
use crate::{Result, StoreError};

/// For the whole handshake. The driver's own timeout covers only TCP's, which the kernel of a
/// frozen server still completes.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(2);

impl PostgresUrl {
    pub(super) fn connector(&self) -> MakeRustlsConnect {
        MakeRustlsConnect::new(rustls::ClientConfig::clone(&self.tls))
    }
}

/// Asks all hosts at once and keeps the first that will do, so that a silent one delays nothing.
/// The task that is returned drives the connection.
pub(crate) async fn connect(url: &PostgresUrl) -> Result<(Client, JoinHandle<()>)> {
    let mut attempts: FuturesUnordered<_> = url.hosts.iter().map(|h| connect_to(h, url)).collect();
    let mut failures = Vec::new();
    while let Some(attempt) = attempts.next().await {
        match attempt {
            Ok(connection) => return Ok(connection),
            Err(failure) => failures.push(failure),
        }
    }
    if let [only] = failures.as_slice() {
        return Err(only.clone());
    }
    let causes: Vec<_> = failures.iter().map(ToString::to_string).collect();
    let summary = format!("no host will do ({})", causes.join("; "));
    Err(if failures.iter().all(|failure| matches!(failure, StoreError::Misconfigured(_))) {
        StoreError::Misconfigured(summary)
    } else {
        StoreError::Unavailable(summary)
    })
}

async fn connect_to(host: &Config, url: &PostgresUrl) -> Result<(Client, JoinHandle<()>)> {
    let patience = host.get_connect_timeout().copied().unwrap_or(DEFAULT_TIMEOUT);
    let (client, connection) = timeout(patience, host.connect(url.connector()))
        .await
        .map_err(|_| StoreError::Unavailable(format!("no connection within {patience:?}")))??;
    let task = tokio::spawn(async {
        if let Err(error) = connection.await {
            tracing::debug!(error = with_causes(&error), "a database connection ended");
        }
    });
    Ok((client, task))
}

impl From<tokio_postgres::Error> for StoreError {
    fn from(error: tokio_postgres::Error) -> Self {
        let is_bad_certificate = error
            .source()
            .and_then(|source| source.downcast_ref::<io::Error>()?.get_ref())
            .is_some_and(<dyn Error + Send + Sync>::is::<rustls::Error>);
        match error.code() {
            Some(&SqlState::QUERY_CANCELED) => Self::TooSlow,
            Some(&SqlState::UNDEFINED_TABLE) => Self::NotMigrated,
            Some(&SqlState::INSUFFICIENT_PRIVILEGE) => Self::Forbidden(with_causes(&error)),
            Some(
                &SqlState::INVALID_PASSWORD
                | &SqlState::INVALID_AUTHORIZATION_SPECIFICATION
                | &SqlState::INVALID_CATALOG_NAME,
            ) => Self::Misconfigured(with_causes(&error)),
            _ if is_bad_certificate => Self::Misconfigured(with_causes(&error)),
            _ => Self::unavailable(&error),
        }
    }
}
