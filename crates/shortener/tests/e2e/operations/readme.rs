//! The commands that the README gives a newcomer.

use std::process::Command;

use testkit::{ADMIN_KEY, Node, output_of};

use crate::support::service::URL;

#[tokio::test]
async fn the_curl_lines_shorten_follow_and_list() {
    let node = Node::single().with_admin_key().start().await;
    let lines = include_str!("../../../../../README.md").lines();
    let lines: Vec<_> = lines.filter(|line| line.contains("curl -")).collect();
    let address = format!("localhost:{}", node.address().port());
    let script = lines.join("\n").replace("localhost:8080", &address);

    let printed =
        output_of(Command::new("sh").args(["-ec", &script]).env("KEY", ADMIN_KEY)).unwrap();

    assert!(printed.contains("301") && printed.contains(&format!("location: {URL}")), "{printed}");
    assert!(printed.contains(r#"{"links":[{"code":"#), "{printed}");
    for line in lines {
        assert!(
            include_str!("../../../../../scripts/run").contains(line),
            "`make run` lacks {line}"
        );
    }
}
