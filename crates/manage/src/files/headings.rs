//! Which column holds what, going by the headings that shorteners and people give them.

use std::borrow::Cow;

use shortener_core::named_enum;

use super::{malformed, unsettled};
use crate::Refusal;

named_enum! {
    /// By the names that our exports and the option `column` use.
    pub enum Field {
        Url = "url",
        Code = "code",
        Domain = "domain",
        ShortUrl = "short_url",
        CustomUrl = "custom_url",
        Title = "title",
        Tags = "tags",
        ExternalId = "external_id",
        Owner = "owner",
        Status = "status",
        Enabled = "enabled",
        Banned = "banned",
        Clicks = "clicks",
        CreatedAt = "created_at",
        UpdatedAt = "updated_at",
        LastClickedAt = "last_clicked_at",
        RedirectStatus = "redirect_status",
        StartsAt = "starts_at",
        ExpiresAt = "expires_at",
        MaxVisits = "max_visits",
        VisitsUsed = "visits_used",
        VisitsLeft = "visits_left",
        ForwardQuery = "forward_query",
        Rules = "rules",
        HasRules = "has_rules",
        IosUrl = "ios_url",
        AndroidUrl = "android_url",
        HasPassword = "has_password",
        PasswordHash = "password_hash",
        IsAlias = "is_alias",
        Ignore = "ignore",
    }
}

/// In lower case, with only letters and digits. Where a row has several, the first that is filled counts.
const HEADINGS: &[(Field, &str)] = &[
    (
        Field::Url,
        "url urls longurl longlink destination destinationurl target targeturl originalurl originallink",
    ),
    (Field::Code, "code shortcode alias customalias slug customslug keyword slashtag key backhalf"),
    (Field::Domain, "domain domainname domainfullname"),
    (Field::ShortUrl, "shorturl shortlink bitlink link"),
    (Field::CustomUrl, "customurl customlink customlinks custombitlink custombitlinks"),
    (Field::Title, "title name description notes"),
    (Field::Tags, "tags tag labels"),
    (Field::ExternalId, "externalid"),
    (Field::Owner, "owner"),
    (Field::Status, "status"),
    (Field::Enabled, "enabled active isactive isenabled"),
    (Field::Banned, "banned"),
    (
        Field::Clicks,
        "clicks totalclicks clickstotal visitssummarynonbots visits visitscount visitcount hits engagements totalengagements",
    ),
    (Field::CreatedAt, "createdat created datecreated createddate creationdate timestamp date"),
    (Field::UpdatedAt, "updatedat"),
    (Field::LastClickedAt, "lastclickedat lastclicked lastclickat"),
    (Field::RedirectStatus, "redirectstatus"),
    (Field::StartsAt, "startsat validsince metavalidsince validfrom"),
    (
        Field::ExpiresAt,
        "expiresat expires expiry expirytime expirydate expirationdate expiredat expirein validuntil metavaliduntil",
    ),
    (Field::MaxVisits, "maxvisits metamaxvisits"),
    (Field::VisitsUsed, "visitsused visitssummarytotal"),
    (Field::VisitsLeft, "visitsleft"),
    (Field::ForwardQuery, "forwardquery forwardparameters"),
    (Field::Rules, "rules"),
    (Field::HasRules, "hasrules hasredirectrules"),
    (Field::IosUrl, "iosurl ios devicelongurlsios"),
    (Field::AndroidUrl, "androidurl android devicelongurlsandroid"),
    (Field::HasPassword, "haspassword password"),
    (Field::PasswordHash, "passwordhash"),
    (Field::IsAlias, "isalias"),
    (Field::Ignore, "id linkid uuid ip domainid userid visitssummarybots crawlable"),
];

/// What the user has said that headings mean.
#[derive(Debug, Clone, Default)]
pub(super) struct Columns(Vec<(String, Field)>);

impl Columns {
    pub fn parse(texts: &[String]) -> Result<Self, String> {
        let one = |text: &String| {
            let (heading, field) =
                text.rsplit_once('=').ok_or("must be HEADING=FIELD, such as Ziel=url")?;
            let field = if field.trim() == "alias" { "code" } else { field.trim() };
            let field = field
                .parse()
                .map_err(|cause| format!("has '{field:.40}' after its =, which {cause}"))?;
            Ok((plain(heading), field))
        };
        texts.iter().map(one).collect::<Result<_, _>>().map(Self)
    }

    /// Forgets those that are among these headings.
    pub fn strike_out(&mut self, headings: &[String]) {
        self.0.retain(|(named, _)| headings.iter().all(|heading| plain(heading) != *named));
    }

    pub fn first(&self) -> Option<&str> {
        self.0.first().map(|(named, _)| named.as_str())
    }

    /// With its rank among the headings of that field. The user's word ranks first.
    fn meaning(&self, heading: &str, all: &[String]) -> Option<(usize, Field)> {
        if let Some((_, field)) = self.0.iter().find(|(named, _)| named == heading) {
            return Some((0, *field));
        }
        // Kutt's and a YOURLS plugin's words, which elsewhere mean something else.
        if matches!(heading, "address" | "source") && all.iter().any(|other| other == "target") {
            return Some((1, Field::Code));
        }
        let rank = |names: &str| names.split(' ').position(|name| name == heading);
        let usual = HEADINGS.iter().find_map(|&(field, names)| Some((rank(names)? + 1, field)))?;
        let is_displaced = self.0.iter().any(|&(_, field)| field == usual.1);
        Some(if is_displaced { (1, Field::Ignore) } else { usual })
    }
}

fn plain(heading: &str) -> String {
    // Any other remark, such as "(PST)" or "(last week)", changes what the column means.
    let name = heading
        .to_lowercase()
        .replace("(utc)", "")
        .replace("(optional)", "")
        .replace("(required)", "");
    name.chars().filter(|c| c.is_alphanumeric()).collect()
}

#[derive(Debug, Default)]
pub(super) struct Layout {
    pub headings: Vec<String>,
    /// The best first.
    places: Vec<(Field, usize)>,
    unknown: Vec<usize>,
    /// Its links forward queries unless they say otherwise.
    pub is_shlinks: bool,
}

impl Layout {
    const MOST_COLUMNS: usize = 500;

    pub fn new(headings: Vec<String>, columns: &Columns) -> Self {
        let names: Vec<_> =
            headings.iter().take(Self::MOST_COLUMNS).map(|heading| plain(heading)).collect();
        let (mut known, mut unknown) = (Vec::new(), Vec::new());
        for (place, name) in names.iter().enumerate() {
            match columns.meaning(name, &names) {
                Some((rank, field)) => known.push((rank, field, place)),
                None => unknown.push(place),
            }
        }
        known.sort_by_key(|&(rank, ..)| rank);
        let places = known.into_iter().map(|(_, field, place)| (field, place)).collect();
        let is_shlinks = ["longurl", "shortcode", "domain", "tags"]
            .iter()
            .all(|one| names.iter().any(|name| name == one));
        let mut layout = Self { headings, places, unknown, is_shlinks };

        // "Link" is the destination if nothing else could be.
        if !layout.has(Field::Url) && layout.unknown.iter().all(|&place| names[place].is_empty()) {
            for (field, _) in layout.places.iter_mut().filter(|(_, place)| names[*place] == "link")
            {
                *field = Field::Url;
            }
        }
        layout
    }

    pub fn has(&self, field: Field) -> bool {
        self.places_of(field).next().is_some()
    }

    pub fn known_count(&self) -> usize {
        self.places.len()
    }

    /// Whether it is one of our exports.
    pub fn is_ours(&self) -> bool {
        self.has(Field::IsAlias)
    }

    pub fn check(&self) -> Result<(), Refusal> {
        if self.headings.len() > Self::MOST_COLUMNS {
            return Err(malformed(format!(
                "The file has more than {} columns.",
                Self::MOST_COLUMNS
            )));
        }
        for (field, what) in [(Field::Url, "destination"), (Field::Code, "code")] {
            if let [one, two, ..] =
                self.places_of(field).map(|at| &self.headings[at]).collect::<Vec<_>>()[..]
            {
                let way_out = if plain(one) == plain(two) {
                    "Rename one of them.".to_owned()
                } else {
                    format!("Say which with `column`, such as \"{one:.40}={field}\".")
                };
                return Err(unsettled(
                    "column",
                    format!("Both \"{one:.40}\" and \"{two:.40}\" could be the {what}. {way_out}"),
                ));
            }
        }
        Ok(())
    }

    fn places_of(&self, wanted: Field) -> impl Iterator<Item = usize> {
        self.places.iter().filter(move |(field, _)| *field == wanted).map(|&(_, place)| place)
    }
}

pub(super) fn no_destination(headings: &[String], way_out: &str) -> Refusal {
    let quoted: Vec<_> =
        headings.iter().take(12).map(|heading| format!("\"{heading:.40}\"")).collect();
    let detail = format!(
        "None of {} is a heading that is known to mean the destination. Name it with `column`, such as \
         \"Ziel=url\".{way_out}",
        quoted.join(", ")
    );
    unsettled("column", detail)
}

/// One row.
#[derive(Clone, Copy)]
pub(super) struct Cells<'a> {
    pub layout: &'a Layout,
    pub values: &'a [Cow<'a, str>],
}

impl<'a> Cells<'a> {
    /// Trimmed, and never empty.
    pub fn get(&self, field: Field) -> Option<&'a str> {
        self.layout.places_of(field).find_map(|place| self.filled(place))
    }

    /// The headings of what this row has to say, and nobody reads.
    pub fn passed_over(self) -> impl Iterator<Item = &'a str> {
        let is_outranked = move |&&(field, place): &&(Field, usize)| {
            field != Field::Ignore && self.filled(place) != self.get(field)
        };
        let outranked = self.layout.places.iter().filter(is_outranked).map(|(_, place)| place);
        let unread = self
            .layout
            .unknown
            .iter()
            .chain(outranked)
            .filter(move |&&place| self.filled(place).is_some());
        unread.map(move |&place| self.layout.headings[place].as_str())
    }

    pub fn bytes(&self) -> usize {
        self.values.iter().map(|value| value.len()).sum()
    }

    fn filled(&self, place: usize) -> Option<&'a str> {
        self.values.get(place).map(|text| text.trim()).filter(|text| !text.is_empty())
    }
}
