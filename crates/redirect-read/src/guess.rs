//! What a visit costs its client under `--miss-rate`.

use std::cell::Cell;

use actix_web::HttpRequest;
use runtime::{Client, Limited, ProxySettings, RateLimit};

/// A visit is paid for before the database is asked, and refunded if it was no guess. Paying
/// afterwards would let a client send any number at once.
pub(crate) struct Guess<'a> {
    limit: &'a RateLimit<Client>,
    proxies: &'a ProxySettings,
    request: &'a HttpRequest,
    is_paid: Cell<bool>,
}

impl<'a> Guess<'a> {
    pub fn new(
        limit: &'a RateLimit<Client>,
        proxies: &'a ProxySettings,
        request: &'a HttpRequest,
    ) -> Self {
        Self { limit, proxies, request, is_paid: Cell::new(false) }
    }

    pub fn is_affordable(&self) -> Result<(), Limited> {
        self.unpaid_by().map_or(Ok(()), |client| self.limit.check(&client))
    }

    pub fn pay(&self) {
        if let Some(client) = self.unpaid_by() {
            self.limit.charge(&client);
            self.is_paid.set(true);
        }
    }

    pub fn refund(self) {
        if self.is_paid.get()
            && let Some(client) = self.client()
        {
            self.limit.refund(&client);
        }
    }

    /// A miss counts even if memory knew it.
    pub fn missed(self) -> Result<(), Limited> {
        self.unpaid_by().map_or(Ok(()), |client| self.limit.spend(&client))
    }

    fn unpaid_by(&self) -> Option<Client> {
        if self.is_paid.get() { None } else { self.client() }
    }

    /// `None` behind an undeclared proxy, where all visitors are one client, whom one scanner would lock out.
    fn client(&self) -> Option<Client> {
        let sender = self.proxies.sender(self.request);
        sender.is_certain.then_some(sender.client)
    }
}

#[cfg(test)]
mod tests {
    use actix_web::test::TestRequest;
    use clap::{Args, Command, FromArgMatches};

    use super::*;

    #[test]
    fn with_no_proxy_declared_a_scanner_at_a_public_address_is_limited() {
        let defaults = ProxySettings::augment_args(Command::new("any")).get_matches_from(["any"]);
        let (proxies, limit) =
            (ProxySettings::from_arg_matches(&defaults).unwrap(), RateLimit::per_minute(5));
        let misses_allowed = |peer: &str| {
            let request = TestRequest::default().peer_addr(peer.parse().unwrap()).to_http_request();
            (0..20).filter(|_| Guess::new(&limit, &proxies, &request).missed().is_ok()).count()
        };

        assert_eq!(
            ["203.0.113.1:1", "203.0.113.2:1", "10.0.0.1:1"].map(misses_allowed),
            [5, 5, 20]
        );
    }
}
