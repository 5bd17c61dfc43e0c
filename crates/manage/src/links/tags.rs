//! Listing, renaming and deleting tags, on all the links that the caller reaches or on one owner's.

use shortener_core::{Scope, Tag, Tags, UserId};
use store::{StoreError, TagCount, Task};

use super::Links;
use crate::error::{invalid, optional};
use crate::sweeper::first_pass;
use crate::{Caller, Error, Member, Paging, Progress, Reason, Result, now};

/// For one owner. All sweeps share one queue.
const RETAGS_AT_ONCE: usize = 16;

/// How a caller names a tag.
#[derive(Debug)]
pub struct TagAddress {
    pub name: String,
    pub owner: Option<String>,
}

impl Links {
    /// A page of them, and the cursor of the next.
    pub async fn tags(
        &self,
        caller: &Caller,
        owner: Option<&str>,
        paging: &Paging,
    ) -> Result<(Vec<TagCount>, Option<String>)> {
        let owner = self.owner_in_view(caller.with_scope(Scope::Read)?, owner).await?;
        let (limit, after) = (paging.limit()?, optional("cursor", paging.cursor(), parse_cursor)?);
        let _turn = self.turn_to_search().await?;
        let tags = self.stores.tags.tags(owner, after.as_ref(), limit + 1).await;
        let mut tags = tags.map_err(|error| match error {
            StoreError::TooSlow => {
                Reason::SearchTooSlow.at("limit", "gives too many links to count; lower it").into()
            }
            error => Error::from(error),
        })?;
        let has_more = tags.len() > limit.into();
        tags.truncate(limit.into());
        let next = tags.last().filter(|_| has_more).map(|last| hex::encode(last.tag.as_str()));
        Ok((tags, next))
    }

    /// The first few hundred, to choose from.
    pub async fn tag_names(&self, caller: &Caller) -> Result<Vec<Tag>> {
        let owner = self.owner_in_view(caller.with_scope(Scope::Read)?, None).await?;
        Ok(self.stores.tags.tag_names(owner, 500).await?)
    }

    pub async fn tag(&self, caller: &Caller, address: &TagAddress) -> Result<TagCount> {
        Ok(self.tag_in_use(caller.with_scope(Scope::Read)?, address).await?.1)
    }

    /// If the new name is in use, the two tags become one.
    pub async fn rename_tag(
        &self,
        caller: &Caller,
        address: &TagAddress,
        name: &str,
    ) -> Result<(TagCount, Progress)> {
        let member = caller.with_scope(Scope::Write)?;
        let new = Tags::parse_one(name).map_err(invalid("name"))?;
        let (owner, old) = self.tag_in_use(member, address).await?;
        if old.tag == new {
            return Ok((old, Progress::Done));
        }
        let progress = self.retag(owner, old.tag, Some(new.clone())).await?;
        Ok((self.stores.tags.tag(owner, &new).await?, progress))
    }

    /// The links stay.
    pub async fn delete_tag(&self, caller: &Caller, address: &TagAddress) -> Result<Progress> {
        let (owner, old) = self.tag_in_use(caller.with_scope(Scope::Write)?, address).await?;
        self.retag(owner, old.tag, None).await
    }

    async fn retag(&self, owner: Option<UserId>, old: Tag, new: Option<Tag>) -> Result<Progress> {
        if self.stores.sweeps.retags(owner).await? >= RETAGS_AT_ONCE {
            return Err(StoreError::Overloaded.into());
        }
        let sweep = self.stores.sweeps.begin_sweep(&Task::Retag { owner, old, new }, now()).await?;
        Ok(first_pass(&*self.stores.sweeps, sweep).await)
    }

    async fn tag_in_use(
        &self,
        member: &Member,
        address: &TagAddress,
    ) -> Result<(Option<UserId>, TagCount)> {
        let missing = || Reason::NotFound.because("No link has that tag.");
        let owner = self.owner_in_view(member, address.owner.as_deref()).await?;
        let tag = Tags::parse_one(&address.name).map_err(|_| missing())?;
        let count = self.stores.tags.tag(owner, &tag).await?;
        Ok((count.links > 0).then_some((owner, count)).ok_or_else(missing)?)
    }
}

fn parse_cursor(text: &str) -> Result<Tag, &'static str> {
    let tag = || String::from_utf8(hex::decode(text).ok()?).ok()?.parse().ok();
    tag().ok_or("must be the next_cursor of an earlier page")
}
