//! Which of this service's domains the links of each host in a file go to.

use std::collections::HashMap;

use shortener_core::{Domain, HostName, Site};

use super::short_links::ShortLink;
use super::unsettled;
use crate::Refusal;

const MAX_NAMED: usize = 5;

/// The service's own domains, and what the user has said of other hosts.
#[derive(Debug, Clone)]
pub(super) struct HostMap {
    pub site: Site,
    named: HashMap<HostName, Domain>,
    /// Where all other hosts go, if the user has said.
    rest: Option<Domain>,
}

impl HostMap {
    pub fn parse(texts: &[String], site: &Site) -> Result<Self, String> {
        let mut map = Self { site: site.clone(), named: HashMap::new(), rest: None };
        for text in texts {
            let (host, domain) =
                text.split_once('=').ok_or("must be HOST=DOMAIN, such as old.example=default")?;
            let domain = match domain.trim() {
                "default" => Domain::DEFAULT,
                name => map.served(name).ok_or_else(|| format!("has '{name:.80}' after its =, which is neither default nor one of this service's domains"))?,
            };
            match host.trim() {
                "*" => map.rest = Some(domain),
                host => drop(map.named.insert(
                    host.parse().map_err(|cause| format!("has '{host:.80}', which {cause}"))?,
                    domain,
                )),
            }
        }
        Ok(map)
    }

    /// `None` for a host that is neither served nor spoken for.
    pub fn domain_of(&self, host: &str) -> Option<Domain> {
        let named = host.parse::<HostName>().ok().and_then(|host| self.named.get(&host).cloned());
        named.or_else(|| self.served(host)).or_else(|| self.rest.clone())
    }

    fn served(&self, host: &str) -> Option<Domain> {
        Some(self.site.domain(&host.parse().ok()?)).filter(|domain| self.site.serves(domain))
    }
}

/// The hosts that a file's links are on.
#[derive(Debug, Default)]
pub(super) struct HostsSeen {
    last: Option<String>,
    are_several: bool,
    unknown: Vec<String>,
}

impl HostsSeen {
    pub fn add(&mut self, link: &ShortLink, map: &HostMap) {
        // An empty cell in a column of domains stands for a host too.
        let blank = link.is_on_default_domain.then(String::new);
        let Some(host) = link.host.as_ref().map(|host| host.to_lowercase()).or(blank) else {
            return;
        };
        if self.last.as_ref() == Some(&host) {
            return;
        }
        self.are_several |= self.last.is_some();
        if !link.is_on_default_domain
            && self.unknown.len() < MAX_NAMED
            && !self.unknown.contains(&host)
            && map.domain_of(&host).is_none()
        {
            self.unknown.push(host.clone());
        }
        self.last = Some(host);
    }

    /// One unknown host can only mean the default domain. Among several, its links would mix with another's.
    pub fn check(&self) -> Result<(), Refusal> {
        let Some(first) = self.unknown.first().filter(|_| self.are_several) else { return Ok(()) };
        let names: Vec<_> = self.unknown.iter().map(|host| format!("{host:.253}")).collect();
        let detail = format!(
            "The file has links on several hosts, and this service does not have {}. Add each to the service's domains, or \
             say where its links go with `map_host`, such as \"{first:.253}=default\", or \"*=default\" for all.",
            names.join(", ")
        );
        Err(unsettled("map_host", detail))
    }
}
