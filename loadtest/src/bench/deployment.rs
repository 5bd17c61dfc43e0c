//! Redirects and creates at a fixed rate, as in the peak benchmark, on a service that is already
//! running.

use std::env;

use anyhow::Context;
use hyper::StatusCode;
use serde_json::{Value, json};

use crate::catalogue::{Catalogue, Urls};
use crate::paced::{self, BatchSize, Call, Connection, LatencyRecord, Origin};
use crate::visitors::Visitors;

const KEY_VARIABLE: &str = "LOADTEST_KEY";

#[derive(Debug, clap::Args)]
#[command(after_help = "The variable LOADTEST_KEY must hold an API key. The links that are made \
    have the tag loadtest. They stay, and so do their clicks.")]
/// The arguments of `loadtest bench deployment`.
pub struct Deployment {
    /// The base URL of a service that is yours to load
    url: Origin,
    /// How many links to make first
    #[arg(long, default_value_t = 1_000, value_parser = clap::value_parser!(u32).range(1..))]
    links: u32,
    /// Redirects a second. There is one create for every 200, and at least one
    #[arg(long, default_value_t = 1_000, value_parser = clap::value_parser!(u32).range(1..))]
    rate: u32,
    #[arg(long, default_value_t = 60, value_parser = clap::value_parser!(u32).range(1..))]
    seconds: u32,
    /// For the redirects. It takes the rate times the round trip, and some to spare
    #[arg(long, default_value_t = 256, value_parser = clap::value_parser!(u32).range(1..))]
    connections: u32,
    #[command(flatten)]
    urls: Urls,
}

impl Deployment {
    pub async fn run(self) -> anyhow::Result<()> {
        let key = env::var(KEY_VARIABLE)
            .with_context(|| format!("set {KEY_VARIABLE} to an API key that can write"))?;
        let catalogue = self.urls.catalogue(self.links)?;
        let codes = self.make_links(&key, &catalogue).await?;

        let (links, mut visitors) = (catalogue.clone(), Visitors::seeded());
        let visit = move || {
            let number = visitors.by_popularity(codes.len());
            paced::visit(format!("/{}", codes[number]), visitors.headers(), links.url(number))
        };
        let mut number = catalogue.count;
        let create = move || {
            number += 1;
            paced::create(&key, new_link(&catalogue, number))
        };
        let Self { rate, seconds, connections, .. } = self;
        let (visits, creates) = tokio::try_join!(
            paced::run(&self.url, BatchSize { rate, seconds, connections }, visit),
            paced::run(
                &self.url,
                BatchSize { rate: rate.div_ceil(200), seconds, connections: 16 },
                create
            ),
        )?;
        println!("\n| {rate} a second | {}", LatencyRecord::HEADINGS);
        println!("| Redirects | {}\n| Creates | {}", visits.cells(), creates.cells());
        visits.check().and(creates.check())
    }

    async fn make_links(&self, key: &str, catalogue: &Catalogue) -> anyhow::Result<Vec<String>> {
        let (mut connection, mut codes) = (Connection::open(&self.url).await?, Vec::new());
        while codes.len() < catalogue.count {
            let numbers = (codes.len()..catalogue.count).take(1_000);
            let links: Vec<_> = numbers.map(|number| new_link(catalogue, number)).collect();
            let (key, body) = (key.to_owned(), json!({ "links": links }));
            let batch = Call::Post { path: "/shorten/batch", key, body, status: StatusCode::OK };
            let reply: Value = serde_json::from_slice(&batch.make(&mut connection).await?)?;
            let results = reply["results"].as_array().filter(|results| !results.is_empty());
            for result in results.context("a batch gave no results")? {
                let code = result["link"]["code"].as_str().with_context(|| result.to_string())?;
                codes.push(code.to_owned());
            }
        }
        Ok(codes)
    }
}

fn new_link(catalogue: &Catalogue, number: usize) -> Value {
    json!({ "url": catalogue.url(number), "tags": ["loadtest"] })
}
