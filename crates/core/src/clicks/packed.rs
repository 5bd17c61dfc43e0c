//! The stored ("packed") form of batches, segments and visitor sketches: one byte for the format version,
//! then the value serialised with `postcard`.
//!
//! Postcard stores no field names, so any change to the fields needs a new format version, and the old
//! one must stay readable: see `format_1`. A write node leaves a batch in a later format than its own for
//! the release that wrote it.

use serde::{Deserialize, Serialize};

/// The format version that this release writes, as the first byte of every packed value.
pub const FORMAT: u8 = 2;

/// Why stored clicks cannot be read.
#[derive(Debug, thiserror::Error)]
pub enum UnpackError {
    #[error("clicks in a format that this release does not know")]
    UnknownFormat,
    #[error("damaged clicks")]
    Damaged,
}

/// Serialises a value for storage.
pub fn pack(value: &(impl Serialize + ?Sized)) -> Vec<u8> {
    postcard::to_extend(value, vec![FORMAT]).expect("clicks are plain data")
}

/// Deserialises a value that must be in this format version.
pub(super) fn unpack<'a, T: Deserialize<'a>>(
    format: u8,
    bytes: &'a [u8],
) -> Result<T, UnpackError> {
    let rest = bytes.strip_prefix(&[format]).ok_or(UnpackError::UnknownFormat)?;
    postcard::from_bytes(rest).map_err(|_| UnpackError::Damaged)
}
