//! The real binaries, started as the rendered pods would start them.

use std::collections::HashMap;
use std::fs;
use std::process::Command;

use serde_json::Value;
use testkit::{
    ADMIN_KEY, Authority, Client, Postgres, Process, Redis, Signal, binary, eventually, free_port,
    program,
};

use crate::chart::{Release, container, items, named, text};
use crate::run;

const URL: &str = "https://example.com/a";

/// What a Kubernetes cluster would give a pod: its secrets, its files and the addresses of its
/// stores.
struct PodEnvironment {
    /// The value of each secret, by `SECRET/KEY`.
    secrets: HashMap<&'static str, String>,
    /// Pairs of an address or path in the cluster and its replacement on this machine.
    substitutions: Vec<(&'static str, String)>,
}

impl PodEnvironment {
    fn command(&self, workload: &Value) -> Command {
        let container = container(workload);
        let mut words = items(&container["command"]).chain(items(&container["args"])).map(text);
        let mut command = match words.next().unwrap() {
            "redis-server" => Command::new(program("redis-server")),
            ours => binary(ours),
        };
        let mut variables: Vec<(&str, String)> = Vec::new();
        for variable in items(&container["env"]) {
            let value = match variable["value"].as_str() {
                Some(value) => Some(self.expand(value, &variables)),
                None => self.secret(&variable["valueFrom"]["secretKeyRef"]),
            };
            variables.extend(value.map(|value| (text(&variable["name"]), value)));
        }
        command.args(words.map(|word| self.expand(word, &variables))).env_clear().envs(variables);
        command
    }

    fn secret(&self, reference: &Value) -> Option<String> {
        let name = format!("{}/{}", text(&reference["name"]), text(&reference["key"]));
        let value = self.secrets.get(name.as_str()).cloned();
        assert!(value.is_some() || reference["optional"] == true, "the pod waits for {name}");
        value
    }

    /// Expands `$(NAME)` from the variables defined earlier, as Kubernetes does, and then applies
    /// the substitutions.
    fn expand(&self, text: &str, variables: &[(&str, String)]) -> String {
        let text = variables.iter().fold(text.to_owned(), |text, (name, value)| {
            text.replace(&format!("$({name})"), value)
        });
        self.substitutions
            .iter()
            .fold(text, |text, (in_cluster, local)| text.replace(in_cluster, local))
    }
}

/// A local process that runs a Deployment's container command.
struct Pod<'a> {
    process: Process,
    container: &'a Value,
}

impl<'a> Pod<'a> {
    async fn start(deployment: &'a Value, environment: &PodEnvironment) -> Self {
        let mut pod = Self { process: Process::default(), container: container(deployment) };
        pod.process.start(&mut environment.command(deployment));
        pod.process.wait_until_ready(|process| process.log().contains("listening"));
        for probe in ["startupProbe", "livenessProbe", "readinessProbe"] {
            eventually(probe, async || pod.passes(probe).await).await;
        }
        assert!(!pod.process.log().contains("WARN"), "{}", pod.process.log());
        pod
    }

    async fn passes(&self, probe: &str) -> bool {
        let request = &self.container[probe]["httpGet"];
        self.port(text(&request["port"])).get(text(&request["path"])).await.status == 200
    }

    fn port(&self, name: &str) -> Client {
        let port = &named(&self.container["ports"], &name.into())["containerPort"];
        Client::new(format!("http://127.0.0.1:{port}"))
    }
}

fn release_on_loopback(variant: &str) -> Release {
    let ports = ["redirect.port", "redirect.opsPort", "write.port", "write.opsPort"];
    let ports = ports.map(|name| format!("{name}={}", free_port())).join(",");
    Release::of(variant, &["listenAddress=127.0.0.1", &ports])
}

async fn migrate_start_and_redirect(release: &Release, environment: &PodEnvironment) {
    let migrated = run(&mut environment.command(release.get("Job", "shortener-migrate")));
    assert!(migrated.starts_with("Applied"), "{migrated}");
    let deployments =
        ["shortener-write", "shortener-redirect"].map(|n| release.get("Deployment", n));
    let writer = Pod::start(deployments[0], environment).await;
    let reader = Pod::start(deployments[1], environment).await;

    let path = format!("/{}", writer.port("http").with_key(ADMIN_KEY).shorten(URL).await);

    assert_eq!(reader.port("http").get(&path).await.redirect(), (301, Some(URL)));
    for (pod, deployment) in [writer, reader].iter().zip(deployments) {
        pod.port("http").get("/metrics").await.expect(404);
        assert!(pod.port("ops").get("/metrics").await.text.contains("shortener_redis_up 1"));

        pod.process.signal(Signal::TERM);
        eventually("it is not ready", async || !pod.passes("readinessProbe").await).await;
        assert!(pod.passes("livenessProbe").await, "it must outlive its drain");
        let drain = text(&named(&pod.container["env"], &"SHORTENER_DRAIN_DELAY".into())["value"]);
        let grace = &deployment["spec"]["template"]["spec"]["terminationGracePeriodSeconds"];
        assert!(
            grace.as_u64().unwrap() >= drain.trim_end_matches('s').parse::<u64>().unwrap() + 25
        );
    }
}

#[tokio::test]
async fn the_pods_run_on_external_stores() {
    let (postgres, redis) = (Postgres::start(&[]), Redis::start());
    postgres.query("CREATE ROLE shortener_redirect LOGIN");
    let database = postgres.new_database();
    let secrets = HashMap::from([
        ("shortener/admin-key", ADMIN_KEY.to_owned()),
        ("shortener/database-url", database.url()),
        ("shortener/redirect-database-url", database.url_as("shortener_redirect")),
        ("shortener/redis-url", redis.url()),
    ]);

    let environment = PodEnvironment { secrets, substitutions: Vec::new() };
    migrate_start_and_redirect(&release_on_loopback("own-stores"), &environment).await;

    let rights =
        "SELECT has_table_privilege('shortener_redirect', 'links', 'INSERT, UPDATE, DELETE')";
    assert_eq!(database.query(rights), "f");
}

#[tokio::test]
async fn the_pods_run_on_the_charts_stores() {
    let (release, authority) = (release_on_loopback("everything"), Authority::default());
    let postgres = Postgres::start_with_tls(&authority.issue("127.0.0.1"));
    // Create the roles and the database as the CloudNativePG operator would for the Cluster.
    let initdb = &release.get("Cluster", "shortener-db")["spec"]["bootstrap"]["initdb"];
    let (name, owner) = (text(&initdb["database"]), text(&initdb["owner"]));
    postgres
        .query(&format!("CREATE ROLE {owner} LOGIN; {} LOGIN", text(&initdb["postInitSQL"][0])));
    postgres.query(&format!("CREATE DATABASE {name} OWNER {owner}"));

    let (mut redis, redis_port) = (Process::default(), free_port().to_string());
    let volumes = &release.get("Job", "shortener-migrate")["spec"]["template"]["spec"]["volumes"];
    let volume = named(volumes, &"files".into());
    let file = text(&volume["projected"]["sources"][0]["secret"]["items"][0]["path"]);
    fs::copy(authority.root_file(), redis.folder().join(file)).unwrap();
    let database = format!("127.0.0.1:{}", postgres.port());
    let environment = PodEnvironment {
        secrets: HashMap::from([
            ("shortener/admin-key", ADMIN_KEY.to_owned()),
            ("shortener/redis-password", "one".to_owned()),
            ("shortener-db-app/password", "two".to_owned()),
            ("shortener-redirect/password", "three".to_owned()),
        ]),
        substitutions: vec![
            ("shortener-db-rw", database.clone()),
            ("shortener-db-ro", database),
            ("shortener-redis:6379", format!("127.0.0.1:{redis_port}")),
            ("/etc/shortener", redis.folder().display().to_string()),
        ],
    };
    let mut command = environment.command(release.get("Deployment", "shortener-redis"));
    redis.start(command.args(["--bind", "127.0.0.1", "--port", &redis_port]));
    redis.wait_until_ready(|process| process.log().contains("Ready to accept"));

    migrate_start_and_redirect(&release, &environment).await;
}

#[test]
fn a_tiers_own_setting_wins_even_if_it_is_zero_and_a_large_number_stays_one() {
    let release = Release::of(
        "own-stores",
        &["settings.key-rate=5,settings.allow-anonymous=true,settings.workers=3"],
    );
    let value = |deployment, variable: &str| {
        let variables = &container(release.get("Deployment", deployment))["env"];
        text(&named(variables, &variable.into())["value"])
    };

    assert_eq!(value("shortener-write", "SHORTENER_KEY_RATE"), "0");
    assert_eq!(value("shortener-write", "SHORTENER_ALLOW_ANONYMOUS"), "false");
    assert_eq!(value("shortener-redirect", "SHORTENER_MISS_RATE"), "1000000");
    assert_eq!(value("shortener-redirect", "SHORTENER_WORKERS"), "3");
}
