//! Exporting: the list of links, page by page, as a file.

use std::fs::File;
use std::io::Read;

use shortener_core::{Link, Role, Scope, Status};
use store::StoreError;
use tokio::task::spawn_blocking;

use super::{Links, ListRequest};
use crate::error::optional;
use crate::files::{self, ExportFormat, Exported, WorkbookExport};
use crate::{Caller, Paging, Reason, Result};

/// Nothing can be sent until a workbook is complete, and this many take a few seconds.
const MAX_LINKS_IN_A_WORKBOOK: u64 = 100_000;
const PART_BYTES: u64 = 256 << 10;

#[derive(Debug, Default)]
pub struct ExportRequest {
    pub format: Option<String>,
    pub list: ListRequest,
    /// Whether to include the hashes of the passwords of those links that the caller may edit.
    pub password_hashes: bool,
    /// Whether CSV starts with the mark by which Excel knows UTF-8. Many programs would stumble over it.
    pub byte_order_mark: bool,
}

/// It is no snapshot: a link that is edited meanwhile is in it once, in either state.
#[derive(Debug)]
pub struct Export {
    pub format: ExportFormat,
    caller: Caller,
    password_hashes: bool,
    /// What goes before the next rows.
    head: Vec<u8>,
    /// None once the last page is out.
    next: Option<ListRequest>,
    /// The workbook that is being sent, once it is complete.
    workbook: Option<File>,
}

impl Export {
    /// The oldest links come first, unless the list says otherwise.
    pub fn new(caller: Caller, request: ExportRequest) -> Result<Self> {
        let ExportRequest { format, mut list, password_hashes, byte_order_mark } = request;
        if password_hashes {
            caller.with_scope(Scope::Write)?;
        }
        if list.clicked_since.is_none() {
            list.sort.get_or_insert_with(|| "oldest".to_owned());
        }
        let format = optional("format", format.as_deref(), str::parse)?.unwrap_or_default();
        let head = match format {
            ExportFormat::Csv if byte_order_mark => format!("\u{feff}{}", files::csv_headings()),
            ExportFormat::Csv => files::csv_headings(),
            ExportFormat::JsonLines | ExportFormat::Workbook => String::new(),
        };
        let next = Some(ListRequest { paging: Paging::largest(None), ..list });
        Ok(Self { format, caller, password_hashes, head: head.into(), next, workbook: None })
    }

    /// The next part of the file. The first call is the one that is usually refused, if any is.
    pub async fn next(&mut self, links: &Links) -> Result<Option<Vec<u8>>> {
        let write = match self.format {
            ExportFormat::Csv => files::write_csv_rows,
            ExportFormat::JsonLines => files::write_json_lines,
            ExportFormat::Workbook => return self.next_of_workbook(links).await,
        };
        let Some(page) = self.next_page(links).await? else { return Ok(None) };
        let mut part = std::mem::take(&mut self.head);
        write(&page, links.site(), &mut part);
        Ok(Some(part))
    }

    async fn next_page(&mut self, links: &Links) -> Result<Option<Vec<Exported>>> {
        let Some(list) = self.next.take() else { return Ok(None) };
        let member = self.caller.with_scope(Scope::Read)?;
        member.check_again(&links.stores).await?;
        let exported = |link: Link| {
            let may_edit = link.status != Status::Blocked || member.role == Role::Admin;
            Exported { shows_password_hash: self.password_hashes && may_edit, link }
        };
        let (page, cursor) = links.list(&self.caller, &list).await?.into_parts(exported);
        self.next =
            cursor.map(|cursor| ListRequest { paging: Paging::largest(Some(cursor)), ..list });
        Ok(Some(page))
    }

    async fn next_of_workbook(&mut self, links: &Links) -> Result<Option<Vec<u8>>> {
        let file = match self.workbook.take() {
            Some(file) => file,
            None => self.make_workbook(links).await?,
        };
        let mut part = Vec::new();
        self.workbook
            .insert(file)
            .take(PART_BYTES)
            .read_to_end(&mut part)
            .map_err(files::workbook_failure)?;
        Ok((!part.is_empty()).then_some(part))
    }

    /// The cells are written off this thread, which may be serving redirects too.
    async fn make_workbook(&mut self, links: &Links) -> Result<File> {
        let too_many = || {
            let complaint = format!(
                "xlsx takes up to {MAX_LINKS_IN_A_WORKBOOK} links; filter them, or export CSV"
            );
            Err(Reason::TooLarge.at("format", complaint).into())
        };
        if let Some(list) = self.next.as_ref().filter(|list| list.clicked_since.is_none()) {
            let filter = links.filter(self.caller.with_scope(Scope::Read)?, list).await?;
            // A count that fails only delays the refusal.
            if links
                .stores
                .links
                .count(&filter)
                .await
                .is_ok_and(|count| count > MAX_LINKS_IN_A_WORKBOOK)
            {
                return too_many();
            }
        }
        let (mut workbook, mut count) = (WorkbookExport::new()?, 0);
        while let Some(page) = self.next_page(links).await? {
            count += page.len() as u64;
            if count > MAX_LINKS_IN_A_WORKBOOK {
                return too_many();
            }
            let site = links.site().clone();
            let adding = spawn_blocking(move || workbook.add(&page, &site).map(|()| workbook));
            workbook = adding.await.map_err(StoreError::from)??;
        }
        spawn_blocking(|| workbook.finish()).await.map_err(StoreError::from)?
    }
}
