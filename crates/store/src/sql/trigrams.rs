//! What the trigram index holds, and which parts of a search term to look up in it.
//!
//! A trigram is three consecutive characters. For each one that it is asked for, the index reads
//! the whole list of links that contain it. For a trigram of `www.` or `.com` that is most of the
//! table, and rules out little. So a sample of the links is used to find the common trigrams, and
//! those are left out.

use std::collections::HashMap;

use shortener_core::SearchTerm;

use super::search::SEARCHED_TEXT;
use super::{Engine, Query};
use crate::Result;

/// Punctuation marks, and the rare letters that replace them in the index. PostgreSQL's trigrams
/// stop at punctuation, which would make `book.github` match every book on GitHub.
const SUBSTITUTIONS: [(char, char); 3] = [('.', 'q'), ('/', 'z'), ('-', 'x')];

const SAMPLED_LINKS: usize = 300;
const SAMPLED_CHARACTERS: usize = 200;

/// How many of a term's trigrams a full-text query has. Further ones would rule out next to nothing.
const MAX_QUERIED_TRIGRAMS: usize = 12;

/// The SQL expression that the trigram index covers. It must not change, because operators have
/// built indexes on exactly this expression.
pub(crate) fn indexed_text() -> String {
    let replace = |text, (mark, letter)| format!("replace({text}, '{mark}', '{letter}')");
    SUBSTITUTIONS.into_iter().fold(SEARCHED_TEXT.to_owned(), replace)
}

/// The indexed text of a few links, from which to estimate how common a trigram is. An untypical
/// sample can slow a search, but never changes its results.
#[derive(Debug, Default)]
pub(super) struct Sample(Vec<Vec<char>>);

impl Sample {
    /// Reads the links with the lowest `url_hash`. That is as good as a random sample, and these
    /// rows stay in the server's cache.
    pub async fn load(engine: &impl Engine) -> Result<Self> {
        let text = format!("substr({}, 1, {SAMPLED_CHARACTERS})", indexed_text());
        let sql =
            format!("SELECT {text} AS text FROM links l ORDER BY l.url_hash LIMIT {SAMPLED_LINKS}");
        let texts = engine.scan(Query::new(sql), |row| row.get::<String>("text")).await?;
        Ok(Self(texts.iter().map(|text| text.chars().collect()).collect()))
    }

    /// The term as the index spells it, with `None` for each character that belongs only to common
    /// trigrams. Trigrams are kept, rarest first, while their lists of links add up to no more than
    /// a quarter of the table.
    pub fn selective_characters(&self, term: &SearchTerm) -> Vec<Option<char>> {
        let spelling: Vec<_> = term.as_str().chars().map(substitute).collect();
        let rarest_first = self.occurrences(&spelling);
        // With no rare trigram, it takes all of them together to rule links out.
        if !matches!(rarest_first.first(), Some((0, _))) {
            return spelling.into_iter().map(Some).collect();
        }
        let (mut kept, mut listed) = (vec![None; spelling.len()], 0);
        for (occurrences, start) in rarest_first {
            listed += occurrences;
            if listed <= self.0.len() / 4 {
                (start..start + 3).for_each(|at| kept[at] = Some(spelling[at]));
            }
        }
        kept
    }

    /// The FTS5 query for the links that have the term's selective trigrams. It is `None` for a term that is too short to have any.
    pub fn full_text_query(&self, term: &SearchTerm) -> Option<String> {
        let all_trigrams = |spelling: &SearchTerm| {
            let characters = self.selective_characters(spelling);
            let trigrams = characters
                .windows(3)
                .filter_map(|three| three.iter().copied().collect::<Option<String>>());
            let quoted: Vec<_> =
                trigrams.map(|trigram| format!("\"{}\"", trigram.replace('"', "\"\""))).collect();
            // They are taken from all over the term, since many links may share its start.
            let spread =
                quoted.iter().rev().step_by(quoted.len().div_ceil(MAX_QUERIED_TRIGRAMS).max(1));
            (!quoted.is_empty())
                .then(|| format!("({})", spread.cloned().collect::<Vec<_>>().join(" AND ")))
        };
        Some(term.spellings().iter().map(all_trigrams).collect::<Option<Vec<_>>>()?.join(" OR "))
    }

    /// For each trigram of `spelling`, how often it occurs in the sample and the index at which it
    /// starts. The rarest come first.
    fn occurrences(&self, spelling: &[char]) -> Vec<(usize, usize)> {
        let mut counts: HashMap<_, _> = spelling.windows(3).map(|trigram| (trigram, 0)).collect();
        for trigram in self.0.iter().flat_map(|text| text.windows(3)) {
            counts.entry(trigram).and_modify(|count| *count += 1);
        }
        let mut all: Vec<_> = spelling.windows(3).map(|trigram| counts[trigram]).zip(0..).collect();
        all.sort_unstable();
        all
    }
}

fn substitute(character: char) -> char {
    SUBSTITUTIONS
        .iter()
        .find(|(mark, _)| *mark == character)
        .map_or(character, |&(_, letter)| letter)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn looked_up(term: &str, sample: &[&str]) -> String {
        let sample = sample.iter().map(|text| text.chars().map(substitute).collect());
        let term = SearchTerm::unless_blank(term).unwrap().unwrap();
        let kept = Sample(sample.collect()).selective_characters(&term);
        kept.into_iter().map(|character| character.unwrap_or('_')).collect()
    }

    const SAMPLE: [&str; 4] = ["www.a.com/blog", "www.b.com/", "www.c.com/", "www.d.com/"];

    #[test]
    fn trigrams_that_most_links_have_are_left_out() {
        assert_eq!(looked_up("www.köln.com/menu", &SAMPLE), "__wqkölnqc_mzmenu");
    }

    #[test]
    fn less_common_trigrams_are_kept_up_to_a_quarter_of_the_sample() {
        assert_eq!(looked_up("my/blog", &SAMPLE), "myzbl__");
    }

    #[test]
    fn a_full_text_query_has_only_quoted_trigrams() {
        let query = |term: &str| {
            Sample::default().full_text_query(&SearchTerm::unless_blank(term).unwrap().unwrap())
        };

        assert_eq!(query(r#"a"*.b"#).unwrap(), r#"("*qb" AND """*q" AND "a""*")"#);
        assert_eq!(query(&"abc".repeat(100)).unwrap().split(" AND ").count(), MAX_QUERIED_TRIGRAMS);
        assert_eq!(query("ab"), None);
    }

    #[test]
    fn a_term_stays_whole_if_no_part_is_rare_or_there_is_no_sample() {
        assert_eq!(looked_up(".com/blog", &SAMPLE), "qcomzblog");
        assert_eq!(looked_up("a-", &SAMPLE), "ax");
        assert_eq!(looked_up("www.köln.com", &[]), "wwwqkölnqcom");
    }
}
