//! The totals at the head of a report, each with its change from the period before.

use shortener_core::clicks::Statistics;
use thousands::Separable;

/// One total, formatted for the templates.
pub(in crate::web_app) struct Total {
    pub label: &'static str,
    /// `None` if it cannot be told.
    pub number: Option<String>,
    /// Such as `+12%`. It is `None` if either period's number is unknown.
    pub change: Option<String>,
}

impl Total {
    pub(super) fn all(statistics: &Statistics, before: Option<&Statistics>) -> [Self; 4] {
        let total = |label, of: fn(&Statistics) -> Option<u64>| Self {
            label,
            number: of(statistics).map(|number| number.separate_with_commas()),
            change: before
                .and_then(of)
                .zip(of(statistics))
                .map(|(before, now)| change(before, now)),
        };
        [
            total("Clicks", |statistics| Some(statistics.people)),
            total("Visitors", |statistics| statistics.visitors),
            total("Bots", |statistics| Some(statistics.bots)),
            total("Refused", |statistics| Some(statistics.refused)),
        ]
    }
}

fn change(before: u64, now: u64) -> String {
    let sign = if now > before { '+' } else { '−' };
    match (200 * u128::from(now.abs_diff(before)) + u128::from(before))
        .checked_div(2 * u128::from(before))
    {
        _ if now == before => "No change".to_owned(),
        None => "Up from 0".to_owned(),
        Some(0) => format!("{sign}<1%"),
        Some(percent) => format!("{sign}{}%", percent.separate_with_commas()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_is_a_rounded_percentage_where_there_is_one() {
        let cases = [(0, 0), (0, 5), (3, 5), (3, 1), (4, 0), (1_000, 1_001), (1, 21)];

        assert_eq!(
            cases.map(|(before, now)| change(before, now)),
            ["No change", "Up from 0", "+67%", "−67%", "−100%", "+<1%", "+2,000%"]
        );
    }
}
