//! The tables that rank a report's referrers, countries, browsers, systems and devices by clicks.

use shortener_core::clicks::{Breakdown, Statistics};
use thousands::Separable;

use super::chart::Percent;

/// How many rows of a ranking show before the viewer expands it.
const MAX_VISIBLE_ROWS: usize = 6;

/// One table of values, the most clicked first.
pub(in crate::web_app) struct Ranking {
    pub title: &'static str,
    /// The rows that always show.
    pub first: Vec<Row>,
    /// The rows that show once the table is expanded.
    pub rest: Vec<Row>,
}

/// One value in a [`Ranking`], with its clicks.
pub(in crate::web_app) struct Row {
    pub name: String,
    pub clicks: String,
    pub share: Percent,
    /// Whether `name` is a country code, which `app.js` replaces with the country's name.
    pub is_country: bool,
}

impl Ranking {
    pub(super) fn all(statistics: &Statistics) -> [Self; 5] {
        let (breakdowns, total) = (&statistics.breakdowns, statistics.people_in_breakdowns);
        let ranking = |title,
                       breakdown: &Breakdown,
                       none_label: &str,
                       display_name: fn(&str) -> &str| {
            let row = |(value, clicks): (Option<&str>, u64)| Row {
                name: value
                    .map_or(none_label, |value| {
                        if value == Breakdown::OTHER { "All others" } else { display_name(value) }
                    })
                    .to_owned(),
                clicks: clicks.separate_with_commas(),
                share: Percent::of(clicks, total),
                is_country: title == "Countries"
                    && value.is_some_and(|value| value != Breakdown::OTHER),
            };
            let mut first: Vec<_> = breakdown.ranking(total).into_iter().map(row).collect();
            let rest = first.split_off(MAX_VISIBLE_ROWS.min(first.len()));
            Self { title, first, rest }
        };
        [
            ranking("Referrers", &breakdowns.referrers, "Direct or unknown", |host| host),
            ranking("Countries", &breakdowns.countries, "Unknown", |code| code),
            ranking("Browsers", &breakdowns.browsers, "Unknown", |name| name),
            ranking("Systems", &breakdowns.os, "Unknown", proper_name),
            ranking("Devices", &breakdowns.devices, "Unknown", proper_name),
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

    /// Only the host of a referrer is stored, so no real visit can bring markup this far, and the
    /// escaping has to be tested here.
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
