//! The stored ("packed") form of click counts: one byte for the format version, then the value
//! serialised with `postcard`.
//!
//! Postcard stores no field names, so any change to the fields of the counts needs a new format
//! version, and [`unpack`] must go on reading the old ones. Ship a release that reads the new
//! format before one that writes it.

use serde::{Deserialize, Serialize};

/// The format version that this release writes, as the first byte of every packed value.
pub const FORMAT: u8 = 1;

/// Why stored click counts cannot be read.
#[derive(Debug, thiserror::Error)]
pub enum UnpackError {
    #[error("clicks in a format that this release does not know")]
    UnknownFormat,
    #[error("damaged clicks")]
    Damaged(#[from] postcard::Error),
}

/// Serialises a batch, or one hour's counts, for storage.
pub fn pack(counts: &(impl Serialize + ?Sized)) -> Vec<u8> {
    postcard::to_extend(counts, vec![FORMAT]).expect("click counts are plain data")
}

/// Deserialises what [`pack`] wrote.
pub fn unpack<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T, UnpackError> {
    match bytes {
        [FORMAT, rest @ ..] => Ok(postcard::from_bytes(rest)?),
        _ => Err(UnpackError::UnknownFormat),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::clicks::{Click, ClickedLink, Country, LinkCounts, Referrer};
    use crate::property_testing::seeded;
    use crate::{Agent, Browser, Code, Device, LinkId, LinkKey, Os, Software, UserId};

    const STORED: &[u8] = b"\x01\x01\x0e\x01\x02\x00\x04menu\x02\x80\xd8\xd8\xfc\xbe\xdc\xb1\x06\
        \x01\xd2\xfc\x3c\x00\x00\x02\x00\x00\x00\x01\x00\
        \x01\x0bexample.org\x02\x01\x02ES\x02\x01\x06Safari\x02\x01\x03ios\x02\x01\x06mobile\x02";

    #[test]
    fn the_format_is_the_one_that_other_releases_read() {
        let software = Software {
            browser: Some(Browser::Safari),
            os: Some(Os::Ios),
            device: Some(Device::Mobile),
        };
        let person = Click {
            at: "2026-12-25T09:30:00Z".parse().unwrap(),
            agent: Agent::Person(software),
            referrer: Referrer::of(b"https://example.org/"),
            country: Country::of(b"ES"),
        };
        let bot = Click { agent: Agent::Bot, ..person.clone() };
        let link = ClickedLink { id: LinkId(7), owner: Some(UserId::ADMIN) };
        let key = LinkKey::on_default_domain(Code::alias("menu").unwrap());
        let batch = vec![LinkCounts::of(link, key, [person.clone(), bot, person])];

        assert_eq!(pack(&batch).escape_ascii().to_string(), STORED.escape_ascii().to_string());
        assert_eq!(unpack::<Vec<LinkCounts>>(STORED).unwrap(), batch);
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_batch_that_is_cut_short_is_refused(length in 0..STORED.len()) {
            prop_assert!(unpack::<Vec<LinkCounts>>(&STORED[..length]).is_err());
        }
    }
}
