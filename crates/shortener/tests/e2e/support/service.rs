//! A running service, in either arrangement.

use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};
use testkit::{
    ADMIN_KEY, BROWSER, Client, Database, Node, NodeBuilder, Postgres, Redis, Reply, binary,
    eventually,
};

/// Makes two tests of each function: `name::single` and `name::split`.
macro_rules! on_both_arrangements {
    ($($name:ident),+ $(,)?) => {$(
        mod $name {
            use $crate::support::service::Arrangement;

            #[tokio::test]
            async fn single() {
                super::$name(Arrangement::Single).await;
            }

            #[tokio::test]
            async fn split() {
                super::$name(Arrangement::Split).await;
            }
        }
    )+};
}

pub const BASE_URL: &str = "https://sho.example";
pub const URL: &str = "https://example.com/a";

#[derive(Debug, Clone, Copy)]
pub enum Arrangement {
    /// `shortener serve` on SQLite.
    Single,
    /// `shortener-write` and `redirect-read` on PostgreSQL and Redis.
    Split,
}

pub struct Service {
    /// The API, with the admin key.
    pub admin: Client,
    /// The API, with no key.
    pub stranger: Client,
    pub visitor: Client,
    pub writer: Node,
    reader: Option<Node>,
    stores: Option<(Database, Redis)>,
}

impl Arrangement {
    pub async fn start(self) -> Service {
        self.start_with(&[]).await
    }

    /// Each setting is a variable's name, less its `SHORTENER_`, and a value.
    pub async fn start_with(self, settings: &[(&str, &str)]) -> Service {
        let configure = |node: NodeBuilder| {
            let settings =
                [("BASE_URL", BASE_URL), ("ADMIN_KEY", ADMIN_KEY)].iter().chain(settings);
            settings.fold(node, |node, (name, value)| node.env(&format!("SHORTENER_{name}"), value))
        };
        let (writer, reader, stores) = match self {
            Self::Single => (configure(Node::single()).start().await, None, None),
            Self::Split => {
                let (database, redis) = (Postgres::shared().new_database(), Redis::start());
                let tier = |node| configure(node).env("SHORTENER_REDIS_URL", &redis.url());
                let writer = tier(Node::writer(&database.url())).start().await;
                let reader = tier(Node::reader(&database.url())).start().await;
                (writer, Some(reader), Some((database, redis)))
            }
        };
        Service {
            admin: writer.admin(),
            stranger: writer.public.clone(),
            visitor: reader.as_ref().unwrap_or(&writer).public.clone(),
            writer,
            reader,
            stores,
        }
    }
}

impl Service {
    pub fn reader(&self) -> &Node {
        self.reader.as_ref().unwrap_or(&self.writer)
    }

    /// One more node that answers visits, on the same stores.
    pub async fn another_reader(&self) -> Node {
        let Some((database, redis)) = &self.stores else {
            return Node::single().args(&["--database-url", &self.database_url()]).start().await;
        };
        Node::reader(&database.url()).args(&["--redis-url", &redis.url()]).start().await
    }

    pub fn nodes(&mut self) -> impl Iterator<Item = &mut Node> {
        [&mut self.writer].into_iter().chain(&mut self.reader)
    }

    pub fn database(&self) -> &Database {
        &self.stores.as_ref().expect("the split arrangement").0
    }

    pub fn redis(&self) -> &Redis {
        &self.stores.as_ref().expect("the split arrangement").1
    }

    /// What `--database-url` takes, from any folder.
    pub fn database_url(&self) -> String {
        let file = self.sqlite_file();
        self.stores.as_ref().map_or(format!("sqlite:{}", file.display()), |stores| stores.0.url())
    }

    /// `shortener` with these words, on this service's database.
    pub fn command(&self, words: &str) -> Command {
        let mut command = binary("shortener");
        command.args(words.split(' ')).args(["--database-url", &self.database_url()]);
        command.env("SHORTENER_BASE_URL", BASE_URL);
        command
    }

    /// Runs SQL that both databases understand, behind the service's back.
    pub fn execute(&self, sql: &str) {
        if let Some((database, _)) = &self.stores {
            database.query(sql);
        } else {
            self.sqlite().execute_batch(sql).unwrap();
        }
    }

    /// Runs a query that gives one number.
    pub fn count(&self, sql: &str) -> i64 {
        match &self.stores {
            Some((database, _)) => database.query(sql).parse().unwrap(),
            None => self.sqlite().query_row(sql, [], |row| row.get(0)).unwrap(),
        }
    }

    pub fn sqlite_file(&self) -> PathBuf {
        self.writer.process.folder().join("shortener.db")
    }

    fn sqlite(&self) -> rusqlite::Connection {
        rusqlite::Connection::open(self.sqlite_file()).unwrap()
    }

    pub async fn restart_writer(&mut self) {
        self.writer.restart().await;
        self.reconnect();
    }

    /// Stops it cleanly first.
    pub async fn restart_reader(&mut self) {
        let node = self.reader.as_mut().unwrap_or(&mut self.writer);
        assert!(node.stop().success());
        node.restart().await;
        self.reconnect();
    }

    fn reconnect(&mut self) {
        (self.admin, self.stranger) = (self.writer.admin(), self.writer.public.clone());
        self.visitor = self.reader().public.clone();
    }

    /// Adds a user, and returns a client with a key of theirs.
    pub async fn user(&self, name: &str, role: &str) -> Client {
        self.admin.post("/api/users", json!({ "name": name, "role": role })).await.expect(201);
        let key = self.admin.post("/api/keys", json!({ "name": "test", "user": name })).await;
        self.stranger.with_key(&key.expect(201).string("key"))
    }

    pub fn person(&self) -> Client {
        self.visitor.with_header("user-agent", BROWSER)
    }

    /// A visitor who is told a limited link's destination, but counts as no click.
    pub fn curl(&self) -> Client {
        self.visitor.with_header("user-agent", "curl/8.14.1")
    }

    pub async fn alias(&self, alias: &str) {
        self.alias_with(alias, json!({})).await;
    }

    pub async fn alias_with(&self, alias: &str, fields: Value) -> Value {
        create(&self.admin, alias, fields).await.expect(201).json
    }

    /// Waits until a visit gets this status.
    pub async fn until_visit_gets(&self, code: &str, status: u16) {
        let does = async || self.visitor.get(&format!("/{code}")).await.status == status;
        eventually(&format!("{code} answers {status}"), does).await;
    }

    /// The link, once it has exactly this many clicks.
    pub async fn counted(&self, code: &str, clicks: u64) -> Value {
        let read = async || self.admin.get(&format!("/urls/{code}")).await.expect(200).json;
        let has_enough = async || read().await["clicks"].as_u64() >= Some(clicks);
        eventually("the clicks are counted", has_enough).await;
        let link = read().await;
        assert_eq!(link["clicks"], clicks, "{code}");
        link
    }

    pub async fn statistics(&self, path: &str) -> Value {
        self.admin.get(path).await.expect(200).json
    }

    /// Where a visit is sent, if it is.
    pub async fn follow(&self, code: &str) -> Option<String> {
        self.curl().get(&format!("/{code}")).await.header("location").map(str::to_owned)
    }
}

/// Asks for a link with this alias, to `URL` unless the fields have another.
pub async fn create(client: &Client, alias: &str, mut fields: Value) -> Reply {
    fields["alias"] = alias.into();
    fields.as_object_mut().unwrap().entry("url").or_insert(URL.into());
    client.post("/shorten", fields).await
}

/// Gives the report.
pub async fn import(client: &Client, query: &str, file: impl Into<Vec<u8>>) -> Value {
    client.post_raw(&format!("/api/import?{query}"), "text/csv", file).await.expect(200).json
}

/// Sends a visitor's form.
pub async fn submit(client: &Client, path: &str, password: &str) -> Reply {
    let form = format!("password={}", encoded(password));
    client.post_raw(path, "application/x-www-form-urlencoded", form).await
}

/// The codes on the first page of `/urls` with this query.
pub async fn codes(client: &Client, query: &str) -> Vec<String> {
    client.get(&format!("/urls?{query}")).await.expect(200).each("links", "code")
}

pub fn encoded(text: &str) -> String {
    percent_encoding::utf8_percent_encode(text, percent_encoding::NON_ALPHANUMERIC).to_string()
}

pub async fn lookups(node: &Node, layer: &str) -> u64 {
    node.metric("shortener_lookups_total", &[&format!(r#"layer="{layer}""#)]).await
}

/// A breakdown, as `value=clicks` with spaces between.
pub fn shares(breakdown: &Value) -> String {
    let share = |s: &Value| format!("{}={}", s["value"].as_str().unwrap_or("null"), s["clicks"]);
    breakdown.as_array().unwrap().iter().map(share).collect::<Vec<_>>().join(" ")
}
