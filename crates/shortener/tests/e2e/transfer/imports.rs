//! Importing through the API, including the sample exports of other shorteners in `cases/imports`.

use std::fmt::Write;
use std::fs;

use serde_json::{Value, json};

use crate::support::service::{BASE_URL, Topology, URL, codes, create, encoded, import};

on_both_topologies!(
    every_sample_gives_its_links_and_a_second_run_changes_nothing,
    shlinks_api_brings_times_limits_and_domains_along,
    rows_with_no_code_get_one_each_and_the_same_one_again,
    a_dry_run_predicts_the_report_and_stores_nothing,
    a_member_imports_only_for_themselves_and_bypasses_no_check,
    an_ambiguous_file_is_refused_before_any_row_is_stored,
);

fn sample(name: &str) -> Vec<u8> {
    fs::read(format!("{}/tests/e2e/cases/imports/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

/// A report's numbers of created and unchanged links, and its list of failed rows.
fn counts(report: &Value) -> Value {
    let failed: Vec<_> =
        report["failed"].as_array().unwrap().iter().map(|row| &row["row"]).collect();
    json!([report["created"], report["unchanged"], failed])
}

async fn every_sample_gives_its_links_and_a_second_run_changes_nothing(topology: Topology) {
    let service = topology.start().await;
    let cases: Vec<Value> = serde_json::from_str(include_str!("../cases/imports.json")).unwrap();
    for case in cases {
        let (name, links) = (case["file"].as_str().unwrap(), case["links"].as_array().unwrap());
        let failed = case.get("failed_rows").cloned().unwrap_or(json!([]));

        assert_eq!(
            counts(&import(&service.admin, "", sample(name)).await),
            json!([links.len(), 0, failed]),
            "{name}"
        );
        assert_eq!(
            counts(&import(&service.admin, "", sample(name)).await),
            json!([0, links.len(), failed]),
            "{name}"
        );

        for expected in links {
            let mut link = service
                .admin
                .get(&format!("/urls/{}", encoded(expected["code"].as_str().unwrap())))
                .await
                .json;
            link["tags"].as_array_mut().unwrap().sort_by_key(ToString::to_string);
            for (field, value) in expected.as_object().unwrap() {
                assert_eq!(&link[field], value, "{field} in {name}");
            }
            assert_eq!(link["forward_query"], name.starts_with("shlink"), "{name}");
        }
    }
    // Later clicks add to the imported ones.
    service.person().get("/y1").await.expect(301);
    service.until_counted("y1", 1_201).await;
    assert_eq!(codes(&service.admin, "sort=clicks&limit=2").await, ["y1", "aB3"]);
}

async fn shlinks_api_brings_times_limits_and_domains_along(topology: Topology) {
    let service = topology.start_with(&[("DOMAINS", "go.example")]).await;

    let report = import(&service.admin, "tag=moved", sample("shlink-api.json")).await;

    assert_eq!(counts(&report), json!([2, 0, []]));
    assert_eq!(
        report["notes"],
        json!(["Links arrive without their redirect rules, which the file does not hold (row 2)."])
    );
    let link = service.admin.get("/urls/promo?domain=go.example").await.json;
    let fields =
        ["created_at", "starts_at", "expires_at", "clicks", "visits_left", "tags", "forward_query"];
    assert_eq!(
        Value::from(fields.map(|field| link[field].clone())),
        json!([
            "2024-01-02T02:04:05Z",
            "2024-02-01T00:00:00Z",
            "2999-01-01T00:00:00Z",
            7,
            1,
            ["a,b", "moved"],
            false
        ])
    );
    let visitor = service.curl().with_header("host", "go.example");
    assert_eq!(
        visitor.get("/Promo?a=1").await.redirect(),
        (301, Some("https://example.com/other?a=1"))
    );
    assert_eq!(
        [visitor.get("/promo").await.status, visitor.get("/promo").await.status],
        [301, 410]
    );
}

async fn rows_with_no_code_get_one_each_and_the_same_one_again(topology: Topology) {
    let service = topology.start().await;
    let file = format!(
        "url,title,tags,external id,expires\n{URL},,,,\n{URL},B,x|y,7,2001-01-01\n{URL},,,,\n"
    );

    let first = import(&service.admin, "", file.clone()).await;

    assert_eq!(counts(&first), json!([2, 1, []]));
    let short = |at: usize| {
        first["links"][at]["short_url"].as_str().unwrap().strip_prefix(BASE_URL).unwrap()
    };
    assert!(short(0) == short(2) && short(0) != short(1));
    assert_eq!((&first["links"][2]["row"], &first["links"][2]["url"]), (&json!(4), &json!(URL)));
    assert_eq!(service.visitor.get(short(0)).await.redirect(), (301, Some(URL)));
    let second = import(&service.admin, "", file.clone()).await;
    assert_eq!((counts(&second), &second["links"]), (json!([0, 3, []]), &first["links"]));
    service
        .admin
        .patch(&format!("/urls{}", short(0)), json!({ "status": "disabled" }))
        .await
        .expect(200);
    assert_eq!(counts(&import(&service.admin, "", URL).await), json!([1, 0, []]));
    service.user("other", "member").await;
    assert_eq!(counts(&import(&service.admin, "owner=other", file).await), json!([2, 1, []]));
}

async fn a_dry_run_predicts_the_report_and_stores_nothing(topology: Topology) {
    let service = topology.start().await;
    for alias in ["same", "taken", "deleted"] {
        service.alias(alias).await;
    }
    service.admin.delete("/urls/deleted").await.expect(204);
    let mut file =
        format!("url,code\n{URL},same\nb.example,taken\n{URL},deleted\nfirst.example,\n");
    // These rows are enough to put the repeats below into a later batch.
    for number in 0..4_100 {
        writeln!(file, "example.org/{number},c{number}").unwrap();
    }
    file += "example.org/0,c0\nb.example,c1\nfirst.example,\nexample.org/2,\n";

    let dry_run = import(&service.admin, "dry_run=true", file.clone()).await;
    assert_eq!(codes(&service.admin, "").await, ["taken", "same"]);
    let done = import(&service.admin, "", file).await;

    assert_eq!(counts(&done), json!([4_101, 4, [3, 4, 4_107]]));
    assert_eq!((counts(&dry_run), &dry_run["failed"]), (counts(&done), &done["failed"]));
    assert_eq!(dry_run["links"][0]["short_url"], Value::Null);
    assert_eq!(service.follow("taken").await.as_deref(), Some(URL));
}

async fn a_member_imports_only_for_themselves_and_bypasses_no_check(topology: Topology) {
    let service = topology.start().await;
    let member = service.user("desk", "member").await;
    create(&service.admin, "promo", json!({})).await.expect(201);
    service.admin.post("/api/takedowns", json!({ "host": "bad.example" })).await.expect(201);
    let expensive_hash =
        format!("$argon2id$v=19$m=4000000,t=2,p=1${}${}", "A".repeat(22), "A".repeat(43));
    let rows = [
        json!({ "code": "mine", "url": URL, "owner": "admin", "is_alias": true, "created": "9000-01-01" }),
        json!({ "code": "promo", "url": URL }),
        json!({ "code": "Promo", "url": URL, "is_alias": false }),
        json!({ "code": "a", "url": "https://bad.example/" }),
        json!({ "code": "b", "url": URL, "ios": "https://bad.example/" }),
        json!({ "code": "c", "url": URL, "password_hash": expensive_hash }),
    ];

    let report = import(&member, "", rows.map(|row| row.to_string()).join("\n")).await;

    let errors: Vec<_> =
        report["failed"].as_array().unwrap().iter().map(|row| &row["error"]).collect();
    assert_eq!(
        errors,
        ["alias_taken", "alias_taken", "blocked_url", "blocked_url", "invalid_field"]
    );
    create(&member, "later", json!({})).await.expect(201);
    assert_eq!(codes(&member, "").await, ["later", "mine"]);
    assert!(report["notes"][0].as_str().unwrap().starts_with("Links become yours"));
    member.post_raw("/api/import?owner=admin", "text/plain", URL).await.expect(403);
    service.anonymous.post_raw("/api/import", "text/plain", URL).await.expect(401);
}

async fn an_ambiguous_file_is_refused_before_any_row_is_stored(topology: Topology) {
    let service = topology.start().await;
    let file = format!(
        "url,code,created\n{}{URL},last,03/04/2024 10:00",
        format!("{URL},,\n").repeat(5_000)
    );

    let refusal = service.admin.post_raw("/api/import", "text/csv", file.clone()).await;

    assert_eq!(
        (refusal.problem(), &*refusal.string("field")),
        ((422, "invalid_field"), "date_order")
    );
    assert_eq!(codes(&service.admin, "").await, [""; 0]);
    import(&service.admin, "date_order=dmy&tz=Europe/Madrid", file).await;
    assert_eq!(service.admin.get("/urls/last").await.string("created_at"), "2024-04-03T08:00:00Z");
}

#[tokio::test]
async fn an_import_puts_nothing_into_redis() {
    let service = Topology::Split.start().await;
    service.alias("hot").await;

    import(&service.admin, "", sample("shlink.csv")).await;

    assert_eq!(service.redis().command(&["DBSIZE"]), "1");
    assert_eq!(service.follow("Ab3").await.as_deref(), Some("https://example.org/"));
}
