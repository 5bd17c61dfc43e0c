//! Finds the host and code of each short link in a row. They may have columns of their own, or be
//! parts of a short URL.

use percent_encoding::percent_decode_str;

use super::cells::Cells;
use super::field::Field;
use super::values;
use crate::{Reason, Refusal};

/// How many custom links one row may have. The limit exists because each gets a copy of the row's
/// data.
const MAX_CUSTOM_LINKS: usize = 10;

/// The address that a link had before the import, as far as the file gives it.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(super) struct ShortLink {
    pub host: Option<String>,
    pub code: Option<String>,
    /// Whether the file says that the link is on the default domain, by having a domain column that
    /// names none in this row.
    pub is_on_default_domain: bool,
}

/// Returns the row's short links, of which there is at least one. If there are several, the last is
/// the custom one that its owner chose. `base_path` is the path of this service's base URL, which
/// is not part of a code.
pub(super) fn from_row(cells: Cells<'_>, base_path: &str) -> Result<Vec<ShortLink>, Refusal> {
    let mut main =
        cells.get(Field::ShortUrl).map(|text| parse(text, base_path)).unwrap_or_default();
    if let Some(code) = cells.get(Field::Code).map(|code| code.trim_matches('/')) {
        // The code must agree with the short URL, because a spreadsheet turns the code 007 into 7
        // but leaves the URL as it was.
        if let Some(path) =
            main.code.filter(|path| !format!("/{path}").ends_with(&format!("/{code}")))
        {
            let detail = format!(
                "is '{code:.40}', but the short link ends in '{path:.40}'; correct one, or name the right one with `column`"
            );
            return Err(Reason::InvalidAlias.at("code", detail));
        }
        main.code = Some(code.to_owned());
    }
    // Shlink writes `DEFAULT` for a link that has no domain of its own.
    let domain = cells.non_null(Field::Domain).filter(|domain| *domain != "DEFAULT");
    main.host = domain.map(|domain| bare_host(domain).to_owned()).or(main.host);
    main.is_on_default_domain = domain.is_none() && cells.layout.has(Field::Domain);

    let mut links = vec![main.clone()];
    let custom_urls = cells.non_null(Field::CustomUrl).map(values::parse_list).unwrap_or_default();
    if custom_urls.len() > MAX_CUSTOM_LINKS {
        return Err(Reason::InvalidField
            .at("custom_url", format!("has more than {MAX_CUSTOM_LINKS} links")));
    }
    for text in custom_urls {
        let custom = match parse(&text, base_path) {
            ShortLink { host: None, code, .. } => ShortLink { code, ..main.clone() },
            with_host => with_host,
        };
        links.retain(|link| {
            link.code.is_some() && (&link.host, &link.code) != (&custom.host, &custom.code)
        });
        links.push(custom);
    }
    Ok(links)
}

/// Splits a short URL into its host and code. Text that does not start with a scheme or a host name
/// is taken as a code alone.
fn parse(text: &str, base_path: &str) -> ShortLink {
    let (has_scheme, rest) = text.split_once("://").map_or((false, text), |(_, rest)| (true, rest));
    let (host, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let has_host_name = bare_host(host)
        .rsplit_once('.')
        .is_some_and(|(_, last)| last.starts_with(char::is_alphabetic));
    if !(has_scheme || has_host_name && !path.is_empty()) {
        return ShortLink { code: Some(text.trim_matches('/').to_owned()), ..ShortLink::default() };
    }
    let path = path.split(['?', '#']).next().unwrap_or_default();
    let path = path
        .strip_prefix(base_path)
        .filter(|rest| rest.starts_with('/'))
        .unwrap_or(path)
        .trim_matches('/');
    // A path that does not decode to UTF-8 is kept as it is. Its `%` then makes it an invalid code,
    // so the row is refused later.
    let code = percent_decode_str(path).decode_utf8().unwrap_or(path.into());
    ShortLink {
        host: Some(bare_host(host).to_owned()),
        code: Some(code.into_owned()),
        is_on_default_domain: false,
    }
}

/// Strips any scheme, port and path from a host.
fn bare_host(text: &str) -> &str {
    text.rsplit("://").next().and_then(|rest| rest.split([':', '/']).next()).unwrap_or(text)
}
