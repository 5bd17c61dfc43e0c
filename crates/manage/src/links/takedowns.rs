//! Blocking all links to a host or of an owner, and lifting that again.

use std::time::{Duration, Instant};

use shortener_core::{Ban, HostName, Label, Link, Role, Scope, Status, Takedown, TakedownId};
use store::{NewTakedown, Page, PageRequest, StoreError};

use super::Links;
use super::draft::label;
use crate::bans::Bans;
use crate::error::invalid;
use crate::sweeper::{links_under, wait_while};
use crate::{Caller, Member, Paging, Progress, Reason, Refusal, Result, now};

const LONGEST_DRY_RUN: Duration = Duration::from_secs(20);
const SAMPLE: usize = 10;
const MAX_EXCEPTED: usize = 100;

#[derive(Debug, Default)]
pub struct TakedownRequest {
    pub host: Option<String>,
    pub owner: Option<String>,
    pub reason: Option<String>,
    /// The short URLs of excepted links that it is to block all the same.
    pub block_excepted: Vec<String>,
}

/// What a takedown would block.
#[derive(Debug, Default)]
pub struct DryRun {
    pub links: usize,
    /// The newest of them.
    pub sample: Vec<Link>,
    /// The links that it covers, but would spare because an admin has excepted them. They are not counted.
    pub excepted: Vec<Link>,
    /// The same takedown, if it stands already.
    pub standing: Option<Takedown>,
    /// False if time ran out before the oldest links were looked at.
    pub is_complete: bool,
}

impl Links {
    /// Also says whether the takedown is new: one that stands already is given back, with the new
    /// reason added to its own.
    pub async fn take_down(
        &self,
        caller: &Caller,
        request: &TakedownRequest,
    ) -> Result<(Takedown, bool)> {
        let new = self.draft_takedown(caller.admin_with_scope(Scope::Write)?, request).await?;
        let bans = self.bans.fresh().await?;
        let standing = bans.same_as(&new.ban);
        let id = match standing {
            Some(id) => self.add_reason(id, new.reason).await.map(|()| id)?,
            None if bans.count() >= Bans::MOST => {
                let detail = format!("{} takedowns stand already. Lift one first.", Bans::MOST);
                return Err(Reason::TooLarge.because(detail).into());
            }
            None => {
                self.end_exceptions(&new.ban, &request.block_excepted).await?;
                self.stores.takedowns.insert_takedown(new).await?
            }
        };
        self.await_takedown(id).await?;
        Ok((self.takedown_by_id(id).await?, standing.is_none()))
    }

    pub async fn try_takedown(&self, caller: &Caller, request: &TakedownRequest) -> Result<DryRun> {
        let NewTakedown { ban, .. } =
            self.draft_takedown(caller.admin_with_scope(Scope::Write)?, request).await?;
        let _turn = self.turn_to_search().await?;
        let (mut run, mut after, start) = (DryRun::default(), None, Instant::now());
        let standing = self.bans.fresh().await?.same_as(&ban);
        if let Some(id) = standing {
            run.standing = Some(self.takedown_by_id(id).await?);
        }
        while !run.is_complete && start.elapsed() < LONGEST_DRY_RUN {
            let mut page =
                links_under(&self.stores, &ban, PageRequest { limit: 1_000, after }).await?;
            page.items.retain(|link| link.status != Status::Blocked);
            let excepted: Vec<_> = page.items.extract_if(.., |link| link.is_excepted).collect();
            if standing.is_none() {
                run.excepted.extend(excepted.into_iter().take(MAX_EXCEPTED - run.excepted.len()));
            }
            run.links += page.items.len();
            run.sample.extend(page.items.into_iter().take(SAMPLE - run.sample.len()));
            (after, run.is_complete) = (page.next, page.next.is_none());
        }
        Ok(run)
    }

    pub async fn lift_takedown(&self, caller: &Caller, id: &str) -> Result<Progress> {
        caller.admin_with_scope(Scope::Write)?;
        let Takedown { id, .. } = self.takedown_by_id(parse_id(id)?).await?;
        self.stores.takedowns.lift_takedown(id, now()).await?;
        self.await_takedown(id).await
    }

    pub async fn takedown(&self, caller: &Caller, id: &str) -> Result<Takedown> {
        caller.admin_with_scope(Scope::Read)?;
        self.takedown_by_id(parse_id(id)?).await
    }

    pub async fn takedowns(&self, caller: &Caller, paging: &Paging) -> Result<Page<Takedown>> {
        caller.admin_with_scope(Scope::Read)?;
        Ok(self.stores.takedowns.takedowns(paging.parse()?).await?)
    }

    /// The takedown that blocks a link which the caller has read. Only an admin is told its reason.
    pub async fn takedown_of(&self, caller: &Caller, link: &Link) -> Result<Option<Takedown>> {
        let is_admin = caller.admin_with_scope(Scope::Read).is_ok();
        let Some(mark) = link.taken_down.filter(|_| link.status == Status::Blocked) else {
            return Ok(None);
        };
        let takedown = self.takedown_by_id(mark.by).await?;
        Ok(Some(Takedown { reason: takedown.reason.filter(|_| is_admin), ..takedown }))
    }

    /// Changes nothing unless each short URL is that of a link which the ban covers.
    async fn end_exceptions(&self, ban: &Ban, short_urls: &[String]) -> Result<()> {
        let refuse = |complaint: String| Reason::InvalidField.at("block_excepted", complaint);
        if short_urls.len() > MAX_EXCEPTED {
            return Err(refuse(format!("has more than {MAX_EXCEPTED} links")).into());
        }
        let mut links = Vec::new();
        for url in short_urls {
            let unknown =
                || refuse(format!("has '{url:.200}', which is no link that this would cover"));
            let key = self.site().key_of(url).ok_or_else(unknown)?;
            let link = self.stores.links.link(&key).await?.filter(|link| ban.covers(link));
            links.push(link.ok_or_else(unknown)?);
        }
        for mut link in links.into_iter().filter(|link| link.is_excepted) {
            link.end_exception();
            self.stores.link_editor.update(&link).await?.ok_or(StoreError::Overloaded)?;
        }
        Ok(())
    }

    async fn add_reason(&self, id: TakedownId, new: Option<Label<500>>) -> Result<()> {
        let reason = match (self.takedown_by_id(id).await?.reason, new) {
            (None, Some(new)) => new,
            (Some(old), Some(new)) if !format!("; {old}; ").contains(&format!("; {new}; ")) => {
                let too_long = |_| {
                    invalid("reason")(
                        "does not fit beside the one that this takedown has; shorten it",
                    )
                };
                format!("{old}; {new}").parse().map_err(too_long)?
            }
            // This may be a retry that found its own first attempt.
            _ => return Ok(self.stores.link_writer.confirm().await?),
        };
        Ok(self.stores.takedowns.set_reason(id, &reason).await?)
    }

    async fn draft_takedown(
        &self,
        admin: &Member,
        request: &TakedownRequest,
    ) -> Result<NewTakedown> {
        let ban = match (&request.host, &request.owner) {
            (Some(host), None) => {
                Ban::Host(HostName::with_subdomains(host).map_err(invalid("host"))?)
            }
            (None, Some(name)) => Ban::Owner(
                admin.name_user(&*self.stores.accounts, "owner", name, Role::Admin).await?,
            ),
            _ => return Err(invalid("host")("or `owner` is required, but not both").into()),
        };
        let reason = label("reason", request.reason.as_deref())?;
        Ok(NewTakedown { ban, reason, created_by: admin.user.id, created_at: now() })
    }

    /// This node goes by the change at once, and the others within a second.
    async fn await_takedown(&self, id: TakedownId) -> Result<Progress> {
        self.bans.fresh().await?;
        Ok(wait_while(async || Ok(self.takedown_by_id(id).await?.is_under_way)).await)
    }

    async fn takedown_by_id(&self, id: TakedownId) -> Result<Takedown> {
        Ok(self.stores.takedowns.takedown(id).await?.ok_or_else(missing)?)
    }
}

fn parse_id(text: &str) -> Result<TakedownId, Refusal> {
    text.parse().map(TakedownId).map_err(|_| missing())
}

fn missing() -> Refusal {
    Reason::NotFound.because("There is no takedown with that id.")
}
