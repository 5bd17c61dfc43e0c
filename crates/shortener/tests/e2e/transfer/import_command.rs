//! Importing with `shortener import`.

use std::fmt::Write;
use std::fs;
use std::process::{Output, Stdio};

use serde_json::Value;
use tempfile::NamedTempFile;
use testkit::{eventually, output_of};

use crate::support::service::{BASE_URL, Service, Topology, URL, codes, import};

on_both_topologies!(
    new_short_links_go_to_standard_output_and_failures_to_standard_error,
    an_import_that_was_killed_is_finished_by_running_it_again,
);

fn piped(service: &Service, words: &str, text: &str) -> (Option<i32>, String, String) {
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, text).unwrap();
    let Output { status, stdout, stderr } =
        service.command(words).stdin(file.reopen().unwrap()).output().unwrap();
    (status.code(), String::from_utf8(stdout).unwrap(), String::from_utf8(stderr).unwrap())
}

async fn new_short_links_go_to_standard_output_and_failures_to_standard_error(topology: Topology) {
    let service = topology.start().await;
    let list = format!("{URL}\nnonsense\n{URL}\n");

    let (status, table, errors) = piped(&service, "import - --tag moved", &list);

    let code = codes(&service.admin, "tag=moved").await.concat();
    assert_eq!(
        table,
        format!("url,short_url\n{}", format!("\"{URL}\",\"{BASE_URL}/{code}\"\n").repeat(2))
    );
    assert!(
        errors.starts_with("Row 2: `url` is not")
            && errors.contains("1 created, 1 unchanged, 1 failed."),
        "{errors}"
    );
    assert_eq!(status, Some(1));
    let report: Value =
        serde_json::from_str(&piped(&service, "import - --tag moved --json", &list).1).unwrap();
    assert_eq!(report, import(&service.admin, "tag=moved", list).await);

    let dated = format!("url,code,date\n{URL},a,1/2/2024");
    assert!(piped(&service, "import -", &dated).2.contains("Set --date-order to dmy or mdy."));
    let (status, counts, _) = piped(&service, "import - --date-order mdy", &dated);
    assert_eq!((status, &*counts), (Some(0), "1 created, 0 unchanged, 0 failed.\n"));
}

async fn an_import_that_was_killed_is_finished_by_running_it_again(topology: Topology) {
    const ROWS: usize = 10_000;
    let (service, file) = (topology.start().await, NamedTempFile::new().unwrap());
    let mut text = String::new();
    for number in 0..ROWS {
        writeln!(text, "{URL}/{number}").unwrap();
    }
    fs::write(&file, text).unwrap();
    let words = format!("import {} --json", file.path().display());

    // Nothing reads the command's output, so it blocks after its first batch.
    let mut first = service.command(&words).stdout(Stdio::piped()).spawn().unwrap();
    eventually("a batch is in", async || !codes(&service.admin, "").await.is_empty()).await;
    first.kill().and_then(|()| first.wait()).unwrap();
    let report: Value =
        serde_json::from_str(&output_of(&mut service.command(&words)).unwrap()).unwrap();

    assert!(report["created"] != 0 && report["unchanged"] != 0, "{}", report["created"]);
    assert_eq!(output_of(&mut service.command("export --json")).unwrap().lines().count(), ROWS);
}
