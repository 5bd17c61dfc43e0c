//! When the server plans a prepared statement. A plan that it keeps from when a table was small may
//! read all of that table, until the next `ANALYZE`.

#[derive(Debug, Clone, Copy)]
pub(super) enum Plans {
    AsTheServerChooses,
    /// For statements by key. Left to choose, the server plans those on a partitioned table again each
    /// time, which takes as long as to run them.
    OnceForAllValues,
    /// For a few large statements on tables that grow fast.
    EachTime,
}

impl Plans {
    /// `scope` is `SESSION`, or `LOCAL` for one transaction.
    pub fn set_for(self, scope: &str) -> String {
        let (mode, table_scans) = match self {
            Self::AsTheServerChooses => ("auto", "DEFAULT"),
            Self::OnceForAllValues => ("force_generic_plan", "off"),
            Self::EachTime => ("force_custom_plan", "DEFAULT"),
        };
        format!("SET {scope} plan_cache_mode = {mode}; SET {scope} enable_seqscan = {table_scans}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plan_from_when_a_table_was_small_does_not_read_all_that_it_has_since_gained() {
        let database = testkit::Postgres::shared().new_database();

        for plans in [Plans::OnceForAllValues, Plans::EachTime] {
            let plan = database.query(&format!(
                "{}; CREATE TEMPORARY TABLE t (key INTEGER PRIMARY KEY); INSERT INTO t VALUES (0);
                 ANALYZE t; PREPARE find AS SELECT FROM t WHERE key = $1; {}
                 INSERT INTO t SELECT generate_series(1, 10000); EXPLAIN EXECUTE find(7)",
                plans.set_for("SESSION"),
                "EXECUTE find(7);".repeat(10),
            ));
            assert!(plan.contains("t_pkey"), "{plans:?}: {plan}");
        }
    }
}
