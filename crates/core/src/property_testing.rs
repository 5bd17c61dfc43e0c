//! The configuration and input strategies that the property tests share.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// A configuration that generates the same cases on every run, so that a failure can be repeated.
pub fn seeded() -> ProptestConfig {
    ProptestConfig { cases: 1_000, rng_seed: RngSeed::Fixed(62), ..ProptestConfig::default() }
}

/// Generates short text that is dense in the characters which the parsers treat specially.
pub fn awkward_text() -> impl Strategy<Value = String> {
    let piece = prop_oneof![
        6 => "[a-cA-C0-2]{1,3}",
        3 => "[-/.)+%:@?# ]",
        2 => "[é\u{301}\u{fe0f}\u{200d}❤👩İΣ]",
        1 => any::<char>().prop_map(String::from),
    ];
    prop::collection::vec(piece, 0..7).prop_map(|pieces| pieces.concat())
}
