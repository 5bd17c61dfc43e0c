//! One worker's visits since they were last collected. They are only appended: adding them up by
//! link here would have every request wait for memory that is in no cache.

use std::mem;

use jiff::Timestamp;
use parking_lot::Mutex;
use shortener_core::clicks::{Clicked, Country, Referrer};
use shortener_core::{Agent, LinkKey};

/// Several seconds of all that a worker can answer.
const MOST_VISITS: usize = 500_000;
/// Reading this many takes up to a quarter of a second.
const MOST_UNREAD: usize = 5_000;

#[derive(Debug)]
pub(super) struct Visit {
    pub link: Clicked,
    pub key: LinkKey,
    /// None if the visit was no click.
    pub note: Option<Note>,
}

/// A click whose User-Agent may still have to be read.
#[derive(Debug, Clone)]
pub(super) struct Note {
    pub at: Timestamp,
    pub agent: Result<Agent, Box<[u8]>>,
    pub referrer: Option<Referrer>,
    pub country: Option<Country>,
}

/// Nobody else wants its lock but for the moment of a collection.
#[derive(Debug, Default)]
pub(crate) struct Sheet(Mutex<Page>);

#[derive(Debug, Default)]
struct Page {
    visits: Vec<Visit>,
    unread: usize,
}

impl Sheet {
    /// Says whether there was room.
    pub(super) fn add(&self, visit: Visit) -> bool {
        let mut page = self.0.lock();
        if page.visits.len() >= MOST_VISITS {
            return false;
        }
        page.unread += usize::from(visit.note.as_ref().is_some_and(|note| note.agent.is_err()));
        page.visits.push(visit);
        true
    }

    pub(super) fn is_full_of_unread(&self) -> bool {
        self.0.lock().unread >= MOST_UNREAD
    }

    pub(super) fn tear_off(&self) -> Vec<Visit> {
        let mut page = self.0.lock();
        // The next second will be much like this one.
        let visits = Vec::with_capacity(page.visits.len() + page.visits.len() / 4);
        mem::replace(&mut *page, Page { visits, unread: 0 }).visits
    }
}

#[cfg(test)]
mod tests {
    use shortener_core::{Code, LinkId};

    use super::*;

    #[test]
    fn a_full_sheet_refuses_until_its_page_is_torn_off() {
        let (sheet, link) = (Sheet::default(), Clicked { id: LinkId(1), owner: None });
        let key = LinkKey::on_default_domain(Code::alias("a").unwrap());
        let add = || sheet.add(Visit { link, key: key.clone(), note: None });

        let taken = (0..MOST_VISITS + 9).filter(|_| add()).count();

        assert_eq!((taken, sheet.tear_off().len()), (MOST_VISITS, MOST_VISITS));
        assert!(add());
    }
}
