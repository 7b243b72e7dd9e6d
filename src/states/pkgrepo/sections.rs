//! Repositories that are a section of a file: those of dnf, yum, zypper and pacman.

use camino::Utf8PathBuf;

use super::functions::{Definition, RepositoryChange};
use crate::arguments::FromValue;
use crate::contract::old_and_new;
use crate::error::{Result, error};
use crate::system::Reader;
use crate::system::machine::require_unix;
use crate::system::packages::repositories::{Edits, Sections, one_line};
use crate::system::packages::{DNF_FOLDERS, Family, PACMAN_FILE};
use crate::value::{Map, Value};

/// A repository is found by one of these.
const LINKS: [&str; 5] = ["baseurl", "mirrorlist", "metalink", "Server", "Include"];

/// New files go into the first.
fn folders(family: Family) -> &'static [&'static str] {
    match family {
        Family::Zypper => &["/etc/zypp/repos.d"],
        _ => DNF_FOLDERS,
    }
}

fn files(host: &Reader, family: Family) -> Result<Vec<(Utf8PathBuf, Sections)>> {
    require_unix("a repository")?;
    let (mut paths, mut equals) = (vec![PACMAN_FILE.into()], " = ");
    if family != Family::Pacman {
        let lists = folders(family).iter().map(|folder| host.files_in(folder, &["repo"]));
        (paths, equals) = (lists.collect::<Result<Vec<_>>>()?.concat(), "=");
    }
    let read = |path: Utf8PathBuf| {
        Edits::default().read(host, &path).map(|text| (path, Sections::new(&text, equals)))
    };
    paths.into_iter().map(read).collect()
}

fn check_id(id: &str) -> Result<()> {
    let is_odd = |letter: char| letter.is_control() || "/[]".contains(letter);
    if id.is_empty() || id.starts_with(['.', '-']) || id.contains(is_odd) || matches!(id, "options" | "main")
    {
        return Err(
            error!("'{id}' is not the id of a repository").hint("use letters, digits, '-', '_' and '.'")
        );
    }
    Ok(())
}

pub(super) fn list(host: &Reader, family: Family) -> Result<Map> {
    let mut repositories = Map::new();
    for (path, sections) in files(host, family)? {
        for id in sections.names().into_iter().filter(|id| *id != "options") {
            let typed = |(key, value): (String, String)| match value.as_str() {
                "0" | "1" if family == Family::Zypper => (key, Value::from(value == "1")),
                _ => (key, value.into()),
            };
            let mut settings: Map = sections.settings(id).into_iter().map(typed).collect();
            match family {
                Family::Zypper => settings.set("alias", id),
                _ => settings.set("file", &path),
            }
            repositories.set(id, settings);
        }
    }
    Ok(repositories)
}

/// The lines that a setting is to have. None removes it.
fn values(key: &str, value: &Value, family: Family) -> Result<Vec<String>> {
    let mut texts = match value {
        Value::Bool(flag) => vec![u8::from(*flag).to_string()],
        other => {
            Vec::<String>::from_value(other.clone()).map_err(|cause| cause.during(format_args!("`{key}`")))?
        }
    };
    if LINKS.contains(&key) || key == "gpgkey" {
        texts = texts.iter().flat_map(|text| text.lines()).map(String::from).collect();
    }
    let texts = texts.iter().map(|text| one_line(key, text).map(String::from)).collect::<Result<Vec<_>>>()?;
    let texts: Vec<_> = texts.into_iter().filter(|text| !text.is_empty()).collect();
    Ok(if family == Family::Pacman || texts.is_empty() { texts } else { vec![texts.join("\n")] })
}

fn wanted(given: &Definition, enabled: Option<bool>, family: Family) -> Result<Vec<(String, Vec<String>)>> {
    let mut settings = Map::new();
    if family != Family::Pacman {
        let name = given.humanname.0.as_ref().or(given.human_name.0.as_ref());
        settings.extend(name.map(|name| ("name".into(), name.into())));
        settings.extend(enabled.map(|enabled| ("enabled".into(), enabled.into())));
    }
    if let (Family::Zypper, Some(refresh)) = (family, given.refresh) {
        settings.set("autorefresh", refresh);
    }
    for (key, value) in &given.settings {
        let key = key.to_string();
        let key = match (family, key.as_str()) {
            (_, hidden) if hidden.starts_with("__") => continue,
            (Family::Zypper, "url") => "baseurl",
            (Family::Zypper, "cache") => "keeppackages",
            (Family::Pacman, "baseurl") => "Server",
            (Family::Pacman, "mirrorlist") => "Include",
            (Family::Pacman, "siglevel") => "SigLevel",
            (Family::Pacman, "usage") => "Usage",
            (Family::Pacman, _) => {
                return Err(
                    error!("pacman has no `{key}`").hint("give `baseurl` or `mirrorlist`, and `siglevel`")
                );
            }
            (_, plain)
                if plain.chars().all(|letter| letter.is_ascii_alphanumeric() || "_-".contains(letter)) =>
            {
                plain
            }
            _ => return Err(error!("'{key}' is not the name of a setting").hint("see the manager's manual")),
        };
        settings.set(key, value);
    }
    let links = LINKS.iter().filter(|link| settings.flag(link)).count();
    if links > 1 && family == Family::Dnf {
        return Err(
            error!("only one of `baseurl`, `mirrorlist` and `metalink` may be given").hint("keep one")
        );
    }
    for link in LINKS.into_iter().filter(|_| links > 0) {
        settings.entry(link.into()).or_default();
    }
    let lines =
        |(key, value): (Value, Value)| Ok((key.to_string(), values(&key.to_string(), &value, family)?));
    settings.into_iter().map(lines).collect()
}

/// Lists are the same however they are spaced, and so are 1, yes and true.
fn meaning(values: &[String]) -> Vec<&str> {
    let words =
        values.iter().flat_map(|value| value.split([' ', '\t', '\n', ','])).filter(|word| !word.is_empty());
    let plain = |word| match bool::from_value(Value::from(word)) {
        Ok(true) => "1",
        Ok(false) => "0",
        Err(_) => word,
    };
    words.map(plain).collect()
}

pub(super) fn manage(
    given: &Definition,
    enabled: Option<bool>,
    host: &Reader,
    family: Family,
) -> Result<RepositoryChange> {
    let id = given.name.as_str();
    check_id(id)?;
    if family == Family::Pacman && given.key()?.is_some() {
        return Err(error!("brine does not manage pacman's keys").hint("run `pacman-key` with `cmd.run`"));
    }
    // pacman.conf has no switch for a repository.
    if family == Family::Pacman && enabled == Some(false) {
        return remove(id, host, family);
    }
    let (mut wanted, mut files) = (wanted(given, enabled, family)?, files(host, family)?);
    let own = files.iter().position(|(_, sections)| sections.names().contains(&id));
    let new_path = match family {
        Family::Pacman => PACMAN_FILE.into(),
        _ => Utf8PathBuf::from(format!("{}/{id}.repo", folders(family)[0])),
    };
    let (path, mut sections) = match own.or_else(|| files.iter().position(|(path, _)| *path == new_path)) {
        Some(at) => files.swap_remove(at),
        None => (new_path, Sections::new("", "=")),
    };
    if own.is_none() && family != Family::Pacman && !wanted.iter().any(|(key, _)| key == "name") {
        wanted.insert(0, ("name".into(), vec![id.into()]));
    }

    let (mut plan, present) = (RepositoryChange::default(), sections.settings(id));
    let shown = |values: &[String]| (!values.is_empty()).then(|| values.join("\n"));
    for (key, new) in wanted {
        let old: Vec<_> =
            present.iter().filter(|(name, _)| *name == key).map(|(_, value)| value.clone()).collect();
        let goes_without_saying = own.is_some() && old.is_empty() && key == "enabled" && new == ["1"];
        if meaning(&old) != meaning(&new) && !goes_without_saying {
            sections.set(id, &key, &new);
            let change = if key.contains("password") {
                "changed".into()
            } else {
                Value::from(old_and_new(shown(&old), shown(&new)))
            };
            plan.changes.set(key, change);
        }
    }
    if !sections.settings(id).iter().any(|(key, _)| LINKS.contains(&key.as_str())) {
        return Err(error!("the repository {id} has no address").hint("give `baseurl` or `mirrorlist`"));
    }
    if let Some(comments) = &given.comments {
        let lines = comments.iter().flat_map(|comment| comment.lines());
        let new: Vec<_> = lines.map(|line| line.trim_start_matches(['#', ';', ' ']).to_owned()).collect();
        if sections.comments(id) != new {
            plan.changes.set("comments", old_and_new(sections.comments(id), new.clone()));
            sections.set_comments(id, &new);
        }
    }
    if own.is_none() {
        plan.changes = Map::from_iter([("repo", id)]);
    }
    if !plan.changes.is_empty() {
        plan.edits.rewrite(&path, sections.text());
        plan.trust =
            (family == Family::Zypper && given.gpgautoimport && enabled != Some(false)).then(|| id.into());
    }
    Ok(plan)
}

pub(super) fn remove(id: &str, host: &Reader, family: Family) -> Result<RepositoryChange> {
    let mut plan = RepositoryChange::default();
    for (path, mut sections) in files(host, family)? {
        if id != "options" && sections.names().contains(&id) {
            sections.remove(id);
            let rest = if sections.names().is_empty() { String::new() } else { sections.text() };
            plan.edits.rewrite(&path, rest);
            plan.changes.set("repo", id);
        }
    }
    Ok(plan)
}
