//! The commands that work directly on the database, and so need no running server. They act as the
//! user `admin`.

mod add;
mod backup;
mod copy;
mod copy_clicks;
mod export;
mod import;
mod keys;
mod migrate;
mod search_index;
mod server_defaults;
mod users;

use anyhow::{Context, ensure};
use manage::Paging;
use prometheus::Registry;
use store::{DatabaseSettings, DatabaseUrl, Page, Stores};

pub use add::Add;
pub use backup::Backup;
pub use copy::Copy;
pub use copy_clicks::CopyClicks;
pub use export::Export;
pub use import::Import;
pub use keys::Keys;
pub use migrate::Migrate;
pub use search_index::SearchIndex;
pub use server_defaults::with_server_defaults;
pub use users::Users;

/// Opens the database. A SQLite file is made or migrated as needed. PostgreSQL may also be serving
/// other releases, so it is not migrated here.
async fn open(settings: &DatabaseSettings) -> anyhow::Result<Stores> {
    let url = &settings.database_url;
    if let DatabaseUrl::Sqlite(file) = url {
        let is_new = !file.path().exists();
        store::migrate(url).await.context("--database-url")?;
        if is_new {
            eprintln!("Made a new database: {file}");
        }
    }
    Stores::open(url, &Registry::new()).context("--database-url")
}

/// Fails if the SQLite file does not exist, so that a mistyped path is not taken for an empty
/// database.
fn require_existing(settings: &DatabaseSettings) -> anyhow::Result<()> {
    if let DatabaseUrl::Sqlite(file) = &settings.database_url {
        ensure!(file.path().exists(), "there is no {file}; check --database-url");
    }
    Ok(())
}

/// Collects a whole list by fetching one page after another.
async fn all_pages<T>(
    fetch: impl AsyncFn(&Paging) -> manage::Result<Page<T>>,
) -> manage::Result<Vec<T>> {
    let (mut all, mut cursor) = (Vec::new(), None);
    loop {
        let (items, next) = fetch(&Paging::largest(cursor)).await?.into_parts(|item| item);
        all.extend(items);
        cursor = next;
        if cursor.is_none() {
            return Ok(all);
        }
    }
}
