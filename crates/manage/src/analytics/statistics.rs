//! Answers requests for the statistics of a link, a tag, an owner or all links.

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

/// How many links a tag may have for its statistics to be given. A tag has no stored statistics of
/// its own, since its links change, so those of each link must be read.
const MAX_TAGGED_LINKS: u16 = 10_000;
/// How long one request may go on reading and summing statistics.
const SUM_DEADLINE: Duration = Duration::from_secs(5);

/// How many pairs of a subject and a day one query reads. Each has up to 24 hourly rows.
const DAYS_PER_READ: usize = 200;

/// The period that statistics should cover and how to divide it, not yet validated.
#[derive(Debug, Default)]
pub struct StatisticsRange {
    pub from: Option<String>,
    /// The end of the period. The default is now.
    pub to: Option<String>,
    /// The time zone of the buckets, and of times that have no offset. The default is UTC.
    pub zone: Option<String>,
    /// The length of each bucket, such as `day`.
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

    /// Counts all clicks ever made by people, as opposed to bots, on the links that the actor may
    /// see. Deleted links are included.
    #[instrument(skip_all, fields(%actor))]
    pub async fn total_clicks(&self, actor: &Actor) -> Result<u64> {
        let owners = actor.authorize(Action::ReadLinks)?.owners;
        let _permit = self.context.slow_query_permit().await?;
        self.context.stores.clicks.total(owners).await.map_err(too_slow_to_count)
    }

    /// Returns the statistics of one link.
    #[instrument(skip_all, fields(%actor))]
    pub async fn of_link(
        &self,
        actor: &Actor,
        address: &LinkAddress,
        range: &StatisticsRange,
    ) -> Result<Statistics> {
        let link = self.links.get(actor, address).await?;
        self.sum(&[Subject::Link(link.id)], &range.calendar()?).await
    }

    /// Returns the combined statistics of all links that the actor may see, or of those among them
    /// that have `tag` and belong to `owner`.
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
            let subject = owners.only().map_or(Subject::Everything, Subject::Owner);
            return self.sum(&[subject], &calendar).await;
        };
        let _permit = self.context.slow_query_permit().await?;
        let links = self.context.stores.clicks.tagged(&tag, owners, MAX_TAGGED_LINKS + 1).await?;
        if links.len() > MAX_TAGGED_LINKS.into() {
            let problem = format!("is on more than {MAX_TAGGED_LINKS} links; ask by owner instead");
            return Err(Reason::SearchTooSlow.at("tag", problem).into());
        }
        self.sum(&links.into_iter().map(Subject::Link).collect::<Vec<_>>(), &calendar).await
    }

    /// Reads the subjects' hourly rows, and sums them into the calendar's buckets.
    async fn sum(&self, subjects: &[Subject], calendar: &Calendar) -> Result<Statistics> {
        let (requested, stored) = (calendar.days(), self.context.stores.clicks.kept_days().await?);
        let days = Day::each(&(requested.start.max(stored.start)..requested.end.min(stored.end)));
        let mut wanted = days.flat_map(|day| subjects.iter().map(move |&subject| (subject, day)));
        let (mut statistics, start) = (Statistics::empty(calendar), Instant::now());
        while let chunk = wanted.by_ref().take(DAYS_PER_READ).collect::<Vec<_>>()
            && !chunk.is_empty()
        {
            if start.elapsed() > SUM_DEADLINE {
                let problem = "gives too many clicks to add up; choose a shorter range";
                return Err(Reason::SearchTooSlow.at("from", problem).into());
            }
            let hours = self.context.stores.clicks.hours(&chunk).await?;
            statistics.add(calendar, &hours).map_err(StoreError::from)?;
        }
        Ok(statistics.finish())
    }
}

impl StatisticsRange {
    /// Validates the range, and divides it into buckets.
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
