//! Jobs, as an admin and Prometheus see them.

use serde_json::{Value, json};
use testkit::eventually;

use crate::support::browser::Browser;
use crate::support::service::{Service, Topology, codes};

on_both_topologies!(
    a_failing_job_is_shown_as_stuck_and_finishes_once_the_cause_is_gone,
    a_takedown_waits_for_its_second_pass_and_only_admins_see_that,
    a_job_of_a_later_release_is_kept_and_holds_up_no_other,
);

async fn jobs(service: &Service) -> Value {
    service.admin.get("/api/jobs").await.expect(200).json["jobs"].take()
}

async fn until_stuck_jobs_number(service: &Service, count: u64) {
    let metric = async || service.writer.metric("shortener_jobs", &[r#"status="stuck""#]).await;
    eventually("the metric counts the stuck jobs", async || metric().await == count).await;
}

async fn a_failing_job_is_shown_as_stuck_and_finishes_once_the_cause_is_gone(topology: Topology) {
    let service = topology.start().await;
    service.alias_with("a", json!({ "tags": ["<i>old"] })).await;
    service.execute(r#"UPDATE links SET options = '{"from_a_later_release": 1}'"#);

    service.admin.patch("/api/tags/%3Ci%3Eold", json!({ "name": "new" })).await.expect(202);

    until_stuck_jobs_number(&service, 1).await;
    let job = jobs(&service).await[0].take();
    assert_eq!((&job["kind"], &job["status"]), (&json!("rename_tag"), &json!("stuck")));
    assert_eq!(job["description"], "Rename the tag “<i>old” to “new” on all links");
    // With no back-off there would have been thousands of attempts by now.
    assert!((5..12).contains(&job["attempts"].as_u64().unwrap()), "{job}");
    assert!(job["last_error"].as_str().unwrap().contains("from_a_later_release"), "{job}");
    let page = Browser::of(&service, "admin").await.page("/_/jobs").await;
    assert!(page.contains(">Stuck<") && page.contains("from_a_later_release"), "{page}");
    assert!(!page.contains("<i>old"), "{page}");

    service.execute("UPDATE links SET options = NULL");

    until_stuck_jobs_number(&service, 0).await;
    assert_eq!(jobs(&service).await, json!([]));
    assert_eq!(codes(&service.admin, "tag=new").await, ["a"]);
}

async fn a_takedown_waits_for_its_second_pass_and_only_admins_see_that(topology: Topology) {
    let service = topology.start().await;
    service.alias("a").await;
    let editor = service.user("eve", "editor").await;

    for host in ["example.com", "example.org"] {
        service.admin.post("/api/takedowns", json!({ "host": host })).await.expect(201);
    }

    let first = service.admin.get("/api/jobs?limit=1").await.expect(200);
    let rest = format!("/api/jobs?cursor={}", first.string("next_cursor"));
    let rest = service.admin.get(&rest).await.expect(200);
    assert_eq!(first.each("jobs", "description"), ["Block the links of takedown 2"]);
    assert_eq!(rest.each("jobs", "description"), ["Block the links of takedown 1"]);
    let job = &rest.json["jobs"][0];
    let state = ["status", "links", "attempts", "last_error"].map(|field| job[field].clone());
    assert_eq!(state, [json!("waiting"), json!(1), json!(0), Value::Null]);
    editor.get("/api/jobs").await.expect(403);
    service.anonymous.get("/api/jobs").await.expect(401);
    Browser::of(&service, "eve").await.0.get("/_/jobs").await.expect(403);
}

async fn a_job_of_a_later_release_is_kept_and_holds_up_no_other(topology: Topology) {
    let service = topology.start().await;
    service.alias_with("a", json!({ "tags": ["old"] })).await;
    service.execute("INSERT INTO sweeps (task, due_at) SELECT 'teleport', created_at FROM users");

    service.admin.delete("/api/tags/old").await.expect(204);

    let job = jobs(&service).await[0].take();
    assert_eq!((&job["kind"], &job["created_at"]), (&json!("teleport"), &Value::Null));
    assert!(job["last_error"].as_str().unwrap().contains("teleport"), "{job}");
}
