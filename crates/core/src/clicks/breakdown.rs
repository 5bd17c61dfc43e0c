//! Click counts by the value of one dimension, such as the country.

use std::cmp::Reverse;

use compact_str::CompactString;
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

/// The number of clicks for each value of one dimension. Clicks whose value is unknown are not
/// stored: their number is the total of all clicks minus this map's sum.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Breakdown(HashMap<CompactString, u64>);

impl Breakdown {
    /// How many distinct values are kept. A limit is needed because visitors control some values,
    /// such as the referrer.
    pub const MAX_VALUES: usize = 100;
    /// The value under which the clicks of all dropped values are counted.
    pub const OTHER: &str = "other";

    pub(super) fn add(&mut self, value: &str, clicks: u64) {
        match self.0.get_mut(value) {
            Some(count) => *count += clicks,
            None => drop(self.0.insert(value.into(), clicks)),
        }
    }

    fn values(&self) -> impl Iterator<Item = (&str, u64)> {
        self.0.iter().map(|(value, clicks)| (value.as_str(), *clicks))
    }

    /// Keeps the `max_values` most common values, and counts the rest as [`Self::OTHER`]. Returns
    /// the highest count among the values that were dropped, or zero if none was.
    pub(super) fn cap(&mut self, max_values: usize) -> u64 {
        if self.0.len() - usize::from(self.0.contains_key(Self::OTHER)) <= max_values {
            return 0;
        }
        let other = self.0.remove(Self::OTHER).unwrap_or_default();
        let mut values: Vec<_> = self.0.drain().map(|(value, n)| (Reverse(n), value)).collect();
        let (_, &mut (Reverse(largest_dropped), _), _) = values.select_nth_unstable(max_values);
        let rest: u64 = values.drain(max_values..).map(|(Reverse(clicks), _)| clicks).sum();
        self.0 = values.into_iter().map(|(Reverse(clicks), value)| (value, clicks)).collect();
        self.add(Self::OTHER, other + rest);
        largest_dropped
    }

    /// Caps a breakdown that will be added to again.
    ///
    /// With [`Self::cap`] alone, a value that first appears when the breakdown is full, a few
    /// clicks at a time, would never get in. So, as in the Misra-Gries algorithm, each value in the
    /// rarer half also gives up to [`Self::OTHER`] as many clicks as the largest dropped value had.
    /// No value loses more than a fiftieth of the sum.
    pub(super) fn cap_with_decay(&mut self) {
        let decay = self.cap(Self::MAX_VALUES);
        if decay == 0 {
            return;
        }
        let named = self.0.iter_mut().filter(|(value, _)| *value != Self::OTHER);
        let mut named: Vec<_> = named.collect();
        named.sort_unstable_by_key(|(value, clicks)| (Reverse(**clicks), *value));
        let rarer = named.split_off(Self::MAX_VALUES / 2);
        let decayed_clicks = decay * rarer.len() as u64;
        for (_, clicks) in rarer {
            *clicks -= decay;
        }
        self.0.retain(|_, clicks| *clicks > 0);
        self.add(Self::OTHER, decayed_clicks);
    }

    /// The values with their clicks, most common first. `total` is the number of all clicks, and
    /// those that had no value are listed under `None`.
    pub fn ranking(&self, total: u64) -> Vec<(Option<&str>, u64)> {
        let mut ranking: Vec<_> = self.values().map(|(value, n)| (Some(value), n)).collect();
        let unknown = total.saturating_sub(self.0.values().sum());
        ranking.extend((unknown > 0).then_some((None, unknown)));
        ranking.sort_unstable_by_key(|&(value, clicks)| (Reverse(clicks), value.is_none(), value));
        ranking
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn capping_keeps_the_commonest_and_the_sum() {
        let mut breakdown = Breakdown::default();
        for (value, clicks) in [("a", 1), ("b", 9), ("other", 2), ("c", 3), ("d", 5)] {
            breakdown.add(value, clicks);
        }

        breakdown.cap(2);

        let expected = [(Some("b"), 9), (Some("other"), 6), (Some("d"), 5), (None, 4)];
        assert_eq!(breakdown.ranking(24), expected);
    }

    #[test]
    fn a_value_that_comes_late_and_one_at_a_time_gets_into_a_full_breakdown() {
        let mut breakdown = Breakdown::default();
        breakdown.add("early", 700);
        (1..Breakdown::MAX_VALUES).for_each(|number| breakdown.add(&number.to_string(), 3));

        for number in 0..500 {
            breakdown.add("late", 1);
            breakdown.add(&format!("once-{number}"), 1);
            breakdown.cap_with_decay();
            assert!(breakdown.0.len() <= Breakdown::MAX_VALUES + 1);
        }

        assert_eq!(breakdown.0.values().sum::<u64>(), 700 + 99 * 3 + 1_000);
        assert_eq!((breakdown.0["early"], breakdown.0["late"]), (700, 497));
    }
}
