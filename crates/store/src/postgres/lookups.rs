//! Looks links up by key on one PostgreSQL server. Concurrent lookups are grouped into one query,
//! in which each key still reads only its own partition.

use std::sync::Arc;

use grouping::Groups;
use shortener_core::LinkKey;

use super::pool::Pool;
use crate::sql::links::by_key;
use crate::sql::targets::{LOOKUP, LOOKUP_GROUP_LIMITS};
use crate::sql::values::{List, Row};
use crate::sql::{Decode, Query};
use crate::{Result, StoreError};

/// An SQL condition that costs nothing, but makes its statement fail unless every partition of
/// `links` has its primary key. `pg_restore` adds those after the rows, so a table that is still
/// being restored gives an error instead of reporting a link as missing.
pub(super) const REQUIRE_PRIMARY_KEYS: &str = "num_nulls(
    'links_p0_pkey'::regclass, 'links_p1_pkey'::regclass, 'links_p2_pkey'::regclass, 'links_p3_pkey'::regclass,
    'links_p4_pkey'::regclass, 'links_p5_pkey'::regclass, 'links_p6_pkey'::regclass, 'links_p7_pkey'::regclass) = 0";

/// Runs lookups on one pool, and decodes each row that it finds as a `T`.
#[derive(Debug)]
pub(super) struct Lookups<T: Send> {
    pub pool: Arc<Pool>,
    /// Each key has its own result, so a row that cannot be decoded fails only its own lookup.
    groups: Groups<LinkKey, Option<Result<T>>, StoreError>,
}

impl<T: Send + 'static> Lookups<T> {
    /// Creates lookups that select `columns`, a select list in which the found row is called
    /// `link`.
    pub fn new(pool: Pool, columns: &str, decode: Decode<T>) -> Self {
        let pool = Arc::new(pool);
        let (shared, columns) = (pool.clone(), columns.to_owned());
        let groups = Groups::new(LOOKUP_GROUP_LIMITS, move |keys: Vec<LinkKey>| {
            let (pool, query) = (shared.clone(), query(&columns, &keys));
            async move {
                let mut found: Vec<_> = keys.iter().map(|_| None).collect();
                for row in pool.run(async |client| super::rows(client, &query).await).await? {
                    let row = Row::Postgres(&row);
                    let place = usize::try_from(row.get::<i64>("place")? - 1);
                    found[place.map_err(StoreError::unreadable)?] = Some(decode(&row));
                }
                Ok(found)
            }
        });
        Self { pool, groups }
    }

    pub async fn find(&self, key: &LinkKey) -> Result<Option<T>> {
        self.groups.run(key.clone()).await?.transpose()
    }
}

/// Builds the query for a group of keys. Its column `place` gives each row's position in `keys`,
/// counting from 1.
fn query(columns: &str, keys: &[LinkKey]) -> Query {
    if let [key] = keys {
        return by_key(
            format!(
                "SELECT 1::bigint AS place, {columns} FROM ({LOOKUP} AND {REQUIRE_PRIMARY_KEYS}) link"
            ),
            key,
        );
    }
    let lookup = LOOKUP.replace("$1", "wanted.code").replace("$2", "wanted.domain");
    // `LIMIT 1` keeps the planner from turning the subquery into one join over all partitions.
    Query::new(format!(
        "SELECT place, {columns}
         FROM unnest($1::text[], $2::text[]) WITH ORDINALITY wanted (code, domain, place),
         LATERAL ({lookup} AND {REQUIRE_PRIMARY_KEYS} LIMIT 1) link"
    ))
    .with(List(keys.iter().map(|key| key.code.to_string()).collect()))
    .with(List(keys.iter().map(|key| key.domain.as_str().to_owned()).collect()))
}

#[cfg(test)]
mod tests {
    use shortener_core::Code;

    use super::*;
    use crate::postgres::plans::PlanCacheMode;

    #[tokio::test]
    async fn a_lookup_reads_one_partition_alone_and_in_a_group() {
        let database = testkit::Postgres::shared().new_database();
        crate::migrate(&database.url().parse().unwrap()).await.unwrap();
        let partitions = "SELECT count(*) FROM pg_partition_tree('links') WHERE isleaf";
        assert_eq!(database.query(partitions), "8");
        let key = LinkKey::on_default_domain(Code::alias("x7Kp2Qa").unwrap());

        for (keys, values) in [
            (vec![key.clone()], "'x7Kp2Qa', ''"),
            (vec![key.clone(), key], "ARRAY['x7Kp2Qa', 'x7Kp2Qa'], ARRAY['', '']"),
        ] {
            let plan = database.query(&format!(
                "{}; PREPARE lookup AS {}; EXPLAIN (ANALYZE) EXECUTE lookup({values})",
                PlanCacheMode::Generic.set_for("SESSION"),
                query("link.*", &keys).sql
            ));
            let is_read = |line: &&str| line.contains(" on links_p") && line.contains("actual");
            let read: Vec<_> = plan.lines().filter(is_read).collect();
            assert!(
                matches!(read[..], [one] if one.contains("Index Scan using links_p")),
                "{plan}"
            );
        }
    }
}
