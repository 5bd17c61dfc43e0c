//! The code and the host that a row gives its link, each in a column of its own or in a short URL.

use percent_encoding::percent_decode_str;

use super::cells::Cells;
use super::headings::Field;
use super::values;
use crate::{Reason, Refusal};

/// In one row. Each gets a copy of it.
const MOST_CUSTOM: usize = 10;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(super) struct ShortLink {
    pub host: Option<String>,
    pub code: Option<String>,
    /// Whether the file itself says so, by a column of domains that is empty here.
    pub is_on_default_domain: bool,
}

/// At least one. If there are more, the last is the one that its owner chose.
pub(super) fn of(cells: Cells<'_>, base_path: &str) -> Result<Vec<ShortLink>, Refusal> {
    let mut usual =
        cells.get(Field::ShortUrl).map(|text| split(text, base_path)).unwrap_or_default();
    if let Some(code) = cells.get(Field::Code).map(|code| code.trim_matches('/')) {
        // A spreadsheet turns the code 007 into 7, and leaves the short URL as it was.
        if let Some(path) =
            usual.code.filter(|path| !format!("/{path}").ends_with(&format!("/{code}")))
        {
            let complaint = format!(
                "is '{code:.40}', but the short link ends in '{path:.40}'; mend one, or name the right one with `column`"
            );
            return Err(Reason::InvalidAlias.at("code", complaint));
        }
        usual.code = Some(code.to_owned());
    }
    // Shlink's word for none.
    let domain = cells.text(Field::Domain).filter(|domain| *domain != "DEFAULT");
    usual.host = domain.map(|domain| bare_host(domain).to_owned()).or(usual.host);
    usual.is_on_default_domain = domain.is_none() && cells.layout.has(Field::Domain);

    let mut links = vec![usual.clone()];
    let customs = cells.text(Field::CustomUrl).map(values::list).unwrap_or_default();
    if customs.len() > MOST_CUSTOM {
        return Err(
            Reason::InvalidField.at("custom_url", format!("has more than {MOST_CUSTOM} links"))
        );
    }
    for text in customs {
        let custom = match split(&text, base_path) {
            ShortLink { host: None, code, .. } => ShortLink { code, ..usual.clone() },
            whole => whole,
        };
        links.retain(|link| {
            link.code.is_some() && (&link.host, &link.code) != (&custom.host, &custom.code)
        });
        links.push(custom);
    }
    Ok(links)
}

fn split(text: &str, base_path: &str) -> ShortLink {
    let (has_scheme, rest) = text.split_once("://").map_or((false, text), |(_, rest)| (true, rest));
    let (host, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let is_named = bare_host(host)
        .rsplit_once('.')
        .is_some_and(|(_, last)| last.starts_with(char::is_alphabetic));
    if !(has_scheme || is_named && !path.is_empty()) {
        return ShortLink { code: Some(text.trim_matches('/').to_owned()), ..ShortLink::default() };
    }
    let path = path.split(['?', '#']).next().unwrap_or_default();
    let path = path
        .strip_prefix(base_path)
        .filter(|rest| rest.starts_with('/'))
        .unwrap_or(path)
        .trim_matches('/');
    // Left as it is, its % is refused.
    let code = percent_decode_str(path).decode_utf8().unwrap_or(path.into());
    ShortLink {
        host: Some(bare_host(host).to_owned()),
        code: Some(code.into_owned()),
        is_on_default_domain: false,
    }
}

fn bare_host(text: &str) -> &str {
    text.rsplit("://").next().and_then(|rest| rest.split([':', '/']).next()).unwrap_or(text)
}
