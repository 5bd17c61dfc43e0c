//! When a second has more links than one fold takes, each run of 256 ids goes into one of several
//! lanes. A fold can then add up many seconds of the same links before it writes their rows.

use super::sheet::Visit;

const LANES: u8 = 16;
const LINKS_IN_ONE_LANE: usize = 8_000;

/// Sorts by lane and then by link, and returns what gives a visit's lane.
pub(super) fn sort_into_lanes(visits: &mut [Visit], links: usize) -> impl Fn(&Visit) -> u8 + use<> {
    let lanes = if links > LINKS_IN_ONE_LANE { LANES } else { 1 };
    let lane = move |visit: &Visit| visit.link.id.0.to_le_bytes()[1] % lanes;
    visits.sort_unstable_by_key(|visit| (lane(visit), visit.link.id));
    lane
}

#[cfg(test)]
mod tests {
    use shortener_core::LinkId;
    use shortener_core::clicks::Clicked;

    use super::*;

    #[test]
    fn only_a_busy_second_is_split_and_a_links_visits_stay_together() {
        for (links, lanes) in [(8_000, 1), (8_001, 16)] {
            let visit = |id| Visit { link: Clicked { id: LinkId(id), owner: None }, note: None };
            let mut visits: Vec<_> =
                (0..).take(links).chain((0..).take(links)).map(visit).collect();

            let lane = sort_into_lanes(&mut visits, links);

            assert_eq!(visits.chunk_by(|one, next| lane(one) == lane(next)).count(), lanes);
            assert_eq!(visits.chunk_by(|one, next| one.link == next.link).count(), links);
        }
    }
}
