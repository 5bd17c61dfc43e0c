//! Stores a batch of imported links, apart from those that are there already.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::mem;
use std::sync::Arc;

use shortener_core::{Code, Link, LinkKey, Role, Tag};
use store::{Occupant, StoreError};
use tokio::task::yield_now;

use super::duplicates::Duplicates;
use super::{Fate, ROWS_BETWEEN_YIELDS, RowOutcome};
use crate::links::Links;
use crate::links::aliases::{CATCHES_ANOTHERS, Neighbourhood};
use crate::{Member, Reason, Refusal, Result};

const DRAWS: usize = 10;
/// A read has a deadline, and its reply has each row's destination.
pub(super) const ROWS_IN_A_READ: usize = 2_500;

pub(super) struct Settler<'a> {
    links: &'a Links,
    member: &'a Member,
    hasher: RandomState,
    duplicates: Duplicates,
    /// None unless this is a dry run.
    pretence: Option<Pretence>,
}

/// Hashes of what a dry run would have stored so far.
struct Pretence {
    urls_by_key: HashMap<u64, u64>,
    /// Kept only if some row will look for its twin.
    likenesses: Option<HashSet<u64>>,
}

impl<'a> Settler<'a> {
    pub fn new(
        links: &'a Links,
        member: &'a Member,
        added_tag: Option<Tag>,
        is_dry_run: bool,
        lacks_codes: bool,
    ) -> Self {
        let pretence = is_dry_run.then(|| Pretence {
            urls_by_key: HashMap::new(),
            likenesses: lacks_codes.then(HashSet::new),
        });
        Self {
            links,
            member,
            hasher: RandomState::new(),
            duplicates: Duplicates::new(added_tag),
            pretence,
        }
    }

    pub async fn settle(&mut self, mut rows: Vec<RowOutcome>) -> Result<Vec<RowOutcome>> {
        self.member.check_again(&self.links.stores).await?;
        self.screen_again(&mut rows).await?;
        let (mut with_codes, mut without) = (Vec::new(), Vec::new());
        for RowOutcome { code, fate, .. } in &mut rows {
            if code.is_some() { &mut with_codes } else { &mut without }.push(fate);
        }
        // An editor could change those other links anyway.
        if self.member.role < Role::Editor {
            for some in with_codes.chunks_mut(ROWS_IN_A_READ) {
                self.keep_clear_of_others(some).await?;
            }
        }
        self.store_under_own_codes(pending(with_codes)).await?;
        self.store_under_new_codes(pending(without)).await?;
        if rows.iter().any(|row| matches!(row.fate, Fate::Unchanged(_))) && self.pretence.is_none()
        {
            self.links.stores.link_writer.confirm().await?;
        }
        Ok(rows)
    }

    /// A takedown's last pass finds only the writes that end soon after it began, and these rows may have
    /// waited for several batches.
    async fn screen_again(&self, rows: &mut [RowOutcome]) -> Result<()> {
        let screen = self.links.screen().await?;
        for some in rows.chunks_mut(ROWS_BETWEEN_YIELDS) {
            for RowOutcome { fate, .. } in some {
                if let Fate::Created(link) = fate
                    && let Err(refusal) = screen.check_again(link)
                {
                    *fate = Fate::Failed(refusal);
                }
            }
            yield_now().await;
        }
        Ok(())
    }

    async fn keep_clear_of_others(&self, fates: &mut [&mut Fate]) -> Result<()> {
        let keys = fates.iter().filter_map(|fate| match fate {
            Fate::Created(link) => Some(&link.key),
            _ => None,
        });
        let neighbourhoods = Neighbourhood::read_all(&*self.links.stores.links, keys).await?;
        for fate in fates {
            if let Fate::Created(link) = fate
                && neighbourhoods
                    .get(&link.key.domain)
                    .is_some_and(|around| around.has_another_owner_near(link))
            {
                **fate = Fate::Failed(Reason::AliasTaken.at("alias", CATCHES_ANOTHERS));
            }
        }
        Ok(())
    }

    async fn store_under_own_codes(&mut self, mut fates: Vec<&mut Fate>) -> Result<()> {
        if self.pretence.is_none() {
            fates = self.insert(fates).await?;
        }
        for some in fates.chunks_mut(ROWS_IN_A_READ) {
            self.compare_with_holders(some).await?;
        }
        Ok(())
    }

    async fn compare_with_holders(&mut self, fates: &mut [&mut Fate]) -> Result<()> {
        let holders = self.holders(fates).await?;
        for fate in fates {
            let link = drafted(fate);
            let holder = holders.get(&link.key);
            match holder.map(|holder| self.compare(holder, link)).or_else(|| self.pretend(link)) {
                Some(Ok(())) => mark_unchanged(fate, None),
                Some(Err(refusal)) => **fate = Fate::Failed(refusal),
                None if self.pretence.is_some() => {}
                None => {
                    return Err(
                        StoreError::Internal("a code is neither free nor held".into()).into()
                    );
                }
            }
        }
        Ok(())
    }

    fn compare(&self, holder: &Occupant, link: &Link) -> Result<(), Refusal> {
        match (self.member.reaches(holder.owner, Role::Editor), holder.tombstone) {
            (true, None) if holder.url == link.url => Ok(()),
            (true, Some(_)) => {
                Err(Reason::AliasTaken.at("alias", "is that of a link that was deleted here"))
            }
            _ => Err(in_use()),
        }
    }

    /// Compares the link with an earlier one of its code in the same dry run, if there is one.
    fn pretend(&mut self, link: &Link) -> Option<Result<(), Refusal>> {
        let pretence = self.pretence.as_mut()?;
        let (key, url) = (self.hasher.hash_one(&link.key), self.hasher.hash_one(&link.url));
        if let Some(&earlier) = pretence.urls_by_key.get(&key) {
            return Some(if earlier == url { Ok(()) } else { Err(in_use()) });
        }
        pretence.urls_by_key.insert(key, url);
        pretence.likenesses.as_mut().map(|seen| seen.insert(self.duplicates.likeness(link)));
        None
    }

    async fn store_under_new_codes(&mut self, mut fates: Vec<&mut Fate>) -> Result<()> {
        // A row that repeats another waits a round, and then finds that one's link.
        for _ in 0..DRAWS {
            if fates.is_empty() {
                return Ok(());
            }
            let wanted: Vec<_> = fates.iter().map(|fate| drafted(fate).as_ref()).collect();
            let twins = self.duplicates.find(&*self.links.stores.links, &wanted).await?;
            let (mut in_this_round, mut firsts, mut repeats) =
                (HashSet::new(), Vec::new(), Vec::new());
            for (fate, twin) in mem::take(&mut fates).into_iter().zip(twins) {
                let likeness = self.duplicates.likeness(drafted(fate));
                match (
                    twin,
                    self.pretence.as_mut().and_then(|pretence| pretence.likenesses.as_mut()),
                ) {
                    (Some(code), _) => mark_unchanged(fate, Some(code)),
                    (None, Some(seen)) if seen.contains(&likeness) => mark_unchanged(fate, None),
                    (None, Some(seen)) => drop(seen.insert(likeness)),
                    (None, None) if in_this_round.insert(likeness) => firsts.push(fate),
                    (None, None) => repeats.push(fate),
                }
            }
            fates = self.insert(firsts).await?;
            for fate in &mut fates {
                if let Fate::Created(link) = fate {
                    Arc::make_mut(link).key.code = (self.links.draw_code)();
                }
            }
            fates.extend(repeats);
        }
        Err(StoreError::Internal(format!("no free code in {DRAWS} attempts")).into())
    }

    /// Gives back those whose codes were in use.
    async fn insert<'f>(&mut self, fates: Vec<&'f mut Fate>) -> Result<Vec<&'f mut Fate>> {
        if fates.is_empty() {
            return Ok(fates);
        }
        let links = fates.iter().map(|fate| drafted(fate).clone()).collect();
        let ids = self.links.stores.link_writer.insert_free(links).await?;
        for (fate, id) in fates.iter().zip(&ids) {
            id.inspect(|&id| self.duplicates.stored(drafted(fate), id));
        }
        Ok(fates
            .into_iter()
            .zip(ids)
            .filter_map(|(fate, id)| id.is_none().then_some(fate))
            .collect())
    }

    async fn holders(&self, fates: &[&mut Fate]) -> Result<HashMap<LinkKey, Occupant>> {
        let mut wanted: HashMap<_, Vec<_>> = HashMap::new();
        for LinkKey { domain, code } in fates.iter().map(|fate| &drafted(fate).key) {
            wanted.entry(domain).or_default().push(code.clone());
        }
        let mut holders = HashMap::with_capacity(fates.len());
        for (domain, codes) in wanted {
            for holder in self.links.stores.links.holders(domain, &codes).await? {
                let key = LinkKey { domain: domain.clone(), code: holder.code.clone() };
                holders.insert(key, holder);
            }
        }
        Ok(holders)
    }
}

fn pending(mut fates: Vec<&mut Fate>) -> Vec<&mut Fate> {
    fates.retain(|fate| matches!(fate, Fate::Created(_)));
    fates
}

fn drafted(fate: &Fate) -> &Arc<Link> {
    let Fate::Created(link) = fate else { unreachable!("only pending rows come here") };
    link
}

fn mark_unchanged(fate: &mut Fate, code: Option<Code>) {
    let mut link = drafted(fate).clone();
    if let Some(code) = code {
        Arc::make_mut(&mut link).key.code = code;
    }
    *fate = Fate::Unchanged(link);
}

fn in_use() -> Refusal {
    Reason::AliasTaken.at("alias", "is in use for another link, which an import never overwrites")
}
