//! Our own exports. Both formats have every field, and an import reads both.

use jiff::Timestamp;
use serde::Serializer;
use serde_json::{Value, json};
use shortener_core::{Link, PasswordHash, Site, named_enum};

use super::headings::Field;
use super::{formulas, values};

named_enum! {
    #[derive(Default)]
    pub enum ExportFormat {
        #[default]
        Csv = "csv",
        JsonLines = "jsonl",
    }
}

const INFALLIBLE: &str = "a Vec takes any bytes";

type Column = (Field, fn(&Link, &Site) -> Value);

const COLUMNS: [Column; 23] = [
    (Field::Code, |link, _| json!(link.key.code)),
    (Field::ShortUrl, |link, site| json!(site.short_url(&link.key))),
    (Field::Url, |link, _| json!(link.url)),
    (Field::Domain, |link, _| json!(link.key.domain.name())),
    (Field::Title, |link, _| json!(link.title)),
    (Field::Tags, |link, _| json!(link.tags)),
    (Field::ExternalId, |link, _| json!(link.external_id)),
    (Field::Owner, |link, _| json!(link.owner.as_ref().map(|owner| &owner.name))),
    (Field::Status, |link, _| json!(link.standing(Timestamp::now()))),
    (Field::Clicks, |link, _| json!(link.clicks)),
    (Field::CreatedAt, |link, _| json!(link.created_at)),
    (Field::UpdatedAt, |link, _| json!(link.updated_at)),
    (Field::LastClickedAt, |link, _| json!(link.last_clicked_at)),
    (Field::RedirectStatus, |link, _| json!(link.options.redirect_status)),
    (Field::StartsAt, |link, _| json!(link.options.starts_at)),
    (Field::ExpiresAt, |link, _| json!(link.options.expires_at)),
    (Field::MaxVisits, |link, _| json!(link.options.max_visits)),
    (Field::VisitsUsed, |link, _| json!(link.visits)),
    (Field::ForwardQuery, |link, _| json!(link.options.forward_query)),
    (Field::Rules, |link, _| json!(link.options.rules)),
    // If the hash is dropped from a file, this keeps the link from arriving open.
    (Field::HasPassword, |link, _| json!(link.options.password.is_some())),
    (Field::PasswordHash, |link, _| {
        json!(link.options.password.as_ref().map(PasswordHash::expose))
    }),
    (Field::IsAlias, |link, _| json!(link.is_alias)),
];

impl ExportFormat {
    pub fn media_type(self) -> &'static str {
        match self {
            Self::Csv => "text/csv; charset=utf-8",
            Self::JsonLines => "application/x-ndjson",
        }
    }

    /// What comes before the first link.
    pub(crate) fn head(self) -> Vec<u8> {
        match self {
            Self::Csv => {
                format!("{}\n", COLUMNS.map(|(field, _)| field.as_str()).join(",")).into_bytes()
            }
            Self::JsonLines => Vec::new(),
        }
    }

    pub(crate) fn write(self, links: &[Link], site: &Site, file: &mut Vec<u8>) {
        match self {
            Self::Csv => {
                let row = |link| COLUMNS.map(|(field, value)| cell(field, value(link, site)));
                write_csv(links.iter().map(row), file);
            }
            Self::JsonLines => {
                for link in links {
                    let fields = COLUMNS.iter().map(|(field, value)| (field, value(link, site)));
                    serde_json::Serializer::new(&mut *file).collect_map(fields).expect(INFALLIBLE);
                    file.push(b'\n');
                }
            }
        }
    }
}

/// Text is always quoted, since a spreadsheet may also split it at a semicolon.
pub fn write_csv<const N: usize>(rows: impl IntoIterator<Item = [String; N]>, file: &mut Vec<u8>) {
    let mut writer =
        csv::WriterBuilder::new().quote_style(csv::QuoteStyle::NonNumeric).from_writer(file);
    for row in rows {
        writer
            .write_record(row.iter().map(|text| formulas::guard(text).into_owned()))
            .expect(INFALLIBLE);
    }
    writer.flush().expect(INFALLIBLE);
}

fn cell(field: Field, value: Value) -> String {
    match value {
        Value::Array(tags) if field == Field::Tags => values::spell_list(
            &tags.iter().filter_map(Value::as_str).map(str::to_owned).collect::<Vec<_>>(),
        ),
        other => super::json::cell(other).into_owned(),
    }
}
