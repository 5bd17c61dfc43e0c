//! Programs that fetch a link because it was posted somewhere, and not because anyone clicked it.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::Agent;

/// Tools such as curl are left out: someone runs those to follow the link.
static MARKS: LazyLock<Regex> = LazyLock::new(|| {
    let marks = [
        r"bot\b|bot_|crawl|spider|scrap|preview|unfurl|embed|snippet|renderer|thumbnail",
        r"facebookexternalhit|facebookcatalog|meta-external|whatsapp|slack|telegram|discord|viber",
        r"googlemessages|skype|mattermost|rocket\.chat|zulip|synapse|line-poker|vkshare",
        r"mastodon|pleroma|akkoma|misskey|summaly|friendica|lemmy|cardyb|iframely|tumblr",
    ];
    Regex::new(&format!("(?i-u){}", marks.join("|"))).expect("the pattern is valid")
});

impl Agent {
    /// The browsers inside those same apps have some of the marks, but are people.
    pub fn draws_previews(user_agent: &[u8]) -> bool {
        MARKS.is_match(Self::readable(user_agent)) && Self::read(user_agent) == Self::Bot
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chats_and_crawlers_draw_previews() {
        for agent in [
            "Slackbot-LinkExpanding 1.0 (+https://api.slack.com/robots)",
            "WhatsApp/2.23.20.0 A",
            "WhatsApp/2",
            "TelegramBot (like TwitterBot)",
            "Mozilla/5.0 (compatible; Discordbot/2.0; +https://discordapp.com)",
            "Mozilla/5.0 (Macintosh; Intel Mac OS X 10_11_1) AppleWebKit/601.2.4 (KHTML, like Gecko) \
             Version/9.0.1 Safari/601.2.4 facebookexternalhit/1.1 Facebot Twitterbot/1.0",
            "Mozilla/5.0 (Windows NT 6.1; WOW64) SkypeUriPreview Preview/0.5",
            "LinkedInBot/1.0 (compatible; Mozilla/5.0; Apache-HttpClient +http://www.linkedin.com)",
            "http.rb/5.1.1 (Mastodon/4.2.1; +https://social.example/)",
            "Mozilla/5.0 (compatible; Bluesky Cardyb/1.1; +mailto:support@bsky.app)",
            "Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)",
        ] {
            assert!(Agent::draws_previews(agent.as_bytes()), "{agent}");
        }
    }

    #[test]
    fn people_and_their_tools_do_not() {
        for agent in [
            "",
            "curl/8.5.0",
            "python-requests/2.32.3",
            "Mozilla/5.0 (X11; Linux x86_64; rv:143.0) Gecko/20100101 Firefox/143.0",
            "Mozilla/5.0 (Linux; Android 11; CUBOT X50) AppleWebKit/537.36 (KHTML, like Gecko) \
             Chrome/120.0.0.0 Mobile Safari/537.36",
        ] {
            assert!(!Agent::draws_previews(agent.as_bytes()), "{agent}");
        }
    }
}
