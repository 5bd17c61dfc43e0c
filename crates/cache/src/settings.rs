//! The settings of the cache: where Redis is, and how long entries live.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use fred::types::config::{Config, ServerConfig};
use rustls::{ClientConfig, RootCertStore};
use rustls_native_certs::load_certs_from_paths;

/// The flags that configure Redis.
#[derive(Debug, clap::Args)]
pub struct CacheSettings {
    /// Redis, as a cache in front of PostgreSQL: `redis://HOST`, or a TLS, Sentinel or Cluster URL
    #[arg(long, env = "SHORTENER_REDIS_URL", hide_env_values = true, value_name = "URL")]
    pub redis_url: Option<RedisUrl>,

    /// How long a link stays in Redis
    #[arg(
        long,
        env = "SHORTENER_CACHE_TTL",
        value_name = "TIME",
        default_value = "24h",
        value_parser = parse_lifetime
    )]
    pub cache_ttl: Duration,

    /// How long a viral link stays in Redis. Give both tiers the same
    #[arg(
        long,
        env = "SHORTENER_VIRAL_TTL",
        value_name = "TIME",
        default_value = "7d",
        value_parser = parse_lifetime
    )]
    pub viral_ttl: Duration,
}

fn parse_lifetime(text: &str) -> Result<Duration, String> {
    let allowed = Duration::from_secs(1)..=Duration::from_hours(365 * 24);
    let lifetime = humantime::parse_duration(text).map_err(|error| error.to_string())?;
    allowed.contains(&lifetime).then_some(lifetime).ok_or("must be from 1s to 365d".to_owned())
}

/// A parsed and checked `--redis-url`. Its `Debug` output leaves out the password.
#[derive(Clone)]
pub struct RedisUrl(pub(crate) Box<Config>);

impl FromStr for RedisUrl {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        // The client library treats any unknown scheme as plain Redis, so the scheme is checked
        // here.
        let scheme = text.split_once("://").map_or("", |(scheme, _)| scheme);
        let (transport, topology) = scheme.split_once('-').unwrap_or((scheme, ""));
        if !matches!(transport, "redis" | "rediss")
            || !matches!(topology, "" | "sentinel" | "cluster")
        {
            return Err("must start with redis://, redis-sentinel:// or redis-cluster://, \
                        or with rediss in place of redis"
                .to_owned());
        }
        let mut config = Config::from_url(text).map_err(|error| error.details().to_owned())?;
        let url = url::Url::parse(text).map_err(|error| error.to_string())?;
        for (name, value) in url.query_pairs() {
            match &*name {
                "sslrootcert" if config.uses_tls() => {
                    config.tls = Some(tls_config_trusting(&value)?.into());
                }
                "node" | "sentinelServiceName" | "sentinelUsername" | "sentinelPassword" => {}
                _ => return Err(format!("has the parameter {name}, which does not apply")),
            }
        }
        Ok(Self(config.into()))
    }
}

impl RedisUrl {
    /// Identifies this Redis, for comparing settings between nodes. The text has no password, and
    /// is the same on every node that uses this Redis.
    pub fn location(&self) -> String {
        let servers = if let ServerConfig::Sentinel { service_name, .. } = &self.0.server {
            service_name.clone()
        } else {
            let mut hosts: Vec<_> = self.0.server.hosts().iter().map(ToString::to_string).collect();
            hosts.sort();
            hosts.join(",")
        };
        format!("{servers}/{}", self.0.database.unwrap_or(0))
    }
}

/// A TLS configuration that trusts only the certificates in the file at `path`.
#[expect(deprecated, reason = "it is how the client builds its own default")]
fn tls_config_trusting(path: &str) -> Result<ClientConfig, String> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(load_certs_from_paths(Some(path.as_ref()), None).certs);
    if roots.is_empty() {
        return Err(format!("sslrootcert={path} is not a readable file of certificates"));
    }
    Ok(ClientConfig::builder().with_root_certificates(roots).with_no_client_auth())
}

impl fmt::Debug for RedisUrl {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("RedisUrl").field(&self.0.server.hosts()).finish()
    }
}
