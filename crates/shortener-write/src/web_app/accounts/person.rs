//! The page on which an admin manages one user.

use actix_web::{HttpResponse, web};
use askama::Template;
use manage::{Actor, INVITATION_DAYS, Progress, UserChanges};
use serde::Deserialize;
use shortener_core::{Token, User, UserId};

use super::ROLES;
use crate::Result;
use crate::web_app::paths::non_blank;
use crate::web_app::{FormError, Notice, Viewer, invitation_url};

#[derive(Template)]
#[template(path = "accounts/person.html")]
struct Page<'a> {
    viewer: &'a Viewer,
    user: User,
    transfer_to: &'a str,
    form_error: &'a FormError,
}

#[derive(Template)]
#[template(path = "accounts/invitation.html")]
struct InvitationPage<'a> {
    viewer: &'a Viewer,
    user: User,
    url: String,
}

/// The button that was pressed.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Action {
    SetRole,
    /// Makes a new invitation for a user who has no password yet.
    Invite,
    /// Removes the user's password, and makes an invitation to choose another.
    Reset,
    Suspend,
    Resume,
    Delete,
}

#[derive(Deserialize)]
struct Form {
    action: Action,
    role: Option<String>,
    #[serde(default)]
    transfer_to: String,
}

pub(in crate::web_app) async fn show(viewer: Viewer, name: web::Path<String>) -> Result {
    let user = viewer.service.accounts.user(&viewer.actor()?, &name).await?;
    Ok(viewer.render(&Page {
        viewer: &viewer,
        user,
        transfer_to: "",
        form_error: &FormError::default(),
    }))
}

pub(in crate::web_app) async fn change(
    viewer: Viewer,
    name: web::Path<String>,
    payload: web::Payload,
) -> Result {
    let (actor, form) = (viewer.actor()?, viewer.form::<Form>(payload).await?);
    let user = viewer.service.accounts.user(&actor, &name).await?;
    Ok(form.apply(&viewer, &actor, &user).await.unwrap_or_else(|problem| {
        let form_error = FormError::of(problem);
        form_error.with_status(viewer.render(&Page {
            viewer: &viewer,
            user,
            transfer_to: &form.transfer_to,
            form_error: &form_error,
        }))
    }))
}

/// Makes an invitation for a user who has no password, and shows its link.
pub(super) async fn invite(viewer: &Viewer, actor: &Actor, user: User) -> Result {
    let token = viewer.service.accounts.invite_newcomer(actor, user.name.as_str()).await?;
    Ok(show_invitation(viewer, user, &token))
}

fn show_invitation(viewer: &Viewer, user: User, token: &Token) -> HttpResponse {
    viewer.render(&InvitationPage { viewer, user, url: invitation_url(viewer.site(), token) })
}

impl Form {
    async fn apply(&self, viewer: &Viewer, actor: &Actor, user: &User) -> Result<HttpResponse> {
        let (accounts, name) = (&viewer.service.accounts, user.name.as_str());
        let changes = match self.action {
            Action::SetRole => UserChanges { role: self.role.clone(), is_suspended: None },
            Action::Suspend => UserChanges { role: None, is_suspended: Some(true) },
            Action::Resume => UserChanges { role: None, is_suspended: Some(false) },
            Action::Invite => return invite(viewer, actor, user.clone()).await,
            Action::Reset => {
                return Ok(show_invitation(
                    viewer,
                    user.clone(),
                    &accounts.invite(actor, name).await?,
                ));
            }
            Action::Delete => {
                let notice = match accounts
                    .delete_user(actor, name, non_blank(&self.transfer_to).as_deref())
                    .await?
                {
                    Progress::Done => Notice::Deleted,
                    Progress::UnderWay => Notice::UnderWay,
                };
                return Ok(viewer.redirect_with_notice(notice, "/people").finish());
            }
        };
        accounts.update_user(actor, name, &changes).await?;
        Ok(viewer.redirect_with_notice(Notice::Saved, &format!("/people/{name}")).finish())
    }
}

impl Page<'_> {
    /// Whether the page is about another user. Viewers get no controls for their own account, so
    /// that they cannot lock themselves out.
    fn is_someone_else(&self) -> bool {
        self.viewer.name() != self.user.name.as_str()
    }

    /// Whether to offer a change of role, a suspension, a takedown and deletion. The built-in user
    /// `admin` is exempt.
    fn can_be_restricted(&self) -> bool {
        self.is_someone_else() && self.user.id != UserId::ADMIN
    }
}
