//! What settles how a file is read.

use encoding_rs::Encoding;
use jiff::tz::TimeZone;
use shortener_core::clicks::parse_zone;
use shortener_core::{Site, named_enum};

use super::headings::Columns;
use super::hosts::HostMap;
use super::times::DateOrder;
use crate::Refusal;
use crate::error::{invalid, optional};

/// Not yet checked. None is needed unless the file leaves a doubt.
#[derive(Debug, Clone, Default)]
pub struct FileOptions {
    pub format: Option<String>,
    pub encoding: Option<String>,
    pub date_order: Option<String>,
    /// Of times that have no offset.
    pub zone: Option<String>,
    /// Each is `HEADING=FIELD`.
    pub columns: Vec<String>,
    /// Each is `HOST=DOMAIN`.
    pub hosts: Vec<String>,
    /// Of a workbook.
    pub sheet: Option<String>,
}

named_enum! {
    pub enum Format {
        Csv = "csv",
        Tsv = "tsv",
        Json = "json",
        List = "list",
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Reading {
    pub(super) format: Option<Format>,
    pub(super) encoding: Option<&'static Encoding>,
    pub(super) date_order: Option<DateOrder>,
    pub(super) zone: TimeZone,
    pub(super) columns: Columns,
    pub(super) hosts: HostMap,
    pub(super) sheet: Option<String>,
    pub(super) is_workbook: bool,
}

impl FileOptions {
    pub(crate) fn parse(&self, site: &Site) -> Result<Reading, Refusal> {
        let format = |name: &str| {
            name.to_ascii_lowercase()
                .replace("jsonl", "json")
                .replace("xlsx", "tsv")
                .replace("ods", "tsv")
                .parse()
        };
        let encoding = |label: &str| {
            Encoding::for_label_no_replacement(label.as_bytes())
                .ok_or("must name an encoding, such as windows-1252 or shift_jis")
        };
        Ok(Reading {
            format: optional("format", self.format.as_deref(), format)?,
            encoding: optional("encoding", self.encoding.as_deref(), encoding)?,
            date_order: optional("date_order", self.date_order.as_deref(), str::parse)?,
            zone: optional("tz", self.zone.as_deref(), parse_zone)?.unwrap_or(TimeZone::UTC),
            columns: Columns::parse(&self.columns).map_err(invalid("column"))?,
            hosts: HostMap::parse(&self.hosts, site).map_err(invalid("map_host"))?,
            sheet: self.sheet.clone(),
            is_workbook: false,
        })
    }
}
