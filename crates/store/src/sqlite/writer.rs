//! The one thread that writes. It commits all the small jobs that are waiting in one transaction, so
//! that many requests share the cost of one flush to the disk. Large ones follow, in the order in which
//! they came.

use std::iter;
use std::ops::Deref;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread;
use std::time::Duration;

use rusqlite::{Connection, Savepoint, Transaction, TransactionBehavior};
use tokio::sync::oneshot;
use tokio::time::timeout;

use super::{SqliteFile, pages};
use crate::sql::{Decode, Query};
use crate::{Result, StoreError};

const QUEUE: usize = 1_024;
const LARGEST_GROUP: usize = 128;
const DEADLINE: Duration = Duration::from_secs(5);

/// A job's part of a transaction. Unless it is committed, its work is undone.
pub(super) enum Step<'a> {
    Whole(Transaction<'a>),
    Shared(Savepoint<'a>),
}

impl Step<'_> {
    pub fn commit(self) -> Result<()> {
        match self {
            Self::Whole(transaction) => Ok(transaction.commit()?),
            Self::Shared(savepoint) => Ok(savepoint.commit()?),
        }
    }
}

impl Deref for Step<'_> {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        match self {
            Self::Whole(transaction) => transaction,
            Self::Shared(savepoint) => savepoint,
        }
    }
}

/// A savepoint keeps a copy in memory of each page that is changed, so large work gets a transaction
/// of its own.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Size {
    Small,
    Large,
}

impl Size {
    pub fn of(rows: usize) -> Self {
        if rows > 100 { Self::Large } else { Self::Small }
    }
}

/// Does its work, and returns what to do once the fate of the group is known.
type Job = Box<dyn FnOnce(Result<Step<'_>>) -> Reply + Send>;
type Reply = Box<dyn FnOnce(Result<()>)>;

#[derive(Debug)]
pub(super) struct Writer {
    jobs: SyncSender<(Size, Job)>,
}

impl Writer {
    pub fn start(file: SqliteFile) -> Result<Self> {
        let (jobs, queue) = mpsc::sync_channel(QUEUE);
        thread::Builder::new()
            .name("sqlite-writer".to_owned())
            .spawn(move || serve(&file, &queue))
            .map_err(|error| StoreError::unavailable(&error))?;
        Ok(Self { jobs })
    }

    /// Returns once the work is on the disk.
    pub async fn run<T: Send + 'static>(
        &self,
        size: Size,
        work: impl FnOnce(Step<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (reply, answer) = oneshot::channel();
        let job: Job = Box::new(move |step| {
            // A panic must not end the thread, on which every later write depends.
            let outcome = catch_unwind(AssertUnwindSafe(|| step.and_then(work)))
                .unwrap_or_else(|_| Err(StoreError::Internal("a write panicked".to_owned())));
            Box::new(move |committed| {
                drop(reply.send(outcome.and_then(|value| committed.map(|()| value))));
            })
        });
        self.jobs.try_send((size, job)).map_err(|_| StoreError::Overloaded)?;
        match timeout(DEADLINE, answer).await {
            Ok(Ok(outcome)) => outcome,
            _ => Err(StoreError::Unavailable(format!("no commit within {DEADLINE:?}"))),
        }
    }

    pub async fn fetch<T: Send + 'static>(
        &self,
        query: Query,
        decode: Decode<T>,
    ) -> Result<Vec<T>> {
        let one_statement = move |step: Step<'_>| {
            let rows = super::fetch(&step, &query, decode)?;
            step.commit()?;
            Ok(rows)
        };
        self.run(Size::Small, one_statement).await
    }
}

fn serve(file: &SqliteFile, queue: &Receiver<(Size, Job)>) {
    // It is opened when first needed and again after a failure, so that a full disk stops only writes.
    let mut open = None;
    while let Ok(first) = queue.recv() {
        let waiting = iter::once(first).chain(queue.try_iter()).take(LARGEST_GROUP);
        let connection = match file.guard.check().and_then(|()| connection_to(file, &mut open)) {
            Ok(connection) => connection,
            Err(error) => {
                waiting.for_each(|(_, job)| job(Err(error.clone()))(Ok(())));
                continue;
            }
        };
        let (mut small, mut large) = (Vec::new(), Vec::new());
        for (size, job) in waiting {
            if size == Size::Small { &mut small } else { &mut large }.push(job);
        }
        match small.len() {
            0 => {}
            1 => commit_alone(file, connection, small.remove(0)),
            _ => commit_together(file, connection, small),
        }
        for job in large {
            let before = pages::before_large_work(connection);
            commit_alone(file, connection, job);
            if let Err(error) = before.and(pages::after_large_work(connection)) {
                tracing::warn!(%error, "cannot tidy up after a large write");
            }
        }
    }
}

fn connection_to<'a>(
    file: &SqliteFile,
    open: &'a mut Option<Connection>,
) -> Result<&'a mut Connection> {
    let connection = open.take().map_or_else(|| file.open_for_writing(), Ok)?;
    Ok(open.insert(connection))
}

fn commit_alone(file: &SqliteFile, connection: &mut Connection, job: Job) {
    let reply = job(begin(connection).map(Step::Whole));
    reply(file.guard.check());
}

fn commit_together(file: &SqliteFile, connection: &mut Connection, jobs: Vec<Job>) {
    let mut transaction = begin(connection);
    let replies: Vec<Reply> = jobs
        .into_iter()
        .map(|job| match &mut transaction {
            // After an error such as a full disk, SQLite has ended the transaction itself.
            Ok(open) if open.is_autocommit() => job(Err(rolled_back())),
            Ok(open) => job(open.savepoint().map(Step::Shared).map_err(StoreError::from)),
            Err(error) => job(Err(error.clone())),
        })
        .collect();
    let committed =
        transaction.and_then(|open| Ok(open.commit()?)).and_then(|()| file.guard.check());
    for reply in replies {
        reply(committed.clone());
    }
}

fn begin(connection: &mut Connection) -> Result<Transaction<'_>> {
    Ok(connection.transaction_with_behavior(TransactionBehavior::Immediate)?)
}

fn rolled_back() -> StoreError {
    StoreError::Unavailable("an earlier write failed; is the disk full?".to_owned())
}

#[cfg(test)]
mod tests;
