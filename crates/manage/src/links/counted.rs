//! Lists by number and with totals, which other shorteners' APIs have and ours avoids.

use shortener_core::{Link, Scope};
use store::StoreError;

use super::{Links, ListRequest};
use crate::{Caller, Error, Paging, Reason, Result};

/// The way to a page leads through all those before it.
const DEEPEST: usize = 100_000;
pub const LARGEST_WINDOW: usize = 10_000;
/// These APIs cannot end a page early, as ours does when its links are very large.
const MAX_WINDOW_BYTES: usize = 16 << 20;

impl Links {
    /// Up to `take` links after the first `skip`, and how many there are in all, up to a million.
    pub async fn window(
        &self,
        caller: &Caller,
        mut list: ListRequest,
        skip: usize,
        take: usize,
    ) -> Result<(Vec<Link>, u64)> {
        let end = skip.saturating_add(take);
        if take > LARGEST_WINDOW || end > DEEPEST {
            let detail = format!(
                "This API gives up to {LARGEST_WINDOW} links at once, from the first {DEEPEST}. /urls has no such limit."
            );
            return Err(Reason::InvalidField.because(detail).into());
        }
        let filter = self.filter(caller.with_scope(Scope::Read)?, &list).await?;
        let total = {
            let _turn = self.turn_to_search().await?;
            self.stores.links.count(&filter).await.map_err(too_slow)?
        };
        let (mut window, mut passed) = (Vec::new(), 0);
        list.paging.cursor = None;
        while passed < end {
            list.paging.limit = Paging::largest(None).limit.min(i64::try_from(end - passed).ok());
            let (links, cursor) = self.list(caller, &list).await?.into_parts(|link| link);
            let unwanted = skip.saturating_sub(passed);
            passed = if cursor.is_some() { passed + links.len() } else { end };
            window.extend(links.into_iter().skip(unwanted));
            if window.iter().map(Link::size).sum::<usize>() > MAX_WINDOW_BYTES {
                return Err(Reason::TooLarge
                    .because("These links come to over 16 MiB. Ask for fewer at once.")
                    .into());
            }
            list.paging.cursor = cursor;
        }
        Ok((window, total))
    }

    /// By people, on all that the caller sees. Links that were deleted since are included.
    pub async fn total_clicks(&self, caller: &Caller) -> Result<u64> {
        let owner = self.owner_in_view(caller.with_scope(Scope::Read)?, None).await?;
        let _turn = self.turn_to_search().await?;
        self.stores.clicks.total(owner).await.map_err(too_slow)
    }
}

fn too_slow(error: StoreError) -> Error {
    match error {
        StoreError::TooSlow => Reason::SearchTooSlow
            .because("There are too many links to count. /urls counts none.")
            .into(),
        error => error.into(),
    }
}
