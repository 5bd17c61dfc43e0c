//! Concurrent requests share round trips to the stores, but each gets its own result.

use std::time::Duration;

use futures_util::future::join_all;
use manage::{Actor, Committer, LinkChange};
use prometheus::Registry;
use shortener_core::{Code, Link, LinkContent, LinkKey, Version};
use store::{LagSettings, Stores};

use crate::support::service::{Service, Topology, URL};

on_both_topologies!(
    concurrent_creates_and_visits_each_get_their_own_link,
    a_missing_or_unreadable_row_does_not_fail_the_other_lookups_of_its_group,
    a_bulk_insert_skips_codes_in_use_and_keeps_the_rest,
);

fn key(code: &str) -> LinkKey {
    LinkKey::on_default_domain(Code::alias(code).unwrap())
}

async fn concurrent_creates_and_visits_each_get_their_own_link(topology: Topology) {
    let service = topology.start_with(&[("MEMORY_CACHE", "0")]).await;
    let url = |number| format!("{URL}/{number}");

    let codes =
        join_all((0..200).map(async |number| service.admin.shorten(&url(number)).await)).await;
    let half_missing: Vec<_> =
        codes.iter().flat_map(|code| [code.clone(), format!("{code}0")]).collect();
    let visits = join_all(half_missing.iter().map(|code| service.follow(code))).await;

    assert!(visits.into_iter().eq((0..200).flat_map(|number| [Some(url(number)), None])));
}

async fn a_missing_or_unreadable_row_does_not_fail_the_other_lookups_of_its_group(
    topology: Topology,
) {
    let service = topology.start().await;
    for alias in ["first", "odd", "last"] {
        service.alias(alias).await;
    }
    service.execute("UPDATE links SET status = 99 WHERE shorten_url = 'odd'");
    let (url, lag) = (
        service.database_url().parse().unwrap(),
        LagSettings { max_replica_lag: Duration::from_secs(10) },
    );
    let targets =
        store::open_targets(&url, &[], &lag, tokio::sync::watch::channel(None).1, &Registry::new())
            .unwrap();

    let find = async |code| targets.target(&key(code), Version(0)).await;
    let found = join_all(["last", "none", "odd", "first", "last"].map(find)).await;

    let id =
        |found: store::Result<Option<store::Found>>| found.ok().map(|f| f.map(|f| f.target.id.0));
    let ids: Vec<_> = found.into_iter().map(id).collect();
    assert_eq!(ids, [Some(Some(3)), Some(None), None, Some(Some(1)), Some(Some(3))]);
}

/// Stores copies of the link `model` under these codes, and returns whether each was inserted.
async fn copy_to(service: &Service, codes: &[String]) -> Vec<bool> {
    let stores = Stores::open(&service.database_url().parse().unwrap(), &Registry::new()).unwrap();
    let model = stores.links.link(&key("model")).await.unwrap().unwrap();
    let copy = |(place, code): (usize, &String)| {
        let title = place.to_string().parse().ok();
        let content = LinkContent { title, ..model.content.clone() };
        Link { key: key(code), content, is_alias: place < 150, ..model.clone() }.into()
    };
    let links: Vec<_> = codes.iter().enumerate().map(copy).collect();
    let committer = Committer::new(&stores, None);
    let outcome = committer.commit(&Actor::System, LinkChange::Import(&links)).await;
    outcome.unwrap().written.iter().map(Option::is_some).collect()
}

async fn a_bulk_insert_skips_codes_in_use_and_keeps_the_rest(topology: Topology) {
    let service = topology.start().await;
    service.alias("model").await;
    let mut codes: Vec<_> = (0..150).map(|number| number.to_string()).collect();
    codes.extend(["model", "7"].map(String::from));

    let inserted = copy_to(&service, &codes).await;

    assert_eq!(inserted, [[true; 150].as_slice(), &[false; 2]].concat());
    assert_eq!(service.admin.get("/urls/7").await.string("title"), "7");
    assert!(service.admin.get("/urls/model").await.json["title"].is_null());
}
