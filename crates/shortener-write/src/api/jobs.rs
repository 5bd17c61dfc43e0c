//! `/api/jobs`, which shows admins the background jobs that are not finished.

use actix_web::{HttpRequest, HttpResponse, web};
use jiff::Timestamp;
use manage::JobReport;
use serde::Serialize;
use utoipa::ToSchema;

use crate::extractors::Authenticated;
use crate::input::PageQuery;
use crate::{Result, Service};

/// A change to many links that is not finished yet.
#[derive(Debug, Serialize, ToSchema)]
#[schema(as = Job)]
pub(super) struct JobReply {
    id: i64,
    /// `takedown`, `lift_takedown`, `rename_tag`, `delete_tag` or `transfer_links`. Later releases may add values.
    #[schema(example = "takedown")]
    kind: String,
    /// What it does, for a person to read.
    description: String,
    /// `running`, `waiting` for its second pass, `retrying` after a failure, or `stuck`.
    #[schema(example = "running")]
    status: &'static str,
    /// How many links it has changed so far.
    links: u64,
    /// How often its current step has been begun.
    attempts: u32,
    /// Why that step last failed.
    #[schema(required)]
    last_error: Option<String>,
    /// Null if an earlier release began it.
    #[schema(required, value_type = Option<String>, format = DateTime)]
    created_at: Option<Timestamp>,
    /// When a write node may next work on it.
    #[schema(value_type = String, format = DateTime)]
    next_attempt_at: Timestamp,
}

impl From<JobReport> for JobReply {
    fn from(report: JobReport) -> Self {
        Self {
            id: report.job.id.0,
            kind: report.kind().to_owned(),
            description: report.description(),
            status: report.status.into(),
            links: report.job.links,
            attempts: report.job.attempts,
            last_error: report.job.last_error,
            created_at: report.job.created_at,
            next_attempt_at: report.job.due_at,
        }
    }
}

/// A page of unfinished jobs.
#[derive(Debug, Serialize, ToSchema)]
pub(super) struct JobPage {
    jobs: Vec<JobReply>,
    #[schema(required)]
    next_cursor: Option<String>,
}

/// List jobs
///
/// For admins. A job is listed until it is finished. The newest come first.
#[utoipa::path(
    get,
    path = "/api/jobs",
    tag = "Jobs",
    operation_id = "list_jobs",
    params(PageQuery),
    responses((status = 200, description = "A page of jobs", body = JobPage)),
)]
pub(super) async fn list(
    service: web::Data<Service>,
    Authenticated(actor): Authenticated,
    request: HttpRequest,
) -> Result {
    let page = service.jobs.list(&actor, &PageQuery::of(&request)?).await?;
    let (jobs, next_cursor) = page.into_parts(JobReply::from);
    Ok(HttpResponse::Ok().json(JobPage { jobs, next_cursor }))
}
