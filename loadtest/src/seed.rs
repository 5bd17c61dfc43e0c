//! Seeds a database or Redis with a catalogue's links.

use std::io::{BufWriter, Write};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, ensure};
use cache::entry;
use futures_util::{StreamExt, TryStreamExt, stream};
use manage::{Actor, Committer, LinkChange};
use prometheus::Registry;
use serde_json::json;
use shortener_core::{Link, LinkId};
use store::{DatabaseUrl, Stores};
use testkit::{Client, Database, Redis, program};

use crate::catalogue::Catalogue;

const BATCH_SIZE: usize = 1_000;

/// Migrates a database and fills it by bulk inserts. Returns the links' ids.
pub async fn into_store(url: &str, catalogue: &Catalogue) -> anyhow::Result<Vec<LinkId>> {
    let url: DatabaseUrl = url.parse().map_err(anyhow::Error::msg)?;
    store::migrate(&url).await?;
    let (stores, start) = (Stores::open(&url, &Registry::new())?, Instant::now());
    let committer = &Committer::new(&stores, None);
    let insert = async |first: usize| {
        let numbers = first..catalogue.count.min(first + BATCH_SIZE);
        let links: Vec<_> = numbers.map(|number| catalogue.link(number).into()).collect();
        let outcome = committer.commit(&Actor::System, LinkChange::Import(&links)).await;
        outcome.map(|outcome| outcome.written)
    };
    let batches = stream::iter((0..catalogue.count).step_by(BATCH_SIZE))
        .map(insert)
        .buffered(catalogue.batches_at_once);
    let ids: Option<Vec<_>> =
        batches.try_concat().await?.into_iter().map(|written| Some(written?.0)).collect();
    eprintln!("seeded {} links in {:.1?}", catalogue.count, start.elapsed());
    ids.context("the database already had some of the links")
}

/// Replaces all that Redis holds by the entries that a day's visits to every link would have left.
pub async fn into_redis(
    redis: &Redis,
    catalogue: &Catalogue,
    database: &Database,
    ids: &[LinkId],
) -> anyhow::Result<()> {
    let incarnation =
        store::current_incarnation(&database.url().parse().map_err(anyhow::Error::msg)?).await?;
    redis.command(&["FLUSHALL"]);
    let mut pipe = Command::new(program("redis-cli"))
        .args(["-p", &redis.port().to_string(), "--pipe"])
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .spawn()?;
    let mut commands = BufWriter::new(pipe.stdin.take().context("no pipe to redis-cli")?);
    for (number, &id) in ids.iter().enumerate() {
        let link = Link { id, ..catalogue.link(number) };
        let (key, entry) = (entry::key(&link.key), entry::encode(&link.target(), incarnation));
        write!(commands, "*4\r\n")?;
        for word in ["SETEX", &key, "86400", &entry] {
            write!(commands, "${}\r\n{word}\r\n", word.len())?;
        }
    }
    drop(commands.into_inner()?);
    ensure!(pipe.wait()?.success(), "Redis refused entries");
    ensure!(redis.command(&["DBSIZE"]) == ids.len().to_string(), "Redis has no room for them all");
    Ok(())
}

/// Makes links with these tags as a client does, and returns their codes.
pub async fn through_api(
    api: &Client,
    catalogue: &Catalogue,
    tags: &[&str],
) -> anyhow::Result<Vec<String>> {
    let wanted: Vec<_> =
        (0..catalogue.count).map(|n| json!({ "url": catalogue.url(n), "tags": tags })).collect();
    let mut codes = Vec::new();
    for batch in wanted.chunks(BATCH_SIZE) {
        let reply = api.post("/shorten/batch", json!({ "links": batch })).await.expect(200);
        for result in reply.json["results"].as_array().context("no results")? {
            codes.push(result["link"]["code"].as_str().with_context(|| result.to_string())?.into());
        }
    }
    Ok(codes)
}
