//! Stores each day's salt for hashing visitors, and each link's sketch of that day's visitors.

use shortener_core::LinkId;
use shortener_core::clicks::{Aggregation, Day, VisitorSalt};

use super::{id_list, ids, ignore_row};
use crate::sql::bulk::{Cells, Table};
use crate::sql::values::Row;
use crate::sql::{Engine, Query, Transaction};
use crate::{Result, StoreError};

/// For how many days after its own a sketch is kept. A redirect node may retry a batch for a day.
const SKETCH_DAYS: i32 = 2;

const SKETCHES: Table<3> = Table {
    name: "visitor_sketches",
    columns: [("day", "integer"), ("link_id", "bigint"), ("sketch", "bytea")],
};

/// Returns a day's salt, after storing a random one if it has none. `fetch` runs and commits one statement.
pub(crate) async fn salt<F: Future<Output = Result<Vec<Vec<u8>>>>>(
    day: Day,
    fetch: impl Fn(Query) -> F,
) -> Result<VisitorSalt> {
    let draw = "INSERT INTO visitor_salts (day, salt) VALUES ($1, $2) ON CONFLICT (day) DO NOTHING";
    fetch(Query::new(draw).with(day.0).with(rand::random::<[u8; 16]>().to_vec())).await?;
    let stored =
        fetch(Query::new("SELECT salt FROM visitor_salts WHERE day = $1").with(day.0)).await?.pop();
    let salt = stored.and_then(|salt| salt.try_into().ok()).map(VisitorSalt);
    salt.ok_or_else(|| StoreError::Unreadable("the salt for visitors".to_owned()))
}

/// Counts the aggregation's new visitors in its rows, and stores the sketches that changed.
pub(super) async fn count<T: Transaction>(
    transaction: &T,
    aggregation: &mut Aggregation,
) -> Result<()> {
    let mut changed: Vec<Cells<3>> = Vec::new();
    for of_one_day in aggregation.uncounted_visitors().chunk_by(|(one, _), (next, _)| one == next) {
        let (day, _) = of_one_day[0];
        let read = stored_sketches::<T::Engine>(day, of_one_day.iter().map(|&(_, link)| link));
        let decode =
            |row: &Row<'_>| Ok((LinkId(row.get("id")?), row.get::<Option<Vec<u8>>>("sketch")?));
        for (link, stored) in transaction.run(read, decode).await? {
            if let Some(sketch) = aggregation.count_visitors(day, link, stored.as_deref()) {
                changed.push([Box::new(day.0), Box::new(link.0), Box::new(sketch)]);
            }
        }
    }
    let replace = "ON CONFLICT (day, link_id) DO UPDATE SET sketch = excluded.sketch";
    transaction.run_all(T::Engine::inserts(&SKETCHES, changed, replace), ignore_row).await.map(drop)
}

/// The query for these links' sketches of one day. It uses a subquery for each link, because for a join the
/// planner may read the whole day.
pub(crate) fn stored_sketches<E: Engine>(day: Day, links: impl Iterator<Item = LinkId>) -> Query {
    let sql = format!(
        "SELECT id, (SELECT sketch FROM visitor_sketches WHERE day = $1 AND link_id = wanted.id) AS sketch
         FROM ({}) wanted",
        ids::<E>("$2")
    );
    Query::new(sql).with(day.0).with(id_list(links))
}

/// The statements that delete old salts and some old sketches. They return a row for each sketch.
pub(super) fn prune(today: Day) -> Vec<Query> {
    let sketches = "DELETE FROM visitor_sketches WHERE (day, link_id) IN
                        (SELECT day, link_id FROM visitor_sketches WHERE day < $1 ORDER BY day, link_id LIMIT 2000)
                    RETURNING day";
    vec![
        Query::new("DELETE FROM visitor_salts WHERE day < $1").with(today.0),
        Query::new(sketches).with(today.0 - SKETCH_DAYS),
    ]
}
