use serde_json::{Value, json};
use testkit::Client;

use crate::service::{Arrangement, URL, codes, encoded};

on_both_arrangements!(
    paging_while_links_are_added_repeats_and_misses_none,
    a_page_has_fifty_links_unless_asked,
    filters_select_and_combine,
    search_finds_any_part_in_any_case,
    a_search_pages_alike_where_matches_are_close_and_far_apart,
    a_wrong_parameter_is_named,
);

async fn add(client: &Client, count: usize) -> Vec<String> {
    let links = vec![json!({ "url": URL, "tags": ["all"] }); count];
    let reply = client.post("/shorten/batch", json!({ "links": links })).await.expect(200);
    let results = reply.json["results"].as_array().unwrap();
    results.iter().map(|result| result["link"]["code"].as_str().unwrap().to_owned()).collect()
}

async fn paging_while_links_are_added_repeats_and_misses_none(arrangement: Arrangement) {
    let service = arrangement.start().await;
    let mut all = add(&service.admin, 40).await;

    for query in [
        "sort=newest",
        "sort=oldest",
        "q=.com/",
        "q=.com/&tag=all&sort=oldest",
        "tag=all",
        "tag=all&owner=admin&sort=oldest",
    ] {
        let at_the_start = all.clone();
        let (mut seen, mut cursor) = (Vec::new(), String::new());
        loop {
            let page = service.admin.get(&format!("/urls?{query}&limit=7&cursor={cursor}")).await;
            seen.extend(page.each("links", "code"));
            let Value::String(next) = &page.json["next_cursor"] else { break };
            cursor.clone_from(next);
            all.extend(add(&service.admin, 2).await);
        }

        // Going forwards in time a reader comes to the new links too; going back, to none.
        let expected = if query.contains("oldest") {
            all.clone()
        } else {
            at_the_start.into_iter().rev().collect()
        };
        assert_eq!(seen, expected, "{query}");
    }
}

async fn a_page_has_fifty_links_unless_asked(arrangement: Arrangement) {
    let service = arrangement.start().await;
    add(&service.admin, 51).await;

    assert_eq!(codes(&service.admin, "").await.len(), 50);
    assert_eq!(service.admin.get("/urls?limit=51").await.json["next_cursor"], Value::Null);
}

async fn filters_select_and_combine(arrangement: Arrangement) {
    let service = arrangement.start().await;
    service.user("other", "member").await;
    let links = json!({ "links": [
        { "alias": "a", "url": URL, "tags": ["red", "blue"], "external_id": "1" },
        { "alias": "b", "url": URL, "tags": ["red"], "owner": "other" },
        { "alias": "c", "url": "https://example.com/a/longer", "external_id": "1" },
    ]});
    service.admin.post("/shorten/batch", links).await.expect(200);

    for (query, expected) in [
        ("sort=oldest", "abc"),
        ("url=https://example.com/a", "ba"),
        ("url=EXAMPLE.com/a&owner=admin", "a"),
        ("url=example.com/a&tag=blue", "a"),
        ("external_id=1", "ca"),
        ("external_id=1&tag=red", "a"),
        ("tag=red", "ba"),
        ("tag=re", ""),
        ("tag=red&owner=OTHER", "b"),
        ("owner=other", "b"),
        ("status=active", "cba"),
        ("status=disabled", ""),
        ("domain=sho.example", "cba"),
        ("domain=other.example", ""),
    ] {
        assert_eq!(codes(&service.admin, query).await.concat(), expected, "{query}");
    }
    service.admin.get("/urls/a?domain=sho.example").await.expect(200);
    service.admin.get("/urls/a?domain=other.example").await.expect(404);
}

async fn search_finds_any_part_in_any_case(arrangement: Arrangement) {
    let service = arrangement.start().await;
    let links = json!({ "links": [
        { "alias": "SpringSale", "url": "https://example.com/Shop?id=7" },
        { "alias": "2", "url": "https://example.org/wiki/Año", "title": "Große Straße" },
        { "alias": "МЕНЮ", "url": "https://example.org/", "title": "50% off_now!" },
    ]});
    service.admin.post("/shorten/batch", links).await.expect(200);

    for (term, expected) in [
        ("ringsA", "SpringSale"),
        ("COM/shop?", "SpringSale"),
        ("GROSSE", "2"),
        ("aÑo", "2"),
        ("A%C3%B1o", "2"),
        ("мен", "МЕНЮ"),
        ("0% OFF_now!", "МЕНЮ"),
        ("S_op", ""),
        ("example.com", "SpringSale"),
        ("exampleqcom", ""),
        ("S%p", ""),
        ("Salehttps", ""),
    ] {
        let found = codes(&service.admin, &format!("q={}", encoded(term))).await;
        assert_eq!(found.concat(), expected, "{term}");
    }
}

async fn a_search_pages_alike_where_matches_are_close_and_far_apart(arrangement: Arrangement) {
    let service = arrangement.start().await;
    let close = (1..=20).chain((1..=12).map(|step| step * 2_000));
    let matches: Vec<_> = close.chain([39_000, 40_000]).map(|number| number.to_string()).collect();
    service.execute(&format!(
        "INSERT INTO links (id, created_at, url_hash, status, is_alias, shorten_url, domain, url)
         WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 40000)
         SELECT n, created_at, n, 0, false, CAST(n AS TEXT), '',
                'https://example.com/' || CASE WHEN n IN ({}) THEN 'needle' ELSE 'hay' END
         FROM numbers, users",
        matches.join(", ")
    ));

    for (sort, limit) in [("oldest", 7), ("oldest", 30), ("newest", 7), ("newest", 33)] {
        let (mut pages, mut cursor) = (Vec::new(), Value::from(""));
        while let Value::String(after) = cursor {
            let path = format!("/urls?q=.com/needle&sort={sort}&limit={limit}&cursor={after}");
            let page = service.admin.get(&path).await.expect(200);
            pages.push(page.each("links", "code"));
            cursor = page.json["next_cursor"].clone();
        }

        let mut expected = matches.clone();
        if sort == "newest" {
            expected.reverse();
        }
        assert_eq!(pages, expected.chunks(limit).collect::<Vec<_>>(), "{sort}, {limit} a page");
    }
}

async fn a_wrong_parameter_is_named(arrangement: Arrangement) {
    let service = arrangement.start().await;
    for (query, error) in [
        ("limit=0", "invalid_field"),
        ("limit=1001", "invalid_field"),
        ("limit=many", "invalid_field"),
        ("cursor=nonsense", "invalid_field"),
        ("sort=best", "invalid_field"),
        ("sort=clicks&clicked_since=2026-12-25", "invalid_field"),
        ("clicked_since=lately", "invalid_field"),
        ("status=asleep", "invalid_field"),
        ("owner=nobody", "invalid_field"),
        ("q=a%00", "invalid_field"),
        ("domain=a%00", "invalid_field"),
        ("tag=a&tag=b", "invalid_field"),
        ("url=nonsense", "invalid_url"),
        ("page=2", "unknown_field"),
    ] {
        let reply = service.admin.get(&format!("/urls?{query}")).await;

        assert_eq!(reply.problem(), (422, error), "{query}");
        assert_eq!(reply.json["field"].as_str(), query.split('=').next(), "{query}");
    }
}
