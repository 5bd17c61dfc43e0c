//! What the index for searches holds, and which parts of a term to ask it for.
//!
//! It reads the whole list of links of each trigram that it is asked for. For one of `www.` or `.com`
//! that is most of the table, and rules out little.

use std::collections::HashMap;

use shortener_core::SearchTerm;

use super::search::TEXT;
use super::{Engine, Query};
use crate::Result;

/// Trigrams stop at punctuation, which would make `book.github` match every book on GitHub. So the
/// index has rare letters in its place.
const STAND_INS: [(char, char); 3] = [('.', 'q'), ('/', 'z'), ('-', 'x')];

const SAMPLED_LINKS: usize = 300;
const SAMPLED_CHARACTERS: usize = 200;

/// Operators have built indexes on exactly this.
pub(crate) fn indexed_text() -> String {
    let replace = |text, (mark, letter)| format!("replace({text}, '{mark}', '{letter}')");
    STAND_INS.into_iter().fold(TEXT.to_owned(), replace)
}

/// The indexed text of a few links. However untypical they are, a search finds the same.
#[derive(Debug, Default)]
pub(super) struct Sample(Vec<Vec<char>>);

impl Sample {
    /// The order of a hash is as good as chance, and these rows stay in the server's memory.
    pub async fn draw(engine: &impl Engine) -> Result<Self> {
        let text = format!("substr({}, 1, {SAMPLED_CHARACTERS})", indexed_text());
        let sql =
            format!("SELECT {text} AS text FROM links l ORDER BY l.url_hash LIMIT {SAMPLED_LINKS}");
        let texts = engine.scan(Query::new(sql), |row| row.get::<String>("text")).await?;
        Ok(Self(texts.iter().map(|text| text.chars().collect()).collect()))
    }

    /// The term as the index spells it, with `None` for each character that only its commonest
    /// trigrams have. The lists of the others add up to a quarter of the table at most.
    pub fn worth_looking_up(&self, term: &SearchTerm) -> Vec<Option<char>> {
        let spelling: Vec<_> = term.as_str().chars().map(stand_in).collect();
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

    /// How often the sample has each trigram, and where that starts. The rarest come first.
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

fn stand_in(character: char) -> char {
    STAND_INS.iter().find(|(mark, _)| *mark == character).map_or(character, |&(_, letter)| letter)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn looked_up(term: &str, sample: &[&str]) -> String {
        let sample = sample.iter().map(|text| text.chars().map(stand_in).collect());
        let term = SearchTerm::unless_blank(term).unwrap().unwrap();
        let kept = Sample(sample.collect()).worth_looking_up(&term);
        kept.into_iter().map(|character| character.unwrap_or('_')).collect()
    }

    const SAMPLE: [&str; 4] = ["www.a.com/blog", "www.b.com/", "www.c.com/", "www.d.com/"];

    #[test]
    fn what_most_links_have_is_left_out() {
        assert_eq!(looked_up("www.köln.com/menu", &SAMPLE), "__wqkölnqc_mzmenu");
    }

    #[test]
    fn what_some_links_have_is_kept_until_the_lists_grow_long() {
        assert_eq!(looked_up("my/blog", &SAMPLE), "myzbl__");
    }

    #[test]
    fn a_term_stays_whole_if_no_part_is_rare_or_there_is_no_sample() {
        assert_eq!(looked_up(".com/blog", &SAMPLE), "qcomzblog");
        assert_eq!(looked_up("a-", &SAMPLE), "ax");
        assert_eq!(looked_up("www.köln.com", &[]), "wwwqkölnqcom");
    }
}
