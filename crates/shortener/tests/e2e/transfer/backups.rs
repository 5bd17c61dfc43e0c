//! Backing up a SQLite database with `shortener backup`.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::fs;

use serde_json::json;
use tempfile::TempDir;
use testkit::{Node, binary, eventually, output_of};
use tokio::task::spawn_blocking;

use crate::support::service::{Topology, URL, codes};

#[tokio::test]
async fn a_backup_taken_under_writes_restores_whole() {
    const BATCH: usize = 7;
    let service = Topology::Single.start_with(&[("KEY_RATE", "0")]).await;
    let member = service.user("m", "member").await;
    let folder = TempDir::new().unwrap();
    let file = folder.path().join("it's a copy.db");
    let (acknowledged, is_done) = (RefCell::new(Vec::new()), Cell::new(false));

    let write = async {
        let batch = json!({ "links": vec![json!({ "url": URL, "tags": ["x"] }); BATCH] });
        while !is_done.get() {
            let reply = member.post("/shorten/batch", batch.clone()).await.expect(200);
            let results = reply.json["results"].as_array().unwrap().iter();
            let made = results.map(|result| result["link"]["code"].as_str().unwrap().to_owned());
            acknowledged.borrow_mut().extend(made);
        }
    };
    let back_up = async {
        eventually("writes flow", async || acknowledged.borrow().len() > 100).await;
        let before = acknowledged.borrow().clone();
        let mut command = binary("shortener");
        command.arg("backup").arg(&file).args(["--database-url", &service.database_url()]);
        spawn_blocking(move || output_of(&mut command)).await.unwrap().unwrap();
        is_done.set(true);
        before
    };
    let ((), before) = tokio::join!(write, back_up);

    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1, "the copy is one file");
    let url = format!("sqlite:{}", file.display());
    let restored = Node::single().args(&["--database-url", &url]).with_admin_key().start().await;
    let oldest = codes(&restored.admin(), "sort=oldest&limit=994").await;
    assert_eq!(oldest.len() % BATCH, 0, "a batch is all there or not at all");
    assert_eq!(codes(&restored.admin(), "sort=oldest&limit=994&tag=x&owner=m").await, oldest);
    let oldest: HashSet<_> = oldest.into_iter().collect();
    for code in &before {
        assert!(oldest.contains(code));
        assert_eq!(restored.public.get(&format!("/{code}")).await.redirect(), (301, Some(URL)));
    }
    assert_eq!(restored.admin().get("/api/keys").await.each("keys", "user"), ["m"]);
}

#[test]
fn a_backup_that_cannot_be_made_says_why_and_changes_nothing() {
    let folder = TempDir::new().unwrap();
    let shortener =
        |words: &str| output_of(binary("shortener").current_dir(&folder).args(words.split(' ')));
    shortener("migrate").unwrap();
    fs::write(folder.path().join("notes"), "some text that is no database").unwrap();
    fs::write(folder.path().join("empty.db"), "").unwrap();

    for (words, cause) in [
        ("backup notes", "already exists"),
        ("backup missing/copy.db", "No such file"),
        ("backup copy.db --database-url sqlite:missing.db", "there is no missing.db"),
        ("backup copy.db --database-url sqlite:notes", "not a database"),
        ("backup copy.db --database-url sqlite:empty.db", "no table of links"),
        ("backup copy.db --database-url postgres://localhost/links", "pg_basebackup"),
    ] {
        let refusal = shortener(words).unwrap_err().to_string();
        assert!(refusal.contains(cause), "{refusal}");
    }
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 3);
    assert!(fs::read_to_string(folder.path().join("notes")).unwrap().starts_with("some text"));
}
