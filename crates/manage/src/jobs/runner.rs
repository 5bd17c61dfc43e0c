//! Claims jobs that are due, runs one step of each, and retries a failed step with exponential back-off.

use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use store::{Job, Page, PageRequest, Result, Stores, Task};

use super::REPORT_LIFETIME;
use super::edits::next_edits;
use crate::background::repeat;
use crate::timing::SECOND_PASS_DELAY;
use crate::{Actor, Committer, Error, LinkChange, LinkEdit, Links, now};

const POLL_INTERVAL: Duration = Duration::from_millis(200);
/// How long the other nodes leave a step to the one that claimed it. If it takes longer, two nodes may run
/// it, which does no harm: each edit is written only if the link is still as it was read.
const LEASE: Duration = Duration::from_secs(10);
/// How many links one transaction changes. It is short, since requests that want one of them wait for it.
const LINKS_PER_COMMIT: u16 = 250;

/// How many of a step's transactions run at once, so that the node prepares one while the database works on another.
const CONCURRENT_COMMITS: usize = 2;

const MIN_BACKOFF: Duration = Duration::from_millis(500);
/// A job is never given up, and this bounds how long it waits once the cause of its failures is gone.
const MAX_BACKOFF: Duration = Duration::from_mins(1);
const MAX_ERROR_CHARACTERS: usize = 500;

/// Works on the queue of jobs. Every write node has one.
#[derive(Debug)]
pub struct JobRunner {
    stores: Stores,
    committer: Committer,
    /// A bulk change needs the rules for links, so a runner without these leaves it to others.
    links: Option<Arc<Links>>,
}

impl JobRunner {
    pub fn new(stores: Stores, committer: Committer) -> Self {
        Self { stores, committer, links: None }
    }

    pub(crate) fn with_bulk_changes(self, links: Arc<Links>) -> Self {
        Self { links: Some(links), ..self }
    }

    /// Starts the background task that runs jobs.
    pub fn start(self) {
        repeat("run_jobs", POLL_INTERVAL, Arc::new(self), Self::run_due_step);
    }

    /// Runs one step of one job, and says whether any job was due.
    async fn run_due_step(self: Arc<Self>) -> Result<bool> {
        let Some(job) =
            self.stores.jobs.claim_job(now(), now() + LEASE, self.links.is_some()).await?
        else {
            return Ok(false);
        };
        let (id, attempts) = (job.id, job.attempts);
        if let Err(cause) = self.step(job).await {
            tracing::warn!(job = id.0, attempts, %cause, "a step of a job failed, and will be retried");
            let error = format!("{:.MAX_ERROR_CHARACTERS$}", cause.to_string());
            self.stores.jobs.save_failure(id, &error, now() + backoff(attempts)).await?;
        }
        Ok(true)
    }

    /// Runs a step of a bulk change. One that has ended comes due once more, to be deleted.
    async fn bulk_step(&self, links: &Links, mut job: Job) -> Result<()> {
        let jobs = &self.stores.jobs;
        let (Task::Bulk { owners, request, report }, None) = (&job.task, job.finished_at) else {
            return jobs.save_step(&job, 0, None).await;
        };
        let (page, mut report) =
            (PageRequest { limit: LINKS_PER_COMMIT, after: job.cursor }, report.clone());
        let why = match links.bulk_step(&job, (*owners, request), page, &mut report).await {
            Ok((changed, cursor)) => {
                (job.cursor, job.task) = (
                    cursor.or(job.cursor),
                    Task::Bulk { owners: *owners, request: request.clone(), report },
                );
                // After the last step the lease is kept, so that no node repeats that step before the job is finished.
                jobs.save_step(
                    &job,
                    changed,
                    Some(if cursor.is_some() { now() } else { job.due_at }),
                )
                .await?;
                if cursor.is_some() {
                    return Ok(());
                }
                None
            }
            Err(Error::Refused(refusal)) => Some(refusal.detail),
            Err(Error::Store(cause)) => return Err(cause),
        };
        jobs.finish_bulk_change(job.id, why.as_deref(), now() + REPORT_LIFETIME).await
    }

    async fn step(&self, mut job: Job) -> Result<()> {
        if let (Task::Bulk { .. }, Some(links)) = (&job.task, &self.links) {
            return self.bulk_step(links, job).await;
        }
        let Page { items: edits, next } = next_edits(&self.stores, &job).await?;
        let written = self.commit(&Actor::Job(job.actor.clone()), &edits).await?;
        let next_step = match next {
            // Another edit got in between or a commit failed, so the same links are read again.
            _ if written < edits.len() => Some(now()),
            Some(_) => {
                job.cursor = next;
                Some(now())
            }
            // A tag gets no second pass, since its old name may rightly be in use again at once.
            None if job.is_second_pass || matches!(job.task, Task::Retag { .. }) => None,
            // A node that had not heard of the job may yet commit a link which the first pass missed.
            None => {
                (job.cursor, job.is_second_pass) = (None, true);
                Some(now() + SECOND_PASS_DELAY)
            }
        };
        self.stores.jobs.save_step(&job, written, next_step).await
    }

    /// Commits the edits in parts, and returns how many were written. It fails only if none was, so that all are counted.
    async fn commit(&self, actor: &Actor, edits: &[LinkEdit]) -> Result<usize> {
        let parts = edits.chunks(LINKS_PER_COMMIT.into());
        let commits: Vec<_> =
            parts.map(|part| self.committer.commit(actor, LinkChange::Edit(part))).collect();
        let outcomes: Vec<_> =
            stream::iter(commits).buffer_unordered(CONCURRENT_COMMITS).collect().await;
        let written =
            outcomes.iter().flatten().flat_map(|outcome| outcome.written.iter().flatten()).count();
        match outcomes.into_iter().find_map(Result::err) {
            Some(cause) if written == 0 => Err(cause),
            Some(cause) => {
                tracing::warn!(%cause, "a part of a job's step failed, and will be retried");
                Ok(written)
            }
            None => Ok(written),
        }
    }
}

/// The pause after a step has failed this many times in a row.
fn backoff(attempts: u32) -> Duration {
    MIN_BACKOFF.saturating_mul(2_u32.saturating_pow(attempts.saturating_sub(1))).min(MAX_BACKOFF)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_backoff_doubles_up_to_a_minute() {
        let milliseconds = [1, 2, 3, 7, 8, u32::MAX].map(|attempts| backoff(attempts).as_millis());

        assert_eq!(milliseconds, [500, 1_000, 2_000, 32_000, 60_000, 60_000]);
    }
}
