//! When a second has more links than one fold takes, each run of 256 ids goes into one of several
//! lanes. A fold can then add up many seconds of the same links before it writes their rows.

use shortener_core::clicks::Clicked;

const LANES: u8 = 16;
const LINKS_IN_ONE_LANE: usize = 8_000;

/// Visits `V`, sorted by lane and then by link. The link stands beside each, so that sorting follows
/// no pointer.
#[derive(Debug)]
pub(super) struct ByLink<V>(Vec<(Clicked, V)>);

impl<V> ByLink<V> {
    pub fn new(visits: impl Iterator<Item = (Clicked, V)>) -> Self {
        let mut visits: Vec<_> = visits.collect();
        visits.sort_unstable_by_key(|(link, _)| (lane(link, LANES), link.id));
        Self(visits)
    }

    /// The visits of each link.
    pub fn runs(&self) -> impl Iterator<Item = &[(Clicked, V)]> {
        runs_of(&self.0)
    }

    /// The same, under the number of each lane.
    pub fn lanes(&self) -> impl Iterator<Item = (u8, impl Iterator<Item = &[(Clicked, V)]>)> {
        let lanes = if self.runs().nth(LINKS_IN_ONE_LANE).is_some() { LANES } else { 1 };
        let parts =
            self.0.chunk_by(move |(one, _), (next, _)| lane(one, lanes) == lane(next, lanes));
        parts.map(move |part| (lane(&part[0].0, lanes), runs_of(part)))
    }
}

fn lane(link: &Clicked, lanes: u8) -> u8 {
    link.id.0.to_le_bytes()[1] % lanes
}

fn runs_of<V>(sorted: &[(Clicked, V)]) -> impl Iterator<Item = &[(Clicked, V)]> {
    sorted.chunk_by(|(one, _), (next, _)| one == next)
}

#[cfg(test)]
mod tests {
    use shortener_core::LinkId;

    use super::*;

    #[test]
    fn only_a_busy_second_is_split_and_a_links_visits_stay_together() {
        for (links, lanes) in [(8_000, 1), (8_001, 16)] {
            let visit = |id| (Clicked { id: LinkId(id), owner: None }, ());
            let visits = ByLink::new((0..).take(links).chain((0..).take(links)).map(visit));

            let runs = visits.lanes().flat_map(|(_, runs)| runs.map(<[_]>::len));

            assert!(visits.lanes().map(|(lane, _)| lane).eq(0..lanes));
            assert_eq!(runs.collect::<Vec<_>>(), vec![2; links]);
        }
    }
}
