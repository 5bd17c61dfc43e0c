//! Searches for a substring of a link's code, destination or title.
//!
//! A common term is found fastest by scanning the links in order, and a rare one through the
//! trigram index, but the planner cannot tell the two apart. So a search first scans a *chunk* of a
//! fixed number of links at a time, for as long as the page fills fast enough. Only then does it
//! query all the remaining links, which lets the database use the index.

use std::time::{Duration, Instant};

use shortener_core::{Link, SearchTerm};

use super::link_columns::LINK;
use super::trigrams::{self, Sample};
use super::{Age, Engine, Query, list};
use crate::{Cursor, LinkFilter, LinkReader, PageRequest, Result};

const LINKS_PER_CHUNK: i64 = 10_000;
/// The most chunks that are scanned. Scanning this many takes about as long as the index takes for
/// a term that is just too rare to fill a page from them.
const MAX_CHUNKS: usize = 8;
/// No further chunk is started after this time. The other filters can make a chunk slow, and a
/// statement's deadline limits only that one chunk.
const MAX_CHUNK_SCAN_TIME: Duration = Duration::from_millis(500);

/// SQL for the text of link `l` that a search looks in, which starts with its code (`shorten_url`).
/// `lower` only has to handle ASCII: see `Link::search_text`. A term has no control characters, so
/// no match can span the newlines between the parts.
pub(super) const SEARCHED_TEXT: &str =
    "(lower(l.shorten_url || '\n' || l.url) || '\n' || coalesce(l.search_text, ''))";

/// Restricts a query to the links that contain the term. It adds two conditions: the exact one, and
/// a looser one that the trigram index can serve.
pub(super) fn add_conditions(query: &mut Query, term: &SearchTerm, sample: &Sample) {
    add_like_condition(query, SEARCHED_TEXT, term, whole_pattern);
    add_like_condition(query, &trigrams::indexed_text(), term, |term| {
        pattern(sample.selective_characters(term))
    });
}

/// A search for a term among the links that match a filter.
#[derive(Debug)]
pub(super) struct Search<'a> {
    pub term: &'a SearchTerm,
    /// The other conditions of the filter, without the term.
    pub others: LinkFilter,
    pub order: Age,
}

impl Search<'_> {
    /// Finds the rows of one page, and one more if there is a next page.
    pub async fn page<E: Engine>(
        &self,
        engine: &E,
        page: PageRequest,
    ) -> Result<Vec<(Cursor, Link)>> {
        let (mut found, mut rest, start) = (Vec::new(), page, Instant::now());
        for chunks in 1..=MAX_CHUNKS {
            let more = list::read(engine, self.chunk_query(rest), list::row).await?;
            let Some(&(last, _)) = more.last() else { break };
            found.extend(more);
            let taken = found.len().try_into().unwrap_or(u16::MAX);
            // One row beyond the limit says that there is a next page.
            let Some(limit) = page.limit.checked_sub(taken) else { return Ok(found) };
            // A chunk's query returns only the matches, not where the chunk ended, so the next
            // chunk starts after the last match.
            rest = PageRequest { after: Some(last), limit };
            let is_filling_slowly = found.len() * MAX_CHUNKS < usize::from(page.limit) * chunks;
            if is_filling_slowly || start.elapsed() > MAX_CHUNK_SCAN_TIME {
                break;
            }
        }
        let search_table = match E::SEARCH_TABLE_CONDITION {
            Some(condition) if !engine.lacks_search_index().await? => Some(condition),
            _ => None,
        };
        let full_query = self.full_query(&Sample::load(engine).await?, search_table, rest);
        found.extend(list::read(engine, full_query, list::row).await?);
        Ok(found)
    }

    /// The query for matches in the chunk that starts at the page's cursor.
    fn chunk_query(&self, page: PageRequest) -> Query {
        let leading = list::leading_table(&self.others);
        let columns = format!(
            "l.shorten_url, l.domain, l.url, l.search_text, {leading}.created_at AS place, {leading}.id AS tiebreak"
        );
        let links = list::select(&columns, &self.others);
        let chunk = links.by_age(leading, self.order, page.after, LINKS_PER_CHUNK);
        let sql = format!(
            "SELECT shorten_url, domain, place, tiebreak FROM ({}) l WHERE true",
            chunk.sql
        );
        let mut matches = Query { sql, ..chunk };
        add_like_condition(&mut matches, SEARCHED_TEXT, self.term, whole_pattern);
        let order = format!("place {0}, tiebreak {0}", self.order.direction());
        let matches = matches.limited(&order, i64::from(page.limit) + 1);
        let sql = format!(
            "SELECT {} FROM ({}) m CROSS JOIN links l WHERE l.shorten_url = m.shorten_url AND l.domain = m.domain ORDER BY {order}",
            *LINK, matches.sql
        );
        Query { sql, ..matches }
    }

    /// The query for matches among all links after the page's cursor. `search_table` is
    /// [`Engine::SEARCH_TABLE_CONDITION`], if that table has been built.
    fn full_query(&self, sample: &Sample, search_table: Option<&str>, page: PageRequest) -> Query {
        let mut query = list::select(&LINK, &self.others);
        add_conditions(&mut query, self.term, sample);
        if let Some((condition, trigrams)) = search_table.zip(sample.full_text_query(self.term)) {
            query.and(condition, trigrams);
        }
        query.paged(list::leading_table(&self.others), self.order, page)
    }
}

/// Adds the condition that `text` matches the term, either as typed or with its host in Punycode.
fn add_like_condition(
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

/// Builds a `LIKE` pattern that matches these characters anywhere in a text. `None` stands for any
/// one character.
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
