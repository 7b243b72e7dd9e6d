//! `logrotate.set`: one directive of logrotate's configuration. All other lines stay as they are.

use std::ops::Range;

use camino::Utf8PathBuf;

use crate::arguments::arguments;
use crate::contract::{Apply, Family, Inspect, State, StateEntry, Verdict, old_and_new, undoable};
use crate::creation::Creation;
use crate::error::{Result, error};
use crate::system::Reader;
use crate::system::settings::{ConfigFile, check_line, check_word};
use crate::value::{Map, Value};

pub(super) static FAMILY: Family = Family { states: STATES, runs_commands: false, ..Family::DEFAULT };

static STATES: &[StateEntry] = &[undoable::<Set>("logrotate.set")];

const SCRIPTS: [&str; 5] = ["prerotate", "postrotate", "firstaction", "lastaction", "preremove"];

arguments! {
    /// Sets a directive for all logs, or in the block of one.
    struct Set {
        /// The directive or, with `setting`, the log whose block has it.
        key: String,
        /// Its value or, with `setting`, the directive. `True` is a directive alone, and `False` removes it.
        value: Value,
        /// The value of the directive in a block.
        setting: Option<Value>,
        /// The main file. A block may be in any that it includes.
        conf_file: Utf8PathBuf = "/etc/logrotate.conf",
    }
}

/// The lines of a block, from its first name to its closing brace.
struct Block {
    logs: Vec<String>,
    lines: Range<usize>,
    directives: Vec<usize>,
}

/// The lines of the directives outside any block, and the blocks.
fn outline(lines: &[String]) -> (Vec<usize>, Vec<Block>) {
    let (mut global, mut blocks, mut is_script) = (Vec::new(), Vec::new(), false);
    let mut open: Option<(Block, bool)> = None;
    for (index, line) in lines.iter().map(|line| line.trim()).enumerate() {
        let first = line.split_whitespace().next().unwrap_or("#");
        if is_script || SCRIPTS.contains(&first) {
            is_script = first != "endscript";
        } else if first.starts_with('}') {
            blocks.extend(open.take().map(|(block, _)| Block { lines: block.lines.start..index, ..block }));
        } else if first.starts_with('#') {
        } else if let Some((block, true)) = &mut open {
            block.directives.push(index);
        } else if first.starts_with(['/', '"', '~', '{']) {
            let (block, has_brace) = open.get_or_insert((
                Block { logs: Vec::new(), lines: index..index, directives: Vec::new() },
                false,
            ));
            block.logs.extend(shlex::split(line.trim_end_matches('{')).unwrap_or_default());
            *has_brace = line.ends_with('{');
        } else {
            global.push(index);
        }
    }
    (global, blocks)
}

fn split(line: &str) -> (&str, &str) {
    let (name, value) = line.trim().split_once([' ', '\t', '=']).unwrap_or((line.trim(), ""));
    (name, value.trim_start_matches([' ', '\t', '=']))
}

impl Set {
    /// The file that has the block of `key`, or else the main one.
    fn file_of_block(&self, host: &Reader, main: ConfigFile) -> Result<ConfigFile> {
        let has_block =
            |file: &ConfigFile| outline(&file.lines).1.iter().any(|block| block.logs.contains(&self.key));
        let included = outline(&main.lines)
            .0
            .into_iter()
            .map(|index| split(&main.lines[index]))
            .filter(|(name, _)| *name == "include");
        for (_, path) in included.filter(|_| !has_block(&main)) {
            let names = if host.is_directory(path) { host.list(path)? } else { vec!["".into()] };
            let is_read = |name: &Utf8PathBuf| {
                !name.as_str().ends_with('~')
                    && name.extension().is_none_or(|end| {
                        !end.starts_with("dpkg-") && !end.starts_with("rpm") && end != "disabled"
                    })
            };
            for name in names.into_iter().flat_map(Utf8PathBuf::from_path_buf).filter(is_read) {
                let path = if name == "" { path.into() } else { Utf8PathBuf::from(path).join(name) };
                if let Some(file) = ConfigFile::load(host, path).ok().filter(has_block) {
                    return Ok(file);
                }
            }
        }
        Ok(main)
    }
}

impl State for Set {
    type Change = (ConfigFile, Map);

    fn check(&self, on: &Inspect) -> Result<Verdict<Self::Change>> {
        let (main, path) = (ConfigFile::load(on.host, &self.conf_file)?, &self.conf_file);
        if !main.exists {
            return Err(error!("{path} does not exist")
                .hint("install logrotate first")
                .lacking(Creation::File(path.clone())));
        }
        let (directive, value) =
            self.setting.as_ref().map_or((self.key.clone(), &self.value), |it| (self.value.to_string(), it));
        check_word(&directive, "a directive")?;
        check_line(&format!("{}{value}", self.key), "`key` or its value")?;
        let mut file = if self.setting.is_some() { self.file_of_block(on.host, main)? } else { main };
        let (global, blocks) = outline(&file.lines);
        // A directive holds only for the blocks that follow it.
        let includes = global.iter().copied().filter(|index| split(&file.lines[*index]).0 == "include");
        let top =
            includes.chain(blocks.iter().map(|block| block.lines.start)).min().unwrap_or(file.lines.len());
        let block =
            blocks.iter().find(|block| block.logs.contains(&self.key)).filter(|_| self.setting.is_some());
        let scope =
            block.map_or(if self.setting.is_some() { &[][..] } else { &global }, |block| &block.directives);
        let own =
            Vec::from_iter(scope.iter().copied().filter(|index| split(&file.lines[*index]).0 == directive));
        let wanted = match value {
            Value::Bool(is_on) => is_on.then(String::new),
            other => Some(other.to_string()),
        };
        let old = own.last().map(|index| split(&file.lines[*index]).1.to_owned());
        if old == wanted {
            return Ok(Verdict::in_place(format!("{directive} is already so")));
        }
        let model = own.last().or(scope.last()).map_or("    ", |index| &file.lines[*index]);
        let indentation = if self.setting.is_some() {
            model.strip_suffix(model.trim_start()).unwrap_or_default()
        } else {
            ""
        };
        let mut new = Vec::from_iter(
            wanted.map(|text| format!("{indentation}{directive} {text}").trim_end().to_owned()),
        );
        let place = match (own.first(), block) {
            (Some(first), _) => *first,
            (None, Some(block)) => block.lines.end,
            (None, None) if self.setting.is_none() => top,
            (None, None) => {
                new = [vec![format!("\"{}\" {{", self.key)], new, vec!["}".into()]].concat();
                file.lines.len()
            }
        };
        own.iter().rev().for_each(|index| drop(file.lines.remove(*index)));
        file.lines.splice(place..place, new);
        let changes = old_and_new(
            old.map_or(false.into(), |old| if old.is_empty() { Value::from(true) } else { old.into() }),
            value,
        );
        Ok(Verdict::change((file, changes.clone()), format!("{directive} would be set"), changes))
    }

    fn apply(&self, (file, changes): Self::Change, on: &mut Apply) -> Result<String> {
        file.save(on.host)?;
        on.changes = changes;
        Ok(format!("{} was changed", file.path))
    }
}

#[cfg(fuzzing)]
pub(crate) fn fuzz(text: &str) {
    let lines = Vec::from_iter(text.lines().map(String::from));
    let (global, blocks) = outline(&lines);
    for index in global.into_iter().chain(blocks.into_iter().flat_map(|block| block.directives)) {
        split(&lines[index]);
    }
}
