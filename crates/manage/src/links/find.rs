//! Reading one link, and listing many.

use std::time::Duration;

use jiff::tz::TimeZone;
use shortener_core::clicks::parse_time;
use shortener_core::{
    Code, Destination, Domain, Link, LinkKey, Role, Scope, SearchTerm, Tags, UserId,
};
use store::{LinkFilter, Page, Sort, StoreError};
use tokio::sync::SemaphorePermit;
use tokio::time::timeout;

use super::Links;
use crate::error::{invalid, optional};
use crate::{Caller, Member, Paging, Reason, Refusal, Result, now};

/// A search can hold a connection for its whole deadline, and creates need the others.
pub(super) const SEARCHES_AT_ONCE: usize = 4;
const WAIT_TO_SEARCH: Duration = Duration::from_secs(1);

#[derive(Debug, Default)]
pub struct ListRequest {
    pub paging: Paging,
    pub search: Option<String>,
    pub url: Option<String>,
    pub external_id: Option<String>,
    pub tag: Option<String>,
    pub domain: Option<String>,
    pub status: Option<String>,
    pub owner: Option<String>,
    pub sort: Option<String>,
    pub clicked_since: Option<String>,
}

/// How a caller names a link.
#[derive(Debug, Default)]
pub struct LinkAddress {
    pub code: String,
    pub domain: Option<String>,
}

impl Links {
    pub async fn get(&self, caller: &Caller, address: &LinkAddress) -> Result<Link> {
        self.within_reach(caller.with_scope(Scope::Read)?, address).await
    }

    /// Another's link is as missing as one that does not exist.
    pub(super) async fn within_reach(
        &self,
        member: &Member,
        address: &LinkAddress,
    ) -> Result<Link> {
        let missing = || Reason::NotFound.because("There is no link with that code.");
        let code = Code::alias(&address.code).map_err(|_| missing())?;
        let domain = self.domain(address.domain.as_deref())?.unwrap_or(Domain::DEFAULT);
        let key = LinkKey { domain, code };
        let link = self.stores.links.link(&key).await?;
        Ok(link.filter(|link| member.reaches(link.owner_id(), Role::Editor)).ok_or_else(missing)?)
    }

    pub async fn list(&self, caller: &Caller, request: &ListRequest) -> Result<Page<Link>> {
        let member = caller.with_scope(Scope::Read)?;
        let filter = self.filter(member, request).await?;
        let sort = optional("sort", request.sort.as_deref(), str::parse)?;
        let since = request.clicked_since.as_deref();
        let since = optional("clicked_since", since, |text| parse_time(text, &TimeZone::UTC))?;
        let page = request.paging.parse()?;
        let _turn = if filter.search.is_some() { Some(self.turn_to_search().await?) } else { None };

        let (outcome, may_be_slow) = match (sort, since) {
            (Some(_), Some(_)) => {
                let complaint = "cannot go with `clicked_since`, which has an order of its own";
                return Err(invalid("sort")(complaint).into());
            }
            (None, Some(since)) => {
                self.stores.batches.await_fold().await?;
                let listed = self.stores.links.counted_since(&filter, since.start, page);
                (listed.await, Some("clicked_since"))
            }
            (sort, None) => {
                let listed = self.stores.links.list(&filter, sort.unwrap_or_default(), page);
                (listed.await, (sort == Some(Sort::Clicks)).then_some("sort"))
            }
        };
        match (
            outcome,
            filter.search.map(|_| "q").or(may_be_slow).or(filter.standing.map(|_| "status")),
        ) {
            (Err(StoreError::TooSlow), Some("q"))
                if self.stores.links.lacks_search_index().await.unwrap_or(false) =>
            {
                let complaint = "had too many links to look through; narrow it with another filter, \
                                 or have the operator run `shortener search-index`";
                Err(Reason::SearchTooSlow.at("q", complaint).into())
            }
            (Err(StoreError::TooSlow), Some(field)) => {
                let complaint = "had too many links to look through; narrow it with another filter";
                Err(Reason::SearchTooSlow.at(field, complaint).into())
            }
            (page, _) => Ok(page?),
        }
    }

    pub(super) async fn filter(
        &self,
        member: &Member,
        request: &ListRequest,
    ) -> Result<LinkFilter> {
        let url = request.url.as_deref().map(Destination::parse).transpose();
        // A link's short URL is stored as its domain and its code.
        let short_url = request.search.as_deref().and_then(|text| self.site().key_of(text));
        let search = short_url.as_ref().map(|key| key.code.as_str()).or(request.search.as_deref());
        let domain = self
            .domain(request.domain.as_deref())?
            .or(short_url.as_ref().map(|key| key.domain.clone()));
        Ok(LinkFilter {
            owner: self.owner_in_view(member, request.owner.as_deref()).await?,
            search: optional("q", search, SearchTerm::unless_blank)?.flatten(),
            url: url.map_err(|complaint| Reason::InvalidUrl.at("url", complaint))?,
            external_id: optional("external_id", request.external_id.as_deref(), str::parse)?,
            tag: optional("tag", request.tag.as_deref(), Tags::parse_one)?,
            domain,
            standing: optional("status", request.status.as_deref(), str::parse)?.zip(Some(now())),
            takedown: None,
        })
    }

    /// Whose links a request is about, unless that is everyone's.
    pub(super) async fn owner_in_view(
        &self,
        member: &Member,
        name: Option<&str>,
    ) -> Result<Option<UserId>> {
        member.list_scope(&*self.stores.accounts, "owner", name, Role::Editor).await
    }

    pub(super) async fn turn_to_search(&self) -> Result<SemaphorePermit<'_>, StoreError> {
        let turn = timeout(WAIT_TO_SEARCH, self.searches.acquire()).await;
        turn.ok().and_then(Result::ok).ok_or(StoreError::Overloaded)
    }

    pub(super) fn domain(&self, host: Option<&str>) -> Result<Option<Domain>, Refusal> {
        let host = optional("domain", host.filter(|host| !host.trim().is_empty()), str::parse)?;
        Ok(host.map(|host| self.site().domain(&host)))
    }
}
