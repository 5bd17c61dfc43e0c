//! What a browser sends to the web app, without the browser.

use testkit::{Client, Reply, binary};

use crate::support::service::{Service, encoded};

pub const PASSWORD: &str = "four words do well";

/// A client that sends forms and cookies to the web app as a browser would.
#[derive(Clone)]
pub struct Browser(pub Client);

impl Browser {
    /// A browser that is not signed in.
    pub fn anonymous(service: &Service) -> Self {
        Self(service.anonymous.with_header("sec-fetch-site", "same-origin"))
    }

    /// Invites this existing user, accepts the invitation with [`PASSWORD`], and returns the
    /// signed-in browser.
    pub async fn of(service: &Service, name: &str) -> Self {
        let anonymous = Self::anonymous(service);
        anonymous.with_cookie_of(&anonymous.accept(&invitation(service, name), PASSWORD).await)
    }

    /// Accepts the invitation at this path, choosing this password.
    pub async fn accept(&self, invitation: &str, password: &str) -> Reply {
        self.post(invitation, &[("password", password), ("repeat", password)]).await
    }

    pub async fn sign_in(&self, name: &str, password: &str) -> Reply {
        self.post("/_/sign-in", &[("name", name), ("password", password)]).await
    }

    /// A browser that sends the sign-in cookie which this reply set.
    #[track_caller]
    pub fn with_cookie_of(&self, reply: &Reply) -> Self {
        let cookie = sign_in_cookie(reply).unwrap_or_else(|| panic!("no sign-in: {}", reply.text));
        Self(self.0.with_header("cookie", cookie.split(';').next().unwrap()))
    }

    pub async fn is_signed_in(&self) -> bool {
        match self.0.get("/_/links").await.redirect() {
            (200, None) => true,
            (303, Some("/_/sign-in?next=%2Flinks")) => false,
            other => panic!("{other:?}"),
        }
    }

    pub async fn page(&self, path: &str) -> String {
        self.0.get(path).await.expect(200).text
    }

    pub async fn post(&self, path: &str, fields: &[(&str, &str)]) -> Reply {
        let pairs: Vec<_> =
            fields.iter().map(|(name, value)| format!("{name}={}", encoded(value))).collect();
        self.0.post_raw(path, "application/x-www-form-urlencoded", pairs.join("&")).await
    }
}

pub fn sign_in_cookie(reply: &Reply) -> Option<&str> {
    let mut cookies = reply.headers.get_all("set-cookie").iter().flat_map(|value| value.to_str());
    cookies.find(|cookie| cookie.starts_with("shortener_sign_in="))
}

/// The path of the link that `shortener user invite` prints.
pub fn invitation(service: &Service, name: &str) -> String {
    let arguments = [
        "user",
        "invite",
        name,
        "--base-url",
        "https://sho.example",
        "--database-url",
        &service.database_url(),
    ];
    let output = binary("shortener").args(arguments).output().unwrap();
    let url = String::from_utf8(output.stdout).unwrap();
    let path = url.trim().strip_prefix("https://sho.example");
    path.unwrap_or_else(|| panic!("{url}{}", String::from_utf8_lossy(&output.stderr))).to_owned()
}
