//! The storage layer: a small trait for each subject, implemented on PostgreSQL and on SQLite.
//!
//! Methods work on plain data, and each is atomic unless it says otherwise. Business rules belong to the
//! callers. SQL that both databases understand is written once, in the `sql` module, and the `postgres` and
//! `sqlite` modules hold what differs. `clickhouse` is an optional second store for the detail of clicks.

mod accounts;
mod changed_links;
mod checks;
mod clickhouse;
mod clicks;
mod copy;
mod deliveries;
mod domains;
mod error;
mod events;
mod feed;
mod grouped_writer;
mod idempotency;
mod identities;
mod jobs;
mod links;
mod metrics;
mod operations;
mod page;
mod postgres;
mod presets;
mod reports;
mod second_factors;
mod settings;
mod sign_ins;
mod sql;
mod sqlite;
mod submissions;
mod tags;
mod takedowns;
mod targets;
mod teams;
mod timing;
mod transfers;
mod visits;
mod webhooks;

use std::sync::Arc;

use prometheus::Registry;
use shortener_core::IncarnationId;
use tokio::sync::watch;

use grouped_writer::GroupedWriter;

pub use self::clickhouse::{ClickHouse, ClickHouseUrl};
pub use accounts::{AccountStore, KeyHolder, NewKey};
pub use changed_links::{ChangedLinks, Period};
pub use checks::{Check, CheckStore};
pub use clicks::{
    Aggregated, Batch, BatchAggregator, BatchWriter, ClickDetail, ClickStep, ClickStore, LinkLabel,
    MAX_CLICKHOUSE_OUTAGE,
};
pub use copy::{Copied, CopyError, copy};
pub use deliveries::{DeliveryStore, DueMessage, Lease, Sent};
pub use domains::DomainStore;
pub use error::{Result, StoreError};
pub use events::{EventFilter, EventFor, EventStore};
pub use feed::{ChangeFeed, Changes, FeedPosition, FeedStart, FeedWriter};
pub use idempotency::{IdempotencyKey, IdempotencyRecord, IdempotencyStore, NewIdempotencyRecord};
pub use identities::{Identified, IdentityStore};
pub use jobs::{BulkReport, FailedLink, Job, JobId, JobStore, Task};
pub use links::{
    CodeHolder, Insertion, LinkDeletion, LinkEdit, LinkEditor, LinkFilter, LinkReader, LinkWriter,
    NewLink, SimilarLink, Sort,
};
pub use operations::{OperationsStore, RetentionClock};
pub use page::{Cursor, Page, PageRequest};
pub use postgres::{
    Distribution, DistributionError, DistributionPlan, Monitor, Node, NodeStatus, PostgresUrl,
    SearchIndex, catches_up, current_incarnation, running_nodes,
};
pub use presets::PresetStore;
pub use reports::ReportStore;
pub use second_factors::{NewSecondFactor, SecondFactorStore};
pub use settings::{DatabaseSettings, DatabaseUrl, LagSettings};
pub use sign_ins::{Epoch, IfAccountIsSetUp, SignInStore, SignedIn, StoredToken};
pub use sqlite::{SearchTable, SqliteFile, back_up};
pub use submissions::{Submission, SubmissionStore};
pub use tags::{TagCount, TagReader};
pub use takedowns::{NewTakedown, TakedownStore};
pub use targets::{Found, Source, TargetStore};
pub use teams::TeamStore;
pub use timing::{MAX_CALL_TIME, MAX_POSTGRES_CALL_TIME};
pub use transfers::{ClickTransfer, TransferState, TransferStore};
pub use visits::VisitCounter;
pub use webhooks::{WebhookStore, WebhookUpdate};

/// All the stores that the write tier and the commands use. All but `clickhouse` share one database.
#[derive(Debug, Clone)]
pub struct Stores {
    pub accounts: Arc<dyn AccountStore>,
    pub sign_ins: Arc<dyn SignInStore>,
    pub second_factors: Arc<dyn SecondFactorStore>,
    pub identities: Arc<dyn IdentityStore>,
    pub teams: Arc<dyn TeamStore>,
    pub domains: Arc<dyn DomainStore>,
    pub events: Arc<dyn EventStore>,
    pub webhooks: Arc<dyn WebhookStore>,
    pub deliveries: Arc<dyn DeliveryStore>,
    pub links: Arc<dyn LinkReader>,
    pub link_writer: Arc<dyn LinkWriter>,
    pub link_editor: Arc<dyn LinkEditor>,
    pub tags: Arc<dyn TagReader>,
    pub presets: Arc<dyn PresetStore>,
    pub reports: Arc<dyn ReportStore>,
    pub takedowns: Arc<dyn TakedownStore>,
    pub jobs: Arc<dyn JobStore>,
    pub checks: Arc<dyn CheckStore>,
    pub idempotency: Arc<dyn IdempotencyStore>,
    pub submissions: Arc<dyn SubmissionStore>,
    pub operations: Arc<dyn OperationsStore>,
    pub clicks: Arc<dyn ClickStore>,
    pub batches: Arc<dyn BatchAggregator>,
    /// The detail of clicks that is in the primary.
    pub segments: Arc<dyn ClickDetail>,
    pub transfers: Arc<dyn TransferStore>,
    /// `None` without `--clickhouse-url`.
    pub clickhouse: Option<Arc<ClickHouse>>,
    pub feed: Arc<dyn FeedWriter>,
    /// The list from which Redis is reconciled. It is `None` on SQLite, which is never used with
    /// Redis.
    pub changed_links: Option<Arc<dyn ChangedLinks>>,
}

impl Stores {
    /// Opens the stores. Connections are made when first needed, and run on the Tokio runtime from
    /// which this is called.
    pub fn open(url: &DatabaseUrl, registry: &Registry) -> Result<Self> {
        Ok(match url {
            DatabaseUrl::Postgres(url) => {
                let engine = Arc::new(postgres::Postgres::open(url, registry)?);
                Self { changed_links: Some(engine.clone()), ..Self::with_engine(engine) }
            }
            DatabaseUrl::Sqlite(file) => {
                Self::with_engine(sqlite::Sqlite::open(file, registry)?.into())
            }
        })
    }

    /// Adds ClickHouse, if there is one. It does not need to be up yet.
    pub fn with_clickhouse(self, url: Option<&ClickHouseUrl>) -> Self {
        Self { clickhouse: url.map(ClickHouse::open).map(Arc::new), ..self }
    }

    fn with_engine(engine: Arc<impl sql::Engine + LinkWriter + BatchAggregator>) -> Self {
        Self {
            accounts: engine.clone(),
            sign_ins: engine.clone(),
            second_factors: engine.clone(),
            identities: engine.clone(),
            teams: engine.clone(),
            domains: engine.clone(),
            events: engine.clone(),
            webhooks: engine.clone(),
            deliveries: engine.clone(),
            links: engine.clone(),
            link_writer: Arc::new(GroupedWriter::new(engine.clone())),
            link_editor: engine.clone(),
            tags: engine.clone(),
            presets: engine.clone(),
            reports: engine.clone(),
            takedowns: engine.clone(),
            jobs: engine.clone(),
            checks: engine.clone(),
            idempotency: engine.clone(),
            submissions: engine.clone(),
            operations: engine.clone(),
            feed: engine.clone(),
            clicks: engine.clone(),
            segments: engine.clone(),
            transfers: engine.clone(),
            batches: engine,
            clickhouse: None,
            changed_links: None,
        }
    }
}

/// Opens the store in which the redirect tier looks links up. It has its own connections, so that
/// no amount of API traffic can keep a visitor waiting.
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

/// Opens the feed that a redirect node follows. It has its own connection, so that a flood of lookups cannot make it late.
pub fn open_feed(
    url: &DatabaseUrl,
    incarnation: watch::Receiver<Option<IncarnationId>>,
    registry: &Registry,
) -> Result<Arc<dyn ChangeFeed>> {
    Ok(match url {
        DatabaseUrl::Postgres(url) => Arc::new(postgres::Feed::open(url, incarnation, registry)?),
        DatabaseUrl::Sqlite(file) => Arc::new(sqlite::Feed::open(file, registry)?),
    })
}

/// Opens the writer through which the redirect tier stores its click batches.
pub fn open_batches(url: &DatabaseUrl, registry: &Registry) -> Result<Arc<dyn BatchWriter>> {
    Ok(match url {
        DatabaseUrl::Postgres(url) => Arc::new(postgres::Batches::open(url, registry)?),
        DatabaseUrl::Sqlite(file) => Arc::new(sqlite::RedirectWriter::open(file)?),
    })
}

/// Opens the counter that enforces `max_visits`. It has its own connections, so it cannot starve
/// lookups.
pub fn open_visits(url: &DatabaseUrl, registry: &Registry) -> Result<Arc<dyn VisitCounter>> {
    Ok(match url {
        DatabaseUrl::Postgres(url) => Arc::new(postgres::Visits::open(url, registry)?),
        DatabaseUrl::Sqlite(file) => Arc::new(sqlite::RedirectWriter::open(file)?),
    })
}

/// Applies the migrations that the database lacks, under a lock, and returns their names.
pub async fn migrate(url: &DatabaseUrl) -> Result<Vec<String>> {
    // The next release may have migrated the database already. This one must still start beside it,
    // so a migration that it does not know is no error.
    let tolerant = |runner: refinery::Runner| runner.set_abort_missing(false);
    match url {
        DatabaseUrl::Postgres(url) => {
            Ok(applied_names(&postgres::migrate(url, tolerant(postgres::runner())).await?))
        }
        DatabaseUrl::Sqlite(file) => sqlite::migrate(file, &tolerant(sqlite::runner())).await,
    }
}

/// The names of this release's migrations whose versions are not among those `applied`.
pub fn missing_migrations(url: &DatabaseUrl, applied: &[i32]) -> Vec<String> {
    let runner = match url {
        DatabaseUrl::Postgres(_) => postgres::runner(),
        DatabaseUrl::Sqlite(_) => sqlite::runner(),
    };
    let mut missing: Vec<_> = runner
        .get_migrations()
        .iter()
        .filter(|migration| !applied.contains(&migration.version()))
        .collect();
    missing.sort();
    missing.into_iter().map(ToString::to_string).collect()
}

fn applied_names(report: &refinery::Report) -> Vec<String> {
    report.applied_migrations().iter().map(ToString::to_string).collect()
}

/// Copies SQLite's write-ahead log into the main file, so that a copy of that file alone is
/// complete. SQLite does this itself only if its connections happen to close one after the other.
/// On PostgreSQL this does nothing.
pub fn checkpoint(url: &DatabaseUrl) -> Result<()> {
    match url {
        DatabaseUrl::Postgres(_) => Ok(()),
        DatabaseUrl::Sqlite(file) => sqlite::checkpoint(file),
    }
}
