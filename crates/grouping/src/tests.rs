//! Tests of when groups form and run, on a paused clock.

use futures_util::future::join_all;
use tokio::time::{Instant, sleep};

use super::*;

const LIMITS: Limits = Limits { max_size: 4, max_wait: Duration::from_millis(10) };

/// Makes groups that take as many milliseconds as the number of their first item. An item's outcome is
/// its own number and all the items of its group. Item 13 fails its group, and item 666 panics.
fn groups() -> Groups<u64, (u64, Vec<u64>), Abandoned> {
    Groups::new(LIMITS, async |items: Vec<u64>| {
        sleep(Duration::from_millis(items[0])).await;
        assert!(!items.contains(&666), "a fault in the work");
        if items.contains(&13) {
            return Err(Abandoned);
        }
        Ok(items.iter().map(|&item| (item, items.clone())).collect())
    })
}

/// Sends each `(millisecond, item)` at its time. Returns each item's group, and the millisecond at
/// which the item was answered.
async fn outcomes(items: &[(u64, u64)]) -> Vec<(Vec<u64>, u128)> {
    let (groups, start) = (groups(), Instant::now());
    let send = async |&(at, item): &(u64, u64)| {
        sleep(Duration::from_millis(at)).await;
        let (own, group) = groups.run(item).await.unwrap();
        assert_eq!(own, item);
        (group, start.elapsed().as_millis())
    };
    join_all(items.iter().map(send)).await
}

#[tokio::test(start_paused = true)]
async fn an_item_on_its_own_waits_for_nothing() {
    assert_eq!(outcomes(&[(0, 3), (20, 5)]).await, [(vec![3], 3), (vec![5], 25)]);
}

#[tokio::test(start_paused = true)]
async fn items_that_arrive_while_a_group_runs_form_the_next_group() {
    let expected = [(vec![5], 5), (vec![2, 7], 7), (vec![2, 7], 7)];
    assert_eq!(outcomes(&[(0, 5), (1, 2), (3, 7)]).await, expected);
}

#[tokio::test(start_paused = true)]
async fn a_slow_group_holds_up_the_next_only_briefly() {
    assert_eq!(outcomes(&[(0, 900), (1, 2)]).await, [(vec![900], 900), (vec![2], 13)]);
}

#[tokio::test(start_paused = true)]
async fn many_items_are_split_into_groups_of_the_maximum_size() {
    let sizes: Vec<_> = outcomes(&[(0, 1); 9]).await.iter().map(|(group, _)| group.len()).collect();
    assert_eq!(sizes, [4, 4, 4, 4, 4, 4, 4, 4, 1]);
}

#[tokio::test(start_paused = true)]
async fn a_failure_or_a_panic_reaches_its_whole_group_and_no_other() {
    let groups = groups();
    for bad in [13, 666] {
        let failed = join_all([1, bad].map(|item| groups.run(item))).await;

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
fn an_item_on_a_runtime_that_has_stopped_is_abandoned() {
    let stopped = tokio::runtime::Builder::new_current_thread().build().unwrap().handle().clone();
    let _within = stopped.enter();

    assert_eq!(groups().run(1).now_or_never(), Some(Err(Abandoned)));
}
