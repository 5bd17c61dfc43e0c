//! The split system on one machine: HAProxy, two nodes of each tier, a PostgreSQL primary with two
//! standbys, and Redis.

mod serve;

use std::time::Duration;

use rand::distr::{Alphanumeric, SampleString};
use testkit::{
    Balancer, Client, Node, NodeBuilder, Postgres, Redis, Sentinel, Signal, free_port, wait_until,
};

pub use serve::Serve;

pub const DATABASE: &str = "shortener";
pub const OWNER_ROLE: &str = "shortener";
/// The redirect tier's role. Migrating grants the role of this name the rights that the tier needs.
pub const READER_ROLE: &str = "shortener_redirect";

pub const SHARDS: u16 = 6;

/// The settings that differ between `make cluster` and the drills.
#[derive(Debug)]
pub struct Options {
    pub port: u16,
    pub max_replica_lag: Duration,
    pub memory_cache_bytes: u64,
    /// Whether Redis gets a replica, and the nodes find it through Sentinel.
    pub has_sentinel: bool,
    /// Whether API keys have their default rate limit, or none.
    pub has_key_rate: bool,
    pub database: Layout,
}

/// How the links are spread over PostgreSQL servers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    OnePrimary,
    /// The primary is a Citus coordinator with two workers, which have no links yet.
    Undistributed,
    Distributed,
}

/// The running processes of the split system. They are stopped in the order of the fields.
pub struct Cluster {
    pub balancer: Balancer,
    pub readers: [Node; 2],
    pub writers: [Node; 2],
    pub sentinel: Option<Sentinel>,
    pub redis: Redis,
    pub standbys: [Postgres; 2],
    pub primary: Postgres,
    pub admin_key: String,
}

impl Cluster {
    pub async fn start(options: &Options) -> Self {
        let (primary, standbys) = start_postgres(options.database);
        let redis = Redis::start();
        let sentinel = options.has_sentinel.then(|| Sentinel::watch(&redis));
        let redis_url = sentinel.as_ref().map_or_else(|| redis.url(), Sentinel::url);
        let admin_key = Alphanumeric.sample_string(&mut rand::rng(), 40);

        // Naming all three lets the nodes follow whichever is the primary.
        let hosts =
            [&primary, &standbys[0], &standbys[1]].map(|s| format!("127.0.0.1:{}", s.port()));
        let url = |role| format!("postgres://{role}@{}/{DATABASE}", hosts.join(","));
        let configure = |node: NodeBuilder| {
            node.args(&["--listen", &format!("127.0.0.1:{}", free_port())])
                .args(&["--ops-listen", &format!("127.0.0.1:{}", free_port())])
                .args(&["--base-url", &format!("http://localhost:{}", options.port)])
                .args(&["--max-replica-lag", &format!("{}s", options.max_replica_lag.as_secs())])
                .args(&["--redis-url", &redis_url, "--trusted-proxies", "127.0.0.1"])
                .args(&["--drain-delay", "1500ms"])
        };

        let writer = || {
            configure(Node::writer(&url(OWNER_ROLE)))
                .args(if options.has_key_rate { &[] } else { &["--key-rate", "0"] })
                .args(&["--outbound-allow", "127.0.0.1"])
                .env("SHORTENER_ADMIN_KEY", &admin_key)
        };
        let writers = [writer().start().await, writer().start().await];
        let may_change = format!(
            "SELECT has_table_privilege('{READER_ROLE}', 'links', 'INSERT, UPDATE, DELETE')"
        );
        assert_eq!(primary.database(DATABASE).query(&may_change), "f");
        for standby in &standbys {
            standby.wait_until_caught_up_with(&primary);
        }

        let replicas =
            standbys.each_ref().map(|standby| standby.database(DATABASE).url_as(READER_ROLE));
        let reader = || {
            configure(Node::reader(&url(READER_ROLE)))
                .args(&["--memory-cache", &options.memory_cache_bytes.to_string()])
                .env("SHORTENER_REPLICA_URL", &replicas.join(" "))
        };
        let readers = [reader().start().await, reader().start().await];

        let balancer = Balancer::start(options.port, readers.each_ref(), writers.each_ref());
        Self { balancer, readers, writers, sentinel, redis, standbys, primary, admin_key }
    }

    pub fn api(&self) -> Client {
        self.balancer.client.with_key(&self.admin_key)
    }

    pub fn nodes(&mut self) -> impl Iterator<Item = &mut Node> {
        self.readers.iter_mut().chain(&mut self.writers)
    }

    pub fn postgres_servers(&mut self) -> impl Iterator<Item = &mut Postgres> {
        [&mut self.primary].into_iter().chain(&mut self.standbys)
    }

    pub fn signal_standbys(&self, signal: Signal) {
        for standby in &self.standbys {
            standby.process.signal_all(signal);
        }
    }
}

fn start_postgres(layout: Layout) -> (Postgres, [Postgres; 2]) {
    // A standby would otherwise wait 5 s between its attempts to reach a primary.
    let settings = ["wal_retrieve_retry_interval=200ms", "wal_keep_size=256MB"];
    let primary = match layout {
        Layout::OnePrimary => Postgres::start(&settings),
        Layout::Undistributed | Layout::Distributed => Postgres::start_citus(2, &settings),
    };
    [&primary].into_iter().chain(&primary.workers).for_each(create_roles);
    let database = primary.create_database(DATABASE, OWNER_ROLE);
    if layout == Layout::Distributed {
        database.distribute(OWNER_ROLE, SHARDS);
    }
    // The standbys copy this setting, and need it once they are promoted.
    primary.set("synchronous_standby_names", "ANY 1 (*)");
    let standbys = [primary.start_standby(), primary.start_standby()];
    let in_quorum = "SELECT count(*) FROM pg_stat_replication WHERE sync_state = 'quorum'";
    wait_until("both standbys are synchronous", || primary.query(in_quorum) == "2");
    (primary, standbys)
}

pub fn create_roles(server: &Postgres) {
    server.query(&format!("CREATE ROLE {OWNER_ROLE} LOGIN; CREATE ROLE {READER_ROLE} LOGIN"));
}
