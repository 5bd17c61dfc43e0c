//! Handles one visit to a short link, from its path to its response.
//!
//! This is the hot path. A redirect from memory does no I/O unless the link has `max_visits`, and has
//! no span or log line unless traces or `--access-log` are on.

mod app_links;
mod countries;
mod responses;
mod visitor;

use std::sync::Arc;

use actix_web::dev::Payload;
use actix_web::http::Method;
use actix_web::{HttpRequest, HttpResponse};
use runtime::{
    Client, LogDetails, ProxySettings, RateLimit, RequestId, RouteMetrics, Server, catch_panic,
    end_trace, request_span,
};
use shortener_core::{
    Code, Decision, Destination, Domain, Gone, Intent, LinkKey, Outcome, Route, Site, Target,
    TargetState, candidates,
};
use tokio::time::Instant;
use tracing::{Instrument, Span};

use crate::RedirectSettings;
use crate::clicks::{ClickBuffer, ClickRecorder};
use crate::incidents::{Incident, IncidentLog, SLOW_VISIT};
use crate::limits::{MissCharge, PasswordChecker, VisitLimits, read_password};
use crate::lookup::{Lookup, Resolver};
use crate::pages::{self, PasswordPrompt};
pub(crate) use countries::CountryLocator;
use responses::Responses;
use visitor::RequestVisitor;
pub(crate) use visitor::{is_a_click, user_agent};

/// Answers visits to short links. All worker threads share one.
#[derive(Debug)]
pub(crate) struct Handler {
    pub resolver: Resolver,
    incidents: Arc<IncidentLog>,
    clicks: Arc<ClickRecorder>,
    countries: Arc<CountryLocator>,
    visit_limits: VisitLimits,
    passwords: PasswordChecker,
    responses: Responses,
    site: Site,
    proxies: ProxySettings,
    miss_limit: RateLimit<Client>,
    metrics: RouteMetrics,
    access_log: bool,
}

/// One request, with the click buffer of the worker that serves it.
struct Visit<'a> {
    request: &'a HttpRequest,
    body: &'a mut Payload,
    buffer: &'a ClickBuffer,
    arrived: Instant,
    /// What follows the link's code in the path. It is empty unless the link forwards paths.
    rest_of_path: &'a str,
    /// The code that the visitor used, if that is a later code of a renamed link.
    later_code: Option<&'a Code>,
}

impl Handler {
    pub fn new(
        settings: &RedirectSettings,
        resolver: Resolver,
        incidents: Arc<IncidentLog>,
        clicks: Arc<ClickRecorder>,
        countries: Arc<CountryLocator>,
        visit_limits: VisitLimits,
        server: &Server,
    ) -> anyhow::Result<Self> {
        let responses = Responses::new(settings, &server.site)?;

        Ok(Self {
            metrics: server.http_metrics.route("read", "/{code}", &responses.statuses()),
            resolver,
            incidents,
            clicks,
            countries,
            visit_limits,
            passwords: PasswordChecker::new(settings, &server.proxies),
            responses,
            site: server.site.clone(),
            proxies: server.proxies.clone(),
            miss_limit: RateLimit::per_minute(settings.miss_rate),
            access_log: settings.access_log,
        })
    }

    /// Answers a request that no other route took. A `+` after the code asks for the link's preview
    /// page.
    pub async fn serve(
        &self,
        request: &HttpRequest,
        body: &mut Payload,
        buffer: &ClickBuffer,
    ) -> HttpResponse {
        let arrived = Instant::now();
        let visit = Visit { request, body, buffer, arrived, rest_of_path: "", later_code: None };
        if let Some(name) = request.path().strip_prefix(app_links::FOLDER)
            && request.method().is_safe()
            && let Some(file) = app_links::serve(&self.site, &self.domain_of(request), name)
        {
            return file;
        }
        let Some(path) = self.site.strip_base_path(request.path()) else {
            return pages::not_found();
        };
        let previewed = ["+", "%2B", "%2b"].iter().find_map(|plus| path.strip_suffix(plus));
        let mut response = match (request.method(), path, previewed) {
            (&Method::GET | &Method::HEAD, "/", _) => {
                return self.responses.root(&self.domain_of(request));
            }
            (&Method::GET | &Method::HEAD, "/robots.txt", _) => return self.responses.robots(),
            (&Method::GET | &Method::HEAD, "/favicon.ico", _) => return responses::no_favicon(),
            (&Method::GET | &Method::HEAD | &Method::POST, ..) => {
                let intent = previewed.map_or_else(|| intent_to_go(request), |_| Intent::Preview);
                let response =
                    catch_panic(self.look_up_and_respond(path, previewed, intent, visit)).await;
                response.unwrap_or_else(|| internal_error(request))
            }
            _ => pages::wrong_method(),
        };
        let took = arrived.elapsed();
        self.metrics.record(response.status(), took);
        // Checking a password is slow by design.
        if took > SLOW_VISIT && request.method() != Method::POST {
            self.incidents
                .set_cause(Incident::Slow, format!("the latest took {took:.0?}, for {path:.100}"));
            self.incidents.add(Incident::Slow);
        }
        if self.access_log {
            let id = RequestId::of(request);
            id.log(
                &Span::current(),
                request.method(),
                request.path(),
                response.status(),
                took,
                LogDetails::default(),
            );
            id.add_to(response.headers_mut());
        }
        response
    }

    /// Answers a request as [`Self::serve`] does, within a span of its trace.
    pub async fn serve_traced(
        &self,
        request: &HttpRequest,
        body: &mut Payload,
        buffer: &ClickBuffer,
    ) -> HttpResponse {
        let span = request_span(request, "/{code}", None);
        let response = self.serve(request, body, buffer).instrument(span.clone()).await;
        end_trace(&span, response.status());
        response
    }

    fn domain_of(&self, request: &HttpRequest) -> Domain {
        self.site.domain_for_host(|| visitor::authority(request))
    }

    /// Tries each code that `path` may stand for, and answers for the first that is a link. `previewed` is the path
    /// without its final `+`, if it has one.
    async fn look_up_and_respond<'a>(
        &self,
        path: &'a str,
        previewed: Option<&'a str>,
        intent: Intent,
        visit: Visit<'a>,
    ) -> HttpResponse {
        // Until the stored domains are known, a visit to one would get the default domain's link.
        if !self.site.has_stored_domains() {
            return self.unavailable(Incident::NoDomains);
        }
        let charge = MissCharge::new(&self.miss_limit, &self.proxies, visit.request);
        let domain = self.domain_of(visit.request);

        let (typed, mut corrected) = (previewed.unwrap_or(path), None);
        for candidate in candidates(typed) {
            let key = LinkKey { domain: domain.clone(), code: candidate.code.clone() };
            match self.resolver.resolve(&key, visit.arrived, &charge).await {
                Ok(Lookup::Found(target)) if candidate.matches(&target) => {
                    if candidate.competes_with_forwarding(typed) {
                        corrected = Some((key, target, intent));
                        break;
                    }
                    charge.refund();
                    return self.respond(key, &target, intent, visit).await;
                }
                Ok(Lookup::Found(_) | Lookup::NotFound) => {}
                // The next candidate may be tried only if this one certainly does not exist.
                Ok(Lookup::Unavailable) => {
                    charge.refund();
                    return self.unavailable(Incident::NoLookup);
                }
                Err(limited) => return pages::too_many_misses(limited),
            }
        }
        // A forwarded path may itself end in a plus, as `C++` does, so only a single bare one asks for a preview.
        let (path, intent) = match previewed {
            Some(start) if path.ends_with('+') && !start.ends_with('+') => (start, intent),
            _ => (path, intent_to_go(visit.request)),
        };
        Box::pin(self.respond_to_unknown_code(domain, (path, intent), corrected, charge, visit))
            .await
    }

    /// Answers for the link that forwards this path, or for the one that `corrected` it, or else says that there is no such link. Callers box it, so that it
    /// does not enlarge the future of every visit.
    async fn respond_to_unknown_code<'a>(
        &self,
        domain: Domain,
        (path, intent): (&'a str, Intent),
        corrected: Option<(LinkKey, Arc<Target>, Intent)>,
        charge: MissCharge<'_>,
        visit: Visit<'a>,
    ) -> HttpResponse {
        let start = self.resolver.resolve_start(&domain, path, visit.arrived, &charge).await;
        // A correction must not take a visit from the link that forwards it, unless it is an alias under that link. Only
        // such an alias needs the consent of that link's owner.
        let prefer_correction = |(key, ..): &(LinkKey, _, _)| match &start {
            Ok(Some((forwarder, Lookup::Found(_), _))) => {
                key.code.as_str().starts_with(&format!("{}/", forwarder.code))
            }
            start => matches!(start, Ok(None)),
        };
        if let Some((key, target, intent)) = corrected.filter(prefer_correction) {
            charge.refund();
            return self.respond(key, &target, intent, visit).await;
        }
        match start {
            Ok(Some((key, lookup, rest_of_path))) => {
                charge.refund();
                let Lookup::Found(target) = lookup else {
                    return self.unavailable(Incident::NoLookup);
                };
                self.respond(key, &target, intent, Visit { rest_of_path, ..visit }).await
            }
            Ok(None) => match charge.count_miss() {
                Err(limited) => pages::too_many_misses(limited),
                // A reserved path gets a real 404 even with `--not-found-url`: a program that asks for
                // `/.well-known/` must learn that nothing is there.
                Ok(()) if Route::reserving(path.trim_start_matches('/')).is_some() => {
                    pages::not_found()
                }
                Ok(()) => self.responses.not_found(&domain),
            },
            Err(limited) => pages::too_many_misses(limited),
        }
    }

    /// Decides what a visit to a link gets, and carries that out.
    ///
    /// The visit limit and the password check are boxed, so that their state does not enlarge the
    /// future of every visit.
    async fn respond(
        &self,
        key: LinkKey,
        target: &Target,
        mut intent: Intent,
        visit: Visit<'_>,
    ) -> HttpResponse {
        if let TargetState::Alias(first_code) = &target.state
            && visit.later_code.is_none()
        {
            return Box::pin(self.respond_to_later_code(&key, target, first_code, intent, visit))
                .await;
        }
        let Visit { request, body, buffer, rest_of_path, later_code, .. } = visit;
        let visitor = RequestVisitor::new(request, &self.countries, target.id, rest_of_path);
        let is_preview = intent == Intent::Preview;
        let refuse = |key, why, expired_url: Option<&Destination>| {
            if why != Gone::Deleted && !is_preview {
                self.clicks.record_refusal(buffer, request, key, target);
            }
            expired_url.map_or_else(|| pages::gone(why), responses::elsewhere)
        };
        loop {
            let Decision { outcome, visit_limit, expired_url } =
                target.state.decide(intent, &visitor, self.responses.policy);
            if let Some(limit) = visit_limit {
                match Box::pin(self.visit_limits.enforce(target.id, &key.code, limit)).await {
                    Ok(true) => {}
                    Ok(false) => return refuse(key, Gone::UsedUp, expired_url),
                    Err(error) => {
                        self.incidents.set_cause(Incident::NoVisitCount, error.to_string());
                        return self.unavailable(Incident::NoVisitCount);
                    }
                }
            }
            let link =
                || self.short_link_path(later_code.unwrap_or(&key.code), rest_of_path, request);
            return match outcome {
                Outcome::Redirect(redirect) => {
                    self.clicks.record(buffer, request, key, target, &redirect);
                    self.responses.redirect(&redirect)
                }
                Outcome::NeedsPassword(hash) if intent == Intent::Submit => {
                    let check = Box::pin(async {
                        let password =
                            read_password(request, body).await.ok_or(PasswordPrompt::Initial)?;
                        self.passwords.check(request, target.id, hash, password).await
                    });
                    let Err(prompt) = check.await else {
                        // The password was right, so decide again as for an unlocked link.
                        intent = Intent::Unlock;
                        continue;
                    };
                    pages::password(&link(), prompt)
                }
                Outcome::NeedsPassword(_) => pages::password(&link(), PasswordPrompt::Initial),
                Outcome::NotStarted => self.responses.not_found(&key.domain),
                Outcome::Gone(why) => refuse(key, why, expired_url),
                Outcome::Withheld => pages::withheld(&link()),
                Outcome::Preview { url, varies } => pages::preview(&link(), &url, varies),
                Outcome::Card(card) => pages::card(card, &link()),
                Outcome::TooLong => pages::too_long(),
                Outcome::PathClimbs => pages::path_climbs(),
            };
        }
    }

    /// Answers a visit to a later code of a renamed link, as one to its first code is answered.
    async fn respond_to_later_code(
        &self,
        key: &LinkKey,
        later: &Target,
        first_code: &Code,
        intent: Intent,
        visit: Visit<'_>,
    ) -> HttpResponse {
        let first = LinkKey { domain: key.domain.clone(), code: first_code.clone() };
        let charge = MissCharge::new(&self.miss_limit, &self.proxies, visit.request).waived();
        match self.resolver.resolve(&first, visit.arrived, &charge).await {
            // A link that is newer than the later code has taken a deleted link's alias, and has no claim to that one's codes.
            Ok(Lookup::Found(target)) if target.id > later.id => pages::gone(Gone::Deleted),
            Ok(Lookup::Found(target)) => {
                self.respond(first, &target, intent, Visit { later_code: Some(&key.code), ..visit })
                    .await
            }
            Ok(Lookup::NotFound) => self.responses.not_found(&key.domain),
            Ok(Lookup::Unavailable) | Err(_) => self.unavailable(Incident::NoLookup),
        }
    }

    fn unavailable(&self, why: Incident) -> HttpResponse {
        self.incidents.add(why);
        pages::unavailable()
    }

    /// The short link's path, for a page's form or button. It includes the rest of the visit's path and its
    /// query, which the link may forward.
    fn short_link_path(&self, code: &Code, rest: &str, request: &HttpRequest) -> String {
        let slash = if rest.is_empty() { "" } else { "/" };
        let query = request.uri().query().map(|query| format!("?{query}")).unwrap_or_default();
        format!("{}/{}{slash}{rest}{query}", self.site.path(), code.as_path())
    }
}

/// The intent of a request that does not ask for a preview.
fn intent_to_go(request: &HttpRequest) -> Intent {
    if request.method() == Method::POST { Intent::Submit } else { Intent::Follow }
}

/// Logs a visit that panicked, and makes its 500 page. The request id ties the two together.
fn internal_error(request: &HttpRequest) -> HttpResponse {
    let (id, mut page) = (RequestId::of(request), pages::internal_error());
    tracing::error!(request_id = id.as_str(), path = request.path(), "a visit met a bug");
    id.add_to(page.headers_mut());
    page
}
