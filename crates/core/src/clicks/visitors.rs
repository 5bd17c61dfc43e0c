//! Counts distinct visitors without storing anything that could follow one.
//!
//! A visitor is known by a keyed hash of the link, their address and their `User-Agent`. The key is the
//! day's [`VisitorSalt`], which all nodes share and which is deleted once the day is over. The hashes go
//! into a HyperLogLog *sketch* for each link and day, which tells how many of them were new.

use std::fmt;
use std::hash::Hasher;
use std::net::IpAddr;

use datasketches::hll::{HllSketch, HllType};
use siphasher::sip::SipHasher13;

use super::packed::{FORMAT, pack, unpack};
use crate::LinkId;

/// A sketch has up to 2^15 registers in 16 KiB. Its standard error is then 0.5%, and up to some 3,000
/// visitors it is next to exact.
const SKETCH_PRECISION: u8 = 15;

/// The secret with which visitors are hashed during one day in UTC.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct VisitorSalt(pub [u8; 16]);

impl VisitorSalt {
    /// A hash of a `User-Agent` that is the same on every node, for [`visitor`](Self::visitor).
    pub fn agent_hash(user_agent: &[u8]) -> u64 {
        SipHasher13::new().hash(user_agent)
    }

    /// The hash by which a browser is known on this link during the salt's day.
    pub fn visitor(&self, link: LinkId, address: IpAddr, agent_hash: u64) -> u64 {
        let address = match address {
            IpAddr::V4(address) => address.to_ipv6_mapped(),
            IpAddr::V6(address) => address,
        };
        let mut hasher = SipHasher13::new_with_key(&self.0);
        for part in [&link.0.to_le_bytes()[..], &address.octets(), &agent_hash.to_le_bytes()] {
            hasher.write(part);
        }
        hasher.finish()
    }
}

impl fmt::Debug for VisitorSalt {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("VisitorSalt(…)")
    }
}

/// The visitors that one link has had in one day.
pub(super) struct VisitorSketch {
    sketch: HllSketch,
    /// How many visitors have been counted in rows so far.
    counted: u32,
}

impl VisitorSketch {
    /// Reads a stored sketch. Without one, or with a damaged one, the day's count starts afresh.
    pub fn new(packed: Option<&[u8]>) -> Self {
        let stored = packed.and_then(|packed| {
            let (counted, bytes): (u32, &[u8]) = unpack(FORMAT, packed).ok()?;
            Some(Self { sketch: HllSketch::deserialize(bytes).ok()?, counted })
        });
        stored.unwrap_or_else(|| Self {
            sketch: HllSketch::new(SKETCH_PRECISION, HllType::Hll4)
                .expect("the precision is allowed"),
            counted: 0,
        })
    }

    /// Adds a click's visitor, and says whether to count that click as a new visitor's.
    ///
    /// A large sketch notices only some of the new visitors, and then raises its estimate by several. The
    /// clicks that follow make up for that, so that no click counts as more than one visitor.
    pub fn add(&mut self, visitor: u64) -> bool {
        self.sketch.update(visitor);
        let is_new = self.sketch.estimate().round() > f64::from(self.counted);
        self.counted += u32::from(is_new);
        is_new
    }

    pub fn pack(&self) -> Vec<u8> {
        pack(&(self.counted, self.sketch.serialize()))
    }
}

#[cfg(test)]
mod tests {
    use std::net::Ipv4Addr;

    use super::*;

    #[test]
    fn visitors_are_counted_within_two_percent_however_often_they_return() {
        for (day, visitors) in [(1, 1), (2, 49), (3, 2_500), (4, 9_000), (5, 150_000)] {
            let (salt, mut sketch, mut counted) =
                (VisitorSalt([day; 16]), VisitorSketch::new(None), 0);
            for click in 0..2 * visitors {
                let address = Ipv4Addr::from_bits(click % visitors).into();
                counted += u32::from(sketch.add(salt.visitor(LinkId(1), address, 0)));
                if click % 1_000 == 0 {
                    sketch = VisitorSketch::new(Some(&sketch.pack()));
                }
            }

            assert!(counted.abs_diff(visitors) * 50 <= visitors, "{counted} of {visitors}");
        }
    }

    #[test]
    fn a_visitor_has_another_hash_on_each_day_and_link() {
        let hash =
            |day, link| VisitorSalt([day; 16]).visitor(LinkId(link), Ipv4Addr::LOCALHOST.into(), 7);

        assert_eq!(hash(1, 1), hash(1, 1));
        assert!(hash(1, 1) != hash(2, 1) && hash(1, 1) != hash(1, 2));
    }
}
