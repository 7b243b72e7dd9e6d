//! Files made from data: `file.serialize` and `file.decode`.

use base64::Engine;
use camino::{Utf8Path, Utf8PathBuf};

use super::access::{Access, Account};
use super::change::FileChange;
use super::merge::{self, Held};
use super::source::Payload;
use super::text::{self, TextFile};
use super::write::Manner;
use super::{formats, path};
use crate::arguments::{Arguments, Call, FromValue, PillarKey, arguments};
use crate::contract::{Apply, Inspect, State, Verdict};
use crate::error::{OrFail, Result, error};
use crate::system::files::{Algorithm, Mode};
use crate::value::json::{self, JsonOptions};
use crate::value::{Map, Value, map};
use crate::yaml::{self, DumpOptions};

arguments! {
    /// Writes data to a file as YAML, JSON, TOML or INI.
    pub(super) struct Serialize {
        /// The file's absolute path.
        name: String,
        /// The data.
        dataset: Option<Value>,
        /// The pillar key that holds the data.
        dataset_pillar: PillarKey<Option<String>>,
        /// `yaml`, the default, `json`, `toml` or `configparser`.
        serializer: Option<String>,
        /// Another name for `serializer`.
        formatter: Option<String>,
        /// A list of options, such as `indent`, `sort_keys` and `default_flow_style`.
        serializer_opts: Vec<Map>,
        /// Merge the data into what the file holds.
        merge_if_exists: bool = false,
        /// The file's encoding; naming one leaves text beyond ASCII unescaped in YAML.
        encoding: Option<String>,
        /// What becomes of a letter that it lacks: `strict`, `ignore` or `replace`.
        encoding_errors: String = "strict",
        /// The owner, by name or number.
        user: Account,
        /// The group, by name or number.
        group: Account,
        /// Octal permissions.
        mode: Option<Mode>,
        /// Make missing parent directories.
        makedirs: bool = false,
        /// Make the file if it is missing.
        create: bool = true,
        /// `minion` keeps each replaced file under /var/cache/salt/minion/file_backup.
        backup: Option<String>,
        /// Report a diff.
        show_changes: bool = true,
        /// A command that is given the path of a trial copy, and must succeed for the file to be written.
        check_cmd: Vec<String>,
        /// Where that copy is made.
        tmp_dir: Option<Utf8PathBuf>,
        /// What its name ends in.
        tmp_ext: Option<String>,
    }
    lacks: deserializer_opts
}

arguments! {
    /// The `serializer_opts` of JSON.
    struct JsonLayout {
        indent: Option<u32> = Some(2_u32),
        sort_keys: bool = true,
        ensure_ascii: bool = false,
        separators: Vec<String>,
    }
}

arguments! {
    /// The `serializer_opts` of YAML.
    struct YamlLayout {
        indent: u32 = 2_u32,
        width: u32 = 80_u32,
        sort_keys: bool = true,
        default_flow_style: Option<bool> = Some(false),
        allow_unicode: Option<bool>,
        explicit_start: bool = false,
        explicit_end: bool = false,
    }
}

impl State for Serialize {
    type Change = FileChange;

    fn rehearse(&self, on: &Inspect) -> Result<Verdict<FileChange>> {
        super::rehearsal::rehearse(self.check(on), on)
    }

    fn check(&self, on: &Inspect) -> Result<Verdict<FileChange>> {
        let name = path::absolute(on.host, &self.name)?;
        let real = path::through_link(on.host, &name)?;
        let old = on.host.entry(&real)?;
        if old.is_none() && !self.create {
            return FileChange::idle(format!("{name} is missing, and `create` is off")).verdict(on.host);
        }
        let access = Access::new(on.host, &self.user, &self.group, self.mode)?;
        let mut plan = FileChange::new(&name);
        let parents = access.with_mode(self.mode.map(Mode::searchable)).permissions;
        plan.ensure_parent(on.host, &real, self.makedirs.then_some(parents))?;
        let manner = Manner {
            show_changes: self.show_changes,
            backup: self.backup.clone(),
            check_commands: self.check_cmd.clone(),
            check_directory: self.tmp_dir.clone(),
            check_suffix: self.tmp_ext.clone(),
            ..Manner::default()
        };
        let payload = Payload::Bytes(self.content(on, &real)?);
        manner.ensure(&mut plan, on, (&real.into(), old), payload, &access)?;
        plan.verdict(on.host)
    }

    fn apply(&self, change: FileChange, on: &mut Apply) -> Result<String> {
        change.apply(on)
    }
}

impl Serialize {
    fn content(&self, on: &Inspect, path: &Utf8Path) -> Result<Vec<u8>> {
        let format = self.serializer.as_ref().or(self.formatter.as_ref()).map(|name| name.to_lowercase());
        let data = match (&self.dataset, self.dataset_pillar.as_deref().filter(|key| !key.is_empty())) {
            (Some(data), None) => data.clone(),
            (data, Some(key)) if !data.as_ref().is_some_and(Value::is_truthy) => {
                super::pillar_value(on, key)?.clone()
            }
            _ => {
                return Err(
                    error!("one of `dataset` and `dataset_pillar` is needed").hint("give exactly one")
                );
            }
        };
        let format = format.as_deref().unwrap_or("yaml");
        let options = || Call::named(self.serializer_opts.iter().flat_map(Map::clone).collect());
        let dump = |data: &Value| match format {
            "yaml" => self.as_yaml(data, options()).map_err(|cause| cause.during("`serializer_opts`")),
            "json" => as_json(data, options()).map_err(|cause| cause.during("`serializer_opts`")),
            _ if !self.serializer_opts.is_empty() => {
                Err(error!("brine has no `serializer_opts` for {format}").hint("remove it"))
            }
            "toml" | "tomlmod" => formats::toml(data),
            "configparser" => formats::ini(data),
            other => {
                Err(error!("brine has no serializer '{other}'").hint("use yaml, json, toml or configparser"))
            }
        };
        let whole = dump(&data)?;
        let file = self.merge_if_exists.then(|| TextFile::load_as(on.host, path, self.encoding.as_deref()));
        let Some(file) = file.transpose()?.flatten().filter(|file| !file.text.trim().is_empty()) else {
            return text::encode(&whole, self.encoding.as_deref(), &self.encoding_errors);
        };
        let held = file.text.trim_start_matches('\u{feff}');
        let merged = match format {
            "yaml" | "json" => Held::read(held, format == "json", path.as_str())
                .and_then(|document| document.merged(Map::from_value(data)?, dump))
                .map(|merged| merged.unwrap_or_else(|| held.to_owned())),
            "configparser" => formats::into_ini(held, &data),
            _ => merge::into_toml(held, &data),
        };
        let merged = merged.map_err(|cause| cause.during(format_args!("cannot merge into {path}")))?;
        file.encoded(&[file.text.strip_suffix(held).unwrap_or_default(), &merged].concat())
    }

    fn as_yaml(&self, data: &Value, options: Call) -> Result<String> {
        let layout = YamlLayout::bind(options)?;
        let options = DumpOptions {
            flow_style: layout.default_flow_style,
            allow_unicode: layout.allow_unicode.unwrap_or(self.encoding.is_some()),
            sort_keys: layout.sort_keys,
            sort_ordered: layout.sort_keys,
            indent: layout.indent.try_into().unwrap_or(i32::MAX),
            width: layout.width.try_into().unwrap_or(i32::MAX),
            explicit_start: layout.explicit_start,
            explicit_end: layout.explicit_end,
            ..DumpOptions::default()
        };
        let text = yaml::dump(data, &options);
        Ok(text.strip_suffix("\n...\n").map_or(text.clone(), |body| format!("{body}\n")))
    }
}

fn as_json(data: &Value, options: Call) -> Result<String> {
    const WIDEST_INDENT: u32 = 64;
    let JsonLayout { indent, sort_keys, ensure_ascii, separators } = JsonLayout::bind(options)?;
    let [item, key] = separators.try_into().unwrap_or_else(|_| [",".into(), ": ".into()]);
    let indent = indent.map(|width| width.min(WIDEST_INDENT) as usize);
    Ok(json::dumps(data, &JsonOptions { indent, sort_keys, ensure_ascii, separators: Some((item, key)) })
        + "\n")
}

arguments! {
    /// Writes a file from base64 text.
    pub(super) struct Decode {
        /// The file's absolute path.
        name: String,
        /// The text.
        encoded_data: Option<String>,
        /// The pillar key that holds the text.
        contents_pillar: PillarKey<Option<String>>,
        /// Only `base64`.
        encoding_type: String = "base64",
        /// The kind of digest that is reported as `old` and `new`.
        checksum: String = "md5",
    }
}

impl State for Decode {
    type Change = FileChange;

    fn check(&self, on: &Inspect) -> Result<Verdict<FileChange>> {
        let mut encoded = match (&self.encoded_data, &*self.contents_pillar, self.encoding_type.as_str()) {
            (Some(text), None, "base64") => text.clone(),
            (None, Some(key), "base64") => super::pillar_value(on, key)?.to_string(),
            _ => {
                return Err(
                    error!("base64 text is needed").hint("give one of `encoded_data` and `contents_pillar`")
                );
            }
        };
        encoded.retain(|character| !character.is_whitespace());
        let bytes =
            base64::engine::general_purpose::STANDARD.decode(encoded).or_fail(|| "the text is not base64")?;
        let name = path::absolute(on.host, &self.name)?;
        let real = path::through_link(on.host, &name)?;
        let algorithm = Algorithm::from_value(self.checksum.as_str().into())?;
        let new = algorithm.digest(bytes.as_slice()).or_fail(|| "cannot hash the content")?;
        let old = on.host.is_file(&real).then(|| on.host.digest(&real, algorithm)).transpose()?;
        let mut plan = FileChange::new(&name);
        plan.ensure_parent(on.host, &real, None)?;
        let place = (&(&real).into(), on.host.entry(&real)?);
        Manner::default().ensure(&mut plan, on, place, Payload::Bytes(bytes), &Access::default())?;
        plan.report_only(map! { "old" => old, "new" => new });
        plan.verdict(on.host)
    }

    fn apply(&self, change: FileChange, on: &mut Apply) -> Result<String> {
        change.apply(on)
    }
}
