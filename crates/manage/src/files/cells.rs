//! The values of one row, by field.

use std::borrow::Cow;

use super::headings::{Field, Layout};

#[derive(Clone, Copy)]
pub(super) struct Cells<'a> {
    pub layout: &'a Layout,
    pub values: &'a [Cow<'a, str>],
}

impl<'a> Cells<'a> {
    /// Trimmed, and never empty.
    pub fn get(&self, field: Field) -> Option<&'a str> {
        self.layout.places_of(field).find_map(|place| self.filled(place))
    }

    /// The same for a field that a database may have left as `NULL`. In our own exports that is just text.
    pub fn text(&self, field: Field) -> Option<&'a str> {
        self.get(field).filter(|text| !matches!(*text, "NULL" | "\\N") || self.layout.is_ours())
    }

    /// The headings of what this row has to say, and nobody reads.
    pub fn passed_over(self) -> impl Iterator<Item = &'a str> {
        let is_unread =
            move |&(place, field): &(usize, &Option<Field>)| match (self.filled(place), *field) {
                (None, _) | (_, Some(Field::Ignore)) => false,
                (text, Some(field)) => text != self.get(field),
                (Some(_), None) => true,
            };
        let columns = self.layout.fields.iter().take(self.values.len()).enumerate();
        columns.filter(is_unread).map(move |(place, _)| self.layout.headings[place].as_str())
    }

    pub fn bytes(&self) -> usize {
        self.values.iter().map(|value| value.len()).sum()
    }

    fn filled(&self, place: usize) -> Option<&'a str> {
        self.values.get(place).map(|text| text.trim()).filter(|text| !text.is_empty())
    }
}
