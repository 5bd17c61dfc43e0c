//! Arranges a store's answer as the statistics that users see.

use std::cmp::Reverse;

use jiff::{Timestamp, ZonedDateTime};

use super::{Answer, Calendar, Counts, Dimension, OTHER, Quarter, Question, Values};

/// How many values a breakdown names.
pub const MAX_RANKED_VALUES: usize = 100;

/// Values with their clicks, the most clicked first. `None` stands for none or unknown, and [`OTHER`] for
/// all but the commonest.
pub type Ranking = Vec<(Option<String>, u64)>;

/// The visits in a range of time.
#[derive(Debug)]
pub struct Statistics {
    /// The number of clicks by people.
    pub people: u64,
    pub bots: u64,
    pub refused: u64,
    /// The number of browsers, each counted once for each link and day. It is `None` if it cannot be told.
    pub visitors: Option<u64>,
    pub series: Vec<Bucket>,
    /// People's clicks by value, for each dimension. Each of these adds up to `people`.
    pub breakdowns: Values<Ranking>,
    /// If the range has clicks in the first stored format, the time at which the last of those ends. Before
    /// it no visitors were counted, and a filter on the visit finds nothing.
    pub detailed_since: Option<Timestamp>,
}

/// One point of a time series.
#[derive(Debug)]
pub struct Bucket {
    pub start: ZonedDateTime,
    pub people: u64,
    pub visitors: Option<u64>,
}

impl Bucket {
    /// The bucket's start, with its zone's offset at that time.
    pub fn rfc3339(&self) -> String {
        let (time, offset) = (self.start.timestamp(), self.start.offset());
        if offset.is_zero() {
            time.to_string()
        } else {
            time.display_with_offset(offset).to_string()
        }
    }
}

impl Statistics {
    /// The `question` must be about the quarters of the `calendar`.
    pub fn new(calendar: &Calendar, question: &Question, answer: &Answer) -> Self {
        let (mut total, mut buckets) =
            (Counts::default(), vec![Counts::default(); calendar.starts().len()]);
        for (quarter, &counts) in &answer.by_quarter {
            if let Some(bucket) = calendar.bucket_of(quarter.start()) {
                buckets[bucket] += counts;
                total += counts;
            }
        }
        // A visitor is counted with their first click, which need not be one that a filter keeps.
        let visitors = |counts: Counts| {
            (counts.old_people == 0 && !question.filters_visits()).then_some(counts.visitors)
        };
        let bucket = |(start, counts): (&ZonedDateTime, Counts)| Bucket {
            start: start.clone(),
            people: counts.people,
            visitors: visitors(counts),
        };
        let end = |Quarter(last)| Timestamp::from_second(Quarter(last + 1).start()).ok();
        Self {
            people: total.people,
            bots: total.bots,
            refused: total.refused,
            visitors: visitors(total),
            series: calendar.starts().iter().zip(buckets).map(bucket).collect(),
            breakdowns: answer.by_value.each_ref().map(|by_value| {
                rank(by_value.iter().map(|(value, &clicks)| (value.as_str(), clicks)), total.people)
            }),
            detailed_since: answer.last_old_quarter.and_then(end),
        }
    }

    pub fn breakdown(&self, dimension: Dimension) -> &Ranking {
        &self.breakdowns[dimension as usize]
    }
}

/// Ranks the commonest values, and lists what is left of `total` as [`OTHER`]. The empty value is the
/// unknown one.
pub fn rank<'a>(values: impl Iterator<Item = (&'a str, u64)>, total: u64) -> Ranking {
    let order = |&(value, clicks): &(&'a str, u64)| (Reverse(clicks), value.is_empty(), value);
    let (mut ranked, unknown): (Vec<_>, Vec<_>) =
        values.filter(|&(value, _)| value != OTHER).partition(|(value, _)| !value.is_empty());
    ranked.sort_unstable_by_key(order);
    ranked.truncate(MAX_RANKED_VALUES);
    ranked.extend(unknown);
    ranked.push((OTHER, total.saturating_sub(ranked.iter().map(|(_, clicks)| clicks).sum())));
    ranked.retain(|&(_, clicks)| clicks > 0);
    ranked.sort_unstable_by_key(order);
    let owned =
        |(value, clicks): (&str, u64)| ((!value.is_empty()).then(|| value.to_owned()), clicks);
    ranked.into_iter().map(owned).collect()
}
