//! Whether a word that names a verb is meant as one, or as a host.

use std::ffi::OsString;

use clap::{ArgMatches, CommandFactory};

use super::program::Program;
use super::{Cli, completions};
use crate::{inventory, render, rollout};

/// Names that hosts are likely to have, so that a function after one makes it a target.
const YIELDING: &[&str] = &["cp", "ssh", "test"];

/// Lets options stand before a verb, as they may before a target. With `-L` or after `--`, the word is a host.
pub(super) fn with_verb_first(mut words: Vec<OsString>) -> Vec<OsString> {
    let command = Cli::command();
    let verbs: Vec<_> = command.get_subcommands().map(|verb| verb.get_name().to_owned()).collect();
    let mut before_dashes = words.iter().skip(1).take_while(|word| *word != "--");
    let Some(at) = before_dashes.position(|word| verbs.iter().any(|verb| word == verb.as_str())) else {
        return words;
    };
    let up_to_it = command.ignore_errors(true).try_get_matches_from(&words[..at + 2]);
    let is_target = |found: ArgMatches| {
        let target = found.get_one::<String>("target").map(OsString::from);
        target.as_ref() == Some(&words[at + 1]) && found.get_one::<bool>("list") != Some(&true)
    };
    if up_to_it.is_ok_and(is_target) {
        words[1..at + 2].rotate_right(1);
    }
    words
}

/// Whether the line is a whole command for a host that is named like a verb.
pub(super) fn is_for_host(words: &[OsString]) -> bool {
    if !words.iter().any(|word| YIELDING.iter().any(|verb| word == verb)) {
        return false;
    }
    let Ok(found) = Program::SaltSsh.command().try_get_matches_from(words) else { return false };
    let Some(host) = found.get_one::<String>("target").filter(|word| YIELDING.contains(&word.as_str()))
    else {
        return false;
    };
    let mut rest = found.get_many::<String>("words").into_iter().flatten();
    let (Some(function), second) = (rest.next(), rest.next()) else { return true };
    // In `brine ssh web1 ls -r`, the flag is the command's.
    let is_raw = found.get_flag("raw") && found.index_of("raw") < found.index_of("words");
    let is_known =
        render::functions::is_built_in(function) || rollout::state_functions().any(|it| it.0 == *function);
    let is_listed = || {
        let ids = completions::config_of(&found, false).and_then(|config| inventory::written_ids(&config));
        ids.is_ok_and(|ids| ids.contains(host) && !ids.contains(function))
    };
    let is_copy =
        host == "cp" && [Some(function), second].into_iter().flatten().any(|word| word.contains(":/"));
    is_raw || is_known || !is_copy && (function.contains('.') || found.get_flag("raw")) && is_listed()
}
