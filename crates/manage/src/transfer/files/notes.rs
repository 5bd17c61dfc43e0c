//! Collects notes for the user about what an import did that they may not expect. Each note is
//! reported once, however many rows it concerns.

use std::sync::Arc;

use parking_lot::Mutex;

/// How many notes there may be before new ones that quote the file are replaced by a generic text.
/// A note may name a host, and a file may have any number of hosts.
const MAX_SPECIFIC_NOTES: usize = 50;

/// The notes of one import. Clones share one list, so the thread that reads the file and the task
/// that stores its links can both add to it.
#[derive(Debug, Clone, Default)]
pub(crate) struct Notes(Arc<Mutex<Vec<Note>>>);

/// One message, with the rows that it concerns.
#[derive(Debug)]
struct Note {
    text: String,
    first_row: u64,
    /// The latest row that added this note, kept so that a row that adds it twice in succession
    /// counts once.
    last_row: u64,
    rows: u64,
}

impl Notes {
    /// Records that `text`, a sentence without its full stop, applies to `row`.
    pub fn add(&self, row: u64, text: &str) {
        let mut notes = self.0.lock();
        if let Some(note) = notes.iter_mut().find(|note| note.text == text) {
            note.rows += u64::from(note.last_row != row);
            note.last_row = row;
        } else {
            notes.push(Note { text: text.to_owned(), first_row: row, last_row: row, rows: 1 });
        }
    }

    /// Adds a note that quotes text from the file. Once there are too many distinct notes, it adds
    /// `generic_text` instead.
    pub fn add_specific(&self, row: u64, text: &str, generic_text: &str) {
        let has_room = {
            let notes = self.0.lock();
            notes.len() < MAX_SPECIFIC_NOTES || notes.iter().any(|note| note.text == text)
        };
        self.add(row, if has_room { text } else { generic_text });
    }

    /// Returns each note as a sentence that names its first row and counts the others.
    pub fn sentences(&self) -> Vec<String> {
        let sentence = |Note { text, first_row, rows, .. }: &Note| match rows {
            1 => format!("{text} (row {first_row})."),
            _ => format!("{text} (row {first_row} and {} more).", rows - 1),
        };
        self.0.lock().iter().map(sentence).collect()
    }
}
