//! Decides, from what the store holds now, what becomes of each draft.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use shortener_core::{Destination, Link};
use store::NewLink;

use super::aliases::NearbyCodes;
use super::draft::Draft;
use super::{Created, Links};
use crate::{Actor, Reason, Refusal, Result};

#[derive(Debug, Default)]
pub(super) struct Plan {
    pub inserts: Vec<NewLink>,
    /// One for each request.
    pub steps: Vec<Step>,
}

/// Receipts hold these as JSON for a day. A number is a position among the inserts.
#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Step {
    Insert(usize),
    ReuseInserted(usize),
    /// Deleting the link erases it here.
    Reuse(Option<Box<Link>>),
    Refuse(Refusal),
}

impl Links {
    pub(super) async fn plan(
        &self,
        actor: &Actor,
        drafts: &mut [Result<Draft, Refusal>],
    ) -> Result<Plan> {
        let links = drafts.iter().flatten().map(|draft| &draft.link);
        let aliases = links.filter(|link| link.is_alias).map(|link| &link.key);
        // Read before any twin is, so that an alias seen as taken is also found for reuse.
        let mut nearby_by_domain =
            NearbyCodes::read_all(&*self.context.stores.links, aliases).await?;
        let mut inserts_by_url: HashMap<Destination, Vec<usize>> = HashMap::new();
        let mut plan = Plan::default();

        for draft in drafts {
            let Draft { link, reuse } = match draft {
                Ok(draft) => draft,
                Err(refusal) => {
                    plan.steps.push(Step::Refuse(refusal.clone()));
                    continue;
                }
            };
            let same_url = inserts_by_url.entry(link.content.url.clone()).or_default();
            let is_duplicate = |&&at: &&usize| plan.inserts[at].link.is_duplicate_of(link);
            let step = if *reuse && let Some(&at) = same_url.iter().find(is_duplicate) {
                Step::ReuseInserted(at)
            } else if *reuse
                && let Some(duplicate) = self.context.stores.links.duplicate(link).await?
            {
                Step::Reuse(Some(duplicate.into()))
            } else {
                let nearby = nearby_by_domain.entry(link.key.domain.clone()).or_default();
                match self.admit(actor, link, nearby) {
                    Ok(new) => {
                        same_url.push(plan.inserts.len());
                        plan.inserts.push(new);
                        Step::Insert(plan.inserts.len() - 1)
                    }
                    Err(refusal) => Step::Refuse(refusal),
                }
            };
            plan.steps.push(step);
        }
        Ok(plan)
    }

    fn admit(
        &self,
        actor: &Actor,
        link: &mut Link,
        nearby: &mut NearbyCodes,
    ) -> Result<NewLink, Refusal> {
        let replaces = if link.is_alias { nearby.admit(actor, link)? } else { None };
        while !link.is_alias && nearby.holder(&link.key.code).is_some() {
            link.key.code = (self.draw_code)();
        }
        let near_aliases = if link.is_alias { nearby.near_aliases(&link.key.code) } else { 0 };
        nearby.reserve(link);
        Ok(NewLink { link: link.clone(), replaces, near_aliases })
    }
}

/// The answer to each request, given the links that were inserted. `None` is one that has been deleted since.
pub(super) fn answers(
    steps: Vec<Step>,
    inserted: &[Option<Link>],
) -> Vec<Result<Created, Refusal>> {
    let created = |link: Option<Link>, is_new| {
        let deleted = || {
            Reason::NotFound.because(
                "This request was carried out before, and its link has been deleted since.",
            )
        };
        link.map(|link| Created { link, is_new }).ok_or_else(deleted)
    };
    let answer = |step| match step {
        Step::Insert(at) => created(inserted[at].clone(), true),
        Step::ReuseInserted(at) => created(inserted[at].clone(), false),
        Step::Reuse(link) => created(link.map(|link| *link), false),
        Step::Refuse(refusal) => Err(refusal),
    };
    steps.into_iter().map(answer).collect()
}
