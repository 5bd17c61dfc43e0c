//! Whether an alias is free. It must not be in use, nor draw visits that are meant for another link.

use std::collections::HashMap;

use shortener_core::{Code, Domain, Link, LinkKey, Version};
use store::{CodeHolder, LinkReader};

use crate::{Action, Actor, Reason, Refusal, Result};

pub(crate) const CATCHES_ANOTHERS: &str =
    "would catch mistyped visits to another owner's link; choose another";

/// The rows of one domain that bear on some aliases.
#[derive(Debug, Default)]
pub(crate) struct NearbyCodes {
    by_code: HashMap<Code, CodeHolder>,
    by_loosest_spelling: HashMap<Code, Vec<CodeHolder>>,
    /// How many of those are stored, as opposed to reserved, for each loosest spelling.
    stored_counts: HashMap<Code, usize>,
}

impl NearbyCodes {
    pub async fn read_all(
        store: &dyn LinkReader,
        aliases: impl Iterator<Item = &LinkKey>,
    ) -> Result<HashMap<Domain, Self>> {
        let mut wanted: HashMap<&Domain, Vec<Code>> = HashMap::new();
        for LinkKey { domain, code } in aliases {
            let fallbacks = code.fallbacks().into_iter().map(|fallback| fallback.code);
            wanted.entry(domain).or_default().extend(fallbacks.chain([code.clone()]));
        }
        let mut nearby_by_domain: HashMap<Domain, Self> = HashMap::new();
        for (domain, codes) in wanted {
            for code_holder in store.holders_of_spellings(domain, &codes).await? {
                let around = nearby_by_domain.entry(domain.clone()).or_default();
                *around.stored_counts.entry(code_holder.code.loosest_spelling()).or_default() +=
                    usize::from(code_holder.is_alias);
                around.add(code_holder);
            }
        }
        Ok(nearby_by_domain)
    }

    pub fn holder(&self, code: &Code) -> Option<&CodeHolder> {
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

    fn family(&self, code: &Code) -> impl Iterator<Item = &CodeHolder> {
        self.by_loosest_spelling.get(&code.loosest_spelling()).into_iter().flatten()
    }

    fn fallen_back_on(&self, code: &Code) -> impl Iterator<Item = &CodeHolder> {
        code.fallbacks().into_iter().filter_map(|fallback| {
            self.by_code.get(&fallback.code).filter(|held| held.is_alias || !fallback.aliases_only)
        })
    }

    /// Counts a link that is about to be inserted, for the sake of the rest of its batch.
    pub fn reserve(&mut self, link: &Link) {
        let (code, owner) = (link.key.code.clone(), link.owner_id());
        self.add(CodeHolder {
            code,
            url: link.content.url.clone(),
            is_alias: link.is_alias,
            owner,
            tombstone: None,
        });
    }

    fn add(&mut self, code_holder: CodeHolder) {
        if code_holder.is_alias {
            let family = self.by_loosest_spelling.entry(code_holder.code.loosest_spelling());
            family.or_default().push(code_holder.clone());
        }
        self.by_code.insert(code_holder.code.clone(), code_holder);
    }

    /// If the link's alias is free, the version of the tombstone that it replaces, if any.
    pub fn admit(&self, actor: &Actor, link: &Link) -> Result<Option<Version>, Refusal> {
        let alias = &link.key.code;
        let taken = |problem| Err(Reason::AliasTaken.at("alias", problem));
        // A deleted alias may be printed somewhere, so it stays its owner's.
        let grant = actor.authorize(Action::RetakeAliases).ok();
        let stands = |held: &&CodeHolder| {
            let may_retake = grant.is_some_and(|grant| grant.covers(held.owner));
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
