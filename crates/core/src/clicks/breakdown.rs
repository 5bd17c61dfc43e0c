//! Clicks by the value of one trait, such as the country.

use std::cmp::Reverse;

use compact_str::CompactString;
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

/// Clicks that had no value are not in it: they are what its sum lacks.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Breakdown(HashMap<CompactString, u64>);

impl Breakdown {
    /// How many values are kept by name. Visitors choose some, so there can be any number.
    pub const CAP: usize = 100;
    /// The value that stands for the rest.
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

    /// Keeps the `cap` commonest values, and counts the rest as [`Self::OTHER`]. Returns the clicks of
    /// the commonest that it left out.
    pub(super) fn cap(&mut self, cap: usize) -> u64 {
        if self.0.len() - usize::from(self.0.contains_key(Self::OTHER)) <= cap {
            return 0;
        }
        let other = self.0.remove(Self::OTHER).unwrap_or_default();
        let mut values: Vec<_> = self.0.drain().map(|(value, n)| (Reverse(n), value)).collect();
        let (_, &mut (Reverse(left_out), _), _) = values.select_nth_unstable(cap);
        let rest: u64 = values.drain(cap..).map(|(Reverse(clicks), _)| clicks).sum();
        self.0 = values.into_iter().map(|(Reverse(clicks), value)| (value, clicks)).collect();
        self.add(Self::OTHER, other + rest);
        left_out
    }

    /// Caps a breakdown that will be added to again. By capping alone, a value that comes late and
    /// a few at a time would never get in. So the rarer half lose as much as those that are turned
    /// away, as in the Misra-Gries algorithm, and no value loses more than a fiftieth of the sum.
    pub(super) fn thin(&mut self) {
        let toll = self.cap(Self::CAP);
        if toll == 0 {
            return;
        }
        let named = self.0.iter_mut().filter(|(value, _)| *value != Self::OTHER);
        let mut named: Vec<_> = named.collect();
        named.sort_unstable_by_key(|(value, clicks)| (Reverse(**clicks), *value));
        let rarer = named.split_off(Self::CAP / 2);
        let paid = toll * rarer.len() as u64;
        for (_, clicks) in rarer {
            *clicks -= toll;
        }
        self.0.retain(|_, clicks| *clicks > 0);
        self.add(Self::OTHER, paid);
    }

    /// The commonest first. `None` stands for those of `all` the clicks that had no value.
    pub fn ranking(&self, all: u64) -> Vec<(Option<&str>, u64)> {
        let mut ranking: Vec<_> = self.values().map(|(value, n)| (Some(value), n)).collect();
        let unknown = all.saturating_sub(self.0.values().sum());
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
        (1..Breakdown::CAP).for_each(|number| breakdown.add(&number.to_string(), 3));

        for number in 0..500 {
            breakdown.add("late", 1);
            breakdown.add(&format!("once-{number}"), 1);
            breakdown.thin();
            assert!(breakdown.0.len() <= Breakdown::CAP + 1);
        }

        assert_eq!(breakdown.0.values().sum::<u64>(), 700 + 99 * 3 + 1_000);
        assert_eq!((breakdown.0["early"], breakdown.0["late"]), (700, 497));
    }
}
