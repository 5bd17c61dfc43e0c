//! Where the columns and the marks on the axes of a chart go. Places are percentages, so that the chart fits
//! any width while its text keeps its size.

use std::fmt;

use jiff::ZonedDateTime;
use shortener_core::clicks::Interval;
use thousands::Separable;

const MOST_STEPS: u64 = 4;
const MOST_LABELS: usize = 7;

pub(in crate::web_app) struct Chart {
    pub columns: Vec<Column>,
    /// Each line's place from the top, and its label.
    pub lines: Vec<(Percent, String)>,
    pub slot_width: Percent,
    pub bar_width: Percent,
    pub is_empty: bool,
}

pub(in crate::web_app) struct Column {
    pub when: String,
    pub clicks: String,
    pub left: Percent,
    pub bar_left: Percent,
    pub middle: Percent,
    pub top: Percent,
    pub height: Percent,
    pub label: Option<String>,
    /// A narrow screen leaves out every other label.
    pub is_label_spare: bool,
}

/// In hundredths.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::web_app) struct Percent(u128);

impl Percent {
    const ALL: u128 = 10_000;

    pub(super) fn of(part: u64, whole: u64) -> Self {
        Self(u128::from(part) * Self::ALL / u128::from(whole.max(1)))
    }

    pub fn rounded(self) -> String {
        match (self.0 + 50) / 100 {
            0 => "<1%".to_owned(),
            percent => format!("{percent}%"),
        }
    }

    fn rest(self) -> Self {
        Self(Self::ALL - self.0)
    }
}

impl fmt::Display for Percent {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}.{:02}%", self.0 / 100, self.0 % 100)
    }
}

impl Chart {
    pub(super) fn new(series: &[(ZonedDateTime, u64)], interval: Interval) -> Self {
        let (long, short) = match interval {
            Interval::Hour => ("%a %-d %b, %H:%M", "%H:%M"),
            Interval::Day => ("%a %-d %b %Y", "%-d %b"),
            Interval::Month => ("%B %Y", "%b %Y"),
        };
        let most = series.iter().map(|(_, clicks)| *clicks).max().unwrap_or_default();
        let marks = marks(most);
        let (ceiling, count) = (marks[marks.len() - 1], series.len() as u64);
        let between_labels = series.len().div_ceil(MOST_LABELS) as u64;
        let column = |(at, (start, clicks)): (u64, &(ZonedDateTime, u64))| {
            // One click among thousands must still show.
            let height = Percent::of(*clicks, ceiling).max(Percent::of((*clicks).min(1), 100));
            let from_end = count - 1 - at;
            Column {
                when: start.strftime(long).to_string(),
                clicks: clicks.separate_with_commas(),
                left: Percent::of(at, count),
                bar_left: Percent::of(8 * at + 1, 8 * count),
                middle: Percent::of(2 * at + 1, 2 * count),
                top: height.rest(),
                height,
                label: from_end
                    .is_multiple_of(between_labels)
                    .then(|| start.strftime(short).to_string()),
                is_label_spare: !from_end.is_multiple_of(2 * between_labels),
            }
        };
        Self {
            columns: (0..).zip(series).map(column).collect(),
            lines: marks
                .iter()
                .map(|&mark| (Percent::of(mark, ceiling).rest(), abridged(mark)))
                .collect(),
            slot_width: Percent::of(1, count),
            bar_width: Percent::of(6, 8 * count),
            is_empty: most == 0,
        }
    }
}

/// From zero to `most` or just past it, in round steps.
fn marks(most: u64) -> Vec<u64> {
    let most = most.max(2);
    let mut round = (0..19).flat_map(|power| [1, 2, 5].map(|digit| digit * 10_u64.pow(power)));
    let step = round.find(|step| most.div_ceil(*step) <= MOST_STEPS).unwrap_or(most);
    (0..=most.div_ceil(step)).map(|steps| steps.saturating_mul(step)).collect()
}

/// Exact for a mark, which has no more than two digits that are not zero.
fn abridged(mark: u64) -> String {
    let units = [(1_000_000_000, "B"), (1_000_000, "M"), (1_000, "k")];
    match units.into_iter().find(|(unit, _)| mark >= *unit) {
        Some((unit, letter)) if mark.is_multiple_of(unit) => format!("{}{letter}", mark / unit),
        Some((unit, letter)) => format!("{}.{}{letter}", mark / unit, mark % unit * 10 / unit),
        None => mark.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use jiff::tz::TimeZone;
    use jiff::{Timestamp, ToSpan};

    use super::*;

    #[test]
    fn an_axis_has_a_few_round_whole_marks_that_reach_the_tallest_column() {
        let axis = |most| marks(most).into_iter().map(abridged).collect::<Vec<_>>().join(" ");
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
        let series: Vec<_> = (0..).map(day).zip([0, 1, 1_000, 4_000]).collect();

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
