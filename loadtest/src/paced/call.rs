//! The requests of a paced load, each with the answer that is right for it.

use anyhow::ensure;
use bytes::Bytes;
use hyper::header::{AUTHORIZATION, CONTENT_TYPE, LOCATION, REFERER, USER_AGENT};
use hyper::{Request, StatusCode};
use serde_json::Value;

use super::Connection;

/// A request, with the destination or the status that its answer must have.
pub enum Call {
    Visit { path: String, headers: [String; 2], url: String },
    Post { path: &'static str, key: String, body: Value, status: StatusCode },
}

pub fn visit(path: String, headers: [String; 2], url: String) -> Call {
    Call::Visit { path, headers, url }
}

pub fn create(key: &str, link: Value) -> Call {
    Call::Post { path: "/shorten", key: key.into(), body: link, status: StatusCode::CREATED }
}

impl Call {
    /// Sends the request and returns the answer's body. Fails if the answer is wrong.
    pub async fn make(self, connection: &mut Connection) -> anyhow::Result<Bytes> {
        match self {
            Self::Visit { path, headers: [agent, referrer], url } => {
                let request =
                    Request::get(&path).header(USER_AGENT, agent).header(REFERER, referrer);
                let reply = connection.send(request.body(Bytes::new())?).await?;
                let (status, location) = (reply.status(), reply.headers().get(LOCATION));
                let is_right = status.is_redirection() && location.is_some_and(|to| *to == url);
                ensure!(is_right, "{path} gave {status}, to {location:?}");
                Ok(reply.into_body())
            }
            Self::Post { path, key, body, status } => {
                let request = Request::post(path)
                    .header(AUTHORIZATION, format!("Bearer {key}"))
                    .header(CONTENT_TYPE, "application/json");
                let (head, body) =
                    connection.send(request.body(body.to_string().into())?).await?.into_parts();
                ensure!(
                    head.status == status,
                    "{path} gave {}: {:.300}",
                    head.status,
                    String::from_utf8_lossy(&body)
                );
                Ok(body)
            }
        }
    }
}
