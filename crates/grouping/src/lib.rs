//! Lets requests that come at the same time share one trip to a store.
//!
//! A group takes jobs until its thread has run all else that was ready, and the group before it has
//! come back. So a job on its own goes at once, and groups grow with the load.

use std::cell::RefCell;
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, iter};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use thread_local::ThreadLocal;
use tokio::sync::{Semaphore, mpsc, oneshot};
use tokio::time::timeout;

#[derive(Debug, Clone, Copy)]
pub struct Limits {
    /// The most jobs in one group.
    pub largest: usize,
    /// How long a group waits for the one before it. A slow one must not hold up the rest.
    pub patience: Duration,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("the work ended without an answer")]
pub struct Abandoned;

type Work<J, O, E> = dyn Fn(Vec<J>) -> BoxFuture<'static, Result<Vec<O>, E>> + Send + Sync;
type Member<J, O, E> = (J, oneshot::Sender<Result<O, E>>);

/// Takes jobs `J`, each of which has an outcome `O` unless its whole group fails with `E`.
pub struct Groups<J: Send, O: Send, E: Send> {
    work: Arc<Work<J, O, E>>,
    limits: Limits,
    /// One for each thread, so that a job wakes no other thread, and outlives no other's runtime.
    lanes: ThreadLocal<Lane<Member<J, O, E>>>,
}

struct Lane<M> {
    /// The way into the latest group. It closes when that sets off.
    door: RefCell<mpsc::Sender<M>>,
    turn: Arc<Semaphore>,
}

impl<J, O, E> Groups<J, O, E>
where
    J: Send + 'static,
    O: Send + 'static,
    E: Clone + From<Abandoned> + Send + 'static,
{
    /// `work` gives an outcome for each job, in order. It must bound its own queue and its own time.
    pub fn new<F>(limits: Limits, work: impl Fn(Vec<J>) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Vec<O>, E>> + Send + 'static,
    {
        Self { work: Arc::new(move |jobs| work(jobs).boxed()), limits, lanes: ThreadLocal::new() }
    }

    /// The work goes on even if the caller stops waiting for it.
    pub async fn run(&self, job: J) -> Result<O, E> {
        let (reply, outcome) = oneshot::channel();
        self.join((job, reply));
        outcome.await.map_err(|_| Abandoned)?
    }

    fn join(&self, member: Member<J, O, E>) {
        let closed = || Lane { door: mpsc::channel(1).0.into(), turn: Semaphore::new(1).into() };
        let lane = self.lanes.get_or(closed);
        let mut door = lane.door.borrow_mut();
        if let Err(refusal) = door.try_send(member) {
            *door = self.open(refusal.into_inner(), lane.turn.clone());
        }
    }

    fn open(&self, first: Member<J, O, E>, turn: Arc<Semaphore>) -> mpsc::Sender<Member<J, O, E>> {
        let (door, mut members) = mpsc::channel(self.limits.largest);
        door.try_reserve().expect("a new channel has room").send(first);
        let (work, patience) = (self.work.clone(), self.limits.patience);
        tokio::spawn(async move {
            let _turn = timeout(patience, turn.acquire()).await;
            members.close();
            let (mut jobs, mut replies) = (Vec::new(), Vec::new());
            while let Some((job, reply)) = members.recv().await {
                jobs.push(job);
                replies.push(reply);
            }
            answer(replies, work(jobs).await);
        });
        door
    }
}

fn answer<O, E: Clone>(replies: Vec<oneshot::Sender<Result<O, E>>>, outcomes: Result<Vec<O>, E>) {
    match outcomes {
        Ok(outcomes) => iter::zip(replies, outcomes).for_each(|(to, one)| drop(to.send(Ok(one)))),
        Err(error) => replies.into_iter().for_each(|to| drop(to.send(Err(error.clone())))),
    }
}

impl<J: Send, O: Send, E: Send> fmt::Debug for Groups<J, O, E> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Groups").field("limits", &self.limits).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests;
