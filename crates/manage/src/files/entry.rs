//! From the cells of a row to the links that it stands for.

use std::io::{Read, Seek};

use jiff::Timestamp;
use shortener_core::{AnyOf, PasswordHash, Status, Title};

use super::cells::Cells;
use super::headings::{Field, Origin};
use super::short_links::{self, ShortLink};
use super::times::{self, DateOrder};
use super::{Notes, Reading, read_rows, values};
use crate::error::{invalid, optional};
use crate::{LinkRequest, OptionRequest, Refusal, RuleRequest};

/// A request for a link, and the past that the link brings along.
#[derive(Debug, Clone)]
pub(crate) struct Entry {
    pub request: LinkRequest,
    /// Whether it is from one of our exports, whose owners are users and whose lack of one is meant.
    pub is_ours: bool,
    pub is_alias: Option<bool>,
    pub password: Option<PasswordHash>,
    pub status: Status,
    pub created_at: Option<Timestamp>,
    pub updated_at: Option<Timestamp>,
    pub last_clicked_at: Option<Timestamp>,
    pub clicks: u64,
    pub visits: u32,
    /// Of its row in the file.
    pub bytes: usize,
}

#[derive(Debug)]
pub(crate) struct Interpreter {
    pub reading: Reading,
    pub notes: Notes,
}

impl Interpreter {
    /// Gives `take` each entry or refusal, with its row. An error from that stops the reading.
    pub fn read(
        &self,
        file: &mut (impl Read + Seek),
        mut take: impl FnMut(u64, Result<Entry, Refusal>) -> Result<(), Refusal>,
    ) -> Result<(), Refusal> {
        read_rows(file, &self.reading, &mut |line, cells| match cells
            .and_then(|cells| Row { line, cells, interpreter: self }.entries())
        {
            Ok(entries) => entries.into_iter().try_for_each(|entry| take(line, Ok(entry))),
            Err(refusal) => take(line, Err(refusal)),
        })
    }
}

struct Row<'a> {
    line: u64,
    cells: Cells<'a>,
    interpreter: &'a Interpreter,
}

impl Row<'_> {
    fn entries(&self) -> Result<Vec<Entry>, Refusal> {
        let mut links = short_links::of(self.cells, self.interpreter.reading.hosts.site.path())?;
        let (entry, chosen) = (self.entry()?, links.pop().unwrap_or_default());
        let unclicked = || Entry { clicks: 0, last_clicked_at: None, ..entry.clone() };
        let mut entries: Vec<_> =
            links.into_iter().map(|link| self.at(link, unclicked())).collect();
        entries.push(self.at(chosen, entry));
        Ok(entries)
    }

    fn at(&self, ShortLink { host, code, .. }: ShortLink, mut entry: Entry) -> Entry {
        let Interpreter { reading, notes } = self.interpreter;
        let domain = host.as_ref().and_then(|host| reading.hosts.domain_of(host));
        if let (Some(host), None) = (&host, &domain) {
            let note = |host: &str| {
                format!(
                    "Links of {host:.80} go to the default domain, as it is not one of this service's"
                )
            };
            notes.add_particular(self.line, &note(host), &note("another host"));
        }
        (entry.request.domain, entry.request.alias) =
            (domain.and_then(|domain| domain.name().map(str::to_owned)), code);
        entry
    }

    fn entry(&self) -> Result<Entry, Refusal> {
        let text = |field| self.cells.text(field).map(str::to_owned);
        let (is_ours, clicks) =
            (self.cells.layout.is_ours(), self.count(Field::Clicks)?.unwrap_or(0));
        let password = optional("password_hash", self.cells.text(Field::PasswordHash), str::parse)?;
        let request = LinkRequest {
            url: text(Field::Url).unwrap_or_default(),
            title: self.title(),
            tags: self.cells.text(Field::Tags).map(values::list).unwrap_or_default(),
            external_id: text(Field::ExternalId),
            owner: text(Field::Owner),
            options: self.options()?,
            ..LinkRequest::default()
        };
        let visits = match (
            self.count(Field::VisitsUsed)?,
            self.count(Field::MaxVisits)?,
            self.count(Field::VisitsLeft)?,
        ) {
            (Some(used), limit, _) if is_ours || limit.is_some() => used,
            (_, Some(limit), Some(left)) => limit - left,
            (_, Some(_), None) => clicks,
            (_, None, _) => 0,
        };
        Ok(Entry {
            request,
            is_ours,
            is_alias: self.flag(Field::IsAlias)?,
            status: self.status(password.is_some())?,
            password,
            created_at: self.time(Field::CreatedAt)?,
            // Here it is a version, which another shortener's would only mimic.
            updated_at: if is_ours { self.time(Field::UpdatedAt)? } else { None },
            last_clicked_at: self.time(Field::LastClickedAt)?,
            bytes: self.cells.bytes(),
            clicks: clicks.cast_unsigned(),
            visits: i32::try_from(visits.max(0)).unwrap_or(i32::MAX).cast_unsigned(),
        })
    }

    /// A title that was taken from a web page is no reason to lose a link.
    fn title(&self) -> Option<String> {
        let given = match self.cells.text(Field::Title)? {
            html if self.cells.layout.origin == Some(Origin::Yourls) => {
                html_escape::decode_html_entities(html)
            }
            text => text.into(),
        };
        if given.parse::<Title>().is_ok() {
            return Some(given.into_owned());
        }
        self.note("Titles are put on one line, and cut to 500 characters");
        Title::fitted(&given).map(|title| title.to_string())
    }

    fn options(&self) -> Result<OptionRequest, Refusal> {
        let mut rules: Vec<RuleRequest> =
            optional("rules", self.cells.text(Field::Rules), |json| serde_json::from_str(json))?
                .unwrap_or_default();
        for (field, os) in [(Field::IosUrl, "ios"), (Field::AndroidUrl, "android")] {
            let rule = |url: &str| RuleRequest {
                os: Some(AnyOf::One(os.into())),
                url: Some(url.into()),
                ..RuleRequest::default()
            };
            rules.extend(self.cells.get(field).filter(|url| url.contains("://")).map(rule));
        }
        if rules.is_empty() && self.flag(Field::HasRules)? == Some(true) {
            self.note("Links arrive without their redirect rules, which the file does not hold");
        }
        Ok(OptionRequest {
            redirect_status: self.count(Field::RedirectStatus)?.into(),
            starts_at: self.time(Field::StartsAt)?.map(|time| time.to_string()).into(),
            expires_at: self.time(Field::ExpiresAt)?.map(|time| time.to_string()).into(),
            max_visits: self.count(Field::MaxVisits)?.into(),
            forward_query: Some(
                self.flag(Field::ForwardQuery)?
                    .unwrap_or(self.cells.layout.origin == Some(Origin::Shlink)),
            ),
            rules: Some(rules),
        })
    }

    fn status(&self, has_hash: bool) -> Result<Status, Refusal> {
        let word = self
            .cells
            .text(Field::Status)
            .unwrap_or("active")
            .to_lowercase()
            .replace([' ', '-'], "_");
        // Without the option that closes it, such a link would be open here.
        let closed_by =
            |field| if self.value(field).is_some() { Status::Active } else { Status::Disabled };
        let status = match word.as_str() {
            _ if self.flag(Field::Banned)? == Some(true) => Status::Blocked,
            _ if self.flag(Field::Enabled)? == Some(false) => Status::Disabled,
            _ if self.is_marked(Field::Disabled) => Status::Disabled,
            "active" | "enabled" | "live" | "hidden" | "archived" => Status::Active,
            "scheduled" => closed_by(Field::StartsAt),
            "expired" => closed_by(Field::ExpiresAt),
            "used_up" => closed_by(Field::MaxVisits),
            "disabled" | "inactive" | "paused" | "deleted" => Status::Disabled,
            "blocked" | "banned" => Status::Blocked,
            _ => return Err(self.cannot_read(Field::Status, "active or disabled")),
        };
        if self.is_marked(Field::HasPassword) && !has_hash && status == Status::Active {
            self.note("Links whose password cannot come along are disabled; give each a new one, and enable it");
            return Ok(Status::Disabled);
        }
        Ok(status)
    }

    /// For a cell that says yes by holding something: a password, a hash of another kind, or a time.
    fn is_marked(&self, field: Field) -> bool {
        self.cells.get(field).is_some_and(|text| values::yes_or_no(text) != Some(false))
    }

    fn time(&self, field: Field) -> Result<Option<Timestamp>, Refusal> {
        let Reading { date_order, zone, .. } = &self.interpreter.reading;
        let parse = if field == Field::ExpiresAt { times::parse_end } else { times::parse };
        let parse = |text| parse(text, date_order.unwrap_or(DateOrder::DayFirst), zone);
        let unreadable =
            || self.cannot_read(field, "a date such as 2024-03-09 or 2024-03-09T10:11:12Z");
        // Chhoto's 0 means never.
        self.value(field)
            .filter(|text| !matches!(*text, "0" | "0.0"))
            .map(|text| parse(text).ok_or_else(unreadable))
            .transpose()
    }

    fn count(&self, field: Field) -> Result<Option<i64>, Refusal> {
        self.value(field)
            .map(|text| {
                values::count(text).ok_or_else(|| self.cannot_read(field, "a whole number"))
            })
            .transpose()
    }

    fn flag(&self, field: Field) -> Result<Option<bool>, Refusal> {
        self.value(field)
            .map(|text| {
                values::yes_or_no(text).ok_or_else(|| self.cannot_read(field, "true or false"))
            })
            .transpose()
    }

    fn value(&self, field: Field) -> Option<&str> {
        self.cells.get(field).filter(|text| !values::is_nothing(text))
    }

    fn cannot_read(&self, field: Field, expected: &str) -> Refusal {
        let text = self.cells.get(field).unwrap_or_default();
        invalid(field.as_str())(format!(
            "is {:?}, but must be {expected}; mend it, or have `column` ignore it",
            format!("{text:.40}")
        ))
    }

    fn note(&self, text: &str) {
        self.interpreter.notes.add(self.line, text);
    }
}
