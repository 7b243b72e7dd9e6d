//! `alternatives.*`

use super::functions;
use crate::system::settings::alternatives::Choice;
use crate::value::Value;

functions! {
    /// What `update-alternatives --display` says.
    "alternatives.display" Display {
        /// The alternative, such as `editor`.
        name: String,
    } => |given, host, _| {
        let output = host.display_alternatives(&given.name)?;
        Ok((if output.succeeded() { output.stdout } else { output.stderr }).trim_end().to_owned())
    };

    /// The generic name of an alternative, such as /usr/bin/editor, or `False`.
    "alternatives.show_link" ShowLink {
        /// The alternative, such as `editor`.
        name: String,
    } => |given, host, _| {
        Ok(host.alternatives(&given.name)?.and_then(|group| group.link).map_or(Value::Bool(false), Value::from))
    };

    /// What an alternative points at, or `False`.
    "alternatives.show_current" ShowCurrent {
        /// The alternative, such as `editor`.
        name: String,
    } => |given, host, _| Ok(host.alternative(&given.name).map_or(Value::Bool(false), Value::from));

    /// Whether a path is one of an alternative's choices.
    "alternatives.check_exists" CheckExists {
        /// The alternative, such as `editor`.
        name: String,
        /// The path.
        path: String,
    } => |given, host, _| Ok(host.alternatives(&given.name)?.and_then(|group| group.priority(&given.path)).is_some());

    /// Whether an alternative points at a path.
    "alternatives.check_installed" CheckInstalled {
        /// The alternative, such as `editor`.
        name: String,
        /// The path.
        path: String,
    } => |given, host, _| Ok(host.alternative(&given.name).is_some_and(|target| target == given.path));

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
    } => |Install { name, link, path, priority }, host, _| {
        host.change_alternative(&name, Choice::Install { link: &link, path: &path, priority })
    };

    /// Removes a choice.
    "alternatives.remove" Remove {
        /// The alternative, such as `editor`.
        name: String,
        /// The program.
        path: String,
    } => |given, host, _| host.change_alternative(&given.name, Choice::Remove(&given.path));

    /// Lets priority decide.
    "alternatives.auto" Auto {
        /// The alternative, such as `editor`.
        name: String,
    } => |given, host, _| host.change_alternative(&given.name, Choice::Auto);

    /// Picks a choice by hand.
    "alternatives.set" Set {
        /// The alternative, such as `editor`.
        name: String,
        /// The program.
        path: String,
    } => |given, host, _| host.change_alternative(&given.name, Choice::Set(&given.path));
}
