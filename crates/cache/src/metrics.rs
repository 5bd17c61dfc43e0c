//! The metrics of this node's use of Redis.

use prometheus::{IntCounter, IntCounterVec, IntGauge, Opts, Registry};

/// Whether Redis is in use, and the outcomes of each kind of command.
#[derive(Debug)]
pub(crate) struct Metrics {
    pub is_up: IntGauge,
    pub get: Outcomes,
    pub put: Outcomes,
    /// The commands that count requests to find viral links.
    pub count: Outcomes,
}

/// The counters of one kind of command.
#[derive(Debug)]
pub(crate) struct Outcomes {
    pub ok: IntCounter,
    pub failed: IntCounter,
    /// Commands that were not sent, because Redis was known to be down.
    pub skipped: IntCounter,
}

impl Metrics {
    pub fn new(registry: &Registry) -> Self {
        let register = || -> prometheus::Result<_> {
            let is_up = IntGauge::new("shortener_redis_up", "1 while Redis is in use, else 0")?;
            let opts = Opts::new("shortener_redis_commands_total", "Commands meant for Redis");
            let commands = IntCounterVec::new(opts, &["command", "outcome"])?;
            registry.register(Box::new(is_up.clone()))?;
            registry.register(Box::new(commands.clone()))?;
            Ok((is_up, commands))
        };
        let (is_up, commands) = register().expect("a process has one cache");
        let outcomes = |command| Outcomes {
            ok: commands.with_label_values(&[command, "ok"]),
            failed: commands.with_label_values(&[command, "failed"]),
            skipped: commands.with_label_values(&[command, "skipped"]),
        };
        Self { is_up, get: outcomes("get"), put: outcomes("put"), count: outcomes("count") }
    }
}
