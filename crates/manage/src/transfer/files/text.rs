//! Decodes a file to UTF-8 and normalizes its line endings, so that the readers of all formats
//! count lines alike.

use std::io::{self, Read, Seek};
use std::mem;

use encoding_rs::UTF_8;
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::{ReadOptions, needs_option, unreadable};
use crate::Refusal;

/// A reader that yields a file as UTF-8 without a byte-order mark, in which every line, including
/// the last, ends in a line feed.
pub(super) struct Text<'a> {
    decoded: Box<dyn Read + 'a>,
    /// Whether the previous byte was a carriage return, in which case a line feed after it is
    /// dropped.
    follows_carriage_return: bool,
    /// Whether a caller has tried to read past the end of the text.
    pub is_exhausted: bool,
}

impl<'a> Text<'a> {
    /// Starts reading the file from its beginning. A byte-order mark overrides the encoding in
    /// `options`.
    pub fn open(file: &'a mut (impl Read + Seek), options: &ReadOptions) -> Result<Self, Refusal> {
        file.rewind().map_err(unreadable)?;
        // UTF-8 is passed through undecoded, so that an invalid byte causes an error later instead
        // of being silently replaced here.
        let decoded = DecodeReaderBytesBuilder::new()
            .encoding(options.encoding.filter(|&encoding| encoding != UTF_8))
            .utf8_passthru(true)
            .bom_override(true)
            .strip_bom(true)
            .build(file);
        Ok(Self {
            decoded: Box::new(decoded.chain(&b"\n"[..])),
            follows_carriage_return: false,
            is_exhausted: false,
        })
    }
}

impl Read for Text<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut kept = 0;
        while kept == 0 && !self.is_exhausted && !buffer.is_empty() {
            let count = self.decoded.read(buffer)?;
            self.is_exhausted = count == 0;
            for index in 0..count {
                let byte = buffer[index];
                if !(mem::replace(&mut self.follows_carriage_return, byte == b'\r')
                    && byte == b'\n')
                {
                    buffer[kept] = if byte == b'\r' { b'\n' } else { byte };
                    kept += 1;
                }
            }
        }
        Ok(kept)
    }
}

pub(super) fn not_utf8(line: u64) -> Refusal {
    let detail = format!(
        "Line {line} is not UTF-8. Save the file as UTF-8, or set `encoding` to the one that it has, \
         such as windows-1252."
    );
    needs_option("encoding", detail)
}
