//! The buffer in which a worker thread keeps its visits until the next flush.
//!
//! Visits are only appended. Summing them by link here would make every request wait for memory
//! that is not in the CPU's cache.

use std::mem;
use std::net::IpAddr;
use std::sync::Arc;

use jiff::Timestamp;
use parking_lot::Mutex;
use shortener_core::clicks::{Campaign, ClickedLink, Country, Referrer};
use shortener_core::{LinkKey, VariantId};

use super::agents::ParsedAgent;

/// How many visits a buffer holds, which is several seconds of all that a worker can answer.
const MAX_BUFFERED_VISITS: usize = 500_000;
/// How many new `User-Agent` headers a worker may leave for the flush to parse. Parsing this many
/// takes up to a quarter of a second.
const MAX_UNPARSED_AGENTS: usize = 5_000;

/// A request that was redirected, or that its link refused.
#[derive(Debug)]
pub(super) struct BufferedVisit {
    pub link: ClickedLink,
    pub key: LinkKey,
    /// `None` if the visit is not counted as a click. It then serves only to find viral links.
    pub click: Option<PendingClick>,
}

/// A click that has not been flushed yet.
#[derive(Debug, Clone)]
pub(super) struct PendingClick {
    pub at: Timestamp,
    /// The parsed `User-Agent`, or as `Err` the raw header that the flush still has to parse.
    pub agent: Result<ParsedAgent, Box<[u8]>>,
    pub is_refused: bool,
    pub is_from_qr_code: bool,
    pub referrer: Option<Referrer>,
    pub campaign: Option<Arc<Campaign>>,
    pub variant: Option<VariantId>,
    /// The country that a proxy has named.
    pub country: Option<Country>,
    /// The flush turns it into a country and a visitor's hash, and it goes no further.
    pub address: IpAddr,
}

/// One worker's visits since the last flush. Only the flush contends for its lock, and only
/// briefly.
#[derive(Debug, Default)]
pub(crate) struct ClickBuffer(Mutex<Contents>);

#[derive(Debug, Default)]
struct Contents {
    visits: Vec<BufferedVisit>,
    unparsed_agents: usize,
    /// The empty vector that takes the place of `visits` at the next flush.
    spare: Vec<BufferedVisit>,
}

impl ClickBuffer {
    /// Appends a visit. Returns false, and drops the visit, if the buffer is full.
    pub(super) fn add(&self, visit: BufferedVisit) -> bool {
        let mut contents = self.0.lock();
        if contents.visits.len() >= MAX_BUFFERED_VISITS {
            return false;
        }
        contents.unparsed_agents +=
            usize::from(visit.click.as_ref().is_some_and(|click| click.agent.is_err()));
        contents.visits.push(visit);
        true
    }

    pub(super) fn has_too_many_unparsed_agents(&self) -> bool {
        self.0.lock().unparsed_agents >= MAX_UNPARSED_AGENTS
    }

    /// Empties the buffer and returns its visits.
    pub(super) fn take(&self) -> Vec<BufferedVisit> {
        let mut contents = self.0.lock();
        let spare = mem::take(&mut contents.spare);
        contents.unparsed_agents = 0;
        mem::replace(&mut contents.visits, spare)
    }

    /// Takes back what [`Self::take`] returned. Reusing its memory spares the worker from growing a vector, and from a page fault
    /// for every few visits.
    pub(super) fn recycle(&self, mut visits: Vec<BufferedVisit>) {
        let used = visits.len();
        visits.clear();
        if visits.capacity() > 4 * used {
            visits.shrink_to(2 * used);
        }
        self.0.lock().spare = visits;
    }
}

#[cfg(test)]
mod tests {
    use shortener_core::{Code, LinkId};

    use super::*;

    #[test]
    fn a_full_buffer_refuses_visits_until_it_is_emptied() {
        let (buffer, link) = (ClickBuffer::default(), ClickedLink { id: LinkId(1), owner: None });
        let key = LinkKey::on_default_domain(Code::alias("a").unwrap());
        let add = || buffer.add(BufferedVisit { link, key: key.clone(), click: None });

        let taken = (0..MAX_BUFFERED_VISITS + 9).filter(|_| add()).count();

        assert_eq!((taken, buffer.take().len()), (MAX_BUFFERED_VISITS, MAX_BUFFERED_VISITS));
        assert!(add());
    }
}
