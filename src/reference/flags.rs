//! The page of flags.

use clap::{Arg, Command};
use indexmap::IndexMap;

use super::{cell, in_code};
use crate::cli::{self, is_own_argument};

pub(super) fn page() -> String {
    let mut main = cli::command();
    main.build();
    let mut page = "# Flags\n\n`brine --help-all` and `brine COMMAND --help-all` print the same. \"Also for\" names the \
                    commands that take a flag\nof `brine TARGET FUNCTION`.\n"
        .to_owned();
    let mut groups: IndexMap<&str, Vec<&Arg>> = IndexMap::new();
    for arg in main.get_arguments().filter(|arg| !arg.is_hide_set()) {
        groups.entry(arg.get_help_heading().unwrap_or("General")).or_default().push(arg);
    }
    for (heading, args) in groups {
        page += &format!("\n## {heading}\n\n| Flag | Meaning | Also for |\n|---|---|---|\n");
        page.extend(args.into_iter().map(|arg| format!("{} {} |\n", row(arg), verbs_with(arg, &main))));
    }
    page += &hidden(main.get_arguments());
    for verb in main.get_subcommands().filter(|verb| !verb.is_hide_set()) {
        page += &format!("\n## brine {}\n\n{}.\n", verb.get_name(), verb.get_about().unwrap());
        let own = || verb.get_arguments().filter(|arg| is_own_argument(arg, &main));
        let rows: String = own().filter(|arg| !arg.is_hide_set()).map(|arg| row(arg) + "\n").collect();
        if !rows.is_empty() {
            page += &format!("\n| Flag | Meaning |\n|---|---|\n{rows}");
        }
        page += &hidden(own());
    }
    page
}

fn row(arg: &Arg) -> String {
    let short = arg.get_short().map(|letter| format!("-{letter}"));
    let aliases = arg.get_all_aliases().unwrap_or_default().into_iter().map(|name| format!("--{name}"));
    let mut meaning = arg.get_help().unwrap_or_else(|| panic!("{arg} has no help")).to_string();
    let choices = arg.get_possible_values();
    if arg.get_action().takes_values() && !choices.is_empty() {
        meaning += &format!(": {}", in_code(choices.iter().map(|choice| choice.get_name())));
    }
    let spellings = in_code(short.into_iter().chain([arg.to_string()]).chain(aliases));
    format!("| {} | {} |", cell(&spellings), cell(&meaning))
}

fn verbs_with(arg: &Arg, main: &Command) -> String {
    let verbs = main.get_subcommands().filter(|verb| !verb.is_hide_set() && !is_own_argument(arg, verb));
    Vec::from_iter(verbs.map(Command::get_name)).join(", ")
}

fn hidden<'a>(args: impl Iterator<Item = &'a Arg>) -> String {
    let names = args
        .filter(|arg| arg.is_hide_set())
        .flat_map(|arg| arg.get_long().into_iter().chain(arg.get_all_aliases().unwrap_or_default()));
    match in_code(names.map(|name| format!("--{name}"))) {
        names if names.is_empty() => names,
        names => format!("\nKnown only for the sake of Salt's scripts: {names}.\n"),
    }
}
