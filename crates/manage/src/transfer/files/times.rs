//! Parses dates and times in the many formats that programs, spreadsheets and people write.

use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use shortener_core::UnknownName;

/// Whether the day or the month comes first in a date such as 03/04/2024.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    strum::Display,
    strum::IntoStaticStr,
    strum::EnumString,
    strum::VariantNames,
)]
#[strum(serialize_all = "snake_case", const_into_str)]
#[strum(parse_err_ty = UnknownName, parse_err_fn = UnknownName::of::<Self>)]
pub enum DateOrder {
    #[strum(serialize = "dmy")]
    DayFirst,
    #[strum(serialize = "mdy")]
    MonthFirst,
}

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] =
    ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

/// Parses a time in any supported format, truncated to the microsecond. A time with no offset is
/// taken to be in `zone`. Returns `None` for unrecognized text and for times before 1970.
pub(super) fn parse(text: &str, order: DateOrder, zone: &TimeZone) -> Option<Timestamp> {
    let time = parse_unix_time(text)
        .or_else(|| zone.to_timestamp(parse_serial_date(text)?).ok())
        .or_else(|| parse_iso(text, zone))
        .or_else(|| parse_iso(&rewrite_as_iso(text, order)?, zone))?;
    Timestamp::from_microsecond(time.as_microsecond())
        .ok()
        .filter(|&time| time >= Timestamp::UNIX_EPOCH)
}

/// Parses the end of a period. A date with no time names the period's last day, so the result is
/// the start of the next day.
pub(super) fn parse_end(text: &str, order: DateOrder, zone: &TimeZone) -> Option<Timestamp> {
    let time = parse(text, order, zone)?;
    let start_of = |day: Date| zone.to_timestamp(day.into()).ok();
    let day = zone.to_datetime(time).date();
    let is_a_date_alone =
        !text.contains(':') && parse_unix_time(text).is_none() && start_of(day) == Some(time);
    // 31 December 9999 is a common way to say "never". It has no next day, so it is kept as it is.
    if is_a_date_alone { day.tomorrow().ok().and_then(start_of).or(Some(time)) } else { Some(time) }
}

/// Parses a spreadsheet's serial date: the number of days since 30 December 1899, with the time of
/// day as a fraction. Only five-digit numbers are accepted, which cover 1927 to 2173.
fn parse_serial_date(text: &str) -> Option<DateTime> {
    let number = text.replace(',', ".");
    let has_five_digits = number.split('.').next()?.len() == 5
        && number.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
    let days: f64 = number.parse().ok().filter(|_| has_five_digits)?;
    let elapsed = SignedDuration::try_from_secs_f64((days * 86_400.0).round()).ok()?;
    DateTime::from(Date::new(1899, 12, 30).ok()?).checked_add(elapsed).ok()
}

/// Whether the order of day and month could change how the text is parsed. It is a cheap filter
/// that rules out text that starts with a four-digit year or a longer number.
pub(super) fn may_depend_on_order(text: &str) -> bool {
    text.starts_with('0') || text.bytes().take(4).any(|byte| !byte.is_ascii_digit())
}

/// Parses seconds or milliseconds since 1970. Numbers under 9 digits are rejected because they
/// could be a spreadsheet's serial date, and those of 12 digits because they could be a date and a
/// time run together.
fn parse_unix_time(text: &str) -> Option<Timestamp> {
    match text.strip_suffix(".0").unwrap_or(text).parse().ok()? {
        seconds @ 100_000_000..100_000_000_000 => Timestamp::from_second(seconds).ok(),
        millis @ 1_000_000_000_000..100_000_000_000_000 => Timestamp::from_millisecond(millis).ok(),
        _ => None,
    }
}

/// Parses ISO 8601, taking a time with no offset to be in `zone`.
fn parse_iso(text: &str, zone: &TimeZone) -> Option<Timestamp> {
    text.parse().ok().or_else(|| zone.to_timestamp(text.parse::<DateTime>().ok()?).ok())
}

/// Rewrites a date or time such as `4/1/23 9:05 PM` in ISO 8601.
fn rewrite_as_iso(text: &str, order: DateOrder) -> Option<String> {
    // JavaScript appends the name of the time zone in parentheses, which is dropped here.
    let text = text.split('(').next()?.to_lowercase();
    let Some(colon) = text.find(':') else { return Some(parse_date(&text, order)?.to_string()) };
    let (day, rest) =
        text.split_at(text[..colon].trim_end_matches(|c: char| c.is_ascii_digit()).len());
    let (clock, suffix) = rest.split_at(
        rest.find(|c: char| !c.is_ascii_digit() && !":.".contains(c)).unwrap_or(rest.len()),
    );
    let (hour, minutes) = clock.split_once(':')?;
    let suffix: String = suffix.chars().filter(|&c| c != '.' && !c.is_whitespace()).collect();
    let (hour, offset) = match (hour.parse::<u8>().ok()?, suffix.split_at_checked(2)) {
        (hour @ 1..=12, Some(("am", offset))) => (hour % 12, offset),
        (hour @ 1..=12, Some(("pm", offset))) => (hour % 12 + 12, offset),
        (hour, _) => (hour, suffix.as_str()),
    };
    let offset = match (offset, offset.replace("utc", "").replace("gmt", "")) {
        ("utc" | "gmt", _) => "Z".to_owned(),
        (_, hours) if hours.len() == 2 => format!("{}0{}", hours.get(..1)?, hours.get(1..)?),
        (_, number) => number,
    };
    Some(format!("{}T{hour:02}:{minutes}{offset}", parse_date(day, order)?))
}

/// Parses a lower-case date whose month is a number or an English name. Weekdays are ignored, and a
/// two-digit year is in the 2000s.
fn parse_date(text: &str, order: DateOrder) -> Option<Date> {
    let position_in = |names: &[&str], word: &str| {
        names.iter().position(|name| word.len() >= 3 && name.starts_with(word))
    };
    let (mut numbers, mut named_month) = (Vec::new(), None);
    for word in text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()) {
        let digits = ["st", "nd", "rd", "th", "t"]
            .iter()
            .find_map(|suffix| word.strip_suffix(suffix))
            .unwrap_or(word);
        if let Ok(number) = digits.parse::<i16>() {
            numbers.push(number);
        } else if let Some(month) = position_in(&MONTHS, word).filter(|_| named_month.is_none()) {
            named_month = i16::try_from(month + 1).ok();
        } else if position_in(&WEEKDAYS, word).is_none() && !matches!(word, "at" | "of") {
            return None;
        }
    }
    let (year, month, day) = match (named_month, numbers.as_slice()) {
        (Some(month), &[year @ 1_000..=9_999, day] | &[day, year])
        | (None, &[year @ 1_000..=9_999, month, day]) => (year, month, day),
        (None, &[day, month, year]) if order == DateOrder::DayFirst => (year, month, day),
        (None, &[month, day, year]) => (year, month, day),
        _ => return None,
    };
    let year = if year < 100 { year + 2_000 } else { year };
    Date::new(year, month.try_into().ok()?, day.try_into().ok()?).ok()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::transfer::files::tests::seeded_config;

    fn read(text: &str) -> Option<String> {
        parse(text, DateOrder::MonthFirst, &TimeZone::get("Europe/Madrid").unwrap())
            .map(|time| time.to_string())
    }

    #[test]
    fn common_formats_parse_to_the_same_time() {
        for text in [
            "2023-04-01T19:05:00Z",
            "2023-04-01T19:05:00.000Z",
            "2023-04-01 21:05",
            "2023-04-01T15:05:00-0400",
            "2023-04-01 19:05:00 UTC",
            "2023-04-01 19:05:00 +0000 UTC",
            "2023/4/1 21:05:00",
            "4.1.2023 21:05",
            "4/1/2023 9:05 PM",
            "4/1/23, 9:05:00\u{202f}p.m.",
            "1 April 2023 at 21:05",
            "01-Apr-23 21:05",
            "April 1st, 2023 20:05 GMT+1",
            "Sat, 01 Apr 2023 19:05:00 GMT",
            "Sat Apr 01 2023 21:05:00 GMT+0200 (Central European Summer Time)",
            "1680375900",
            "1680375900000",
        ] {
            assert_eq!(read(text).as_deref(), Some("2023-04-01T19:05:00Z"), "{text}");
        }
    }

    #[test]
    fn ambiguous_or_invalid_times_are_not_parsed() {
        for text in [
            "450170",
            "202403091011",
            "2023",
            "April 2023",
            "4/1",
            "2023-02-30",
            "4/1/2023 9:05 EST",
            "13:05 PM",
            "soon",
        ] {
            assert_eq!(read(text), None, "{text}");
        }
    }

    proptest! {
        #![proptest_config(seeded_config())]

        #[test]
        fn any_time_round_trips_through_each_format(minutes in 16_000_000_i64..60_000_000) {
            let time = Timestamp::from_second(minutes * 60).unwrap();
            for (format, order) in [
                ("%d/%m/%Y %H:%M", DateOrder::DayFirst), ("%-m/%-d/%y %-I:%M %p", DateOrder::MonthFirst),
                ("%A, %B %-d, %Y %H:%M:%S", DateOrder::DayFirst), ("%d.%m.%Y %H:%M", DateOrder::DayFirst),
            ] {
                let text = TimeZone::UTC.to_datetime(time).strftime(format).to_string();
                prop_assert_eq!(parse(&text, order, &TimeZone::UTC), Some(time), "{}", text);
            }
        }

        #[test]
        fn the_date_order_matters_only_for_text_that_the_scan_checks(text in "([0-9]{1,4}|[-/.: +]|am|apr|é|İ){0,10}") {
            let [one, other] = [DateOrder::DayFirst, DateOrder::MonthFirst].map(|order| parse(&text, order, &TimeZone::UTC));
            prop_assert!(one == other || may_depend_on_order(&text));
        }
    }
}
