//! A person's browser, operating system and kind of device, as their `User-Agent` gives them. Each
//! comes from a fixed list.

use woothee::parser::Parser;

use crate::named_enum;

/// What a person visits with. A field is `None` if its value was not recognised.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Software {
    pub browser: Option<Browser>,
    pub os: Option<Os>,
    pub device: Option<Device>,
}

named_enum! {
    /// A browser, or an app with a browser inside it, as the statistics name it.
    pub enum Browser {
        Chrome = "Chrome",
        Safari = "Safari",
        Firefox = "Firefox",
        Edge = "Edge",
        Opera = "Opera",
        Vivaldi = "Vivaldi",
        Samsung = "Samsung Internet",
        Yandex = "Yandex",
        DuckDuckGo = "DuckDuckGo",
        Uc = "UC Browser",
        InternetExplorer = "Internet Explorer",
        GoogleApp = "Google app",
        Instagram = "Instagram",
        Facebook = "Facebook",
        TikTok = "TikTok",
        Snapchat = "Snapchat",
        LinkedIn = "LinkedIn",
        Pinterest = "Pinterest",
        X = "X",
        WeChat = "WeChat",
        Line = "LINE",
        /// A browser embedded in an app that has no variant of its own.
        WebView = "WebView",
    }
}

named_enum! {
    /// An operating system, as the statistics and a link's rules name it.
    pub enum Os {
        Ios = "ios",
        Android = "android",
        Windows = "windows",
        MacOs = "macos",
        Linux = "linux",
        ChromeOs = "chromeos",
    }
}

named_enum! {
    /// A kind of device, as the statistics name it.
    pub enum Device {
        Desktop = "desktop",
        Mobile = "mobile",
        Tablet = "tablet",
        /// A television or a games console.
        Tv = "tv",
    }
}

/// Apps and browsers that `woothee` reports as the browser they are built on, each with the
/// substring that identifies it. The first match wins.
const BROWSER_OVERRIDES: [(&str, Browser); 14] = [
    ("Instagram", Browser::Instagram),
    ("[FB", Browser::Facebook),
    ("musical_ly", Browser::TikTok),
    ("trill_", Browser::TikTok),
    ("Snapchat", Browser::Snapchat),
    ("LinkedInApp", Browser::LinkedIn),
    ("Pinterest", Browser::Pinterest),
    ("Twitter", Browser::X),
    ("MicroMessenger", Browser::WeChat),
    (" Line/", Browser::Line),
    ("DuckDuckGo/", Browser::DuckDuckGo),
    ("Ddg/", Browser::DuckDuckGo),
    ("UCBrowser", Browser::Uc),
    ("; wv)", Browser::WebView),
];

impl Software {
    pub(super) fn read(user_agent: &str) -> Self {
        let parsed = Parser::new().parse(user_agent).unwrap_or_default();
        let os = os(parsed.os);
        let is_tablet = parsed.os == "iPad"
            || (os == Some(Os::Android)
                && !user_agent.contains("Mobi")
                && user_agent.contains("Gecko"));
        let device = match parsed.category {
            _ if user_agent.contains("TV") => Some(Device::Tv),
            _ if is_tablet => Some(Device::Tablet),
            "pc" => Some(Device::Desktop),
            "smartphone" | "mobilephone" => Some(Device::Mobile),
            "appliance" => Some(Device::Tv),
            _ => None,
        };
        let app = BROWSER_OVERRIDES.iter().find(|(substring, _)| user_agent.contains(substring));
        Self { browser: app.map(|(_, app)| *app).or_else(|| browser(parsed.name)), os, device }
    }
}

impl Os {
    /// The operating system that a `User-Agent` names, whether the client is a person or a bot.
    pub fn of(user_agent: &[u8]) -> Option<Self> {
        Software::read(&String::from_utf8_lossy(super::Agent::readable(user_agent))).os
    }
}

/// Converts `woothee`'s name for a browser.
fn browser(name: &str) -> Option<Browser> {
    Some(match name {
        "Chrome" => Browser::Chrome,
        "Safari" => Browser::Safari,
        "Firefox" => Browser::Firefox,
        "Edge" => Browser::Edge,
        "Opera" => Browser::Opera,
        "Vivaldi" => Browser::Vivaldi,
        "SamsungBrowser" => Browser::Samsung,
        "Yandex Browser" => Browser::Yandex,
        "Google Search App" => Browser::GoogleApp,
        "Internet Explorer" => Browser::InternetExplorer,
        "Webview" => Browser::WebView,
        _ => return None,
    })
}

/// Converts `woothee`'s name for an operating system.
fn os(name: &str) -> Option<Os> {
    Some(match name {
        "iPhone" | "iPad" | "iPod" | "iOS" => Os::Ios,
        "Android" => Os::Android,
        "Mac OSX" => Os::MacOs,
        "Linux" => Os::Linux,
        "ChromeOS" => Os::ChromeOs,
        _ if name.starts_with("Windows") => Os::Windows,
        _ => return None,
    })
}
