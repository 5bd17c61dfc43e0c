//! Importing a file. One thread reads it, and while one batch of its links is stored the next is checked.
//!
//! Each batch is committed alone, and no link is ever overwritten, so an import that broke off is finished
//! by running it again. Nothing is put into Redis: the links that are visited will get there.

mod drafts;
mod duplicates;
mod owners;
mod pace;
mod settle;
#[cfg(test)]
mod tests;

use std::io::{Read, Seek};
use std::mem;
use std::sync::Arc;
use std::time::Instant;

use shortener_core::{Link, Scope, Tag, Tags};
use store::StoreError;
use tokio::sync::mpsc;
use tokio::task::{JoinHandle, spawn_blocking};

use super::Links;
use crate::error::optional;
use crate::files::{self, Entry, FileOptions, Interpreter, Notes, Survey};
use crate::{Caller, Member, Reason, Refusal, Result};
use owners::Owners;
use pace::Pace;
use settle::Settler;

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
    pub fate: Fate,
}

#[derive(Debug)]
pub enum Fate {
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
    member: &'a Member,
    owners: Owners<'a>,
    tag: Option<Tag>,
    is_dry_run: bool,
    survey: Survey,
    notes: Notes,
    parts: mpsc::Receiver<Result<Part, Refusal>>,
    reader: JoinHandle<()>,
}

impl Links {
    pub async fn open_import<'a>(
        &'a self,
        caller: &'a Caller,
        file: impl Read + Seek + Send + 'static,
        request: &ImportRequest,
    ) -> Result<Import<'a>> {
        let member = caller.with_scope(Scope::Write)?;
        let (mut reading, notes) = (request.file.parse(self.site())?, Notes::default());
        let tag = optional("tag", request.tag.as_deref(), Tags::parse_one)?;
        let owners = Owners::new(&*self.stores.accounts, member, request, notes.clone()).await?;

        let surveying = spawn_blocking(move || {
            let mut file = files::as_text(file, &mut reading)?;
            Survey::of(&mut file, &mut reading).map(|survey| (survey, file, reading))
        });
        let (survey, file, reading) = surveying.await.map_err(StoreError::from)??;
        let interpreter = Interpreter { reading, notes: notes.clone() };
        let (sender, parts) = mpsc::channel(2);
        let reader = spawn_blocking(move || send_parts(&interpreter, file, &sender));
        Ok(Import {
            links: self,
            member,
            owners,
            tag,
            is_dry_run: request.is_dry_run,
            survey,
            notes,
            parts,
            reader,
        })
    }
}

fn send_parts(
    interpreter: &Interpreter,
    mut file: impl Read + Seek,
    sender: &mpsc::Sender<Result<Part, Refusal>>,
) {
    let mut part = Part::default();
    let read = interpreter.read(&mut file, |row, entry| {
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
        self.survey.last_row
    }

    /// Whether any row will have a code made for it.
    pub fn lacks_codes(&self) -> bool {
        self.survey.lacks_codes
    }

    /// Tells `report` of each link in the order of the file, once it is committed.
    pub async fn run(mut self, mut report: impl FnMut(RowOutcome)) -> Result<ImportSummary> {
        let mut settler = Settler::new(
            self.links,
            self.member,
            self.tag.clone(),
            self.is_dry_run,
            self.survey.lacks_codes,
        );
        let (mut summary, mut pace) = (ImportSummary::default(), Pace::AT_FIRST);
        let mut drafts = Vec::new();
        self.draft_more(&mut drafts, pace).await?;
        while !drafts.is_empty() {
            // They were drafted before the last batch could show that it was slow.
            let batch = drafts.drain(..pace.rows().min(drafts.len())).collect();
            let start = Instant::now();
            let storing = async { Ok((settler.settle(batch).await?, start.elapsed())) };
            let ((outcomes, took), ()) =
                tokio::try_join!(storing, self.draft_more(&mut drafts, pace))?;
            let created_before = summary.created;
            for outcome in outcomes {
                *match outcome.fate {
                    Fate::Created(_) => &mut summary.created,
                    Fate::Unchanged(_) => &mut summary.unchanged,
                    Fate::Failed(_) => &mut summary.failed,
                } += 1;
                report(outcome);
            }
            pace = pace.after(summary.created - created_before, took);
        }
        // If its thread panicked, the rows ended before the file did.
        self.reader.await.map_err(StoreError::from)?;
        let mut notes = [self.survey.remarks, self.notes.sentences()].concat();
        if self.tag.is_some() && summary.unchanged > 0 {
            notes.push("Links that were here already keep their tags as they are.".to_owned());
        }
        Ok(ImportSummary { notes, ..summary })
    }
}
