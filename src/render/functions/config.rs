//! `config.*` and `sdb.get`: a value from the settings, the grains or the pillar, whichever has it first.

use super::{Entry, Function, closed, grains, open};
use crate::arguments::arguments;
use crate::error::{Result, error};
use crate::pattern::wildcard;
use crate::render::Renderer;
use crate::tree::sdb;
use crate::value::merge::{Strategy, merge};
use crate::value::{Map, Value, map};

pub(super) const FUNCTIONS: &[Entry] = &[
    open::<BackupMode>("config.backup_mode"),
    open::<DotVals>("config.dot_vals"),
    open::<Get>("config.get"),
    open::<Items>("config.items"),
    open::<ManageMode>("config.manage_mode"),
    open::<Merge>("config.merge"),
    open::<Setting>("config.option"),
    open::<ValidProtocol>("config.valid_fileproto"),
    closed::<SdbGet>("sdb.get"),
    super::entry::<Nothing>("test.conf_test", |_, renderer| {
        renderer.call("config.option", crate::arguments::Call::positional(["test.foo"])).map(|it| it.value)
    }),
    super::entry::<Nothing>("test.get_opts", |_, renderer| Ok(Map::clone(renderer.opts()).into())),
];

arguments! {
    /// The settings as templates see them or, for `conf_test`, that of `test.foo`.
    struct Nothing {}
}

arguments! {
    /// Whether Salt knows how to fetch an address. brine does not fetch those of S3 and Swift.
    struct ValidProtocol {
        /// The address.
        uri: String,
    }
}

impl Function for ValidProtocol {
    fn call(self, _: &Renderer) -> Result<Value> {
        let known = ["salt", "file", "http", "https", "ftp", "s3", "swift"];
        Ok(self.uri.split_once("://").is_some_and(|(scheme, _)| known.contains(&scheme)).into())
    }
}

#[derive(Clone, Copy)]
enum Layer {
    Settings,
    Grains,
    Pillar,
    /// The pillar's `master` key.
    Master,
    Defaults,
}

/// The layers in the order they are searched, without those whose flag is set.
fn layers(omitted: [bool; 4]) -> impl DoubleEndedIterator<Item = Layer> {
    let all = [Layer::Settings, Layer::Grains, Layer::Pillar, Layer::Master];
    all.into_iter().zip(omitted).filter(|(_, omit)| !omit).map(|(layer, _)| layer).chain([Layer::Defaults])
}

impl Layer {
    fn whole(self, renderer: &Renderer) -> Result<Map> {
        Ok(match self {
            Self::Settings => (**renderer.opts()).clone(),
            Self::Grains => renderer.host.grains()?,
            Self::Pillar => (*renderer.current_pillar()).clone(),
            Self::Master => {
                renderer.current_pillar().get("master").and_then(Value::as_map).cloned().unwrap_or_default()
            }
            Self::Defaults => map! { "hosts.file" => "/etc/hosts", "aliases.file" => "/etc/aliases" },
        })
    }

    fn find(self, renderer: &Renderer, path: &str, delimiter: &str) -> Result<Option<Value>> {
        Ok(match self {
            Self::Settings => renderer.opts().traverse(path, delimiter).cloned(),
            Self::Grains => grains::at_path(renderer, path, delimiter)?,
            Self::Pillar => {
                renderer.allow_pillar()?;
                renderer.current_pillar().traverse(path, delimiter).cloned()
            }
            Self::Master => {
                let pillar = renderer.current_pillar();
                pillar.get("master").and_then(|master| master.as_map()?.traverse(path, delimiter)).cloned()
            }
            Self::Defaults => self.whole(renderer)?.traverse(path, delimiter).cloned(),
        })
    }
}

/// For a key that is not a path.
const NO_DELIMITER: &str = "\0";

fn first(renderer: &Renderer, omitted: [bool; 4], path: &str, delimiter: &str) -> Result<Option<Value>> {
    layers(omitted).find_map(|layer| layer.find(renderer, path, delimiter).transpose()).transpose()
}

arguments! {
    /// Gives a value from the settings, or else the grains, or else the pillar.
    struct Get {
        /// A key, or a path such as `nginx:port`.
        key: String,
        /// What to give if none has it.
        default: Value = "",
        /// What separates the parts of the path.
        delimiter: String = ":",
        /// `recurse` or `overwrite`, to merge what all of them have.
        merge: Option<String>,
        /// Skip the settings.
        omit_opts: bool = false,
        /// Skip the pillar.
        omit_pillar: bool = false,
        /// Skip the pillar's `master` key.
        omit_master: bool = false,
        /// Skip the grains.
        omit_grains: bool = false,
    }
}

impl Get {
    fn find(&self, renderer: &Renderer, without_grains: bool) -> Result<Option<Value>> {
        let Some(strategy) = &self.merge else {
            let omitted =
                [self.omit_opts, self.omit_grains || without_grains, self.omit_pillar, self.omit_master];
            return first(renderer, omitted, &self.key, &self.delimiter);
        };
        let strategy = if strategy == "overwrite" { Strategy::Overwrite } else { Strategy::Recurse };
        let merge_lists = renderer.opts().flag("pillar_merge_lists");
        let top_key = self.key.split(&self.delimiter).next().unwrap_or_default();
        let mut merged = Map::new();
        for layer in layers([false, without_grains, false, false]).rev() {
            if let Some(value) = layer.find(renderer, top_key, NO_DELIMITER)? {
                merge(&mut merged, map! { top_key => value }, strategy, merge_lists);
            }
        }
        Ok(merged.traverse(&self.key, &self.delimiter).cloned())
    }
}

impl Function for Get {
    fn call(self, renderer: &Renderer) -> Result<Value> {
        let Some(found) = self.find(renderer, false)? else { return Ok(self.default) };
        let Some(uri) = found.as_str().filter(|text| sdb::is_uri(text)) else { return Ok(found) };
        // A host could otherwise name any of the controller's secrets in a grain.
        if renderer.tree.pushes() && self.find(renderer, true)?.as_ref() != Some(&found) {
            return Err(error!("the grain '{}' is an sdb:// address, which brine does not follow", self.key)
                .hint("put it in pillar or in the configuration"));
        }
        sdb::get(&renderer.tree.config, &renderer.pillar, uri)
    }
}

arguments! {
    /// Gives a top-level value from the settings, or else the grains, or else the pillar.
    struct Setting {
        /// Its key.
        value: String,
        /// What to give if none has it.
        default: Option<Value>,
        /// Skip the settings.
        omit_opts: bool = false,
        /// Skip the grains.
        omit_grains: bool = false,
        /// Skip the pillar.
        omit_pillar: bool = false,
        /// Skip the pillar's `master` key.
        omit_master: bool = false,
        /// Skip all four.
        omit_all: bool = false,
        /// Take the key as a pattern, and give a dictionary of all that match.
        wildcard: bool = false,
    }
}

impl Function for Setting {
    fn call(self, renderer: &Renderer) -> Result<Value> {
        let omitted = [self.omit_opts, self.omit_grains, self.omit_pillar, self.omit_master]
            .map(|omit| omit || self.omit_all);
        if !self.wildcard {
            let found = first(renderer, omitted, &self.value, NO_DELIMITER)?;
            return Ok(found.or(self.default).unwrap_or_else(|| "".into()));
        }
        let found = matching(renderer, omitted, |key| wildcard(&self.value, key))?;
        Ok(self.default.filter(|_| found.is_empty()).unwrap_or(found.into()))
    }
}

fn matching(renderer: &Renderer, omitted: [bool; 4], wanted: impl Fn(&str) -> bool) -> Result<Map> {
    let mut found = Map::new();
    for layer in layers(omitted).rev() {
        found.extend(layer.whole(renderer)?.into_iter().filter(|(key, _)| wanted(&key.to_string())));
    }
    Ok(found)
}

arguments! {
    /// Gives a top-level value, joining the lists or dictionaries that the settings and the pillar have for it.
    struct Merge {
        /// Its key.
        value: String,
        /// What to give if none has it.
        default: Value = "",
        /// Skip the settings.
        omit_opts: bool = false,
        /// Skip the pillar's `master` key.
        omit_master: bool = false,
        /// Skip the pillar.
        omit_pillar: bool = false,
    }
}

impl Function for Merge {
    fn call(self, renderer: &Renderer) -> Result<Value> {
        let order = [
            (Layer::Settings, self.omit_opts),
            (Layer::Master, self.omit_master),
            (Layer::Pillar, self.omit_pillar),
        ];
        let mut joined = Value::None;
        for (layer, _) in order.into_iter().filter(|(_, omit)| !omit) {
            match (&mut joined, layer.find(renderer, &self.value, NO_DELIMITER)?) {
                (Value::None, Some(found)) => joined = found,
                (Value::List(items), Some(Value::List(more))) => items.extend(more),
                (Value::Map(entries), Some(Value::Map(mut weaker))) => {
                    weaker.extend(std::mem::take(entries));
                    *entries = weaker;
                }
                _ => {}
            }
        }
        Ok(if joined.is_none() { self.default } else { joined })
    }
}

arguments! {
    /// Gives the settings whose names start with a word and a dot.
    struct DotVals {
        /// The word.
        value: String,
    }
}

impl Function for DotVals {
    fn call(self, renderer: &Renderer) -> Result<Value> {
        let prefix = format!("{}.", self.value);
        Ok(matching(renderer, [false, true, true, false], |key| key.starts_with(&prefix))?.into())
    }
}

arguments! {
    /// Gives all the settings, with the grains under `grains`.
    struct Items {}
}

impl Function for Items {
    fn call(self, renderer: &Renderer) -> Result<Value> {
        let mut items = Layer::Settings.whole(renderer)?;
        items.set("grains", Layer::Grains.whole(renderer)?);
        Ok(items.into())
    }
}

arguments! {
    /// Gives the setting `backup_mode`.
    struct BackupMode {
        /// What to give instead, unless it is empty.
        backup: Value = "",
    }
}

impl Function for BackupMode {
    fn call(self, renderer: &Renderer) -> Result<Value> {
        if self.backup.is_truthy() {
            return Ok(self.backup);
        }
        Ok(first(renderer, [false; 4], "backup_mode", NO_DELIMITER)?.unwrap_or_else(|| "".into()))
    }
}

arguments! {
    /// Spells a file mode with four digits.
    struct ManageMode {
        /// The mode, such as 644.
        mode: Option<String>,
    }
}

impl Function for ManageMode {
    fn call(self, _: &Renderer) -> Result<Value> {
        let spell =
            |mode: String| format!("{:0>4}", mode.trim_matches(['"', '\'']).trim_start_matches(['0', 'o']));
        Ok(self.mode.map(spell).into())
    }
}

arguments! {
    /// Gives the value behind an `sdb://profile/key` address, from the environment or from Vault.
    struct SdbGet {
        /// The address. Anything else is given back as it is.
        uri: Value,
        /// Fail if it is not an address.
        strict: bool = false,
    }
}

impl Function for SdbGet {
    fn call(self, renderer: &Renderer) -> Result<Value> {
        match self.uri.as_str() {
            Some(uri) if sdb::is_uri(uri) => sdb::get(&renderer.tree.config, &renderer.pillar, uri),
            _ if self.strict => Err(error!("`uri` is not an sdb address").hint("write sdb://profile/key")),
            _ => Ok(self.uri),
        }
    }
}
