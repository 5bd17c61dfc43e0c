//! Bounds how many distinct referrers and campaigns a node records, since visitors can make those up.
//!
//! A value that was seen in this hour or the last is always recorded. New ones are recorded up to a quota for each
//! link, so that a flood on one link leaves the others alone, and up to a quota for the node. The rest become
//! [`OTHER`].

use std::hash::{BuildHasher, Hash};
use std::mem;
use std::sync::Arc;

use foldhash::quality::RandomState;
use foldhash::{HashMap, HashSet};
use shortener_core::LinkId;
use shortener_core::clicks::{Campaign, Click, Hour, OTHER, Referrer};

const MAX_NEW_VALUES_PER_LINK: u16 = 500;
const MAX_VALUES: usize = 100_000;

/// The quotas for referrers and for campaigns, which are apart so that a flood of one spares the other.
#[derive(Debug, Default)]
pub(super) struct ValueLimits {
    hour: Option<Hour>,
    referrers: Quota,
    campaigns: Quota,
}

#[derive(Debug, Default)]
struct Quota {
    /// The hashes of the values that were recorded in this hour, and in the one before.
    current: HashSet<u64>,
    previous: HashSet<u64>,
    new_by_link: HashMap<LinkId, u16>,
    hasher: RandomState,
}

impl ValueLimits {
    /// Replaces the click's referrer and campaign with [`OTHER`] where they are over a quota.
    pub fn apply(&mut self, link: LinkId, click: &mut Click) {
        let hour = Some(Hour::of(click.at));
        if hour > self.hour {
            self.hour = hour;
            self.referrers.start_hour();
            self.campaigns.start_hour();
        }
        if click
            .referrer
            .as_ref()
            .is_some_and(|referrer| !self.referrers.admits(link, referrer.as_str()))
        {
            click.referrer = Some(Referrer::OTHER);
        }
        if let Some(campaign) =
            click.campaign.as_mut().filter(|campaign| !self.campaigns.admits(link, &campaign.0))
        {
            let other =
                campaign.0.each_ref().map(|value| if value.is_empty() { "" } else { OTHER }.into());
            *campaign = Arc::new(Campaign(other));
        }
    }
}

impl Quota {
    fn start_hour(&mut self) {
        self.previous = mem::take(&mut self.current);
        self.new_by_link.clear();
    }

    fn admits(&mut self, link: LinkId, value: impl Hash) -> bool {
        let hash = self.hasher.hash_one(value);
        if self.current.contains(&hash) {
            return true;
        }
        // A value from the hour before uses up the quota too, or a link could gather more of them with each hour.
        let is_within_quota = self.current.len() < MAX_VALUES && self.charge(link);
        if is_within_quota {
            self.current.insert(hash);
        }
        is_within_quota || self.previous.contains(&hash)
    }

    /// Uses up one of the link's new values, if it has any left.
    fn charge(&mut self, link: LinkId) -> bool {
        let used = self.new_by_link.entry(link).or_default();
        *used = used.saturating_add(1);
        *used <= MAX_NEW_VALUES_PER_LINK
    }
}

#[cfg(test)]
mod tests {
    use jiff::{Timestamp, ToSpan};
    use shortener_core::Agent;

    use super::*;

    /// Whether a click in this hour keeps its referrer, and its campaign, which has the same text.
    fn is_kept(limits: &mut ValueLimits, hour: i64, link: i64, value: &str) -> bool {
        let mut click = Click {
            referrer: Referrer::of(format!("https://{value}").as_bytes()),
            campaign: Campaign::of(&format!("?utm_medium={value}")).map(Arc::new),
            ..Click::plain(Timestamp::UNIX_EPOCH + hour.hours(), Agent::Bot)
        };
        limits.apply(LinkId(link), &mut click);
        let referrer = click.referrer.unwrap();
        assert_eq!(click.campaign.unwrap().0, ["", referrer.as_str(), ""]);
        referrer != Referrer::OTHER
    }

    #[test]
    fn a_flood_on_one_link_spares_known_values_and_other_links() {
        let limits = &mut ValueLimits::default();
        assert!(is_kept(limits, 0, 1, "usual"));

        let kept =
            (0..2_000).filter(|number| is_kept(limits, 1, 1, &format!("made-up-{number}"))).count();

        assert_eq!(kept, usize::from(MAX_NEW_VALUES_PER_LINK));
        assert!(is_kept(limits, 1, 1, "usual") && is_kept(limits, 1, 2, "new"));
        assert!(is_kept(limits, 2, 1, "later"));
        assert!((0..500).all(|number| is_kept(limits, 2, 1, &format!("made-up-{number}"))));
        assert_eq!(limits.referrers.current.len(), usize::from(MAX_NEW_VALUES_PER_LINK));
    }

    #[test]
    fn a_flood_on_many_links_is_bounded_too() {
        let limits = &mut ValueLimits::default();

        let kept = (0..110_000).filter(|&link| is_kept(limits, 0, link, &link.to_string())).count();

        assert_eq!((kept, limits.referrers.new_by_link.len()), (MAX_VALUES, MAX_VALUES));
    }
}
