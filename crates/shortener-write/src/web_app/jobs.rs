//! The page on which an admin sees the unfinished jobs.

use askama::Template;
use manage::{JobReport, JobStatus, Paging};
use serde::Deserialize;
use thousands::Separable;

use super::Viewer;
use super::paths::{non_blank, with_query};
use crate::Result;

#[derive(Template)]
#[template(path = "jobs.html")]
struct Page<'a> {
    viewer: &'a Viewer,
    reports: Vec<JobReport>,
    next: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Query {
    cursor: String,
}

pub(super) async fn show(viewer: Viewer) -> Result {
    let paging = Paging { limit: None, cursor: non_blank(&viewer.query::<Query>()?.cursor) };
    let page = viewer.service.jobs.list(&viewer.actor()?, &paging).await?;
    let (reports, next) = page.into_parts(|report| report);
    let next = next.map(|cursor| with_query("/jobs", &[("cursor", &cursor)]));
    Ok(viewer.render(&Page { viewer: &viewer, reports, next }))
}
