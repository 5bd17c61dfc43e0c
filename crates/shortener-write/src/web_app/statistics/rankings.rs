//! Where clicks came from and with what, commonest first.

use shortener_core::clicks::{Breakdown, Statistics};
use thousands::Separable;

use super::chart::Percent;

/// The rest unfold.
const SHOWN: usize = 6;

pub(in crate::web_app) struct Ranking {
    pub title: &'static str,
    pub first: Vec<Row>,
    pub rest: Vec<Row>,
}

pub(in crate::web_app) struct Row {
    pub name: String,
    pub clicks: String,
    pub share: Percent,
    /// The script puts its name, in the viewer's language, in place of the code.
    pub is_country: bool,
}

impl Ranking {
    pub(super) fn all(statistics: &Statistics) -> [Self; 5] {
        let (of, all) = (&statistics.breakdowns, statistics.people_in_breakdowns);
        let ranking = |title, breakdown: &Breakdown, none: &str, spell: fn(&str) -> &str| {
            let row = |(value, clicks): (Option<&str>, u64)| Row {
                name: value
                    .map_or(none, |value| {
                        if value == Breakdown::OTHER { "All others" } else { spell(value) }
                    })
                    .to_owned(),
                clicks: clicks.separate_with_commas(),
                share: Percent::of(clicks, all),
                is_country: title == "Countries"
                    && value.is_some_and(|value| value != Breakdown::OTHER),
            };
            let mut first: Vec<_> = breakdown.ranking(all).into_iter().map(row).collect();
            let rest = first.split_off(SHOWN.min(first.len()));
            Self { title, first, rest }
        };
        [
            ranking("Referrers", &of.referrers, "Direct or unknown", |host| host),
            ranking("Countries", &of.countries, "Unknown", |code| code),
            ranking("Browsers", &of.browsers, "Unknown", |name| name),
            ranking("Systems", &of.os, "Unknown", proper_name),
            ranking("Devices", &of.devices, "Unknown", proper_name),
        ]
    }
}

fn proper_name(value: &str) -> &str {
    match value {
        "ios" => "iOS",
        "android" => "Android",
        "windows" => "Windows",
        "macos" => "macOS",
        "linux" => "Linux",
        "chromeos" => "ChromeOS",
        "desktop" => "Computer",
        "mobile" => "Phone",
        "tablet" => "Tablet",
        "tv" => "TV or console",
        other => other,
    }
}

#[cfg(test)]
mod tests {
    use askama::Template;

    use super::*;

    #[derive(Template)]
    #[template(
        source = r#"{% import "statistics/ranking_rows.html" as ranking %}{{ ranking::table("Referrers", referrers) }}"#,
        ext = "html"
    )]
    struct Table {
        referrers: Vec<Row>,
    }

    /// Only a host is kept of a referrer, so no visit can bring markup this far.
    #[test]
    fn markup_in_a_name_is_shown_as_text() {
        let row = Row {
            name: "<i>".to_owned(),
            clicks: "1".to_owned(),
            share: Percent::of(1, 1),
            is_country: false,
        };

        let html = Table { referrers: vec![row] }.render().unwrap();

        assert!(html.contains("&#60;i&#62;") && !html.contains("<i>"), "{html}");
    }
}
