//! Stores a batch of imported links, apart from those that are there already.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::mem;
use std::sync::Arc;
use std::time::Instant;

use shortener_core::{Code, Link, LinkKey, Tag};
use store::{CodeHolder, StoreError};
use tokio::task::yield_now;

use super::duplicates::Duplicates;
use super::{ROWS_BETWEEN_YIELDS, RowOutcome, RowResult};
use crate::links::{CATCHES_ANOTHERS, NearbyCodes};
use crate::timing::PLANNING_DEADLINE;
use crate::{Action, Actor, LinkChange, Links, Reason, Refusal, Result};

const DRAWS: usize = 10;
/// A read has a deadline, and its reply has each row's destination.
pub(super) const ROWS_IN_A_READ: usize = 2_500;

pub(super) struct BatchImporter<'a> {
    links: &'a Links,
    actor: &'a Actor,
    /// When the actor's rights and the takedowns were last checked.
    checked_at: Instant,
    hasher: RandomState,
    duplicates: Duplicates,
    /// None unless this is a dry run.
    dry_run: Option<DryRunState>,
}

/// Hashes of what a dry run would have stored so far.
struct DryRunState {
    urls_by_key: HashMap<u64, u64>,
    /// Kept only if some row will look for its twin.
    likenesses: Option<HashSet<u64>>,
}

impl<'a> BatchImporter<'a> {
    pub fn new(
        links: &'a Links,
        actor: &'a Actor,
        added_tag: Option<Tag>,
        is_dry_run: bool,
        lacks_codes: bool,
    ) -> Self {
        let dry_run = is_dry_run.then(|| DryRunState {
            urls_by_key: HashMap::new(),
            likenesses: lacks_codes.then(HashSet::new),
        });
        Self {
            links,
            actor,
            checked_at: Instant::now(),
            hasher: RandomState::new(),
            duplicates: Duplicates::new(added_tag),
            dry_run,
        }
    }

    pub async fn settle(&mut self, mut rows: Vec<RowOutcome>) -> Result<Vec<RowOutcome>> {
        self.check_again(rows.iter_mut().map(|row| &mut row.result)).await?;
        let (mut with_codes, mut without) = (Vec::new(), Vec::new());
        for RowOutcome { code, result, .. } in &mut rows {
            if code.is_some() { &mut with_codes } else { &mut without }.push(result);
        }
        // An editor could change those other links anyway.
        if !self.actor.authorize(Action::ChangeLinks)?.covers_all() {
            for some in with_codes.chunks_mut(ROWS_IN_A_READ) {
                self.keep_clear_of_others(some).await?;
            }
        }
        self.store_under_own_codes(pending(with_codes)).await?;
        self.store_under_new_codes(pending(without)).await?;
        if rows.iter().any(|row| matches!(row.result, RowResult::Unchanged(_)))
            && self.dry_run.is_none()
        {
            self.links.context.committer.confirm(None).await?;
        }
        Ok(rows)
    }

    /// Checks the actor's rights and the rows against the takedowns once more. The rows may have waited for
    /// several batches, and a job's second pass finds only writes whose checks were recent.
    async fn check_again(&mut self, results: impl Iterator<Item = &mut RowResult>) -> Result<()> {
        self.checked_at = Instant::now();
        self.actor.reauthenticate(&self.links.context.stores).await?;
        let screen = self.links.context.screener.current().await?;
        for (number, result) in (1_usize..).zip(results) {
            if let RowResult::Created(link) = result
                && let Err(refusal) = screen.check_again(link)
            {
                *result = RowResult::Failed(refusal);
            }
            if number.is_multiple_of(ROWS_BETWEEN_YIELDS) {
                yield_now().await;
            }
        }
        Ok(())
    }

    async fn keep_clear_of_others(&self, results: &mut [&mut RowResult]) -> Result<()> {
        let keys = results.iter().filter_map(|result| match result {
            RowResult::Created(link) => Some(&link.key),
            _ => None,
        });
        let nearby_by_domain =
            NearbyCodes::read_all(&*self.links.context.stores.links, keys).await?;
        for result in results {
            if let RowResult::Created(link) = result
                && nearby_by_domain
                    .get(&link.key.domain)
                    .is_some_and(|around| around.has_another_owner_near(link))
            {
                **result = RowResult::Failed(Reason::AliasTaken.at("alias", CATCHES_ANOTHERS));
            }
        }
        Ok(())
    }

    async fn store_under_own_codes(&mut self, mut results: Vec<&mut RowResult>) -> Result<()> {
        if self.dry_run.is_none() {
            results = self.insert(results).await?;
        }
        for some in results.chunks_mut(ROWS_IN_A_READ) {
            self.compare_with_holders(some).await?;
        }
        Ok(())
    }

    async fn compare_with_holders(&mut self, results: &mut [&mut RowResult]) -> Result<()> {
        let holders = self.holders(results).await?;
        for result in results {
            let link = drafted(result);
            let holder = holders.get(&link.key);
            match holder.map(|holder| self.compare(holder, link)).or_else(|| self.pretend(link)) {
                Some(Ok(())) => mark_unchanged(result, None),
                Some(Err(refusal)) => **result = RowResult::Failed(refusal),
                None if self.dry_run.is_some() => {}
                None => {
                    return Err(
                        StoreError::Internal("a code is neither free nor held".into()).into()
                    );
                }
            }
        }
        Ok(())
    }

    fn compare(&self, holder: &CodeHolder, link: &Link) -> Result<(), Refusal> {
        let is_covered = self.actor.authorize(Action::ChangeLinks)?.covers(holder.owner);
        match (is_covered, holder.tombstone) {
            // The code identifies the link, so a stored one that has been edited in other ways still counts.
            (true, None) if holder.url == link.content.url => Ok(()),
            (true, Some(_)) => {
                Err(Reason::AliasTaken.at("alias", "is that of a link that was deleted here"))
            }
            _ => Err(in_use()),
        }
    }

    /// Compares the link with an earlier one of its code in the same dry run, if there is one.
    fn pretend(&mut self, link: &Link) -> Option<Result<(), Refusal>> {
        let dry_run = self.dry_run.as_mut()?;
        let (key, url) = (self.hasher.hash_one(&link.key), self.hasher.hash_one(&link.content.url));
        if let Some(&earlier) = dry_run.urls_by_key.get(&key) {
            return Some(if earlier == url { Ok(()) } else { Err(in_use()) });
        }
        dry_run.urls_by_key.insert(key, url);
        dry_run.likenesses.as_mut().map(|seen| seen.insert(self.duplicates.likeness(link)));
        None
    }

    async fn store_under_new_codes(&mut self, mut results: Vec<&mut RowResult>) -> Result<()> {
        // A row that repeats another waits a round, and then finds that one's link.
        for _ in 0..DRAWS {
            if results.is_empty() {
                return Ok(());
            }
            let wanted: Vec<_> = results.iter().map(|result| drafted(result).as_ref()).collect();
            let duplicates =
                self.duplicates.find(&*self.links.context.stores.links, &wanted).await?;
            let (mut in_this_round, mut firsts, mut repeats) =
                (HashSet::new(), Vec::new(), Vec::new());
            for (result, duplicate) in mem::take(&mut results).into_iter().zip(duplicates) {
                let likeness = self.duplicates.likeness(drafted(result));
                match (
                    duplicate,
                    self.dry_run.as_mut().and_then(|dry_run| dry_run.likenesses.as_mut()),
                ) {
                    (Some(code), _) => mark_unchanged(result, Some(code)),
                    (None, Some(seen)) if seen.contains(&likeness) => mark_unchanged(result, None),
                    (None, Some(seen)) => drop(seen.insert(likeness)),
                    (None, None) if in_this_round.insert(likeness) => firsts.push(result),
                    (None, None) => repeats.push(result),
                }
            }
            results = self.insert(firsts).await?;
            for result in &mut results {
                if let RowResult::Created(link) = result {
                    Arc::make_mut(link).key.code = (self.links.draw_code)();
                }
            }
            results.extend(repeats);
        }
        Err(StoreError::Internal(format!("no free code in {DRAWS} attempts")).into())
    }

    /// Gives back those whose codes were in use.
    async fn insert<'f>(
        &mut self,
        mut results: Vec<&'f mut RowResult>,
    ) -> Result<Vec<&'f mut RowResult>> {
        if self.checked_at.elapsed() > PLANNING_DEADLINE {
            self.check_again(results.iter_mut().map(|result| &mut **result)).await?;
            results = pending(results);
        }
        if results.is_empty() {
            return Ok(results);
        }
        let links: Vec<_> = results.iter().map(|result| drafted(result).clone()).collect();
        let ids = self
            .links
            .context
            .committer
            .commit(self.actor, LinkChange::Import(&links))
            .await?
            .written;
        for (result, id) in results.iter().zip(&ids) {
            id.inspect(|&(id, _)| self.duplicates.stored(drafted(result), id));
        }
        Ok(results
            .into_iter()
            .zip(ids)
            .filter_map(|(result, id)| id.is_none().then_some(result))
            .collect())
    }

    async fn holders(&self, results: &[&mut RowResult]) -> Result<HashMap<LinkKey, CodeHolder>> {
        let mut wanted: HashMap<_, Vec<_>> = HashMap::new();
        for LinkKey { domain, code } in results.iter().map(|result| &drafted(result).key) {
            wanted.entry(domain).or_default().push(code.clone());
        }
        let mut holders = HashMap::with_capacity(results.len());
        for (domain, codes) in wanted {
            for holder in self.links.context.stores.links.holders(domain, &codes).await? {
                let key = LinkKey { domain: domain.clone(), code: holder.code.clone() };
                holders.insert(key, holder);
            }
        }
        Ok(holders)
    }
}

fn pending(mut results: Vec<&mut RowResult>) -> Vec<&mut RowResult> {
    results.retain(|result| matches!(result, RowResult::Created(_)));
    results
}

fn drafted(result: &RowResult) -> &Arc<Link> {
    let RowResult::Created(link) = result else { unreachable!("only pending rows come here") };
    link
}

fn mark_unchanged(result: &mut RowResult, code: Option<Code>) {
    let mut link = drafted(result).clone();
    if let Some(code) = code {
        Arc::make_mut(&mut link).key.code = code;
    }
    *result = RowResult::Unchanged(link);
}

fn in_use() -> Refusal {
    Reason::AliasTaken.at("alias", "is in use for another link, which an import never overwrites")
}
