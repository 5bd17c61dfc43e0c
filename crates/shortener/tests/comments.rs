//! Holds the rule that every module, and every type or trait that other modules can see, has a comment.
//!
//! rustc's `missing_docs` would also ask for a comment on each field and function, where one often only
//! repeats the name, and it passes over what is visible only within a crate.

use std::fs;
use std::path::{Path, PathBuf};

fn sources(folder: &Path, found: &mut Vec<PathBuf>) {
    for entry in fs::read_dir(folder).expect("a folder of the workspace") {
        let path = entry.expect("a readable entry").path();
        if path.is_dir() && !path.ends_with("node_modules") {
            sources(&path, found);
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            found.push(path);
        }
    }
}

/// The lines of `source` that lack a comment, by number. The module's own comment belongs on line 1.
fn uncommented(source: &str) -> Vec<usize> {
    let mut missing = Vec::from_iter((!source.starts_with("//!")).then_some(1));
    let mut has_comment = false;
    for (number, line) in (1..).zip(source.lines().map(str::trim)) {
        let mut words = line.split(' ').skip(1).filter(|word| !word.ends_with(')'));
        let is_type =
            words.next().is_some_and(|word| ["struct", "enum", "trait", "type"].contains(&word));
        if line.starts_with("pub") && is_type && !has_comment {
            missing.push(number);
        }
        // Only attributes can stand between a comment and its item, and no line of one ends like these.
        let ends_an_item = line.is_empty() || line.ends_with([';', '{', '}']);
        has_comment = line.starts_with("///") || (has_comment && !ends_an_item);
    }
    missing
}

#[test]
fn a_missing_comment_is_noticed() {
    let source =
        "/// One.\n#[derive(Debug)]\npub struct One;\npub(in crate::a) enum Two {}\nstruct Three;";

    assert_eq!(uncommented(source), [1, 4]);
}

#[test]
fn every_module_and_every_shared_type_has_a_comment() {
    let (root, mut files) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("../.."), Vec::new());
    for folder in ["crates", "loadtest", "deploy"] {
        sources(&root.join(folder), &mut files);
    }

    let places = files.iter().flat_map(|file| {
        let name = file.strip_prefix(&root).unwrap().display();
        uncommented(&fs::read_to_string(file).unwrap())
            .into_iter()
            .map(move |line| format!("{name}:{line}"))
    });

    assert!(files.len() > 100);
    assert_eq!(places.collect::<Vec<_>>(), [""; 0]);
}
