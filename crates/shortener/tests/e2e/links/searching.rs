use serde_json::{Value, json};

use crate::support::service::{Arrangement, codes, encoded};

on_both_arrangements!(
    search_finds_any_part_in_any_case,
    a_search_pages_alike_where_matches_are_close_and_far_apart,
    a_link_is_found_as_people_write_it,
);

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
    // Many in one stretch, then one in each, then a gap that no stretch crosses.
    let numbers = (1..=20).chain((1..=9).map(|step| step * 6_000)).chain([69_000, 70_000]);
    let matches: Vec<_> = numbers.map(|number| number.to_string()).collect();
    let (tags, second) = match arrangement {
        Arrangement::Single => (r#"'["all"]'"#, "1000000"),
        Arrangement::Split => ("'{all}'::text[]", "interval '1 second'"),
    };
    // These hashes keep the matches out of the sample, so what all links have is left out of the term.
    service.execute(&format!(
        "INSERT INTO links (id, created_at, url_hash, status, is_alias, shorten_url, domain, tags, url)
         WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 70000)
         SELECT n, created_at + n / 7 * {second}, abs(n - 1000), 0, false, CAST(n AS TEXT), '', {tags},
                'https://example.com/köln/' || CASE WHEN n IN ({}) THEN '5%_needle!' ELSE 'hay' END
         FROM numbers, users",
        matches.join(", ")
    ));

    let term = encoded(".com/köln/5%_needle!");
    for (query, limit) in
        [("sort=oldest", 7), ("sort=oldest&tag=all", 28), ("sort=newest", 8), ("tag=all", 30)]
    {
        let (mut pages, mut cursor) = (Vec::new(), Value::from(""));
        while let Value::String(after) = cursor {
            let path = format!("/urls?q={term}&{query}&limit={limit}&cursor={after}");
            let page = service.admin.get(&path).await.expect(200);
            pages.push(page.each("links", "code"));
            cursor = page.json["next_cursor"].clone();
        }

        let mut expected = matches.clone();
        if !query.contains("oldest") {
            expected.reverse();
        }
        assert_eq!(pages, expected.chunks(limit).collect::<Vec<_>>(), "{query}, {limit} a page");
    }
}

async fn a_link_is_found_as_people_write_it(arrangement: Arrangement) {
    let service = arrangement.start_with(&[("DOMAINS", "go.example")]).await;
    service.alias_with("Menü", json!({ "url": "https://bücher.example.com/" })).await;
    service.alias_with("trip", json!({ "title": "İzmir", "domain": "go.example" })).await;

    for (term, code) in [
        ("https://sho.example/Men%C3%BC", "Menü"),
        ("sho.example/Menü", "Menü"),
        ("https://go.example/trip", "trip"),
        ("bücher.example.com", "Menü"),
        ("izmir", "trip"),
        ("İZMİR", "trip"),
    ] {
        let query = format!("q={}", crate::support::service::encoded(term));
        assert_eq!(crate::support::service::codes(&service.admin, &query).await, [code], "{term}");
    }
}
