//! Tests that writes which share a thread or a transaction do not affect each other.

use futures_util::future::{join, join_all};
use tempfile::TempDir;

use super::*;

async fn writer_with_table(folder: &TempDir) -> Writer {
    let writer = Writer::start(SqliteFile::new(folder.path().join("numbers.db"))).unwrap();
    writer.fetch(Query::new("CREATE TABLE numbers (n)"), |_| Ok(())).await.unwrap();
    writer
}

#[tokio::test]
async fn a_panic_is_an_internal_error_of_that_write_alone() {
    let folder = TempDir::new().unwrap();
    let writer = writer_with_table(&folder).await;

    let outcome: Result<()> = writer.run(Size::Small, |_| panic!("a bug")).await;

    assert!(outcome.unwrap_err().is_internal());
    writer.fetch(Query::new("INSERT INTO numbers VALUES (1)"), |_| Ok(())).await.unwrap();
}

#[tokio::test]
async fn a_write_is_kept_only_if_it_commits_even_in_a_shared_transaction() {
    let folder = TempDir::new().unwrap();
    let writer = writer_with_table(&folder).await;
    let insert = |(size, number): (Size, i32)| {
        writer.run(size, move |scope| {
            scope.execute("INSERT INTO numbers VALUES (?)", [number])?;
            if number % 2 == 0 { scope.commit() } else { Ok(()) }
        })
    };

    insert((Size::Small, 1)).await.unwrap();
    insert((Size::Small, 2)).await.unwrap();
    // While this write blocks the thread, the others queue up as one group.
    let (release, released) = mpsc::channel::<()>();
    let hold = writer.run(Size::Large, move |_| Ok(released.recv().is_err()));
    let group =
        [(Size::Small, 3), (Size::Small, 4), (Size::Large, 5), (Size::Large, 6), (Size::Large, 8)];
    let queued = join(hold, join_all(group.map(insert)));
    let ((_, outcomes), ()) = join(queued, async move { drop(release) }).await;

    assert!(outcomes.iter().all(Result::is_ok), "{outcomes:?}");
    let kept =
        writer.fetch(Query::new("SELECT n FROM numbers ORDER BY rowid"), |row| row.get::<i32>("n"));
    assert_eq!(kept.await.unwrap(), [2, 4, 6, 8]);
}
