//! How long a search takes, before and after `shortener search-index`.

use std::time::Instant;

use anyhow::ensure;
use percent_encoding::percent_decode_str;
use testkit::{Client, binary, output_of};

use super::fixtures::single;
use super::growth::encoded;
use super::rounds::median;
use crate::catalogue::Catalogue;
use crate::visitors::Visitors;

const MAX_SEARCHES_PER_KIND: usize = 101;

/// A kind of search: its name, a function that makes the term from a link's URL and title, and
/// whether that term finds any link.
type SearchKind = (&'static str, fn(&str, &str) -> String, bool);

const SEARCH_KINDS: [SearchKind; 7] = [
    ("The end of one link's URL", |url, _| url[url.len().saturating_sub(16)..].into(), true),
    ("The middle of a URL", |url, _| url[url.len() / 2..].chars().take(10).collect(), true),
    ("A host", |url, _| url.split('/').nth(2).unwrap_or(url).into(), true),
    (
        "Two words of a title",
        |_, title| title.split(' ').skip(3).collect::<Vec<_>>().join(" "),
        true,
    ),
    ("Two characters of a URL", |url, _| url[url.len() / 2..][..2].into(), true),
    ("What all links have", |url, _| url[..4].into(), true),
    ("What none has", |_, title| title.replace(' ', "~"), false),
];

/// Builds the index in the database at `url`, and times searches. `size` gives the database's size in bytes.
pub async fn measure(
    url: &str,
    catalogue: &Catalogue,
    size: impl Fn() -> anyhow::Result<usize>,
) -> anyhow::Result<()> {
    let node = single(url).start().await;
    let start = Instant::now();
    let unindexed = node.admin().get("/urls?q=no~such~link").await;
    let names_the_command = unindexed.status == 422 && unindexed.text.contains("search-index");
    ensure!(unindexed.status == 200 || names_the_command, "a search gave {}", unindexed.text);
    println!("\nWith no index, a search took {:.1?} and gave: {}", start.elapsed(), unindexed.text);

    let (before, start) = (size()?, Instant::now());
    output_of(binary("shortener").args(["search-index", "--database-url", url]))?;
    let bytes = size()?.saturating_sub(before) / catalogue.count;
    println!("The index took {:.0?} to build, and {bytes} bytes a link.", start.elapsed());

    println!(
        "\n| Search among {} links | Median | Slowest | Over 200 ms |\n| --- | --- | --- | --- |",
        catalogue.count
    );
    let mut visitors = Visitors::seeded();
    let searches = MAX_SEARCHES_PER_KIND.min(catalogue.count / 2_000);
    for (name, term, finds_any) in SEARCH_KINDS {
        let mut times = Vec::new();
        for _ in 0..searches {
            let number = visitors.uniform(catalogue.count) / Catalogue::LABEL_INTERVAL
                * Catalogue::LABEL_INTERVAL;
            let term = term(&catalogue.url(number), &Catalogue::title(number));
            times.push(time(&node.admin(), &term, finds_any).await?);
        }
        let slowest = times.iter().copied().fold(0.0, f64::max);
        let late = times.iter().filter(|&&millis| millis > 200.0).count();
        println!("| {name} | {:.0} ms | {slowest:.0} ms | {late} of {searches} |", median(times));
    }
    Ok(())
}

async fn time(api: &Client, term: &str, finds_any: bool) -> anyhow::Result<f64> {
    let start = Instant::now();
    let reply = api.get(&format!("/urls?q={}", encoded(term))).await;
    let millis = start.elapsed().as_secs_f64() * 1e3;

    ensure!(reply.status == 200, "a search for {term} gave {}", reply.text);
    let texts = ["code", "url", "title"].map(|field| reply.each("links", field));
    let has_term = |at: usize| {
        let [code, url, title] = texts.each_ref().map(|of| of[at].as_str());
        let decoded_url = percent_decode_str(url).decode_utf8_lossy();
        [code, url, &decoded_url, title]
            .iter()
            .any(|text| text.to_lowercase().contains(&term.to_lowercase()))
    };
    let found = texts[0].len();
    ensure!(
        (found > 0) == finds_any && (0..found).all(has_term),
        "{term} found {:.300}",
        reply.text
    );
    Ok(millis)
}
