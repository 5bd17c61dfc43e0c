//! Tests of when groups form and run, on a paused clock.

use futures_util::future::join_all;
use tokio::time::{Instant, sleep};

use super::*;

const LIMITS: Limits = Limits { max_size: 4, max_wait: Duration::from_millis(10) };

/// Makes groups that take as many milliseconds as the number of their first job. A job's outcome is
/// its own number and all the jobs of its group. Job 13 fails its group, and job 666 panics.
fn groups() -> Groups<u64, (u64, Vec<u64>), Abandoned> {
    Groups::new(LIMITS, async |jobs: Vec<u64>| {
        sleep(Duration::from_millis(jobs[0])).await;
        assert!(!jobs.contains(&666), "a fault in the work");
        if jobs.contains(&13) {
            return Err(Abandoned);
        }
        Ok(jobs.iter().map(|&job| (job, jobs.clone())).collect())
    })
}

/// Sends each `(millisecond, job)` at its time. Returns each job's group, and the millisecond at
/// which the job was answered.
async fn outcomes(jobs: &[(u64, u64)]) -> Vec<(Vec<u64>, u128)> {
    let (groups, start) = (groups(), Instant::now());
    let send = async |&(at, job): &(u64, u64)| {
        sleep(Duration::from_millis(at)).await;
        let (own, group) = groups.run(job).await.unwrap();
        assert_eq!(own, job);
        (group, start.elapsed().as_millis())
    };
    join_all(jobs.iter().map(send)).await
}

#[tokio::test(start_paused = true)]
async fn a_job_on_its_own_waits_for_nothing() {
    assert_eq!(outcomes(&[(0, 3), (20, 5)]).await, [(vec![3], 3), (vec![5], 25)]);
}

#[tokio::test(start_paused = true)]
async fn jobs_that_arrive_while_a_group_runs_form_the_next_group() {
    let expected = [(vec![5], 5), (vec![2, 7], 7), (vec![2, 7], 7)];
    assert_eq!(outcomes(&[(0, 5), (1, 2), (3, 7)]).await, expected);
}

#[tokio::test(start_paused = true)]
async fn a_slow_group_holds_up_the_next_only_briefly() {
    assert_eq!(outcomes(&[(0, 900), (1, 2)]).await, [(vec![900], 900), (vec![2], 13)]);
}

#[tokio::test(start_paused = true)]
async fn many_jobs_are_split_into_groups_of_the_maximum_size() {
    let sizes: Vec<_> = outcomes(&[(0, 1); 9]).await.iter().map(|(group, _)| group.len()).collect();
    assert_eq!(sizes, [4, 4, 4, 4, 4, 4, 4, 4, 1]);
}

#[tokio::test(start_paused = true)]
async fn a_failure_or_a_panic_reaches_its_whole_group_and_no_other() {
    let groups = groups();
    for bad in [13, 666] {
        let failed = join_all([1, bad].map(|job| groups.run(job))).await;

        assert_eq!(failed, [Err(Abandoned), Err(Abandoned)]);
        assert_eq!(groups.run(1).await, Ok((1, vec![1])));
    }
}

#[tokio::test(start_paused = true)]
async fn a_cancelled_caller_does_not_cancel_its_group() {
    let groups = groups();
    let cancelled = timeout(Duration::from_millis(1), groups.run(5));

    let (first, second) = tokio::join!(biased; cancelled, groups.run(6));

    assert!(first.is_err());
    assert_eq!(second, Ok((6, vec![5, 6])));
}

#[test]
fn a_job_on_a_runtime_that_has_stopped_is_abandoned() {
    let stopped = tokio::runtime::Builder::new_current_thread().build().unwrap().handle().clone();
    let _within = stopped.enter();

    assert_eq!(groups().run(1).now_or_never(), Some(Err(Abandoned)));
}
