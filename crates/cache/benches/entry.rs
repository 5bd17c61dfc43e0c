//! Measures encoding an entry, and decoding one, which happens on every visit that a node's memory
//! cannot answer.

use std::hint::black_box;

use cache::entry;
use criterion::{Criterion, criterion_group, criterion_main};
use shortener_core::IncarnationId;

const INCARNATION: IncarnationId = IncarnationId(1);

fn entries(criterion: &mut Criterion) {
    let text = br#"0 0000000000000001 {"id":7,"owner":1,"url":"https://example.com/guides/setup?ref=mail#top"}"#;
    let target = entry::decode(text, INCARNATION).expect("a readable entry");
    criterion.bench_function("read an entry", |bencher| {
        bencher.iter(|| entry::decode(black_box(text), INCARNATION));
    });
    criterion.bench_function("write an entry", |bencher| {
        bencher.iter(|| entry::encode(black_box(&target), INCARNATION));
    });
}

criterion_group!(benches, entries);
criterion_main!(benches);
