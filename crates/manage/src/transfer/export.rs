//! Exporting: the list of links, page by page, as a file.

use std::fs::File;
use std::io::Read;
use std::sync::Arc;

use shortener_core::{Link, Status};
use store::StoreError;
use tokio::task::spawn_blocking;
use tracing::instrument;

use super::Transfer;
use crate::error::optional;
use crate::transfer::files::{self, ExportFormat, ExportedLink, WorkbookExport};
use crate::{Action, Actor, Filters, Links, Paging, Reason, Result};

/// Nothing can be sent until a workbook is complete, and this many take a few seconds.
const MAX_LINKS_IN_A_WORKBOOK: u64 = 100_000;
const PART_BYTES: u64 = 256 << 10;

#[derive(Debug, Default)]
pub struct ExportRequest {
    pub format: Option<String>,
    pub filters: Filters,
    /// Whether to include the hashes of the passwords of those links that the caller may edit.
    pub password_hashes: bool,
    /// Whether CSV starts with the mark by which Excel knows UTF-8. Many programs would stumble over it.
    pub byte_order_mark: bool,
}

/// It is no snapshot: a link that is edited meanwhile is in it once, in either state.
#[derive(Debug)]
pub struct Export {
    pub format: ExportFormat,
    links: Arc<Links>,
    actor: Actor,
    filters: Filters,
    password_hashes: bool,
    /// What goes before the next rows.
    head: Vec<u8>,
    /// None once the last page is out.
    next: Option<Paging>,
    /// The workbook that is being sent, once it is complete.
    workbook: Option<File>,
}

impl Transfer {
    /// Begins an export. The oldest links come first, unless the list says otherwise.
    pub fn export(&self, actor: Actor, request: ExportRequest) -> Result<Export> {
        let ExportRequest { format, mut filters, password_hashes, byte_order_mark } = request;
        if password_hashes {
            actor.authorize(Action::ChangeLinks)?;
        }
        if filters.clicked_since.is_none() {
            filters.sort.get_or_insert_with(|| "oldest".to_owned());
        }
        let format = optional("format", format.as_deref(), str::parse)?.unwrap_or_default();
        let head = match format {
            ExportFormat::Csv if byte_order_mark => format!("\u{feff}{}", files::csv_headings()),
            ExportFormat::Csv => files::csv_headings(),
            ExportFormat::JsonLines | ExportFormat::Workbook => String::new(),
        };
        Ok(Export {
            format,
            links: self.links.clone(),
            actor,
            filters,
            password_hashes,
            head: head.into(),
            next: Some(Paging::largest(None)),
            workbook: None,
        })
    }
}

impl Export {
    /// The next part of the file. The first call is the one that is usually refused, if any is.
    #[instrument(skip_all)]
    pub async fn next(&mut self) -> Result<Option<Vec<u8>>> {
        let write = match self.format {
            ExportFormat::Csv => files::write_csv_rows,
            ExportFormat::JsonLines => files::write_json_lines,
            ExportFormat::Workbook => return self.next_of_workbook().await,
        };
        let Some(page) = self.next_page().await? else { return Ok(None) };
        let mut part = std::mem::take(&mut self.head);
        write(&page, self.links.site(), &mut part);
        Ok(Some(part))
    }

    async fn next_page(&mut self) -> Result<Option<Vec<ExportedLink>>> {
        let Some(paging) = self.next.take() else { return Ok(None) };
        self.actor.reauthenticate(&self.links.context.stores).await?;
        let exported = |link: Link| {
            let may_edit =
                link.content.status != Status::Blocked || self.actor.may(Action::Moderate);
            ExportedLink { shows_password_hash: self.password_hashes && may_edit, link }
        };
        let (page, cursor) =
            self.links.list(&self.actor, &self.filters, &paging).await?.into_parts(exported);
        self.next = cursor.map(|cursor| Paging::largest(Some(cursor)));
        Ok(Some(page))
    }

    async fn next_of_workbook(&mut self) -> Result<Option<Vec<u8>>> {
        let file = match self.workbook.take() {
            Some(file) => file,
            None => self.make_workbook().await?,
        };
        let mut part = Vec::new();
        self.workbook
            .insert(file)
            .take(PART_BYTES)
            .read_to_end(&mut part)
            .map_err(files::workbook_error)?;
        Ok((!part.is_empty()).then_some(part))
    }

    /// The cells are written off this thread, which may be serving redirects too.
    async fn make_workbook(&mut self) -> Result<File> {
        let too_many = || {
            let problem = format!(
                "xlsx takes up to {MAX_LINKS_IN_A_WORKBOOK} links; filter them, or export CSV"
            );
            Err(Reason::TooLarge.at("format", problem).into())
        };
        if self.filters.clicked_since.is_none() {
            let grant = self.actor.authorize(Action::ReadLinks)?;
            let filter = self.links.parse_filters(grant, &self.filters).await?;
            // A count that fails only delays the refusal until that many links have been read.
            let count = self.links.context.stores.links.count(&filter).await;
            if count.is_ok_and(|count| count > MAX_LINKS_IN_A_WORKBOOK) {
                return too_many();
            }
        }
        let (mut workbook, mut count) = (WorkbookExport::new()?, 0);
        while let Some(page) = self.next_page().await? {
            count += page.len() as u64;
            if count > MAX_LINKS_IN_A_WORKBOOK {
                return too_many();
            }
            let site = self.links.site().clone();
            let adding = spawn_blocking(move || workbook.add(&page, &site).map(|()| workbook));
            workbook = adding.await.map_err(StoreError::from)??;
        }
        spawn_blocking(|| workbook.finish()).await.map_err(StoreError::from)?
    }
}
