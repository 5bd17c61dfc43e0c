//! Importing a file. One thread reads it, and while one batch of its links is stored the next is checked.
//!
//! Each batch is committed alone, and no link is ever overwritten, so an import that broke off is finished
//! by running it again. Nothing is put into Redis: the links that are visited will get there.

mod batch;
mod batch_size;
mod drafts;
mod duplicates;
mod owners;
#[cfg(test)]
mod tests;

use std::io::{Read, Seek};
use std::mem;
use std::sync::Arc;
use std::time::Instant;

use shortener_core::{Link, Tag, Tags};
use store::StoreError;
use tokio::sync::mpsc;
use tokio::task::{JoinHandle, spawn_blocking};
use tracing::instrument;

use super::Transfer;
use crate::error::optional;
use crate::transfer::files::{self, Entry, FileOptions, FileScan, Notes, RowReader};
use crate::{Action, Actor, Links, Reason, Refusal, Result};
use batch::BatchImporter;
use batch_size::BatchSize;
use owners::OwnerResolver;

/// The file's rows come from its thread in parts, several of which make a batch.
const PART_ROWS: usize = 500;
const PART_BYTES: usize = 256 << 10;
const BATCH_BYTES: usize = 3 << 20;

/// The thread may be serving redirects too.
const ROWS_BETWEEN_YIELDS: usize = 100;

#[derive(Debug, Default)]
pub struct ImportRequest {
    pub file: FileOptions,
    /// Of all the links, whatever the file says.
    pub owner: Option<String>,
    /// Added to each link.
    pub tag: Option<String>,
    pub is_dry_run: bool,
}

/// What became of one link of a row, or in a dry run, what would.
#[derive(Debug)]
pub struct RowOutcome {
    pub row: u64,
    /// As the file has it.
    pub code: Option<String>,
    pub result: RowResult,
}

#[derive(Debug)]
pub enum RowResult {
    Created(Arc<Link>),
    /// The link of the row, with the code that it has here.
    Unchanged(Arc<Link>),
    Failed(Refusal),
}

#[derive(Debug, Default)]
pub struct ImportSummary {
    pub created: u64,
    pub unchanged: u64,
    pub failed: u64,
    pub notes: Vec<String>,
}

#[derive(Debug, Default)]
struct Part {
    entries: Vec<(u64, Result<Entry, Refusal>)>,
    bytes: usize,
}

/// A file that has been read through once, and found fit.
#[derive(Debug)]
pub struct Import<'a> {
    links: &'a Links,
    actor: &'a Actor,
    owners: OwnerResolver<'a>,
    tag: Option<Tag>,
    is_dry_run: bool,
    scan: FileScan,
    notes: Notes,
    parts: mpsc::Receiver<Result<Part, Refusal>>,
    reader: JoinHandle<()>,
}

impl Transfer {
    #[instrument(skip_all, fields(%actor))]
    pub async fn open_import<'a>(
        &'a self,
        actor: &'a Actor,
        file: impl Read + Seek + Send + 'static,
        request: &ImportRequest,
    ) -> Result<Import<'a>> {
        let links = &*self.links;
        actor.authorize(Action::ChangeLinks)?;
        let (mut reading, notes) = (request.file.parse(links.site())?, Notes::default());
        let tag = optional("tag", request.tag.as_deref(), Tags::parse_one)?;
        let owners =
            OwnerResolver::new(&*links.context.stores.accounts, actor, request, notes.clone())
                .await?;

        let scanning = spawn_blocking(move || {
            let mut file = files::open_as_text(file, &mut reading)?;
            FileScan::run(&mut file, &mut reading).map(|scan| (scan, file, reading))
        });
        let (scan, file, reading) = scanning.await.map_err(StoreError::from)??;
        let reader_of_rows = RowReader { reading, notes: notes.clone() };
        let (sender, parts) = mpsc::channel(2);
        let reader = spawn_blocking(move || send_parts(&reader_of_rows, file, &sender));
        Ok(Import {
            links,
            actor,
            owners,
            tag,
            is_dry_run: request.is_dry_run,
            scan,
            notes,
            parts,
            reader,
        })
    }
}

fn send_parts(
    reader_of_rows: &RowReader,
    mut file: impl Read + Seek,
    sender: &mpsc::Sender<Result<Part, Refusal>>,
) {
    let mut part = Part::default();
    let read = reader_of_rows.read(&mut file, |row, entry| {
        part.bytes += entry.as_ref().map_or(0, |entry| entry.bytes);
        part.entries.push((row, entry));
        if part.entries.len() < PART_ROWS && part.bytes < PART_BYTES {
            return Ok(());
        }
        let abandoned = |_| Reason::MalformedRequest.because("The import was given up.");
        sender.blocking_send(Ok(mem::take(&mut part))).map_err(abandoned)
    });
    drop(sender.blocking_send(read.map(|()| part)));
}

impl Import<'_> {
    pub fn last_row(&self) -> u64 {
        self.scan.last_row
    }

    /// Whether any row will have a code made for it.
    pub fn lacks_codes(&self) -> bool {
        self.scan.lacks_codes
    }

    /// Tells `report` of each link in the order of the file, once it is committed.
    #[instrument(skip_all)]
    pub async fn run(mut self, mut report: impl FnMut(RowOutcome)) -> Result<ImportSummary> {
        let mut importer = BatchImporter::new(
            self.links,
            self.actor,
            self.tag.clone(),
            self.is_dry_run,
            self.scan.lacks_codes,
        );
        let (mut summary, mut batch_size) = (ImportSummary::default(), BatchSize::AT_FIRST);
        let mut drafts = Vec::new();
        self.draft_more(&mut drafts, batch_size).await?;
        while !drafts.is_empty() {
            // They were drafted before the last batch could show that it was slow.
            let batch = drafts.drain(..batch_size.rows().min(drafts.len())).collect();
            let start = Instant::now();
            let storing = async { Ok((importer.settle(batch).await?, start.elapsed())) };
            let ((outcomes, took), ()) =
                tokio::try_join!(storing, self.draft_more(&mut drafts, batch_size))?;
            let created_before = summary.created;
            for outcome in outcomes {
                *match outcome.result {
                    RowResult::Created(_) => &mut summary.created,
                    RowResult::Unchanged(_) => &mut summary.unchanged,
                    RowResult::Failed(_) => &mut summary.failed,
                } += 1;
                report(outcome);
            }
            batch_size = batch_size.after(summary.created - created_before, took);
        }
        // If its thread panicked, the rows ended before the file did.
        self.reader.await.map_err(StoreError::from)?;
        let mut notes = [self.scan.notes, self.notes.sentences()].concat();
        if self.tag.is_some() && summary.unchanged > 0 {
            notes.push("Links that were here already keep their tags as they are.".to_owned());
        }
        Ok(ImportSummary { notes, ..summary })
    }
}
