//! Importing a file. No node keeps it between the preview and the import, so it is sent for each.

use actix_web::web::{self, Bytes};
use askama::Template;
use manage::{FileOptions, ImportRequest, Reason, RowOutcome, RowResult, write_csv};
use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use shortener_core::{Digest, Link};
use thousands::Separable;

use crate::transfer::{self, ImportReport};
use crate::web_app::form_error::in_words;
use crate::web_app::paths::given;
use crate::web_app::{FormError, Viewer};
use crate::{Result, input};

/// Rows of each kind on the page.
const SHOWN: usize = 10;
const SHOWN_FAILURES: usize = 100;

#[derive(Default, Debug)]
struct Form {
    owner: String,
    tag: String,
    format: String,
    encoding: String,
    date_order: String,
    tz: String,
    /// With commas between.
    column: String,
    /// With commas between.
    map_host: String,
    sheet: String,
}

#[derive(Template)]
#[template(path = "links/import.html")]
struct Page<'a> {
    viewer: &'a Viewer,
    form: &'a Form,
    form_error: &'a FormError,
    outcome: Option<Outcome>,
}

struct Outcome {
    report: ImportReport,
    /// The first new links, each with whether its code is its own.
    sample: Vec<(Link, bool)>,
    /// In a preview, what the button that imports sends back.
    seal: Option<String>,
}

pub(in crate::web_app) async fn show(viewer: Viewer) -> Result {
    viewer.actor()?;
    Ok(viewer.show(&Page {
        viewer: &viewer,
        form: &Form::default(),
        form_error: &FormError::default(),
        outcome: None,
    }))
}

pub(in crate::web_app) async fn receive(viewer: Viewer, payload: web::Payload) -> Result {
    viewer.actor()?;
    let mut form = Form::default();
    let (outcome, form_error) = match import(&viewer, payload, &mut form).await {
        Ok(outcome) => (Some(outcome), FormError::default()),
        Err(problem) => (None, FormError::of(problem)),
    };
    Ok(form_error.mark(viewer.show(&Page {
        viewer: &viewer,
        form: &form,
        form_error: &form_error,
        outcome,
    })))
}

async fn import(viewer: &Viewer, payload: web::Payload, form: &mut Form) -> Result<Outcome> {
    let _permit = viewer.gate().import_permit()?;
    let parts = input::upload(&viewer.request, payload).await?;
    let part = |wanted| {
        parts
            .iter()
            .find(|(name, _)| name == wanted)
            .map_or(Bytes::new(), |(_, bytes)| bytes.clone())
    };
    let [owner, tag, format, encoding, date_order, tz, column, map_host, sheet, sent_seal] = [
        "owner",
        "tag",
        "format",
        "encoding",
        "date_order",
        "tz",
        "column",
        "map_host",
        "sheet",
        "seal",
    ]
    .map(|name| String::from_utf8_lossy(&part(name)).into_owned());
    *form = Form { owner, tag, format, encoding, date_order, tz, column, map_host, sheet };
    let file = part("file");
    if file.is_empty() {
        return Err(Reason::InvalidField.because("Choose a file that has links in it.").into());
    }

    // Only the file and the options that were previewed are imported. Any others get a preview of their own.
    let seal = hex::encode(Digest::of(format!("{:?}{form:?}", Digest::of(&file))).0);
    let (request, mut sample) = (form.request(viewer.zone_name(), sent_seal != seal), Vec::new());
    let watch = |outcome: &RowOutcome| match &outcome.result {
        RowResult::Created(link) if sample.len() < SHOWN => {
            sample.push((Link::clone(link), outcome.code.is_some()));
        }
        _ => {}
    };
    let report = transfer::import(&viewer.service, &viewer.actor()?, file, &request, watch).await?;
    Ok(Outcome { report, sample, seal: request.is_dry_run.then_some(seal) })
}

impl Form {
    fn request(&self, viewers_zone: &str, is_dry_run: bool) -> ImportRequest {
        let file = FileOptions {
            format: given(&self.format),
            encoding: given(&self.encoding),
            date_order: given(&self.date_order),
            zone: given(&self.tz).or_else(|| Some(viewers_zone.to_owned())),
            columns: pairs(&self.column),
            hosts: pairs(&self.map_host),
            sheet: given(&self.sheet),
        };
        ImportRequest { file, owner: given(&self.owner), tag: given(&self.tag), is_dry_run }
    }

    fn says_how_to_read(&self) -> bool {
        [
            &self.format,
            &self.encoding,
            &self.date_order,
            &self.tz,
            &self.column,
            &self.map_host,
            &self.sheet,
        ]
        .iter()
        .any(|value| !value.is_empty())
    }
}

/// Splits `a=b, c=d`. A heading may have commas of its own, so only one after an `=` separates.
fn pairs(text: &str) -> Vec<String> {
    let mut pairs: Vec<String> = Vec::new();
    for piece in text.split_inclusive(',') {
        match pairs.last_mut() {
            Some(open) if !open.contains('=') => open.push_str(piece),
            _ => pairs.push(piece.to_owned()),
        }
    }
    pairs.iter().filter_map(|pair| given(pair.trim_end_matches(','))).collect()
}

impl Outcome {
    /// A `data:` URL of each URL that had no code, with its short link.
    fn new_links_file(&self) -> String {
        let mut file = b"url,short_url\n".to_vec();
        write_csv(
            self.report
                .links
                .iter()
                .map(|link| [link.url.clone(), link.short_url.clone().unwrap_or_default()]),
            &mut file,
        );
        format!("data:text/csv,{}", percent_encode(&file, NON_ALPHANUMERIC))
    }
}
