//! `/urls/{code}/stats` and `/api/stats`, which report the clicks on one link or on many.

use actix_web::{HttpRequest, HttpResponse, web};
use jiff::ZonedDateTime;
use manage::{LinkAddress, StatisticsRange};
use serde::{Deserialize, Serialize};
use shortener_core::clicks::{Breakdown, Statistics};
use utoipa::{IntoParams, ToSchema};

use super::links::CodePath;
use crate::extractors::Authenticated;
use crate::{Result, Service, input};

/// The clicks in a range of time. All but `bot_clicks` count people.
#[derive(Debug, Serialize, ToSchema)]
#[schema(as = Statistics)]
pub(super) struct StatisticsReply<'a> {
    clicks: u64,
    /// Bots, and clients with no User-Agent.
    bot_clicks: u64,
    /// Every hour, day or month of the range, with or without clicks.
    series: Vec<Bucket>,
    /// By host.
    referrers: Vec<Share<'a>>,
    /// By ISO 3166 code.
    countries: Vec<Share<'a>>,
    browsers: Vec<Share<'a>>,
    os: Vec<Share<'a>>,
    devices: Vec<Share<'a>>,
}

#[derive(Debug, Serialize, ToSchema)]
struct Bucket {
    /// With the zone's offset at that time.
    #[schema(format = DateTime, example = "2026-12-25T00:00:00+01:00")]
    start: String,
    clicks: u64,
}

/// The clicks that had one value. A list of these has the commonest first.
#[derive(Debug, Serialize, ToSchema)]
struct Share<'a> {
    /// Null for none or unknown, and `other` for all but the commonest 100.
    #[schema(required)]
    value: Option<&'a str>,
    clicks: u64,
}

impl<'a> StatisticsReply<'a> {
    fn new(statistics: &'a Statistics) -> Self {
        let shares = |breakdown: &'a Breakdown| {
            let ranking = breakdown.ranking(statistics.people_in_breakdowns);
            ranking.into_iter().map(|(value, clicks)| Share { value, clicks }).collect()
        };
        let bucket = |(start, clicks): &(ZonedDateTime, u64)| Bucket {
            start: rfc3339(start),
            clicks: *clicks,
        };
        Self {
            clicks: statistics.people,
            bot_clicks: statistics.bots,
            series: statistics.series.iter().map(bucket).collect(),
            referrers: shares(&statistics.breakdowns.referrers),
            countries: shares(&statistics.breakdowns.countries),
            browsers: shares(&statistics.breakdowns.browsers),
            os: shares(&statistics.breakdowns.os),
            devices: shares(&statistics.breakdowns.devices),
        }
    }
}

fn rfc3339(time: &ZonedDateTime) -> String {
    if time.offset().is_zero() {
        time.timestamp().to_string()
    } else {
        time.timestamp().display_with_offset(time.offset()).to_string()
    }
}

/// Defines a query struct that has the parameters of a time range, and the given fields. serde's
/// `flatten` would let unknown parameters pass.
macro_rules! query_with_range {
    ($name:ident { $($(#[$doc:meta])* $field:ident,)+ }) => {
        #[derive(Debug, Deserialize, IntoParams)]
        #[into_params(parameter_in = Query)]
        struct $name {
            /// An RFC 3339 time, or a date in `tz`. By default, the range has 30 days.
            from: Option<String>,
            /// A time, which is left out, or a date, which is included. By default, now.
            to: Option<String>,
            /// The IANA name of the zone whose hours, days or months the series has.
            #[param(default = "UTC")]
            tz: Option<String>,
            /// `hour`, `day` or `month`.
            #[param(default = "day")]
            interval: Option<String>,
            $($(#[$doc])* $field: Option<String>,)+
        }
    };
}

query_with_range!(LinkQuery {
    /// The link's domain, unless that is the default one.
    domain,
});

query_with_range!(ManyQuery {
    /// Only the links that have this tag now.
    tag,
    /// A user's name. Only editors and admins may name another.
    owner,
});

/// Statistics of a link
#[utoipa::path(
    get, path = "/urls/{code}/stats", tag = "Statistics", operation_id = "get_link_statistics",
    params(CodePath, LinkQuery),
    responses((status = 200, description = "The statistics", body = StatisticsReply)),
)]
pub(super) async fn of_link(
    service: web::Data<Service>,
    Authenticated(actor): Authenticated,
    request: HttpRequest,
    path: web::Path<CodePath>,
) -> Result {
    let LinkQuery { from, to, tz: zone, interval, domain } = input::query(&request)?;
    let address = LinkAddress { code: path.into_inner().code, domain };
    let range = StatisticsRange { from, to, zone, interval };
    let statistics = service.analytics.of_link(&actor, &address, &range).await?;
    Ok(HttpResponse::Ok().json(StatisticsReply::new(&statistics)))
}

/// Statistics of many links
///
/// A member's own links; for editors and admins, all links.
#[utoipa::path(
    get, path = "/api/stats", tag = "Statistics", operation_id = "get_statistics",
    params(ManyQuery),
    responses((status = 200, description = "The statistics", body = StatisticsReply)),
)]
pub(super) async fn of_many(
    service: web::Data<Service>,
    Authenticated(actor): Authenticated,
    request: HttpRequest,
) -> Result {
    let ManyQuery { from, to, tz: zone, interval, tag, owner } = input::query(&request)?;
    let range = StatisticsRange { from, to, zone, interval };
    let statistics =
        service.analytics.of_many(&actor, tag.as_deref(), owner.as_deref(), &range).await?;
    Ok(HttpResponse::Ok().json(StatisticsReply::new(&statistics)))
}
