//! Tests the `shortener-write` binary's command line.
//!
//! Having a test here also makes Cargo build the binary, which the end-to-end tests run.

use testkit::{binary, output_of};

#[test]
fn the_tier_listens_beside_the_redirect_tier_by_default() {
    let help = output_of(binary("shortener-write").arg("--help")).unwrap();

    assert!(help.contains("127.0.0.1:8081") && help.contains("SHORTENER_ADMIN_KEY"), "{help}");
}
