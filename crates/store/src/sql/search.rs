//! Finding part of a code, destination or title.
//!
//! A common term is found soonest by reading the links in order, and a rare one through the trigram
//! index. The planner cannot tell the two apart. So the links are read a stretch at a time, for as
//! long as the page is filling fast enough, and only then is it asked to look everywhere.

use std::time::{Duration, Instant};

use shortener_core::{Link, SearchTerm};

use super::links::COLUMNS;
use super::trigrams::{self, Sample};
use super::{Age, Engine, Query, list};
use crate::{Cursor, LinkFilter, PageRequest, Result};

const LINKS_IN_A_STRETCH: i64 = 10_000;
/// Reading these takes about as long as the index does for a term that they just fail to yield.
const STRETCHES: usize = 8;
/// The rest of the filter can make a stretch slow, and each statement has a deadline of its own.
const TIME_FOR_STRETCHES: Duration = Duration::from_millis(500);

/// `lower` is only asked to fold ASCII: see `Link::search_text`. A term has no control character,
/// so no match can span a separator.
pub(super) const TEXT: &str =
    "(lower(l.shorten_url || '\n' || l.url) || '\n' || coalesce(l.search_text, ''))";

/// The second condition follows from the first. It is the one that the index serves.
pub(super) fn add_conditions(query: &mut Query, term: &SearchTerm, sample: &Sample) {
    in_any_spelling(query, TEXT, term, whole_pattern);
    in_any_spelling(query, &trigrams::indexed_text(), term, |term| {
        pattern(sample.worth_looking_up(term))
    });
}

#[derive(Debug)]
pub(super) struct Search<'a> {
    pub term: &'a SearchTerm,
    /// All of the filter but the term.
    pub others: LinkFilter,
    pub order: Age,
}

impl Search<'_> {
    pub async fn page(
        &self,
        engine: &impl Engine,
        page: PageRequest,
    ) -> Result<Vec<(Cursor, Link)>> {
        let (mut found, mut rest, start) = (Vec::new(), page, Instant::now());
        for stretches in 1..=STRETCHES {
            let more = list::read(engine, self.in_one_stretch(rest), list::row).await?;
            let Some(&(last, _)) = more.last() else { break };
            found.extend(more);
            let taken = found.len().try_into().unwrap_or(u16::MAX);
            // One row beyond the limit says that there is a next page.
            let Some(limit) = page.limit.checked_sub(taken) else { return Ok(found) };
            // A stretch does not say where it ended, so the next starts at its last match.
            rest = PageRequest { after: Some(last), limit };
            let is_behind = found.len() * STRETCHES < usize::from(page.limit) * stretches;
            if is_behind || start.elapsed() > TIME_FOR_STRETCHES {
                break;
            }
        }
        let everywhere = self.everywhere(&Sample::draw(engine).await?, rest);
        found.extend(list::read(engine, everywhere, list::row).await?);
        Ok(found)
    }

    fn in_one_stretch(&self, page: PageRequest) -> Query {
        let leading = list::leading_table(&self.others);
        let columns = format!("l.*, {leading}.created_at AS place, {leading}.id AS tiebreak");
        let links = list::select(&columns, &self.others);
        let stretch = links.by_age(leading, self.order, page.after, LINKS_IN_A_STRETCH);

        let sql = format!("SELECT {COLUMNS} FROM ({}) l WHERE true", stretch.sql);
        let mut query = Query { sql, ..stretch };
        in_any_spelling(&mut query, TEXT, self.term, whole_pattern);
        let order = format!("place {0}, tiebreak {0}", self.order.direction());
        query.limited(&order, i64::from(page.limit) + 1)
    }

    fn everywhere(&self, sample: &Sample, page: PageRequest) -> Query {
        let mut query = list::select(COLUMNS, &self.others);
        add_conditions(&mut query, self.term, sample);
        query.paged(list::leading_table(&self.others), self.order, page)
    }
}

fn in_any_spelling(
    query: &mut Query,
    text: &str,
    term: &SearchTerm,
    pattern: impl Fn(&SearchTerm) -> String,
) {
    let matches =
        |spelling: &SearchTerm| format!("{text} LIKE {} ESCAPE '!'", query.bind(pattern(spelling)));
    let conditions: Vec<_> = term.spellings().iter().map(matches).collect();
    query.and_sql(&format!("({})", conditions.join(" OR ")));
}

fn whole_pattern(term: &SearchTerm) -> String {
    pattern(term.as_str().chars().map(Some))
}

/// `None` stands for any one character.
fn pattern(characters: impl IntoIterator<Item = Option<char>>) -> String {
    let mut pattern = String::from('%');
    for character in characters {
        if matches!(character, Some('!' | '%' | '_')) {
            pattern.push('!');
        }
        pattern.push(character.unwrap_or('_'));
    }
    pattern + "%"
}
