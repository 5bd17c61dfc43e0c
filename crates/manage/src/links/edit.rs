//! Editing and deleting: read, decide, and write if the link is still as it was read.

use shortener_core::{
    Gone, Link, Password, Role, Scope, Status, Tags, Target, TargetState, Version,
};
use store::StoreError;

use super::draft::label;
use super::screen::Screen;
use super::{LinkAddress, Links, OptionRequest};
use crate::error::invalid;
use crate::{Caller, Error, Member, Reason, Refusal, Result};

/// Each round that one editor loses, another wins.
const ATTEMPTS: usize = 32;

/// A field that is `None` stays as it is. Empty text clears it, where it can be cleared.
#[derive(Debug, Default)]
pub struct Changes {
    pub url: Option<String>,
    pub title: Option<String>,
    pub tags: Option<Vec<String>>,
    pub external_id: Option<String>,
    pub owner: Option<String>,
    pub status: Option<String>,
    pub options: OptionRequest,
    pub password: Option<Password>,
}

impl Links {
    /// With `versions`, the link must be at one of them.
    pub async fn edit(
        &self,
        caller: &Caller,
        address: &LinkAddress,
        versions: Option<&[Version]>,
        changes: &Changes,
    ) -> Result<Link> {
        let member = caller.with_scope(Scope::Write)?;
        let password = match changes.password.clone() {
            Some(password) => Some(self.hash(password, rand::random()).await??),
            None => None,
        };
        for _ in 0..ATTEMPTS {
            let stored = self.open_for_change(member, address, versions).await?;
            let mut link = stored.clone();
            link.options.password = password.clone().unwrap_or(link.options.password);
            let screen = self.screen().await?;
            self.apply(member, changes, &screen, &mut link).await?;
            // An admin's exception is for the destinations that they saw.
            if member.role < Role::Admin
                && (&link.url, &link.options.rules) != (&stored.url, &stored.options.rules)
            {
                link.end_exception();
            }
            check_against_takedowns(&screen, &stored, &link)?;
            if link == stored {
                // This may be a retry that found its own first attempt.
                self.stores.link_writer.confirm().await?;
            } else if let Some(version) = self.stores.link_editor.update(&link).await? {
                link.updated_at = version.updated_at();
            } else {
                continue;
            }
            self.publish([(link.key.clone(), link.target())]).await;
            return Ok(link);
        }
        Err(StoreError::Overloaded.into())
    }

    pub async fn delete(
        &self,
        caller: &Caller,
        address: &LinkAddress,
        versions: Option<&[Version]>,
    ) -> Result<()> {
        let member = caller.with_scope(Scope::Write)?;
        for _ in 0..ATTEMPTS {
            let link = self.open_for_change(member, address, versions).await;
            // A client that is retrying takes "no such link" to mean that its deletion holds.
            if matches!(&link, Err(Error::Refused(refusal)) if refusal.reason == Reason::NotFound) {
                self.stores.link_writer.confirm().await?;
            }
            let mut link = link?;
            // Its owner could otherwise take the alias again, and so lift the block.
            link.owner.take_if(|_| link.status == Status::Blocked);
            if let Some(version) = self.stores.link_editor.delete(&link).await? {
                let state = TargetState::Gone(Gone::Deleted);
                let tombstone = Target { version, state, ..link.target() };
                self.publish([(link.key, tombstone)]).await;
                return Ok(());
            }
        }
        Err(StoreError::Overloaded.into())
    }

    async fn open_for_change(
        &self,
        member: &Member,
        address: &LinkAddress,
        versions: Option<&[Version]>,
    ) -> Result<Link> {
        let link = self.within_reach(member, address).await?;
        // No change may get a link out of a takedown's way, nor keep a sweep from writing it.
        if member.role < Role::Admin
            && (link.status == Status::Blocked || self.screen().await?.is_due_to_block(&link))
        {
            let detail = "This link is blocked. Only an admin can change or delete it.";
            return Err(Reason::Forbidden.because(detail).into());
        }
        if versions.is_some_and(|versions| !versions.contains(&link.version())) {
            let detail = "The link has changed since you read it. Read it again.";
            return Err(Reason::VersionMismatch.because(detail).into());
        }
        Ok(link)
    }

    async fn apply(
        &self,
        member: &Member,
        changes: &Changes,
        screen: &Screen<'_>,
        link: &mut Link,
    ) -> Result<()> {
        let Changes { url, title, tags, external_id, owner, status, options, password: _ } =
            changes;
        options.apply(&mut link.options, screen)?;
        if let Some(url) = url {
            link.url = screen.destination(url)?;
        }
        if title.is_some() {
            link.title = label("title", title.as_deref())?;
        }
        if let Some(tags) = tags {
            link.tags = Tags::parse(tags).map_err(invalid("tags"))?;
        }
        if external_id.is_some() {
            link.external_id = label("external_id", external_id.as_deref())?;
        }
        link.owner = match owner.as_deref() {
            None => link.owner.take(),
            Some("") => member.require(Role::Editor).map(|()| None)?,
            Some(name) => {
                Some(member.name_user(&*self.stores.accounts, "owner", name, Role::Editor).await?)
            }
        };
        if let Some(status) = status {
            let was_blocked = link.status == Status::Blocked;
            link.status = status.parse().map_err(invalid("status"))?;
            if link.status == Status::Blocked {
                member.require(Role::Admin)?;
                // It is then the admin's own block, which no lifting undoes.
                (link.taken_down, link.is_excepted) = (None, false);
            } else if was_blocked {
                screen.except(link);
            }
        }
        Ok(())
    }
}

fn check_against_takedowns(
    screen: &Screen<'_>,
    before: &Link,
    after: &Link,
) -> Result<(), Refusal> {
    if after.owner != before.owner {
        screen.check_owner(after.owner_id())?;
    }
    if before.is_excepted && after.status != Status::Blocked && screen.is_due_to_block(after) {
        let detail =
            "This link is excepted from a takedown. Only an admin can change where it leads.";
        return Err(Reason::Forbidden.because(detail));
    }
    if (before.status, after.status) == (Status::Disabled, Status::Active) {
        screen.check_again(after)?;
    }
    Ok(())
}
