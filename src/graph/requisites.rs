//! The names of requisites, and how their targets are written and found.

use std::collections::HashMap;

use indexmap::IndexMap;

use super::chunk::Chunk;
use crate::error::{Error, Result, closest, error};
use crate::pattern::wildcard;
use crate::protocol::RequisiteKind::{self, *};
use crate::value::Value;

/// The requisites that order states, in the order that Salt reads them.
pub(super) const ORDERING: &[RequisiteKind] =
    &[Require, RequireAny, Watch, WatchAny, Prereq, OnFail, OnFailAny, OnFailAll, OnChanges, OnChangesAny];

/// Requisites that are written on their target, which `High::apply_reversed` turns around.
pub(super) const REVERSED: &[&str] = &["require_in", "watch_in", "onfail_in", "onchanges_in", "prereq_in"];

/// A requisite's name in SLS files.
pub(crate) fn keyword(kind: RequisiteKind) -> &'static str {
    match kind {
        Require => "require",
        RequireAny => "require_any",
        Watch => "watch",
        WatchAny => "watch_any",
        OnChanges => "onchanges",
        OnChangesAny => "onchanges_any",
        OnFail => "onfail",
        OnFailAny => "onfail_any",
        OnFailAll => "onfail_all",
        Prereq => "prereq",
        PreRequired => "prerequired",
        Listen => "listen",
        ListenIn => "listen_in",
    }
}

/// Whether `key` is a requisite in its plain direction, which `extend` adds to rather than replaces.
pub(super) fn is_requisite(key: &str) -> bool {
    ORDERING.iter().chain(&[PreRequired, Listen]).any(|&kind| keyword(kind) == key)
}

pub(super) fn is_pattern(text: &str) -> bool {
    text.contains(['*', '?', '[', ']'])
}

/// One entry of a requisite.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Target<'a> {
    /// A module, `sls`, or `id` for any module.
    pub scope: &'a str,
    pub name: &'a str,
}

impl<'a> Target<'a> {
    /// Gives nothing for an entry with no name, which templates leave behind and Salt skips.
    pub fn parse(requisite: &str, entry: &'a Value) -> Result<Option<Self>> {
        let pair = entry.as_map().filter(|pairs| pairs.len() == 1).and_then(|pairs| pairs.first());
        match (entry, pair) {
            (Value::Str(name), _) => Ok(Some(Self { scope: "id", name })),
            (_, Some((scope, name))) => Self::from_pair(requisite, scope, name),
            _ => Err(malformed(requisite, entry)),
        }
    }

    pub fn from_pair(requisite: &str, scope: &'a Value, name: &'a Value) -> Result<Option<Self>> {
        let scope = scope.as_str().ok_or_else(|| malformed(requisite, scope))?;
        if let Some((module, _)) = scope.split_once('.') {
            return Err(error!("`{requisite}` names the function `{scope}`, not a module")
                .hint(format!("did you mean '{module}'?")));
        }
        match name {
            Value::None => Ok(None),
            Value::Str(name) => Ok(Some(Self { scope, name })),
            other => Err(error!("`{requisite}` names {} after `{scope}`", other.kind())
                .hint("give one ID or name, in quotes if it looks like something else")),
        }
    }

    /// Why nothing matches, given every (module, ID or name) that there is.
    pub fn not_found<'k>(
        self,
        requisite: &str,
        known: impl Iterator<Item = (&'k str, &'k str)> + Clone,
    ) -> Error {
        let error = error!("`{requisite}` names {self}, which does not exist");
        let is_module = |scope: &str| !matches!(scope, "id" | "sls");
        let elsewhere =
            known.clone().find(|&(scope, name)| name == self.name && scope != self.scope && is_module(scope));
        let alike =
            known.filter(|&(scope, _)| scope == self.scope || (self.scope == "id" && is_module(scope)));
        match (elsewhere, closest(self.name, alike.map(|(_, name)| name))) {
            (Some((module, name)), _) => error.hint(format!("did you mean '{module}: {name}'?")),
            (None, Some(name)) => error.hint(format!("did you mean '{name}'?")),
            (None, None) if self.scope == "sls" => {
                error.hint("include that SLS; it must declare or include a state")
            }
            (None, None) => error.hint("include the SLS that declares it"),
        }
    }
}

fn malformed(requisite: &str, entry: &Value) -> Error {
    error!("an entry of `{requisite}` is {}", entry.kind()).hint("write each as `- module: ID` or `- ID`")
}

impl std::fmt::Display for Target<'_> {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.scope {
            "id" => write!(out, "'{}'", self.name),
            scope => write!(out, "'{scope}: {}'", self.name),
        }
    }
}

/// Finds the chunks that a target names.
pub(super) struct Directory<'a> {
    scopes: HashMap<&'a str, IndexMap<&'a str, Vec<usize>>>,
    /// Each pattern is tried on every name only once.
    patterns: HashMap<Target<'a>, Vec<usize>>,
}

impl<'a> Directory<'a> {
    pub fn new(chunks: &'a [Chunk]) -> Self {
        let mut scopes = HashMap::<_, IndexMap<_, Vec<_>>>::new();
        for (index, chunk) in chunks.iter().enumerate() {
            let names = [&*chunk.module, "id"]
                .into_iter()
                .flat_map(|scope| [(scope, &chunk.id), (scope, &chunk.name)]);
            let files = chunk.sls.iter().chain(&chunk.included_from).map(|sls| ("sls", sls));
            for (scope, name) in names.chain(files) {
                let named = scopes.entry(scope).or_default().entry(name.as_str()).or_default();
                if named.last() != Some(&index) {
                    named.push(index);
                }
            }
        }
        Self { scopes, patterns: HashMap::new() }
    }

    /// Gives nothing if the target is missing. A pattern over SLS names may match none.
    pub fn find(&mut self, target: Target<'a>) -> Option<Vec<usize>> {
        let names = self.scopes.get(target.scope);
        if !is_pattern(target.name) {
            return names?.get(target.name).cloned();
        }
        let found = self.patterns.entry(target).or_insert_with(|| {
            let matching = names.into_iter().flatten().filter(|(name, _)| wildcard(target.name, name));
            let mut found: Vec<_> = matching.flat_map(|(_, chunks)| chunks).copied().collect();
            if found.is_empty() {
                // An ID with brackets in it does not match itself as a pattern.
                found.extend(names.and_then(|names| names.get(target.name)).into_iter().flatten());
            }
            found.sort_unstable();
            found.dedup();
            found
        });
        Some(found.clone()).filter(|found| !found.is_empty() || target.scope == "sls")
    }

    pub fn not_found(&self, requisite: &str, target: Target) -> Error {
        let mut scopes: Vec<_> = self.scopes.iter().collect();
        scopes.sort_by_key(|(scope, _)| **scope);
        target.not_found(
            requisite,
            scopes.iter().flat_map(|(scope, names)| names.keys().map(|name| (**scope, *name))),
        )
    }
}
