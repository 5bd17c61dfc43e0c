//! The commands of `shortener` that add links and manage users and keys.

use serde_json::Value;
use tempfile::TempDir;
use testkit::{Postgres, binary, eventually, output_of};

use crate::support::service::{BASE_URL, Service, Topology, URL};

on_both_topologies!(
    add_makes_a_link_that_a_running_server_redirects,
    users_and_keys_are_managed_from_the_command_line,
    add_takes_every_option_and_users_are_suspended_and_deleted,
    a_refusal_goes_to_standard_error,
    the_commands_follow_the_servers_settings_unless_told_otherwise,
);

fn run(service: &Service, words: &str) -> String {
    output_of(&mut service.command(words)).unwrap()
}

fn json(service: &Service, words: &str) -> Value {
    serde_json::from_str(&run(service, &format!("{words} --json"))).unwrap()
}

async fn add_makes_a_link_that_a_running_server_redirects(topology: Topology) {
    let service = topology.start().await;
    service.user("desk", "member").await;
    let add = "add example.com/a --alias a --title A --tag x --tag y --external-id 1 --owner desk";

    assert_eq!(run(&service, add), format!("{BASE_URL}/a"));

    assert_eq!(service.follow("a").await.as_deref(), Some(URL));
    let link = service.admin.get("/urls/a").await;
    assert_eq!(
        [link.string("title"), link.string("external_id"), link.string("owner")],
        ["A", "1", "desk"]
    );
    assert_eq!(link.json["tags"], serde_json::json!(["x", "y"]));
    assert_eq!(json(&service, &format!("{add} --reuse")), link.json);
}

async fn users_and_keys_are_managed_from_the_command_line(topology: Topology) {
    let service = topology.start().await;

    run(&service, "user create desk --role editor");
    run(&service, "user set-role desk admin");
    let secret = run(&service, "key create reports --user desk --scopes read");

    let client = service.anonymous.with_key(&secret);
    assert_eq!(json(&service, "user list")["users"], client.get("/api/users").await.json["users"]);
    let keys = json(&service, "key list --user desk")["keys"].clone();
    assert_eq!(keys, client.get("/api/keys").await.json["keys"]);
    assert_eq!(keys[0]["scopes"], serde_json::json!(["read"]));
    let table = run(&service, "key list");
    assert!(table.starts_with("ID  NAME     USER  SCOPES") && !table.contains(&secret), "{table}");

    run(&service, &format!("key revoke {}", keys[0]["id"]));
    eventually("the key is refused", async || client.get("/urls").await.status == 401).await;
}

async fn a_refusal_goes_to_standard_error(topology: Topology) {
    let service = topology.start().await;
    for (words, cause) in [
        ("add nonsense", "not a full address"),
        ("user create admin", "is in use"),
        ("key create k --user nobody", "no such user"),
        ("key revoke 99", "no key with that id"),
    ] {
        let output = service.command(words).output().unwrap();

        assert_eq!((output.status.code(), output.stdout.len()), (Some(1), 0), "{words}");
        assert!(String::from_utf8(output.stderr).unwrap().contains(cause), "{words}");
    }
}

#[test]
fn a_command_that_adds_nothing_does_not_take_a_mistaken_path_for_an_empty_database() {
    let folder = TempDir::new().unwrap();

    for words in ["user list", "user suspend desk", "key list", "key revoke 1", "export"] {
        let refusal = output_of(binary("shortener").current_dir(&folder).args(words.split(' ')));
        let refusal = refusal.unwrap_err().to_string();
        assert!(refusal.contains("there is no shortener.db"), "{words}: {refusal}");
    }

    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

#[test]
fn a_command_makes_a_sqlite_file_but_migrates_postgres_only_when_asked() {
    let (folder, url) = (TempDir::new().unwrap(), Postgres::shared().new_database().url());
    let shortener =
        |words: &[&str]| output_of(binary("shortener").current_dir(&folder).args(words));

    assert!(shortener(&["add", URL]).unwrap().starts_with("http://localhost:8080/"));
    assert!(folder.path().join("shortener.db").exists());

    let refusal = shortener(&["add", URL, "--database-url", &url]).unwrap_err();
    assert!(refusal.to_string().contains("run `shortener migrate`"), "{refusal}");
    shortener(&["migrate", "--database-url", &url]).unwrap();
    shortener(&["add", URL, "--database-url", &url]).unwrap();
}

async fn add_takes_every_option_and_users_are_suspended_and_deleted(topology: Topology) {
    let service = topology.start().await;
    run(&service, "user create desk");
    let add = concat!(
        "add example.com/a --alias a --owner desk --domains go.example --domain go.example ",
        "--redirect-status 302 --starts-at 2020-01-01T00:00:00Z --expires-at 2999-01-01T00:00:00Z ",
        r#"--max-visits 3 --forward-query --rule {"os":"ios","url":"app.example"} --password-stdin"#,
    );
    let typed = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&typed, "sesame\n").unwrap();

    let output = service.command(add).stdin(typed.reopen().unwrap()).output().unwrap();

    assert_eq!(output.stdout, b"https://go.example/a\n", "{output:?}");
    assert_eq!(json(&service, "user suspend desk")["suspended"], true);
    assert_eq!(json(&service, "user resume desk")["suspended"], false);
    assert_eq!(json(&service, "user delete desk")["handed_over"], true);
    let link = service.admin.get("/urls/a?domain=go.example").await.json;
    let fields = [
        "owner",
        "redirect_status",
        "starts_at",
        "expires_at",
        "max_visits",
        "forward_query",
        "has_password",
        "rules",
    ];
    let expected = serde_json::json!([
        "admin", 302, "2020-01-01T00:00:00Z", "2999-01-01T00:00:00Z", 3, true, true,
        [{ "os": "ios", "url": "https://app.example/" }],
    ]);
    assert_eq!(Value::from(fields.map(|field| link[field].clone())), expected);
}

async fn the_commands_follow_the_servers_settings_unless_told_otherwise(topology: Topology) {
    let folder = TempDir::new().unwrap();
    let file = |name, text| {
        std::fs::write(folder.path().join(name), text).unwrap();
        folder.path().join(name).display().to_string()
    };
    let (blocklist, empty) = (file("hosts", "bad.example"), file("empty", ""));
    let links =
        file("links.csv", "short url,url\ngo.example/b,example.com\ngo.example/c,bad.example");
    let service =
        topology.start_with(&[("DOMAINS", "go.example"), ("BLOCKLIST", &blocklist)]).await;
    let run = |words: &str| {
        let mut command = service.command(words);
        output_of(command.env_remove("SHORTENER_BASE_URL")).map_err(|error| error.to_string())
    };

    assert_eq!(run("add example.com --alias a").unwrap(), format!("{BASE_URL}/a"));
    assert!(run("add bad.example").unwrap_err().contains("blocked"));
    assert!(run(&format!("import {links}")).unwrap_err().contains("blocked"));
    assert!(run("export").unwrap().contains("https://go.example/b"));
    assert!(run("user invite admin").unwrap().starts_with(BASE_URL));

    let told = run(&format!("add bad.example --blocklist {empty} --base-url https://else.example"));
    assert!(told.unwrap().starts_with("https://else.example/"));

    std::fs::remove_file(&blocklist).unwrap();
    assert!(run("add example.com").unwrap_err().contains("a copy of the servers' list"));
    run("export").unwrap();
}
