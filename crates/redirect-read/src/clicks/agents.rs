//! Caches parsed `User-Agent` headers, since parsing one can cost more than a whole redirect.

use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::quality::RandomState;
use parking_lot::RwLock;
use shortener_core::Agent;
use shortener_core::clicks::VisitorSalt;

/// How many headers are cached, which takes about 3 MB. A full cache is cleared: tracking which
/// entries are in use would cost every click more than parsing them again does.
const MAX_CACHED_AGENTS: usize = 100_000;

/// What is kept of a `User-Agent`.
#[derive(Debug, Clone, Copy)]
pub(super) struct ParsedAgent {
    pub agent: Agent,
    /// A hash of the header that is the same on every node, which helps to tell visitors apart.
    pub hash: u64,
}

/// The result of parsing each `User-Agent` that this node has seen lately.
#[derive(Debug, Default)]
pub(super) struct AgentCache {
    /// Keyed by the header's hash, so that a visitor cannot choose an entry's size.
    parsed: RwLock<HashMap<u64, ParsedAgent>>,
    hasher: RandomState,
}

impl AgentCache {
    pub fn get(&self, user_agent: &[u8]) -> Option<ParsedAgent> {
        self.parsed.read().get(&self.hasher.hash_one(user_agent)).copied()
    }

    pub fn get_or_parse(&self, user_agent: &[u8]) -> ParsedAgent {
        self.get(user_agent).unwrap_or_else(|| {
            let agent = ParsedAgent {
                agent: Agent::read(user_agent),
                hash: VisitorSalt::agent_hash(user_agent),
            };
            let mut parsed = self.parsed.write();
            if parsed.len() >= MAX_CACHED_AGENTS {
                parsed.clear();
            }
            parsed.insert(self.hasher.hash_one(user_agent), agent);
            agent
        })
    }
}
