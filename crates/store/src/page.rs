//! Keyset pagination. A page starts after a cursor, never at an offset, so it costs the same
//! however deep it lies, and rows that are added meanwhile do not shift it.

use std::fmt;
use std::str::FromStr;

use jiff::Timestamp;

/// Which page of a list to read.
#[derive(Debug, Clone, Copy)]
pub struct PageRequest {
    /// The most items to return.
    pub limit: u16,
    /// The previous page's cursor, or `None` for the first page.
    pub after: Option<Cursor>,
}

/// One page of a list.
#[derive(Debug)]
pub struct Page<T> {
    pub items: Vec<T>,
    /// The cursor from which to read the next page, or `None` on the last page.
    pub next: Option<Cursor>,
}

impl<T> Page<T> {
    /// Returns the converted items, and the next cursor as text.
    pub fn into_parts<U>(self, convert: impl FnMut(T) -> U) -> (Vec<U>, Option<String>) {
        (self.items.into_iter().map(convert).collect(), self.next.map(|next| next.to_string()))
    }

    /// Builds a page from the rows of a query that asked for `limit + 1`. The extra row only shows
    /// that there is a next page.
    pub(crate) fn cut(mut rows: Vec<(Cursor, T)>, limit: u16) -> Self {
        let has_more = rows.len() > limit.into();
        rows.truncate(limit.into());
        let next = rows.last().map(|(cursor, _)| *cursor).filter(|_| has_more);
        Self { items: rows.into_iter().map(|(_, item)| item).collect(), next }
    }
}

/// The position of a row in a sorted list: the values of its sort keys. Clients see it as opaque
/// text.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Cursor {
    pub(crate) time: Timestamp,
    pub(crate) id: i64,
    /// The row's number of clicks if the list is sorted by clicks, and otherwise zero.
    pub(crate) clicks: i64,
}

impl Cursor {
    pub(crate) fn new(time: Timestamp, id: i64) -> Self {
        Self { time, id, clicks: 0 }
    }
}

impl fmt::Display for Cursor {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = [self.time.as_microsecond(), self.id, self.clicks];
        let [time, id, clicks] = parts.map(|part| base62::encode_fmt(part.cast_unsigned()));
        write!(formatter, "{time}-{id}-{clicks}")
    }
}

impl FromStr for Cursor {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        // jiff accepts earlier times than PostgreSQL does, so refuse those here.
        const YEAR_ONE: Timestamp = Timestamp::constant(-62_135_596_800, 0);
        let number = |part| Some(u64::try_from(base62::decode(part).ok()?).ok()?.cast_signed());
        let cursor = || {
            let parts: Vec<_> = text.splitn(3, '-').map(number).collect::<Option<_>>()?;
            let [time, id, clicks] = parts.try_into().ok()?;
            let time = Timestamp::from_microsecond(time).ok()?;
            (time >= YEAR_ONE).then_some(Self { time, id, clicks })
        };
        cursor().ok_or("must be the next_cursor of an earlier page")
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(62), ..Default::default() })]

        #[test]
        fn a_cursor_round_trips_through_text(micros in -(1_i64 << 55)..1 << 55, id: i64, clicks: i64) {
            let cursor = Cursor { time: Timestamp::from_microsecond(micros).unwrap(), id, clicks };
            prop_assert_eq!(cursor.to_string().parse(), Ok(cursor));
        }

        #[test]
        fn a_cursor_with_a_time_out_of_range_is_refused(text in "[A-K][a-z]{10}-[a-z]{1,9}-0") {
            prop_assert!(text.parse::<Cursor>().is_err());
        }
    }
}
