//! Checks every answer of a drill, and the links stored at its end, against the history of writes.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use super::history::{History, Kind, Link, Request, State};

/// A link as the API lists it once the drill is over.
#[derive(Debug)]
pub struct Stored {
    pub code: String,
    pub url: String,
}

/// Describes each answer that the history of writes does not allow.
///
/// `staleness` gives, for a visit sent at some time, how long before then a write must have been
/// acknowledged for the visit to have to show it.
pub fn wrong_answers(history: &History, staleness: impl Fn(Instant) -> Duration) -> Vec<String> {
    let judge = |request: &Request| {
        let status = request.status.filter(|_| !request.has_failed())?;
        let Kind::Visit { link, location } = &request.kind else {
            let is_success = (200..300).contains(&status);
            return (!is_success).then(|| format!("{:?} got {status}", request.kind));
        };
        let link = &history.links[*link];
        let seen = match (status, location) {
            (301, Some(url)) => State::LeadsTo(url.clone()),
            (410, None) => State::Deleted,
            _ => return Some(format!("/{} got {status}", link.code)),
        };
        let must_show = |acknowledged| {
            request.span.start.saturating_duration_since(acknowledged)
                > staleness(request.span.start)
        };
        let possible = possible_states(link, must_show, request.span.end);
        (!possible.contains(&&seen))
            .then(|| format!("/{} gave {seen:?}, not {possible:?}", link.code))
    };
    history.requests.iter().filter_map(judge).collect()
}

/// Describes each link whose stored state is neither that of its last acknowledged write nor that
/// of a later write.
pub fn lost_links(history: &History, stored: &[Stored]) -> Vec<String> {
    let urls: HashMap<_, _> = stored.iter().map(|link| (&link.code, &link.url)).collect();
    let judge = |link: &Link| {
        let state = urls.get(&link.code).map_or(State::Deleted, |&url| State::LeadsTo(url.clone()));
        let possible = possible_states(link, |_| true, Instant::now());
        (!possible.contains(&&state))
            .then(|| format!("/{} is {state:?}, not {possible:?}", link.code))
    };
    history.links.iter().filter_map(judge).collect()
}

/// Describes each link that a retried create made a second time. Each create has a destination of
/// its own, so two links never rightly share one.
pub fn duplicates(history: &History, stored: &[Stored]) -> Vec<String> {
    let first_states = history.links.iter().map(|link| (&link.writes[0].state, &link.code));
    let mut makers: HashMap<_, _> = first_states
        .filter_map(|(state, code)| match state {
            State::LeadsTo(url) => Some((url, code)),
            State::Deleted => None,
        })
        .collect();
    stored
        .iter()
        .filter(|link| *makers.entry(&link.url).or_insert(&link.code) != &link.code)
        .map(|link| format!("{} was shortened twice", link.url))
        .collect()
}

/// The states that a link may be seen in: that of the last write that must show, and those of the
/// later writes that had been sent by `until`.
fn possible_states(
    link: &Link,
    must_show: impl Fn(Instant) -> bool,
    until: Instant,
) -> Vec<&State> {
    let oldest = link.writes.iter().rposition(|write| write.acknowledged.is_some_and(&must_show));
    let writes = link.writes[oldest.unwrap_or(0)..].iter();
    writes.filter(|write| write.sent <= until).map(|write| &write.state).collect()
}

#[cfg(test)]
mod tests {
    use std::sync::LazyLock;

    use super::super::history::Write;
    use super::*;

    fn at(second: u64) -> Instant {
        static START: LazyLock<Instant> =
            LazyLock::new(|| Instant::now().checked_sub(Duration::from_secs(50)).unwrap());
        *START + Duration::from_secs(second)
    }

    /// A history of one link: made at second 0, edited at 10, edited at 20 with no acknowledgement,
    /// and deleted at 30 if `is_deleted`.
    fn history(is_deleted: bool) -> History {
        let write = |state, second, is_acknowledged: bool| Write {
            state,
            sent: at(second),
            acknowledged: is_acknowledged.then(|| at(second + 1)),
        };
        let to = |url: &str| State::LeadsTo(url.to_owned());
        let mut writes =
            vec![write(to("a"), 0, true), write(to("b"), 10, true), write(to("c"), 20, false)];
        writes.extend(is_deleted.then(|| write(State::Deleted, 30, true)));
        History { links: vec![Link { code: "x".to_owned(), writes }], requests: Vec::new() }
    }

    fn stored(links: &[(&str, &str)]) -> Vec<Stored> {
        links.iter().map(|&(code, url)| Stored { code: code.into(), url: url.into() }).collect()
    }

    #[test]
    fn a_visit_may_be_stale_only_within_the_bound() {
        for (second, status, location, is_right) in [
            (5, 301, Some("a"), true),
            (5, 301, Some("b"), false),
            (5, 301, Some("elsewhere"), false),
            (5, 404, None, false),
            (5, 410, None, false),
            (5, 503, None, true),
            (13, 301, Some("a"), true),
            (14, 301, Some("a"), false),
            (29, 301, Some("b"), true),
            (29, 301, Some("c"), true),
            (34, 301, Some("c"), false),
            (34, 410, None, true),
        ] {
            let mut history = history(true);
            let kind = Kind::Visit { link: 0, location: location.map(str::to_owned) };
            history.requests.push(Request {
                kind,
                span: at(second)..at(second),
                status: Some(status),
            });

            let wrong = wrong_answers(&history, |_| Duration::from_secs(2));

            assert_eq!(wrong.is_empty(), is_right, "at {second}: {status} {location:?} {wrong:?}");
        }
    }

    #[test]
    fn a_link_is_lost_unless_it_is_as_its_last_acknowledged_write_or_a_later_one_left_it() {
        let lost = |is_deleted, links| lost_links(&history(is_deleted), &stored(links)).len();
        assert_eq!(
            [lost(false, &[("x", "b")]), lost(false, &[("x", "c")]), lost(true, &[])],
            [0; 3]
        );
        assert_eq!(
            [lost(false, &[("x", "a")]), lost(false, &[]), lost(true, &[("x", "c")])],
            [1; 3]
        );
    }

    #[test]
    fn a_second_link_from_one_create_is_found_even_after_an_edit() {
        let found = |links| duplicates(&history(false), &stored(links)).len();
        assert_eq!(found(&[("x", "b"), ("y", "new")]), 0);
        assert_eq!(
            [found(&[("x", "b"), ("y", "a")]), found(&[("y", "new"), ("z", "new")])],
            [1, 1]
        );
    }
}
