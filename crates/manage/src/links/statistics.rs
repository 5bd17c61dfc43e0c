//! The statistics of a link, a tag, an owner or everything.

use std::time::{Duration, Instant};

use jiff::tz::TimeZone;
use shortener_core::clicks::{
    Calendar, Day, InvalidCalendar, Statistics, Subject, parse_time, parse_zone,
};
use shortener_core::{Scope, Tags};
use store::StoreError;

use super::{LinkAddress, Links};
use crate::error::{invalid, optional};
use crate::{Caller, Reason, Refusal, Result, now};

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

impl Links {
    pub async fn link_statistics(
        &self,
        caller: &Caller,
        address: &LinkAddress,
        range: &StatisticsRange,
    ) -> Result<Statistics> {
        let link = self.get(caller, address).await?;
        self.add_up(&[Subject::Link(link.id)], &range.calendar()?).await
    }

    /// Of all that the caller may see, or the part of it with this tag and this owner.
    pub async fn statistics(
        &self,
        caller: &Caller,
        tag: Option<&str>,
        owner: Option<&str>,
        range: &StatisticsRange,
    ) -> Result<Statistics> {
        let member = caller.with_scope(Scope::Read)?;
        let owner = self.owner_in_view(member, owner).await?;
        let calendar = range.calendar()?;
        let Some(tag) = optional("tag", tag, Tags::parse_one)? else {
            return self
                .add_up(&[owner.map_or(Subject::Everything, Subject::Owner)], &calendar)
                .await;
        };
        let _turn = self.turn_to_search().await?;
        let links = self.stores.clicks.tagged(&tag, owner, MOST_TAGGED + 1).await?;
        if links.len() > MOST_TAGGED.into() {
            let complaint = format!("is on more than {MOST_TAGGED} links; ask by owner instead");
            return Err(Reason::SearchTooSlow.at("tag", complaint).into());
        }
        self.add_up(&links.into_iter().map(Subject::Link).collect::<Vec<_>>(), &calendar).await
    }

    async fn add_up(&self, subjects: &[Subject], calendar: &Calendar) -> Result<Statistics> {
        let (asked, kept) = (calendar.days(), self.stores.clicks.kept_days().await?);
        let days = Day::each(&(asked.start.max(kept.start)..asked.end.min(kept.end)));
        let mut wanted = days.flat_map(|day| subjects.iter().map(move |&subject| (subject, day)));
        let (mut statistics, start) = (Statistics::empty(calendar), Instant::now());
        while let part = wanted.by_ref().take(DAYS_AT_ONCE).collect::<Vec<_>>()
            && !part.is_empty()
        {
            if start.elapsed() > DEADLINE {
                let complaint = "gives too many clicks to add up; choose a shorter range";
                return Err(Reason::SearchTooSlow.at("from", complaint).into());
            }
            let hours = self.stores.clicks.hours(&part).await?;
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
