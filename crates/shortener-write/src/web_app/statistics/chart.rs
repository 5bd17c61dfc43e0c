//! Lays out the column chart of clicks over time, which a template draws as SVG.
//!
//! Positions are percentages, so that the chart fits any width while its text keeps its size. Each
//! column has a *slot*, its equal share of the width, and a narrower *bar* in the middle of that.

use std::fmt;

use shortener_core::clicks::{Bucket, Interval};
use thousands::Separable;

/// How many steps the vertical axis may have above zero.
const MAX_AXIS_STEPS: u64 = 4;
/// How many columns may have a label on the horizontal axis.
const MAX_LABELS: usize = 7;

/// The layout of a chart.
pub(in crate::web_app) struct Chart {
    pub columns: Vec<Column>,
    /// Each horizontal line's distance from the top, and its label.
    pub gridlines: Vec<(Percent, String)>,
    pub slot_width: Percent,
    pub bar_width: Percent,
    pub is_empty: bool,
}

/// The layout and text of one hour, day or month in a [`Chart`].
pub(in crate::web_app) struct Column {
    /// The column's hour, day or month in full, for its tooltip and the table of values.
    pub when: String,
    pub clicks: String,
    /// The left edge of the slot.
    pub left: Percent,
    pub bar_left: Percent,
    pub middle: Percent,
    pub top: Percent,
    pub height: Percent,
    /// The short text under the column, if it is one of those that have a label.
    pub label: Option<String>,
    /// Whether a narrow screen hides the label. It hides every other one.
    pub is_label_optional: bool,
}

/// A percentage, held as a whole number of hundredths of a percent.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::web_app) struct Percent(u128);

impl Percent {
    const HUNDRED_PERCENT: u128 = 10_000;

    pub(super) fn of(part: u64, whole: u64) -> Self {
        Self(u128::from(part) * Self::HUNDRED_PERCENT / u128::from(whole.max(1)))
    }

    pub fn rounded(self) -> String {
        match (self.0 + 50) / 100 {
            0 => "<1%".to_owned(),
            percent => format!("{percent}%"),
        }
    }

    /// 100% less this percentage.
    fn complement(self) -> Self {
        Self(Self::HUNDRED_PERCENT - self.0)
    }
}

impl fmt::Display for Percent {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}.{:02}%", self.0 / 100, self.0 % 100)
    }
}

impl Chart {
    pub(super) fn new(series: &[Bucket], interval: Interval) -> Self {
        let (long, short) = match interval {
            Interval::Hour => ("%a %-d %b, %H:%M", "%H:%M"),
            Interval::Day | Interval::Week => ("%a %-d %b %Y", "%-d %b"),
            Interval::Month => ("%B %Y", "%b %Y"),
        };
        let max_clicks = series.iter().map(|bucket| bucket.people).max().unwrap_or_default();
        let ticks = axis_ticks(max_clicks);
        let (ceiling, count) = (ticks[ticks.len() - 1], series.len() as u64);
        let between_labels = series.len().div_ceil(MAX_LABELS) as u64;
        let column = |(index, Bucket { start, people: clicks, .. }): (u64, &Bucket)| {
            // One click among thousands must still show.
            let height = Percent::of(*clicks, ceiling).max(Percent::of((*clicks).min(1), 100));
            let from_end = count - 1 - index;
            Column {
                when: start.strftime(long).to_string(),
                clicks: clicks.separate_with_commas(),
                left: Percent::of(index, count),
                bar_left: Percent::of(8 * index + 1, 8 * count),
                middle: Percent::of(2 * index + 1, 2 * count),
                top: height.complement(),
                height,
                label: from_end
                    .is_multiple_of(between_labels)
                    .then(|| start.strftime(short).to_string()),
                is_label_optional: !from_end.is_multiple_of(2 * between_labels),
            }
        };
        Self {
            columns: (0..).zip(series).map(column).collect(),
            gridlines: ticks
                .iter()
                .map(|&tick| (Percent::of(tick, ceiling).complement(), abbreviate(tick)))
                .collect(),
            slot_width: Percent::of(1, count),
            bar_width: Percent::of(6, 8 * count),
            is_empty: max_clicks == 0,
        }
    }
}

/// The values to mark on the vertical axis: from zero to `max_clicks` or just past it, in round
/// steps.
fn axis_ticks(max_clicks: u64) -> Vec<u64> {
    let max_clicks = max_clicks.max(2);
    let mut round = (0..19).flat_map(|power| [1, 2, 5].map(|digit| digit * 10_u64.pow(power)));
    let step =
        round.find(|step| max_clicks.div_ceil(*step) <= MAX_AXIS_STEPS).unwrap_or(max_clicks);
    (0..=max_clicks.div_ceil(step)).map(|steps| steps.saturating_mul(step)).collect()
}

/// Writes a tick briefly, such as `1.5k`. That is exact, because a tick has at most two digits that
/// are not zero.
fn abbreviate(tick: u64) -> String {
    let units = [(1_000_000_000, "B"), (1_000_000, "M"), (1_000, "k")];
    match units.into_iter().find(|(unit, _)| tick >= *unit) {
        Some((unit, letter)) if tick.is_multiple_of(unit) => format!("{}{letter}", tick / unit),
        Some((unit, letter)) => format!("{}.{}{letter}", tick / unit, tick % unit * 10 / unit),
        None => tick.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use jiff::tz::TimeZone;
    use jiff::{Timestamp, ToSpan};

    use super::*;

    #[test]
    fn an_axis_has_a_few_round_whole_ticks_that_reach_the_tallest_column() {
        let axis = |max_clicks| {
            axis_ticks(max_clicks).into_iter().map(abbreviate).collect::<Vec<_>>().join(" ")
        };
        assert_eq!(axis(0), "0 1 2");
        assert_eq!(axis(5), "0 2 4 6");
        assert_eq!(axis(40), "0 10 20 30 40");
        assert_eq!(axis(1_201), "0 500 1k 1.5k");
        assert_eq!(axis(4_000_001), "0 2M 4M 6M");
    }

    #[test]
    fn a_column_is_as_tall_as_its_clicks_and_the_last_has_a_label() {
        let day = |days: i64| {
            (Timestamp::UNIX_EPOCH + (24 * days).hours()).to_zoned_datetime(TimeZone::UTC)
        };
        let series: Vec<_> = (0..)
            .zip([0, 1, 1_000, 4_000])
            .map(|(days, people)| Bucket { start: day(days), people, visitors: None })
            .collect();

        let chart = Chart::new(&series, Interval::Day);

        let heights: Vec<_> =
            chart.columns.iter().map(|column| column.height.to_string()).collect();
        assert_eq!(heights, ["0.00%", "1.00%", "25.00%", "100.00%"]);
        let last = &chart.columns[3];
        assert_eq!(
            (&*last.when, &*last.clicks, last.label.as_deref()),
            ("Sun 4 Jan 1970", "4,000", Some("4 Jan"))
        );
    }
}
