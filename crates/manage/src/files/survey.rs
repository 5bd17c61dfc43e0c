//! The first reading of a file, which stores nothing.

use std::io::{Read, Seek};

use jiff::tz::TimeZone;

use super::cells::Cells;
use super::headings::{Field, Layout, Origin, no_destination};
use super::hosts::HostsSeen;
use super::times::{self, DateOrder};
use super::{Reading, read_rows, short_links, unsettled};
use crate::Refusal;

const MOST_NAMED: usize = 30;

#[derive(Debug, Default)]
pub(crate) struct Survey {
    pub last_row: u64,
    /// Whether any row needs a code made for it.
    pub lacks_codes: bool,
    /// What the user should know of how the file is read.
    pub remarks: Vec<String>,
    has_destinations: bool,
    first_headings: Option<Vec<String>>,
    passed_over: Vec<String>,
    hosts: HostsSeen,
    hides_passwords: bool,
    /// The first date, with its row, that can be read either way; only day first; only month first.
    either_way: Option<(u64, String)>,
    day_first: Option<(u64, String)>,
    month_first: Option<(u64, String)>,
}

impl Survey {
    /// Also settles the order of dates, where the file does.
    pub fn of(file: &mut (impl Read + Seek), reading: &mut Reading) -> Result<Self, Refusal> {
        let (mut survey, mut unmatched) = (Self::default(), reading.columns.clone());
        read_rows(file, reading, &mut |row, cells| {
            survey.last_row = row;
            if let Ok(cells) = cells {
                unmatched.strike_out(cells.layout);
                for link in short_links::of(cells, reading.hosts.site.path()).iter().flatten() {
                    survey.hosts.add(link, &reading.hosts);
                }
                survey.add(row, cells);
            }
            Ok(())
        })?;
        if let (Some(headings), false) = (&survey.first_headings, survey.has_destinations) {
            return Err(no_destination(headings, ""));
        }
        if let (Some(name), true) = (unmatched.first(), survey.has_destinations) {
            return Err(unsettled(
                "column",
                format!("`column` names \"{name:.40}\", but the file has no such heading."),
            ));
        }
        survey.hosts.check()?;
        if reading.date_order.is_none() {
            reading.date_order = survey.date_order()?;
        }
        if survey.last_row == 0 {
            survey.remarks.push("The file has no rows.".to_owned());
        }
        if survey.hides_passwords {
            let remark = "If this is Dub's CSV, it does not show which links have a password or are disabled, so they \
                          arrive open. Dub's API shows both.";
            survey.remarks.push(remark.to_owned());
        }
        if !survey.passed_over.is_empty() {
            let names: Vec<_> =
                survey.passed_over.iter().map(|name| format!("\"{name}\"")).collect();
            survey.remarks.push(format!(
                "These columns are not read: {}. To have one read, name it with `column`.",
                names.join(", ")
            ));
        }
        Ok(survey)
    }

    fn add(&mut self, row: u64, cells: Cells<'_>) {
        if self.first_headings.is_none() {
            let Layout { headings, inferred, .. } = cells.layout;
            if let Some(heading) = inferred.map(|place| &headings[place]) {
                self.remarks.push(format!(
                    "The line with \"{heading}\" is taken for the headings, and that column for the destination."
                ));
            }
            self.first_headings = Some(headings.clone());
        }
        self.has_destinations |= cells.layout.has(Field::Url);
        self.hides_passwords |=
            cells.layout.origin == Some(Origin::DubCsv) && !cells.layout.has(Field::HasPassword);
        self.lacks_codes |= [Field::Code, Field::ShortUrl, Field::CustomUrl]
            .iter()
            .all(|&field| cells.get(field).is_none());
        for heading in cells.passed_over() {
            if self.passed_over.len() < MOST_NAMED
                && !self.passed_over.iter().any(|known| known == heading)
            {
                self.passed_over.push(heading.to_owned());
            }
        }
        let fields = [
            Field::CreatedAt,
            Field::UpdatedAt,
            Field::LastClickedAt,
            Field::StartsAt,
            Field::ExpiresAt,
        ];
        for text in fields
            .into_iter()
            .filter_map(|field| cells.get(field))
            .filter(|text| times::may_depend_on_order(text))
        {
            let example = match [DateOrder::DayFirst, DateOrder::MonthFirst]
                .map(|order| times::parse(text, order, &TimeZone::UTC))
            {
                [one, other] if one == other => continue,
                // Dots go with the day first, unless another date shows otherwise.
                [Some(_), Some(_)]
                    if text.trim_start_matches(char::is_numeric).starts_with('.') =>
                {
                    continue;
                }
                [Some(_), Some(_)] => &mut self.either_way,
                [Some(_), None] => &mut self.day_first,
                [None, _] => &mut self.month_first,
            };
            example.get_or_insert_with(|| (row, format!("{text:.40}")));
        }
    }

    fn date_order(&mut self) -> Result<Option<DateOrder>, Refusal> {
        let (order, first, (row, text)) = match (
            &self.day_first,
            &self.month_first,
            &self.either_way,
        ) {
            (Some(proof), None, _) => (DateOrder::DayFirst, "day", proof),
            (None, Some(proof), _) => (DateOrder::MonthFirst, "month", proof),
            (None, None, None) => return Ok(None),
            (None, None, Some((row, text))) => {
                let detail = format!(
                    "Row {row} has the date {text}, where the day or the month may come first. Set `date_order` to dmy or mdy."
                );
                return Err(unsettled("date_order", detail));
            }
            (Some((row, text)), Some((other_row, other)), _) => {
                let detail = format!(
                    "The day comes first in row {row} ({text}), and the month in row {other_row} ({other}). Set `date_order` to dmy or mdy."
                );
                return Err(unsettled("date_order", detail));
            }
        };
        if self.either_way.is_some() {
            self.remarks
                .push(format!("Dates are read with the {first} first, as in row {row} ({text})."));
        }
        Ok(Some(order))
    }
}
