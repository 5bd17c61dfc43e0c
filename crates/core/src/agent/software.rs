//! A person's browser, system and kind of device. Each comes from a fixed list.

use woothee::parser::Parser;

use crate::named_enum;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Software {
    pub browser: Option<Browser>,
    pub os: Option<Os>,
    pub device: Option<Device>,
}

named_enum! {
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
        /// Inside any other app.
        WebView = "WebView",
    }
}

named_enum! {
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
    pub enum Device {
        Desktop = "desktop",
        Mobile = "mobile",
        Tablet = "tablet",
        /// A television or a games console.
        Tv = "tv",
    }
}

/// Apps and browsers that the library takes for the browser which they are built on, by their marks.
const BUILT_ON_ANOTHER: [(&str, Browser); 14] = [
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
        let app = BUILT_ON_ANOTHER.iter().find(|(mark, _)| user_agent.contains(mark));
        Self { browser: app.map(|(_, app)| *app).or_else(|| browser(parsed.name)), os, device }
    }
}

impl Os {
    /// The system that a User-Agent names, whether it is a person's or a program's.
    pub fn of(user_agent: &[u8]) -> Option<Self> {
        Software::read(&String::from_utf8_lossy(super::Agent::readable(user_agent))).os
    }
}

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
