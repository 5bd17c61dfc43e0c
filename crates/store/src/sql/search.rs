//! Finding part of a code, destination or title.
//!
//! A common term is found soonest by reading the links in order, and a rare one through the trigram
//! index. The planner cannot tell the two apart, so the first links are always read, and only if
//! they leave the page short is it asked to look everywhere.

use shortener_core::{Link, SearchTerm};

use super::links::COLUMNS;
use super::{Age, Engine, Query, list};
use crate::{Cursor, LinkFilter, PageRequest, Result};

/// Reading these takes about as long as the index does for a term that they just fail to yield.
const FIRST_LINKS: i64 = 50_000;

/// `lower` is only asked to fold ASCII: see `Link::search_text`. A term has no control character,
/// so no match can span a separator.
const TEXT: &str = "(lower(l.shorten_url || '\n' || l.url) || '\n' || coalesce(l.search_text, ''))";

/// Trigrams stop at punctuation, which would make `book.github` match every book on GitHub. So the
/// index has rare letters in its place.
const STAND_INS: [(&str, &str); 3] = [(".", "q"), ("/", "z"), ("-", "x")];

/// Operators have built indexes on exactly this.
pub(crate) fn indexed_text() -> String {
    let replace = |text, (mark, letter)| format!("replace({text}, '{mark}', '{letter}')");
    STAND_INS.into_iter().fold(TEXT.to_owned(), replace)
}

/// The second condition follows from the first. It is the one that the index serves.
pub(super) fn add_conditions(query: &mut Query, term: &SearchTerm) {
    let replace = |pattern: String, (mark, letter)| pattern.replace(mark, letter);
    let coarse = STAND_INS.into_iter().fold(pattern(term), replace);
    query.and(&matches(TEXT), pattern(term));
    query.and(&matches(&indexed_text()), coarse);
}

/// A whole page, if the first links that pass the rest of the filter have one.
pub(super) async fn among_the_first(
    engine: &impl Engine,
    filter: &LinkFilter,
    order: Age,
    page: PageRequest,
) -> Result<Option<Vec<(Cursor, Link)>>> {
    let Some(term) = &filter.search else { return Ok(None) };
    let (rest, leading) =
        (LinkFilter { search: None, ..filter.clone() }, list::leading_table(filter));
    let columns = format!("l.*, {leading}.created_at AS place, {leading}.id AS tiebreak");
    let first = list::select(&columns, &rest).by_age(leading, order, page.after, FIRST_LINKS);

    let sql = format!("SELECT {COLUMNS} FROM ({}) l WHERE true", first.sql);
    let mut query = Query { sql, ..first };
    query.and(&matches(TEXT), pattern(term));
    let order = format!("place {0}, tiebreak {0}", order.direction());
    let rows = engine.scan(query.limited(&order, i64::from(page.limit) + 1), list::row).await?;
    Ok((rows.len() > page.limit.into()).then_some(rows))
}

fn matches(text: &str) -> String {
    format!("{text} LIKE ? ESCAPE '!'")
}

fn pattern(term: &SearchTerm) -> String {
    format!("%{}%", term.as_str().replace('!', "!!").replace('%', "!%").replace('_', "!_"))
}
