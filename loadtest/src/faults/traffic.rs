//! Sends a drill's requests, and records each in the history.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde_json::{Value, json};
use testkit::{Client, Reply};
use tokio::time::sleep;

use super::history::{History, Kind, Link, LinkId, Request, State, Write};

/// The clients of a drill, and the history of what they have sent.
#[derive(Debug)]
pub struct Traffic {
    pub api: Client,
    pub visitor: Client,
    pub history: Mutex<History>,
    next_url: AtomicU64,
}

impl Traffic {
    pub fn new(api: Client, visitor: Client) -> Self {
        Self { api, visitor, history: Mutex::default(), next_url: AtomicU64::new(0) }
    }

    /// A destination that no other write has, so that an answer tells which write it shows.
    pub fn new_url(&self) -> String {
        format!("https://example.com/drill/{}", self.next_url.fetch_add(1, Ordering::Relaxed))
    }

    /// Adds a link whose create has been acknowledged to the history.
    pub fn record_link(&self, code: String, url: String) -> LinkId {
        let now = Instant::now();
        let writes = vec![Write { state: State::LeadsTo(url), sent: now, acknowledged: Some(now) }];
        let mut history = self.history.lock();
        history.links.push(Link { code, writes });
        history.links.len() - 1
    }

    pub fn code(&self, link: LinkId) -> String {
        self.history.lock().links[link].code.clone()
    }

    /// Creates a link. It retries with the same idempotency key, as a careful client does, for up
    /// to half a minute.
    pub async fn create(&self) -> Option<LinkId> {
        let (url, start) = (self.new_url(), Instant::now());
        while start.elapsed() < Duration::from_secs(30) {
            if let Some(code) = self.create_once(&url).await {
                return Some(self.record_link(code, url));
            }
            sleep(Duration::from_millis(500)).await;
        }
        None
    }

    pub async fn create_once(&self, url: &str) -> Option<String> {
        let client = self.api.with_header("idempotency-key", url);
        let reply =
            self.send(&client, "POST", "/shorten", Some(json!({ "url": url })), |_| Kind::Create);
        reply.await.filter(|reply| reply.status == 201).map(|reply| reply.string("code"))
    }

    /// Gives the link a new destination, and returns whether that was acknowledged.
    pub async fn edit(&self, link: LinkId) -> bool {
        let url = self.new_url();
        self.change(link, "PATCH", Some(json!({ "url": url })), State::LeadsTo(url)).await
    }

    /// Deletes the link, and returns whether that was acknowledged.
    pub async fn delete(&self, link: LinkId) -> bool {
        self.change(link, "DELETE", None, State::Deleted).await
    }

    async fn change(&self, link: LinkId, method: &str, body: Option<Value>, state: State) -> bool {
        let path = format!("/urls/{}", self.code(link));
        let write = Write { state, sent: Instant::now(), acknowledged: None };
        self.history.lock().links[link].writes.push(write);

        let reply = self.send(&self.api, method, &path, body, |_| Kind::Edit).await;
        let acknowledged = reply.filter(|reply| reply.status < 300).map(|_| Instant::now());
        if let Some(write) = self.history.lock().links[link].writes.last_mut() {
            write.acknowledged = acknowledged;
        }
        acknowledged.is_some()
    }

    /// Visits the link, and returns the status if an answer came.
    pub async fn visit(&self, through: &Client, link: LinkId) -> Option<u16> {
        let kind = |reply: Option<&Reply>| {
            let location = reply.and_then(|reply| reply.header("location")).map(str::to_owned);
            Kind::Visit { link, location }
        };
        let reply = self.send(through, "GET", &format!("/{}", self.code(link)), None, kind).await;
        reply.map(|reply| reply.status)
    }

    async fn send(
        &self,
        client: &Client,
        method: &str,
        path: &str,
        body: Option<Value>,
        kind: impl FnOnce(Option<&Reply>) -> Kind,
    ) -> Option<Reply> {
        let sent = Instant::now();
        let reply = client.try_send(method, path, body.as_ref()).await;
        let reply = reply.inspect_err(|error| eprintln!("{method} got no answer: {error:?}")).ok();
        let (span, status) = (sent..Instant::now(), reply.as_ref().map(|reply| reply.status));
        self.history.lock().requests.push(Request { kind: kind(reply.as_ref()), span, status });
        reply
    }
}
