//! A real Kubernetes API server, on etcd. It checks what it is sent and runs no pods.

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use serde_json::{Value, json};
use tempfile::NamedTempFile;
use testkit::{Authority, Process, free_port, output_of};

use crate::{run, tool};

const NAMESPACE: &str = "links";
const TOKEN: &str = "a-token-for-tests";

/// The groups and kinds of the custom resources that the chart uses and other projects define. They
/// are declared here with no schema, so only their metadata is checked.
const CUSTOM_RESOURCES: [(&str, &str); 7] = [
    ("gateway.networking.k8s.io", "HTTPRoute"),
    ("monitoring.coreos.com", "PodMonitor"),
    ("monitoring.coreos.com", "PrometheusRule"),
    ("monitoring.coreos.com", "ServiceMonitor"),
    ("postgresql.cnpg.io", "Cluster"),
    ("postgresql.cnpg.io", "ScheduledBackup"),
    ("barmancloud.cnpg.io", "ObjectStore"),
];

/// A running `kube-apiserver` with its etcd, and a namespace that enforces the restricted Pod
/// Security level.
pub struct ApiServer {
    server: Process,
    _etcd: Process,
    authority: Authority,
    port: u16,
}

impl ApiServer {
    pub fn shared() -> &'static Self {
        static SHARED: LazyLock<ApiServer> = LazyLock::new(ApiServer::start);
        &SHARED
    }

    /// The objects as the server would store them. A warning, such as Pod Security's, is an error.
    pub fn dry_run(&self, manifests: &str) -> std::io::Result<Vec<Value>> {
        let stored = self.apply(manifests, &["--dry-run=server", "--output=json"])?;
        let mut stored: Value = serde_json::from_str(&stored)?;
        Ok(serde_json::from_value(stored["items"].take())?)
    }

    pub fn create(&self, objects: &[Value]) {
        let list = json!({ "apiVersion": "v1", "kind": "List", "items": objects });
        self.apply(&list.to_string(), &[]).unwrap();
    }

    /// The server's URL, a token for it, and the file of its root certificate.
    pub fn access(&self) -> (String, &str, PathBuf) {
        (format!("https://127.0.0.1:{}", self.port), TOKEN, self.authority.root_file())
    }

    fn start() -> Self {
        let (mut etcd, store) = (Process::default(), format!("http://127.0.0.1:{}", free_port()));
        etcd.start(
            tool("etcd")
                .args(["--listen-client-urls", &store, "--advertise-client-urls", &store])
                .args(["--listen-peer-urls", &format!("http://127.0.0.1:{}", free_port())]),
        );

        let (mut server, authority, port) = (Process::default(), Authority::default(), free_port());
        let identity = authority.issue("127.0.0.1");
        let tokens = format!("{TOKEN},test,1,system:masters\n");
        for (name, text) in
            [("crt", identity.certificate), ("key", identity.key), ("tokens", tokens)]
        {
            fs::write(server.folder().join(name), text).unwrap();
        }
        server.start(tool("kube-apiserver").args([
            &format!("--etcd-servers={store}"),
            &format!("--secure-port={port}"),
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            "--tls-cert-file=crt",
            "--tls-private-key-file=key",
            "--token-auth-file=tokens",
            "--service-account-issuer=https://localhost",
            "--service-account-key-file=crt",
            "--service-account-signing-key-file=key",
            "--service-cluster-ip-range=10.96.0.0/16",
        ]));

        server.wait_until_ready(|server| server.log().contains("Serving securely"));
        let started = Self { server, _etcd: etcd, authority, port };
        let is_ready = || output_of(started.kubectl().args(["get", "--raw", "/readyz"])).is_ok();
        testkit::wait_until("the API server is ready", is_ready);
        started.prepare();
        started
    }

    fn prepare(&self) {
        let labels = json!({
            "pod-security.kubernetes.io/enforce": "restricted",
            "pod-security.kubernetes.io/warn": "restricted",
        });
        let metadata = json!({ "name": NAMESPACE, "labels": labels });
        let mut items =
            vec![json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": metadata })];
        items.extend(CUSTOM_RESOURCES.map(|(group, kind)| custom_resource_definition(group, kind)));
        self.create(&items);
        run(self.kubectl().args(["wait", "--for=condition=Established", "crd", "--all"]));
    }

    fn apply(&self, manifests: &str, options: &[&str]) -> std::io::Result<String> {
        let file = NamedTempFile::new()?;
        fs::write(&file, manifests)?;
        let mut apply = self.kubectl();
        apply.args(["apply", "--warnings-as-errors", "--filename"]).arg(file.path());
        output_of(apply.args(options))
    }

    /// A `kubectl` for this server. Its environment is cleared, so that it cannot reach the
    /// developer's own clusters.
    fn kubectl(&self) -> Command {
        let (mut command, (address, token, root)) = (tool("kubectl"), self.access());
        command.env_clear().env("HOME", self.server.folder());
        command.args(["--server", &address, "--token", token, "--namespace", NAMESPACE]);
        command.arg("--certificate-authority").arg(root);
        command
    }
}

fn custom_resource_definition(group: &str, kind: &str) -> Value {
    let plural = format!("{}s", kind.to_lowercase());
    let anything = json!({ "type": "object", "x-kubernetes-preserve-unknown-fields": true });
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {
            "name": format!("{plural}.{group}"),
            "annotations": { "api-approved.kubernetes.io": "unapproved, a stand-in" },
        },
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": { "kind": kind, "plural": plural },
            "versions": [
                { "name": "v1", "served": true, "storage": true, "schema": { "openAPIV3Schema": anything } },
            ],
        },
    })
}
