//! Finds the tree's Python: `_modules` and its kin in the file roots, and the directories that settings add.

use std::collections::BTreeMap;

use camino::{Utf8Path, Utf8PathBuf};

use crate::error::Result;
use crate::render::LoadedTree;
use crate::tree;
use crate::value::{Map, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Modules,
    States,
    Grains,
    Pillar,
    Utils,
    Renderers,
    Runners,
}

impl Kind {
    const ALL: [Self; 7] = [
        Self::Modules,
        Self::States,
        Self::Grains,
        Self::Pillar,
        Self::Utils,
        Self::Renderers,
        Self::Runners,
    ];

    /// Whether hosts get these.
    fn is_sent(self) -> bool {
        !matches!(self, Self::Pillar | Self::Renderers | Self::Runners)
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Modules => "modules",
            Self::States => "states",
            Self::Grains => "grains",
            Self::Pillar => "pillar",
            Self::Utils => "utils",
            Self::Renderers => "renderers",
            Self::Runners => "runners",
        }
    }
}

/// Salt's own LXD modules, as trees copied them. They would need pylxd for what brine does itself.
const PYLXD_COPIES: [&str; 5] = [
    "modules/lxd.py",
    "states/lxd.py",
    "states/lxd_container.py",
    "states/lxd_image.py",
    "states/lxd_profile.py",
];

#[derive(Debug)]
struct Source {
    kind: Kind,
    text: String,
    location: Utf8PathBuf,
    /// What it may be called by: its file's name, and what its `__virtual__` may return.
    names: Vec<String>,
}

/// Each file by a path such as `modules/mine.py`.
#[derive(Debug, Default)]
pub(crate) struct Sources {
    modules: BTreeMap<String, Source>,
    /// The other files among them.
    data: BTreeMap<String, (Kind, Utf8PathBuf)>,
}

impl Sources {
    /// Of two files with one name, the first found is used.
    pub(super) fn gather(tree: &LoadedTree, saltenv: &str) -> Result<Self> {
        let (config, mut sources) = (&tree.config, Self::default());
        let configured =
            config.get("file_roots").and_then(Value::as_map).into_iter().flat_map(|roots| roots.keys());
        let environments: indexmap::IndexSet<_> =
            [saltenv, "base"].into_iter().chain(configured.filter_map(Value::as_str)).collect();
        let mut parents: Vec<Utf8PathBuf> = config.setting("module_dirs")?;
        // By default this is where Salt keeps its own, perhaps stale, copies.
        if config.place("extension_modules").is_some() {
            parents.push(config.setting("extension_modules")?);
        }
        for kind in Kind::ALL {
            let prefix = format!("_{}/", kind.name());
            for environment in environments.iter().filter(|name| **name != "__env__") {
                let listing = tree.states.list(environment, &prefix)?;
                for path in &listing.files {
                    if let Some(file) = tree.states.find(environment, path)? {
                        sources.add(kind, path.trim_start_matches(&prefix), &file.location)?;
                    }
                }
            }
            for directory in
                parents.iter().flat_map(|parent| [parent.join(kind.name()), parent.join(&prefix)])
            {
                sources.add_directory(kind, &directory)?;
            }
            // Salt's default for `utils_dirs` is among its own copies.
            let own = ["states_dirs", "grains_dirs", "pillar_dirs", "utils_dirs"].into_iter();
            for setting in own.filter(|name| name.starts_with(kind.name()) && config.place(name).is_some()) {
                for directory in config.setting::<Vec<Utf8PathBuf>>(setting)? {
                    sources.add_directory(kind, &directory)?;
                }
            }
        }
        Ok(sources)
    }

    fn add_directory(&mut self, kind: Kind, directory: &Utf8Path) -> Result<()> {
        let pattern = Utf8PathBuf::from(glob::Pattern::escape(directory.as_str())).join("**/*.py");
        for location in tree::expand_glob(&pattern)? {
            let depth = directory.components().filter(|part| part.as_str() != ".").count();
            let inside: Vec<_> = location.iter().filter(|part| *part != ".").skip(depth).collect();
            self.add(kind, &inside.join("/"), &location)?;
        }
        Ok(())
    }

    fn add(&mut self, kind: Kind, path: &str, location: &Utf8Path) -> Result<()> {
        let key = format!("{}/{path}", kind.name());
        if !path.ends_with(".py") {
            self.data.entry(key).or_insert((kind, location.to_owned()));
            return Ok(());
        }
        // A file in another encoding must not stop a run that never uses it.
        let text =
            String::from_utf8_lossy(&tree::read_bytes(location)?).trim_start_matches('\u{feff}').to_owned();
        if PYLXD_COPIES.contains(&key.as_str()) && text.contains("pylxd") {
            return Ok(());
        }
        let stem = path.split(['/', '.']).next().unwrap_or_default();
        let names = std::iter::once(stem).chain(virtual_names(&text)).map(str::to_owned).collect();
        let source = Source { kind, text, location: location.to_owned(), names };
        self.modules.entry(key).or_insert(source);
        Ok(())
    }

    fn of_kind(&self, kind: Kind) -> impl Iterator<Item = &Source> {
        self.modules.values().filter(move |source| source.kind == kind)
    }

    /// The modules of each kind, as `states.mine`.
    pub fn by_kind(&self) -> Map {
        let of_kind = |kind: Kind| -> Value {
            let paths = self.modules.iter().filter(|(_, source)| source.kind == kind);
            paths.map(|(path, _)| path.trim_end_matches(".py").replace('/', ".")).collect()
        };
        Kind::ALL.into_iter().map(|kind| (kind.name(), of_kind(kind))).collect()
    }

    pub fn has_any(&self, kind: Kind) -> bool {
        self.of_kind(kind).next().is_some()
    }

    /// The texts of the files that may give `function`, judged without running them.
    fn candidates(&self, kind: Kind, function: &str) -> impl Iterator<Item = &str> {
        let module = function.split('.').next().unwrap_or_default();
        let named = move |source: &&Source| source.names.iter().any(|name| name == module);
        self.of_kind(kind).filter(named).map(|source| source.text.as_str())
    }

    /// Whether the tree has a module that `function` would be in.
    pub fn has_module(&self, kind: Kind, function: &str) -> bool {
        self.candidates(kind, function).next().is_some()
    }

    /// Whether such a module has a `def` of that name, or one such as `list_` that it gives an alias.
    pub fn defines(&self, kind: Kind, function: &str) -> bool {
        let name = function.split_once('.').map_or("", |(_, name)| name);
        self.candidates(kind, function).any(|text| {
            text.contains(&format!("def {name}("))
                || (text.contains(&format!("def {name}_(")) && text.contains("__func_alias__"))
        })
    }

    pub(super) fn ignores_test(&self, function: &str) -> bool {
        let signs = [
            "test=",
            "test =",
            "kwargs.get('test'",
            "kwargs.get(\"test\"",
            "kwargs['test']",
            "kwargs[\"test\"]",
        ];
        let reads_it = |text: &str| signs.iter().any(|sign| text.contains(sign));
        self.defines(Kind::Modules, function) && !self.candidates(Kind::Modules, function).any(reads_it)
    }

    /// Whether such a module decides for itself on which hosts it loads.
    pub(super) fn is_conditional(&self, kind: Kind, function: &str) -> bool {
        self.candidates(kind, function).any(|text| text.contains("def __virtual__"))
    }

    /// Whether a file that hosts get has these words.
    pub fn mentions(&self, words: &str) -> bool {
        self.modules.values().any(|source| source.kind.is_sent() && source.text.contains(words))
    }

    pub(super) fn has_sent(&self, location: &str) -> bool {
        self.modules.values().any(|source| source.kind.is_sent() && source.location == location)
    }

    /// The other files of each kind in which a module asks where it lies.
    pub(super) fn data(&self, is_for_controller: bool) -> Result<Map> {
        let looks_around = |kind: Kind| self.of_kind(kind).any(|source| source.text.contains("__file__"));
        let kinds = Vec::from_iter(
            Kind::ALL.into_iter().filter(|kind| (is_for_controller || kind.is_sent()) && looks_around(*kind)),
        );
        let wanted =
            self.data.iter().filter(|(path, (kind, _))| kinds.contains(kind) && !path.ends_with(".pyc"));
        wanted.map(|(path, (_, location))| Ok((path, Value::Bytes(tree::read_bytes(location)?)))).collect()
    }

    /// Each file's text and location, for Python.
    pub(super) fn to_value(&self, is_for_controller: bool) -> Map {
        let sent = self.modules.iter().filter(|(_, source)| is_for_controller || source.kind.is_sent());
        sent.map(|(path, source)| (path, vec![source.text.as_str(), source.location.as_str()])).collect()
    }
}

/// The quoted words that `__virtualname__` and `__virtual_aliases__` are set to, or that `__virtual__` returns.
pub(super) fn virtual_names(text: &str) -> impl Iterator<Item = &str> {
    let mut inside = false;
    let lines = text.lines().filter(move |line| {
        if line.starts_with(|first: char| !first.is_whitespace() && first != '#') {
            inside = line.starts_with("__virtual") || line.starts_with("def __virtual__");
        }
        inside && (line.starts_with("__virtual") || line.contains("return"))
    });
    lines.flat_map(|line| line.split(['"', '\'']).skip(1).step_by(2))
}

#[cfg(test)]
mod tests {
    use super::virtual_names;

    #[test]
    fn virtual_names_are_found_without_running_the_module() {
        let text = "__virtualname__ = 'one'\n\ndef __virtual__():\n    x = 'no'\n    return \"two\"\n\ndef f():\n    return 'no'\n";
        assert_eq!(virtual_names(text).collect::<Vec<_>>(), ["one", "two"]);
    }
}
