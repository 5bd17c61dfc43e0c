//! Takedowns. An admin sees what one would block before it is made.

use actix_web::web;
use askama::Template;
use manage::{Actor, Paging, Progress, TakedownRequest};
use serde::Deserialize;
use shortener_core::{Takedown, TakedownTarget};
use thousands::Separable;

use super::links::LinkView;
use super::once::changed_nothing;
use super::paths::{given, with_query};
use super::{FormError, Notice, Viewer};
use crate::Result;

#[derive(Template)]
#[template(path = "takedowns/list.html")]
struct Page<'a> {
    viewer: &'a Viewer,
    takedowns: Vec<Takedown>,
    next: Option<String>,
    form: &'a Form,
    form_error: &'a FormError,
}

#[derive(Template)]
#[template(path = "takedowns/preview.html")]
struct PreviewPage<'a> {
    viewer: &'a Viewer,
    form: &'a Form,
    count: usize,
    is_complete: bool,
    sample: Vec<LinkView>,
    excepted: Vec<LinkView>,
    standing: Option<Takedown>,
}

/// Other pages fill it in by the address.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Form {
    host: String,
    owner: String,
    reason: String,
    block_excepted: Vec<String>,
    is_confirmed: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Query {
    cursor: String,
}

pub(super) async fn show(viewer: Viewer) -> Result {
    page(&viewer, &viewer.actor()?, &viewer.query()?, &FormError::default()).await
}

pub(super) async fn create(viewer: Viewer, payload: web::Payload) -> Result {
    let (actor, form) = (viewer.actor()?, viewer.form::<Form>(payload).await?);
    match preview_or_take_down(&viewer, &actor, &form).await {
        Err(problem) => page(&viewer, &actor, &form, &FormError::of(problem)).await,
        done => done,
    }
}

pub(super) async fn lift(viewer: Viewer, id: web::Path<String>) -> Result {
    let notice = match viewer.service.moderation.lift_takedown(&viewer.actor()?, &id).await? {
        Progress::Done => Notice::Lifted,
        Progress::UnderWay => Notice::UnderWay,
    };
    Ok(viewer.done(notice, "/takedowns").finish())
}

async fn preview_or_take_down(viewer: &Viewer, actor: &Actor, form: &Form) -> Result {
    let wanted = TakedownRequest {
        host: given(&form.host),
        owner: given(&form.owner),
        reason: given(&form.reason),
        block_excepted: form.block_excepted.clone(),
    };
    if form.is_confirmed {
        let (takedown, is_new) = viewer.service.moderation.take_down(actor, &wanted).await?;
        let notice = match (takedown.is_under_way, is_new) {
            (true, _) => Notice::UnderWay,
            (false, true) => Notice::TakenDown,
            (false, false) => Notice::Saved,
        };
        return Ok(viewer.done(notice, "/takedowns").finish());
    }
    let run = viewer.service.moderation.try_takedown(actor, &wanted).await?;
    let sample = LinkView::all(run.sample, viewer);
    Ok(changed_nothing(viewer.show(&PreviewPage {
        viewer,
        form,
        count: run.links,
        is_complete: run.is_complete,
        sample,
        excepted: LinkView::all(run.excepted, viewer),
        standing: run.standing,
    })))
}

async fn page(viewer: &Viewer, actor: &Actor, form: &Form, form_error: &FormError) -> Result {
    let paging = Paging { limit: None, cursor: given(&viewer.query::<Query>()?.cursor) };
    let (takedowns, next) =
        viewer.service.moderation.takedowns(actor, &paging).await?.into_parts(|one| one);
    let next = next.map(|cursor| with_query("/takedowns", &[("cursor", &cursor)]));
    Ok(form_error.mark(viewer.show(&Page { viewer, takedowns, next, form, form_error })))
}
