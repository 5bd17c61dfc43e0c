//! Writes replies in the three formats of YOURLS's API.

use std::fmt::{self, Write};

use actix_web::HttpResponse;
use askama::filters::{Escaper, Html};
use serde_json::{Value, json};
use shortener_core::UnknownName;

use crate::Problem;
use crate::compat::{error_response, refusal_status, rename_fields};

/// The format that a request asks for with its `format` parameter.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    strum::Display,
    strum::IntoStaticStr,
    strum::EnumString,
    strum::VariantNames,
)]
#[strum(serialize_all = "snake_case", const_into_str)]
#[strum(parse_err_ty = UnknownName, parse_err_fn = UnknownName::of::<Self>)]
pub enum Format {
    Json,
    Xml,
    /// One value as plain text, such as the short URL.
    Simple,
}

/// A reply that can still be sent in any [`Format`].
pub(super) struct Reply {
    response: actix_web::HttpResponseBuilder,
    /// The body in the JSON and XML formats.
    fields: Value,
    /// The body in the `simple` format.
    simple: String,
}

impl Reply {
    pub fn success(mut fields: Value, simple: &str) -> Self {
        fields["statusCode"] = 200.into();
        if fields["message"].is_null() {
            fields["message"] = "success".into();
        }
        Self { response: HttpResponse::Ok(), fields, simple: simple.to_owned() }
    }

    /// A failure with the YOURLS error code that is nearest to the problem.
    pub fn failure(problem: Problem) -> Self {
        let code = match problem.error {
            "invalid_url" => "error:nourl",
            "alias_taken" | "invalid_alias" => "error:keyword",
            "unavailable" => "error:db",
            other => &format!("error:{other}"),
        };
        Self::failure_with(code, problem)
    }

    pub fn failure_with(code: &str, problem: Problem) -> Self {
        let problem = rename_fields(problem, &[("alias", "keyword")]);
        let (status, message) = match refusal_status(&problem) {
            401 => (403, problem.detail.as_str()),
            404 => (404, "Error: short URL not found"),
            status => (status, problem.detail.as_str()),
        };
        let fields = json!({ "status": "fail", "code": code, "message": message, "errorCode": status, "statusCode": status });
        Self {
            response: error_response(status, &problem),
            fields,
            simple: if status == 404 { "not found" } else { message }.to_owned(),
        }
    }

    pub fn send(mut self, format: Format) -> HttpResponse {
        match format {
            Format::Json => self.response.json(self.fields),
            Format::Simple => {
                self.response.content_type("text/plain; charset=utf-8").body(self.simple)
            }
            Format::Xml => {
                let mut xml = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n".to_owned();
                write_element(&mut xml, "root", &self.fields).expect("a String takes any text");
                self.response.content_type("application/xml").body(xml)
            }
        }
    }
}

/// Writes a JSON value as an XML element. No name comes from a request, so only values need
/// escaping.
fn write_element(xml: &mut String, name: &str, value: &Value) -> fmt::Result {
    write!(xml, "<{name}>")?;
    match value {
        Value::Object(fields) => {
            // Shorter names come first, so that `link_10` follows `link_9`.
            let mut fields: Vec<_> = fields.iter().collect();
            fields.sort_by_key(|(name, _)| name.len());
            fields.into_iter().try_for_each(|(name, value)| write_element(xml, name, value))?;
        }
        Value::String(text) => Html.write_escaped_str(&mut *xml, text)?,
        other => write!(xml, "{other}")?,
    }
    write!(xml, "</{name}>")
}
