//! Tests of how `User-Agent` headers are classified.

use proptest::prelude::*;

use super::*;
use crate::property_testing::seeded;

const WINDOWS: &str = "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 \
                       (KHTML, like Gecko) Chrome/140.0.0.0 Safari/537.36";
const IPHONE: &str = "Mozilla/5.0 (iPhone; CPU iPhone OS 18_6 like Mac OS X) AppleWebKit/605.1.15 \
                      (KHTML, like Gecko)";

fn android(model: &str, rest: &str) -> String {
    format!(
        "Mozilla/5.0 (Linux; Android 14; {model}) AppleWebKit/537.36 (KHTML, like Gecko) \
         Chrome/140.0.0.0 {rest}"
    )
}

/// Classifies a `User-Agent`, and returns "bot" or "BROWSER OS DEVICE".
fn classify(user_agent: &str) -> String {
    let Agent::Person(Software { browser, os, device }) = Agent::read(user_agent.as_bytes()) else {
        return "bot".to_owned();
    };
    [browser.map(<&str>::from), os.map(<&str>::from), device.map(<&str>::from)]
        .map(|v| v.unwrap_or("-"))
        .join(" ")
}

#[test]
fn a_person_has_a_browser_a_system_and_a_device() {
    let firefox = "Mozilla/5.0 (X11; Linux x86_64; rv:143.0) Gecko/20100101 Firefox/143.0";
    let safari = format!("{IPHONE} Version/18.6 Mobile/15E148 Safari/604.1");
    for (user_agent, expected) in [
        (WINDOWS.to_owned(), "Chrome windows desktop"),
        (format!("{WINDOWS} Edg/140.0.0.0"), "Edge windows desktop"),
        (firefox.to_owned(), "Firefox linux desktop"),
        (safari.replace("iPhone; CPU iPhone", "iPad; CPU"), "Safari ios tablet"),
        (safari, "Safari ios mobile"),
        (android("K", "Mobile Safari/537.36"), "Chrome android mobile"),
        (android("K", "Safari/537.36"), "Chrome android tablet"),
        (android("CUBOT KingKong", "Mobile Safari/537.36"), "Chrome android mobile"),
    ] {
        assert_eq!(classify(&user_agent), expected, "{user_agent}");
    }
}

#[test]
fn the_browser_inside_an_app_is_a_person_whatever_the_app_is_called() {
    let inside = |app| android("Pixel 8; wv", &format!("Mobile Safari/537.36 {app}"));
    for (user_agent, expected) in [
        (format!("{IPHONE} Mobile/15E148 Instagram 400.0.0.1.2"), "Instagram ios mobile"),
        (format!("{IPHONE} Mobile/15E148 [FBAN/FBIOS;FBAV/530.0]"), "Facebook ios mobile"),
        (inside("[FB_IAB/FB4A;FBAV/530.0;]"), "Facebook android mobile"),
        (inside("ReceiptScanner/2.0"), "WebView android mobile"),
    ] {
        assert_eq!(classify(&user_agent), expected, "{user_agent}");
    }
}

#[test]
fn a_program_is_a_bot_even_if_no_list_has_its_name() {
    for user_agent in [
        "",
        "curl/8.5.0",
        "unheard-of-library/0.1",
        "facebookexternalhit/1.1",
        "Mozilla/5.0 (compatible; UnheardOf/1.0)",
        "Mozilla/5.0 (Windows NT 10.0; Microsoft Windows 10.0.22631; en-US) PowerShell/7.4.1",
        "Mozilla/4.0 (compatible; Win32; WinHttp.WinHttpRequest.5)",
        "Dart/3.3 (dart:io)",
        "Mozilla/5.0 (compatible; Unheardofbot/1.0)",
        &format!("{WINDOWS} (+https://unheard-of.example/about)"),
        &format!("{WINDOWS} UnheardOfLinkPreview/3"),
        &WINDOWS.replace("Chrome", "HeadlessChrome"),
    ] {
        assert_eq!(classify(user_agent), "bot", "{user_agent}");
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_bytes_can_be_read_and_those_past_the_limit_change_nothing(
        start in prop::sample::select(&["", WINDOWS, IPHONE][..]),
        rest in prop::collection::vec(any::<u8>(), 512),
    ) {
        let long = [start.as_bytes(), &rest].concat();
        prop_assert_eq!(Agent::read(&[&long[..], b" bot"].concat()), Agent::read(&long));
    }
}
