use async_trait::async_trait;
use prometheus::Registry;

use super::PostgresUrl;
use super::pool::{Limits, Pool};
use super::targets::LIMITS;
use crate::Result;
use crate::sql::visits::Primary;
use crate::sql::{Decode, Query};

/// Apart from the lookups' connections, so that no plain link waits for a commit.
#[derive(Debug)]
pub(crate) struct Visits(Pool);

impl Visits {
    pub fn open(url: &PostgresUrl, registry: &Registry) -> Result<Self> {
        // Visits to one link wait for each other's commits, however many connections there are.
        let limits = Limits { connections: 2, wait: 2 * LIMITS.wait, ..LIMITS };
        Pool::open("visits", url.writable(), limits, registry).map(Self)
    }
}

#[async_trait]
impl Primary for Visits {
    async fn commit<T: Send + 'static>(&self, query: Query, decode: Decode<T>) -> Result<Vec<T>> {
        self.0.fetch(&query, decode).await
    }
}
