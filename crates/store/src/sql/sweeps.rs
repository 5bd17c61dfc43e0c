use async_trait::async_trait;
use jiff::Timestamp;
use shortener_core::{Tag, TakedownId, UserId};

use super::values::{Row, Time};
use super::{Engine, Query};
use crate::{Result, StoreError, Sweep, SweepId, SweepStore, Task};

#[async_trait]
impl<E: Engine> SweepStore for E {
    async fn begin_sweep(&self, task: &Task, at: Timestamp) -> Result<SweepId> {
        Ok(self.write(begin(task, at), id).await?[0])
    }

    async fn retags(&self, owner: Option<UserId>) -> Result<usize> {
        let sql = "SELECT id FROM sweeps WHERE task = 'retag' AND user_id IS NOT DISTINCT FROM $1";
        Ok(self.read(Query::new(sql).with(owner.map(|owner| owner.0)), id).await?.len())
    }

    async fn claim_sweep(&self, now: Timestamp, until: Timestamp) -> Result<Option<Sweep>> {
        // Nearly always there is none, which a read can tell.
        let due = Query::new("SELECT id FROM sweeps WHERE due_at <= $1").with(Time(now));
        let Some(SweepId(id)) =
            self.read(due.limited("task <> 'block', due_at", 1), id).await?.pop()
        else {
            return Ok(None);
        };
        let sql = "UPDATE sweeps SET due_at = $3 WHERE id = $1 AND due_at <= $2 RETURNING *";
        Ok(self
            .write(Query::new(sql).with(id).with(Time(now)).with(Time(until)), sweep)
            .await?
            .pop())
    }

    async fn save_sweep(&self, sweep: &Sweep, links: usize, next: Option<Timestamp>) -> Result<()> {
        let mut queries = Vec::new();
        if let Task::Block(takedown) = sweep.task {
            let count = Query::new("UPDATE takedowns SET links = links + $2 WHERE id = $1");
            queries.push(count.with(takedown.0).with(i64::try_from(links).unwrap_or_default()));
        }
        queries.push(match next {
            None => Query::new("DELETE FROM sweeps WHERE id = $1").with(sweep.id.0),
            Some(next) => Query::new(
                "UPDATE sweeps SET place = $2, is_repeat = $3, due_at = $4 WHERE id = $1",
            )
            .with(sweep.id.0)
            .with(sweep.place.map(|place| place.to_string()))
            .with(sweep.is_repeat)
            .with(Time(next)),
        });
        self.write_all(queries, |_| Ok(())).await.map(drop)
    }

    async fn is_in_first_pass(&self, sweep: SweepId) -> Result<bool> {
        let query = Query::new("SELECT id FROM sweeps WHERE id = $1 AND NOT is_repeat");
        Ok(!self.read(query.with(sweep.0), id).await?.is_empty())
    }
}

pub(super) fn begin(task: &Task, at: Timestamp) -> Query {
    let (name, takedown, user, heir, old, new) = match task {
        Task::Block(takedown) => ("block", Some(takedown.0), None, None, None, None),
        Task::Lift(takedown) => ("lift", Some(takedown.0), None, None, None, None),
        Task::Retag { owner, old, new } => ("retag", None, *owner, None, Some(old), new.as_ref()),
        Task::HandOver { from, to } => ("hand-over", None, Some(*from), Some(to.0), None, None),
    };
    Query::new(
        "INSERT INTO sweeps (task, takedown_id, user_id, heir_id, tag, new_tag, due_at)
         VALUES ($1, $2, $3, $4, $5, $6, $7) RETURNING id",
    )
    .with(name)
    .with(takedown)
    .with(user.map(|user| user.0))
    .with(heir)
    .with(old.map(Tag::to_string))
    .with(new.map(Tag::to_string))
    .with(Time(at))
}

pub(super) fn id(row: &Row<'_>) -> Result<SweepId> {
    row.get("id").map(SweepId)
}

fn sweep(row: &Row<'_>) -> Result<Sweep> {
    let task = match row.get::<String>("task")?.as_str() {
        "block" => Task::Block(TakedownId(row.get("takedown_id")?)),
        "lift" => Task::Lift(TakedownId(row.get("takedown_id")?)),
        "retag" => Task::Retag {
            owner: row.get::<Option<_>>("user_id")?.map(UserId),
            old: Tag::from_stored(row.get("tag")?),
            new: row.get::<Option<_>>("new_tag")?.map(Tag::from_stored),
        },
        "hand-over" => {
            Task::HandOver { from: UserId(row.get("user_id")?), to: UserId(row.get("heir_id")?) }
        }
        other => return Err(StoreError::Unreadable(format!("the task {other}"))),
    };
    // Starting over does no harm.
    let place = row.get::<Option<String>>("place")?.and_then(|place| place.parse().ok());
    Ok(Sweep { id: id(row)?, task, place, is_repeat: row.get("is_repeat")? })
}
