//! Parses `--clickhouse-url`.

use std::fmt;
use std::str::FromStr;

use percent_encoding::percent_decode_str;
use url::Url;

/// Where ClickHouse's HTTP interface is, with the user, password and database to use there.
#[derive(Clone, PartialEq, Eq)]
pub struct ClickHouseUrl {
    /// The scheme, host and port.
    pub(super) origin: String,
    pub(super) user: String,
    pub(super) password: String,
    pub(super) database: String,
}

impl FromStr for ClickHouseUrl {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or(
            "must be the URL of the HTTP interface: http(s)://USER:PASSWORD@HOST:PORT/DATABASE",
        )?;
        let database = url.path().trim_matches('/');
        if url.query().is_some() || url.fragment().is_some() || database.contains('/') {
            return Err(
                "must end with the database's name; write a ? or # in the password as %3F or %23",
            );
        }
        let decode = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let or_default = |name: &str| decode(if name.is_empty() { "default" } else { name });
        Ok(Self {
            origin: url.origin().ascii_serialization(),
            user: or_default(url.username()),
            password: decode(url.password().unwrap_or_default()),
            database: or_default(database),
        })
    }
}

/// Shows the server and the database, but never the credentials.
impl fmt::Display for ClickHouseUrl {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/{}", self.origin, self.database)
    }
}

impl fmt::Debug for ClickHouseUrl {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_parts_are_decoded_and_the_password_is_never_shown() {
        let url: ClickHouseUrl = "https://ana:p%40ss@ch.example:8443/stats/".parse().unwrap();

        assert_eq!((&*url.user, &*url.password), ("ana", "p@ss"));
        assert_eq!(format!("{url} {url:?}"), ["https://ch.example:8443/stats"; 2].join(" "));
        assert_eq!("http://ch:8123".parse::<ClickHouseUrl>().unwrap().database, "default");
    }

    #[test]
    fn a_url_of_another_form_is_refused() {
        for text in [
            "ch:8123",
            "clickhouse://ch:9000/stats",
            "http://ch/a/b",
            "http://ch/?database=stats",
            "",
        ] {
            assert!(text.parse::<ClickHouseUrl>().is_err(), "{text}");
        }
    }
}
