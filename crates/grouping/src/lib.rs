//! Batches concurrent requests into one round trip to a store.
//!
//! An *item* is one caller's request, such as a key to read. A *group* is the items that are sent
//! together. A group accepts items until its thread has run everything else that was ready and the
//! previous group has finished. So an item on its own is sent at once, and groups grow with the load.

use std::cell::RefCell;
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, iter};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use thread_local::ThreadLocal;
use tokio::sync::{Semaphore, mpsc, oneshot};
use tokio::time::timeout;

/// Bounds on the size of a group and on the delay that grouping adds.
#[derive(Debug, Clone, Copy)]
pub struct Limits {
    /// The maximum number of items in one group.
    pub max_size: usize,
    /// The maximum time that a group waits for the previous one, so that a slow group does not hold
    /// up the rest.
    pub max_wait: Duration,
}

/// The error for an item that got no outcome, for example because its group's work panicked or the
/// runtime stopped.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("the work ended without an answer")]
pub struct Abandoned;

/// The function that runs one group's items.
type Work<I, O, E> = dyn Fn(Vec<I>) -> BoxFuture<'static, Result<Vec<O>, E>> + Send + Sync;
/// An item, with the channel on which its caller awaits the outcome.
type Member<I, O, E> = (I, oneshot::Sender<Result<O, E>>);

/// Collects items of type `I` into groups and runs each group with one call. Each item gets an
/// outcome `O`, unless its whole group fails with `E`.
pub struct Groups<I: Send, O: Send, E: Send> {
    work: Arc<Work<I, O, E>>,
    limits: Limits,
    /// Each thread forms its own groups, so that an item neither wakes another thread nor depends on
    /// another thread's runtime staying alive.
    threads: ThreadLocal<ThreadState<Member<I, O, E>>>,
}

/// The grouping state of one thread.
struct ThreadState<M> {
    /// Adds an item to the newest group. The channel closes when that group starts to run.
    sender: RefCell<mpsc::Sender<M>>,
    /// Has a single permit, which a running group holds and the next group waits for.
    in_flight: Arc<Semaphore>,
}

impl<I, O, E> Groups<I, O, E>
where
    I: Send + 'static,
    O: Send + 'static,
    E: Clone + From<Abandoned> + Send + 'static,
{
    /// `work` runs one group and returns an outcome for each item, in order. It must enforce its own
    /// limits on queueing and time, as `Groups` has none.
    pub fn new<F>(limits: Limits, work: impl Fn(Vec<I>) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Vec<O>, E>> + Send + 'static,
    {
        Self {
            work: Arc::new(move |items| work(items).boxed()),
            limits,
            threads: ThreadLocal::new(),
        }
    }

    /// Runs `item` as part of a group. The group's work goes on even if the caller stops waiting.
    pub async fn run(&self, item: I) -> Result<O, E> {
        let (reply, outcome) = oneshot::channel();
        self.join((item, reply));
        outcome.await.map_err(|_| Abandoned)?
    }

    /// Adds an item to this thread's newest group, or opens a new group if that one is full or
    /// running.
    fn join(&self, member: Member<I, O, E>) {
        // A thread starts with a closed channel, so that its first item opens a group.
        let closed = || ThreadState {
            sender: mpsc::channel(1).0.into(),
            in_flight: Semaphore::new(1).into(),
        };
        let thread = self.threads.get_or(closed);
        let mut sender = thread.sender.borrow_mut();
        if let Err(rejected) = sender.try_send(member) {
            *sender = self.open_group(rejected.into_inner(), thread.in_flight.clone());
        }
    }

    /// Spawns a group that starts with the item `first`, and returns the sender for adding more.
    fn open_group(
        &self,
        first: Member<I, O, E>,
        in_flight: Arc<Semaphore>,
    ) -> mpsc::Sender<Member<I, O, E>> {
        let (sender, mut receiver) = mpsc::channel(self.limits.max_size);
        sender.try_reserve().expect("a new channel has room").send(first);
        let (work, max_wait) = (self.work.clone(), self.limits.max_wait);
        tokio::spawn(async move {
            let _permit = timeout(max_wait, in_flight.acquire()).await;
            receiver.close();
            let (mut items, mut replies) = (Vec::new(), Vec::new());
            while let Some((item, reply)) = receiver.recv().await {
                items.push(item);
                replies.push(reply);
            }
            send_outcomes(replies, work(items).await);
        });
        sender
    }
}

fn send_outcomes<O, E: Clone>(
    replies: Vec<oneshot::Sender<Result<O, E>>>,
    outcomes: Result<Vec<O>, E>,
) {
    match outcomes {
        Ok(outcomes) => {
            iter::zip(replies, outcomes).for_each(|(reply, outcome)| drop(reply.send(Ok(outcome))));
        }
        Err(error) => replies.into_iter().for_each(|reply| drop(reply.send(Err(error.clone())))),
    }
}

impl<I: Send, O: Send, E: Send> fmt::Debug for Groups<I, O, E> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Groups").field("limits", &self.limits).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests;
