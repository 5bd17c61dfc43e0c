//! An import's time and memory are proportional to the size of its file, and it has only its
//! sender's rights.

use std::fmt::Write;
use std::fs;

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::json;
use tempfile::TempDir;
use testkit::binary_after;

use crate::support::browser::Browser;
use crate::support::service::{Topology, URL, import};

on_both_topologies!(
    many_rows_with_one_url_are_imported_and_recognised_on_a_second_run,
    importing_again_with_a_tag_doubles_no_row,
);

/// Imports this file as a dry run, asserts that the command ends by itself within 512 MiB of data
/// and 20 s of processor time, and returns its standard error.
#[track_caller]
fn survives(folder: &TempDir, file: &str) -> String {
    fs::write(folder.path().join("file"), file).unwrap();
    let mut command = binary_after("ulimit -d 524288 && ulimit -t 20", "shortener");
    let output =
        command.args(["import", "file", "--dry-run"]).current_dir(folder).output().unwrap();
    let message = String::from_utf8_lossy(&output.stderr).into_owned();
    let has_ended_well =
        matches!(output.status.code(), Some(0 | 1)) && !message.contains("panicked");
    assert!(has_ended_well, "{}: {message:.300} on {file:.300}", output.status);
    message
}

fn with_a_database() -> TempDir {
    let folder = TempDir::new().unwrap();
    testkit::output_of(testkit::binary("shortener").arg("migrate").current_dir(&folder)).unwrap();
    folder
}

#[test]
fn json_with_countless_keys_is_refused_by_its_cause() {
    let keys: Vec<_> = (0..50_000).map(|number| format!(r#""k{number}":1"#)).collect();
    let nested = format!(r#"[{{"url":"{URL}","{}":{{{}}}}}]"#, "k".repeat(100_000), keys.join(","));
    let repeated = format!(r#"[{{"url":"{URL}"{}}}]"#, r#","title":"a""#.repeat(4_000));
    let folder = with_a_database();

    for file in [nested, repeated] {
        let message = survives(&folder, &file);
        assert!(message.contains("500") || message.contains("twice"), "{message:.300}");
    }
}

/// Quadratic work shows where a short piece is repeated, so each file is a few pieces, each many times over.
#[test]
fn no_file_of_repeated_pieces_exhausts_memory_or_time() {
    const STARTS: &[&str] = &[
        "",
        "[",
        "[{",
        "{\"links\":{",
        "{\"url\":\"a.example\",",
        "url,title,tags\n",
        "url;rules\na.example;",
    ];
    const PIECES: &[&str] = &[
        "\"k#\":1,",
        "\"k#\":{",
        "\"url\":\"a.example\",",
        "\"tags\":[\"#\"],",
        "{\"url\":\"a.example\",\"k#\":1},",
        "{}\n",
        "[",
        "{",
        "}",
        "\"",
        "\"\"",
        "k",
        "k#,",
        ",",
        ";",
        "\t",
        "\n",
        "\r",
        " ",
        "|",
        "(",
        "&amp;",
        "é",
        "1/2/",
        "a.example/#\n",
        "a.example,#\n",
        "https://",
    ];
    const ENDS: &[&str] = &["", "\"z\":1}", "\"z\":1}]", "{}]", "\na.example"];
    let (folder, mut rng) = (with_a_database(), StdRng::seed_from_u64(1));

    for _ in 0..60 {
        let mut file = (*STARTS.choose(&mut rng).unwrap()).to_owned();
        for _ in 0..rng.random_range(1..4) {
            let piece = PIECES.choose(&mut rng).unwrap();
            let bytes = [1, 100, 4_000, 200_000].choose(&mut rng).unwrap();
            file.extend(
                (0..=bytes / piece.len()).map(|number| piece.replace('#', &number.to_string())),
            );
        }
        survives(&folder, &(file + ENDS.choose(&mut rng).unwrap()));
    }
}

async fn many_rows_with_one_url_are_imported_and_recognised_on_a_second_run(topology: Topology) {
    let service = topology.start().await;
    let mut file = "url,title\n".to_owned();
    (0..20_000).for_each(|number| writeln!(file, "{URL},Title {number}").unwrap());

    assert_eq!(import(&service.admin, "", file.clone()).await["created"], 20_000);
    assert_eq!(import(&service.admin, "", file).await["unchanged"], 20_000);
}

async fn importing_again_with_a_tag_doubles_no_row(topology: Topology) {
    let service = topology.start().await;
    let file = format!("url,tags\n{URL},news\n{URL}/b,");
    import(&service.admin, "", file.clone()).await;

    let report = import(&service.admin, "tag=moved", file).await;

    assert_eq!((&report["created"], &report["unchanged"]), (&json!(0), &json!(2)));
    assert!(report["notes"].to_string().contains("keep their tags"));
}

#[tokio::test]
async fn an_import_from_the_web_app_stops_when_its_sign_in_ends() {
    const ROWS: i64 = 40_000;
    let service = Topology::Single.start().await;
    let browser = Browser::of(&service, "admin").await;
    let file: Vec<_> = (0..ROWS).map(|number| format!("{URL}/{number}")).collect();
    let send = async |seal: &str| {
        let part = |name, text: &str| {
            format!("--B\r\nContent-Disposition: form-data; name={name}\r\n\r\n{text}\r\n")
        };
        let form =
            part("\"seal\"", seal) + &part("\"file\"; filename=\"a\"", &file.join("\n")) + "--B--";
        browser.0.post_raw("/_/import", "multipart/form-data; boundary=B", form).await
    };
    let preview = send("").await.expect(200).text;
    let seal = preview.split_once(r#"name="seal" value=""#).unwrap().1.split('"').next().unwrap();
    service
        .execute("CREATE TRIGGER sign_out AFTER INSERT ON links BEGIN DELETE FROM sign_ins; END");

    assert_ne!(send(seal).await.status, 200);

    let stored = service.count("SELECT count(*) FROM links");
    assert!((1..ROWS).contains(&stored), "{stored}");
}
