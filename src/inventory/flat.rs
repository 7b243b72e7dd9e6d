//! Salt's own rosters, rendered with Jinja: one file for all hosts, or a folder with one for each.

use std::fs::File;
use std::io::Write;

use camino::Utf8Path;

use super::source::{Source, contents};
use super::{Entry, Roster, inline};
use crate::error::{OrFail, Place, Result, error};
use crate::render::{self, LoadedTree};
use crate::tree::Config;
use crate::value::{Map, Value, map};
use crate::yaml::{self, DumpOptions};

pub(super) fn read(tree: &LoadedTree, controller: &dyn render::Host, path: &Utf8Path) -> Result<Roster> {
    let data = render::plain_file(tree, controller, path)?;
    from_data(&data.value, |keys| data.place(keys))
}

/// The ids that the flat rosters spell out, found without rendering them.
pub(crate) fn written_ids(config: &Config) -> Result<Vec<String>> {
    let mut ids = Vec::new();
    for path in Source::all(config, true)?.iter().filter_map(|source| source.flat_file(config)) {
        let text = crate::tree::read_text(&path)?;
        match yaml::load(&text, path.as_str()).map(|document| document.value) {
            Ok(Value::Map(hosts)) => ids.extend(hosts.keys().map(Value::to_string)),
            _ => {
                let outermost = text.lines().filter(|line| line.starts_with(char::is_alphanumeric));
                ids.extend(outermost.filter_map(|line| Some(line.split_once(':')?.0.to_owned())));
            }
        }
    }
    Ok(ids)
}

/// Hosts by id. `place` says where the part at some keys was written.
pub(super) fn from_data(hosts: &Value, place: impl Fn(&[&Value]) -> Place) -> Result<Roster> {
    let Value::Map(hosts) = hosts else {
        return Err(error!("the roster is {}, not a dictionary of hosts", hosts.kind())
            .at(Place { line: 0, ..place(&[]) })
            .hint("write `ID: ADDRESS`, or `ID:` with `host: ADDRESS` below it"));
    };
    let entry = |(id, settings): (&Value, &Value)| {
        if !matches!(id, Value::Str(_) | Value::Int(_)) {
            return Err(error!("YAML reads this host's id as {}", id.kind())
                .at(place(&[id]))
                .hint("put it in quotes"));
        }
        entry(id.to_string(), settings, |keys| place(&[&[id], keys].concat()))
    };
    hosts.iter().map(entry).collect()
}

fn entry(id: String, settings: &Value, place: impl Fn(&[&Value]) -> Place) -> Result<Entry> {
    let settings = match settings {
        Value::Map(settings) => settings.clone(),
        Value::Str(address) => map! { "host" => address },
        Value::None => map! {},
        other => {
            return Err(error!("the roster entry of {id} is {}", other.kind())
                .at(place(&[]))
                .hint("give an address, or keys such as `host:` and `user:`"));
        }
    };
    // Unknown keys are allowed, as in Salt, but `Host:` would quietly send brine to another machine.
    let is_miscased = |key: &&Value| key.as_str().is_some_and(|key| key != key.to_lowercase());
    if let Some(key) = settings.keys().find(is_miscased) {
        return Err(error!("the roster key `{key}` has capital letters")
            .at(place(&[key]))
            .hint(format!("write `{}`", key.to_string().to_lowercase())));
    }
    Ok(Entry { id, settings, place: Some(place(&[])) })
}

/// Each file is named after its host.
pub(super) fn read_folder(
    tree: &LoadedTree,
    controller: &dyn render::Host,
    folder: &Utf8Path,
) -> Result<Roster> {
    if !folder.is_dir() {
        return Err(error!("{folder} is not a folder").hint("name one that holds a file for each host"));
    }
    let domain = tree.config.setting::<Option<String>>("roster_domain")?.filter(|name| !name.is_empty());
    let host = |path: &Utf8Path| -> Result<Entry> {
        let data = render::plain_file(tree, controller, path)?;
        let mut entry =
            entry(path.file_name().unwrap_or_default().into(), &data.value, |keys| data.place(keys))?;
        if let Some(domain) = &domain {
            entry.settings.entry("host".into()).or_insert(format!("{}.{domain}", entry.id).into());
        }
        Ok(entry)
    };
    contents(folder)?.iter().filter(|path| !path.is_dir()).map(|path| host(path)).collect()
}

/// `--update-roster`: appends those hosts of the command line that the flat roster lacks.
/// `typed` is the target, if that is `USER@HOST`.
pub(crate) fn remember(tree: &LoadedTree, controller: &dyn render::Host, typed: &str) -> Result<()> {
    let config = &tree.config;
    let path = Source::all(config, false)?.iter().find_map(|source| source.flat_file(config));
    let path =
        path.ok_or_else(|| error!("only a flat roster can be updated").hint("add `flat` to --roster"))?;
    if inline::named(config, Some(typed))?.is_empty() {
        return Ok(());
    }
    let doing = || format!("cannot update {path}");
    let mut file = File::options().create(true).append(true).open(&path).or_fail(doing)?;
    // Provisioners run side by side.
    file.lock().or_fail(doing)?;
    let length = file.metadata().or_fail(doing)?.len();
    let known = if length == 0 { Roster::default() } else { read(tree, controller, &path)? };

    let mut named = inline::named(config, Some(typed).filter(|typed| !known.entries.contains_key(*typed)))?;
    named.retain(|entry| !known.entries.contains_key(&entry.id));
    let Some(last) = named.last().map(|entry| entry.id.clone()) else { return Ok(()) };
    let added: Map =
        Roster::from_iter(named).entries.into_iter().map(|(id, entry)| (id, entry.settings)).collect();
    let text = yaml::dump(&added.into(), &DumpOptions { flow_style: Some(false), ..DumpOptions::default() });
    if ["{{", "{%", "{#"].iter().any(|mark| text.contains(mark)) {
        return Err(
            error!("{}: Jinja would read a name or grain as code", doing()).hint("add the host by hand")
        );
    }
    let written = file.write_all(format!("{}{text}", if length == 0 { "" } else { "\n" }).as_bytes());
    if written.is_ok() && read(tree, controller, &path).is_ok_and(|now| now.entries.contains_key(&last)) {
        return Ok(());
    }
    file.set_len(length).and(written).or_fail(doing)?;
    Err(error!("{}: it is not laid out so that a host can be appended", doing()).hint("add the host by hand"))
}
