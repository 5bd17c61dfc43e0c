//! Which column holds what, going by the headings that shorteners and people give them.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use shortener_core::named_enum;

use super::{heading_words, malformed, unsettled, values};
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
        Disabled = "disabled",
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
    (Field::Disabled, "disabled disabledat isdisabled"),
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

/// Each known heading's field, with its rank among the headings of that field.
static BY_NAME: LazyLock<HashMap<&str, (usize, Field)>> = LazyLock::new(|| {
    let ranked = |&(field, names): &(Field, &'static str)| {
        (1..).zip(names.split(' ')).map(move |(rank, name)| (name, (rank, field)))
    };
    HEADINGS.iter().flat_map(ranked).collect()
});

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

    /// Forgets those that are among this layout's headings.
    pub fn strike_out(&mut self, layout: &Layout) {
        self.0.retain(|(named, _)| !layout.names.contains(named));
    }

    pub fn first(&self) -> Option<&str> {
        self.0.first().map(|(named, _)| named.as_str())
    }

    /// With its rank among the headings of that field. The user's word ranks first.
    fn meaning(&self, heading: &str, all: &HashSet<String>) -> Option<(usize, Field)> {
        if let Some((_, field)) = self.0.iter().find(|(named, _)| named == heading) {
            return Some((0, *field));
        }
        // Kutt's and a YOURLS plugin's words, which elsewhere mean something else.
        if matches!(heading, "address" | "source") && all.contains("target") {
            return Some((1, Field::Code));
        }
        let usual = *BY_NAME.get(heading)?;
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
    /// The headings in lower case, with only their letters and digits.
    names: HashSet<String>,
    /// The best first.
    places: Vec<(Field, usize)>,
    /// The field of each column, or `None` for one that is not read.
    pub fields: Vec<Option<Field>>,
    /// The columns that are known only by the words of their headings.
    guessed: Vec<usize>,
    /// The column that is taken for the destination only because it holds URLs.
    pub inferred: Option<usize>,
    pub origin: Option<Origin>,
}

/// A shortener whose files, known by their headings, need more than those headings say.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    /// Its links forward queries unless they say otherwise.
    Shlink,
    /// It stores titles as HTML.
    Yourls,
    /// Its CSV does not show which links have a password or are disabled.
    DubCsv,
}

const ORIGINS: [(Origin, &str); 5] = [
    (Origin::Shlink, "longurl shortcode domain tags"),
    (Origin::Yourls, "keyword url title"),
    (Origin::Yourls, "shorturl url title timestamp"),
    (Origin::Yourls, "source target hits"),
    (Origin::DubCsv, "shortlink destinationurl createdat"),
];

impl Layout {
    pub const MOST_COLUMNS: usize = 500;
    /// In characters. The rest of a longer heading is passed over.
    pub const LONGEST_HEADING: usize = 255;
    /// Further columns of one field are not read, since each row would have to look through them all.
    const MAX_COLUMNS_OF_A_FIELD: usize = 4;

    pub fn new(mut headings: Vec<String>, columns: &Columns) -> Self {
        headings.truncate(Self::MOST_COLUMNS + 1);
        for heading in &mut headings {
            *heading = format!("{heading:.0$}", Self::LONGEST_HEADING);
        }
        let in_order: Vec<_> = headings.iter().map(|heading| plain(heading)).collect();
        let names: HashSet<_> = in_order.iter().cloned().collect();
        let origin =
            ORIGINS.iter().find(|(_, marks)| marks.split(' ').all(|mark| names.contains(mark)));
        let meanings: Vec<_> = in_order.iter().map(|name| columns.meaning(name, &names)).collect();
        let (fields, origin) = (vec![None; headings.len()], origin.map(|&(origin, _)| origin));
        let mut layout = Self { headings, names, fields, origin, ..Self::default() };

        let mut known: Vec<_> = (0..)
            .zip(&meanings)
            .filter_map(|(place, meaning)| Some((place, (*meaning)?)))
            .collect();
        known.sort_by_key(|&(_, (rank, _))| rank);
        for (place, (_, field)) in known {
            layout.assign(place, field);
        }
        // Words count only for a field that no exact heading has, nor the user's own word.
        let exact = layout.places.clone();
        for place in (0..meanings.len()).filter(|&place| meanings[place].is_none()) {
            let guess = heading_words::meaning(&layout.headings[place]);
            if let Some(field) =
                guess.filter(|&guess| exact.iter().all(|&(field, _)| field != guess))
            {
                layout.assign(place, field);
                layout.guessed.push(place);
            }
        }

        // "Link" is the destination if nothing else could be, or if another column has the short link.
        let is_all_known = layout
            .fields
            .iter()
            .zip(&in_order)
            .all(|(field, name)| field.is_some() || name.is_empty());
        if !layout.has(Field::Url)
            && (is_all_known || layout.places_of(Field::ShortUrl).count() > 1)
            && let Some(place) = (0..in_order.len()).find(|&place| layout.is_called_link(place))
        {
            layout.assign(place, Field::Url);
        }
        layout
    }

    /// Takes for the destination the one column of these, which hold URLs, whose heading does not say otherwise.
    pub fn infer_destination(&mut self, with_urls: impl Iterator<Item = usize>) {
        let is_open =
            |&place: &usize| self.fields.get(place) == Some(&None) || self.is_called_link(place);
        if let [place] = with_urls.filter(is_open).collect::<Vec<_>>()[..] {
            self.inferred = self.fields[place].is_none().then_some(place);
            self.assign(place, Field::Url);
        }
    }

    /// Leaves a column unread if its heading was guessed at, and most of its cells in these rows say otherwise.
    pub fn check_guesses<T: AsRef<str>>(&mut self, rows: &[&[T]]) {
        for place in std::mem::take(&mut self.guessed) {
            let Some(field) = self.fields[place] else { continue };
            let cells = rows.iter().filter_map(|row| Some(row.get(place)?.as_ref().trim()));
            let (fitting, others): (Vec<_>, Vec<_>) = cells
                .filter(|text| !text.is_empty() && !values::is_nothing(text))
                .partition(|text| heading_words::fits(field, text));
            if others.len() > fitting.len() {
                self.places.retain(|&(_, held)| held != place);
                self.fields[place] = None;
            }
        }
    }

    fn is_called_link(&self, place: usize) -> bool {
        self.fields.get(place) == Some(&Some(Field::ShortUrl))
            && plain(&self.headings[place]) == "link"
    }

    fn assign(&mut self, place: usize, field: Field) {
        self.places.retain(|&(_, held)| held != place);
        if self.places_of(field).count() < Self::MAX_COLUMNS_OF_A_FIELD {
            self.places.push((field, place));
        } else if field != Field::Ignore {
            return;
        }
        self.fields[place] = Some(field);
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
            return Err(too_many_columns());
        }
        for (field, what) in [(Field::Url, "destination"), (Field::Code, "code")] {
            if let [one, two, ..] =
                self.places_of(field).map(|at| &self.headings[at]).collect::<Vec<_>>()[..]
            {
                let way_out = if plain(one) == plain(two) {
                    "Rename one of them.".to_owned()
                } else {
                    format!("Say which with `column`, such as \"{one}={field}\".")
                };
                return Err(unsettled(
                    "column",
                    format!("Both \"{one}\" and \"{two}\" could be the {what}. {way_out}"),
                ));
            }
        }
        Ok(())
    }

    pub fn places_of(&self, wanted: Field) -> impl Iterator<Item = usize> {
        self.places.iter().filter(move |(field, _)| *field == wanted).map(|&(_, place)| place)
    }
}

pub(super) fn too_many_columns() -> Refusal {
    malformed(format!("The file has more than {} columns.", Layout::MOST_COLUMNS))
}

pub(super) fn no_destination(headings: &[String], way_out: &str) -> Refusal {
    let quoted: Vec<_> =
        headings.iter().take(12).map(|heading| format!("\"{heading:.255}\"")).collect();
    let detail = format!(
        "None of {} is a heading that is known to mean the destination. Name it with `column`, such as \
         \"Ziel=url\".{way_out}",
        quoted.join(", ")
    );
    unsettled("column", detail)
}
