//! The benchmarks, one for each subcommand of `loadtest bench`. Each prints its results as a
//! Markdown table.

mod chart;
mod chhoto;
mod citus;
mod creates;
mod deployment;
mod editor;
mod fixtures;
mod growth;
mod import;
mod large;
mod latency;
mod lookups;
mod many_links;
mod nginx;
mod past_clicks;
mod peak;
mod pgbench;
mod redirects;
mod referrers;
mod rounds;
mod search;
mod statistics;
mod storage;
mod webhooks;
mod wrk;
mod zipf;

use many_links::Change;

/// The benchmark that `loadtest bench` runs, with its arguments.
#[derive(Debug, clap::Subcommand)]
pub enum Bench {
    /// Compare redirects with nginx answering from a static map
    Redirects(redirects::Redirects),
    /// Compare redirects that no cache answers with pgbench doing their lookup
    Lookups(lookups::Lookups),
    /// Compare durable creates with bare inserts, on each database
    Creates(creates::Creates),
    /// Draw latency against load, for nginx and both arrangements
    Latency(latency::Latency),
    /// On ten million links: the top rate, the peak load, a takedown, growth and searches
    Large(large::Large),
    /// Weigh a link in each store
    Storage(storage::Storage),
    /// Time statistics of many clicks and of many links, and weigh them
    Statistics(statistics::Statistics),
    /// Send one link a new referrer with each click, and watch memory and storage
    Referrers(referrers::Referrers),
    /// Time a bulk change that disables many links, while others are visited
    BulkEdit(many_links::Bulk),
    /// Time the deletion of many links, while others are visited
    BulkDelete(many_links::Bulk),
    /// Time and weigh an import and an export, while other links are visited
    Import(import::Import),
    /// Time the messages that a webhook gets under a steady load of creates
    Webhooks(webhooks::Webhooks),
    /// Compare Citus, which must be installed, with one PostgreSQL server
    Citus(citus::Citus),
    /// Put a steady load on a service of your own
    Deployment(deployment::Deployment),
}

impl Bench {
    pub async fn run(self) -> anyhow::Result<()> {
        match self {
            Self::Redirects(bench) => bench.run().await,
            Self::Lookups(bench) => bench.run().await,
            Self::Creates(bench) => bench.run().await,
            Self::Latency(bench) => bench.run().await,
            Self::Large(bench) => bench.run().await,
            Self::Storage(bench) => bench.run().await,
            Self::Statistics(bench) => bench.run().await,
            Self::Referrers(bench) => bench.run().await,
            Self::BulkEdit(bench) => bench.run(Change::Disabling).await,
            Self::BulkDelete(bench) => bench.run(Change::Deletion).await,
            Self::Import(bench) => bench.run().await,
            Self::Webhooks(bench) => bench.run().await,
            Self::Citus(bench) => bench.run().await,
            Self::Deployment(bench) => bench.run().await,
        }
    }
}
