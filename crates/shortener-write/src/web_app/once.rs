//! Makes each form act once. A form carries a random token from its page, and if the same form comes
//! again, by a reload or a double click, it gets the first one's reply.

use actix_web::body::{self, MessageBody};
use actix_web::dev::{ServiceRequest, ServiceResponse};
use actix_web::http::header::{CONTENT_TYPE, LOCATION, SET_COOKIE};
use actix_web::http::{Method, StatusCode};
use actix_web::middleware::Next;
use actix_web::web::{self, Bytes};
use actix_web::{HttpMessage, HttpResponse, rt};
use manage::EarlierSubmission;
use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use serde::{Deserialize, Serialize};
use shortener_core::Digest;
use tracing::Instrument;

use super::accounts::welcome;
use super::{Notice, Viewer, cookies};
use crate::{Problem, Result, Service, input};

const TOKEN_FIELD: &[u8] = b"once=";

/// The body of a posted form as it came, kept on the request in case its sign-in has ended.
#[derive(Clone)]
pub(super) struct SentForm(pub Bytes);

/// Marks a reply that only asks a question, so that its form may be sent again.
struct ChangedNothing;

pub(super) fn token() -> String {
    hex::encode(rand::random::<[u8; 16]>())
}

pub(super) fn changed_nothing(mut page: HttpResponse) -> HttpResponse {
    page.extensions_mut().insert(ChangedNothing);
    page
}

pub(super) async fn act_once(
    service: web::Data<Service>,
    mut request: ServiceRequest,
    next: Next<impl MessageBody + 'static>,
) -> actix_web::Result<ServiceResponse> {
    // An import is too large to keep, and adds no link twice anyway.
    let is_a_form = request.method() == Method::POST && !input::is_multipart(request.request());
    let form = match if is_a_form { Form::begin(&mut request).await } else { Ok(Step::Act(None)) } {
        Ok(Step::Act(Some(form))) => form,
        Ok(Step::Act(None)) => return Ok(next.call(request).await?.map_into_boxed_body()),
        Ok(Step::Reply(reply)) => return Ok(request.into_response(reply)),
        Err(problem) => return Ok(request.error_response(problem)),
    };
    // A task of its own runs to the end even when the browser hangs up, as it does at a second click.
    let handling = async move {
        let (request, response) = next.call(request).await?.into_parts();
        let has_acted =
            !response.extensions().contains::<ChangedNothing>() && response.status().as_u16() < 400;
        let (response, page) = response.into_parts();
        let page = body::to_bytes(page).await.map_err(|_| Problem::internal())?;
        let kept = has_acted.then(|| form.seal(&Reply::of(&response, &page, form.sign_in)));
        if let Err(cause) = service.submissions.finish(form.id(), kept).await {
            tracing::warn!(%cause, "cannot record what became of a form");
        }
        Ok(ServiceResponse::new(request, response.set_body(page).map_into_boxed_body()))
    };
    rt::spawn(handling.in_current_span()).await.map_err(|_| Problem::internal())?
}

enum Step {
    /// With the form, if it has been recorded.
    Act(Option<Form>),
    Reply(HttpResponse),
}

struct Form {
    /// A hash of all that was sent, token included. It is never stored, and it encrypts the reply.
    secret: Digest,
    sign_in: Digest,
}

impl Form {
    /// Leaves the request with its body, less the token.
    async fn begin(request: &mut ServiceRequest) -> Result<Step> {
        let viewer = Viewer::of(request.request()).await?;
        let payload = request.extract::<web::Payload>().await.map_err(|_| Problem::internal())?;
        let body = input::small_body(&viewer.request, payload).await?;
        request.extensions_mut().insert(SentForm(body.clone()));
        let (tokens, fields): (Vec<_>, Vec<_>) =
            body.split(|&byte| byte == b'&').partition(|pair| pair.starts_with(TOKEN_FIELD));
        request.set_payload(Bytes::from(fields.join(&b'&')).into());
        if tokens.is_empty() {
            return Ok(Step::Act(None));
        }
        let form = Self {
            secret: Digest::of([viewer.here().as_bytes(), b" ", &body].concat()),
            sign_in: Digest::of(cookies::SIGN_IN.read(&viewer.request).unwrap_or_default()),
        };
        let may_act = viewer.principal.is_some() || welcome::has_invitation(&viewer).await;
        let notice = match viewer.service.submissions.begin(form.id(), may_act).await? {
            None => return Ok(Step::Act(may_act.then_some(form))),
            Some(EarlierSubmission::Reply(sealed)) => {
                match form.open(sealed).and_then(|reply| reply.again_for(form.sign_in)) {
                    Some(reply) => return Ok(Step::Reply(reply)),
                    None => Notice::DoneBefore,
                }
            }
            Some(EarlierSubmission::Done) => Notice::DoneBefore,
            Some(EarlierSubmission::Unknown) => Notice::SentBefore,
        };
        let section = viewer.principal.as_ref().map_or("sign-in", |_| viewer.section());
        Ok(Step::Reply(viewer.done(notice, &format!("/{section}")).finish()))
    }

    fn id(&self) -> Digest {
        Digest::of(self.secret.0)
    }

    fn seal(&self, reply: &Reply) -> Vec<u8> {
        let nonce: [u8; NONCE_LEN] = rand::random();
        let mut sealed = serde_json::to_vec(reply).expect("a reply is plain data");
        let outcome = self.key().seal_in_place_append_tag(
            Nonce::assume_unique_for_key(nonce),
            Aad::empty(),
            &mut sealed,
        );
        outcome.expect("a page is far below the cipher's limit");
        [&nonce[..], &sealed].concat()
    }

    fn open(&self, mut sealed: Vec<u8>) -> Option<Reply> {
        let (nonce, rest) = sealed.split_first_chunk_mut()?;
        serde_json::from_slice(
            self.key()
                .open_in_place(Nonce::assume_unique_for_key(*nonce), Aad::empty(), rest)
                .ok()?,
        )
        .ok()
    }

    fn key(&self) -> LessSafeKey {
        LessSafeKey::new(
            UnboundKey::new(&CHACHA20_POLY1305, &self.secret.0).expect("a digest has 32 bytes"),
        )
    }
}

#[derive(Serialize, Deserialize)]
struct Reply {
    status: u16,
    headers: Vec<(String, String)>,
    page: String,
    /// The digest of the sign-in that it was for.
    sign_in: [u8; 32],
}

impl Reply {
    fn of(response: &HttpResponse<()>, page: &[u8], sign_in: Digest) -> Self {
        let kept = response
            .headers()
            .iter()
            .filter(|(name, _)| [CONTENT_TYPE, LOCATION, SET_COOKIE].contains(name));
        let headers = kept
            .filter_map(|(name, value)| Some((name.to_string(), value.to_str().ok()?.to_owned())));
        let page = String::from_utf8_lossy(page).into_owned();
        Self {
            status: response.status().as_u16(),
            headers: headers.collect(),
            page,
            sign_in: sign_in.0,
        }
    }

    /// A page may show a secret, so only the same sign-in gets it again. A redirect can follow a change of
    /// password, which replaces the sign-in.
    fn again_for(self, sign_in: Digest) -> Option<HttpResponse> {
        let status = StatusCode::from_u16(self.status).ok()?;
        let mut response = HttpResponse::build(status);
        for header in self.headers {
            response.append_header(header);
        }
        (status.is_redirection() || self.sign_in == sign_in.0).then(|| response.body(self.page))
    }
}
