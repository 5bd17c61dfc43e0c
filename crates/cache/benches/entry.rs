//! What an entry costs to write, and to read on every visit that memory does not answer.

use std::hint::black_box;

use cache::entry;
use criterion::{Criterion, criterion_group, criterion_main};

fn entries(criterion: &mut Criterion) {
    let text = br#"0 {"id":7,"owner":1,"url":"https://example.com/guides/setup?ref=mail#top"}"#;
    let target = entry::decode(text).expect("a readable entry");
    criterion.bench_function("read an entry", |bencher| {
        bencher.iter(|| entry::decode(black_box(text)));
    });
    criterion.bench_function("write an entry", |bencher| {
        bencher.iter(|| entry::encode(black_box(&target)));
    });
}

criterion_group!(benches, entries);
criterion_main!(benches);
