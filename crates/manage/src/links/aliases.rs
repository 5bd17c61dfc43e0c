//! Whether an alias is free. It must not be in use, nor draw visits that are meant for another link.

use std::collections::HashMap;

use shortener_core::{Code, Domain, Link, LinkKey, Role, Version};
use store::{LinkReader, Occupant};

use crate::{Caller, Reason, Refusal, Result};

pub(super) const CATCHES_ANOTHERS: &str =
    "would catch mistyped visits to another owner's link; choose another";

/// The rows of one domain that bear on some aliases.
#[derive(Debug, Default)]
pub(super) struct Neighbourhood {
    by_code: HashMap<Code, Occupant>,
    by_loosest_spelling: HashMap<Code, Vec<Occupant>>,
    /// How many of those are stored, as opposed to reserved, for each loosest spelling.
    stored_counts: HashMap<Code, usize>,
}

impl Neighbourhood {
    pub async fn read_all(
        store: &dyn LinkReader,
        aliases: impl Iterator<Item = &LinkKey>,
    ) -> Result<HashMap<Domain, Self>> {
        let mut wanted: HashMap<&Domain, Vec<Code>> = HashMap::new();
        for LinkKey { domain, code } in aliases {
            let fallbacks = code.fallbacks().into_iter().map(|fallback| fallback.code);
            wanted.entry(domain).or_default().extend(fallbacks.chain([code.clone()]));
        }
        let mut neighbourhoods: HashMap<Domain, Self> = HashMap::new();
        for (domain, codes) in wanted {
            for occupant in store.occupants(domain, &codes).await? {
                let around = neighbourhoods.entry(domain.clone()).or_default();
                *around.stored_counts.entry(occupant.code.loosest_spelling()).or_default() +=
                    usize::from(occupant.is_alias);
                around.add(occupant);
            }
        }
        Ok(neighbourhoods)
    }

    pub fn holder(&self, code: &Code) -> Option<&Occupant> {
        self.by_code.get(code)
    }

    /// How many stored aliases share this one's loosest spelling.
    pub fn near_aliases(&self, alias: &Code) -> usize {
        self.stored_counts.get(&alias.loosest_spelling()).copied().unwrap_or(0)
    }

    /// All that is asked of a free code that is printed already, and so cannot be chosen anew.
    pub fn has_another_owner_near(&self, link: &Link) -> bool {
        let code = &link.key.code;
        let mut near = self.family(code).chain(self.fallen_back_on(code));
        self.holder(code).is_none() && near.any(|rival| rival.owner != link.owner_id())
    }

    fn family(&self, code: &Code) -> impl Iterator<Item = &Occupant> {
        self.by_loosest_spelling.get(&code.loosest_spelling()).into_iter().flatten()
    }

    fn fallen_back_on(&self, code: &Code) -> impl Iterator<Item = &Occupant> {
        code.fallbacks().into_iter().filter_map(|fallback| {
            self.by_code.get(&fallback.code).filter(|held| held.is_alias || !fallback.aliases_only)
        })
    }

    /// Counts a link that is about to be inserted, for the sake of the rest of its batch.
    pub fn reserve(&mut self, link: &Link) {
        let (code, owner) = (link.key.code.clone(), link.owner_id());
        self.add(Occupant {
            code,
            url: link.url.clone(),
            is_alias: link.is_alias,
            owner,
            tombstone: None,
        });
    }

    fn add(&mut self, occupant: Occupant) {
        if occupant.is_alias {
            let family = self.by_loosest_spelling.entry(occupant.code.loosest_spelling());
            family.or_default().push(occupant.clone());
        }
        self.by_code.insert(occupant.code.clone(), occupant);
    }

    /// If the link's alias is free, the version of the tombstone that it replaces, if any.
    pub fn admit(&self, caller: &Caller, link: &Link) -> Result<Option<Version>, Refusal> {
        let alias = &link.key.code;
        let taken = |complaint| Err(Reason::AliasTaken.at("alias", complaint));
        // A deleted alias may be printed somewhere, so it stays its owner's.
        let stands = |held: &&Occupant| {
            let may_retake = caller.member().is_some_and(|m| m.reaches(held.owner, Role::Admin));
            !(held.tombstone.is_some() && held.is_alias && may_retake)
        };

        let exact = self.by_code.get(alias);
        if exact.as_ref().is_some_and(stands) {
            return taken("is in use; choose another");
        }
        let lower_case = alias.as_str().to_lowercase();
        if self.fallen_back_on(alias).filter(stands).any(|held| held.code.as_str() == lower_case) {
            return taken("is in use in lower case, which answers in any case; choose another");
        }
        let rivals = self.family(alias).chain(self.fallen_back_on(alias));
        if rivals.filter(stands).any(|rival| rival.owner != link.owner_id()) {
            return taken(CATCHES_ANOTHERS);
        }
        Ok(exact.and_then(|held| held.tombstone))
    }
}
