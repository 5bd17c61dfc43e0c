//! What an import did that its user may not expect. It is said once, however many rows it concerns.

use std::sync::Arc;

use parking_lot::Mutex;

/// A note may name a host, and a file may have any number of those.
const MOST: usize = 50;

#[derive(Debug, Clone, Default)]
pub(crate) struct Notes(Arc<Mutex<Vec<Note>>>);

#[derive(Debug)]
struct Note {
    text: String,
    first_row: u64,
    last_row: u64,
    rows: u64,
}

impl Notes {
    pub fn add(&self, row: u64, text: &str) {
        let mut notes = self.0.lock();
        if let Some(note) = notes.iter_mut().find(|note| note.text == text) {
            note.rows += u64::from(note.last_row != row);
            note.last_row = row;
        } else {
            notes.push(Note { text: text.to_owned(), first_row: row, last_row: row, rows: 1 });
        }
    }

    /// For a note that has a user's text in it. Once there are many, `in_general` stands for the rest.
    pub fn add_particular(&self, row: u64, text: &str, in_general: &str) {
        let has_room = {
            let notes = self.0.lock();
            notes.len() < MOST || notes.iter().any(|note| note.text == text)
        };
        self.add(row, if has_room { text } else { in_general });
    }

    pub fn sentences(&self) -> Vec<String> {
        let sentence = |Note { text, first_row, rows, .. }: &Note| match rows {
            1 => format!("{text} (row {first_row})."),
            _ => format!("{text} (row {first_row} and {} more).", rows - 1),
        };
        self.0.lock().iter().map(sentence).collect()
    }
}
