//! A file as UTF-8 in which every line ends in a line feed, so that all readers count lines alike.

use std::io::{self, Read, Seek};
use std::mem;

use encoding_rs::UTF_8;
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::{Reading, unreadable, unsettled};
use crate::Refusal;

pub(super) struct Text<'a> {
    decoded: Box<dyn Read + 'a>,
    follows_return: bool,
    /// Whether a reader has asked for more than there is.
    pub is_exhausted: bool,
}

impl<'a> Text<'a> {
    pub fn open(file: &'a mut (impl Read + Seek), reading: &Reading) -> Result<Self, Refusal> {
        file.rewind().map_err(unreadable)?;
        // UTF-8 is passed through, so that a wrong byte is refused later and not replaced here.
        let decoded = DecodeReaderBytesBuilder::new()
            .encoding(reading.encoding.filter(|&encoding| encoding != UTF_8))
            .utf8_passthru(true)
            .bom_override(true)
            .strip_bom(true)
            .build(file);
        Ok(Self {
            decoded: Box::new(decoded.chain(&b"\n"[..])),
            follows_return: false,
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
            for at in 0..count {
                let byte = buffer[at];
                if !(mem::replace(&mut self.follows_return, byte == b'\r') && byte == b'\n') {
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
    unsettled("encoding", detail)
}
