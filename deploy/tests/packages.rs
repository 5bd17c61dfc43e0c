//! The `.deb` and the tarball are built, installed and run.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;
use testkit::{ADMIN_KEY, Node, binary};

use crate::{deploy_file, run, tool};

const URL: &str = "https://example.com/a";

#[tokio::test]
async fn the_deb_and_the_tarball_each_shorten_and_redirect() {
    let output = TempDir::new().unwrap();
    let binaries = Path::new(binary("shortener").get_program()).with_file_name("");
    run(Command::new(deploy_file("package/build")).arg(binaries).arg(output.path()));
    let file = |extension: &str| {
        let mut files = fs::read_dir(&output).unwrap().map(|entry| entry.unwrap().path());
        files.find(|file| file.extension().is_some_and(|found| found == extension)).unwrap()
    };

    check_deb(&file("deb")).await;

    let prefix = TempDir::new().unwrap();
    run(tool("tar").arg("-xf").arg(file("gz")).arg("--strip-components=1").current_dir(&prefix));
    shorten_and_follow(prefix.path().join("bin/shortener"), "serve", ADMIN_KEY).await;
    for tier in ["shortener-write", "redirect-read"] {
        assert!(
            run(Command::new(prefix.path().join("bin").join(tier)).arg("--version"))
                .starts_with(tier)
        );
    }
}

async fn check_deb(deb: &Path) {
    let folder = TempDir::new().unwrap();
    let root = folder.path();
    fs::create_dir_all(root.join("var/lib/dpkg")).unwrap();
    let dpkg = || {
        let mut dpkg = tool("dpkg");
        dpkg.arg("--root").arg(root).arg("--log").arg(root.join("log"));
        dpkg.arg("--force-not-root")
            .arg("--force-script-chrootless")
            .args(["--force-depends", "--force-bad-path"]);
        dpkg
    };
    run(dpkg().arg("--install").arg(deb));

    let secrets = root.join("etc/shortener/secrets.env");
    assert_eq!(secrets.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    let line = fs::read_to_string(&secrets).unwrap();
    let unit = fs::read_to_string(root.join("usr/lib/systemd/system/shortener.service")).unwrap();
    assert!(unit.contains("EnvironmentFile=-/etc/shortener/secrets.env"));
    let start = unit.lines().find_map(|line| line.strip_prefix("ExecStart=")).unwrap();
    let (program, argument) = start.split_once(' ').unwrap();
    let key = line.trim().strip_prefix("SHORTENER_ADMIN_KEY=").unwrap();
    shorten_and_follow(root.join("usr/bin").join(program), argument, key).await;

    let complete = r#"source "$0"; COMP_WORDS=(shortener bac); COMP_CWORD=1
                      _shortener shortener bac shortener; echo "$COMPREPLY""#;
    let script = root.join("usr/share/bash-completion/completions/shortener");
    assert_eq!(run(tool("bash").args(["-c", complete]).arg(script)), "backup");

    run(dpkg().arg("--install").arg(deb));
    assert_eq!(fs::read_to_string(&secrets).unwrap(), line, "an upgrade keeps the key");
    run(dpkg().args(["--purge", "shortener"]));
    assert!(!root.join("etc/shortener").exists() && !root.join("usr/bin").exists());
}

async fn shorten_and_follow(program: PathBuf, argument: &str, key: &str) {
    let mut command = Command::new(program);
    command.arg(argument).env_clear().env("SHORTENER_ADMIN_KEY", key);
    let node = Node::of(command).start().await;

    let code = node.public.with_key(key).shorten(URL).await;

    assert_eq!(node.public.get(&format!("/{code}")).await.redirect(), (301, Some(URL)));
}
