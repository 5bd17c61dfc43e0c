//! Detects a race between two requests for *near* aliases, which are those that differ only in
//! letter case or final punctuation. No unique index catches that, since their codes differ.

use std::collections::HashMap;

use shortener_core::{Code, Domain};

use super::Transaction;
use super::links::{code_holder, holders_of_spellings};
use crate::{NewLink, Result};

/// Whether an alias with the same loosest spelling as one of these has been stored since the caller
/// counted [`NewLink::aliases_of_same_spelling`]. The transaction must lock out others that insert
/// such aliases.
pub(crate) async fn has_new_alias_of_same_spelling<T: Transaction>(
    transaction: &T,
    links: &[NewLink],
) -> Result<bool> {
    let mut expected: HashMap<&Domain, HashMap<Code, usize>> = HashMap::new();
    for NewLink { link, aliases_of_same_spelling, .. } in
        links.iter().filter(|new| new.link.is_alias)
    {
        expected
            .entry(&link.key.domain)
            .or_default()
            .insert(link.key.code.loosest_spelling(), *aliases_of_same_spelling);
    }
    for (domain, mut remaining) in expected {
        let codes: Vec<_> = remaining.keys().cloned().collect();
        let stored =
            transaction.run(holders_of_spellings::<T::Engine>(domain, &codes), code_holder).await?;
        // Count each stored alias off against the number that the caller saw. One too many is new.
        for alias in stored.iter().filter(|stored| stored.is_alias) {
            match remaining.get_mut(&alias.code.loosest_spelling()) {
                Some(0) => return Ok(true),
                Some(count) => *count -= 1,
                None => {}
            }
        }
    }
    Ok(false)
}
