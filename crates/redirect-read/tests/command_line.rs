//! Tests of the `redirect-read` binary's command line. Having an integration test here also makes
//! Cargo build that binary, which the end-to-end tests run.

use testkit::{binary, output_of};

#[test]
fn the_tier_needs_postgres() {
    for (arguments, cause) in
        [(&[][..], "--database-url"), (&["--database-url", "sqlite:links.db"], "postgres://")]
    {
        let refusal = binary("redirect-read").args(arguments).output().unwrap();
        assert!(!refusal.status.success());
        assert!(String::from_utf8_lossy(&refusal.stderr).contains(cause), "{refusal:?}");
    }
}

#[test]
fn help_shows_no_password() {
    let mut command = binary("redirect-read");
    command.env("SHORTENER_DATABASE_URL", "postgres://app:hunter2@localhost/links");
    command.env("SHORTENER_REDIS_URL", "redis://:hunter2@localhost");

    let help = output_of(command.arg("--help")).unwrap();

    assert!(help.contains("SHORTENER_REDIS_URL") && !help.contains("hunter2"), "{help}");
}
