//! Tests that the table in `docs/settings.md` matches the flags as they are defined. With
//! `UPDATE_DOCS` set, it rewrites the table.

use std::{env, fs};

use clap::{Arg, Args, Command};
use redirect_read::RedirectSettings;
use shortener_write::WriteSettings;

use crate::serve::Serve;

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/settings.md");
const TABLE_HEADER: &str = "| Flag | Default | Tier | Meaning |\n| --- | --- | --- | --- |\n";

fn arguments<T: Args>() -> Vec<Arg> {
    T::augment_args(Command::new("any")).get_arguments().cloned().collect()
}

fn row(argument: &Arg) -> String {
    let flag = argument.get_long().unwrap();
    let variable = format!("SHORTENER_{}", flag.to_uppercase().replace('-', "_"));
    assert_eq!(argument.get_env(), Some(variable.as_ref()), "the page promises this variable");

    let belongs_to = |tier: Vec<Arg>| tier.iter().any(|own| own.get_id() == argument.get_id());
    let tier = if belongs_to(arguments::<RedirectSettings>()) {
        "redirect"
    } else if belongs_to(arguments::<WriteSettings>()) {
        "write"
    } else {
        "both"
    };
    let default = argument.get_default_values().first();
    let default = default.map(|value| format!("`{}`", value.display())).unwrap_or_default();
    format!("| `--{flag}` | {default} | {tier} | {} |\n", argument.get_help().unwrap())
}

#[test]
fn the_page_lists_every_setting_as_it_is_defined() {
    let rows: String = arguments::<Serve>().iter().map(row).collect();
    let page = fs::read_to_string(PAGE).unwrap();
    let (before, rest) = page.split_once(TABLE_HEADER).expect("the page has the table");
    let (_, after) = rest.split_once("\n\n").expect("text follows the table");
    let current = format!("{before}{TABLE_HEADER}{rows}\n{after}");

    if env::var_os("UPDATE_DOCS").is_some() {
        fs::write(PAGE, &current).unwrap();
    } else {
        assert!(page == current, "docs/settings.md is out of date; run `UPDATE_DOCS=1 make test`");
    }
}
