//! A reply, in each of the three formats.

use std::fmt::{self, Write};

use actix_web::HttpResponse;
use askama::filters::{Escaper, Html};
use serde_json::{Value, json};
use shortener_core::UnknownName;

use crate::Problem;
use crate::compat::{refusal_status, refuse, translated};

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
    Simple,
}

pub(super) struct Reply {
    head: actix_web::HttpResponseBuilder,
    fields: Value,
    simple: String,
}

impl Reply {
    pub fn success(mut fields: Value, simple: &str) -> Self {
        fields["statusCode"] = 200.into();
        if fields["message"].is_null() {
            fields["message"] = "success".into();
        }
        Self { head: HttpResponse::Ok(), fields, simple: simple.to_owned() }
    }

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
        let problem = translated(problem, &[("alias", "keyword")]);
        let (status, message) = match refusal_status(&problem) {
            401 => (403, problem.detail.as_str()),
            404 => (404, "Error: short URL not found"),
            status => (status, problem.detail.as_str()),
        };
        let fields = json!({ "status": "fail", "code": code, "message": message, "errorCode": status, "statusCode": status });
        Self {
            head: refuse(status, &problem),
            fields,
            simple: if status == 404 { "not found" } else { message }.to_owned(),
        }
    }

    pub fn send(mut self, format: Format) -> HttpResponse {
        match format {
            Format::Json => self.head.json(self.fields),
            Format::Simple => self.head.content_type("text/plain; charset=utf-8").body(self.simple),
            Format::Xml => {
                let mut xml = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n".to_owned();
                element(&mut xml, "root", &self.fields).expect("a String takes any text");
                self.head.content_type("application/xml").body(xml)
            }
        }
    }
}

/// The names are all ours, so only values need escaping.
fn element(xml: &mut String, name: &str, value: &Value) -> fmt::Result {
    write!(xml, "<{name}>")?;
    match value {
        Value::Object(fields) => {
            // Shorter first, so that link_10 comes after link_9.
            let mut fields: Vec<_> = fields.iter().collect();
            fields.sort_by_key(|(name, _)| name.len());
            fields.into_iter().try_for_each(|(name, value)| element(xml, name, value))?;
        }
        Value::String(text) => Html.write_escaped_str(&mut *xml, text)?,
        other => write!(xml, "{other}")?,
    }
    write!(xml, "</{name}>")
}
