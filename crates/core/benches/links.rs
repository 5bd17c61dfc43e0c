//! What the pure parts of a create and of a visit cost.

use std::hint::black_box;

use criterion::{Criterion, criterion_group, criterion_main};
use shortener_core::{
    BaseUrl, Code, CodeLength, Destination, DestinationRules, LinkId, Target, TargetState, Version,
    candidates,
};

fn creating(criterion: &mut Criterion) {
    let base_url = BaseUrl::localhost(8080);
    let rules = DestinationRules { max_length: 8_192, extra_schemes: Vec::new(), base_url };
    criterion.bench_function("draw a code", |bencher| {
        bencher.iter(|| Code::random(CodeLength::SHORTEST, &mut rand::rng()));
    });
    criterion.bench_function("parse a destination", |bencher| {
        bencher.iter(|| rules.parse(black_box("https://example.com/guides/setup?ref=mail#top")));
    });
}

fn visiting(criterion: &mut Criterion) {
    criterion.bench_function("read an exact path", |bencher| {
        bencher.iter(|| candidates(black_box("/x7Kp2Qa")).next());
    });
    criterion.bench_function("read a mistyped path", |bencher| {
        bencher.iter(|| candidates(black_box("/Caf%C3%A9).")).last());
    });
}

fn deciding(criterion: &mut Criterion) {
    let state = TargetState::Active(Destination::from_stored("https://example.com/a".to_owned()));
    let target = Target { version: Version(0), id: LinkId(7), owner: None, is_alias: false, state };
    let candidate = candidates("/x7Kp2Qa").next().expect("a code");
    criterion.bench_function("decide a visit", |bencher| {
        bencher.iter(|| black_box(&target).decide(black_box(&candidate)));
    });
}

criterion_group!(benches, creating, visiting, deciding);
criterion_main!(benches);
