//! Converts a link's redirect rules to and from the rows of a form.

use manage::RuleRequest;
use shortener_core::{AnyOf, Rule};

use crate::web_app::paths::non_blank;

/// The value and label of each option in a rule's choice of operating system.
const SYSTEMS: [(&str, &str); 8] = [
    ("", "Any"),
    ("ios", "iOS"),
    ("android", "Android"),
    ("ios, android", "iOS or Android"),
    ("windows", "Windows"),
    ("macos", "macOS"),
    ("linux", "Linux"),
    ("chromeos", "ChromeOS"),
];

/// One rule as text. The values of a condition are separated by commas, and a blank condition holds
/// for everyone.
#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct RuleRow {
    pub os: String,
    pub country: String,
    pub language: String,
    pub url: String,
}

impl RuleRow {
    pub fn of(rule: &Rule) -> Self {
        Self {
            os: joined(rule.os.as_ref(), |os| os.into_str()),
            country: joined(rule.country.as_ref(), |country| country.as_str()),
            language: joined(rule.language.as_ref(), |language| language.as_str()),
            url: rule.url.to_string(),
        }
    }

    /// The options for the operating system. If the rule has a combination that only the API can
    /// make, that is added so that saving keeps it.
    pub fn systems(&self) -> Vec<(&str, &str)> {
        let is_offered = SYSTEMS.iter().any(|(value, _)| *value == self.os);
        SYSTEMS.into_iter().chain((!is_offered).then_some((&*self.os, &*self.os))).collect()
    }

    /// The conditions as a phrase, such as "on iOS, in ES".
    pub fn conditions(&self) -> String {
        let os = SYSTEMS
            .iter()
            .find(|(value, _)| *value == self.os)
            .map_or(&*self.os, |(_, label)| label);
        let parts = [
            ("on", &*self.os, os),
            ("in", &self.country, &self.country),
            ("speaking", &self.language, &self.language),
        ];
        let set = parts.iter().filter(|(_, value, _)| !value.is_empty());
        set.map(|(word, _, shown)| format!("{word} {shown}")).collect::<Vec<_>>().join(", ")
    }

    pub fn request(&self) -> RuleRequest {
        RuleRequest {
            os: split(&self.os),
            country: split(&self.country),
            language: split(&self.language),
            url: non_blank(&self.url),
        }
    }
}

fn joined<T>(condition: Option<&AnyOf<T>>, text: fn(&T) -> &str) -> String {
    condition.iter().flat_map(|any| any.values()).map(text).collect::<Vec<_>>().join(", ")
}

fn split(text: &str) -> Option<AnyOf<String>> {
    let mut values: Vec<_> = text.split([',', ';', ' ']).filter_map(non_blank).collect();
    if values.len() > 1 { Some(AnyOf::List(values)) } else { values.pop().map(AnyOf::One) }
}
