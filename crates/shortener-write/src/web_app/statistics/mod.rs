//! Clicks as charts, for one link or for all that the viewer sees.

mod chart;
pub(super) mod overview;
mod period;
mod rankings;

use manage::StatisticsRange;
use shortener_core::clicks::Statistics;
use thousands::Separable;

use super::paths::with_query;
use super::{FormError, Viewer};
use crate::Result;
use chart::Chart;
use period::{PRESETS, Period, PeriodQuery};
use rankings::Ranking;

pub(super) struct Report {
    pub query: PeriodQuery,
    /// The page's other parameters, which a choice of period keeps.
    pub state: Vec<(&'static str, String)>,
    /// None if there is a complaint.
    pub figures: Option<Figures>,
    pub form_error: FormError,
}

pub(super) struct Figures {
    pub period: Period,
    pub people: String,
    pub bots: String,
    pub chart: Chart,
    pub rankings: [Ranking; 5],
}

pub(super) struct Choice {
    pub label: &'static str,
    pub href: String,
    pub is_current: bool,
}

impl Report {
    /// For the period in the viewer's address. One that cannot be had leaves the rest of the page standing.
    pub async fn gather(
        viewer: &Viewer,
        state: Vec<(&'static str, String)>,
        read: impl AsyncFnOnce(&StatisticsRange) -> manage::Result<Statistics>,
    ) -> Result<Self> {
        let mut query: PeriodQuery = viewer.query()?;
        let figures = async {
            let period = query.period(&viewer.zone)?;
            let statistics = read(&period.range(viewer.zone_name())).await?;
            Ok::<_, manage::Error>(Figures {
                people: statistics.people.separate_with_commas(),
                bots: statistics.bots.separate_with_commas(),
                chart: Chart::new(&statistics.series, period.interval),
                rankings: Ranking::all(&statistics),
                period,
            })
        };
        let (figures, form_error) = match figures.await {
            Ok(figures) => (Some(figures), FormError::default()),
            Err(error) => (None, FormError::of(error)),
        };
        query.range = query.preset().to_owned();
        Ok(Self { query, state, figures, form_error })
    }

    pub fn choices(&self) -> Vec<Choice> {
        let choice = |(name, label)| {
            let state = self.state.iter().map(|(name, value)| (*name, value.as_str()));
            let pairs: Vec<_> = state.chain([("range", name)]).collect();
            Choice { label, href: with_query("", &pairs), is_current: self.query.range == name }
        };
        PRESETS.into_iter().map(choice).collect()
    }

    /// The first and last day, as typed or else as they follow from the preset.
    pub fn days(&self) -> (String, String) {
        match &self.figures {
            Some(Figures { period, .. }) => {
                (period.first_day.to_string(), period.last_day.to_string())
            }
            None => (self.query.from.clone(), self.query.to.clone()),
        }
    }
}
