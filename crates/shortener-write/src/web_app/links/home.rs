//! The page where a URL is shortened.

use actix_web::{HttpResponse, web};
use askama::Template;
use manage::{Created, Filters, Paging};
use serde::Deserialize;
use shortener_core::{Digest, Tag, Title};

use super::LinkView;
use super::form::LinkForm;
use crate::Result;
use crate::web_app::{FormError, Viewer};

const RECENT: i64 = 5;

#[derive(Template)]
#[template(path = "links/home.html")]
struct Page<'a> {
    viewer: &'a Viewer,
    form: &'a LinkForm,
    form_error: &'a FormError,
    /// And whether it is new.
    made: Option<(LinkView, bool)>,
    recent: Vec<LinkView>,
    tags: Vec<Tag>,
}

/// What the bookmarklet sends.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Suggestion {
    url: String,
    title: String,
}

pub(in crate::web_app) async fn show(viewer: Viewer) -> Result {
    if !viewer.gate().allows_anonymous() {
        viewer.actor()?;
    }
    let mut form = LinkForm::blank(viewer.zone_name());
    let Suggestion { url, title } = viewer.query()?;
    (form.url, form.title) =
        (url, Title::fitted(&title).map(|title| title.to_string()).unwrap_or_default());
    Ok(page(&viewer, &form, &FormError::default(), None).await)
}

pub(in crate::web_app) async fn shorten(viewer: Viewer, payload: web::Payload) -> Result {
    if !viewer.gate().allows_anonymous() {
        viewer.actor()?;
    }
    let form: LinkForm = viewer.form(payload).await?;
    // Only a member's form has a zone. If their sign-in has ended, the link must not become nobody's.
    if !form.zone.is_empty() {
        viewer.actor()?;
    }
    Ok(match create(&viewer, &form).await {
        Ok(made) => {
            page(&viewer, &LinkForm::blank(viewer.zone_name()), &FormError::default(), Some(made))
                .await
        }
        Err(problem) => page(&viewer, &form, &FormError::of(problem), None).await,
    })
}

async fn create(viewer: &Viewer, form: &LinkForm) -> Result<Created> {
    let actor = viewer.actor().or_else(|_| viewer.gate().anonymous(&viewer.request))?;
    // A reload or a double click then makes no second link, while a form that was changed does.
    let key = hex::encode(Digest::of(serde_json::to_vec(form).expect("a form is plain data")).0);
    let key = Some(key.as_str()).filter(|_| !form.stamp.is_empty());
    Ok(viewer.service.links.create(&actor, form.request()?, key).await?)
}

async fn page(
    viewer: &Viewer,
    form: &LinkForm,
    form_error: &FormError,
    made: Option<Created>,
) -> HttpResponse {
    // These are extras, and must not cost the viewer what they typed or made.
    let (mut recent, tags) = own_links_and_tags(viewer).await.unwrap_or_default();
    recent.retain(|view| made.as_ref().is_none_or(|made| made.link.key != view.link.key));
    let made = made.map(|made| (LinkView::new(made.link, viewer), made.is_new));
    form_error.mark(viewer.show(&Page { viewer, form, form_error, made, recent, tags }))
}

async fn own_links_and_tags(viewer: &Viewer) -> Result<(Vec<LinkView>, Vec<Tag>)> {
    let (actor, service) = (viewer.actor()?, &viewer.service);
    let own = Filters { owner: Some(viewer.name().to_owned()), ..Filters::default() };
    let paging = Paging { limit: Some(RECENT), cursor: None };
    let (recent, tags) =
        tokio::try_join!(service.links.list(&actor, &own, &paging), service.tags.names(&actor))?;
    Ok((LinkView::all(recent.items, viewer), tags))
}
