//! Reads bodies and queries, and names the field at fault when it cannot.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::time::Duration;

use actix_web::http::StatusCode;
use actix_web::http::header::{CONTENT_LENGTH, CONTENT_TYPE, TRANSFER_ENCODING};
use actix_web::web::{Bytes, Payload};
use actix_web::{HttpMessage, HttpRequest, mime};
use futures_util::stream;
use manage::{BODY_DEADLINE, Paging, Reason, Refusal};
use percent_encoding::percent_decode;
use serde::de::{Deserialize, DeserializeOwned, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;
use tokio::time::timeout;
use utoipa::IntoParams;

use crate::{Gate, Problem, Result};

const MIB: usize = 1 << 20;

/// For a route that would otherwise pass over `?alias=x` in silence.
#[derive(Debug, serde::Deserialize)]
pub(crate) struct NoParameters {}

const NOT_A_PARAMETER: &str = "is not a parameter of this route";

#[derive(Debug, serde::Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct PageQuery {
    #[param(minimum = 1, maximum = 1000, default = 50)]
    limit: Option<i64>,
    /// The `next_cursor` of the page before, with the same filters and order.
    cursor: Option<String>,
}

impl PageQuery {
    pub fn of(request: &HttpRequest) -> Result<Paging> {
        query(request).map(Self::paging)
    }

    pub fn paging(self) -> Paging {
        Paging { limit: self.limit, cursor: self.cursor }
    }
}

/// A body of up to 1 MiB, as JSON or as a form.
pub(crate) async fn body<T: DeserializeOwned>(
    request: &HttpRequest,
    payload: Payload,
) -> Result<T> {
    let parse = match request.mime_type().ok().flatten() {
        Some(kind) if is_json(&kind) => json,
        Some(kind) if kind.subtype() == mime::WWW_FORM_URLENCODED => form,
        _ => return Err(wrong_type("application/json or application/x-www-form-urlencoded")),
    };
    Ok(parse(&small_body(request, payload).await?)?)
}

/// A body of up to 1 MiB, as it came.
pub(crate) async fn small_body(request: &HttpRequest, payload: Payload) -> Result<Bytes> {
    bytes(MIB, BODY_DEADLINE, request, payload).await
}

/// A body of up to 8 MiB.
pub(crate) async fn large_json_body<T: DeserializeOwned>(
    request: &HttpRequest,
    payload: Payload,
) -> Result<T> {
    let parse = match request.mime_type().ok().flatten() {
        Some(kind) if is_json(&kind) => json,
        Some(kind) if kind.subtype() == mime::WWW_FORM_URLENCODED => {
            return Err(malformed("A form will not do. Set Content-Type: application/json.").into());
        }
        _ => return Err(wrong_type("application/json")),
    };
    Ok(parse(&bytes(8 * MIB, Duration::from_mins(1), request, payload).await?)?)
}

/// A file of up to 64 MiB, whatever it is said to be: curl calls every body a form.
pub(crate) async fn file(request: &HttpRequest, payload: Payload) -> Result<Bytes> {
    if is_multipart(request) {
        return Err(malformed(
            "Send the file itself as the body, as `curl --data-binary @FILE` does.",
        )
        .into());
    }
    bytes(64 * MIB, Duration::from_mins(5), request, payload).await
}

/// The same in a form, with its other fields.
pub(crate) async fn upload(
    request: &HttpRequest,
    payload: Payload,
) -> Result<Vec<(String, Bytes)>> {
    Ok(parts(request, bytes(64 * MIB, Duration::from_mins(5), request, payload).await?).await?)
}

/// The query and a body of up to 1 MiB, if there is one, as one set of names and values. The body wins.
pub(crate) async fn loose_fields(
    request: &HttpRequest,
    payload: Payload,
) -> Result<BTreeMap<String, String>> {
    let body = small_body(request, payload).await?;
    let mut all: Vec<(String, String)> = query(request)?;
    if is_multipart(request) {
        for (name, value) in parts(request, body).await? {
            all.push((
                name,
                String::from_utf8(value.into()).map_err(|_| malformed("A value is not UTF-8."))?,
            ));
        }
    } else if body.trim_ascii_start().starts_with(b"{") {
        all.extend(json::<BTreeMap<String, Value>>(&body)?.into_iter().map(|(name, value)| {
            match value {
                Value::Null | Value::Bool(false) => (name, String::new()),
                Value::String(text) => (name, text),
                other => (name, other.to_string()),
            }
        }));
    } else {
        all.extend(form::<Vec<_>>(&body)?);
    }
    Ok(all.into_iter().collect())
}

pub(crate) fn is_multipart(request: &HttpRequest) -> bool {
    request.mime_type().ok().flatten().is_some_and(|kind| kind.type_() == mime::MULTIPART)
}

async fn parts(request: &HttpRequest, body: Bytes) -> Result<Vec<(String, Bytes)>, Refusal> {
    const MAX: usize = 100;
    let broken = |error: multer::Error| malformed(format!("The form cannot be read: {error}."));
    let media_type = request.headers().get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok());
    let boundary = multer::parse_boundary(media_type.unwrap_or_default()).map_err(broken)?;
    let mut form = multer::Multipart::new(stream::iter([Ok::<_, Infallible>(body)]), boundary);
    let mut parts = Vec::new();
    while let Some(part) = form.next_field().await.map_err(broken)? {
        if parts.len() == MAX {
            return Err(Reason::TooLarge.because(format!("The form has more than {MAX} fields.")));
        }
        parts.push((
            part.name().unwrap_or_default().to_owned(),
            part.bytes().await.map_err(broken)?,
        ));
    }
    Ok(parts)
}

fn is_json(kind: &mime::Mime) -> bool {
    kind.subtype() == mime::JSON || kind.suffix() == Some(mime::JSON)
}

fn wrong_type(right: &str) -> Problem {
    let detail = format!("Set Content-Type to {right}.");
    Problem::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, "unsupported_media_type", detail)
}

pub(crate) fn query<T: DeserializeOwned>(request: &HttpRequest) -> Result<T> {
    Ok(pairs(request.query_string().as_bytes(), NOT_A_PARAMETER)?)
}

/// A query that two types share. serde's `flatten` would let unknown parameters pass.
pub(crate) fn shared_query<T: DeserializeOwned + IntoParams, Rest: DeserializeOwned>(
    request: &HttpRequest,
) -> Result<(T, Rest)> {
    let parameters = T::into_params(|| None);
    let (own, rest): (Vec<_>, Vec<_>) = request.query_string().split('&').partition(|pair| {
        let name = pair.split_once('=').map_or(*pair, |(name, _)| name);
        parameters.iter().any(|known| percent_decode(name.as_bytes()).eq(known.name.bytes()))
    });
    let rest = pairs(rest.join("&").as_bytes(), NOT_A_PARAMETER)?;
    Ok((pairs(own.join("&").as_bytes(), NOT_A_PARAMETER)?, rest))
}

async fn bytes(
    limit: usize,
    deadline: Duration,
    request: &HttpRequest,
    payload: Payload,
) -> Result<Bytes> {
    let too_large =
        || Reason::TooLarge.because(format!("The body is over the limit of {} MiB.", limit / MIB));
    let declared =
        request.headers().get(CONTENT_LENGTH).and_then(|n| n.to_str().ok()?.parse().ok());
    if declared.is_some_and(|length: usize| length > limit) {
        return Err(too_large().into());
    }
    let expected = declared.unwrap_or(if request.headers().contains_key(TRANSFER_ENCODING) {
        limit
    } else {
        0
    });
    let _room = Gate::of(request).room_for_body(request, expected)?;
    let Ok(body) = timeout(deadline, payload.to_bytes_limited(limit)).await else {
        let detail = format!("The body did not arrive within {deadline:?}.");
        return Err(Problem::new(StatusCode::REQUEST_TIMEOUT, "request_timeout", detail));
    };
    let body = body.map_err(|_| too_large())?;
    Ok(body.map_err(|error| malformed(format!("The body broke off: {error}.")))?)
}

fn json<T: DeserializeOwned>(body: &[u8]) -> Result<T, Refusal> {
    // Checking the syntax first tells a broken body from a field of the wrong type.
    let value: &RawValue = serde_json::from_slice(body)
        .map_err(|error| malformed(format!("The body is not JSON: {error}.")))?;
    json_object(value)
}

pub(crate) fn json_object<T: DeserializeOwned>(value: &RawValue) -> Result<T, Refusal> {
    // serde would also fill a struct from an array, by position.
    if !value.get().starts_with('{') {
        return Err(malformed("Send a JSON object, with its fields by name."));
    }
    fields(value, "is not a field of this request")
}

fn form<T: DeserializeOwned>(body: &[u8]) -> Result<T, Refusal> {
    if body.trim_ascii_start().starts_with(b"{") {
        return Err(malformed("This is JSON sent as a form. Set Content-Type: application/json."));
    }
    pairs(body, "is not a field of this request; an & within a value must be sent as %26")
}

fn pairs<T: DeserializeOwned>(text: &[u8], if_unknown: &str) -> Result<T, Refusal> {
    // The parser would put U+FFFD in place of such bytes, and the link would lead elsewhere.
    if percent_decode(text).decode_utf8().is_err() {
        return Err(malformed("A value is not UTF-8 once decoded. Send each % of its own as %25."));
    }
    fields(serde_html_form::Deserializer::from_bytes(text), if_unknown)
}

fn fields<'de, T: Deserialize<'de>>(
    source: impl Deserializer<'de>,
    if_unknown: &str,
) -> Result<T, Refusal> {
    let mut unknown = None;
    let mut note = |path: serde_ignored::Path<'_>| {
        // A question mark there stands for an `Option`.
        unknown.get_or_insert_with(|| format!("{:.100}", path.to_string().replace(".?.", ".")));
    };
    let parsed =
        serde_path_to_error::deserialize(serde_ignored::Deserializer::new(source, &mut note));
    if let Some(field) = unknown {
        return Err(Reason::UnknownField.at(&field, if_unknown));
    }
    parsed.map_err(|error| {
        let form_error = match error.inner().to_string().as_str() {
            // The form parser's words for several values where one belongs.
            "unsupported value" => "is given more than once".to_owned(),
            cause => format!("cannot be read: {cause:.200}"),
        };
        match error.path().iter().next() {
            Some(field) => Reason::InvalidField.at(&field.to_string(), form_error),
            None => malformed(format!("The request {form_error}.")),
        }
    })
}

fn malformed(detail: impl Into<String>) -> Refusal {
    Reason::MalformedRequest.because(detail)
}
