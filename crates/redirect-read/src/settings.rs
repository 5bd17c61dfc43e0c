//! The settings for how redirects are answered, limited and counted.

use std::path::PathBuf;
use std::time::Duration;

use actix_web::http::header::HeaderName;
use bytesize::ByteSize;
use clap::builder::BoolishValueParser;
use shortener_core::{Destination, RedirectStatus};
use store::PostgresUrl;

/// The flags of the redirect tier.
#[derive(Debug, clap::Args)]
pub struct RedirectSettings {
    /// A read replica of PostgreSQL. May be repeated; the variable separates them by spaces
    #[arg(
        long,
        env = "SHORTENER_REPLICA_URL",
        hide_env_values = true,
        value_name = "URL",
        value_delimiter = ' '
    )]
    pub replica_url: Vec<PostgresUrl>,

    /// The status of a redirect, unless its link has its own: 301, 302, 307 or 308
    #[arg(long, env = "SHORTENER_REDIRECT_STATUS", value_name = "STATUS", default_value = "301")]
    pub redirect_status: RedirectStatus,

    /// How long a browser may remember a 301 or 308
    #[arg(
        long,
        env = "SHORTENER_REDIRECT_MAX_AGE",
        value_name = "TIME",
        default_value = "90s",
        value_parser = humantime::parse_duration
    )]
    pub redirect_max_age: Duration,

    /// Where a visit to `/` is sent, in place of the web app
    #[arg(long, env = "SHORTENER_ROOT_URL", value_name = "URL", value_parser = Destination::parse)]
    pub root_url: Option<Destination>,

    /// Where a visit to an unknown code is sent, in place of the 404 page
    #[arg(long, env = "SHORTENER_NOT_FOUND_URL", value_name = "URL", value_parser = Destination::parse)]
    pub not_found_url: Option<Destination>,

    /// How much memory a node's own cache of links may take
    #[arg(long, env = "SHORTENER_MEMORY_CACHE", value_name = "SIZE", default_value = "64MiB")]
    pub memory_cache: ByteSize,

    /// Redirects a minute, over all nodes, above which a link is viral. 0 turns that off
    #[arg(long, env = "SHORTENER_VIRAL_RATE", value_name = "NUMBER", default_value = "1000")]
    pub viral_rate: u32,

    /// Unknown codes a minute that one client may ask one node for. 0 is no limit
    #[arg(long, env = "SHORTENER_MISS_RATE", value_name = "NUMBER", default_value = "600")]
    pub miss_rate: u32,

    /// Wrong passwords a minute that one client may send one node. 0 is no limit
    #[arg(long, env = "SHORTENER_PASSWORD_RATE", value_name = "NUMBER", default_value = "10")]
    pub password_rate: u32,

    /// Wrong passwords a minute for one link, past which only clients that have made few guesses at it may try
    #[arg(long, env = "SHORTENER_LINK_PASSWORD_RATE", value_name = "NUMBER", default_value = "60")]
    pub link_password_rate: u32,

    /// What is kept of clicks: `full` statistics, only each link's `totals`, or nothing (`off`)
    #[arg(long, env = "SHORTENER_CLICKS", value_name = "LEVEL", default_value = "full")]
    pub clicks: Counting,

    /// An MMDB file that gives the country of an address, such as GeoLite2 or DB-IP's. It comes before the built-in data
    #[arg(long, env = "SHORTENER_GEOIP_DB", value_name = "FILE")]
    pub geoip_db: Option<PathBuf>,

    /// The header in which trusted proxies give the client's country, such as `CF-IPCountry`
    #[arg(long, env = "SHORTENER_COUNTRY_HEADER", value_name = "NAME")]
    pub country_header: Option<HeaderName>,

    /// Log every visit, which costs more than answering it
    #[arg(long, env = "SHORTENER_ACCESS_LOG", value_parser = BoolishValueParser::new())]
    pub access_log: bool,
}

/// The value of `--clicks`: how much is recorded about each click.
#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Counting {
    Full,
    Totals,
    Off,
}
