//! The SQLite file is lost, or its disk is full or read-only.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use serde_json::json;
use tempfile::TempDir;
use testkit::{Node, binary, binary_after, eventually, output_of};

use crate::support::service::{Service, Topology, URL, create};

#[tokio::test]
async fn a_file_that_is_deleted_or_replaced_takes_no_more_writes() {
    let losses: [fn(&Path, &Path) -> std::io::Result<()>; 7] = [
        |file, _| fs::remove_file(file),
        |file, _| fs::remove_file(file.with_extension("db-wal")),
        |file, _| fs::write(file.with_extension("db-wal"), ""),
        |file, _| fs::remove_file(file.with_extension("db-shm")),
        |file, other| {
            fs::remove_file(other)?;
            rusqlite::Connection::open(file).unwrap().backup("main", other, None).unwrap();
            fs::copy(other, file).map(drop)
        },
        |file, other| fs::rename(other, file),
        |file, other| fs::copy(other, file).map(drop),
    ];
    for (case, lose) in losses.into_iter().enumerate() {
        let service = Topology::Single.start().await;
        service.alias("a").await;
        let other = service.sqlite_file().with_file_name("other.db");
        let url = format!("sqlite:{}", other.display());
        output_of(binary("shortener").args(["migrate", "--database-url", &url])).unwrap();

        lose(&service.sqlite_file(), &other).unwrap();

        assert_eq!(create(&service.admin, "b", json!({})).await.status, 503, "case {case}");
        let is_not_ready = async || service.writer.ops.get("/readyz").await.status == 503;
        eventually("it is not ready", is_not_ready).await;
        service.writer.until_it_logs("deleted or replaced").await;
    }
}

#[tokio::test]
async fn what_a_deleted_write_ahead_log_held_is_saved() {
    let mut service = Topology::Single.start().await;
    service.alias("a").await;

    fs::remove_file(service.sqlite_file().with_extension("db-wal")).unwrap();

    service.writer.until_it_logs("deleted or replaced").await;
    service.writer.process.kill();
    service.restart_writer().await;
    assert_eq!(service.follow("a").await.unwrap(), URL);
}

/// A service that made one link and then ended. A killed server leaves its last writes in the
/// write-ahead log, and a stopped one leaves no such log.
async fn ended_with_a_link(is_killed: bool) -> Service {
    let mut service = Topology::Single.start().await;
    service.alias("a").await;
    if is_killed {
        service.writer.process.kill();
    } else {
        assert!(service.writer.stop().success());
    }
    service
}

/// A limit on the size of files stands in for the disk: no write past 16 KiB succeeds.
#[tokio::test]
async fn on_a_full_disk_it_starts_and_reads_and_refuses_writes() {
    for is_killed in [false, true] {
        let service = ended_with_a_link(is_killed).await;

        let full = Node::of(binary_after("trap '' XFSZ && ulimit -f 32", "shortener"));
        let node = full
            .args(&["serve", "--database-url", &service.database_url()])
            .with_admin_key()
            .start()
            .await;

        assert_eq!(node.public.get("/a").await.redirect(), (301, Some(URL)));
        assert!(node.admin().get("/api/export").await.expect(200).mentions(URL));
        assert_eq!(create(&node.admin(), "b", json!({})).await.problem(), (503, "unavailable"));
    }
}

#[tokio::test]
async fn a_read_only_folder_can_be_exported_and_backed_up() {
    for is_killed in [false, true] {
        let service = ended_with_a_link(is_killed).await;
        let (folder, elsewhere) = (service.writer.process.folder(), TempDir::new().unwrap());
        let set_mode =
            |path: &Path, mode| fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
        for entry in fs::read_dir(folder).unwrap() {
            set_mode(&entry.unwrap().path(), 0o444);
        }
        set_mode(folder, 0o555);
        let run = |words: &str| {
            let mut command = bound_by_file_modes();
            output_of(
                command.args(words.split(' ')).args(["--database-url", &service.database_url()]),
            )
        };
        let copy = elsewhere.path().join("copy.db");

        let outcomes =
            ["export", &format!("backup {}", copy.display()), "add example.com"].map(run);

        set_mode(folder, 0o755);
        let [export, backup, add] = outcomes;
        assert!(export.unwrap().contains(URL) && add.is_err());
        backup.unwrap();
        let url = format!("sqlite:{}", copy.display());
        assert!(
            output_of(binary("shortener").args(["export", "--database-url", &url]))
                .unwrap()
                .contains(URL)
        );
    }
}

/// A `shortener` command that must obey file modes. Root would write to any file, unless it gives
/// up that capability.
fn bound_by_file_modes() -> Command {
    let command = binary("shortener");
    if !rustix::process::geteuid().is_root() {
        return command;
    }
    let mut bound = Command::new("setpriv");
    bound.args(["--bounding-set", "-dac_override"]).arg(command.get_program());
    bound
}

#[tokio::test]
async fn a_file_whose_migration_differs_from_this_releases_is_refused() {
    let service = Topology::Single.start().await;
    service.execute("UPDATE refinery_schema_history SET checksum = '1' WHERE version = 2");

    let output = service.command("migrate").output().unwrap();

    assert!(!output.status.success());
    assert!(String::from_utf8_lossy(&output.stderr).contains("V2__links"), "{output:?}");
}
