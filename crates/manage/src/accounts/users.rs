use shortener_core::{Role, Scope, User, UserId, UserName};
use store::Page;

use super::Accounts;
use crate::bans::Bans;
use crate::error::{invalid, optional};
use crate::sweeper::first_pass;
use crate::{Caller, Paging, Progress, Reason, Refusal, Result, now};

/// A field that is `None` stays as it is.
#[derive(Debug, Default)]
pub struct UserChanges {
    pub role: Option<String>,
    pub is_suspended: Option<bool>,
}

impl Accounts {
    pub async fn create_user(
        &self,
        caller: &Caller,
        name: &str,
        role: Option<&str>,
    ) -> Result<User> {
        caller.admin_with_scope(Scope::Write)?;
        let name: UserName = name.parse().map_err(invalid("name"))?;
        let role = optional("role", role, str::parse)?.unwrap_or(Role::Member);
        let taken = || Reason::NameTaken.at("name", "is in use, in this or another letter case");
        Ok(self.store.insert_user(&name, role, now()).await?.ok_or_else(taken)?)
    }

    pub async fn users(&self, caller: &Caller, paging: &Paging) -> Result<Page<User>> {
        caller.admin_with_scope(Scope::Read)?;
        Ok(self.store.users(paging.parse()?).await?)
    }

    /// Anyone may read their own account.
    pub async fn user(&self, caller: &Caller, name: &str) -> Result<User> {
        let member = caller.with_scope(Scope::Read)?;
        if name.parse().as_ref() != Ok(&member.user.name) {
            member.require(Role::Admin)?;
        }
        self.named(name).await
    }

    pub async fn update_user(
        &self,
        caller: &Caller,
        name: &str,
        changes: &UserChanges,
    ) -> Result<User> {
        caller.admin_with_scope(Scope::Write)?;
        let role = optional("role", changes.role.as_deref(), str::parse)?;
        let user = self.named(name).await?;
        if user.id == UserId::ADMIN {
            let complaint = "of the user admin cannot change, so that there is always an admin";
            if role.is_some_and(|role| role != Role::Admin) {
                return Err(invalid("role")(complaint).into());
            }
            if changes.is_suspended == Some(true) {
                return Err(invalid("suspended")(complaint).into());
            }
        }
        let updated = self.store.update_user(user.id, role, changes.is_suspended).await?;
        Ok(updated.ok_or_else(no_such_user)?)
    }

    /// Their links go to the heir: by default the caller, or `admin` if that is who is deleted.
    pub async fn delete_user(
        &self,
        caller: &Caller,
        name: &str,
        heir: Option<&str>,
    ) -> Result<Progress> {
        const HEIR: &str = "transfer_to";
        let member = caller.admin_with_scope(Scope::Write)?;
        let user = self.named(name).await?;
        if user.id == UserId::ADMIN {
            let detail = "The user admin cannot be deleted, so that there is always an admin.";
            return Err(Reason::Forbidden.because(detail).into());
        }
        let heir = match heir {
            Some(name) => member.name_user(&*self.store, HEIR, name, Role::Admin).await?.id,
            None if member.user.id == user.id => UserId::ADMIN,
            None => member.user.id,
        };
        if heir == user.id {
            return Err(invalid(HEIR)("must name another user").into());
        }
        Bans::read(&*self.takedowns).await?.check_owner(Some(heir))?;
        let sweep = self.store.delete_user(user.id, heir, now()).await?;
        Ok(first_pass(&*self.sweeps, sweep).await)
    }

    pub(super) async fn named(&self, name: &str) -> Result<User> {
        let name = name.parse().map_err(|_| no_such_user())?;
        Ok(self.store.user(&name).await?.ok_or_else(no_such_user)?)
    }
}

fn no_such_user() -> Refusal {
    Reason::NotFound.because("There is no user of that name.")
}
