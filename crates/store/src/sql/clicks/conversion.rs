//! Converts the table `click_hours`, which holds clicks in the first stored format, into segments.
//!
//! A migration could not do this: the table may have billions of rows, and nodes of the release before go on
//! writing to it during an upgrade. The newest day comes first, since that is what people look at.

use shortener_core::clicks::{Hour, Rows};
use shortener_core::{Domain, LinkId};

use super::segments::{self, Level};
use crate::sql::values::Row;
use crate::sql::{Query, Transaction};
use crate::{Aggregated, Result};

pub(super) async fn convert(transaction: &impl Transaction) -> Result<Aggregated> {
    let take = Query::new(
        "DELETE FROM click_hours WHERE (day, subject, hour) IN
             (SELECT day, subject, hour FROM click_hours ORDER BY day DESC, subject DESC, hour DESC LIMIT 5000)
         RETURNING subject, hour, clicks, (SELECT domain FROM click_totals WHERE link_id = subject) AS domain",
    );
    let decode = |row: &Row<'_>| {
        let domain = Domain::from_stored(row.get::<Option<_>>("domain")?.unwrap_or_default());
        Ok((
            row.get::<i64>("subject")?,
            domain,
            Hour(row.get("hour")?),
            row.get::<Vec<u8>>("clicks")?,
        ))
    };
    let (mut rows, mut summary) = (Rows::default(), Aggregated::default());
    for (subject, domain, hour, packed) in transaction.run(take, decode).await? {
        summary.taken += 1;
        // The other subjects are owners and the whole service, whose rows only repeat those of the links.
        if subject > 0 {
            summary.unreadable +=
                usize::from(rows.add_old_hour(LinkId(subject), &domain, hour, &packed).is_err());
        }
    }
    segments::insert(transaction, rows, Level::Fresh).await?;
    Ok(summary)
}
