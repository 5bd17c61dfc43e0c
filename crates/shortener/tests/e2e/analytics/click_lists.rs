//! Listing links by their clicks, with `sort=clicks` and `clicked_since`.

use std::cell::Cell;
use std::collections::HashMap;

use jiff::{Timestamp, ToSpan};
use serde_json::{Value, json};
use testkit::Client;

use crate::support::past_clicks::{PastClicks, click};
use crate::support::service::{Service, Topology, URL, codes};

on_both_topologies!(
    lists_by_clicks_are_the_same_for_few_links_and_for_many,
    a_late_batch_is_listed_by_when_it_was_counted,
    lists_follow_a_change_of_owner_even_while_a_batch_is_in_flight,
    a_poller_misses_no_click_while_batches_are_aggregated,
);

/// Reads pages of links until there are no more, or it has at least `min_links`.
async fn all_pages(client: &Client, query: &str, min_links: usize) -> Vec<Value> {
    let (mut links, mut cursor) = (Vec::new(), String::new());
    while links.len() < min_links {
        let page = client.get(&format!("/urls?{query}&cursor={cursor}")).await.expect(200).json;
        links.extend(page["links"].as_array().unwrap().iter().cloned());
        let Value::String(next) = &page["next_cursor"] else { break };
        cursor.clone_from(next);
    }
    links
}

async fn add_links(service: &Service, owner: &str, count: usize) {
    let links =
        json!({ "links": vec![json!({ "url": URL, "tags": ["all"], "owner": owner }); 1_000] });
    for _ in 0..count / 1_000 {
        service.admin.post("/shorten/batch", links.clone()).await.expect(200);
    }
}

async fn lists_by_clicks_are_the_same_for_few_links_and_for_many(topology: Topology) {
    let service = topology.start().await;
    let (member, past) = (service.user("member", "member").await, PastClicks::of(&service));
    // Past 10,000 links, the store uses another query, which must give the same answer.
    for (names, others) in [("abcdef", 0), ("ghijkl", 11_000)] {
        let start = Timestamp::now();
        add_links(&service, "member", others).await;
        let name = |place: usize| &names[place..=place];
        for place in 0..6 {
            let owner = if place == 2 { "admin" } else { "member" };
            let link = json!({ "url": URL, "alias": name(place), "tags": ["all"], "owner": owner });
            service.admin.post("/shorten", link).await.expect(201);
        }
        for (place, count) in [(1, 3), (2, 9), (0, 1), (3, 1)] {
            past.add(name(place), vec![click(start, "example.org"); count]).await;
        }

        let since = format!("clicked_since={start}");
        for (client, query, expected) in [
            (&service.admin, "sort=clicks", &[2, 1, 3, 0, 5, 4][..]),
            (&member, "sort=clicks", &[1, 3, 0, 5, 4]),
            (&member, "sort=clicks&tag=all&status=active&q=example", &[1, 3, 0, 5, 4]),
            (&service.admin, &since, &[1, 2, 0, 3]),
            (&member, &format!("{since}&tag=all&url={URL}"), &[1, 0, 3]),
        ] {
            let expected: Vec<_> = expected.iter().map(|&place| name(place)).collect();
            for limit in [1, 2, 4] {
                let links = all_pages(client, &format!("{query}&limit={limit}"), 6).await;
                let listed: Vec<_> =
                    links.iter().map(|link| link["code"].as_str().unwrap()).collect();
                let is_ours = |code: &&str| code.len() == 1;
                assert_eq!(
                    listed.into_iter().take_while(is_ours).collect::<Vec<_>>(),
                    expected,
                    "{query}"
                );
            }
        }
        for place in 0..6 {
            service.admin.delete(&format!("/urls/{}", name(place))).await.expect(204);
        }
    }
}

async fn lists_follow_a_change_of_owner_even_while_a_batch_is_in_flight(topology: Topology) {
    let service = topology.start().await;
    let (member, past) = (service.user("member", "member").await, PastClicks::of(&service));
    for code in ["counted", "on-its-way", "unclicked"] {
        service.alias(code).await;
    }
    let click = click(Timestamp::now(), "example.org");
    past.add("counted", vec![click.clone(); 2]).await;
    let on_its_way = past.batch("on-its-way", [click]).await;

    for code in ["counted", "on-its-way", "unclicked"] {
        service
            .admin
            .patch(&format!("/urls/{code}"), json!({ "owner": "member" }))
            .await
            .expect(200);
    }
    past.writer.append(&on_its_way).await.unwrap();

    assert!(service.until_counted("on-its-way", 1).await["last_clicked_at"].is_string());
    assert_eq!(codes(&member, "sort=clicks").await, ["counted", "on-its-way", "unclicked"]);
    assert_eq!(codes(&member, "clicked_since=2020-01-01").await, ["counted", "on-its-way"]);
    assert_eq!(codes(&service.admin, "sort=clicks&owner=admin").await, [""; 0]);
}

async fn a_late_batch_is_listed_by_when_it_was_counted(topology: Topology) {
    let service = topology.start().await;
    let past = PastClicks::of(&service);
    for code in ["late", "early", "prompt"] {
        service.alias(code).await;
    }
    // This click comes from a node whose clock is fast.
    past.add("early", [click(Timestamp::now() + 1.hour(), "example.org")]).await;
    let since =
        service.until_counted("early", 1).await["last_clicked_at"].as_str().unwrap().to_owned();

    past.add("prompt", [click(Timestamp::now(), "example.org")]).await;
    past.add("late", [click(Timestamp::now() - 5.hours(), "example.org")]).await;

    let listed = codes(&service.admin, &format!("clicked_since={since}")).await;
    assert_eq!(listed, ["early", "prompt", "late"]);
    let none = codes(&service.admin, &format!("clicked_since={}", Timestamp::now())).await;
    assert_eq!(none, [""; 0]);
}

async fn a_poller_misses_no_click_while_batches_are_aggregated(topology: Topology) {
    const LINKS: usize = 60;
    let service = topology.start_with(&[("KEY_RATE", "0")]).await;
    let past = PastClicks::of(&service);
    let poll = async |since: Timestamp, seen: &mut HashMap<_, _>| {
        let links =
            all_pages(&service.admin, &format!("clicked_since={since}&limit=3"), usize::MAX).await;
        seen.extend(links.iter().map(|link| (link["code"].to_string(), link["clicks"].as_u64())));
        let times =
            links.iter().map(|link| link["last_clicked_at"].as_str().unwrap().parse().unwrap());
        times.fold(since, Timestamp::max)
    };

    let (is_done, start) = (Cell::new(false), Timestamp::now());
    let clicking = async {
        for number in 0..LINKS {
            let code = number.to_string();
            service.alias(&code).await;
            // The clicks are late, on time, and from a fast clock, in turn.
            let at = Timestamp::now() + [-1, 0, 1][number % 3].hours();
            past.add(&code, [click(at, "example.org")]).await;
        }
        is_done.set(true);
    };
    let polling = async |goes_by_its_own_clock: bool| {
        let (mut seen, mut since, mut is_last) = (HashMap::new(), start, false);
        while !is_last {
            is_last = is_done.get();
            let began = Timestamp::now();
            let latest_click = poll(since, &mut seen).await;
            since = if goes_by_its_own_clock { began } else { latest_click };
        }
        assert_eq!(seen.into_values().collect::<Vec<_>>(), [Some(1); LINKS]);
    };
    tokio::join!(clicking, polling(true), polling(false));
}
