//! `alternatives.*`

use super::groups::Choice;
use crate::contract::{Reply, functions};
use crate::error::Result;
use crate::system::{Reader, Writer};
use crate::value::Value;

functions! {
    /// What `update-alternatives --display` says.
    "alternatives.display" Display {
        /// The alternative, such as `editor`.
        name: String,
    } => display(given, host);

    /// The generic name of an alternative, such as /usr/bin/editor, or `False`.
    "alternatives.show_link" ShowLink {
        /// The alternative, such as `editor`.
        name: String,
    } => show_link(given, host);

    /// What an alternative points at, or `False`.
    "alternatives.show_current" ShowCurrent {
        /// The alternative, such as `editor`.
        name: String,
    } => show_current(given, host);

    /// Whether a path is one of an alternative's choices.
    "alternatives.check_exists" CheckExists {
        /// The alternative, such as `editor`.
        name: String,
        /// The path.
        path: String,
    } => check_exists(given, host);

    /// Whether an alternative points at a path.
    "alternatives.check_installed" CheckInstalled {
        /// The alternative, such as `editor`.
        name: String,
        /// The path.
        path: String,
    } => check_installed(given, host);

    /// Registers a choice.
    "alternatives.install" Install {
        /// The alternative, such as `editor`.
        name: String,
        /// Its generic name, such as /usr/bin/editor.
        link: String,
        /// The program.
        path: String,
        /// The highest wins, in automatic mode.
        priority: i64,
    } => install(given, host);

    /// Removes a choice.
    "alternatives.remove" Remove {
        /// The alternative, such as `editor`.
        name: String,
        /// The program.
        path: String,
    } => remove(given, host);

    /// Lets priority decide.
    "alternatives.auto" Auto {
        /// The alternative, such as `editor`.
        name: String,
    } => auto(given, host);

    /// Picks a choice by hand.
    "alternatives.set" Set {
        /// The alternative, such as `editor`.
        name: String,
        /// The program.
        path: String,
    } => set(given, host);
}

fn display(given: Display, host: &Reader) -> Result<impl Reply> {
    let output = host.display_alternatives(&given.name)?;
    Ok((if output.succeeded() { output.stdout } else { output.stderr }).trim_end().to_owned())
}

fn show_link(given: ShowLink, host: &Reader) -> Result<impl Reply> {
    Ok(host.alternatives(&given.name)?.and_then(|group| group.link).map_or(Value::Bool(false), Value::from))
}

fn show_current(given: ShowCurrent, host: &Reader) -> Result<impl Reply> {
    Ok(host.alternative(&given.name).map_or(Value::Bool(false), Value::from))
}

fn check_exists(given: CheckExists, host: &Reader) -> Result<impl Reply> {
    Ok(host.alternatives(&given.name)?.and_then(|group| group.priority(&given.path)).is_some())
}

fn check_installed(given: CheckInstalled, host: &Reader) -> Result<impl Reply> {
    Ok(host.alternative(&given.name).is_some_and(|target| target == given.path))
}

fn install(Install { name, link, path, priority }: Install, host: &Writer) -> Result<impl Reply> {
    host.change_alternative(&name, Choice::Install { link: &link, path: &path, priority })
}

fn remove(given: Remove, host: &Writer) -> Result<impl Reply> {
    host.change_alternative(&given.name, Choice::Remove(&given.path))
}

fn auto(given: Auto, host: &Writer) -> Result<impl Reply> {
    host.change_alternative(&given.name, Choice::Auto)
}

fn set(given: Set, host: &Writer) -> Result<impl Reply> {
    host.change_alternative(&given.name, Choice::Set(&given.path))
}
