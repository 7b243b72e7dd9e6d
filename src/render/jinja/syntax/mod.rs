//! From a template's text to a tree that all hosts share.

mod lower;
mod rewrite;
mod settings;
pub(super) mod tree;
mod unicode;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

use minijinja::machinery;
pub(super) use settings::Settings;
use tree::Template;

use super::Source;
use crate::error::{Error, Place, Result, error};
use crate::sync::locked;
use crate::tree::TreeFile;
use crate::value::Map;

const MAX_LINES: usize = 4_000_000;

/// Computes each value once, even when many hosts ask for it at the same moment.
struct Once<K, V>(Mutex<HashMap<K, Arc<OnceLock<V>>>>);

impl<K, V> Default for Once<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Eq + std::hash::Hash, V: Clone> Once<K, V> {
    fn get(&self, key: K, compute: impl FnOnce() -> V) -> V {
        let slot = locked(&self.0).entry(key).or_default().clone();
        slot.get_or_init(compute).clone()
    }
}

/// A location, and the settings that it was parsed with.
type FileAsRead = (Arc<str>, Arc<Settings>);

/// Parsed templates, shared by all hosts.
#[derive(Default)]
pub(crate) struct Cache {
    /// By location, settings, and whether the file is the one rendered rather than one it loads.
    files: Once<(String, Arc<Settings>, bool), Result<Arc<Template>>>,
    /// The data of imported YAML files that hold no Jinja.
    plain_data: Once<FileAsRead, Result<Arc<Map>>>,
}

impl Cache {
    /// The template that a render starts from. Only it may have a `#jinja2:` line.
    pub(super) fn main_template(
        &self,
        source: Source<'_>,
        settings: &Arc<Settings>,
    ) -> Result<Arc<Template>> {
        match source {
            Source::Inline { text, name } => parse(text, name, settings, true),
            Source::File(file) => self.file(file, settings, true),
        }
    }

    pub(super) fn loaded_template(&self, file: &TreeFile, settings: &Arc<Settings>) -> Result<Arc<Template>> {
        self.file(file, settings, false)
    }

    pub(super) fn plain_data(
        &self,
        template: &Template,
        load: impl FnOnce() -> Result<Map>,
    ) -> Result<Arc<Map>> {
        self.plain_data.get((template.file.clone(), template.settings.clone()), || load().map(Arc::new))
    }

    fn file(&self, file: &TreeFile, settings: &Arc<Settings>, main: bool) -> Result<Arc<Template>> {
        let name = file.location.as_str();
        self.files
            .get((name.to_owned(), settings.clone(), main), || parse(file.text()?, name, settings, main))
    }
}

fn parse(text: &str, file: &str, settings: &Arc<Settings>, main: bool) -> Result<Arc<Template>> {
    let mut text = text.replace("\r\n", "\n").replace('\r', "\n");
    if text.matches('\n').nth(MAX_LINES).is_some() {
        let refusal = error!("the template has more than {MAX_LINES} lines");
        return Err(refusal.at(Place::new(file, 0)).hint("split it up"));
    }
    let final_newline = text.ends_with('\n');
    let header = if main { settings.take_header(&mut text, file)? } else { None };
    let (settings, dropped_line) = match header {
        Some((line, changed)) => (Arc::new(changed), Some(line)),
        None => (settings.clone(), None),
    };
    let syntax = settings.syntax().map_err(|cause| cause.at(Place::new(file, dropped_line.unwrap_or(0))))?;
    let text = unicode::with_ascii_tags(text, &syntax);
    let rewritten = rewrite::rewrite(&text, &syntax).map_err(|(offset, cause)| {
        cause.at(Place::new(file, LineIndex::new(&text, dropped_line).line(offset)))
    })?;
    let lines = LineIndex::new(&rewritten.text, dropped_line);
    let root = machinery::parse(&rewritten.text, file, syntax).map_err(|cause| {
        let (offset, cause) = syntax_error(&cause);
        cause.at(Place::new(file, lines.line(offset)))
    })?;
    let (body, blocks) = lower::lower(&root, &rewritten.notes, &lines, &settings, file)?;
    Ok(Arc::new(Template { file: file.into(), body, blocks, settings, final_newline }))
}

/// The byte offset of a parser's error, and the error in our form.
fn syntax_error(cause: &minijinja::Error) -> (usize, Error) {
    let detail = cause.detail().map_or_else(|| cause.kind().to_string(), str::to_owned);
    let error = Error::new(format!("Jinja syntax error: {detail}"));
    let error = match detail.strip_prefix("unknown statement ") {
        Some(tag) if tag.starts_with("end") || tag == "else" || tag == "elif" => {
            error.hint("it does not match the block that is open here")
        }
        Some(tag) => error.suggest(tag, rewrite::TAGS),
        None if detail.contains("end of input") => error.hint("close every tag and block that is open"),
        None => error,
    };
    let hint = "correct the tag, or put literal text between {% raw %} and {% endraw %}";
    (cause.range().map_or(0, |range| range.start), error.hint(hint))
}

/// The parser's own line numbers stop at 65,535.
struct LineIndex {
    newlines: Vec<usize>,
    /// The `#jinja2:` line, which is no longer in the text.
    dropped_line: Option<u32>,
}

impl LineIndex {
    fn new(text: &str, dropped_line: Option<u32>) -> Self {
        Self { newlines: text.match_indices('\n').map(|(offset, _)| offset).collect(), dropped_line }
    }

    fn line(&self, offset: usize) -> u32 {
        let line = self.newlines.partition_point(|newline| *newline < offset) as u32 + 1;
        line + u32::from(self.dropped_line.is_some_and(|dropped| line >= dropped))
    }
}
