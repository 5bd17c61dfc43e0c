//! Groups one flush's visits by link, and splits a busy flush into partitions.
//!
//! The write tier aggregates the batches of one *partition* at a time. When a flush has more links
//! than one aggregation takes, each range of 256 link ids goes to a fixed partition. An aggregation
//! can then sum many seconds of the same links before it writes their rows. The database's column
//! for the partition is named `lane`.

use shortener_core::clicks::ClickedLink;

const PARTITIONS: u8 = 16;
/// A flush with up to this many links is not split, and goes to partition 0. It is the number of links
/// at which the store ends an aggregation.
const MAX_UNPARTITIONED_LINKS: usize = 8_000;

/// Visits `V`, sorted by partition and then by link. The link is stored beside each visit, so that
/// sorting follows no pointers.
#[derive(Debug)]
pub(super) struct VisitsByLink<V>(Vec<(ClickedLink, V)>);

impl<V> VisitsByLink<V> {
    pub fn new(visits: impl Iterator<Item = (ClickedLink, V)>) -> Self {
        let mut visits: Vec<_> = visits.collect();
        visits.sort_unstable_by_key(|(link, _)| (partition_of(link, PARTITIONS), link.id));
        Self(visits)
    }

    /// Yields one slice for each link, with all of its visits.
    pub fn groups(&self) -> impl Iterator<Item = &[(ClickedLink, V)]> {
        group_by_link(&self.0)
    }

    /// Yields each partition's number, with one slice of visits for each of its links.
    pub fn partitions(
        &self,
    ) -> impl Iterator<Item = (u8, impl Iterator<Item = &[(ClickedLink, V)]>)> {
        let partitions =
            if self.groups().nth(MAX_UNPARTITIONED_LINKS).is_some() { PARTITIONS } else { 1 };
        let parts = self.0.chunk_by(move |(one, _), (next, _)| {
            partition_of(one, partitions) == partition_of(next, partitions)
        });
        parts.map(move |part| (partition_of(&part[0].0, partitions), group_by_link(part)))
    }
}

/// Picks a partition by the second-lowest byte of the link's id, which 256 consecutive ids share.
fn partition_of(link: &ClickedLink, partitions: u8) -> u8 {
    link.id.0.to_le_bytes()[1] % partitions
}

fn group_by_link<V>(sorted: &[(ClickedLink, V)]) -> impl Iterator<Item = &[(ClickedLink, V)]> {
    sorted.chunk_by(|(one, _), (next, _)| one == next)
}

#[cfg(test)]
mod tests {
    use shortener_core::LinkId;

    use super::*;

    #[test]
    fn only_a_busy_flush_is_split_and_a_links_visits_stay_together() {
        for (links, partitions) in [(8_000, 1), (8_001, 16)] {
            let visit = |id| (ClickedLink { id: LinkId(id), owner: None }, ());
            let visits = VisitsByLink::new((0..).take(links).chain((0..).take(links)).map(visit));

            let groups = visits.partitions().flat_map(|(_, groups)| groups.map(<[_]>::len));

            assert!(visits.partitions().map(|(partition, _)| partition).eq(0..partitions));
            assert_eq!(groups.collect::<Vec<_>>(), vec![2; links]);
        }
    }
}
