//! Exporting: the list of links, page by page, as a file.

use super::{Links, ListRequest};
use crate::error::optional;
use crate::files::ExportFormat;
use crate::{Caller, Paging, Result};

/// It is no snapshot: a link that is edited meanwhile is in it once, in either state.
#[derive(Debug)]
pub struct Export {
    pub format: ExportFormat,
    caller: Caller,
    /// None once the last page is out.
    next: Option<ListRequest>,
}

impl Export {
    /// The oldest links come first, unless the list says otherwise.
    pub fn new(caller: Caller, format: Option<&str>, mut list: ListRequest) -> Result<Self> {
        if list.clicked_since.is_none() {
            list.sort.get_or_insert_with(|| "oldest".to_owned());
        }
        let format = optional("format", format, str::parse)?.unwrap_or_default();
        Ok(Self {
            format,
            caller,
            next: Some(ListRequest { paging: Paging::largest(None), ..list }),
        })
    }

    /// The next part of the file. The first call is the one that may be refused.
    pub async fn next(&mut self, links: &Links) -> Result<Option<Vec<u8>>> {
        let Some(list) = self.next.take() else { return Ok(None) };
        let (page, cursor) = links.list(&self.caller, &list).await?.into_parts(|link| link);
        let mut part = if list.paging.cursor.is_none() { self.format.head() } else { Vec::new() };
        self.format.write(&page, links.site(), &mut part);
        self.next =
            cursor.map(|cursor| ListRequest { paging: Paging::largest(Some(cursor)), ..list });
        Ok(Some(part))
    }
}
