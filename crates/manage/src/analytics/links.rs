//! Makes the breakdowns by link, tag and domain. The detail knows a link only by its id, so its title and
//! its tags are read from the primary, as they are now.

use std::collections::HashMap;

use shortener_core::clicks::{Answer, Dimension, Ranking, rank};
use shortener_core::{Domain, LinkId, Owners, Site, Tag};
use store::{ClickStore, LinkLabel, StoreError};

use super::LinkBreakdowns;

const MAX_TOP_LINKS: usize = 100;
/// The most links that are looked up one by one. For more, it is quicker to read all tags.
const MAX_LOOKUPS: usize = 5_000;
/// The most pairs of a link and a tag that are read for one request.
const MAX_TAG_ROWS: u32 = 1_000_000;

pub(super) async fn breakdowns(
    store: &dyn ClickStore,
    site: &Site,
    owners: Owners,
    answer: &Answer,
) -> Result<LinkBreakdowns, StoreError> {
    let is_small = answer.by_link.len() <= MAX_LOOKUPS;
    let mut links =
        labelled(store, answer, if is_small { MAX_LOOKUPS } else { MAX_TOP_LINKS }).await?;
    if !is_small && links.len() < MAX_TOP_LINKS {
        links = labelled(store, answer, MAX_LOOKUPS).await?;
    }
    let tags = if is_small {
        let pairs = links.iter().flat_map(|(link, _)| link.tags.iter().map(|tag| (link.id, tag)));
        Some(rank_tags(answer, pairs))
    } else {
        let all = all_tags(store, owners, answer).await?;
        all.map(|pairs| rank_tags(answer, pairs.iter().map(|(link, tag)| (*link, tag))))
    };
    links.truncate(MAX_TOP_LINKS);

    let by_domain = answer.by_value[Dimension::Domain as usize].iter();
    let default = Domain::DEFAULT;
    let by_host = by_domain.map(|(domain, &clicks)| {
        (if domain.is_empty() { site.host(&default) } else { domain.as_str() }, clicks)
    });
    let domains = rank(by_host.clone(), by_host.map(|(_, clicks)| clicks).sum());
    Ok(LinkBreakdowns { links, tags, domains })
}

/// Those of the `limit` most clicked links that are not deleted, in order.
async fn labelled(
    store: &dyn ClickStore,
    answer: &Answer,
    limit: usize,
) -> Result<Vec<(LinkLabel, u64)>, StoreError> {
    let top = answer.top_links(limit);
    let ids: Vec<_> = top.iter().map(|&(link, _)| link).collect();
    let mut labels: HashMap<_, _> =
        store.labels(&ids).await?.into_iter().map(|label| (label.id, label)).collect();
    Ok(top.into_iter().filter_map(|(link, clicks)| Some((labels.remove(&link)?, clicks))).collect())
}

/// Every tag of these owners' links, or `None` if there are too many of those or of the clicked links.
async fn all_tags(
    store: &dyn ClickStore,
    owners: Owners,
    answer: &Answer,
) -> Result<Option<Vec<(LinkId, Tag)>>, StoreError> {
    if answer.by_link.len() > Answer::MAX_COMPLETE_LINKS {
        return Ok(None);
    }
    match store.all_tags(owners, MAX_TAG_ROWS + 1).await {
        Err(StoreError::TooSlow) => Ok(None),
        pairs => Ok(Some(pairs?).filter(|pairs| pairs.len() <= MAX_TAG_ROWS as usize)),
    }
}

/// Ranks tags by their links' clicks. The clicks on links that have no tag go to the unknown value.
fn rank_tags<'a>(answer: &Answer, pairs: impl Iterator<Item = (LinkId, &'a Tag)>) -> Ranking {
    let (mut by_tag, mut untagged) = (HashMap::<&str, u64>::new(), answer.by_link.clone());
    for (link, tag) in pairs {
        if let Some(clicks) = answer.by_link.get(&link) {
            *by_tag.entry(tag.as_str()).or_default() += clicks;
            untagged.remove(&link);
        }
    }
    by_tag.insert("", untagged.values().sum());
    let total = by_tag.values().sum();
    rank(by_tag.into_iter(), total)
}
