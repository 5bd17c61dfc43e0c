//! Links that start or expire at a set time.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::json;
use testkit::eventually;

use crate::support::service::{Topology, URL, codes};

on_both_topologies!(
    a_cached_link_starts_and_stops_on_time,
    an_offset_is_kept_as_utc_and_null_clears_an_expiry,
    the_status_that_a_link_shows_is_the_one_that_lists_it,
);

async fn a_cached_link_starts_and_stops_on_time(topology: Topology) {
    let service = topology.start().await;
    let second = Timestamp::from_second(Timestamp::now().as_second()).unwrap();
    let boundary = second + Duration::from_millis(3_500);
    service.alias_with("ends", json!({ "expires_at": boundary })).await;
    service.alias_with("starts", json!({ "starts_at": boundary })).await;

    let is_long_past = async || {
        let asked = Timestamp::now();
        let replies = [service.visitor.get("/ends").await, service.visitor.get("/starts").await];
        let statuses = replies.each_ref().map(|reply| reply.status);
        if asked >= boundary {
            assert_eq!(statuses, [410, 301]);
            assert!(replies[0].text.contains("has expired"));
        } else if Timestamp::now() < boundary {
            assert_eq!(statuses, [301, 404]);
            let age = replies[0].header("cache-control").unwrap().strip_prefix("private, max-age=");
            assert!(asked + Duration::from_secs(age.unwrap().parse().unwrap()) <= boundary);
        }
        asked > boundary + Duration::from_millis(200)
    };
    eventually("the time has passed", is_long_past).await;
}

async fn an_offset_is_kept_as_utc_and_null_clears_an_expiry(topology: Topology) {
    let service = topology.start().await;
    let link = service.alias_with("a", json!({ "expires_at": "2031-03-01T12:00:00+03:00" })).await;
    assert_eq!(link["expires_at"], "2031-03-01T09:00:00Z");

    service
        .admin
        .patch("/urls/a", json!({ "expires_at": "2020-01-01T00:00:00Z" }))
        .await
        .expect(200);
    service.until_visit_gets("a", 410).await;

    let cleared = service.admin.patch("/urls/a", json!({ "expires_at": null })).await.expect(200);
    assert_eq!((&cleared.json["expires_at"], &*cleared.string("status")), (&json!(null), "active"));
    service.until_visit_gets("a", 301).await;
}

async fn the_status_that_a_link_shows_is_the_one_that_lists_it(topology: Topology) {
    let service = topology.start().await;
    let (past, future) = ("2020-01-01T00:00:00Z", "2999-01-01T00:00:00Z");
    let expected = [
        ("active", json!({ "starts_at": past, "expires_at": future, "max_visits": 2 })),
        ("scheduled", json!({ "starts_at": future })),
        ("expired", json!({ "expires_at": past })),
        ("used_up", json!({})),
        ("disabled", json!({ "expires_at": past, "status": "disabled" })),
        ("blocked", json!({ "status": "blocked" })),
    ];
    for (status, changes) in &expected {
        service.alias_with(status, json!({ "max_visits": 1 })).await;
        assert_eq!(service.follow(status).await.as_deref(), Some(URL));
        service.admin.patch(&format!("/urls/{status}"), changes.clone()).await.expect(200);
    }

    for (status, _) in expected {
        assert_eq!(service.admin.get(&format!("/urls/{status}")).await.string("status"), status);
        assert_eq!(codes(&service.admin, &format!("status={status}")).await, [status]);
    }
}
