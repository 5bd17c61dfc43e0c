//! A bare HTTP/1.1 connection. A full client would take nearly as much CPU as the server, which
//! shares the machine.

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

/// A service's base URL, with the TLS configuration to reach it if that is HTTPS.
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
        let tls = (url.scheme() == "https").then(tls_with_system_roots).transpose()?;
        Ok(Self { url, tls })
    }
}

#[expect(deprecated, reason = "the product uses ring too")]
fn tls_with_system_roots() -> anyhow::Result<Arc<ClientConfig>> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    let config = ClientConfig::builder_with_provider(ring::default_provider().into());
    let config = config.with_safe_default_protocol_versions()?.with_root_certificates(roots);
    Ok(config.with_no_client_auth().into())
}

/// A keep-alive connection to a service, which reconnects when it has been closed.
pub struct Connection {
    origin: Origin,
    /// The open connection. It is taken out while a request is in flight, so that cancelling the
    /// request closes it.
    sender: Option<SendRequest<Full<Bytes>>>,
}

impl Connection {
    pub async fn open(origin: &Origin) -> anyhow::Result<Self> {
        Ok(Self { sender: Some(connect(origin).await?), origin: origin.clone() })
    }

    /// Sends a request whose URI is a path below the base URL. No redirect is followed.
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
    let Some(tls) = tls else { return start_http(stream).await };
    let name = host.to_owned().try_into()?;
    start_http(TlsConnector::from(tls.clone()).connect(name, stream).await?).await
}

async fn start_http(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
) -> anyhow::Result<SendRequest<Full<Bytes>>> {
    let (sender, driver) = handshake(TokioIo::new(stream)).await?;
    tokio::spawn(driver);
    Ok(sender)
}
