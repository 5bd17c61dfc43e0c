//! Parses the times that users enter, such as a link's expiry.

use jiff::Timestamp;
use jiff::civil::DateTime;

const EXAMPLE: &str = "2031-03-01T12:00:00Z or 2031-03-01T12:00:00+03:00";

/// Why text is not a time that [`parse_instant`] accepts.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum InvalidInstant {
    #[error("has no offset, so its time zone is unknown; write it as {EXAMPLE}")]
    NoOffset,
    #[error("must be an RFC 3339 time from 1970 to 9998, such as {EXAMPLE}")]
    Other,
}

/// Parses an RFC 3339 time with an offset. It is truncated to microseconds, which is the precision
/// that the databases store.
pub fn parse_instant(text: &str) -> Result<Timestamp, InvalidInstant> {
    const YEAR_9999_MICROS: i64 = 253_370_764_800_000_000;
    let text = text.trim();
    // A + that was not escaped in a form arrives as a space.
    let with_plus =
        || text.rsplit_once(' ').and_then(|(time, offset)| format!("{time}+{offset}").parse().ok());
    match text.parse::<Timestamp>().ok().or_else(with_plus).map(Timestamp::as_microsecond) {
        Some(micros @ 0..YEAR_9999_MICROS) => {
            Timestamp::from_microsecond(micros).map_err(|_| InvalidInstant::Other)
        }
        None if !text.contains(['+', 'Z', 'z']) && text.parse::<DateTime>().is_ok() => {
            Err(InvalidInstant::NoOffset)
        }
        _ => Err(InvalidInstant::Other),
    }
}

#[cfg(test)]
mod tests {
    use jiff::tz::Offset;
    use proptest::prelude::*;

    use super::*;
    use crate::property_testing::seeded;

    #[test]
    fn an_offset_is_needed_and_may_have_lost_its_plus() {
        for text in ["2031-03-01T12:00:00+03:00", "2031-03-01 12:00 03:00", "2031-03-01t09:00:00z"]
        {
            assert_eq!(parse_instant(text).unwrap().to_string(), "2031-03-01T09:00:00Z", "{text}");
        }
        for text in ["2031-03-01T12:00:00", "2031-03-01 12:00", "2031-03-01"] {
            assert_eq!(parse_instant(text), Err(InvalidInstant::NoOffset), "{text}");
        }
        for text in ["", "soon", "1930000000", "1969-12-31T23:59:59Z", "9999-12-31T23:59:59+00:00"]
        {
            assert_eq!(parse_instant(text), Err(InvalidInstant::Other), "{text}");
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_time_means_the_same_at_any_offset(micros in 0..1_i64 << 57, quarters in -48..=56) {
            let time = Timestamp::from_microsecond(micros).unwrap();
            let text = time.display_with_offset(Offset::from_seconds(quarters * 900).unwrap());
            prop_assert_eq!(parse_instant(&text.to_string()), Ok(time));
        }
    }
}
