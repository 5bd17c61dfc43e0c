//! Counts the lines that a parser has read, and stops it within a row that is too long to hold.

use std::cell::Cell;
use std::io::{self, Read};

/// Parsed, a row can take thirty times its size.
pub(super) const LONGEST_ROW: usize = 2 << 20;

#[derive(Debug, Default)]
pub(super) struct Meter {
    line_ends: Cell<u64>,
    bytes_in_row: Cell<usize>,
}

impl Meter {
    pub fn on<R>(&self, text: R) -> Metered<'_, R> {
        Metered { text, meter: self }
    }

    /// Exact for a parser that asks for one byte at a time, as serde_json does.
    pub fn line(&self) -> u64 {
        self.line_ends.get() + 1
    }

    pub fn start_line(&self, line: u64) {
        self.line_ends.set(line - 1);
        self.start_row();
    }

    pub fn start_row(&self) {
        self.bytes_in_row.set(0);
    }
}

pub(super) struct Metered<'a, R> {
    pub text: R,
    meter: &'a Meter,
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Meter { line_ends, bytes_in_row } = self.meter;
        if bytes_in_row.get() > LONGEST_ROW {
            let cause = format!(
                "by line {}, one row has over 2 MiB; is a quote left open?",
                self.meter.line()
            );
            return Err(io::Error::other(cause));
        }
        let count = self.text.read(buffer)?;
        bytes_in_row.update(|bytes| bytes + count);
        line_ends.update(|ends| {
            ends + buffer[..count].iter().map(|&byte| u64::from(byte == b'\n')).sum::<u64>()
        });
        Ok(count)
    }
}
