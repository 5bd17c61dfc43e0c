//! The chart's manifests: an API server accepts them, and each reference from one object to another
//! resolves, which an API server does not check.

use serde_json::{Value, json};
use testkit::output_of;

use crate::api_server::ApiServer;
use crate::chart::{Release, VARIANTS, container, helm, items, named, text};
use crate::run;

#[test]
fn each_variant_passes_the_linter() {
    for variant in VARIANTS {
        assert!(run(&mut helm(&["lint", "--strict"], variant, &[])).contains("0 chart(s) failed"));
    }
}

#[test]
fn the_api_server_refuses_a_pod_that_is_not_restricted_and_a_field_that_is_unknown() {
    let manifests = run(&mut helm(&["template", "shortener"], "least", &[]));
    for (right, wrong, cause) in [
        ("runAsNonRoot: true", "runAsNonRoot: false", "PodSecurity"),
        ("readinessProbe", "readynessProbe", "unknown field"),
    ] {
        let refusal = ApiServer::shared().dry_run(&manifests.replace(right, wrong)).unwrap_err();
        assert!(refusal.to_string().contains(cause), "{refusal}");
    }
}

#[test]
fn a_wrong_value_is_refused_by_name() {
    for (setting, cause) in [
        ("baseUrl=sho.example", "baseUrl"),
        ("image.repository=", "repository"),
        ("redirect.maxReplica=3", "maxReplica"),
        ("cloudnativePg.instances=1", "instances"),
        ("write.settings.database-url=postgres://db", "database-url cannot be given"),
        ("write.settings.clickhouse-url=http://ch", "clickhouse-url cannot be given"),
        ("write.settings.oidc-client-secret=x", "oidc-client-secret cannot be given"),
        ("settings.oidc-issuer=https://id.example", "oidc-issuer cannot be given"),
        ("settings.fetch-destinations=true", "fetch-destinations cannot be given"),
        ("oidc.issuer=https://id.example", "needs oidc.clientId"),
        ("oidc.noPasswords=true", "needs oidc.issuer"),
        ("oidc.teams={staff=links:owner}", "teams"),
        ("extraHosts={go.*.example}", "extraHosts"),
        ("gateway.enabled=true", "parentRefs"),
        ("cloudnativePg.enabled=true,cloudnativePg.backups.enabled=true", "destinationPath is"),
    ] {
        let output = helm(&["template", "shortener"], "least", &[setting]).output().unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && stderr.contains(cause), "{setting}: {stderr}");
    }
}

#[test]
fn a_long_release_name_still_gives_valid_names() {
    let manifests =
        output_of(&mut helm(&["template", &"a".repeat(53)], "everything", &[])).unwrap();
    assert!(ApiServer::shared().dry_run(&manifests).unwrap().len() > 20);
}

/// The names of the workloads whose pods have these labels.
fn selected<'a>(release: &'a Release, labels: &Value) -> Vec<&'a Value> {
    let has_all = |workload: &&Value| has_labels(&workload["spec"]["template"], labels);
    let workloads = release.all("Deployment").chain(release.all("Job"));
    workloads.filter(has_all).map(|workload| &workload["metadata"]["name"]).collect()
}

fn has_labels(object: &Value, labels: &Value) -> bool {
    labels
        .as_object()
        .unwrap()
        .iter()
        .all(|(name, value)| object["metadata"]["labels"][name] == *value)
}

#[test]
fn each_selector_finds_its_own_pods_and_each_port_is_theirs() {
    for variant in VARIANTS {
        let release = Release::of(variant, &[]);
        for deployment in release.all("Deployment") {
            let (name, ports) = (&deployment["metadata"]["name"], &container(deployment)["ports"]);
            let assert_selects =
                |labels| assert_eq!(selected(&release, labels), [name], "{variant}");
            assert_selects(&deployment["spec"]["selector"]["matchLabels"]);

            let service = &release.get("Service", text(name))["spec"];
            assert_selects(&service["selector"]);
            for port in items(&service["ports"]) {
                named(ports, &port["targetPort"]);
            }
            if variant != "own-stores" {
                let policy = &release.get("NetworkPolicy", text(name))["spec"];
                assert_selects(&policy["podSelector"]["matchLabels"]);
                let open = items(&policy["ingress"]).map(|rule| &rule["ports"][0]["port"]);
                assert!(open.eq(items(ports).map(|port| &port["name"])), "{policy}");
            }
            if name != "shortener-redis" {
                let budget = &release.get("PodDisruptionBudget", text(name))["spec"];
                assert_selects(&budget["selector"]["matchLabels"]);
                let pod = &deployment["spec"]["template"]["spec"];
                assert_selects(
                    &pod["topologySpreadConstraints"][0]["labelSelector"]["matchLabels"],
                );
            }
        }
    }
}

#[test]
fn each_tier_has_an_autoscaler_of_its_own() {
    let release = Release::of("least", &["redirect.maxReplicas=40"]);

    for (name, max_replicas) in [("shortener-redirect", 40), ("shortener-write", 4)] {
        let scaler = &release.get("HorizontalPodAutoscaler", name)["spec"];
        let deployment = release.get("Deployment", name);
        let target =
            json!({ "apiVersion": deployment["apiVersion"], "kind": "Deployment", "name": name });
        assert_eq!(
            (&scaler["scaleTargetRef"], &scaler["maxReplicas"]),
            (&target, &json!(max_replicas))
        );
        let resource = text(&scaler["metrics"][0]["resource"]["name"]);
        assert!(container(deployment)["resources"]["requests"][resource].is_string());
    }
    let fixed = Release::of("own-stores", &[]);
    assert_eq!(fixed.all("HorizontalPodAutoscaler").count(), 1);
    assert_eq!(fixed.get("Deployment", "shortener-write")["spec"]["replicas"], 2);
}

#[test]
fn the_stores_admit_those_who_use_them_and_prometheus_finds_both_tiers() {
    let release = Release::of("everything", &[]);
    let admitted = |store| {
        let peers = &release.get("NetworkPolicy", store)["spec"]["ingress"][0]["from"];
        items(peers).flat_map(|peer| selected(&release, &peer["podSelector"]["matchLabels"]))
    };
    let tiers = ["shortener-redirect", "shortener-write"];

    assert!(admitted("shortener-redis").eq(tiers));
    assert!(admitted("shortener-db").eq([tiers[0], tiers[1], "shortener-migrate"]));

    let monitor = &release.get("ServiceMonitor", "shortener-monitoring")["spec"];
    for service in tiers.map(|name| release.get("Service", name)) {
        assert!(has_labels(service, &monitor["selector"]["matchLabels"]));
        assert_eq!(
            named(&service["spec"]["ports"], &monitor["endpoints"][0]["port"])["targetPort"],
            "ops"
        );
    }
    assert_eq!(release.all("Secret").count(), 0);
}

#[test]
fn the_database_is_synchronous_backed_up_and_reached_by_its_own_services() {
    let release = Release::of("everything", &[]);
    let cluster = &release.get("Cluster", "shortener-db")["spec"];

    assert_eq!(
        (&cluster["instances"], &cluster["postgresql"]["synchronous"]["number"]),
        (&json!(3), &json!(1))
    );
    release.get("ObjectStore", text(&cluster["plugins"][0]["parameters"]["barmanObjectName"]));
    assert_eq!(
        release.get("ScheduledBackup", "shortener-db")["spec"]["cluster"]["name"],
        "shortener-db"
    );
    let variables = &container(release.get("Deployment", "shortener-redirect"))["env"];
    for (variable, service) in [("SHORTENER_DATABASE_URL", "rw"), ("SHORTENER_REPLICA_URL", "ro")] {
        let url = text(&named(variables, &variable.into())["value"]);
        let role = text(&cluster["managed"]["roles"][0]["name"]);
        assert!(url.starts_with(&format!(
            "postgres://{role}:$(DATABASE_PASSWORD)@shortener-db-{service}/"
        )));
    }
}

#[test]
fn only_the_write_tier_gets_the_clickhouse_url_and_the_secret_may_lack_it() {
    let release = Release::of("least", &["secret.keys.clickhouseUrl=statistics"]);
    let source = |deployment| {
        let variables = &container(release.get("Deployment", deployment))["env"];
        let url = items(variables).find(|variable| variable["name"] == "SHORTENER_CLICKHOUSE_URL");
        url.map(|variable| variable["valueFrom"]["secretKeyRef"].clone())
    };

    let secret = json!({ "name": "shortener", "key": "statistics", "optional": true });
    assert_eq!(source("shortener-write"), Some(secret));
    assert_eq!(source("shortener-redirect"), None);
}

#[test]
fn fetching_destinations_is_off_by_default_and_opens_only_the_write_tier() {
    for is_on in [false, true] {
        let release = Release::of("least", if is_on { &["fetchDestinations=true"] } else { &[] });
        for (tier, may_fetch) in [("shortener-write", is_on), ("shortener-redirect", false)] {
            let is_told = items(&container(release.get("Deployment", tier))["env"])
                .any(|variable| variable["name"] == "SHORTENER_FETCH_DESTINATIONS");
            let reaches_every_port = items(&release.get("NetworkPolicy", tier)["spec"]["egress"])
                .any(|rule| rule["ports"] == json!([{ "protocol": "TCP" }]));
            assert_eq!((is_told, reaches_every_port), (may_fetch, may_fetch), "{tier}");
        }
    }
}

#[test]
fn naming_nobody_for_the_metrics_admits_nobody() {
    let mut helm = helm(&["template", "shortener"], "everything", &[]);
    let manifests = run(helm.args(["--set-json", "networkPolicy.metricsFrom=[]"]));

    let release = Release(ApiServer::shared().dry_run(&manifests).unwrap());

    let rules = release.all("NetworkPolicy").flat_map(|policy| items(&policy["spec"]["ingress"]));
    let ports: Vec<_> = rules.filter_map(|rule| rule["ports"][0].get("port")).collect();
    assert_eq!(json!(ports), json!(["http", "http", "redis", 5432]));
}

#[test]
fn a_number_serves_where_text_is_needed() {
    let numbers = "image.tag=20310301,cloudnativePg.parameters.wal_keep_size=2000000";
    let release = Release::of("everything", &[numbers]);

    let image = &container(release.get("Deployment", "shortener-write"))["image"];
    assert_eq!(image, "registry.example/shortener:20310301");
    let parameters = &release.get("Cluster", "shortener-db")["spec"]["postgresql"]["parameters"];
    assert_eq!([&parameters["wal_keep_size"], &parameters["max_connections"]], ["2000000", "320"]);
}
