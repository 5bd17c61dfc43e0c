//! Lists by number and with totals, which other shorteners' APIs have and ours avoids.

use shortener_core::Link;
use store::StoreError;
use tracing::instrument;

use super::{Filters, Links};
use crate::{Action, Actor, Error, Paging, Reason, Result};

/// The way to a page leads through all those before it.
const DEEPEST: usize = 100_000;
pub const MAX_PAGE_SIZE: usize = 10_000;
/// These APIs cannot end a page early, as ours does when its links are very large.
const MAX_WINDOW_BYTES: usize = 16 << 20;

impl Links {
    /// Up to `take` links after the first `skip`, and how many there are in all, up to a million.
    #[instrument(skip_all, fields(%actor))]
    pub async fn window(
        &self,
        actor: &Actor,
        filters: &Filters,
        skip: usize,
        take: usize,
    ) -> Result<(Vec<Link>, u64)> {
        let end = skip.saturating_add(take);
        if take > MAX_PAGE_SIZE || end > DEEPEST {
            let detail = format!(
                "This API gives up to {MAX_PAGE_SIZE} links at once, from the first {DEEPEST}. /urls has no such limit."
            );
            return Err(Reason::InvalidField.because(detail).into());
        }
        let filter = self.parse_filters(actor.authorize(Action::ReadLinks)?, filters).await?;
        let total = {
            let _permit = self.context.slow_query_permit().await?;
            self.context.stores.links.count(&filter).await.map_err(too_slow_to_count)?
        };
        let (mut window, mut passed) = (Vec::new(), 0);
        let mut paging = Paging::default();
        while passed < end {
            paging.limit = Paging::largest(None).limit.min(i64::try_from(end - passed).ok());
            let (links, cursor) = self.list(actor, filters, &paging).await?.into_parts(|link| link);
            let unwanted = skip.saturating_sub(passed);
            passed = if cursor.is_some() { passed + links.len() } else { end };
            window.extend(links.into_iter().skip(unwanted));
            if window.iter().map(Link::size).sum::<usize>() > MAX_WINDOW_BYTES {
                return Err(Reason::TooLarge
                    .because("These links come to over 16 MiB. Ask for fewer at once.")
                    .into());
            }
            paging.cursor = cursor;
        }
        Ok((window, total))
    }
}

pub(crate) fn too_slow_to_count(error: StoreError) -> Error {
    match error {
        StoreError::TooSlow => Reason::SearchTooSlow
            .because("There are too many links to count. /urls counts none.")
            .into(),
        error => error.into(),
    }
}
