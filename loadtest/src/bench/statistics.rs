//! How long statistics take to read, and how much storage they need, on each database.

use std::time::Instant;

use anyhow::{Context, ensure};
use prometheus::Registry;
use serde_json::json;
use shortener_core::{Role, UserId};
use store::{DatabaseUrl, Stores};
use tempfile::TempDir;
use testkit::{Client, Database, Node, Postgres, Reply};

use super::past_clicks::PastClicks;
use super::rounds::median;
use crate::catalogue::Catalogue;
use crate::seed;

const REQUESTS_PER_FIGURE: usize = 21;
const TAGGED_LINKS: usize = 1_000;

/// The arguments of `loadtest bench statistics`.
#[derive(Debug, clap::Args)]
pub struct Statistics {
    /// The clicks on the one busy link
    #[arg(long, default_value_t = 10_000_000)]
    clicks: usize,
    /// The links of the one busy owner
    #[arg(long, default_value_t = 1_000_000)]
    links: u32,
    /// How many days the clicks are spread over
    #[arg(long, default_value_t = 90, value_parser = clap::value_parser!(u16).range(1..=90))]
    days: u16,
}

/// The rows of the results: what was measured, and its figure.
type Figures = Vec<(String, String)>;

impl Statistics {
    pub async fn run(self) -> anyhow::Result<()> {
        let postgres = Postgres::start(&[]);
        let database = postgres.new_database();
        let on_postgres = self.measure(&database.url(), || Ok(postgres_bytes(&database)?)).await?;
        drop(postgres);

        let folder = TempDir::new()?;
        let file = folder.path().join("shortener.db");
        let sqlite_bytes = || {
            let copy = TempDir::new()?;
            store::back_up(&store::SqliteFile::new(&file), &copy.path().join("copy"))?;
            Ok(copy.path().join("copy").metadata()?.len())
        };
        let on_sqlite = self.measure(&format!("sqlite:{}", file.display()), sqlite_bytes).await?;

        println!("\n| Over {} days | PostgreSQL | SQLite |\n| --- | --- | --- |", self.days);
        for ((what, postgres), (_, sqlite)) in on_postgres.iter().zip(&on_sqlite) {
            println!("| {what} | {postgres} | {sqlite} |");
        }
        Ok(())
    }

    async fn measure(
        &self,
        url: &str,
        stored_bytes: impl Fn() -> anyhow::Result<u64>,
    ) -> anyhow::Result<Figures> {
        let Self { clicks, links, days } = *self;
        let node = Node::single().args(&["--database-url", url, "--key-rate", "0"]);
        let node = node.with_admin_key().start().await;
        let (api, mut figures) = (node.admin(), Figures::new());
        let mut past =
            PastClicks::open(&url.parse::<DatabaseUrl>().map_err(anyhow::Error::msg)?, days)?;
        let range = format!("from={}&tz=Asia/Kolkata", past.start());

        api.post("/api/users", json!({ "name": "other", "role": "member" })).await.expect(201);
        let busy = json!({ "url": "https://example.com/", "alias": "busy", "owner": "other" });
        api.post("/shorten", busy).await.expect(201);
        let (busy, empty) = (past.links().await?.remove(0), stored_bytes()?);
        for (more, all) in [(clicks / 10, clicks / 10), (clicks - clicks / 10, clicks)] {
            past.click_one(&busy, more).await?;
            let size = format!("{} KiB", (stored_bytes()? - empty) / 1_024);
            figures.push((format!("Storage for one link with {all} clicks"), size));
        }
        for interval in ["day", "hour"] {
            let path = format!("/urls/busy/stats?{range}&interval={interval}");
            let time = time_json(&api, &path, Some(clicks)).await?;
            figures.push((format!("Statistics of that link, by {interval}"), time));
        }

        let tagged = vec![json!({ "url": "https://example.com/", "tags": ["some"] }); TAGGED_LINKS];
        api.post("/shorten/batch", json!({ "links": tagged })).await.expect(200);
        seed::into_store(
            url,
            &Catalogue::synthetic(links.saturating_sub(TAGGED_LINKS.try_into()?)),
        )
        .await?;
        let many = past.links().await?.split_off(1);
        let (before, start) = (stored_bytes()?, Instant::now());
        past.click_each(&many).await?;
        let count = u32::try_from(many.len())?;
        let rate = f64::from(count) / start.elapsed().as_secs_f64();
        figures.push((
            format!("Aggregating {count} links' first clicks"),
            format!("{rate:.0} a second"),
        ));
        let each = (stored_bytes()? - before) / u64::from(count);
        figures.push(("Storage for each of them".into(), format!("{each} bytes")));

        for (what, path, expected) in [
            (
                "Statistics of their owner",
                format!("/api/stats?{range}&owner=admin"),
                Some(many.len()),
            ),
            (
                "Statistics of a tag on 1000",
                format!("/api/stats?{range}&tag=some"),
                Some(TAGGED_LINKS),
            ),
            ("A page of them by `sort=clicks`", "/urls?owner=admin&sort=clicks".into(), None),
            (
                "A page by `clicked_since`",
                "/urls?owner=admin&clicked_since=2026-01-01".into(),
                None,
            ),
        ] {
            figures.push((what.into(), time_json(&api, &path, expected).await?));
        }
        figures.extend(time_web_app(&node, url).await?);
        Ok(figures)
    }
}

/// Times the web app's pages for the owner of the seeded links, first as an admin, who sees all
/// links, and then as a member.
async fn time_web_app(node: &Node, url: &str) -> anyhow::Result<Figures> {
    const FORM: &str = "application/x-www-form-urlencoded";
    let log = node.process.log();
    let invitation = log.lines().find_map(|line| Some(&line[line.find("/_/welcome?")?..]));
    let browser = node.public.with_header("sec-fetch-site", "same-origin");
    let password = "password=long+enough&repeat=long+enough";
    let welcome = browser.post_raw(invitation.context("no invitation")?, FORM, password).await;
    let cookies = welcome.headers.get_all("set-cookie").iter().flat_map(|value| value.to_str());
    let cookies: Vec<_> = cookies.filter_map(|cookie| cookie.split(';').next()).collect();
    let browser = browser.with_header("cookie", &cookies.join("; "));

    let stores = Stores::open(&url.parse().map_err(anyhow::Error::msg)?, &Registry::new())?;
    let mut figures = Figures::new();
    for role in [Role::Admin, Role::Member] {
        stores.accounts.update_user(UserId::ADMIN, Some(role), None).await?;
        for (page, path, marker) in [
            ("list", "/_/links", r#"rel="next""#),
            ("overview", "/_/overview?range=90d", r#"<li><a class="clipped""#),
        ] {
            let time = time(&browser, path, |page| page.text.contains(marker)).await?;
            figures.push((format!("The web app's {page} for their owner, as {role}"), time));
        }
    }
    Ok(figures)
}

async fn time_json(api: &Client, path: &str, clicks: Option<usize>) -> anyhow::Result<String> {
    let is_right = |reply: &Reply| match clicks {
        Some(clicks) => reply.json["clicks"] == clicks,
        None => reply.each("links", "code").len() == 50,
    };
    time(api, path, is_right).await
}

/// Times repeated requests, and formats the median and the slowest. There is no warm-up, so the
/// first request counts.
async fn time(
    api: &Client,
    path: &str,
    is_right: impl Fn(&Reply) -> bool,
) -> anyhow::Result<String> {
    let mut times = Vec::new();
    for _ in 0..REQUESTS_PER_FIGURE {
        let start = Instant::now();
        let reply = api.get(path).await.expect(200);
        times.push(start.elapsed().as_secs_f64() * 1e3);
        ensure!(is_right(&reply), "{path} gave {:.300}", reply.text);
    }
    let slowest = times.iter().copied().fold(0.0, f64::max);
    Ok(format!("{:.0} ms ({slowest:.0})", median(times)))
}

/// The size of the click tables, without the dead rows that aggregation leaves, whose space
/// autovacuum would free for reuse.
fn postgres_bytes(database: &Database) -> Result<u64, std::num::ParseIntError> {
    database.query("VACUUM FULL click_hours, click_totals");
    let size =
        "SELECT pg_total_relation_size('click_hours') + pg_total_relation_size('click_totals')";
    database.query(size).parse()
}
