//! A thread that performs SQLite writes from a queue, with group commit.
//!
//! All the small writes that are waiting go into one transaction, each in its own savepoint, so
//! that many requests share the cost of one flush to disk. The large writes follow in the order of
//! their arrival, each in a transaction of its own.

use std::iter;
use std::ops::Deref;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread;

use prometheus::Histogram;
use rusqlite::{Connection, Savepoint, Transaction, TransactionBehavior};
use tokio::sync::oneshot;
use tokio::time::timeout;

use super::{SqliteFile, pages};
use crate::sql::{Decode, Query};
use crate::{MAX_CALL_TIME, Result, StoreError};

const MAX_QUEUED_WRITES: usize = 1_024;
const MAX_SMALL_WRITE_ROWS: usize = 100;
/// The most writes that are taken from the queue at once.
const MAX_GROUP_SIZE: usize = 128;

/// The transaction or savepoint in which one write runs. Dropping it without a commit rolls the
/// write back.
pub(super) enum WriteScope<'a> {
    /// The write has a transaction to itself.
    Exclusive(Transaction<'a>),
    /// The write shares a transaction with others, and is durable only once that commits.
    Shared(Savepoint<'a>),
}

impl WriteScope<'_> {
    pub fn commit(self) -> Result<()> {
        match self {
            Self::Exclusive(transaction) => Ok(transaction.commit()?),
            Self::Shared(savepoint) => Ok(savepoint.commit()?),
        }
    }
}

impl Deref for WriteScope<'_> {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        match self {
            Self::Exclusive(transaction) => transaction,
            Self::Shared(savepoint) => savepoint,
        }
    }
}

/// Whether a write is small enough to share a transaction. A savepoint keeps a copy in memory of
/// each page that it changes, so a large write gets a transaction of its own.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Size {
    Small,
    Large,
}

impl Size {
    /// The size of a write of this many rows.
    pub fn of(rows: usize) -> Self {
        if rows > MAX_SMALL_WRITE_ROWS { Self::Large } else { Self::Small }
    }
}

/// A queued write. It is called with its transaction or with the error that prevented one, and
/// returns the callback that answers its caller.
type QueuedWrite = Box<dyn FnOnce(Result<WriteScope<'_>>) -> Reply + Send>;
/// Answers a write's caller, once it is known whether the enclosing transaction committed.
type Reply = Box<dyn FnOnce(Result<()>)>;

/// A handle to a writer thread, which ends when this is dropped.
#[derive(Debug)]
pub(super) struct Writer {
    writes: SyncSender<(Size, QueuedWrite)>,
    call_times: Option<Histogram>,
}

impl Writer {
    pub fn start(file: SqliteFile) -> Result<Self> {
        let (writes, queue) = mpsc::sync_channel(MAX_QUEUED_WRITES);
        thread::Builder::new()
            .name("sqlite-writer".to_owned())
            .spawn(move || serve(&file, &queue))
            .map_err(|error| StoreError::unavailable(&error))?;
        Ok(Self { writes, call_times: None })
    }

    /// Makes the writer record how long each write takes, with its wait in the queue.
    pub fn timed_by(self, call_times: Histogram) -> Self {
        Self { call_times: Some(call_times), ..self }
    }

    /// Queues `work`, which must commit its [`WriteScope`] to keep its changes. Returns once those
    /// are on disk.
    pub async fn run<T: Send + 'static>(
        &self,
        size: Size,
        work: impl FnOnce(WriteScope<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let _timer = self.call_times.as_ref().map(Histogram::start_timer);
        let (reply, answer) = oneshot::channel();
        let write: QueuedWrite = Box::new(move |scope| {
            // A panic must not end the thread, on which every later write depends.
            let outcome = catch_unwind(AssertUnwindSafe(|| scope.and_then(work)))
                .unwrap_or_else(|_| Err(StoreError::Internal("a write panicked".to_owned())));
            Box::new(move |committed| {
                drop(reply.send(outcome.and_then(|value| committed.map(|()| value))));
            })
        });
        self.writes.try_send((size, write)).map_err(|_| StoreError::Overloaded)?;
        match timeout(MAX_CALL_TIME, answer).await {
            Ok(Ok(outcome)) => outcome,
            _ => Err(StoreError::Unavailable(format!("no commit within {MAX_CALL_TIME:?}"))),
        }
    }

    /// Runs and commits one statement, and decodes its rows.
    pub async fn fetch<T: Send + 'static>(
        &self,
        query: Query,
        decode: Decode<T>,
    ) -> Result<Vec<T>> {
        let one_statement = move |scope: WriteScope<'_>| {
            let rows = super::fetch(&scope, &query, decode)?;
            scope.commit()?;
            Ok(rows)
        };
        self.run(Size::Small, one_statement).await
    }
}

/// The writer thread's loop.
fn serve(file: &SqliteFile, queue: &Receiver<(Size, QueuedWrite)>) {
    // The connection is opened when first needed, and tried again if that fails, so that a full
    // disk stops only writes.
    let mut cached = None;
    while let Ok(first) = queue.recv() {
        let waiting = iter::once(first).chain(queue.try_iter()).take(MAX_GROUP_SIZE);
        let connection = match file.guard.check().and_then(|()| get_or_open(file, &mut cached)) {
            Ok(connection) => connection,
            Err(error) => {
                waiting.for_each(|(_, write)| write(Err(error.clone()))(Ok(())));
                continue;
            }
        };
        let (mut small, mut large) = (Vec::new(), Vec::new());
        for (size, write) in waiting {
            if size == Size::Small { &mut small } else { &mut large }.push(write);
        }
        match small.len() {
            0 => {}
            1 => commit_alone(file, connection, small.remove(0)),
            _ => commit_together(file, connection, small),
        }
        for write in large {
            let before = pages::before_large_write(connection);
            commit_alone(file, connection, write);
            if let Err(error) = before.and(pages::after_large_write(connection)) {
                tracing::warn!(%error, "cannot tidy up after a large write");
            }
        }
    }
}

fn get_or_open<'a>(
    file: &SqliteFile,
    cached: &'a mut Option<Connection>,
) -> Result<&'a mut Connection> {
    let connection = cached.take().map_or_else(|| file.open_for_writing(), Ok)?;
    Ok(cached.insert(connection))
}

fn commit_alone(file: &SqliteFile, connection: &mut Connection, write: QueuedWrite) {
    let reply = write(begin(connection).map(WriteScope::Exclusive));
    reply(file.guard.check());
}

fn commit_together(file: &SqliteFile, connection: &mut Connection, writes: Vec<QueuedWrite>) {
    let mut transaction = begin(connection);
    let replies: Vec<Reply> = writes
        .into_iter()
        .map(|write| match &mut transaction {
            // After an error such as a full disk, SQLite has ended the transaction itself.
            Ok(open) if open.is_autocommit() => write(Err(rolled_back())),
            Ok(open) => write(open.savepoint().map(WriteScope::Shared).map_err(StoreError::from)),
            Err(error) => write(Err(error.clone())),
        })
        .collect();
    let committed =
        transaction.and_then(|open| Ok(open.commit()?)).and_then(|()| file.guard.check());
    for reply in replies {
        reply(committed.clone());
    }
}

/// Begins a transaction that has the write lock, since SQLite does not wait for it when a reader tries to write.
pub(super) fn begin(connection: &mut Connection) -> Result<Transaction<'_>> {
    Ok(connection.transaction_with_behavior(TransactionBehavior::Immediate)?)
}

fn rolled_back() -> StoreError {
    StoreError::Unavailable("an earlier write failed; is the disk full?".to_owned())
}

#[cfg(test)]
mod tests;
