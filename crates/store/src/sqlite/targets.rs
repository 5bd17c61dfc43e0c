//! Looks links up on SQLite for the redirect tier. Concurrent lookups are grouped, so that they
//! share one connection and one read transaction.

use std::sync::Arc;

use async_trait::async_trait;
use grouping::Groups;
use prometheus::Registry;
use rusqlite::Connection;
use shortener_core::{Domain, DomainSettings, LinkKey, Target, Version};

use super::SqliteFile;
use super::readers::Readers;
use crate::sql::domains::{SELECT_DOMAINS, domain, gather};
use crate::sql::targets::{
    LOOKUP, LOOKUP_GROUP_LIMITS, READINESS_CHECK, any_link_on, recently_clicked, target,
};
use crate::sql::values::Row;
use crate::sql::{Query, link_columns};
use crate::{Found, Result, Source, StoreError, TargetStore};

/// The [`TargetStore`] for SQLite.
#[derive(Debug)]
pub(crate) struct Targets {
    readers: Arc<Readers>,
    /// Each key has its own result, so a row that cannot be decoded fails only its own lookup.
    groups: Groups<LinkKey, Option<Result<Target>>, StoreError>,
}

impl Targets {
    pub fn open(file: &SqliteFile, registry: &Registry) -> Result<Self> {
        let readers = Arc::new(Readers::open("lookup", file, registry)?);
        let shared = readers.clone();
        let groups = Groups::new(LOOKUP_GROUP_LIMITS, move |keys: Vec<LinkKey>| {
            let readers = shared.clone();
            async move { readers.run(move |connection| look_up(connection, &keys)).await }
        });
        Ok(Self { readers, groups })
    }
}

#[async_trait]
impl TargetStore for Targets {
    async fn target(&self, key: &LinkKey, _: Version) -> Result<Option<Found>> {
        let target = self.groups.run(key.clone()).await?.transpose()?;
        Ok(target.map(|target| Found { target, source: Source::Primary }))
    }

    async fn recently_clicked(&self, limit: u32) -> Result<Vec<LinkKey>> {
        self.readers.read(recently_clicked(limit), link_columns::key).await
    }

    async fn has_links_on(&self, domain: &Domain) -> Result<bool> {
        Ok(!self.readers.read(any_link_on(domain), |_| Ok(())).await?.is_empty())
    }

    async fn domains(&self, _: bool) -> Result<Vec<(Domain, DomainSettings)>> {
        self.readers.read(Query::new(SELECT_DOMAINS), domain).await.map(gather)
    }

    async fn check(&self) -> Result<()> {
        self.readers.read(Query::new(READINESS_CHECK), |_| Ok(())).await.map(drop)
    }
}

fn look_up(connection: &mut Connection, keys: &[LinkKey]) -> Result<Vec<Option<Result<Target>>>> {
    let transaction = connection.transaction()?;
    let mut lookup = transaction.prepare_cached(LOOKUP)?;
    let find = |key: &LinkKey| {
        let mut rows = lookup.query((key.code.as_str(), key.domain.as_str()))?;
        Ok(rows.next()?.map(|row| target(&Row::Sqlite(row))))
    };
    keys.iter().map(find).collect()
}
