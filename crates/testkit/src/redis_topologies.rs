//! Redis deployments of several servers: Cluster and Sentinel.

use crate::{Process, Redis, free_port, wait_until};

/// A Redis Cluster of three nodes, each with a third of the slots.
#[derive(Debug)]
pub struct RedisCluster {
    pub nodes: [Redis; 3],
}

impl RedisCluster {
    pub fn start() -> Self {
        let bus_ports = [(); 3].map(|()| free_port().to_string());
        let config = |bus| format!("cluster-enabled yes\ncluster-port {bus}");
        let nodes = bus_ports.each_ref().map(|bus| Redis::start_with(&config(bus)));
        let slots = [["0", "5460"], ["5461", "10922"], ["10923", "16383"]];
        for (node, [first, last]) in nodes.iter().zip(slots) {
            node.command(&["CLUSTER", "ADDSLOTSRANGE", first, last]);
            node.command(&[
                "CLUSTER",
                "MEET",
                "127.0.0.1",
                &nodes[0].port().to_string(),
                &bus_ports[0],
            ]);
        }
        let is_ready = |node: &Redis| node.command(&["CLUSTER", "INFO"]).contains("state:ok");
        wait_until("the cluster is ready", || nodes.iter().all(is_ready));
        Self { nodes }
    }

    pub fn url(&self) -> String {
        format!("redis-cluster://{}?node={}", self.nodes[0].address(), self.nodes[1].address())
    }
}

/// A replica of a server, and a Sentinel that promotes it when that server fails.
#[derive(Debug)]
pub struct Sentinel {
    pub replica: Redis,
    sentinel: Redis,
}

impl Sentinel {
    pub fn watch(master: &Redis) -> Self {
        master.command(&["CONFIG", "SET", "repl-diskless-sync-delay", "0"]);
        let master = format!("127.0.0.1 {}", master.port());
        let replica = Redis::start_with(&format!("replicaof {master}"));
        let is_synced = || replica.command(&["INFO", "replication"]).contains("link_status:up");
        wait_until("the replica has synced", is_synced);

        let port = free_port();
        let config = format!(
            "port {port}\nsentinel monitor links {master} 1\n\
             sentinel down-after-milliseconds links 1000\nsentinel failover-timeout links 5000"
        );
        let sentinel = Redis::launch(Process::default(), port, &config, &["--sentinel"]);
        let knows_replica =
            || sentinel.command(&["SENTINEL", "REPLICAS", "links"]).contains("\nok\n");
        wait_until("Sentinel knows the replica", knows_replica);
        Self { replica, sentinel }
    }

    pub fn url(&self) -> String {
        format!("redis-sentinel://{}?sentinelServiceName=links", self.sentinel.address())
    }

    pub fn has_failed_over(&self) -> bool {
        let master = self.sentinel.command(&["SENTINEL", "GET-MASTER-ADDR-BY-NAME", "links"]);
        master.ends_with(&self.replica.port().to_string())
    }
}
