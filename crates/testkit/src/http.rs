//! An HTTP client for one server on this machine. It follows no redirect.

use std::time::Duration;

use reqwest::header::HeaderMap;
use reqwest::{Method, RequestBuilder, redirect};
use serde_json::{Value, json};

/// A `User-Agent` whose visits count as a person's clicks. A [`Client`] sends no `User-Agent`
/// unless told to, and so counts as a bot.
pub const BROWSER: &str = "Mozilla/5.0 (X11; Linux x86_64; rv:143.0) Gecko/20100101 Firefox/143.0";

/// An HTTP client for one server, with headers that it adds to every request. It panics if no
/// answer comes, except in [`Client::try_send`].
#[derive(Debug, Clone)]
pub struct Client {
    http: reqwest::Client,
    base: String,
    headers: Vec<(String, String)>,
}

/// A response that has been read whole, with its body as bytes, as text and as JSON.
#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub bytes: Vec<u8>,
    pub text: String,
    /// Null unless the body is JSON.
    pub json: Value,
}

impl Client {
    pub fn new(base: impl Into<String>) -> Self {
        let http = reqwest::Client::builder()
            .redirect(redirect::Policy::none())
            .no_proxy()
            .timeout(Duration::from_secs(30))
            // HAProxy closes an idle connection after 10 s, and a request that is sent just then gets no answer.
            .pool_idle_timeout(Duration::from_secs(5))
            .build()
            .expect("a plain HTTP client");
        Self { http, base: base.into(), headers: Vec::new() }
    }

    /// The server's URL, to which each request's path is appended.
    pub fn base(&self) -> &str {
        &self.base
    }

    /// A client that sends this header with every request, in place of any it had by that name.
    pub fn with_header(&self, name: &str, value: &str) -> Self {
        let mut client = self.clone();
        client.headers.retain(|(existing, _)| existing != name);
        client.headers.push((name.to_owned(), value.to_owned()));
        client
    }

    /// A client with the same headers, for another server.
    pub fn at(&self, base: &str) -> Self {
        Self { base: base.to_owned(), ..self.clone() }
    }

    /// A client that sends this API key as its bearer token.
    pub fn with_key(&self, key: &str) -> Self {
        self.with_header("authorization", &format!("Bearer {key}"))
    }

    pub async fn get(&self, path: &str) -> Reply {
        self.send("GET", path, None).await
    }

    pub async fn post(&self, path: &str, body: Value) -> Reply {
        self.send("POST", path, Some(&body)).await
    }

    pub async fn patch(&self, path: &str, body: Value) -> Reply {
        self.send("PATCH", path, Some(&body)).await
    }

    pub async fn delete(&self, path: &str) -> Reply {
        self.send("DELETE", path, None).await
    }

    pub async fn post_raw(&self, path: &str, media_type: &str, body: impl Into<Vec<u8>>) -> Reply {
        let request = self.request("POST", path).header("content-type", media_type);
        Reply::fetch(request.body(body.into())).await.expect("the server answers")
    }

    /// Makes a link and returns its code.
    pub async fn shorten(&self, url: &str) -> String {
        self.post("/shorten", json!({ "url": url })).await.expect(201).string("code")
    }

    pub async fn send(&self, method: &str, path: &str, body: Option<&Value>) -> Reply {
        self.try_send(method, path, body).await.expect("the server answers")
    }

    pub async fn try_send(
        &self,
        method: &str,
        path: &str,
        body: Option<&Value>,
    ) -> reqwest::Result<Reply> {
        let request = self.request(method, path);
        Reply::fetch(if let Some(body) = body { request.json(body) } else { request }).await
    }

    fn request(&self, method: &str, path: &str) -> RequestBuilder {
        let method = Method::from_bytes(method.as_bytes()).expect("an HTTP method");
        let request = self.http.request(method, format!("{}{path}", self.base));
        self.headers.iter().fold(request, |request, (name, value)| request.header(name, value))
    }
}

impl Reply {
    async fn fetch(request: RequestBuilder) -> reqwest::Result<Self> {
        let response = request.send().await?;
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        let bytes = response.bytes().await?.to_vec();
        let text = String::from_utf8_lossy(&bytes).into_owned();
        Ok(Self {
            status,
            headers,
            json: serde_json::from_str(&text).unwrap_or_default(),
            text,
            bytes,
        })
    }

    /// Asserts that the reply has this status, and shows its body if not.
    #[track_caller]
    pub fn expect(self, status: u16) -> Self {
        assert_eq!(self.status, status, "{}", self.text);
        self
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).and_then(|value| value.to_str().ok())
    }

    /// Whether this text is anywhere in the headers or the body.
    pub fn mentions(&self, text: &str) -> bool {
        format!("{:?}{}", self.headers, self.text).contains(text)
    }

    /// The status and the `Location`.
    pub fn redirect(&self) -> (u16, Option<&str>) {
        (self.status, self.header("location"))
    }

    /// The status, and the `error` field of an error response.
    pub fn problem(&self) -> (u16, &str) {
        (self.status, self.json["error"].as_str().unwrap_or_default())
    }

    /// A string field of the JSON body. Panics if there is none.
    #[track_caller]
    pub fn string(&self, field: &str) -> String {
        self.json[field].as_str().unwrap_or_else(|| panic!("no {field} in {}", self.text)).into()
    }

    /// The string `field` of each item of the array `list` in the JSON body.
    #[track_caller]
    pub fn each(&self, list: &str, field: &str) -> Vec<String> {
        let items =
            self.json[list].as_array().unwrap_or_else(|| panic!("no {list}: {}", self.text));
        items.iter().map(|item| item[field].as_str().unwrap_or_default().to_owned()).collect()
    }
}
