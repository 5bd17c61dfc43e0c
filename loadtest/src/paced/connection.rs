//! One HTTP connection. A full client costs nearly as much CPU as the server, which shares the machine.

use std::str::FromStr;
use std::sync::Arc;

use anyhow::{Context, ensure};
use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::client::conn::http1::{SendRequest, handshake};
use hyper::header::HOST;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use rustls::crypto::ring;
use rustls::{ClientConfig, RootCertStore};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use url::Url;

/// Where a service is: its base URL.
#[derive(Debug, Clone)]
pub struct Origin {
    url: Url,
    tls: Option<Arc<ClientConfig>>,
}

impl FromStr for Origin {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Self> {
        let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.context("must start with http:// or https://")?;
        ensure!(url.query().is_none(), "must have no query");
        let tls = (url.scheme() == "https").then(trusting_the_system).transpose()?;
        Ok(Self { url, tls })
    }
}

#[expect(deprecated, reason = "the product uses ring too")]
fn trusting_the_system() -> anyhow::Result<Arc<ClientConfig>> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    let config = ClientConfig::builder_with_provider(ring::default_provider().into());
    let config = config.with_safe_default_protocol_versions()?.with_root_certificates(roots);
    Ok(config.with_no_client_auth().into())
}

pub struct Connection {
    origin: Origin,
    /// None while a request is under way, so that one which is given up takes the connection along.
    sender: Option<SendRequest<Full<Bytes>>>,
}

impl Connection {
    pub async fn open(origin: &Origin) -> anyhow::Result<Self> {
        Ok(Self { sender: Some(connect(origin).await?), origin: origin.clone() })
    }

    /// The request has only a path. No redirect is followed.
    pub async fn send(&mut self, request: Request<Bytes>) -> anyhow::Result<Response<Bytes>> {
        let mut sender = match self.sender.take().filter(|sender| !sender.is_closed()) {
            Some(sender) => sender,
            None => connect(&self.origin).await?,
        };
        let (mut request, url) = (request.map(Full::new), &self.origin.url);
        request.headers_mut().insert(HOST, url.authority().parse()?);
        if url.path() != "/" {
            let path = format!("{}{}", url.path().trim_end_matches('/'), request.uri());
            *request.uri_mut() = path.parse()?;
        }
        sender.ready().await?;
        let (head, body) = sender.send_request(request).await?.into_parts();
        let body = body.collect().await?.to_bytes();
        // A balancer may end a connection after so many requests.
        self.sender =
            head.headers.get("connection").is_none_or(|wish| wish != "close").then_some(sender);
        Ok(Response::from_parts(head, body))
    }
}

async fn connect(Origin { url, tls }: &Origin) -> anyhow::Result<SendRequest<Full<Bytes>>> {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    let stream = TcpStream::connect((host, url.port_or_known_default().unwrap_or_default())).await;
    let stream = stream.with_context(|| format!("cannot connect to {url}"))?;
    stream.set_nodelay(true)?;
    let Some(tls) = tls else { return speak_http(stream).await };
    let name = host.to_owned().try_into()?;
    speak_http(TlsConnector::from(tls.clone()).connect(name, stream).await?).await
}

async fn speak_http(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
) -> anyhow::Result<SendRequest<Full<Bytes>>> {
    let (sender, driver) = handshake(TokioIo::new(stream)).await?;
    tokio::spawn(driver);
    Ok(sender)
}
