//! Tests of buckets across time zones and clock changes.

use std::collections::HashSet;

use jiff::civil::Weekday;
use proptest::prelude::*;

use super::*;
use crate::property_testing::seeded;

fn zone(name: &str) -> TimeZone {
    TimeZone::get(name).unwrap()
}

fn time(text: &str) -> Timestamp {
    text.parse().unwrap()
}

fn starts(name: &str, interval: Interval, from: &str, to: &str) -> Vec<String> {
    let calendar = Calendar::new(Some(time(from)), time(to), &zone(name), interval).unwrap();
    calendar.starts.iter().map(|start| start.strftime("%d %R%:z").to_string()).collect()
}

/// Identifies the bucket that a time belongs in, from its local date and time alone.
fn label(time: &ZonedDateTime, interval: Interval) -> (Date, i8, i32) {
    match interval {
        Interval::Hour => (time.date(), time.hour(), time.offset().seconds()),
        Interval::Day => (time.date(), 0, 0),
        Interval::Week => {
            (time.date().tomorrow().unwrap().nth_weekday(-1, Weekday::Monday).unwrap(), 0, 0)
        }
        Interval::Month => (time.date().first_of_month(), 0, 0),
    }
}

#[test]
fn in_every_zone_each_quarter_of_an_hour_lands_in_the_bucket_that_a_wall_clock_names() {
    let (new_year, end) = (time("2027-01-01T00:00Z"), time("2028-01-01T00:00Z"));
    let mut rules_seen = HashSet::new();
    for name in jiff::tz::db().available() {
        let zone = zone(name.as_str());
        let changes = zone.following(new_year).map(|change| change.timestamp());
        let moments: Vec<_> = changes.take_while(|at| *at < end).chain([new_year]).collect();
        if !rules_seen
            .insert(moments.iter().map(|&at| (at, zone.to_offset(at))).collect::<Vec<_>>())
        {
            continue;
        }
        for moment in moments {
            let (from, to) = (moment - 50.hours(), moment + 50.hours());
            for interval in [Interval::Hour, Interval::Day, Interval::Week, Interval::Month] {
                let calendar = Calendar::new(Some(from), to, &zone, interval).unwrap();
                let mut expected = 0;
                let mut last = label(&from.to_zoned_datetime(zone.clone()), interval);
                for quarter in from.series(15.minutes()).take_while(|at| *at < to) {
                    let now = label(&quarter.to_zoned_datetime(zone.clone()), interval);
                    expected += usize::from(std::mem::replace(&mut last, now) != now);
                    let bucket = calendar.bucket_of(quarter.as_second());
                    assert_eq!(bucket, Some(expected), "{name} {interval} {quarter}");
                    assert_eq!(label(&calendar.starts[expected], interval), now);
                }
                assert_eq!(calendar.starts.len(), expected + 1);
            }
        }
    }
    assert!(rules_seen.len() > 40, "{} kinds of zone", rules_seen.len());
}

#[test]
fn a_change_of_the_clocks_repeats_or_shortens_a_bucket() {
    let madrid = starts("Europe/Madrid", Interval::Hour, "2026-10-25T00:00Z", "2026-10-25T02:00Z");
    assert_eq!(madrid, ["25 02:00+02:00", "25 02:00+01:00"]);

    let island = "Australia/Lord_Howe";
    let island = starts(island, Interval::Hour, "2026-10-03T15:45Z", "2026-10-03T17:00Z");
    assert_eq!(island, ["04 02:30+11:00", "04 03:00+11:00"]);

    let havana = starts("America/Havana", Interval::Day, "2026-03-07T12:00Z", "2026-03-08T12:00Z");
    assert_eq!(havana, ["07 00:00-05:00", "08 01:00-04:00"]);
}

#[test]
fn the_default_is_thirty_whole_days_of_the_zone() {
    for to in ["2026-12-25T09:31:07Z", "2026-12-25T18:30Z"] {
        let calendar = Calendar::new(None, time(to), &zone("Asia/Kolkata"), Interval::Day).unwrap();

        assert_eq!(calendar.starts.len(), 30);
        assert_eq!(calendar.seconds.start, time("2026-11-26T00:00+05:30").as_second());
    }
}

#[test]
fn a_range_is_widened_to_quarters_of_an_hour_and_no_further() {
    let (from, to) = (time("2026-12-25T09:20Z"), time("2026-12-25T09:50Z"));
    let calendar = Calendar::new(Some(from), to, &TimeZone::UTC, Interval::Day).unwrap();

    let quarters = time("2026-12-25T09:00Z").series(15.minutes()).take(5);
    let inside: Vec<_> = quarters.map(|at| calendar.bucket_of(at.as_second()).is_some()).collect();
    assert_eq!(inside, [false, true, true, true, false]);
}

#[test]
fn a_date_is_a_whole_day_and_a_time_is_an_instant() {
    let parse = |text| parse_time(text, &zone("Europe/Madrid"));
    let instant = time("2026-12-25T09:30Z");

    assert_eq!(parse("2026-10-25"), Ok(time("2026-10-24T22:00Z")..time("2026-10-25T23:00Z")));
    for text in ["2026-12-25T15:00:00+05:30", "2026-12-25T15:00:00 05:30", "2026-12-25 10:30"] {
        assert_eq!(parse(text), Ok(instant..instant), "{text}");
    }
    for text in ["", "yesterday", "25/12/2026", "2026-02-30", "0001-01-01", "9999-12-30"] {
        assert_eq!(parse(text), Err(InvalidTime), "{text}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 100, ..seeded() })]

    #[test]
    fn any_two_times_give_a_bounded_calendar_or_a_refusal(
        texts in prop::array::uniform2("(1969|1970|2026|8999|9999)-(01|12)-(01|31)(T23:59(Z|-25:59|\\+25:59)?)?"),
        name in "Pacific/(Apia|Pago_Pago)|Africa/Monrovia",
        interval in "hour|day|week|month",
    ) {
        let zone = zone(&name);
        if let [from, Ok(to)] = texts.map(|text| parse_time(&text, &zone))
            && let from = from.ok().map(|from| from.start)
            && let Ok(calendar) = Calendar::new(from, to.end, &zone, interval.parse().unwrap())
        {
            prop_assert!((1..=MAX_BUCKETS).contains(&calendar.starts.len()));
            prop_assert!(calendar.starts.is_sorted_by(|one, next| one < next));
            prop_assert!(!calendar.quarters().is_empty());
        }
    }
}
