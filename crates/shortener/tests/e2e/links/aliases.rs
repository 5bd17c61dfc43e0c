//! Aliases: which are accepted, which count as taken, and who wins a race for one.

use futures_util::future::join_all;
use serde_json::{Value, json};
use testkit::{Client, Reply};

use crate::support::service::{BASE_URL, Topology, encoded};

on_both_topologies!(
    aliases_are_stored_taken_and_visited_as_the_cases_say,
    refused_aliases_name_their_fault,
    an_alias_cannot_catch_visits_meant_for_another_owner,
    a_generated_code_does_not_answer_in_another_case,
    of_twenty_racing_creates_of_one_alias_one_wins,
    of_two_owners_racing_for_near_spellings_one_wins,
);

fn cases(kind: &str) -> Vec<Value> {
    let all: Value = serde_json::from_str(include_str!("../cases/aliases.json")).unwrap();
    let cases = all[kind].as_array().unwrap().clone();
    assert!(!cases.is_empty());
    cases
}

fn destination_of(code: &str) -> String {
    format!("https://example.com/?for={}", encoded(code))
}

async fn claim(client: &Client, alias: &str) -> Reply {
    client.post("/shorten", json!({ "url": destination_of(alias), "alias": alias })).await
}

async fn aliases_are_stored_taken_and_visited_as_the_cases_say(topology: Topology) {
    let service = topology.start().await;
    for case in cases("accepted") {
        let code = case["code"].as_str().unwrap();
        let body = json!({ "url": destination_of(code), "alias": case["alias"] });
        let made = service.admin.post("/shorten", body).await.expect(201);

        assert_eq!(made.string("code"), code);
        let printed = made.string("short_url").replace(&format!("{BASE_URL}/"), "");
        assert_eq!(service.follow(&printed).await, Some(destination_of(code)));
        assert_eq!(service.admin.get(made.header("location").unwrap()).await.json, made.json);
    }
    for alias in cases("taken") {
        let reply = claim(&service.admin, alias.as_str().unwrap()).await;
        assert_eq!(reply.problem(), (409, "alias_taken"), "{alias}");
    }
    for case in cases("visits") {
        let destination = case["code"].as_str().map(destination_of);
        let status = if destination.is_some() { 301 } else { 404 };
        let reply = service.visitor.get(case["path"].as_str().unwrap()).await;
        assert_eq!(reply.redirect(), (status, destination.as_deref()), "{case}");
    }
    assert_eq!(service.follow("FAQ(OLD)").await, Some(destination_of("faq(old)")));
}

async fn refused_aliases_name_their_fault(topology: Topology) {
    let service = topology.start().await;
    for alias in cases("refused") {
        let reply = claim(&service.admin, alias.as_str().unwrap()).await;

        assert_eq!(reply.problem(), (422, "invalid_alias"), "{alias}");
        assert_eq!(reply.json["field"], "alias");
    }
}

async fn an_alias_cannot_catch_visits_meant_for_another_owner(topology: Topology) {
    let service = topology.start().await;
    let (owner, rival) = (service.user("a", "member").await, service.user("b", "member").await);
    let generated = owner.shorten("https://example.com/").await;
    for alias in ["menu", "SummerFair", "faq(old)", "Sale!"] {
        claim(&owner, alias).await.expect(201);
    }

    let near_misses = [
        "menu.",
        "Menu).",
        "summerfair",
        "SummerFair!",
        "Faq(old",
        "faq(old",
        "Sale",
        "sale!",
        &format!("{generated})"),
    ];
    for alias in near_misses {
        assert_eq!(claim(&rival, alias).await.problem(), (409, "alias_taken"), "{alias}");
        claim(&owner, alias).await.expect(201);
    }
    claim(&rival, "menu2").await.expect(201);
}

async fn a_generated_code_does_not_answer_in_another_case(topology: Topology) {
    let service = topology.start().await;
    // About one code in fifty has no capital letter, and only such a code could be reached by
    // lower-casing a visit's path.
    let links = vec![json!({ "url": "https://example.com/" }); 1_000];
    let batch = service.admin.post("/shorten/batch", json!({ "links": links })).await.json;
    let codes = batch["results"].as_array().unwrap().iter().map(|r| r["link"]["code"].as_str());
    let is_lower = |code: &&str| *code == code.to_lowercase() && *code != code.to_uppercase();
    let code = codes.flatten().find(is_lower).unwrap();

    assert!(service.follow(&format!("{code}.")).await.is_some());
    assert_eq!(service.follow(&code.to_uppercase()).await, None);
}

async fn of_twenty_racing_creates_of_one_alias_one_wins(topology: Topology) {
    let service = topology.start().await;
    let body = |racer| json!({ "url": format!("https://example.com/{racer}"), "alias": "prize" });

    let replies = join_all((0..20).map(|racer| service.admin.post("/shorten", body(racer)))).await;

    let (won, lost): (Vec<_>, Vec<_>) = replies.iter().partition(|reply| reply.status == 201);
    assert_eq!(won.len(), 1);
    assert!(lost.iter().all(|reply| reply.problem() == (409, "alias_taken")));
    assert_eq!(service.follow("prize").await, Some(won[0].string("url")));
}

async fn of_two_owners_racing_for_near_spellings_one_wins(topology: Topology) {
    let service = topology.start().await;
    let (ann, bob) = (service.user("ann", "member").await, service.user("bob", "member").await);

    for round in 0..20 {
        let claim = async |client, alias: String| {
            crate::support::service::create(client, &alias, json!({})).await.status
        };
        let statuses =
            tokio::join!(claim(&ann, format!("Menu{round}")), claim(&bob, format!("menu{round}!")));
        assert!(matches!(statuses, (201, 409) | (409, 201)), "{statuses:?}");
    }
}
