//! Shows click statistics as a chart and rankings, for one link or for all that the viewer sees.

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

/// The statistics section of a page: the choice of period, and the figures for it.
pub(super) struct Report {
    pub query: PeriodQuery,
    /// The page's other query parameters, which are kept when the viewer chooses another period.
    pub other_parameters: Vec<(&'static str, String)>,
    /// `None` if the figures could not be loaded, in which case `form_error` says why.
    pub figures: Option<Figures>,
    pub form_error: FormError,
}

/// The statistics of one period, formatted for the templates.
pub(super) struct Figures {
    pub period: Period,
    pub people: String,
    pub bots: String,
    pub chart: Chart,
    pub rankings: [Ranking; 5],
}

/// A link that switches the report to one of the preset periods.
pub(super) struct PeriodChoice {
    pub label: &'static str,
    pub href: String,
    pub is_current: bool,
}

impl Report {
    /// Loads the statistics for the period in the request's query, by calling `read`. A wrong
    /// period or a failed read becomes the report's `form_error`, so that the rest of the page
    /// still shows.
    pub async fn load(
        viewer: &Viewer,
        other_parameters: Vec<(&'static str, String)>,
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
        Ok(Self { query, other_parameters, figures, form_error })
    }

    pub fn choices(&self) -> Vec<PeriodChoice> {
        let choice = |(name, label)| {
            let other_parameters =
                self.other_parameters.iter().map(|(name, value)| (*name, value.as_str()));
            let pairs: Vec<_> = other_parameters.chain([("range", name)]).collect();
            PeriodChoice {
                label,
                href: with_query("", &pairs),
                is_current: self.query.range == name,
            }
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
