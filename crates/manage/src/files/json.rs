//! Reads the links in JSON: a list of them, one on each line, or pages as an API gave them.

use std::borrow::Cow;
use std::fmt;
use std::io::{BufRead, BufReader, Read};

use serde::de::{self, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

use super::cells::Cells;
use super::headings::{Field, Layout, too_many_columns};
use super::meter::{LONGEST_ROW, Meter};
use super::text::{Text, not_utf8};
use super::{Reading, Visit, malformed, unreadable};
use crate::Refusal;

/// A title above a table may start with a bracket too.
pub(super) fn starts(head: &str) -> bool {
    let mut marks = head.chars().filter(|c| !c.is_whitespace());
    matches!(
        (marks.next(), marks.next()),
        (Some('{'), _) | (Some('['), None | Some('{' | '"' | ']'))
    )
}

pub(super) fn read(
    text: Text<'_>,
    head: &str,
    reading: &Reading,
    visit: &mut Visit<'_>,
) -> Result<(), Refusal> {
    let meter = Meter::default();
    let mut walk = Walk { meter: &meter, reading, visit, layout: Layout::default(), stopped: None };
    let first = head.trim_start().lines().next().unwrap_or_default();
    if first.starts_with('{') && serde_json::from_str::<IgnoredAny>(first).is_ok() {
        walk.lines(text)
    } else {
        walk.documents(BufReader::new(text))
    }
}

struct Walk<'a, 'v> {
    meter: &'a Meter,
    reading: &'a Reading,
    visit: &'a mut Visit<'v>,
    /// That of the last row, which the next one usually shares.
    layout: Layout,
    /// serde carries no error of ours.
    stopped: Option<Refusal>,
}

impl Walk<'_, '_> {
    /// A broken line fails alone.
    fn lines(&mut self, text: Text<'_>) -> Result<(), Refusal> {
        for (line, bytes) in (1..).zip(BufReader::new(text).split(b'\n')) {
            let text = String::from_utf8(bytes.map_err(unreadable)?).map_err(|_| not_utf8(line))?;
            self.meter.start_line(line);
            if text.len() > LONGEST_ROW {
                // It may be a whole page of links.
                self.documents(text.as_bytes())?;
            } else if let Err(error) = self.all(&mut serde_json::Deserializer::from_str(&text)) {
                self.stopped.take().map_or(Ok(()), Err)?;
                let cause = error.to_string().replace(" line 1", "");
                (self.visit)(line, Err(malformed(format!("The line is not JSON: {cause}."))))?;
            }
        }
        Ok(())
    }

    fn documents(&mut self, text: impl Read) -> Result<(), Refusal> {
        let counted = self.meter.on(text);
        self.all(&mut serde_json::Deserializer::from_reader(counted)).map_err(|error| {
            match self.stopped.take() {
                Some(refusal) => refusal,
                None if error.to_string().starts_with("invalid unicode") => {
                    not_utf8(self.meter.line())
                }
                None if error.is_io() => unreadable(error.into()),
                None => malformed(format!("The file is not JSON: {error}.")),
            }
        })
    }

    fn all<'de, R: serde_json::de::Read<'de>>(
        &mut self,
        source: &mut serde_json::Deserializer<R>,
    ) -> serde_json::Result<()> {
        while source.end().is_err() {
            self.deserialize(&mut *source)?;
        }
        Ok(())
    }

    /// Looks only at the headings that were added since it was last asked, so that asking often costs nothing.
    fn has_destination(&self, fields: &mut Fields) -> bool {
        if !fields.has_destination && fields.checked < fields.headings.len() {
            let new = fields.headings[fields.checked..].to_vec();
            fields.checked = fields.headings.len();
            fields.has_destination = Layout::new(new, &self.reading.columns).has(Field::Url);
        }
        fields.has_destination
    }

    fn row<E: de::Error>(
        &mut self,
        line: u64,
        Fields { headings, values, .. }: Fields,
    ) -> Result<(), E> {
        self.meter.start_row();
        let mut outcome = Ok(());
        if headings != self.layout.headings {
            self.layout = Layout::new(headings, &self.reading.columns);
            self.layout.check_guesses(&[&values]);
            outcome = self.layout.check();
        }
        let cells = Cells { layout: &self.layout, values: &values };
        outcome.and_then(|()| (self.visit)(line, Ok(cells))).map_err(|refusal| self.stop(refusal))
    }

    fn stop<E: de::Error>(&mut self, refusal: Refusal) -> E {
        self.stopped = Some(refusal);
        E::custom("stopped")
    }
}

/// The fields of one object as a row. Those of an object within it are named `outer.inner`.
#[derive(Default)]
struct Fields {
    headings: Vec<String>,
    values: Vec<Cow<'static, str>>,
    /// How many of the headings `has_destination` speaks for.
    checked: usize,
    has_destination: bool,
}

impl Fields {
    fn add(&mut self, name: &str, value: Value) -> Result<(), Refusal> {
        let name = format!("{name:.0$}", Layout::LONGEST_HEADING);
        match value {
            Value::Object(inner) => inner
                .into_iter()
                .try_for_each(|(key, value)| self.push(format!("{name}.{key}"), value)),
            value => self.push(name, value),
        }
    }

    fn push(&mut self, heading: String, value: Value) -> Result<(), Refusal> {
        if self.headings.len() == Layout::MOST_COLUMNS {
            return Err(too_many_columns());
        }
        self.headings.push(heading);
        self.values.push(cell(value));
        Ok(())
    }
}

/// Whether the links are under this name, in a reply of Shlink, Kutt, YOURLS, Bitly or our own.
fn holds_links(name: &str) -> bool {
    let is_numbered =
        name.strip_prefix("link_").is_some_and(|number| number.parse::<u64>().is_ok());
    is_numbered
        || ["data", "shortUrls", "links"].iter().any(|known| known.eq_ignore_ascii_case(name))
}

pub(super) fn cell(value: Value) -> Cow<'static, str> {
    match value {
        Value::Null => "".into(),
        Value::Array(items) if items.is_empty() => "".into(),
        Value::String(text) => text.into(),
        other => other.to_string().into(),
    }
}

impl<'de> DeserializeSeed<'de> for &mut Walk<'_, '_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for &mut Walk<'_, '_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a link or a list of links")
    }

    fn visit_str<E: de::Error>(self, url: &str) -> Result<(), E> {
        let (headings, values) = (vec![Field::Url.to_string()], vec![url.to_owned().into()]);
        self.row(self.meter.line(), Fields { headings, values, ..Fields::default() })
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while items.next_element_seed(&mut *self)?.is_some() {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<(), A::Error> {
        let (line, mut fields, mut is_wrapper) = (self.meter.line(), Fields::default(), false);
        while let Some(name) = object.next_key::<String>()? {
            if holds_links(&name) && (is_wrapper || !self.has_destination(&mut fields)) {
                is_wrapper = true;
                object.next_value_seed(&mut *self)?;
            } else {
                fields.add(&name, object.next_value()?).map_err(|refusal| self.stop(refusal))?;
            }
        }
        let is_row = if is_wrapper {
            self.has_destination(&mut fields)
        } else {
            !fields.headings.is_empty()
        };
        if is_row { self.row(line, fields) } else { Ok(()) }
    }
}
