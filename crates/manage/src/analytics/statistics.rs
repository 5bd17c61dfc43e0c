//! The statistics of a link, a tag, an owner or everything.

use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::tz::TimeZone;
use shortener_core::Tags;
use shortener_core::clicks::{
    Calendar, Day, InvalidCalendar, Statistics, Subject, parse_time, parse_zone,
};
use store::StoreError;
use tracing::instrument;

use crate::error::{invalid, optional};
use crate::links::too_slow_to_count;
use crate::service::Context;
use crate::{Action, Actor, LinkAddress, Links, Reason, Refusal, Result, now};

/// A tag has no rows of its own, since its links change. It costs as much as all of them.
const MOST_TAGGED: u16 = 10_000;
const DEADLINE: Duration = Duration::from_secs(5);

/// Each has up to 24 rows.
const DAYS_AT_ONCE: usize = 200;

#[derive(Debug, Default)]
pub struct StatisticsRange {
    pub from: Option<String>,
    pub to: Option<String>,
    pub zone: Option<String>,
    pub interval: Option<String>,
}

/// The use cases that read statistics.
#[derive(Debug)]
pub struct Analytics {
    context: Arc<Context>,
    links: Arc<Links>,
}

impl Analytics {
    pub(crate) fn new(context: Arc<Context>, links: Arc<Links>) -> Self {
        Self { context, links }
    }

    /// The clicks of people, over all time, on all links that the actor sees, deleted ones included.
    #[instrument(skip_all, fields(%actor))]
    pub async fn total_clicks(&self, actor: &Actor) -> Result<u64> {
        let owners = actor.authorize(Action::ReadLinks)?.owners;
        let _permit = self.context.slow_query_permit().await?;
        self.context.stores.clicks.total(owners).await.map_err(too_slow_to_count)
    }

    #[instrument(skip_all, fields(%actor))]
    pub async fn of_link(
        &self,
        actor: &Actor,
        address: &LinkAddress,
        range: &StatisticsRange,
    ) -> Result<Statistics> {
        let link = self.links.get(actor, address).await?;
        self.add_up(&[Subject::Link(link.id)], &range.calendar()?).await
    }

    /// Of all that the caller may see, or the part of it with this tag and this owner.
    #[instrument(skip_all, fields(%actor))]
    pub async fn of_many(
        &self,
        actor: &Actor,
        tag: Option<&str>,
        owner: Option<&str>,
        range: &StatisticsRange,
    ) -> Result<Statistics> {
        let grant = actor.authorize(Action::ReadLinks)?;
        let owners = grant.owners_named(&*self.context.stores.accounts, "owner", owner).await?;
        let calendar = range.calendar()?;
        let Some(tag) = optional("tag", tag, Tags::parse_one)? else {
            return self
                .add_up(&[owners.only().map_or(Subject::Everything, Subject::Owner)], &calendar)
                .await;
        };
        let _permit = self.context.slow_query_permit().await?;
        let links = self.context.stores.clicks.tagged(&tag, owners, MOST_TAGGED + 1).await?;
        if links.len() > MOST_TAGGED.into() {
            let problem = format!("is on more than {MOST_TAGGED} links; ask by owner instead");
            return Err(Reason::SearchTooSlow.at("tag", problem).into());
        }
        self.add_up(&links.into_iter().map(Subject::Link).collect::<Vec<_>>(), &calendar).await
    }

    async fn add_up(&self, subjects: &[Subject], calendar: &Calendar) -> Result<Statistics> {
        let (asked, kept) = (calendar.days(), self.context.stores.clicks.kept_days().await?);
        let days = Day::each(&(asked.start.max(kept.start)..asked.end.min(kept.end)));
        let mut wanted = days.flat_map(|day| subjects.iter().map(move |&subject| (subject, day)));
        let (mut statistics, start) = (Statistics::empty(calendar), Instant::now());
        while let part = wanted.by_ref().take(DAYS_AT_ONCE).collect::<Vec<_>>()
            && !part.is_empty()
        {
            if start.elapsed() > DEADLINE {
                let problem = "gives too many clicks to add up; choose a shorter range";
                return Err(Reason::SearchTooSlow.at("from", problem).into());
            }
            let hours = self.context.stores.clicks.hours(&part).await?;
            statistics.add(calendar, &hours).map_err(StoreError::from)?;
        }
        Ok(statistics.finish())
    }
}

impl StatisticsRange {
    fn calendar(&self) -> Result<Calendar, Refusal> {
        let zone = optional("tz", self.zone.as_deref(), parse_zone)?.unwrap_or(TimeZone::UTC);
        let from = optional("from", self.from.as_deref(), |text| parse_time(text, &zone))?;
        let to = optional("to", self.to.as_deref(), |text| parse_time(text, &zone))?;
        let interval = optional("interval", self.interval.as_deref(), str::parse)?;
        let (from, to) = (from.map(|from| from.start), to.map_or_else(now, |to| to.end));
        Calendar::new(from, to, &zone, interval.unwrap_or_default()).map_err(|error| match error {
            InvalidCalendar::Backwards => invalid("from")(error),
            InvalidCalendar::TooManyBuckets => invalid("interval")(error),
        })
    }
}
