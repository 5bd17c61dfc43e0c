//! The table of who may do what, and to whose things.

use shortener_core::{Owner, Owners, Role, Scope, UserId, UserName};
use store::AccountStore;

use crate::error::invalid;
use crate::{Actor, Principal, Reason, Refusal, Result};

/// A kind of thing that an actor may want to do.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Action {
    /// Read links, and their tags, statistics and domains.
    ReadLinks,
    /// Create, import, edit and delete links.
    ChangeLinks,
    /// Give the alias of a deleted link to a new one.
    RetakeAliases,
    ReadKeys,
    /// Make and revoke API keys.
    ChangeKeys,
    ReadUsers,
    ChangeOwnPassword,
    /// Add, invite, suspend and delete users, and change their roles.
    ManageUsers,
    ReadTakedowns,
    /// Make and lift takedowns, block and free links, and change links that are blocked.
    Moderate,
    ReadJobs,
}

/// What an action requires of an actor.
struct Requirements {
    /// The scope that their key must have.
    scope: Scope,
    /// The lowest role that may do it to the actor's own things.
    own: Role,
    /// The lowest role that may do it to everyone's.
    all: Role,
}

impl Action {
    fn requirements(self) -> Requirements {
        use Role::{Admin, Editor, Member};
        use Scope::{Read, Write};
        let (scope, own, all) = match self {
            Self::ReadLinks => (Read, Member, Editor),
            Self::ChangeLinks => (Write, Member, Editor),
            Self::ReadKeys | Self::ReadUsers => (Read, Member, Admin),
            Self::RetakeAliases | Self::ChangeKeys | Self::ChangeOwnPassword => {
                (Write, Member, Admin)
            }
            Self::ReadTakedowns | Self::ReadJobs => (Read, Admin, Admin),
            Self::ManageUsers | Self::Moderate => (Write, Admin, Admin),
        };
        Requirements { scope, own, all }
    }
}

/// Permission for one action, and whose things it covers.
#[derive(Debug, Clone, Copy)]
pub struct Grant<'a> {
    /// Who has the permission.
    pub principal: &'a Principal,
    pub owners: Owners,
    action: Action,
}

impl Actor {
    /// Grants the action, or refuses with the scope or the role that the actor lacks.
    pub fn authorize(&self, action: Action) -> Result<Grant<'_>, Refusal> {
        let anonymous = || Reason::Unauthenticated.because("This needs an API key.");
        self.principal().ok_or_else(anonymous)?.authorize(action)
    }

    /// Whether [`authorize`](Self::authorize) would grant the action.
    pub fn may(&self, action: Action) -> bool {
        self.authorize(action).is_ok()
    }
}

impl Principal {
    /// Grants the action, or refuses with the scope or the role that this user lacks.
    pub fn authorize(&self, action: Action) -> Result<Grant<'_>, Refusal> {
        let Requirements { scope, own, all } = action.requirements();
        if !self.scopes.contains(scope) {
            let detail = format!("This needs a key with the {scope} scope.");
            return Err(Reason::Forbidden.because(detail));
        }
        if self.role < own {
            return Err(needs_role(own));
        }
        let owners = if self.role >= all { Owners::All } else { Owners::Only(self.user.id) };
        Ok(Grant { principal: self, owners, action })
    }

    /// Whether they may have any number of keys, each with a rate limit of its own. Anyone else could
    /// raise their limit by making more keys.
    pub fn has_unlimited_keys(&self) -> bool {
        self.role == Role::Admin
    }
}

impl<'a> Grant<'a> {
    /// The user who has the permission.
    pub fn user(self) -> &'a Owner {
        &self.principal.user
    }

    /// Whether the action may touch a thing with this owner. `None` is a thing that nobody owns.
    pub fn covers(self, owner: Option<UserId>) -> bool {
        self.owners.include(owner)
    }

    pub fn covers_all(self) -> bool {
        self.owners == Owners::All
    }

    /// Refuses unless the action may touch everyone's things.
    pub(crate) fn require_all(self) -> Result<(), Refusal> {
        self.covers_all().then_some(()).ok_or_else(|| needs_role(self.action.requirements().all))
    }

    /// Finds the user whom a field of the request names. An actor who may name only themselves is
    /// refused before the lookup, so that they cannot learn which names exist.
    pub(crate) async fn user_named(
        self,
        accounts: &dyn AccountStore,
        field: &str,
        name: &str,
    ) -> Result<Owner> {
        let name: UserName = name.parse().map_err(invalid(field))?;
        if name == self.user().name {
            return Ok(self.user().clone());
        }
        if !self.covers_all() {
            let role = self.action.requirements().all;
            let problem = format!("names another user, which needs the {role} role");
            return Err(Reason::Forbidden.at(field, problem).into());
        }
        let unknown = || invalid(field)(format!("names {name}, but there is no such user"));
        Ok(accounts.user(&name).await?.ok_or_else(unknown)?.into())
    }

    /// Whose things a list shows: those of the user whom a field names, or else all that are covered.
    pub(crate) async fn owners_named(
        self,
        accounts: &dyn AccountStore,
        field: &str,
        name: Option<&str>,
    ) -> Result<Owners> {
        let Some(name) = name else { return Ok(self.owners) };
        Ok(Owners::Only(self.user_named(accounts, field, name).await?.id))
    }
}

fn needs_role(role: Role) -> Refusal {
    Reason::Forbidden.because(format!("This needs the {role} role."))
}

#[cfg(test)]
mod tests {
    use shortener_core::{Digest, KeyId, Scopes};

    use super::*;
    use crate::Credential;

    const OWN: Option<Owners> = Some(Owners::Only(UserId(7)));
    const ALL: Option<Owners> = Some(Owners::All);

    fn user(role: Role, scopes: &[Scope]) -> Actor {
        let user = Owner { id: UserId(7), name: "pat".parse().unwrap() };
        let principal = Principal::unrestricted(user, role, Credential::Key(KeyId(1)));
        Actor::User(Principal { scopes: Scopes::from(scopes), ..principal })
    }

    #[test]
    fn each_action_needs_its_scope_and_covers_what_the_role_allows() {
        use Scope::{Read, Write};
        for (action, scope, by_role) in [
            (Action::ReadLinks, Read, [OWN, ALL, ALL]),
            (Action::ChangeLinks, Write, [OWN, ALL, ALL]),
            (Action::RetakeAliases, Write, [OWN, OWN, ALL]),
            (Action::ReadKeys, Read, [OWN, OWN, ALL]),
            (Action::ChangeKeys, Write, [OWN, OWN, ALL]),
            (Action::ReadUsers, Read, [OWN, OWN, ALL]),
            (Action::ManageUsers, Write, [None, None, ALL]),
            (Action::ReadTakedowns, Read, [None, None, ALL]),
            (Action::Moderate, Write, [None, None, ALL]),
            (Action::ReadJobs, Read, [None, None, ALL]),
        ] {
            let covered = |actor: Actor| actor.authorize(action).ok().map(|grant| grant.owners);
            let roles = [Role::Member, Role::Editor, Role::Admin];
            let other_scope = if scope == Read { Write } else { Read };

            assert_eq!(roles.map(|role| covered(user(role, &[scope]))), by_role, "{action:?}");
            assert_eq!(covered(user(Role::Admin, &[other_scope])), None, "{action:?}");
            assert_eq!(covered(Actor::Anonymous { client: Digest::of("") }), None, "{action:?}");
            assert_eq!(covered(Actor::CommandLine), ALL, "{action:?}");
        }
    }

    #[test]
    fn a_link_without_an_owner_is_covered_only_with_all_others() {
        let covers =
            |role| user(role, &[Scope::Read]).authorize(Action::ReadLinks).unwrap().covers(None);

        assert_eq!([Role::Member, Role::Editor].map(covers), [false, true]);
    }
}
