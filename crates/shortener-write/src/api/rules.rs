//! A rule as the OpenAPI document describes it. `core` and `manage` have the types that do the work.

use utoipa::ToSchema;

/// Sends the visitors who meet all of its conditions to another destination.
#[derive(ToSchema)]
#[schema(example = json!({"country": ["ES", "MX"], "language": "es", "url": "https://example.com/es"}))]
#[expect(dead_code, reason = "only its schema is used")]
pub(super) struct Rule {
    /// `ios`, `android`, `windows`, `macos`, `linux` or `chromeos`.
    os: Option<Condition>,
    /// Two letters of ISO 3166.
    country: Option<Condition>,
    /// The visitor's preferred one. `es` also covers `es-MX`.
    language: Option<Condition>,
    url: String,
}

/// One value, or any of several.
#[derive(serde::Serialize, ToSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "only its schema is used")]
enum Condition {
    One(String),
    AnyOf(Vec<String>),
}
