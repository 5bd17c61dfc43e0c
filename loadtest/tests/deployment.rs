//! `loadtest bench deployment`, pointed at a service on this machine.
#![cfg(test)]

use std::io;

use testkit::{ADMIN_KEY, Node, binary, output_of};

fn load(node: &Node, key: &str) -> io::Result<String> {
    let small = ["--links", "20", "--rate", "100", "--seconds", "1", "--connections", "4"];
    let mut command = binary("loadtest");
    output_of(
        command
            .args(["bench", "deployment", node.public.base()])
            .args(small)
            .env("LOADTEST_KEY", key),
    )
}

#[tokio::test]
async fn it_makes_tagged_links_and_sends_the_stated_number_of_visits() {
    let node = Node::single().with_admin_key().start().await;

    let report = load(&node, ADMIN_KEY).unwrap();

    assert!(
        report.contains("| Redirects | 100 | 0 |") && report.contains("| Creates | 1 | 0 |"),
        "{report}"
    );
    assert_eq!(node.metric("shortener_http_requests_total", &[r#"status="301""#]).await, 100);
    assert_eq!(node.admin().get("/urls?tag=loadtest").await.each("links", "code").len(), 21);
}

#[tokio::test]
async fn any_wrong_answer_fails_it() {
    // The batch uses up the key's rate, so the create that follows is refused.
    let node = Node::single().with_admin_key().args(&["--key-rate", "1"]).start().await;

    for (key, cause) in [("a-wrong-key", "401"), (ADMIN_KEY, "429")] {
        let failure = load(&node, key).unwrap_err().to_string();
        assert!(failure.contains(&format!("gave {cause}")), "{failure}");
    }
}
