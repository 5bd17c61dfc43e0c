//! Invitations, signing in, and all that ends a sign-in.

use serde_json::json;
use testkit::Node;

use crate::support::browser::{Browser, PASSWORD, invitation, sign_in_cookie};
use crate::support::service::Topology;

on_both_topologies!(
    an_invitation_sets_a_password_once,
    of_those_who_race_for_an_invitation_one_gets_in,
    a_sign_in_holds_on_every_node_until_it_is_ended,
    a_new_password_ends_the_other_sign_ins,
    a_reset_a_suspension_and_a_deletion_each_end_a_sign_in,
    sign_ins_and_invitations_expire,
    guesses_at_a_password_are_limited,
    no_secret_is_logged,
);

#[tokio::test]
async fn each_start_prints_a_link_until_the_admin_has_a_password() {
    let mut node = Node::single().with_admin_key().start().await;
    let links = |node: &Node| {
        let printed = node.process.log();
        printed
            .lines()
            .filter_map(|line| Some(line[line.find("/_/welcome?")?..].to_owned()))
            .collect::<Vec<_>>()
    };
    let browser = |node: &Node| Browser(node.public.with_header("sec-fetch-site", "same-origin"));
    let first = links(&node).pop().unwrap();
    for guess in ["/_/welcome", "/_/welcome?token=", "/_/welcome?token=guess"] {
        browser(&node).accept(guess, PASSWORD).await.expect(404);
    }
    browser(&node).sign_in("admin", "").await.expect(403);

    node.stop();
    node.restart().await;
    let second = links(&node).pop().unwrap();
    browser(&node).accept(&first, PASSWORD).await.expect(404);
    browser(&node).accept(&second, PASSWORD).await.expect(303);

    node.stop();
    node.restart().await;
    assert!(links(&node).iter().all(|link| [&first, &second].contains(&link)));
    browser(&node).sign_in("ADMIN", PASSWORD).await.expect(303);
}

async fn an_invitation_sets_a_password_once(topology: Topology) {
    let service = topology.start().await;
    let (anonymous, link) = (Browser::anonymous(&service), invitation(&service, "admin"));

    anonymous.page(&link).await;
    let short = anonymous.accept(&link, "123456789").await.expect(422);
    let accepted = anonymous.accept(&link, PASSWORD).await.expect(303);

    assert!(short.text.contains("The password must have at least 10 characters."));
    let attributes = sign_in_cookie(&accepted).unwrap().split_once("; ").unwrap().1;
    assert_eq!(attributes, "HttpOnly; SameSite=Lax; Secure; Path=/_/; Max-Age=2592000");
    assert!(anonymous.with_cookie_of(&accepted).is_signed_in().await);
    anonymous.0.get(&link).await.expect(404);
    anonymous.accept(&link, "another password").await.expect(404);
    anonymous.sign_in("admin", PASSWORD).await.expect(303);
}

async fn of_those_who_race_for_an_invitation_one_gets_in(topology: Topology) {
    let service = topology.start().await;
    let (anonymous, link) = (Browser::anonymous(&service), invitation(&service, "admin"));

    let (one, other) = tokio::join!(
        anonymous.accept(&link, "the first password"),
        anonymous.accept(&link, "the second password")
    );

    assert_eq!((one.status.min(other.status), one.status.max(other.status)), (303, 404));
    let loser = if one.status == 404 { "the first password" } else { "the second password" };
    anonymous.sign_in("admin", loser).await.expect(403);
}

async fn a_sign_in_holds_on_every_node_until_it_is_ended(topology: Topology) {
    let service = topology.start().await;
    let other_node =
        Node::single().args(&["--database-url", &service.database_url()]).start().await;
    let anonymous = Browser::anonymous(&service);
    let accepted = anonymous.accept(&invitation(&service, "admin"), PASSWORD).await;
    let (here, there) = (
        anonymous.with_cookie_of(&accepted),
        Browser(other_node.public.clone()).with_cookie_of(&accepted),
    );
    assert!(there.is_signed_in().await);
    here.0.get("/urls").await.expect(401);

    here.post("/_/sign-out", &[]).await.expect(303);

    assert!(!there.is_signed_in().await);
}

async fn a_new_password_ends_the_other_sign_ins(topology: Topology) {
    let service = topology.start().await;
    let (anonymous, laptop) = (Browser::anonymous(&service), Browser::of(&service, "admin").await);
    let phone = anonymous.with_cookie_of(&anonymous.sign_in("admin", PASSWORD).await);
    let change = async |current| {
        laptop
            .post(
                "/_/account",
                &[
                    ("current", current),
                    ("password", "a newer password"),
                    ("repeat", "a newer password"),
                ],
            )
            .await
    };

    assert!(change("not this").await.expect(403).text.contains("The current password is wrong."));
    assert!(phone.is_signed_in().await);
    let changed = change(PASSWORD).await;

    assert!(laptop.with_cookie_of(&changed).is_signed_in().await);
    assert!(!phone.is_signed_in().await && !laptop.is_signed_in().await);
    anonymous.sign_in("admin", PASSWORD).await.expect(403);
    anonymous.sign_in("admin", "a newer password").await.expect(303);
}

async fn a_reset_a_suspension_and_a_deletion_each_end_a_sign_in(topology: Topology) {
    let service = topology.start().await;
    let (anonymous, admin) = (Browser::anonymous(&service), Browser::of(&service, "admin").await);
    for (action, status) in [("reset", 200), ("suspend", 303), ("delete", 303)] {
        service.admin.post("/api/users", json!({ "name": action })).await.expect(201);
        let member = Browser::of(&service, action).await;
        // An invitation from a page that was shown before the member had a password is refused.
        admin.post(&format!("/_/people/{action}"), &[("action", "invite")]).await.expect(403);
        assert!(member.is_signed_in().await);

        admin.post(&format!("/_/people/{action}"), &[("action", action)]).await.expect(status);

        assert!(!member.is_signed_in().await, "{action}");
        anonymous.sign_in(action, PASSWORD).await.expect(403);
        if action == "suspend" {
            admin.post("/_/people/suspend", &[("action", "resume")]).await.expect(303);
            assert!(!member.is_signed_in().await, "the old cookie stays dead");
            anonymous.sign_in(action, PASSWORD).await.expect(303);
        }
    }
}

async fn sign_ins_and_invitations_expire(topology: Topology) {
    let service = topology.start().await;
    service.admin.post("/api/users", json!({ "name": "late" })).await.expect(201);
    let (admin, link) = (Browser::of(&service, "admin").await, invitation(&service, "late"));

    service.execute(
        "UPDATE sign_ins SET expires_at = (SELECT min(created_at) FROM users);
         UPDATE users SET invited_till = created_at WHERE name = 'late'",
    );

    assert!(!admin.is_signed_in().await);
    Browser::anonymous(&service).accept(&link, PASSWORD).await.expect(404);
}

async fn guesses_at_a_password_are_limited(topology: Topology) {
    let service =
        topology.start_with(&[("SIGN_IN_RATE", "2"), ("TRUSTED_PROXIES", "127.0.0.1")]).await;
    Browser::of(&service, "admin").await;
    let from = |client| {
        Browser(
            Browser::anonymous(&service)
                .0
                .with_header("x-forwarded-for", &format!("192.0.2.{client}")),
        )
    };
    for _ in 0..3 {
        from(1).sign_in("admin", PASSWORD).await.expect(303);
    }

    let wrong = from(1).sign_in("admin", "guess").await.expect(403);
    let unknown = from(1).sign_in("nobody", "guess").await.expect(403);

    assert_eq!(wrong.text.replace("\"admin\"", "\"nobody\""), unknown.text);
    assert!(from(1).sign_in("admin", PASSWORD).await.expect(429).header("retry-after").is_some());
    from(2).sign_in("admin", PASSWORD).await.expect(303);
}

#[tokio::test]
async fn guessers_at_a_name_are_stopped_and_its_owner_is_not() {
    let settings = [("SIGN_IN_RATE", "5"), ("TRUSTED_PROXIES", "127.0.0.1")];
    let service = Topology::Single.start_with(&settings).await;
    Browser::of(&service, "admin").await;
    let from = |client| {
        Browser(
            Browser::anonymous(&service)
                .0
                .with_header("x-forwarded-for", &format!("192.0.{client}.1")),
        )
    };

    let mut statuses = Vec::new();
    for guess in 0..32 {
        statuses.push(from(guess / 4).sign_in("Admin", "guess").await.status);
    }

    assert_eq!(statuses[..4], [403; 4]);
    assert!(statuses[16..].contains(&429), "many clients share one name's limit: {statuses:?}");
    from(99).sign_in("admin", PASSWORD).await.expect(303);
}

async fn no_secret_is_logged(topology: Topology) {
    let service = topology.start_with(&[("LOG_LEVEL", "trace")]).await;
    let (anonymous, link) = (Browser::anonymous(&service), invitation(&service, "admin"));

    let accepted = anonymous.accept(&link, PASSWORD).await;
    assert!(anonymous.with_cookie_of(&accepted).is_signed_in().await);

    let (log, cookie) = (service.writer.process.log(), sign_in_cookie(&accepted).unwrap());
    assert!(log.contains("/_/links"));
    for secret in
        [link.split('=').nth(1).unwrap(), cookie.split(['=', ';']).nth(1).unwrap(), "words"]
    {
        assert!(!log.contains(secret), "{secret}");
    }
}
