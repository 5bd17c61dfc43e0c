//! One change to all the links that were ticked, or to the one whose page it was made on.

use actix_web::web;
use askama::Template;
use manage::{Actor, Change, Changes, Reason, Refusal};
use serde::Deserialize;
use shortener_core::{Status, Tags};

use super::LinkView;
use super::form::{instant, split_tags};
use super::list::PAGE_SIZE;
use crate::web_app::form_error::sentence;
use crate::web_app::once::changed_nothing;
use crate::web_app::paths::{given, within_app};
use crate::web_app::{FormError, Notice, Viewer};
use crate::{Problem, Result};

#[derive(Default, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Action {
    /// Asks what to change.
    #[default]
    Edit,
    Save,
    Enable,
    Disable,
    Block,
    /// Apart from `Enable`, so that ticking a whole page frees no blocked link.
    Unblock,
    /// Names the links, and asks whether to delete them.
    AskToDelete,
    Delete,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Form {
    link: Vec<String>,
    action: Action,
    back: String,
    tags: String,
    remove_tags: String,
    expires_at: String,
    remove_expiry: bool,
    owner: String,
    zone: String,
}

#[derive(Template)]
#[template(path = "links/bulk_edit.html")]
struct EditPage<'a> {
    viewer: &'a Viewer,
    form: &'a Form,
    form_error: &'a FormError,
}

#[derive(Template)]
#[template(path = "links/bulk_delete.html")]
struct DeletePage<'a> {
    viewer: &'a Viewer,
    form: &'a Form,
    links: Vec<LinkView>,
}

#[derive(Template)]
#[template(path = "links/bulk_failures.html")]
struct FailurePage<'a> {
    viewer: &'a Viewer,
    form: &'a Form,
    /// Each link's handle, and why it was left.
    failures: Vec<(&'a str, String)>,
}

pub(in crate::web_app) async fn change(viewer: Viewer, payload: web::Payload) -> Result {
    let actor = viewer.actor()?;
    let mut form: Form = viewer.form(payload).await?;
    if !(1..=PAGE_SIZE.into()).contains(&form.link.len()) {
        return Err(Reason::InvalidField
            .because(format!("Tick from 1 to {PAGE_SIZE} links first."))
            .into());
    }
    form.zone = given(&form.zone).unwrap_or_else(|| viewer.zone_name().to_owned());
    let ask = |form_error: FormError| {
        Ok(form_error.mark(viewer.show(&EditPage {
            viewer: &viewer,
            form: &form,
            form_error: &form_error,
        })))
    };
    let notice = match form.action {
        Action::Edit => return ask(FormError::default()).map(changed_nothing),
        Action::AskToDelete => return ask_to_delete(&viewer, &actor, &form).await,
        Action::Save => Notice::Saved,
        Action::Enable | Action::Unblock => Notice::Enabled,
        Action::Disable => Notice::Disabled,
        Action::Block => Notice::Blocked,
        Action::Delete => Notice::Deleted,
    };

    let mut problems: Vec<(&str, Problem)> = Vec::new();
    for handle in &form.link {
        // While the database is away, each would wait out its own deadline.
        let outage =
            problems.last().map(|(_, last)| last.clone()).filter(|last| last.status >= 500);
        let outcome = match outage {
            Some(outage) => Err(outage),
            None => form.apply(&viewer, &actor, handle).await,
        };
        problems.extend(outcome.err().map(|problem| (handle.as_str(), problem)));
    }
    let Some((_, first)) = problems.first() else {
        return Ok(viewer.done(notice, form.back()).finish());
    };
    let form_error = FormError::of(first.clone());
    if form.action == Action::Save && problems.len() == form.link.len() {
        return ask(form_error);
    }
    let failures = problems.iter().map(|(handle, problem)| (*handle, sentence(problem))).collect();
    Ok(form_error.mark(viewer.show(&FailurePage { viewer: &viewer, form: &form, failures })))
}

async fn ask_to_delete(viewer: &Viewer, actor: &Actor, form: &Form) -> Result {
    let mut links = Vec::new();
    for handle in &form.link {
        match viewer.service.links.get(actor, &LinkView::address_of_handle(handle)).await {
            Ok(link) => links.push(LinkView::new(link, viewer)),
            Err(manage::Error::Refused(refusal)) if refusal.reason == Reason::NotFound => {}
            Err(error) => return Err(error.into()),
        }
    }
    if links.is_empty() {
        return Err(Reason::NotFound.because("Those links are not here any more.").into());
    }
    Ok(changed_nothing(viewer.show(&DeletePage { viewer, form, links })))
}

impl Form {
    fn back(&self) -> &str {
        within_app(&self.back).unwrap_or("/links")
    }

    async fn apply(&self, viewer: &Viewer, actor: &Actor, handle: &str) -> Result<()> {
        let (links, address) = (&viewer.service.links, LinkView::address_of_handle(handle));
        let link = links.get(actor, &address).await?;
        let status =
            |status: Status| Changes { status: Some(status.to_string()), ..Changes::default() };
        let changes = match self.action {
            Action::Delete => return Ok(links.delete(actor, &address, None).await?),
            Action::Enable | Action::Disable if link.content.status == Status::Blocked => {
                let detail = "This link is blocked. An admin can unblock it on its own page.";
                return Err(Reason::Forbidden.because(detail).into());
            }
            Action::Enable | Action::Unblock => status(Status::Active),
            Action::Disable => status(Status::Disabled),
            Action::Block => status(Status::Blocked),
            Action::Edit | Action::AskToDelete => return Ok(()),
            Action::Save => self.changes(&link.content.tags)?,
        };
        Ok(links.edit(actor, &address, Some(&[link.version()]), &changes).await.map(drop)?)
    }

    fn changes(&self, tags: &Tags) -> Result<Changes, Refusal> {
        let mut tags = tags.clone();
        // A tag from the API may hold a comma.
        let whole = given(&self.remove_tags).filter(|text| tags.to_strings().contains(text));
        let names = whole.map_or_else(|| split_tags(&self.remove_tags).collect(), |tag| vec![tag]);
        for tag in names.iter().flat_map(|name| Tags::parse_one(name)) {
            tags.replace(&tag, None);
        }
        let tags = tags.to_strings().into_iter().chain(split_tags(&self.tags)).collect();
        let mut changes =
            Changes { tags: Some(tags), owner: given(&self.owner), ..Changes::default() };
        changes.options.expires_at = match given(&self.expires_at) {
            Some(time) => Change::Set(instant("expires_at", &time, &self.zone)?),
            None if self.remove_expiry => Change::Clear,
            None => Change::Keep,
        };
        Ok(changes)
    }
}
