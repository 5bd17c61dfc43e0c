//! Storage: small traits by subject, with PostgreSQL and SQLite behind them.
//!
//! A method is one atomic step on plain data, and decides nothing. A statement that both databases
//! understand is written once, in `sql`; `postgres` and `sqlite` hold what differs.

mod accounts;
mod changes;
mod clicks;
mod copy;
mod error;
mod grouped_writer;
mod idempotency;
mod jobs;
mod links;
mod metrics;
mod operations;
mod page;
mod postgres;
mod settings;
mod sign_ins;
mod sql;
mod sqlite;
mod submissions;
mod tags;
mod takedowns;
mod targets;
mod timing;
mod visits;

use std::sync::Arc;

use prometheus::Registry;
use shortener_core::IncarnationId;
use tokio::sync::watch;

pub use accounts::{AccountStore, KeyHolder, NewKey};
pub use changes::{ChangeFeed, Period};
pub use clicks::{Aggregated, Batch, BatchAggregator, BatchWriter, ClickStore};
pub use copy::{Copied, CopyError, copy};
pub use error::{Result, StoreError};
use grouped_writer::GroupedWriter;
pub use idempotency::{IdempotencyKey, IdempotencyRecord, IdempotencyStore, NewIdempotencyRecord};
pub use jobs::{Job, JobId, JobStore, Task};
pub use links::{
    CodeHolder, Insertion, LinkEditor, LinkFilter, LinkReader, LinkWriter, NewLink, SimilarLink,
    Sort,
};
pub use operations::{OperationsStore, RetentionClock};
pub use page::{Cursor, Page, PageRequest};
pub use postgres::{Monitor, Node, PostgresUrl, SearchIndex, current_incarnation};
pub use settings::{DatabaseSettings, DatabaseUrl, LagSettings};
pub use sign_ins::{Epoch, IfPasswordIsSet, SignInStore, StoredToken};
pub use sqlite::{SqliteFile, back_up};
pub use submissions::{Submission, SubmissionStore};
pub use tags::{TagCount, TagReader};
pub use takedowns::{NewTakedown, TakedownStore};
pub use targets::{Found, Source, TargetStore};
pub use timing::{MAX_CALL_TIME, MAX_POSTGRES_CALL_TIME};
pub use visits::VisitCounter;

/// Everything that the write tier and the commands keep, in one database.
#[derive(Debug, Clone)]
pub struct Stores {
    pub accounts: Arc<dyn AccountStore>,
    pub sign_ins: Arc<dyn SignInStore>,
    pub links: Arc<dyn LinkReader>,
    pub link_writer: Arc<dyn LinkWriter>,
    pub link_editor: Arc<dyn LinkEditor>,
    pub tags: Arc<dyn TagReader>,
    pub takedowns: Arc<dyn TakedownStore>,
    pub jobs: Arc<dyn JobStore>,
    pub idempotency: Arc<dyn IdempotencyStore>,
    pub submissions: Arc<dyn SubmissionStore>,
    pub operations: Arc<dyn OperationsStore>,
    pub clicks: Arc<dyn ClickStore>,
    pub batches: Arc<dyn BatchAggregator>,
    /// Only PostgreSQL has one, as only it goes with Redis.
    pub changes: Option<Arc<dyn ChangeFeed>>,
}

impl Stores {
    /// Connections are made when first needed, and live on the runtime that calls this.
    pub fn open(url: &DatabaseUrl, registry: &Registry) -> Result<Self> {
        Ok(match url {
            DatabaseUrl::Postgres(url) => {
                let engine = Arc::new(postgres::Postgres::open(url, registry)?);
                Self { changes: Some(engine.clone()), ..Self::on(engine) }
            }
            DatabaseUrl::Sqlite(file) => Self::on(sqlite::Sqlite::open(file, registry)?.into()),
        })
    }

    fn on(engine: Arc<impl sql::Engine + LinkWriter + BatchAggregator>) -> Self {
        Self {
            accounts: engine.clone(),
            sign_ins: engine.clone(),
            links: engine.clone(),
            link_writer: Arc::new(GroupedWriter::new(engine.clone())),
            link_editor: engine.clone(),
            tags: engine.clone(),
            takedowns: engine.clone(),
            jobs: engine.clone(),
            idempotency: engine.clone(),
            submissions: engine.clone(),
            operations: engine.clone(),
            clicks: engine.clone(),
            batches: engine,
            changes: None,
        }
    }
}

/// Opens the redirect tier's view of the database. It has connections of its own, so that no
/// amount of work for the API can keep a visitor waiting.
pub fn open_targets(
    url: &DatabaseUrl,
    replicas: &[PostgresUrl],
    lag: &LagSettings,
    incarnation: watch::Receiver<Option<IncarnationId>>,
    registry: &Registry,
) -> Result<Arc<dyn TargetStore>> {
    Ok(match url {
        DatabaseUrl::Postgres(url) => Arc::new(postgres::Targets::open(
            url,
            replicas,
            lag.max_replica_lag,
            incarnation,
            registry,
        )?),
        DatabaseUrl::Sqlite(file) => Arc::new(sqlite::Targets::open(file, registry)?),
    })
}

/// Opens the connection on which the redirect tier sends its clicks.
pub fn open_batches(url: &DatabaseUrl, registry: &Registry) -> Result<Arc<dyn BatchWriter>> {
    Ok(match url {
        DatabaseUrl::Postgres(url) => Arc::new(postgres::Batches::open(url, registry)?),
        DatabaseUrl::Sqlite(file) => Arc::new(sqlite::RedirectWriter::open(file)?),
    })
}

/// Opens the counter that enforces `max_visits`. It has its own connections, so it cannot starve lookups.
pub fn open_visits(url: &DatabaseUrl, registry: &Registry) -> Result<Arc<dyn VisitCounter>> {
    Ok(match url {
        DatabaseUrl::Postgres(url) => Arc::new(postgres::Visits::open(url, registry)?),
        DatabaseUrl::Sqlite(file) => Arc::new(sqlite::RedirectWriter::open(file)?),
    })
}

/// Applies the migrations that the database lacks, under a lock, and returns their names.
pub async fn migrate(url: &DatabaseUrl) -> Result<Vec<String>> {
    // The next release may have migrated already, and this one must still start beside it.
    let tolerant = |runner: refinery::Runner| runner.set_abort_missing(false);
    match url {
        DatabaseUrl::Postgres(url) => {
            Ok(names(&postgres::migrate(url, tolerant(postgres::runner())).await?))
        }
        DatabaseUrl::Sqlite(file) => sqlite::migrate(file, &tolerant(sqlite::runner())).await,
    }
}

fn names(report: &refinery::Report) -> Vec<String> {
    report.applied_migrations().iter().map(ToString::to_string).collect()
}

/// Folds SQLite's log into its main file, so that a copy of that file alone has everything. SQLite
/// does so itself only if its connections happen to close one after the other.
pub fn checkpoint(url: &DatabaseUrl) -> Result<()> {
    match url {
        DatabaseUrl::Postgres(_) => Ok(()),
        DatabaseUrl::Sqlite(file) => sqlite::checkpoint(file),
    }
}
