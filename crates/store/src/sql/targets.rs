//! The statements with which the redirect tier looks links up, on either database.

use std::time::Duration;

use grouping::Limits;
use shortener_core::{Destination, Domain, Gone, LinkId, Target, TargetState, UserId};

use super::link_columns::{DELETED, options, status_of, version};
use super::values::Row;
use super::{Query, later_codes};
use crate::Result;

/// Selects a link by its code (`$1`, in the column `shorten_url`) and domain (`$2`). It is the only
/// statement that a plain redirect needs.
pub(crate) const LOOKUP: &str =
    "SELECT id, user_id, url, options, status, is_alias, updated_at, first_code
     FROM links WHERE shorten_url = $1 AND domain = $2";

/// How concurrent lookups are grouped into one trip to the database.
pub(crate) const LOOKUP_GROUP_LIMITS: Limits =
    Limits { max_size: 64, max_wait: Duration::from_millis(2) };

/// A query that returns no rows, but fails wherever a lookup would.
pub(crate) const READINESS_CHECK: &str = "SELECT url, first_code FROM links WHERE false";

/// The query for any one link on a named domain that is not deleted. Its `ORDER BY` makes the
/// planner use the index of domains.
pub(crate) fn any_link_on(domain: &Domain) -> Query {
    let sql =
        format!("SELECT id FROM links WHERE domain = $1 AND domain <> '' AND status <> {DELETED}");
    Query::new(sql).with(domain.as_str().to_owned()).limited("domain, created_at", 1)
}

/// The query for the keys of the links whose clicks were counted last.
pub(crate) fn recently_clicked(limit: u32) -> Query {
    Query::new("SELECT shorten_url, domain FROM click_totals WHERE counted_at IS NOT NULL")
        .limited("counted_at DESC", limit.into())
}

/// Decodes a row that has the columns of [`LOOKUP`].
pub(crate) fn target(row: &Row<'_>) -> Result<Target> {
    let options = options(row)?;
    let forwards_path = options.as_ref().is_some_and(|options| options.forward_path);
    let state = match row.get("status")? {
        DELETED => later_codes::first_code(row)?
            .map_or(TargetState::Gone(Gone::Deleted), |code| TargetState::Alias(code.into())),
        status => {
            let url = Destination::from_stored(row.get("url")?);
            TargetState::new(status_of(status)?, url, options)
        }
    };
    let (id, owner) = (LinkId(row.get("id")?), row.get::<Option<_>>("user_id")?.map(UserId));
    Ok(Target {
        version: version(row)?,
        id,
        owner,
        is_alias: row.get("is_alias")?,
        forwards_path,
        state,
    })
}
