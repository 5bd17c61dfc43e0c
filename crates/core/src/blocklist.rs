//! The operator's list of hosts that no link may lead to.
//!
//! It is parsed from text: hosts separated by whitespace, commas or semicolons, or lines in the
//! format of `/etc/hosts`. A `#` starts a comment.

use std::collections::HashSet;
use std::net::IpAddr;
use std::str::FromStr;

use crate::{HostName, InvalidHost};

/// A set of blocked hosts. Each entry blocks its subdomains too.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Blocklist(HashSet<HostName>);

/// The first word of a blocklist that is not a valid host, and its line number.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: '{word:.80}' {cause}")]
pub struct InvalidBlocklist {
    line: usize,
    word: String,
    cause: InvalidHost,
}

impl Blocklist {
    /// Whether the list has this host, or a domain that it is a subdomain of.
    pub fn covers(&self, host: &HostName) -> bool {
        host.and_parents().any(|host| self.0.contains(host))
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }
}

impl FromStr for Blocklist {
    type Err = InvalidBlocklist;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let lines = text.trim_start_matches('\u{feff}').lines().flat_map(|line| line.split('\r'));
        let words = (1..).zip(lines).flat_map(|(at, line)| hosts(line).map(move |word| (at, word)));
        let parse = |(line, word): (usize, &str)| {
            let invalid = |cause| InvalidBlocklist { line, word: word.to_owned(), cause };
            HostName::with_subdomains(word).map_err(invalid)
        };
        words.map(parse).collect::<Result<_, _>>().map(Self)
    }
}

/// The words on one line that should be hosts.
fn hosts(line: &str) -> impl Iterator<Item = &str> {
    let is_separator = |c: char| c.is_whitespace() || matches!(c, ',' | ';' | '"');
    let line = line.split('#').next().unwrap_or_default();
    let words: Vec<_> = line.split(is_separator).filter(|word| !word.is_empty()).collect();
    // In an `/etc/hosts` line, skip the address, which is only what the names resolve to, and any
    // name without a dot, which is the machine's own.
    let is_hosts_format =
        matches!(words[..], [one, two, ..] if is_ip_address(one) && !is_ip_address(two));
    let words = words.into_iter().skip(is_hosts_format.into());
    words.filter(move |word| !is_hosts_format || word.contains('.'))
}

/// Whether a word is an IP address, with or without an IPv6 zone such as `%lo0`.
fn is_ip_address(word: &str) -> bool {
    word.split('%').next().is_some_and(|address| address.parse::<IpAddr>().is_ok())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::Destination;
    use crate::property_testing::{awkward_text, seeded};

    #[test]
    fn a_list_as_people_save_it_equals_a_clean_one() {
        let clean: Blocklist = "bad.example\nxn--bcher-kva.example".parse().unwrap();
        for text in [
            "\u{feff}BAD.example\r\n\r\n  Bücher.example.  \r\n",
            "# Ours\r*.bad.example # since May\r.bücher.example",
            "\"bad.example\",\"bücher.example\";",
            "127.0.0.1 localhost\nfe80::1%lo0 ip6-localhost\n0.0.0.0\tbad.example bücher.example",
        ] {
            assert_eq!(text.parse().as_ref(), Ok(&clean), "{text}");
        }
    }

    #[test]
    fn an_entry_that_could_block_too_much_is_refused_with_its_line_number() {
        let error = |text: &str| text.parse::<Blocklist>().unwrap_err().to_string();
        assert!(error("Host\nbad.example").starts_with("line 1: 'Host' has no dot"));
        assert!(error("a.example\n\nhttps://b.example/c").starts_with("line 3: 'https://b"));
    }

    #[test]
    fn an_entry_covers_its_subdomains_in_every_spelling_and_nothing_else() {
        let list: Blocklist = "bad.example\n192.0.2.1, 192.0.2.2\n*.zip".parse().unwrap();
        let covers = |url| list.covers(&HostName::of(&Destination::parse(url).unwrap()).unwrap());
        for url in [
            "https://bad.example",
            "http://a.b.BAD.example.:8080/",
            "https://%62ad。example",
            "https://a!b.bad.example",
            "app://Bad.Example/",
            "http://0xc0.0.2.1",
            "files.zip",
        ] {
            assert!(covers(url), "{url}");
        }
        for url in ["notbad.example", "bad.example.org", "a.example/bad.example", "192.0.2.11"] {
            assert!(!covers(url), "{url}");
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_comment_changes_nothing(comment in awkward_text()) {
            let text = format!("bad.example #{}", comment.replace(['\n', '\r'], ""));
            prop_assert_eq!(text.parse::<Blocklist>(), "bad.example".parse());
        }
    }
}
