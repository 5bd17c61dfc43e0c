//! Implements [`SubmissionStore`] on the table `form_submissions`.

use async_trait::async_trait;
use jiff::Timestamp;
use shortener_core::Digest;
use tracing::instrument;

use super::values::{Row, Time};
use super::{Engine, Query};
use crate::{Result, Submission, SubmissionStore};

#[async_trait]
impl<E: Engine> SubmissionStore for E {
    #[instrument(skip_all)]
    async fn submission(&self, form: Digest) -> Result<Option<Submission>> {
        let query =
            by_digest("SELECT created_at, reply FROM form_submissions WHERE digest = $1", form);
        let submission = |row: &Row<'_>| {
            Ok(Submission { created_at: row.time("created_at")?, reply: row.get("reply")? })
        };
        Ok(self.read(query, submission).await?.pop())
    }

    #[instrument(skip_all)]
    async fn begin_submission(&self, form: Digest, at: Timestamp) -> Result<bool> {
        let sql = "INSERT INTO form_submissions (digest, created_at) VALUES ($1, $2)
                   ON CONFLICT DO NOTHING RETURNING created_at";
        Ok(!self.write(by_digest(sql, form).with(Time(at)), |_| Ok(())).await?.is_empty())
    }

    #[instrument(skip_all)]
    async fn finish_submission(&self, form: Digest, reply: Vec<u8>) -> Result<()> {
        let query = by_digest("UPDATE form_submissions SET reply = $2 WHERE digest = $1", form);
        self.write(query.with(reply), |_| Ok(())).await.map(drop)
    }

    #[instrument(skip_all)]
    async fn forget_submission(&self, form: Digest) -> Result<()> {
        let query = by_digest("DELETE FROM form_submissions WHERE digest = $1", form);
        self.write(query, |_| Ok(())).await.map(drop)
    }

    #[instrument(skip_all)]
    async fn prune_submissions(&self, before: Timestamp) -> Result<usize> {
        let query = Query::new(
            "DELETE FROM form_submissions WHERE digest IN
                 (SELECT digest FROM form_submissions WHERE created_at < $1 LIMIT 500)
             RETURNING created_at",
        );
        Ok(self.write(query.with(Time(before)), |_| Ok(())).await?.len())
    }
}

fn by_digest(sql: &str, form: Digest) -> Query {
    Query::new(sql).with(form.0.to_vec())
}
