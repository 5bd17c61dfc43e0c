//! Whether an alias is free. It must not be in use, nor draw visits that are meant for another link.

use std::collections::HashMap;

use shortener_core::{Code, Domain, Link, LinkKey, Role, Version};
use store::{LinkReader, Occupant};

use crate::{Caller, Reason, Refusal, Result};

/// The rows of one domain that bear on some aliases.
#[derive(Debug, Default)]
pub(super) struct Neighbourhood {
    by_code: HashMap<Code, Occupant>,
    by_loosest_spelling: HashMap<Code, Vec<Occupant>>,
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
                neighbourhoods.entry(domain.clone()).or_default().add(occupant);
            }
        }
        Ok(neighbourhoods)
    }

    pub fn holds(&self, code: &Code) -> bool {
        self.by_code.contains_key(code)
    }

    /// Counts a link that is about to be inserted, for the sake of the rest of its batch.
    pub fn reserve(&mut self, link: &Link) {
        let (code, owner) = (link.key.code.clone(), link.owner_id());
        self.add(Occupant { code, is_alias: link.is_alias, owner, tombstone: None });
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
        let mut rivals: Vec<_> =
            self.by_loosest_spelling.get(&alias.loosest_spelling()).into_iter().flatten().collect();
        for fallback in alias.fallbacks() {
            let held = self.by_code.get(&fallback.code).filter(stands);
            let Some(held) = held.filter(|held| held.is_alias || !fallback.aliases_only) else {
                continue;
            };
            if held.code.as_str() == alias.as_str().to_lowercase() {
                return taken("is in use in lower case, which answers in any case; choose another");
            }
            rivals.push(held);
        }
        if rivals.into_iter().filter(stands).any(|rival| rival.owner != link.owner_id()) {
            return taken("would catch mistyped visits to another owner's link; choose another");
        }
        Ok(exact.and_then(|held| held.tombstone))
    }
}
