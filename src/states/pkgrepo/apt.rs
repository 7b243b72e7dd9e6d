use camino::{Utf8Path, Utf8PathBuf};

use super::functions::{Definition, Removal, RepositoryChange};
use super::keys::{self, KeyOrigin, KeyWork};
use crate::contract::Run;
use crate::contract::old_and_new;
use crate::error::{Result, error};
use crate::system::Reader;
use crate::system::packages::repositories::{Edits, Listed, Source, one_line};
use crate::value::{Map, Value, map};

/// A source as a tree names it.
struct Named {
    source: Source,
    /// The owner and the name of a PPA.
    ppa: Option<(String, String)>,
}

fn named(name: &str, ppa: Option<&str>, run: &dyn Run) -> Result<Named> {
    let malformed =
        || error!("this is not a source of apt's").hint("write `deb [OPTIONS] ADDRESS SUITE COMPONENTS`");
    let Some(ppa) = ppa.or(name.strip_prefix("ppa:")) else {
        return Ok(Named {
            source: Source::parse(&Vec::from_iter(name.lines().map(str::trim)).join(" "))
                .ok_or_else(malformed)?,
            ppa: None,
        });
    };
    let is_name = |part: &str| {
        !part.is_empty()
            && part.chars().all(|letter| letter.is_ascii_alphanumeric() || "+-._".contains(letter))
    };
    let parts = ppa
        .trim_start_matches("ppa:")
        .split_once('/')
        .filter(|(owner, name)| is_name(owner) && is_name(name));
    let (owner, archive) = parts.ok_or_else(|| error!("'{ppa}' is not a PPA").hint("write OWNER/ARCHIVE"))?;
    let grains = run.grains();
    if !matches!(grains.text("os"), Some("Ubuntu" | "Mint" | "KDE neon" | "Pop")) {
        return Err(error!("a PPA is only for Ubuntu").hint("give the source's line as `name`"));
    }
    let suite = grains.text("oscodename").unwrap_or_default();
    let line = format!("deb https://ppa.launchpadcontent.net/{owner}/{archive}/ubuntu {suite} main");
    Ok(Named {
        source: Source::parse(&line).ok_or_else(malformed)?,
        ppa: Some((owner.into(), archive.into())),
    })
}

/// What `changes` calls a source.
fn label(name: &str, ppa: Option<&(String, String)>) -> String {
    ppa.map_or_else(|| name.to_owned(), |(owner, archive)| format!("ppa:{owner}/{archive}"))
}

fn described(Listed { file, source, .. }: &Listed) -> Map {
    map! {
        "file" => file,
        "comps" => source.components.clone(),
        "disabled" => source.disabled,
        "enabled" => !source.disabled,
        "dist" => &source.suite,
        "suites" => vec![&source.suite],
        "type" => &source.kind,
        "types" => vec![&source.kind],
        "uri" => &source.uri,
        "uris" => vec![&source.uri],
        "line" => source.to_string(),
        "architectures" => source.architectures(),
        "signedby" => source.option("signed-by").unwrap_or_default(),
    }
}

pub(super) fn list(host: &Reader) -> Result<Map> {
    let mut by_address = indexmap::IndexMap::<_, Vec<_>>::new();
    for listed in Edits::default().sources(host, None)? {
        by_address.entry(listed.source.uri.clone()).or_default().push(described(&listed));
    }
    Ok(by_address.into_iter().collect())
}

pub(super) fn get(host: &Reader, run: &dyn Run, repo: &str) -> Result<Map> {
    let (wanted, all) = (named(repo, None, run)?.source, Edits::default().sources(host, None)?);
    Ok(all.iter().find(|listed| listed.source.overlaps(&wanted)).map(described).unwrap_or_default())
}

/// The line in `name`, with what the other arguments say.
fn overridden(given: &Definition, mut source: Source, enabled: Option<bool>) -> Result<Source> {
    source.suite = given.dist.0.clone().unwrap_or(source.suite);
    source.components = given.comps.0.as_ref().map_or(source.components, |words| words.0.clone());
    source.disabled = enabled.map_or(source.disabled, |enabled| !enabled);
    source.comment =
        given.comments.as_ref().map_or(source.comment, |comments| comments.join(" ").trim().into());
    let options = [
        ("arch", given.architectures.0.as_ref().map(|words| words.0.join(","))),
        ("signed-by", given.signedby.0.clone()),
        ("trusted", given.trusted.map(|trusted| if trusted { "yes" } else { "no" }.to_owned())),
    ];
    for (name, value) in options {
        value.into_iter().for_each(|value| source.set_option(name, value));
    }
    let line = source.to_string();
    // apt stops at the first source that it cannot read, and then installs nothing.
    let is_sound = source.suite.ends_with('/') == source.components.is_empty()
        && Source::parse(one_line("comments", &line)?).is_some_and(|read| read.agrees_with(&source));
    if !is_sound {
        return Err(error!("apt would not accept this source")
            .hint("give a suite with components, or a path that ends in / with none"));
    }
    Ok(source)
}

/// `wanted` as it would be written over `old`. What a tree has no way to say, or that belongs to another file, stays.
fn over(given: &Definition, wanted: &Source, old: &Listed) -> Source {
    let mut new = wanted.clone();
    if old.is_deb822() || new.comment.is_empty() && given.comments.is_none() {
        new.comment.clone_from(&old.source.comment);
    }
    let is_elsewhere = given.file.0.as_ref().is_some_and(|file| *file != old.file);
    if is_elsewhere || old.is_deb822() && given.file.0.is_none() {
        new.options
            .extend(old.source.options.iter().filter(|(name, _)| wanted.option(name).is_none()).cloned());
        let more = old.source.components.iter().filter(|component| !wanted.components.contains(component));
        new.components.extend(more.filter(|_| old.source.disabled == wanted.disabled).cloned());
    }
    new
}

fn differences(old: &Listed, new: &Source, file: &Utf8Path) -> Map {
    let (old_values, mut new_values) = (described(old), described(&old.with(new.clone())));
    new_values.set("file", file);
    let compared = ["file", "comps", "disabled", "architectures", "signedby", "line"].into_iter();
    let values = compared.map(|name| (name, old_values.get(name), new_values.get(name)));
    values.filter(|(_, old, new)| old != new).map(|(name, old, new)| (name, old_and_new(old, new))).collect()
}

/// Takes the components of `unwanted` out of each source that `is_due`, and returns their lines.
fn take_out(
    edits: &mut Edits,
    host: &Reader,
    file: Option<&Utf8Path>,
    unwanted: &Source,
    is_due: &dyn Fn(&Listed) -> bool,
) -> Result<Vec<String>> {
    let mut lines = Vec::new();
    while let Some(old) =
        edits.sources(host, file)?.into_iter().find(|old| old.source.overlaps(unwanted) && is_due(old))
    {
        edits.replace_source(host, &old, old.source.without(unwanted).as_ref())?;
        lines.push(old.source.to_string());
    }
    Ok(lines)
}

pub(super) fn manage(
    given: &Definition,
    enabled: Option<bool>,
    host: &Reader,
    run: &dyn Run,
) -> Result<RepositoryChange> {
    let Named { source, ppa } = named(&given.name, given.ppa.0.as_deref(), run)?;
    let wanted = overridden(given, source, enabled)?;
    let file = given.file.0.as_deref();
    if file.is_some_and(|file| !file.is_absolute()) || given.clean_file && file.is_none() && ppa.is_none() {
        return Err(error!("`file` is not an absolute path").hint("name a file in /etc/apt/sources.list.d"));
    }
    let home = file.map(Utf8PathBuf::from).unwrap_or_else(|| match &ppa {
        Some((owner, archive)) => {
            format!("/etc/apt/sources.list.d/{owner}-{archive}-{}.list", wanted.suite).into()
        }
        None => "/etc/apt/sources.list".into(),
    });

    let mut plan = RepositoryChange {
        refresh: given.refresh_db.or(given.refresh).unwrap_or(true),
        ..RepositoryChange::default()
    };
    let all = plan.edits.sources(host, file)?;
    let is_settled = |old: &Listed| old.source.agrees_with(&over(given, &wanted, old));
    let twins = || all.iter().filter(|old| old.source.overlaps(&wanted));
    // To disable a source is to disable what is in use, whatever copies of it are commented out.
    let old = twins().min_by_key(|old| (old.source.disabled, !is_settled(old), old.file != home));
    let is_old = |other: &Listed| old.is_some_and(|old| std::ptr::eq(old, other));
    let stale = all.iter().filter(|other| given.clean_file && other.file == home && !other.source.disabled);
    let stale: Vec<_> = stale.filter(|other| !is_old(other)).map(|other| other.source.to_string()).collect();

    let stays = |old: &&Listed| file.is_none_or(|file| old.file == file) || is_settled(old);
    let kept = old.filter(stays).filter(|old| stale.is_empty() || old.file != home);
    match (old, kept) {
        (_, Some(old)) if is_settled(old) => {}
        (_, Some(old)) => {
            let new = over(given, &wanted, old);
            plan.changes = differences(old, &new, &old.file);
            plan.edits.replace_source(host, old, Some(&new))?;
        }
        (Some(old), None) => {
            plan.changes = differences(old, &wanted, &home);
            plan.edits.replace_source(host, old, old.source.without(&wanted).as_ref())?;
        }
        (None, None) => plan.changes.set("repo", label(&given.name, ppa.as_ref())),
    }
    if !stale.is_empty() || given.clean_file && kept.is_none() {
        plan.edits.write(home.clone(), "");
    }
    if !stale.is_empty() && old.is_some() {
        plan.changes.set("clean_file", old_and_new(stale, Vec::<Value>::new()));
    }
    if kept.is_none() {
        plan.edits.add_source(host, &home, &wanted)?;
    }
    if given.consolidate {
        let own = kept.map_or(&home, |old| &old.file);
        let is_double = |other: &Listed| !other.source.disabled && other.file != *own;
        let doubles = take_out(&mut plan.edits, host, file, &wanted, &is_double)?;
        if !doubles.is_empty() {
            plan.changes.set("consolidate", old_and_new(doubles, Vec::<Value>::new()));
        }
    }

    let is_changing = !plan.changes.is_empty();
    let from_launchpad =
        ppa.filter(|_| is_changing).map(|(owner, archive)| KeyOrigin::Launchpad(owner, archive));
    if let Some(origin) = given.key()?.or(from_launchpad) {
        let key = key_work(given, &wanted, origin, host, run)?;
        plan.key = (key.is_due || is_changing && key.is_unread()).then_some(key);
    }
    Ok(plan)
}

/// The key goes into the file that `source` is signed by, or else among those trusted for every source.
fn key_work(
    given: &Definition,
    source: &Source,
    origin: KeyOrigin,
    host: &Reader,
    run: &dyn Run,
) -> Result<KeyWork> {
    let file = source.option("signed-by").and_then(|keys| keys.split(',').find(|key| key.starts_with('/')));
    if file.is_none() && !given.aptkey && source.option("trusted") != Some("yes") {
        return Err(error!("with `aptkey: False` the key needs a file of its own")
            .hint("add [signed-by=/etc/apt/keyrings/NAME.gpg] to the source"));
    }
    KeyWork::for_apt(host, run, origin, file.map(Utf8PathBuf::from))
}

pub(super) fn remove(given: &Removal, host: &Reader, run: &dyn Run) -> Result<RepositoryChange> {
    let Named { source, ppa } = named(&given.name, given.ppa.0.as_deref(), run)?;
    let (file, mut plan) = (
        given.file.0.as_deref(),
        RepositoryChange { refresh: given.refresh_db, ..RepositoryChange::default() },
    );
    let sorted = |source: &Source| {
        source.architectures().into_iter().map(String::from).collect::<std::collections::BTreeSet<_>>()
    };
    let is_same = |old: &Listed| sorted(&old.source) == sorted(&source);
    if take_out(&mut plan.edits, host, file, &source, &is_same)?.is_empty() {
        return Ok(plan);
    }
    plan.changes.set("repo", label(&given.name, ppa.as_ref()));
    let mut id = given.keyid.0.clone();
    if let Some((owner, archive)) = &ppa {
        take_out(
            &mut plan.edits,
            host,
            file,
            &Source { kind: "deb-src".into(), ..source.clone() },
            &is_same,
        )?;
        if given.keyid_ppa {
            id = Some(keys::of_ppa(host, run, owner, archive)?);
        }
    } else if given.keyid_ppa {
        return Err(error!("`keyid_ppa` is only for a PPA").hint("give `keyid`"));
    }
    if let Some(id) = id
        && keys::remove(host, &id, &mut plan.edits)?
    {
        plan.changes.set("keyid", id.0);
    }
    Ok(plan)
}
