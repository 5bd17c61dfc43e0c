//! From what was asked for to the link that would be made.

use std::collections::HashMap;

use serde::Serialize;
use shortener_core::{
    Code, Domain, Label, Link, LinkContent, LinkKey, Options, Owner, Password, Status, Tags,
};

use super::passwords::Hashed;
use super::{Links, OptionRequest};
use crate::error::{invalid, optional};
use crate::moderation::Screen;
use crate::{Action, Actor, Error, Reason, Refusal, Result, now};

/// A request for a link, not yet checked. Its JSON form is hashed to recognise a repeat, also by
/// the next release, so a field that is added must be left out of that form while it is unset.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct LinkRequest {
    pub url: String,
    pub alias: Option<String>,
    pub domain: Option<String>,
    pub title: Option<String>,
    pub tags: Vec<String>,
    pub external_id: Option<String>,
    pub owner: Option<String>,
    pub reuse: bool,
    pub options: OptionRequest,
    #[serde(skip)]
    pub password: Option<Password>,
}

#[derive(Debug)]
pub(crate) struct Draft {
    pub link: Link,
    pub reuse: bool,
}

impl Links {
    pub(super) async fn draft_all(
        &self,
        actor: &Actor,
        requests: Vec<Result<Hashed, Refusal>>,
    ) -> Result<Vec<Result<Draft, Refusal>>> {
        let screen = self.context.screener.current().await?;
        let mut owners = HashMap::new();
        let mut drafts = Vec::with_capacity(requests.len());
        for request in requests {
            drafts.push(match request {
                Ok(Hashed { request, password }) => {
                    if !owners.contains_key(&request.owner) {
                        let owner = self.owner(actor, request.owner.as_deref()).await?;
                        owners.insert(request.owner.clone(), owner);
                    }
                    let options = Options { password, ..Options::default() };
                    let owner = owners[&request.owner].clone();
                    owner.and_then(|owner| self.draft(&request, owner, options, &screen))
                }
                Err(refusal) => Err(refusal),
            });
        }
        Ok(drafts)
    }

    /// A refusal concerns one link of a batch; a failure of the store, all of them.
    async fn owner(
        &self,
        actor: &Actor,
        name: Option<&str>,
    ) -> Result<Result<Option<Owner>, Refusal>> {
        let Some(name) = name else {
            return Ok(Ok(actor.principal().map(|principal| principal.user.clone())));
        };
        let grant = actor.authorize(Action::ChangeLinks)?;
        match grant.user_named(&*self.context.stores.accounts, "owner", name).await {
            Ok(owner) => Ok(Ok(Some(owner))),
            Err(Error::Refused(refusal)) => Ok(Err(refusal)),
            Err(failure) => Err(failure),
        }
    }

    pub(crate) fn draft(
        &self,
        request: &LinkRequest,
        owner: Option<Owner>,
        mut options: Options,
        screen: &Screen<'_>,
    ) -> Result<Draft, Refusal> {
        screen.check_owner(owner.as_ref().map(|owner| owner.id))?;
        let url = screen.destination(&request.url)?;
        let alias = request.alias.as_deref().map(Code::alias).transpose();
        let alias = alias.map_err(|problem| Reason::InvalidAlias.at("alias", problem))?;
        let is_alias = alias.is_some();
        let domain = self.domain(request.domain.as_deref())?.unwrap_or(Domain::DEFAULT);
        if !self.site().serves(&domain) {
            return Err(invalid("domain")("is not among the --domains, which /api/domains lists"));
        }
        request.options.apply(&mut options, screen)?;
        let key = LinkKey { domain, code: alias.unwrap_or_else(&self.draw_code) };
        let content = LinkContent {
            url,
            options,
            status: Status::Active,
            owner,
            title: label("title", request.title.as_deref())?,
            tags: Tags::parse(&request.tags).map_err(invalid("tags"))?,
            external_id: label("external_id", request.external_id.as_deref())?,
        };
        let link = Link { is_alias, ..Link::new(key, content, now()) };
        Ok(Draft { link, reuse: request.reuse })
    }
}

pub(crate) fn label<const MAX: usize>(
    field: &str,
    text: Option<&str>,
) -> Result<Option<Label<MAX>>, Refusal> {
    optional(field, text, Label::unless_blank).map(Option::flatten)
}
