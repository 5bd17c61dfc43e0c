//! Groups referrers by the site that they belong to.
//!
//! A host's site is its registrable domain by the Public Suffix List, so `l.instagram.com` and
//! `www.instagram.com` are one. Well-known sites get a name, which also joins their other domains.

/// Each name with its domains and Android apps. A domain that ends in `.*` stands for it under any suffix.
/// A host is matched before its registrable domain, so Gmail is not counted as Google.
const KNOWN_SITES: [(&str, &str); 27] = [
    ("Baidu", "baidu.com"),
    ("Bing", "bing.com"),
    ("Bluesky", "bsky.app"),
    ("ChatGPT", "chatgpt.com chat.openai.com"),
    ("Discord", "discord.com discordapp.com"),
    ("DuckDuckGo", "duckduckgo.com"),
    ("Facebook", "facebook.com fb.com fb.me messenger.com com.facebook.katana"),
    ("GitHub", "github.com"),
    ("Gmail", "mail.google.com com.google.android.gm"),
    ("Google", "google.* com.google.android.googlequicksearchbox"),
    ("Hacker News", "news.ycombinator.com"),
    ("Instagram", "instagram.com com.instagram.android"),
    ("LinkedIn", "linkedin.com lnkd.in com.linkedin.android"),
    ("Outlook", "outlook.com outlook.live.com outlook.office.com outlook.office365.com"),
    ("Pinterest", "pinterest.* pin.it com.pinterest"),
    ("Reddit", "reddit.com redd.it com.reddit.frontpage"),
    ("Slack", "slack.com com.slack"),
    ("Snapchat", "snapchat.com"),
    ("Telegram", "telegram.org t.me org.telegram.messenger"),
    ("Threads", "threads.com threads.net"),
    ("TikTok", "tiktok.com"),
    ("WhatsApp", "whatsapp.com wa.me com.whatsapp"),
    ("Wikipedia", "wikipedia.org"),
    ("X", "x.com twitter.com t.co com.twitter.android"),
    ("Yahoo", "yahoo.*"),
    ("Yandex", "yandex.* ya.ru"),
    ("YouTube", "youtube.com youtu.be com.google.android.youtube"),
];

/// The source of a referrer's host. A host under no known suffix, such as an address, is its own source.
pub(super) fn source_of(host: &str) -> &str {
    let domain = psl::domain(host.as_bytes()).filter(|domain| domain.suffix().is_known());
    let site = domain.map_or(host, |domain| &host[host.len() - domain.as_bytes().len()..]);
    // Under a private suffix, such as `github.io`, anyone can have the name `google`.
    let is_public = domain.is_some_and(|domain| domain.suffix().typ() == Some(psl::Type::Icann));
    let is_under_any_suffix = |pattern: &str| {
        is_public && pattern.strip_suffix('*').is_some_and(|start| site.starts_with(start))
    };
    let name_where = |matches: &dyn Fn(&str) -> bool| {
        let known = KNOWN_SITES.iter().find(|(_, patterns)| patterns.split(' ').any(matches));
        known.map(|&(name, _)| name)
    };
    name_where(&|pattern| pattern == host)
        .or_else(|| name_where(&|pattern| pattern == site || is_under_any_suffix(pattern)))
        .unwrap_or(site)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hosts_of_one_site_have_one_source() {
        for (hosts, source) in [
            ("instagram.com l.instagram.com www.instagram.com com.instagram.android", "Instagram"),
            ("www.google.com google.co.uk news.google.es", "Google"),
            ("mail.google.com", "Gmail"),
            ("t.co mobile.twitter.com", "X"),
            ("example.co.uk blog.example.co.uk", "example.co.uk"),
            ("google.github.io", "google.github.io"),
            ("google.example.com", "example.com"),
            ("192.0.2.1", "192.0.2.1"),
            ("other", "other"),
            ("", ""),
        ] {
            for host in hosts.split(' ') {
                assert_eq!(source_of(host), source, "{host}");
            }
        }
    }
}
