//! Notices an alias that was stored since a near spelling of it was found free.

use std::collections::HashMap;

use shortener_core::{Code, Domain};

use super::Transaction;
use super::links::{code_holder, holders_of_spellings};
use crate::{NewLink, Result};

/// The caller's transaction must keep out others that insert the same spellings.
pub(crate) async fn has_new_neighbour<T: Transaction>(open: &T, links: &[NewLink]) -> Result<bool> {
    let mut known: HashMap<&Domain, HashMap<Code, usize>> = HashMap::new();
    for NewLink { link, near_aliases, .. } in links.iter().filter(|new| new.link.is_alias) {
        known
            .entry(&link.key.domain)
            .or_default()
            .insert(link.key.code.loosest_spelling(), *near_aliases);
    }
    for (domain, mut unmatched) in known {
        let codes: Vec<_> = unmatched.keys().cloned().collect();
        let stored =
            open.run(holders_of_spellings::<T::Engine>(domain, &codes), code_holder).await?;
        for alias in stored.iter().filter(|stored| stored.is_alias) {
            match unmatched.get_mut(&alias.code.loosest_spelling()) {
                Some(0) => return Ok(true),
                Some(count) => *count -= 1,
                None => {}
            }
        }
    }
    Ok(false)
}
