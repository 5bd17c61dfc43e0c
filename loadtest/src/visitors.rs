//! Made-up visitors, as varied as real ones.

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use rand_distr::Zipf;

/// A seeded random source of visitors' headers, and of the links that they choose.
pub struct Visitors(StdRng);

impl Visitors {
    pub fn seeded() -> Self {
        Self::with_seed(62)
    }

    pub fn with_seed(seed: u64) -> Self {
        Self(StdRng::seed_from_u64(seed))
    }

    pub fn uniform(&mut self, count: usize) -> usize {
        self.0.random_range(0..count)
    }

    /// All numbers below `count`, in a random order.
    pub fn shuffled(&mut self, count: usize) -> Vec<usize> {
        rand::seq::index::sample(&mut self.0, count, count).into_vec()
    }

    /// A number below `count`. Each power of two is as likely as the next, as in Zipf's law.
    pub fn skewed(&mut self, count: usize) -> usize {
        let ceiling = 1 << self.0.random_range(0..=count.next_power_of_two().ilog2());
        self.uniform(count.min(ceiling))
    }

    /// A number below `count`, by Zipf's law with exponent 1. The popular numbers are scattered
    /// over the whole range.
    #[expect(clippy::cast_precision_loss, clippy::cast_possible_truncation, clippy::cast_sign_loss)]
    pub fn by_popularity(&mut self, count: usize) -> usize {
        const PRIME: usize = 4_294_967_311;
        let rank = self.0.sample(Zipf::new(count as f64, 1.0).expect("there is at least one"));
        rank as usize * PRIME % count
    }

    /// A User-Agent and a Referer.
    pub fn headers(&mut self) -> [String; 2] {
        [user_agent(self.uniform(5_000)), self.referrer()]
    }

    pub fn referrer(&mut self) -> String {
        format!("https://www.site-{}.example/", self.skewed(5_000))
    }
}

/// A `User-Agent`, which is different for each number. One in ten is a bot's.
pub fn user_agent(number: usize) -> String {
    const WEBKIT: &str = "AppleWebKit/537.36 (KHTML, like Gecko)";
    const IPHONE: &str = "Mozilla/5.0 (iPhone; CPU iPhone OS 18_6 like Mac OS X) \
                          AppleWebKit/605.1.15 (KHTML, like Gecko)";
    let chrome = format!("{WEBKIT} Chrome/140.0.{number}.0");
    match number % 10 {
        0 | 1 => format!("Mozilla/5.0 (Windows NT 10.0; Win64; x64) {chrome} Safari/537.36"),
        2..=4 => {
            format!("Mozilla/5.0 (Linux; Android 14; SM-A{number}) {chrome} Mobile Safari/537.36")
        }
        5 | 6 => format!("{IPHONE} Version/18.{number} Mobile/15E148 Safari/604.1"),
        7 => format!("{IPHONE} Mobile/15E148 Instagram 400.0.0.{number} (iPhone16,1; en_US)"),
        8 => {
            format!("Mozilla/5.0 (X11; Linux x86_64; rv:143.0) Gecko/20100101 Firefox/143.{number}")
        }
        _ => format!("Mozilla/5.0 (compatible; Examplebot/2.{number}; +https://bot.example/)"),
    }
}
