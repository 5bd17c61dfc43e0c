//! One visit, from its path to its answer.

use std::sync::Arc;

use actix_web::dev::Payload;
use actix_web::http::Method;
use actix_web::{HttpRequest, HttpResponse};
use runtime::{Client, ProxySettings, RateLimit, RequestId, RouteMetrics, Server, catch_panic};
use shortener_core::{Decision, Gone, Intent, LinkKey, Outcome, Route, Site, Target, candidates};
use tokio::time::Instant;

use crate::RedirectSettings;
use crate::answer::{self, Answers};
use crate::clicks::{Counter, Sheet};
use crate::countries::Countries;
use crate::guess::Guess;
use crate::memory::Known;
use crate::pages::{self, Asking};
use crate::passwords::{self, Passwords};
use crate::resolver::Resolver;
use crate::tolls::Tolls;
use crate::visitor::{self, Facts};

#[derive(Debug)]
pub(crate) struct Visits {
    resolver: Resolver,
    counter: Arc<Counter>,
    countries: Arc<Countries>,
    tolls: Tolls,
    passwords: Passwords,
    answers: Answers,
    site: Site,
    proxies: ProxySettings,
    misses: RateLimit<Client>,
    metrics: RouteMetrics,
    access_log: bool,
}

struct Visit<'a> {
    request: &'a HttpRequest,
    body: &'a mut Payload,
    sheet: &'a Sheet,
    arrived: Instant,
}

impl Visits {
    pub fn new(
        settings: &RedirectSettings,
        resolver: Resolver,
        counter: Arc<Counter>,
        countries: Arc<Countries>,
        tolls: Tolls,
        server: &Server,
    ) -> anyhow::Result<Self> {
        let answers = Answers::new(settings, &server.site)?;

        Ok(Self {
            metrics: server.http_metrics.route("read", "/{code}", &answers.statuses()),
            resolver,
            counter,
            countries,
            tolls,
            passwords: Passwords::new(settings, &server.proxies),
            answers,
            site: server.site.clone(),
            proxies: server.proxies.clone(),
            misses: RateLimit::per_minute(settings.miss_rate),
            access_log: settings.access_log,
        })
    }

    pub async fn serve(
        &self,
        request: &HttpRequest,
        body: &mut Payload,
        sheet: &Sheet,
    ) -> HttpResponse {
        let arrived = Instant::now();
        let visit = Visit { request, body, sheet, arrived };
        let Some(path) = self.site.route(request.path()) else { return pages::not_found() };
        let previewed = ["+", "%2B", "%2b"].iter().find_map(|plus| path.strip_suffix(plus));
        let mut response = match (request.method(), path, previewed) {
            (&Method::GET | &Method::HEAD, "/", _) => return self.answers.root(),
            (&Method::GET | &Method::HEAD, "/robots.txt", _) => return self.answers.robots(),
            (&Method::GET | &Method::HEAD, "/favicon.ico", _) => return answer::no_icon(),
            (&Method::GET | &Method::HEAD | &Method::POST, ..) => {
                let intent = match previewed {
                    Some(_) => Intent::Preview,
                    None if request.method() == Method::POST => Intent::Submit,
                    None => Intent::Follow,
                };
                let answer =
                    catch_panic(self.follow(previewed.unwrap_or(path), intent, visit)).await;
                answer.unwrap_or_else(|| internal_error(request))
            }
            _ => pages::wrong_method(),
        };
        let took = arrived.elapsed();
        self.metrics.record(response.status(), took);
        if self.access_log {
            let id = RequestId::of(request);
            id.log(request.method(), request.path(), response.status(), took);
            id.add_to(response.headers_mut());
        }
        response
    }

    async fn follow(&self, path: &str, intent: Intent, visit: Visit<'_>) -> HttpResponse {
        let guess = Guess::new(&self.misses, &self.proxies, visit.request);
        let domain = self.site.visited(|| visitor::authority(visit.request));
        for candidate in candidates(path) {
            let key = LinkKey { domain: domain.clone(), code: candidate.code.clone() };
            match self.resolver.resolve(&key, visit.arrived, &guess).await {
                Ok(Known::Link(target)) if candidate.finds(&target) => {
                    guess.refund();
                    return self.arrive(key, &target, intent, visit).await;
                }
                Ok(Known::Link(_) | Known::Missing) => {}
                // The next candidate is only right if this one is certainly not.
                Ok(Known::Nothing) => {
                    guess.refund();
                    return pages::unavailable();
                }
                Err(limited) => return pages::too_many_misses(limited),
            }
        }
        match guess.missed() {
            Err(limited) => pages::too_many_misses(limited),
            // A program that asks for `/.well-known/` must hear that there is nothing.
            Ok(()) if Route::reserving(path.trim_start_matches('/')).is_some() => {
                pages::not_found()
            }
            Ok(()) => self.answers.not_found(),
        }
    }

    /// The boxes keep what only some links wait for out of the future of every visit.
    async fn arrive(
        &self,
        key: LinkKey,
        target: &Target,
        mut intent: Intent,
        visit: Visit<'_>,
    ) -> HttpResponse {
        let Visit { request, body, sheet, .. } = visit;
        let facts = Facts::new(request, &self.countries);
        loop {
            let Decision { outcome, toll } =
                target.state.decide(intent, &facts, self.answers.policy);
            if let Some(toll) = toll {
                match Box::pin(self.tolls.pay(target.id, toll)).await {
                    Ok(true) => {}
                    Ok(false) => return pages::gone(Gone::UsedUp),
                    Err(error) => {
                        tracing::debug!(%error, "cannot count a visit");
                        return pages::unavailable();
                    }
                }
            }
            let link = || self.own_path(&key, request);
            return match outcome {
                Outcome::Redirect(redirect) => {
                    self.counter.note(sheet, request, key, target);
                    self.answers.redirect(&redirect)
                }
                Outcome::NeedsPassword(hash) if intent == Intent::Submit => {
                    let check = Box::pin(async {
                        let guess = passwords::sent_in(request, body).await.ok_or(Asking::First)?;
                        self.passwords.check(request, target.id, hash, guess).await
                    });
                    let Err(why) = check.await else {
                        intent = Intent::Unlock;
                        continue;
                    };
                    pages::password(&link(), why)
                }
                Outcome::NeedsPassword(_) => pages::password(&link(), Asking::First),
                Outcome::NotYet => self.answers.not_found(),
                Outcome::Gone(why) => pages::gone(why),
                Outcome::Withheld => pages::withheld(&link()),
                Outcome::Preview { url, varies } => pages::preview(&link(), &url, varies),
                Outcome::QueryTooLong => pages::query_too_long(),
            };
        }
    }

    /// With the visit's query, which the link may pass on.
    fn own_path(&self, key: &LinkKey, request: &HttpRequest) -> String {
        let query = request.uri().query().map(|query| format!("?{query}")).unwrap_or_default();
        format!("{}/{}{query}", self.site.path(), key.code.as_path())
    }
}

fn internal_error(request: &HttpRequest) -> HttpResponse {
    let (id, mut page) = (RequestId::of(request), pages::internal_error());
    tracing::error!(request_id = id.as_str(), path = request.path(), "a visit met a bug");
    id.add_to(page.headers_mut());
    page
}
