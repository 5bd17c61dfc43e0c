//! Recognises interactive clients: those that request a link because a person wants to go there,
//! unlike link previews and mail scanners.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::Agent;

static BROWSERS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^mozilla/5\.0 ?\(.+(applewebkit|gecko)|^(opera|lynx|w3m|e?links)\b")
});

/// Matches command-line tools that someone runs by hand to follow a link. HTTP libraries are left
/// out, because mail scanners are built on them.
static TOOLS: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(curl|wget2?|httpie|xh|aria2)/|powershell/"));

fn pattern(text: &str) -> Regex {
    Regex::new(&format!("(?i-u){text}")).expect("the pattern is valid")
}

impl Agent {
    /// Whether a `User-Agent` belongs to a browser or a command-line tool. This is an allowlist,
    /// because no list of link previews and scanners is ever complete.
    pub fn is_browser_or_tool(user_agent: &[u8]) -> bool {
        let text = Self::truncate(user_agent);
        TOOLS.is_match(text) || (BROWSERS.is_match(text) && Self::read(text) != Self::Bot)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn previews_scanners_and_libraries_are_not_browsers_or_tools() {
        for agent in [
            "",
            "Barracuda Sentinel (EE)",
            "WhatsApp/784941593 CFNetwork/3826.600.41 Darwin/24.6.0",
            "python-requests/2.32.3",
            "Mozilla/4.0 (compatible; ms-office; MSOffice 16)",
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
            assert!(!Agent::is_browser_or_tool(agent.as_bytes()), "{agent}");
        }
    }

    #[test]
    fn browsers_in_app_browsers_and_command_line_tools_are_recognised() {
        for agent in [
            "curl/8.5.0",
            "Wget/1.21.3",
            "Mozilla/5.0 (X11; Linux x86_64; rv:143.0) Gecko/20100101 Firefox/143.0",
            "Mozilla/5.0 (iPhone; CPU iPhone OS 18_1 like Mac OS X) AppleWebKit/605.1.15 \
             (KHTML, like Gecko) Mobile/15E148 Instagram 360.0.0.33.104",
            "Mozilla/5.0 (Linux; Android 11; CUBOT X50) AppleWebKit/537.36 (KHTML, like Gecko) \
             Chrome/120.0.0.0 Mobile Safari/537.36",
        ] {
            assert!(Agent::is_browser_or_tool(agent.as_bytes()), "{agent}");
        }
    }
}
