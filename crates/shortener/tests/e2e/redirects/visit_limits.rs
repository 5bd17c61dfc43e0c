//! Links that stop after `max_visits` visits.

use futures_util::future::join_all;
use serde_json::json;
use testkit::{BROWSER, Node, Postgres, Signal, eventually};

use crate::support::service::{Topology, URL, create, submit_password};

on_both_topologies!(
    fifty_visits_at_once_over_two_nodes_get_exactly_five_redirects,
    looking_at_a_one_time_link_neither_uses_it_nor_shows_where_it_leads,
    a_higher_limit_lets_more_through_and_an_alias_taken_again_starts_afresh,
);

async fn fifty_visits_at_once_over_two_nodes_get_exactly_five_redirects(topology: Topology) {
    let service = topology.start().await;
    let other = service.another_reader().await;
    service.alias_with("five", json!({ "max_visits": 5 })).await;
    let nodes = [service.person(), other.public.with_header("user-agent", BROWSER)];

    let replies = join_all(nodes.iter().cycle().take(50).map(|node| node.get("/five"))).await;

    let count = |answer| replies.iter().filter(|reply| reply.redirect() == answer).count();
    assert_eq!((count((301, Some(URL))), count((410, None))), (5, 45));
    assert!(replies.iter().all(|reply| reply.header("cache-control") == Some("no-store")));
    let link = service.until_counted("five", 5).await;
    assert_eq!((&link["status"], &link["visits_left"]), (&json!("used_up"), &json!(0)));
}

async fn looking_at_a_one_time_link_neither_uses_it_nor_shows_where_it_leads(topology: Topology) {
    let service = topology.start().await;
    service.alias_with("once", json!({ "max_visits": 1 })).await;
    let (person, agent) =
        (service.person(), |name| service.visitor.with_header("user-agent", name));
    let looks = [
        (person.clone(), "HEAD", "/once"),
        (person.clone(), "GET", "/once+"),
        (person.clone(), "POST", "/once+"),
        (person.with_header("sec-purpose", "prefetch;prerender"), "GET", "/once"),
        (person.with_header("purpose", "prefetch"), "GET", "/once"),
        (agent("Slackbot-LinkExpanding 1.0 (+https://api.slack.com/robots)"), "GET", "/once"),
        (agent("WhatsApp/2.23.20.0 A"), "GET", "/Once)."),
        (agent("WhatsApp/784941593 CFNetwork/3826.600.41 Darwin/24.6.0"), "GET", "/once"),
        (agent("Barracuda Sentinel (EE)"), "GET", "/once"),
        (service.visitor.clone(), "GET", "/once"),
    ];
    let all_get = async |status| {
        for (client, method, path) in &looks {
            let reply = client.send(method, path, None).await.expect(status);
            assert!(!reply.mentions("example.com"), "{method} {path}");
        }
    };

    all_get(200).await;

    // A person whose browser prefetched the link sees that page, and goes on by its button.
    assert!(person.get("/once+").await.text.contains(r#"<form method="post" action="/once">"#));
    assert_eq!(submit_password(&person, "/once", "").await.redirect(), (303, Some(URL)));
    all_get(410).await;
    service.until_counted("once", 1).await;
}

async fn a_higher_limit_lets_more_through_and_an_alias_taken_again_starts_afresh(
    topology: Topology,
) {
    let service = topology.start().await;
    service.alias_with("a", json!({ "max_visits": 1 })).await;
    let one_more_is_let_through = async || {
        let curl = service.visitor.with_header("user-agent", "curl/8.5.0");
        eventually("a visit is let through", async || curl.get("/a").await.status == 301).await;
        assert!(curl.get("/a").await.expect(410).text.contains("used up"));
    };
    one_more_is_let_through().await;

    let raised = service.admin.patch("/urls/a", json!({ "max_visits": 2 })).await;
    assert_eq!(raised.json["visits_left"], 1);
    one_more_is_let_through().await;

    service.admin.delete("/urls/a").await.expect(204);
    service.alias_with("a", json!({ "max_visits": 1 })).await;
    one_more_is_let_through().await;
}

#[tokio::test]
async fn without_the_primary_a_limited_link_gets_503_while_a_plain_one_goes_on() {
    let postgres = Postgres::start(&[]);
    postgres.query("CREATE ROLE shortener_redirect LOGIN");
    let database = postgres.new_database();
    let writer = Node::writer(&database.url()).with_admin_key().start().await;
    let reader = Node::reader(&database.url_as("shortener_redirect")).start().await;
    let person = reader.public.with_header("user-agent", BROWSER);
    for (alias, limit) in [("limited", Some(9)), ("plain", None)] {
        create(&writer.admin(), alias, json!({ "max_visits": limit })).await.expect(201);
        for _ in 0..2 {
            person.get(&format!("/{alias}")).await.expect(301);
        }
    }

    postgres.process.signal_all(Signal::STOP);
    let (limited, plain) = tokio::join!(person.get("/limited"), person.get("/plain"));
    postgres.process.signal_all(Signal::CONT);

    assert_eq!((limited.redirect(), limited.header("retry-after")), ((503, None), Some("1")));
    assert_eq!(plain.redirect(), (301, Some(URL)));
}
