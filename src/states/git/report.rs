//! What git prints, in the shapes that Salt returns.

use super::address::without_login;
use super::client::Refs;
use crate::value::{Map, Value, map};

fn add(lists: &mut Map, key: &str, item: &str) {
    if let Value::List(items) = lists.entry(key.into()).or_insert(Value::List(Vec::new())) {
        items.push(item.into());
    }
}

/// From `git status -z --porcelain`.
pub(super) fn status(text: &str) -> Map {
    let (mut paths, mut records) = (Map::new(), text.split_terminator('\0'));
    while let Some((code, path)) = records.next().and_then(|record| record.split_at_checked(3)) {
        // The path that it was renamed or copied from.
        if code.contains(['R', 'C']) {
            records.next();
        }
        let known = [("M", "modified"), ("D", "deleted"), ("A", "new"), ("??", "untracked")];
        let kind = known.iter().find(|(letters, _)| *letters == code.trim());
        add(&mut paths, kind.map_or(code.trim(), |(_, kind)| kind), path);
    }
    paths
}

/// From `git remote --verbose`.
pub(super) fn remotes(text: &str, redact: bool) -> Map {
    let mut remotes = Map::new();
    for (name, rest) in text.lines().filter_map(|line| line.split_once('\t')) {
        let Some((url, direction)) = rest.rsplit_once(" (") else { continue };
        let bare = without_login(url);
        let url =
            if redact && bare != url { bare.replacen("://", "://<redacted>@", 1) } else { url.to_owned() };
        if let Value::Map(urls) = remotes.entry(name.into()).or_insert(Map::new().into()) {
            urls.set(direction.split(')').next(), url);
        }
    }
    remotes
}

pub(super) fn fetched(before: &Refs, after: &Refs) -> Map {
    let mut changes = Map::new();
    for (reference, new) in after.iter().filter(|(reference, new)| before.get(*reference) != Some(*new)) {
        let (kind, name) = match reference.strip_prefix("refs/tags/") {
            Some(name) => ("tags", name),
            None => (
                "branches",
                reference
                    .splitn(3 + usize::from(reference.starts_with("refs/remotes/")), '/')
                    .last()
                    .unwrap_or_default(),
            ),
        };
        let Some(old) = before.get(reference) else {
            add(&mut changes, &format!("new {kind}"), name);
            continue;
        };
        if let Value::Map(updated) =
            changes.entry(format!("updated {kind}").into()).or_insert(Map::new().into())
        {
            updated.set(name, map! { "old" => old, "new" => new });
        }
    }
    changes
}
