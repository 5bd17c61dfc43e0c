//! Labels: short texts that users attach to links and keys, such as titles and tags. Each is one
//! line of a limited length. Search terms are validated in the same way.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use crate::text::fold_case;

/// One trimmed line of at most `MAX` characters.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Label<const MAX: usize>(String);

/// A link's title.
pub type Title = Label<500>;
/// The id by which the owner's own system knows a link.
pub type ExternalId = Label<255>;
/// The name that a user gives an API key.
pub type KeyName = Label<100>;
/// One tag of a link. Parse it with [`Tags::parse_one`], which also normalises it.
pub type Tag = Label<64>;

/// Why text is not a valid [`Label`], or a list is not valid as [`Tags`].
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum InvalidLabel {
    #[error("must not be empty")]
    Empty,
    #[error("must not be longer than {0} characters")]
    TooLong(usize),
    #[error("must not contain a line break or another control character")]
    Control,
    #[error("must not number more than {}", Tags::MAX)]
    TooManyTags,
}

impl<const MAX: usize> FromStr for Label<MAX> {
    type Err = InvalidLabel;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.trim() {
            "" => Err(InvalidLabel::Empty),
            text if text.chars().nth(MAX).is_some() => Err(InvalidLabel::TooLong(MAX)),
            text if text.contains(char::is_control) => Err(InvalidLabel::Control),
            text => Ok(Self(text.to_owned())),
        }
    }
}

impl<const MAX: usize> Label<MAX> {
    pub fn from_stored(text: String) -> Self {
        Self(text)
    }

    /// Makes a label from text that the user did not write, such as a web page's title, by joining
    /// its lines and truncating it. Returns `None` if the text is blank.
    pub fn fitted(text: &str) -> Option<Self> {
        let words: Vec<_> = text
            .split(|c: char| c.is_whitespace() || c.is_control())
            .filter(|word| !word.is_empty())
            .collect();
        format!("{:.MAX$}", words.join(" ")).parse().ok()
    }

    /// Parses an optional field, which forms and spreadsheets leave blank to mean "none".
    pub fn unless_blank(text: &str) -> Result<Option<Self>, InvalidLabel> {
        if text.trim().is_empty() { Ok(None) } else { text.parse().map(Some) }
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl<const MAX: usize> fmt::Display for Label<MAX> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&self.0)
    }
}

/// A link's tags. They are distinct and keep the order in which they were given, but equality
/// ignores that order.
#[derive(Debug, Clone, Default, Eq, Serialize, Deserialize)]
pub struct Tags(Vec<Tag>);

impl Tags {
    /// The most tags that one link may have.
    pub const MAX: usize = 20;

    pub fn from_stored(tags: Vec<String>) -> Self {
        Self(tags.into_iter().map(Tag::from_stored).collect())
    }

    /// Parses a list of tags, and drops any repeats.
    pub fn parse(texts: &[impl AsRef<str>]) -> Result<Self, InvalidLabel> {
        let mut tags = Vec::new();
        for text in texts {
            let tag = Self::parse_one(text.as_ref())?;
            if tags.contains(&tag) {
                continue;
            }
            if tags.len() == Self::MAX {
                return Err(InvalidLabel::TooManyTags);
            }
            tags.push(tag);
        }
        Ok(Self(tags))
    }

    /// Parses one tag, and normalises it to Unicode NFC so that two tags which look the same are
    /// equal.
    pub fn parse_one(text: &str) -> Result<Tag, InvalidLabel> {
        text.nfc().collect::<String>().parse()
    }

    /// Replaces the tag `old` with `new`, in the same position. If `new` is `None` or is already
    /// among the tags, `old` is only removed.
    pub fn replace(&mut self, old: &Tag, new: Option<&Tag>) {
        let new = new.filter(|new| !self.0.contains(new));
        let renamed = |tag: &Tag| if tag == old { new.cloned() } else { Some(tag.clone()) };
        self.0 = self.0.iter().filter_map(renamed).collect();
    }

    pub fn iter(&self) -> impl Iterator<Item = &Tag> {
        self.0.iter()
    }

    pub fn to_strings(&self) -> Vec<String> {
        self.0.iter().map(Tag::to_string).collect()
    }
}

impl PartialEq for Tags {
    fn eq(&self, other: &Self) -> bool {
        self.0.len() == other.0.len() && self.0.iter().all(|tag| other.0.contains(tag))
    }
}

/// Text to search links for. It is case-folded in the same way as
/// [`Link::search_text`](crate::Link::search_text).
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SearchTerm(String);

impl SearchTerm {
    /// Parses a search term. Returns `None` if the text is blank.
    pub fn unless_blank(text: &str) -> Result<Option<Self>, InvalidLabel> {
        Ok(Label::<8_192>::unless_blank(text)?.map(|term| Self(fold_case(&term.0))))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The forms of the term to search for: as typed and, if its host is not ASCII, also with the
    /// host in Punycode, which is how destinations are stored.
    pub fn spellings(&self) -> Vec<Self> {
        let (scheme, rest) = self.0.split_at(self.0.find("://").map_or(0, |at| at + "://".len()));
        let (host, path) = rest.split_at(rest.find(['/', ':', '?']).unwrap_or(rest.len()));
        let encoded = url::Host::parse(host).ok().filter(|_| !host.is_ascii());
        let encoded = encoded.map(|host| Self(format!("{scheme}{host}{path}")));
        [self.clone()].into_iter().chain(encoded).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_is_one_trimmed_line() {
        assert_eq!(" a b ".parse::<Tag>().unwrap().as_str(), "a b");
        assert_eq!("a\nb".parse::<Tag>(), Err(InvalidLabel::Control));
        assert_eq!("a\0".parse::<Tag>(), Err(InvalidLabel::Control));
        assert!("é".repeat(64).parse::<Tag>().is_ok());
        assert_eq!("é".repeat(65).parse::<Tag>(), Err(InvalidLabel::TooLong(64)));
        assert_eq!(Title::unless_blank("  "), Ok(None));
    }

    #[test]
    fn repeated_tags_count_once() {
        let tags = Tags::parse(&["b", "café", " b", "cafe\u{301}"]).unwrap();
        assert_eq!(tags.to_strings(), ["b", "café"]);
        assert!(Tags::parse(&["same"; 30]).is_ok());
    }

    #[test]
    fn a_link_has_at_most_twenty_tags() {
        let numbers: Vec<_> = (0..21).map(|number| number.to_string()).collect();
        assert!(Tags::parse(&numbers[..20]).is_ok());
        assert_eq!(Tags::parse(&numbers), Err(InvalidLabel::TooManyTags));
    }

    #[test]
    fn search_terms_are_equal_in_any_letter_case() {
        for (one, other) in
            [("Straße", "STRASSE"), ("ΟΔΟΣ", "οδος"), ("AÑO", "an\u{303}o"), ("İzmir", "izmir")]
        {
            assert_eq!(SearchTerm::unless_blank(one), SearchTerm::unless_blank(other));
        }
    }
}
