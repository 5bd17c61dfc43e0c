//! Tells bots from people by their `User-Agent`, with a list of known crawlers and with patterns
//! for those that no list names.

use std::sync::LazyLock;

use regex::Regex;

/// The `isbot` crate's list of crawlers, many of which otherwise look like a browser.
static KNOWN_BOTS: LazyLock<isbot::Bots> = LazyLock::new(|| {
    let mut bots = isbot::Bots::default();
    // These entries match people: some companies add them to their staff's or customers' browsers.
    bots.remove(&["banca caboto", "staticlogin:productcbox", "turbotabbee"]);
    bots
});

/// Matches what is typical of a bot: a word for its task, the name of an HTTP library, or the URL
/// or email address of its operator.
static BOT_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        r"bot\b|bot_|crawl|spider|scrap|scan|index|archiv|fetcher|feed|\brss",
        r"monitor|uptime|check|probe|audit|verif|validat|inspect|synthetic|\btest|\bseo",
        r"preview|unfurl|screenshot|thumbnail|render|headless|selenium|puppeteer|playwright",
        r"agent\b|-user\b|webhook",
        r"winhttp|http[ _-]?client|powershell|python|ruby|perl|php|\bdart|\bnode|\bdeno|jsdom|phantomjs",
        // `Mozilla/5.0 (compatible; Name)`, which names no platform.
        r"^mozilla/5\.0 \(compatible; ?[\w /.-]*;?\)$",
        r"://|www\.|\w@[a-z][\w-]*\.[a-z]|\w\.(com|net|org|io|ai|co)\b(/|\)|;|$)",
    ])
});

/// Matches a browser that is embedded in an app. The app adds its own name, which may contain any
/// of the words in [`BOT_PATTERN`].
static IN_APP_BROWSER_PATTERN: LazyLock<Regex> =
    LazyLock::new(|| any_of(&[r"; wv\)", r"\[fb", r"mobile/\w+ (\[|instagram)"]));

/// Matches a mention of a platform. Browsers and apps say what they run on, most of them in
/// parentheses, so a client that does not is taken for a bot.
static PLATFORM_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        r"\(|\bwin|mac|darwin|linux|android|\bios\b|iphone|ipad|mobile|phone|arm64",
        r"amiga|midp|symbian|blackberry|tv\b|player|playstation|xbox|nintendo|roku",
        r"gecko|browser|opera|lynx|w3m|outlook",
    ])
});

fn any_of(patterns: &[&str]) -> Regex {
    Regex::new(&format!("(?-u){}", patterns.join("|"))).expect("the pattern is valid")
}

pub(super) fn is_bot(user_agent: &str) -> bool {
    // Two names contain "bot" by accident: Cubot makes phones, and fuboTV is an app.
    let text = user_agent.to_ascii_lowercase().replace("cubot", "").replace("fubotv", "tv");
    let is_in_an_app = IN_APP_BROWSER_PATTERN.is_match(&text);
    (!is_in_an_app && (BOT_PATTERN.is_match(&text) || !PLATFORM_PATTERN.is_match(&text)))
        || KNOWN_BOTS.is_bot(&text)
}
