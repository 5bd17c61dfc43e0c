//! Puts the use cases together, and starts the work that a write node does in the background.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use cache::Cache;
use outbound::AllowedAddresses;
use prometheus::Registry;
use shortener_core::{Domain, Message, Site};
use store::{LagSettings, LinkFilter, PageRequest, Sort, StoreError, Stores};
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::timeout;

use crate::analytics::{Aggregator, Retention, watch_clickhouse};
use crate::background::{PRUNE_INTERVAL, repeat};
use crate::database_metrics::watch_database;
use crate::fetching::Fetcher;
use crate::links::{Reconciler, WorkerWatch, delete_expired_links, prune_idempotency_records};
use crate::moderation::PolicySource;
use crate::webhooks::Dispatcher;
use crate::{
    Accounts, Analytics, AuditLog, ClickMover, Committer, Domains, JobRunner, Jobs, LinkSettings,
    LinkTags, Links, Moderation, Presets, RetentionSettings, SharedReports, Submissions, Teams,
    Transfer, UnreadableBlocklist, Webhooks,
};

/// How many slow queries may run at once. Each can hold a connection until its deadline, and creates
/// need the other connections.
const MAX_SLOW_QUERIES: usize = 4;
const MAX_SLOW_QUERY_WAIT: Duration = Duration::from_secs(1);

/// All the use cases, by subject.
#[derive(Debug)]
pub struct Service {
    pub accounts: Accounts,
    pub teams: Teams,
    pub domains: Domains,
    pub audit_log: AuditLog,
    pub webhooks: Webhooks,
    pub links: Arc<Links>,
    pub tags: LinkTags,
    pub presets: Presets,
    pub analytics: Arc<Analytics>,
    pub reports: SharedReports,
    pub moderation: Moderation,
    pub transfer: Transfer,
    pub jobs: Jobs,
    pub submissions: Submissions,
    context: Arc<Context>,
}

/// The dependencies that the use cases on links share.
#[derive(Debug)]
pub(crate) struct Context {
    pub stores: Stores,
    pub committer: Committer,
    /// Gives the rules that a new or edited link must pass.
    pub policy: PolicySource,
    /// Set only on a write node with `--fetch-destinations`.
    pub fetcher: OnceLock<Arc<Fetcher>>,
    slow_queries: Semaphore,
}

impl Service {
    /// Makes the use cases, and starts nothing. `cache` is Redis, if the installation has it.
    pub fn new(
        stores: Stores,
        cache: Option<Cache>,
        settings: &LinkSettings,
        site: Site,
    ) -> Result<Self, UnreadableBlocklist> {
        let context = Arc::new(Context {
            committer: Committer::new(&stores, cache),
            policy: PolicySource::new(&stores, settings, site)?,
            fetcher: OnceLock::new(),
            slow_queries: Semaphore::new(MAX_SLOW_QUERIES),
            stores,
        });
        let links = Arc::new(Links::new(context.clone(), settings.code_length));
        let analytics = Arc::new(Analytics::new(context.clone(), links.clone()));
        Ok(Self {
            accounts: Accounts::new(&context.stores),
            teams: Teams::new(&context.stores),
            domains: Domains::new(context.clone()),
            audit_log: AuditLog::new(&context.stores),
            webhooks: Webhooks::new(&context.stores, AllowedAddresses::default()),
            tags: LinkTags::new(context.clone()),
            presets: Presets::new(&context.stores),
            reports: SharedReports::new(links.clone(), analytics.clone()),
            analytics,
            moderation: Moderation::new(context.clone()),
            transfer: Transfer::new(links.clone()),
            jobs: Jobs::new(&context.stores),
            submissions: Submissions::new(&context.stores),
            links,
            context,
        })
    }

    pub fn site(&self) -> &Site {
        self.context.site()
    }

    /// Starts working on jobs, including bulk changes.
    pub fn start_jobs(&self) {
        let Context { stores, committer, .. } = &*self.context;
        JobRunner::new(stores.clone(), committer.clone())
            .with_bulk_changes(self.links.clone())
            .start();
    }

    /// Starts a write node's background tasks. Each is supervised, and any number of nodes may run them.
    /// `message_body` gives the body that a webhook gets for a message.
    pub fn start_background_tasks(
        &self,
        retention: &RetentionSettings,
        lag: &LagSettings,
        message_body: fn(Message, &Site) -> Vec<u8>,
        registry: &Registry,
    ) -> prometheus::Result<()> {
        let Context { stores, committer, policy, .. } = &*self.context;
        if let (Some(changes), Some(cache)) = (stores.changed_links.clone(), committer.cache()) {
            let feed = stores.feed.clone();
            Reconciler::new(changes, feed, cache.clone(), lag.clone(), registry)?.start();
        }
        WorkerWatch::start(stores);
        repeat(
            "prune_change_feed",
            PRUNE_INTERVAL,
            (stores.feed.clone(), lag.max_staleness()),
            async |(feed, lookback)| Ok(feed.prune_feed(lookback).await? > 0),
        );
        Aggregator::new(stores, registry)?.start();
        if let Some(mover) = ClickMover::new(stores) {
            mover.start();
        }
        watch_clickhouse(stores, registry)?;
        Retention::new(stores, retention).start();
        watch_database(stores, registry)?;
        if let Some(age) = retention.delete_expired_after {
            delete_expired_links(&self.context, age);
        }
        self.start_jobs();
        Dispatcher::new(&self.context, &self.webhooks, message_body, registry)?.start();
        self.jobs.start_reporting(registry)?;
        self.submissions.start_pruning();
        self.domains.start_reloading();
        prune_idempotency_records(stores);
        policy.watch_blocklist(registry)
    }
}

impl Context {
    pub async fn reload_domains(&self) -> Result<(), StoreError> {
        let start = Instant::now();
        self.site().set_stored_domains(self.stores.domains.domains().await?, start);
        Ok(())
    }

    /// Whether any link that is not deleted is on this named domain.
    pub async fn has_links_on(&self, domain: &Domain) -> Result<bool, StoreError> {
        let filter = LinkFilter { domain: Some(domain.clone()), ..LinkFilter::default() };
        let one = PageRequest { limit: 1, after: None };
        Ok(!self.stores.links.list(&filter, Sort::Newest, one).await?.items.is_empty())
    }

    pub fn site(&self) -> &Site {
        self.policy.site()
    }

    /// Waits briefly for permission to run a query that may read very many links, such as a search.
    pub async fn slow_query_permit(&self) -> Result<SemaphorePermit<'_>, StoreError> {
        let permit = timeout(MAX_SLOW_QUERY_WAIT, self.slow_queries.acquire()).await;
        permit.ok().and_then(Result::ok).ok_or(StoreError::Overloaded)
    }
}
