//! `/etc/apk/repositories`, with one address on each line.

use camino::Utf8Path;

use super::functions::{Definition, RepositoryChange};
use super::keys::{KeyOrigin, KeyWork};
use crate::contract::Run;
use crate::contract::old_and_new;
use crate::error::{Result, error};
use crate::system::Reader;
use crate::system::packages::repositories::{Edits, one_line};
use crate::value::{Map, map};

const FILE: &str = "/etc/apk/repositories";

fn lines(host: &Reader) -> Result<Vec<String>> {
    Ok(Edits::default().read(host, Utf8Path::new(FILE))?.lines().map(String::from).collect())
}

/// The repository on a line, with its tag if it has one, and whether it is enabled.
fn repository(line: &str) -> Option<(&str, bool)> {
    let bare = line.trim().trim_start_matches(['#', ' ']).trim_end_matches('/');
    let address =
        bare.strip_prefix('@').map_or(Some(bare), |tagged| Some(tagged.split_once(' ')?.1.trim()))?;
    let is_address = !address.contains(' ') && (address.starts_with('/') || address.contains("://"));
    is_address.then_some((bare, !line.trim_start().starts_with('#')))
}

fn is_about(line: &str, name: &str) -> bool {
    repository(line).is_some_and(|(found, _)| found == name.trim_end_matches('/'))
}

fn write(plan: &mut RepositoryChange, lines: &[String]) {
    plan.edits.rewrite(Utf8Path::new(FILE), lines.iter().map(|line| format!("{line}\n")).collect());
}

pub(super) fn list(host: &Reader) -> Result<Map> {
    let described =
        |(name, enabled)| (name, map! { "baseurl" => name, "enabled" => enabled, "file" => FILE });
    Ok(lines(host)?.iter().filter_map(|line| repository(line)).map(described).collect())
}

pub(super) fn manage(
    given: &Definition,
    enabled: bool,
    host: &Reader,
    run: &dyn Run,
) -> Result<RepositoryChange> {
    let name = one_line("name", given.settings.text("baseurl").unwrap_or(&given.name))?;
    if repository(name).is_none_or(|(_, enabled)| !enabled) {
        return Err(error!("this is not a repository of apk's").hint("give its address as `name`"));
    }
    let (mut plan, mut lines) = (RepositoryChange::default(), lines(host)?);
    let own = |line: &&mut String| is_about(line, name);
    let was_enabled = lines.iter_mut().filter(own).map(|line| !line.trim_start().starts_with('#')).max();
    let new = if enabled { name.to_owned() } else { format!("#{name}") };
    match was_enabled {
        None => {
            lines.push(new);
            plan.changes.set("repo", &given.name);
        }
        Some(was) if was != enabled => {
            lines.iter_mut().filter(own).for_each(|line| line.clone_from(&new));
            plan.changes.set("enabled", old_and_new(was, enabled));
        }
        Some(_) => {}
    }
    let is_changing = !plan.changes.is_empty();
    if is_changing {
        write(&mut plan, &lines);
    }
    plan.key = match given.key()? {
        None => None,
        Some(KeyOrigin::Location(location)) => {
            Some(KeyWork::for_apk(host, run, &location)?).filter(|key| key.is_due || is_changing)
        }
        Some(_) => return Err(error!("apk knows a key by the name of its file").hint("use `key_url`")),
    };
    Ok(plan)
}

pub(super) fn remove(name: &str, host: &Reader) -> Result<RepositoryChange> {
    let (own, others): (Vec<_>, Vec<_>) = lines(host)?.into_iter().partition(|line| is_about(line, name));
    let mut plan = RepositoryChange::default();
    if !own.is_empty() {
        write(&mut plan, &others);
        plan.changes.set("repo", name);
    }
    Ok(plan)
}
