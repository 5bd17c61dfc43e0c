//! Whose an imported link becomes.

use std::collections::HashMap;

use shortener_core::{Owner, Role, UserName};
use store::AccountStore;

use super::ImportRequest;
use crate::transfer::files::{Entry, Notes};
use crate::{Action, Actor, Grant, Reason, Result, now};

#[derive(Debug)]
pub(super) struct OwnerResolver<'a> {
    accounts: &'a dyn AccountStore,
    grant: Grant<'a>,
    may_add_users: bool,
    chosen: Option<Owner>,
    is_dry_run: bool,
    notes: Notes,
    /// By the file's name for them, with what is to be said of each of their rows.
    known: HashMap<String, (Owner, Option<&'static str>)>,
}

impl<'a> OwnerResolver<'a> {
    pub async fn new(
        accounts: &'a dyn AccountStore,
        importer: &'a Actor,
        request: &ImportRequest,
        notes: Notes,
    ) -> Result<Self> {
        let grant = importer.authorize(Action::ChangeLinks)?;
        let chosen = match &request.owner {
            Some(name) => Some(grant.user_named(accounts, "owner", name).await?),
            None => None,
        };
        Ok(Self {
            accounts,
            grant,
            may_add_users: importer.may(Action::ManageUsers),
            chosen,
            is_dry_run: request.is_dry_run,
            notes,
            known: HashMap::new(),
        })
    }

    pub async fn of(&mut self, row: u64, entry: &Entry) -> Result<Option<Owner>> {
        let name = match (&self.chosen, &entry.request.owner) {
            (Some(chosen), _) => return Ok(Some(chosen.clone())),
            (None, None) if entry.is_ours && self.grant.covers_all() => return Ok(None),
            (None, None) => return Ok(Some(self.grant.user().clone())),
            (None, Some(name)) => name,
        };
        if !self.known.contains_key(name) {
            let found = self.find(name, entry.is_ours).await?;
            self.known.insert(name.clone(), found);
        }
        let (owner, note) = &self.known[name];
        note.inspect(|note| self.notes.add(row, note));
        Ok(Some(owner.clone()))
    }

    async fn find(
        &self,
        name: &str,
        is_from_our_export: bool,
    ) -> Result<(Owner, Option<&'static str>)> {
        const ADDED: &str =
            "Owners who have no account here are added as members, with no password or key";
        const YOURS: &str = "Links become yours where their owner is not a user whom you may name";
        let importer = self.grant.user().clone();
        let name = match name.parse::<UserName>() {
            Ok(name) if name == importer.name => return Ok((importer, None)),
            Ok(name) if self.grant.covers_all() => name,
            _ => return Ok((importer, Some(YOURS))),
        };
        if let Some(user) = self.accounts.user(&name).await? {
            return Ok((user.into(), None));
        }
        if !is_from_our_export || !self.may_add_users {
            return Ok((importer, Some(YOURS)));
        }
        if self.is_dry_run {
            return Ok((importer, Some(ADDED)));
        }
        let raced = || {
            Reason::NameTaken
                .because(format!("The user {name} was added meanwhile. Import the file again."))
        };
        Ok((
            self.accounts.insert_user(&name, Role::Member, now()).await?.ok_or_else(raced)?.into(),
            Some(ADDED),
        ))
    }
}
