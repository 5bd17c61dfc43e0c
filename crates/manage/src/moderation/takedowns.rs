//! Blocking all links to a host or of an owner, and lifting that again.

use std::sync::Arc;
use std::time::Instant;

use shortener_core::{HostName, Label, Link, Status, Takedown, TakedownId, TakedownTarget};
use store::{NewTakedown, Page, PageRequest, StoreError};
use tracing::instrument;

use super::ActiveTakedowns;
use crate::error::invalid;
use crate::jobs::{links_under, wait_while};
use crate::links::label;
use crate::service::Context;
use crate::timing::DRY_RUN_DEADLINE;
use crate::{Action, Actor, Grant, LinkChange, Paging, Progress, Reason, Refusal, Result, now};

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

/// The use cases on takedowns, all of which are for admins.
#[derive(Debug)]
pub struct Moderation {
    context: Arc<Context>,
}

impl Moderation {
    pub(crate) fn new(context: Arc<Context>) -> Self {
        Self { context }
    }

    /// Also says whether the takedown is new: one that stands already is given back, with the new
    /// reason added to its own.
    #[instrument(skip_all, fields(%actor))]
    pub async fn take_down(
        &self,
        actor: &Actor,
        request: &TakedownRequest,
    ) -> Result<(Takedown, bool)> {
        let new = self.draft_takedown(actor.authorize(Action::Moderate)?, request).await?;
        let takedowns = self.context.screener.takedowns.fresh().await?;
        let standing = takedowns.same_as(&new.target);
        let id = match standing {
            Some(id) => self.add_reason(id, new.reason).await.map(|()| id)?,
            None if takedowns.count() >= ActiveTakedowns::MAX => {
                let detail =
                    format!("{} takedowns stand already. Lift one first.", ActiveTakedowns::MAX);
                return Err(Reason::TooLarge.because(detail).into());
            }
            None => {
                self.end_exceptions(actor, &new.target, &request.block_excepted).await?;
                self.context.stores.takedowns.insert_takedown(new).await?
            }
        };
        self.await_takedown(id).await?;
        Ok((self.takedown_by_id(id).await?, standing.is_none()))
    }

    #[instrument(skip_all, fields(%actor))]
    pub async fn try_takedown(&self, actor: &Actor, request: &TakedownRequest) -> Result<DryRun> {
        let NewTakedown { target, .. } =
            self.draft_takedown(actor.authorize(Action::Moderate)?, request).await?;
        let _permit = self.context.slow_query_permit().await?;
        let (mut run, mut after, start) = (DryRun::default(), None, Instant::now());
        let standing = self.context.screener.takedowns.fresh().await?.same_as(&target);
        if let Some(id) = standing {
            run.standing = Some(self.takedown_by_id(id).await?);
        }
        while !run.is_complete && start.elapsed() < DRY_RUN_DEADLINE {
            let mut page =
                links_under(&self.context.stores, &target, PageRequest { limit: 1_000, after })
                    .await?;
            page.items.retain(|link| link.content.status != Status::Blocked);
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

    #[instrument(skip_all, fields(%actor))]
    pub async fn lift_takedown(&self, actor: &Actor, id: &str) -> Result<Progress> {
        actor.authorize(Action::Moderate)?;
        let Takedown { id, .. } = self.takedown_by_id(parse_id(id)?).await?;
        self.context.stores.takedowns.lift_takedown(id, now()).await?;
        self.await_takedown(id).await
    }

    #[instrument(skip_all, fields(%actor))]
    pub async fn takedown(&self, actor: &Actor, id: &str) -> Result<Takedown> {
        actor.authorize(Action::ReadTakedowns)?;
        self.takedown_by_id(parse_id(id)?).await
    }

    #[instrument(skip_all, fields(%actor))]
    pub async fn takedowns(&self, actor: &Actor, paging: &Paging) -> Result<Page<Takedown>> {
        actor.authorize(Action::ReadTakedowns)?;
        Ok(self.context.stores.takedowns.takedowns(paging.parse()?).await?)
    }

    /// The takedown that blocks a link which the caller has read. Only an admin is told its reason.
    #[instrument(skip_all, fields(%actor))]
    pub async fn takedown_of(&self, actor: &Actor, link: &Link) -> Result<Option<Takedown>> {
        let is_admin = actor.may(Action::ReadTakedowns);
        let Some(mark) = link.taken_down.filter(|_| link.content.status == Status::Blocked) else {
            return Ok(None);
        };
        let takedown = self.takedown_by_id(mark.by).await?;
        Ok(Some(Takedown { reason: takedown.reason.filter(|_| is_admin), ..takedown }))
    }

    /// Changes nothing unless each short URL is that of a link which the ban covers.
    async fn end_exceptions(
        &self,
        actor: &Actor,
        target: &TakedownTarget,
        short_urls: &[String],
    ) -> Result<()> {
        let refuse = |problem: String| Reason::InvalidField.at("block_excepted", problem);
        if short_urls.len() > MAX_EXCEPTED {
            return Err(refuse(format!("has more than {MAX_EXCEPTED} links")).into());
        }
        let mut links = Vec::new();
        for url in short_urls {
            let unknown =
                || refuse(format!("has '{url:.200}', which is no link that this would cover"));
            let key = self.context.site().key_of(url).ok_or_else(unknown)?;
            let link =
                self.context.stores.links.link(&key).await?.filter(|link| target.covers(link));
            links.push(link.ok_or_else(unknown)?);
        }
        links.retain(|link| link.is_excepted);
        links.iter_mut().for_each(Link::end_exception);
        let outcome = self.context.committer.commit(actor, LinkChange::Edit(&links)).await?;
        if outcome.written.contains(&None) {
            return Err(StoreError::Overloaded.into());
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
            _ => return Ok(self.context.committer.confirm(None).await?),
        };
        Ok(self.context.stores.takedowns.set_reason(id, &reason).await?)
    }

    async fn draft_takedown(
        &self,
        grant: Grant<'_>,
        request: &TakedownRequest,
    ) -> Result<NewTakedown> {
        let target = match (&request.host, &request.owner) {
            (Some(host), None) => {
                TakedownTarget::Host(HostName::with_subdomains(host).map_err(invalid("host"))?)
            }
            (None, Some(name)) => TakedownTarget::Owner(
                grant.user_named(&*self.context.stores.accounts, "owner", name).await?,
            ),
            _ => return Err(invalid("host")("or `owner` is required, but not both").into()),
        };
        let reason = label("reason", request.reason.as_deref())?;
        Ok(NewTakedown { target, reason, created_by: grant.user().id, created_at: now() })
    }

    /// This node goes by the change at once, and the others within a second.
    async fn await_takedown(&self, id: TakedownId) -> Result<Progress> {
        self.context.screener.takedowns.fresh().await?;
        Ok(wait_while(async || Ok(self.takedown_by_id(id).await?.is_under_way)).await)
    }

    async fn takedown_by_id(&self, id: TakedownId) -> Result<Takedown> {
        Ok(self.context.stores.takedowns.takedown(id).await?.ok_or_else(missing)?)
    }
}

fn parse_id(text: &str) -> Result<TakedownId, Refusal> {
    text.parse().map(TakedownId).map_err(|_| missing())
}

fn missing() -> Refusal {
    Reason::NotFound.because("There is no takedown with that id.")
}
