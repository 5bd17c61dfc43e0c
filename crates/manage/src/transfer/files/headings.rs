//! Maps a whole heading to a field, using the headings that other shorteners and people are known
//! to write, and the user's own mappings.
//!
//! Headings are compared in *normalized* form: lower case, with only letters and digits. A
//! heading's *rank* orders it among the headings of the same field, and the lowest is preferred.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use super::field::{Field, KNOWN_HEADINGS};

/// The rank and field of each known heading. Ranks start at 1, which leaves 0 for the user's
/// mappings.
static FIELD_BY_HEADING: LazyLock<HashMap<&str, (usize, Field)>> = LazyLock::new(|| {
    let ranked = |&(field, names): &(Field, &'static str)| {
        (1..).zip(names.split(' ')).map(move |(rank, name)| (name, (rank, field)))
    };
    KNOWN_HEADINGS.iter().flat_map(ranked).collect()
});

/// The user's mappings from normalized headings to fields, given with the `column` option.
#[derive(Debug, Clone, Default)]
pub(super) struct ColumnMap(Vec<(String, Field)>);

impl ColumnMap {
    /// Parses values of the form `HEADING=FIELD`.
    pub fn parse(texts: &[String]) -> Result<Self, String> {
        let parse_one = |text: &String| {
            let (heading, field) =
                text.rsplit_once('=').ok_or("must be HEADING=FIELD, such as Ziel=url")?;
            let field = if field.trim() == "alias" { "code" } else { field.trim() };
            let field = field
                .parse()
                .map_err(|cause| format!("has '{field:.40}' after its =, which {cause}"))?;
            Ok((normalize(heading), field))
        };
        texts.iter().map(parse_one).collect::<Result<_, _>>().map(Self)
    }

    /// Removes the mappings whose heading is among `names`, a file's normalized headings. Those
    /// that remain match no column.
    pub fn remove_matched(&mut self, names: &HashSet<String>) {
        self.0.retain(|(mapped, _)| !names.contains(mapped));
    }

    pub fn first_heading(&self) -> Option<&str> {
        self.0.first().map(|(mapped, _)| mapped.as_str())
    }

    /// Returns the rank and field of a normalized heading. The user's mapping ranks first, and
    /// causes the known headings of the same field to be ignored.
    pub fn ranked_field(
        &self,
        heading: &str,
        all_headings: &HashSet<String>,
    ) -> Option<(usize, Field)> {
        if let Some((_, field)) = self.0.iter().find(|(mapped, _)| mapped == heading) {
            return Some((0, *field));
        }
        // Beside a `target` column, `address` (Kutt) and `source` (a YOURLS plugin) hold the code.
        // In other files they mean something else.
        if matches!(heading, "address" | "source") && all_headings.contains("target") {
            return Some((1, Field::Code));
        }
        let known = *FIELD_BY_HEADING.get(heading)?;
        let is_overridden = self.0.iter().any(|&(_, field)| field == known.1);
        Some(if is_overridden { (1, Field::Ignore) } else { known })
    }
}

/// Reduces a heading to its letters and digits, in lower case.
pub(super) fn normalize(heading: &str) -> String {
    // Only these three remarks are dropped. Any other, such as "(PST)" or "(last week)", changes
    // what the column means.
    let name = heading
        .to_lowercase()
        .replace("(utc)", "")
        .replace("(optional)", "")
        .replace("(required)", "");
    name.chars().filter(|c| c.is_alphanumeric()).collect()
}
