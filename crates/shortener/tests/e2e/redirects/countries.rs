//! Finding a visitor's country, from a proxy's header or a GeoIP database.

use maxminddb_writer::Database;
use maxminddb_writer::paths::IpAddrWithMask;
use serde_json::json;
use tempfile::NamedTempFile;
use testkit::binary;

use crate::support::service::{Topology, format_breakdown};

on_both_topologies!(
    a_trusted_proxy_or_the_database_gives_the_country,
    headers_from_anyone_else_give_none,
);

fn geoip_database() -> NamedTempFile {
    let mut database = Database::default();
    database.metadata.binary_format_major_version = 2;
    for (network, record) in [
        ("192.0.2.0/24", json!({ "country": { "iso_code": "ES" } })),
        ("198.51.100.0/24", json!({ "country": "Nepal", "country_code": "NP" })),
        ("203.0.113.0/25", json!({ "city": "Lima", "country": "PE" })),
    ] {
        let record = database.insert_value(record).unwrap();
        database.insert_node(network.parse::<IpAddrWithMask>().unwrap(), record);
    }
    database.write_to(NamedTempFile::new().unwrap()).unwrap()
}

async fn countries(topology: Topology, trusted_proxies: &str) -> String {
    let file = geoip_database();
    let settings = [
        ("GEOIP_DB", file.path().to_str().unwrap()),
        ("COUNTRY_HEADER", "CF-IPCountry"),
        ("TRUSTED_PROXIES", trusted_proxies),
    ];
    let service = topology.start_with(&settings).await;
    service.alias("a").await;

    for (address, country) in [
        ("192.0.2.1", "mx"),
        ("192.0.2.1", "XX"),
        ("192.0.2.200", "<b>"),
        ("198.51.100.1", ""),
        ("203.0.113.1", ""),
        ("203.0.113.200", ""),
        ("2001:db8::1", ""),
    ] {
        let client = service.person().with_header("x-forwarded-for", address);
        client.with_header("cf-ipcountry", country).get("/a").await.expect(301);
    }

    service.until_counted("a", 7).await;
    format_breakdown(&service.statistics("/urls/a/stats").await["countries"])
}

async fn a_trusted_proxy_or_the_database_gives_the_country(topology: Topology) {
    assert_eq!(countries(topology, "127.0.0.1").await, "ES=2 null=2 MX=1 NP=1 PE=1");
}

async fn headers_from_anyone_else_give_none(topology: Topology) {
    assert_eq!(countries(topology, "10.0.0.0/8").await, "null=7");
}

#[test]
fn a_file_that_is_no_database_stops_the_start() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("countries.csv"), "network,country\n").unwrap();
    let arguments = ["serve", "--listen", "127.0.0.1:0", "--geoip-db", "countries.csv"];

    let output = binary("shortener").args(arguments).current_dir(&folder).output().unwrap();

    let log = String::from_utf8_lossy(&output.stderr);
    assert!(!output.status.success() && log.contains("countries.csv as an MMDB file"), "{log}");
}
