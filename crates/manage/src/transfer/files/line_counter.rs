//! Counts the lines that a parser has read, and stops the parser in a row that is too long to hold
//! in memory.

use std::cell::Cell;
use std::io::{self, Read};

/// The size limit of one row. Once parsed, a row can take thirty times its size in memory.
pub(super) const MAX_ROW_BYTES: usize = 2 << 20;

/// The current line number and the size of the current row. It uses `Cell`s so that it can be read
/// and reset while a parser owns the [`CountingReader`] that updates it.
#[derive(Debug, Default)]
pub(super) struct LineCounter {
    line_ends: Cell<u64>,
    bytes_in_row: Cell<usize>,
}

impl LineCounter {
    /// Wraps a reader so that all that is read from it is counted here.
    pub fn wrap<R>(&self, inner: R) -> CountingReader<'_, R> {
        CountingReader { inner, counter: self }
    }

    /// Returns the current line number, from 1. It is exact only for a parser that reads one byte
    /// at a time, as `serde_json` does.
    pub fn line(&self) -> u64 {
        self.line_ends.get() + 1
    }

    /// Sets the current line number, and starts a new row.
    pub fn start_line(&self, line: u64) {
        self.line_ends.set(line - 1);
        self.start_row();
    }

    /// Resets the count of bytes that is compared with [`MAX_ROW_BYTES`].
    pub fn start_row(&self) {
        self.bytes_in_row.set(0);
    }
}

/// A reader that updates a [`LineCounter`], and fails once the current row exceeds
/// [`MAX_ROW_BYTES`].
pub(super) struct CountingReader<'a, R> {
    pub inner: R,
    counter: &'a LineCounter,
}

impl<R: Read> Read for CountingReader<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let LineCounter { line_ends, bytes_in_row } = self.counter;
        if bytes_in_row.get() > MAX_ROW_BYTES {
            let cause = format!(
                "by line {}, one row has over 2 MiB; is a quote left open?",
                self.counter.line()
            );
            return Err(io::Error::other(cause));
        }
        let count = self.inner.read(buffer)?;
        bytes_in_row.update(|bytes| bytes + count);
        line_ends.update(|ends| {
            ends + buffer[..count].iter().map(|&byte| u64::from(byte == b'\n')).sum::<u64>()
        });
        Ok(count)
    }
}
