//! Creating, listing, changing and deleting users.

use shortener_core::{Role, User, UserId, UserName};
use store::Page;
use tracing::instrument;

use super::Accounts;
use crate::error::{invalid, optional};
use crate::jobs::await_first_pass;
use crate::moderation::ActiveTakedowns;
use crate::{Action, Actor, Paging, Progress, Reason, Refusal, Result, now};

/// The changes to make to a user. A field that is `None` stays as it is.
#[derive(Debug, Default)]
pub struct UserChanges {
    pub role: Option<String>,
    pub is_suspended: Option<bool>,
}

impl Accounts {
    /// Creates a user, who has no password or key yet. The default role is member.
    #[instrument(skip_all, fields(%actor))]
    pub async fn create_user(&self, actor: &Actor, name: &str, role: Option<&str>) -> Result<User> {
        actor.authorize(Action::ManageUsers)?;
        let name: UserName = name.parse().map_err(invalid("name"))?;
        let role = optional("role", role, str::parse)?.unwrap_or(Role::Member);
        let taken = || Reason::NameTaken.at("name", "is in use, in this or another letter case");
        Ok(self.store.insert_user(&name, role, now()).await?.ok_or_else(taken)?)
    }

    /// Lists all users, which only an admin may do.
    #[instrument(skip_all, fields(%actor))]
    pub async fn users(&self, actor: &Actor, paging: &Paging) -> Result<Page<User>> {
        actor.authorize(Action::ReadUsers)?.require_all()?;
        Ok(self.store.users(paging.parse()?).await?)
    }

    /// Returns one user. Anyone may read their own account, and an admin may read any.
    #[instrument(skip_all, fields(%actor))]
    pub async fn user(&self, actor: &Actor, name: &str) -> Result<User> {
        let grant = actor.authorize(Action::ReadUsers)?;
        if name.parse().as_ref() != Ok(&grant.user().name) {
            grant.require_all()?;
        }
        self.find_user(name).await
    }

    /// Changes a user's role, or whether they are suspended. The user `admin` can be neither
    /// demoted nor suspended.
    #[instrument(skip_all, fields(%actor))]
    pub async fn update_user(
        &self,
        actor: &Actor,
        name: &str,
        changes: &UserChanges,
    ) -> Result<User> {
        actor.authorize(Action::ManageUsers)?;
        let role = optional("role", changes.role.as_deref(), str::parse)?;
        let user = self.find_user(name).await?;
        if user.id == UserId::ADMIN {
            let problem = "of the user admin cannot change, so that there is always an admin";
            if role.is_some_and(|role| role != Role::Admin) {
                return Err(invalid("role")(problem).into());
            }
            if changes.is_suspended == Some(true) {
                return Err(invalid("suspended")(problem).into());
            }
        }
        let updated = self.store.update_user(user.id, role, changes.is_suspended).await?;
        Ok(updated.ok_or_else(no_such_user)?)
    }

    /// Deletes a user, and starts the job that transfers their links to `new_owner`. By default
    /// that is the actor, or `admin` if the actor deletes themselves.
    #[instrument(skip_all, fields(%actor))]
    pub async fn delete_user(
        &self,
        actor: &Actor,
        name: &str,
        new_owner: Option<&str>,
    ) -> Result<Progress> {
        const FIELD: &str = "transfer_to";
        let grant = actor.authorize(Action::ManageUsers)?;
        let user = self.find_user(name).await?;
        if user.id == UserId::ADMIN {
            let detail = "The user admin cannot be deleted, so that there is always an admin.";
            return Err(Reason::Forbidden.because(detail).into());
        }
        let new_owner = match new_owner {
            Some(name) => grant.user_named(&*self.store, FIELD, name).await?.id,
            None if grant.user().id == user.id => UserId::ADMIN,
            None => grant.user().id,
        };
        if new_owner == user.id {
            return Err(invalid(FIELD)("must name another user").into());
        }
        ActiveTakedowns::read(&*self.takedowns).await?.check_owner(Some(new_owner))?;
        let job = self.store.delete_user(user.id, new_owner, now()).await?;
        Ok(await_first_pass(&*self.jobs, job).await)
    }

    /// Looks a user up by name, with no check of permissions.
    pub(super) async fn find_user(&self, name: &str) -> Result<User> {
        let name = name.parse().map_err(|_| no_such_user())?;
        Ok(self.store.user(&name).await?.ok_or_else(no_such_user)?)
    }
}

fn no_such_user() -> Refusal {
    Reason::NotFound.because("There is no user of that name.")
}
