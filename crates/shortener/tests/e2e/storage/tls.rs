//! PostgreSQL over TLS, on a server that takes nothing else.

use std::io::Read;
use std::net::TcpListener;

use testkit::{Authority, Identity, Node, Postgres, Process, binary, output_of};

use crate::support::service::URL;

fn url(server: &Postgres, host: &str, mode: &str, trusted: Option<&Authority>) -> String {
    let roots =
        trusted.map(|authority| format!("&sslrootcert={}", authority.root_file().display()));
    let (port, roots) = (server.port(), roots.unwrap_or_default());
    format!("postgres://postgres@{host}:{port}/postgres?sslmode={mode}{roots}")
}

#[tokio::test]
async fn both_tiers_work_with_verify_full() {
    let authority = Authority::default();
    let server = Postgres::start_with_tls(&authority.issue("localhost"));
    let url = url(&server, "localhost", "verify-full", Some(&authority));
    let writer = Node::writer(&url).with_admin_key().start().await;
    let reader = Node::reader(&url).start().await;

    let code = writer.admin().shorten(URL).await;

    assert_eq!(reader.public.get(&format!("/{code}")).await.redirect(), (301, Some(URL)));
}

#[test]
fn each_mode_checks_what_it_promises() {
    let (authority, other_authority) = (Authority::default(), Authority::default());
    let server = Postgres::start_with_tls(&authority.issue("localhost"));

    // The server is the same under both names, but its certificate has only `localhost`.
    for (host, mode, trusted, refusal) in [
        ("localhost", "verify-full", Some(&authority), None),
        ("127.0.0.1", "verify-full", Some(&authority), Some("not valid for name")),
        ("localhost", "verify-full", Some(&other_authority), Some("invalid peer certificate")),
        ("localhost", "verify-full", None, Some("certificate")),
        ("localhost", "verify-full&sslrootcert=system", None, Some("certificate")),
        ("localhost", "require&sslrootcert=system", None, Some("verify-full")),
        ("127.0.0.1", "verify-ca", Some(&authority), None),
        ("127.0.0.1", "verify-ca", Some(&other_authority), Some("invalid peer certificate")),
        ("127.0.0.1", "require", Some(&other_authority), Some("invalid peer certificate")),
        ("127.0.0.1", "require", None, None),
        ("127.0.0.1", "prefer", None, None),
        ("127.0.0.1", "disable", None, Some("no encryption")),
    ] {
        let url = url(&server, host, mode, trusted);
        let outcome = output_of(binary("shortener").args(["migrate", "--database-url", &url]));

        match (outcome, refusal) {
            (Ok(_), None) => {}
            (Err(error), Some(cause)) if error.to_string().contains(cause) => {}
            (outcome, _) => panic!("{url}: expected {refusal:?}, got {outcome:?}"),
        }
    }
}

#[test]
fn a_wrong_host_name_stops_the_redirect_tier() {
    let authority = Authority::default();
    let server = Postgres::start_with_tls(&authority.issue("db.example"));
    let url = url(&server, "localhost", "verify-full", Some(&authority));

    let mut command = binary("redirect-read");
    let error = output_of(command.args(["--listen", "127.0.0.1:0", "--database-url", &url]));

    assert!(error.unwrap_err().to_string().contains("not valid for name"));
}

#[test]
fn sslrootcert_system_implies_verify_full() {
    let authority = Authority::default();
    let server = Postgres::start_with_tls(&authority.issue("localhost"));
    let migrate = |host| {
        let url =
            format!("postgres://postgres@{host}:{}/postgres?sslrootcert=system", server.port());
        let mut command = binary("shortener");
        output_of(
            command
                .args(["migrate", "--database-url", &url])
                .env("SSL_CERT_FILE", authority.root_file()),
        )
    };

    assert!(migrate("127.0.0.1").unwrap_err().to_string().contains("not valid for name"));
    migrate("localhost").unwrap();
}

/// `openssl x509 -req` makes a version 1 certificate when it is given no extensions, as in
/// PostgreSQL's manual.
#[test]
fn require_takes_a_certificate_of_version_1() {
    let server = Postgres::start_with_tls(&Identity {
        certificate: include_str!("../cases/version-1.crt").to_owned(),
        key: include_str!("../cases/version-1.key").to_owned(),
    });

    let url = url(&server, "127.0.0.1", "require", None);

    output_of(binary("shortener").args(["migrate", "--database-url", &url])).unwrap();
}

/// Direct TLS negotiation needs PostgreSQL 17, so this test reads the client's first message
/// instead of using a server.
#[test]
fn direct_negotiation_names_the_protocol_in_its_hello() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let url = format!("postgres://u@{address}/d?sslmode=require&sslnegotiation=direct");
    let mut process = Process::default();

    process.start(binary("shortener").args(["migrate", "--database-url", &url]));

    let mut hello = Vec::new();
    listener.accept().unwrap().0.read_to_end(&mut hello).unwrap();
    assert!(
        hello.starts_with(&[0x16, 3]) && hello.windows(11).any(|bytes| bytes == b"\x0apostgresql")
    );
}
