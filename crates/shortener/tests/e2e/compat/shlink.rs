//! Shlink's API, under `/rest`.

use serde_json::{Value, json};
use testkit::{ADMIN_KEY, Reply};

use crate::support::service::{Topology, URL, codes, import};

on_both_topologies!(
    a_short_url_is_made_read_edited_and_deleted,
    pages_are_numbered_and_counted,
    what_cannot_be_honoured_is_refused_in_shlinks_words,
);

const PATH: &str = "/rest/v3/short-urls";

fn problem_type(reply: &Reply) -> (u16, &str) {
    (
        reply.status,
        reply.json["type"]
            .as_str()
            .unwrap_or_default()
            .trim_start_matches("https://shlink.io/api/error/"),
    )
}

async fn a_short_url_is_made_read_edited_and_deleted(topology: Topology) {
    let service = topology.start_with(&[("DOMAINS", "go.example")]).await;
    let client = service.anonymous.with_header("x-api-key", ADMIN_KEY);
    let wanted = json!({ "longUrl": URL, "customSlug": "docs/é", "domain": "go.example", "title": "T", "maxVisits": 3, "validUntil": "2999-01-01T03:00:00+03:00", "findIfExists": true });

    let made = client.post(PATH, wanted.clone()).await.expect(200).json;

    assert_eq!(
        made["meta"],
        json!({ "validSince": null, "validUntil": "2999-01-01T00:00:00+00:00", "maxVisits": 3 })
    );
    assert_eq!(
        (&made["shortUrl"], &made["forwardQuery"]),
        (&json!("https://go.example/docs/%C3%A9"), &json!(true))
    );
    assert_eq!(client.post(PATH, wanted).await.json, made);
    let path = format!("{PATH}/docs/%C3%A9?domain=go.example");
    assert_eq!(client.get(&path.replace("docs/", "docs%2F")).await.json, made);
    let edited = client
        .patch(&path, json!({ "title": null, "validUntil": null, "tags": ["t"] }))
        .await
        .expect(200)
        .json;
    assert_eq!(
        json!([
            edited["title"],
            edited["meta"]["validUntil"],
            edited["meta"]["maxVisits"],
            edited["tags"]
        ]),
        json!([null, null, 3, ["t"]])
    );
    client.delete(&path).await.expect(204);
    assert_eq!(problem_type(&client.get(&path).await), (404, "short-url-not-found"));
    assert_eq!(service.anonymous.get("/rest/health").await.expect(200).string("status"), "pass");
}

async fn pages_are_numbered_and_counted(topology: Topology) {
    let service = topology.start().await;
    let rows: Vec<_> =
        (0..1_005).map(|number| format!("{URL},c{number},{}", 1_700_000_000 + number)).collect();
    import(&service.admin, "tag=t", format!("url,code,created\n{}", rows.join("\n"))).await;
    service.alias("untagged").await;
    let client = service.anonymous.with_header("x-api-key", ADMIN_KEY);
    let page = async |query| {
        client.get(&format!("{PATH}?{query}")).await.expect(200).json["shortUrls"].take()
    };

    let across = page("tags%5B%5D=t&orderBy=dateCreated-ASC&itemsPerPage=3&page=334").await;

    let codes: Vec<_> =
        across["data"].as_array().unwrap().iter().map(|link| &link["shortCode"]).collect();
    assert_eq!(codes, ["c999", "c1000", "c1001"]);
    assert_eq!(
        across["pagination"],
        json!({ "currentPage": 334, "pagesCount": 335, "itemsPerPage": 3, "itemsInCurrentPage": 3, "totalItems": 1_005 })
    );
    assert_eq!(
        page("itemsPerPage=-1&domain=DEFAULT").await["data"].as_array().unwrap().len(),
        1_006
    );
    assert_eq!(page("searchTerm=untag").await["pagination"]["totalItems"], 1);
    assert_eq!(page("page=999").await["data"], json!([]));
}

async fn what_cannot_be_honoured_is_refused_in_shlinks_words(topology: Topology) {
    let service = topology.start().await;
    let client = service.anonymous.with_header("x-api-key", ADMIN_KEY);
    service.alias("a").await;

    for (field, value) in [
        ("longUrl", json!("nonsense")),
        ("shortCodeLength", json!(4)),
        ("validateUrl", json!(true)),
        ("pathPrefix", json!("p")),
        ("maxVisits", json!(0)),
    ] {
        let mut body: Value = json!({ "longUrl": URL });
        body[field] = value;
        let reply = client.post(PATH, body).await;
        assert_eq!(
            (problem_type(&reply), &reply.json["invalidElements"]),
            ((400, "invalid-data"), &json!([field]))
        );
    }
    for query in ["startDate=2020-01-01", "tags[]=a&tags[]=b", "orderBy=title-ASC", "page=99999999"]
    {
        assert_eq!(
            problem_type(&client.get(&format!("{PATH}?{query}")).await),
            (400, "invalid-data"),
            "{query}"
        );
    }
    assert_eq!(
        problem_type(&client.post(PATH, json!({ "longUrl": URL, "customSlug": "a" })).await),
        (400, "non-unique-slug")
    );
    assert_eq!(problem_type(&service.anonymous.get(PATH).await), (401, "missing-authentication"));
    assert_eq!(
        problem_type(&client.with_header("x-api-key", "wrong").get(PATH).await),
        (401, "invalid-api-key")
    );
    assert_eq!(problem_type(&client.get("/rest/v3/visits").await), (404, "not-found"));
    assert_eq!(codes(&service.admin, "").await, ["a"]);
}
