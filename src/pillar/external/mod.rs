//! The sources listed under `ext_pillar`. One that fails, fails the host.

mod command;
mod file_tree;
mod git;
mod http;
mod stack;
mod vault;

use super::Compiler;
use super::sourced::Sourced;
use crate::arguments::{Arguments, Call, FromValue, arguments};
use crate::error::{Place, Result, error};
use crate::tree::Matcher;
use crate::value::{Map, Value, map};

const SETTING: &str = "ext_pillar";

/// Gets its arguments and the pillar so far, and gives what to merge over that.
type Source = fn(&mut Compiler, Call, &Map) -> Result<Sourced>;

const SOURCES: &[(&str, Source)] = &[
    ("cmd_json", command::json),
    ("cmd_yaml", command::yaml),
    ("file_tree", file_tree::read),
    ("git", git::read),
    ("gpg", decrypted),
    ("http_json", http::json),
    ("http_yaml", http::yaml),
    ("nodegroups", nodegroups),
    ("stack", stack::read),
    ("vault", vault::read),
];

impl Compiler<'_> {
    pub(super) fn add_external(&mut self, pillar: &mut Sourced) -> Result<()> {
        let config = &self.tree.config;
        let excluded: Vec<String> = config.setting("exclude_ext_pillar")?;
        for (name, arguments) in config.setting::<Vec<Map>>(SETTING)?.into_iter().flatten() {
            let name = name.to_string();
            if excluded.contains(&name) {
                continue;
            }
            let call = match arguments {
                Value::Map(named) => Call::named(named),
                Value::List(values) => Call::positional(values),
                one => Call::positional([one]),
            };
            match self.external(&name, call, &pillar.data) {
                Ok(added) => pillar.merge(added, self.merging),
                Err(error) => self.errors.push(config.blame(SETTING, error.during(name))),
            }
        }
        Ok(())
    }

    fn external(&mut self, name: &str, call: Call, pillar: &Map) -> Result<Sourced> {
        // The tree's own `_pillar` comes first, as it does in Salt.
        if let Some(data) =
            self.renderer(pillar).python_pillar(name, &call, !SOURCES.iter().any(|(own, _)| *own == name))?
        {
            return from_source(name, data);
        }
        let names = || SOURCES.iter().map(|(known, _)| *known);
        match SOURCES.iter().find(|(known, _)| *known == name) {
            Some((_, source)) => source(self, call, pillar),
            None => Err(crate::python::borrowing_advice("pillar", name)
                .into_iter()
                .fold(error!("brine has no such source"), crate::error::Error::hint)
                .suggest(name, names())
                .hint(format!(
                    "use one of {}, or add it to _pillar/",
                    names().collect::<Vec<_>>().join(", ")
                ))),
        }
    }
}

/// Data from a source that has no files to point at.
fn from_source(name: impl std::fmt::Display, data: Value) -> Result<Sourced> {
    Ok(Sourced::whole(super::dictionary(data)?, Place::new(format!("{SETTING} {name}"), 0)))
}

fn decrypted(compiler: &mut Compiler, _: Call, pillar: &Map) -> Result<Sourced> {
    let mut plain = Value::from(pillar.clone());
    compiler.renderer(&Map::new()).decrypt(&mut plain)?;
    Ok(Sourced { data: Map::from_value(plain)?, parts: Vec::new() })
}

arguments! {
    /// Lists the nodegroups that the host is in.
    struct Nodegroups {
        /// The key to put the list under.
        pillar_name: String = "nodegroups",
    }
}

fn nodegroups(compiler: &mut Compiler, call: Call, pillar: &Map) -> Result<Sourced> {
    let key = Nodegroups::bind(call)?.pillar_name;
    from_source("nodegroups", map! { key => compiler.nodegroups(pillar, |_| true)? }.into())
}

impl Compiler<'_> {
    /// A grain of the host by a path such as `site:rack`.
    fn grain_at(&self, path: &str) -> Result<Option<Value>> {
        let name = path.split(':').next().unwrap_or(path);
        Ok(map! { name => self.host.grain(name)? }.traverse(path, ":").cloned())
    }

    /// Those of the `wanted` nodegroups that the host is in.
    fn nodegroups(&self, pillar: &Map, wanted: impl Fn(&str) -> bool) -> Result<Vec<String>> {
        let (config, subject) = (&self.tree.config, self.renderer(pillar));
        let mut names = Vec::new();
        for name in config.nodegroup_names() {
            if wanted(&name) && Matcher::parse(&name, "nodegroup", config)?.matches(&subject)? {
                names.push(name);
            }
        }
        Ok(names)
    }
}
