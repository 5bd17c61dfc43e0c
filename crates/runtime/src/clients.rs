//! Works out which client a request comes from, believing forwarding headers only as far as trusted
//! proxies wrote them.
//!
//! The *peer* is the other end of the TCP connection, and a *hop* is one address in a forwarding
//! header. Proxies are *declared* once the operator has set `--trusted-proxies`, even to `none`.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::str::FromStr;
use std::sync::Once;

use actix_web::HttpRequest;
use actix_web::http::header::{FORWARDED, HeaderName, X_FORWARDED_FOR};
use ipnet::IpNet;

static X_REAL_IP: HeaderName = HeaderName::from_static("x-real-ip");

/// The flags that describe the proxies in front of this node, by which clients are identified.
#[derive(Debug, Clone, clap::Args)]
pub struct ProxySettings {
    /// The proxies in front, as addresses or CIDR ranges separated by commas, or `none`. Until
    /// this is set, only visitors who connect from a public address can be told apart
    #[arg(long, env = "SHORTENER_TRUSTED_PROXIES", value_name = "RANGES")]
    trusted_proxies: Option<TrustedProxies>,

    /// The header in which trusted proxies give the client's address
    #[arg(
        long,
        env = "SHORTENER_CLIENT_IP_HEADER",
        value_name = "NAME",
        default_value = "X-Forwarded-For",
        value_parser = parse_header
    )]
    client_ip_header: HeaderName,
}

fn parse_header(text: &str) -> Result<HeaderName, &'static str> {
    let name = text.parse().ok().filter(|name| name != FORWARDED);
    name.ok_or("must be a header that holds bare addresses, such as X-Forwarded-For or X-Real-IP")
}

/// The address ranges in `--trusted-proxies`.
#[derive(Debug, Clone)]
struct TrustedProxies(Vec<IpNet>);

impl TrustedProxies {
    fn contains(&self, address: IpAddr) -> bool {
        self.0.iter().any(|range| range.contains(&address.to_canonical()))
    }
}

impl FromStr for TrustedProxies {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let range = |text: &str| {
            let range = text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from));
            range.map_err(|_| format!("'{text}' is neither an address nor a range like 10.0.0.0/8"))
        };
        match text {
            "none" => Ok(Self(Vec::new())),
            _ => text.split(',').map(str::trim).map(range).collect::<Result<_, _>>().map(Self),
        }
    }
}

/// A client as rate limits count it: an IPv4 address, or an IPv6 /64, because one subscriber can
/// choose any address in a /64.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Client(IpAddr);

impl From<IpAddr> for Client {
    fn from(address: IpAddr) -> Self {
        Self(match address.to_canonical() {
            IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
            address @ IpAddr::V4(_) => address,
        })
    }
}

impl Client {
    /// Widens an IPv6 client to its /48, the most that one subscriber is ever given. An IPv4 client
    /// is unchanged.
    pub(crate) fn network(self) -> Self {
        match self.0 {
            IpAddr::V6(address) => Self(Ipv6Addr::from_bits(address.to_bits() >> 80 << 80).into()),
            IpAddr::V4(_) => self,
        }
    }
}

impl fmt::Display for Client {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

/// The best guess at which client sent a request, and whether that guess can be relied on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Sender {
    pub client: Client,
    /// False where an undeclared proxy may be in front. `client` may then be that proxy, which
    /// stands for everyone, or an address that the sender made up.
    pub is_certain: bool,
}

impl ProxySettings {
    /// Identifies the client even when proxies are not declared. The answer is then certain only
    /// for a public peer that sent no forwarding header.
    pub fn sender(&self, request: &HttpRequest) -> Sender {
        let client = self.client(request);
        let is_forwarded = || {
            let forwarding_headers =
                [&self.client_ip_header, &X_FORWARDED_FOR, &FORWARDED, &X_REAL_IP];
            forwarding_headers.into_iter().any(|name| request.headers().contains_key(name))
        };
        if self.is_declared() || (is_public(peer(request)) && !is_forwarded()) {
            return Sender { client, is_certain: true };
        }
        let header = request.headers().get_all(&self.client_ip_header).last();
        let last_hop =
            header.and_then(|line| parse_hop(line.as_bytes().rsplit(|&b| b == b',').next()?));
        Sender { client: last_hop.map_or(client, Client::from), is_certain: false }
    }

    /// Whether `--trusted-proxies` is set, so that clients can be told apart reliably.
    pub fn is_declared(&self) -> bool {
        self.trusted_proxies.is_some()
    }

    /// The client to which [`Self::address`] belongs.
    pub fn client(&self, request: &HttpRequest) -> Client {
        self.address(request).into()
    }

    /// Whether the request's peer is a trusted proxy, so that the headers which it sets can be
    /// believed.
    pub fn is_from_trusted_proxy(&self, request: &HttpRequest) -> bool {
        self.trusted_proxies.as_ref().is_some_and(|trusted| trusted.contains(peer(request)))
    }

    /// The client's IP address: the nearest one, starting from the peer, that is not a trusted
    /// proxy's.
    pub fn address(&self, request: &HttpRequest) -> IpAddr {
        let mut client = peer(request);
        let Some(trusted) = &self.trusted_proxies else {
            self.warn_once_if_forwarded(request);
            return client.to_canonical();
        };
        // Each proxy appends its own peer, so the list is true from its end back to the first
        // address that is not a trusted proxy's. The rest is whatever the client wrote.
        let lines: Vec<_> = request.headers().get_all(&self.client_ip_header).collect();
        let mut hops = lines.iter().rev().flat_map(|line| line.as_bytes().rsplit(|&b| b == b','));
        while trusted.contains(client)
            && let Some(hop) = hops.next().and_then(parse_hop)
        {
            client = hop;
        }
        client.to_canonical()
    }

    fn warn_once_if_forwarded(&self, request: &HttpRequest) {
        static WARNING: Once = Once::new();
        if request.headers().contains_key(&self.client_ip_header) {
            WARNING.call_once(|| {
                tracing::warn!(
                    "requests come through a proxy, but --trusted-proxies is not set: the miss \
                     rate is off for them, and anonymous callers share the proxy's rate"
                );
            });
        }
    }
}

fn peer(request: &HttpRequest) -> IpAddr {
    request.peer_addr().map_or(Ipv4Addr::UNSPECIFIED.into(), |peer| peer.ip())
}

/// Whether an address is outside the private and special ranges that proxies and NAT gateways use.
fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => {
            let is_carrier_grade = matches!(address.octets(), [100, 64..128, ..]);
            let is_special = matches!(address.octets(), [0 | 224.., ..] | [198, 18 | 19, ..]);
            !(address.is_private()
                || address.is_loopback()
                || address.is_link_local()
                || is_carrier_grade
                || is_special)
        }
        IpAddr::V6(address) => matches!(address.segments(), [0x2000..0x4000, ..]),
    }
}

/// Parses one address of a forwarding header. Some proxies add the port to it.
fn parse_hop(hop: &[u8]) -> Option<IpAddr> {
    let hop = str::from_utf8(hop).ok()?.trim();
    hop.parse().or_else(|_| hop.parse().map(|address: SocketAddr| address.ip())).ok()
}

#[cfg(test)]
mod tests {
    use actix_web::http::header::HeaderValue;
    use actix_web::test::TestRequest;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn client(trusted: &str, peer: &str, lines: &[&[u8]]) -> Client {
        let trusted_proxies = Some(trusted.parse().unwrap());
        let settings = ProxySettings { trusted_proxies, client_ip_header: X_FORWARDED_FOR };
        let request = TestRequest::default().peer_addr(SocketAddr::new(peer.parse().unwrap(), 1));
        let request = lines.iter().fold(request, |request, line| {
            request.append_header((X_FORWARDED_FOR, HeaderValue::from_bytes(line).unwrap()))
        });
        settings.client(&request.to_http_request())
    }

    fn client_at(address: &str) -> Client {
        Client(address.parse().unwrap())
    }

    #[test]
    fn the_header_is_believed_only_as_far_as_trusted_proxies_wrote_it() {
        let cases: [(_, _, &[&[u8]], _); 8] = [
            ("none", "10.0.0.1", &[b"192.0.2.1"], "10.0.0.1"),
            ("10.0.0.0/8", "192.0.2.9", &[b"192.0.2.1"], "192.0.2.9"),
            ("10.0.0.0/8", "10.0.0.1", &[], "10.0.0.1"),
            ("10.0.0.0/8", "10.0.0.1", &[b"192.0.2.1, 192.0.2.2, 10.0.0.2"], "192.0.2.2"),
            (
                "10.0.0.1, 10.0.0.2",
                "10.0.0.1",
                &[b"192.0.2.1", b"192.0.2.2", b"10.0.0.2"],
                "192.0.2.2",
            ),
            ("10.0.0.1", "::ffff:10.0.0.1", &[b"192.0.2.1:4711"], "192.0.2.1"),
            ("10.0.0.1", "10.0.0.1", &[b"192.0.2.1, unknown"], "10.0.0.1"),
            ("10.0.0.1", "10.0.0.1", &[b"[2001:db8:1:2:3::4]:80"], "2001:db8:1:2::"),
        ];
        for (trusted, peer, lines, expected) in cases {
            assert_eq!(client(trusted, peer, lines), client_at(expected), "{trusted}: {lines:?}");
        }
    }

    #[test]
    fn with_no_proxy_declared_only_a_public_peer_that_forwards_nothing_is_certain() {
        let settings = ProxySettings { trusted_proxies: None, client_ip_header: X_FORWARDED_FOR };
        for (peer, header, client, is_certain) in [
            ("203.0.113.9", None, "203.0.113.9", true),
            ("2001:db8::1", None, "2001:db8::", true),
            ("203.0.113.9", Some(("x-real-ip", "192.0.2.1")), "203.0.113.9", false),
            ("127.0.0.1", Some(("x-forwarded-for", "192.0.2.1, 192.0.2.2")), "192.0.2.2", false),
            ("::ffff:172.17.0.1", None, "172.17.0.1", false),
            ("100.64.0.1", None, "100.64.0.1", false),
            ("fd00::1", None, "fd00::", false),
        ] {
            let request =
                TestRequest::default().peer_addr(SocketAddr::new(peer.parse().unwrap(), 1));
            let request = header.into_iter().fold(request, TestRequest::append_header);
            let expected = Sender { client: client_at(client), is_certain };
            assert_eq!(settings.sender(&request.to_http_request()), expected, "{peer} {header:?}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(62), ..Default::default() })]

        #[test]
        fn nothing_that_a_client_writes_changes_who_it_is(
            forged in prop::string::bytes_regex(r"(?-u)([ -~\x80-\xff]|10\.0\.0\.1|,){0,20}").unwrap(),
        ) {
            let line = [&forged[..], b", 192.0.2.7"].concat();
            prop_assert_eq!(client("10.0.0.0/8", "10.0.0.1", &[&line]), client_at("192.0.2.7"));
        }
    }
}
