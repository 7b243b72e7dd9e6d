//! Finds what each step names in the tree and in the pillar.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use rayon::prelude::*;

use super::template::Origin;
use super::{Depot, Shelved};
use crate::arguments::FromValue;
use crate::error::{Result, error};
use crate::protocol::{Content, Source, SourceEntry, SourceFile, Step, Supplies};
use crate::system::locked;
use crate::system::network::Url;
use crate::tree::{SaltUrl, TreeFile};
use crate::value::Value;
use crate::{render, states};

/// Arguments that are data, in which a `salt://` is only text.
const DATA: &[&str] = &["context", "defaults", "dataset", "env", "repl", "contents", "content", "text"];
/// The files under these are what `template` applies to.
const SOURCES: &[&str] = &["source", "sources", "name"];
/// Web addresses under these are content, which the controller may fetch for a host that cannot.
const DOWNLOADS: &[&str] = &["source", "sources", "source_hash", "source_hashes", "key_url"];
/// The strings under these are templates too.
const INLINE: &[&str] = &["contents", "content", "text"];

/// The step that is being stocked.
pub(super) struct Stocking<'a> {
    pub index: usize,
    pub step: &'a Step,
    pub engine: Option<&'a str>,
}

impl Depot<'_> {
    /// Fills in each step's supplies. No template is rendered yet.
    pub fn stock(&mut self, steps: &mut [Step]) {
        self.note_functions(steps);
        for (index, step) in steps.iter_mut().enumerate() {
            let engine = engine(step);
            match self.supplies(&Stocking { index, step, engine }) {
                Ok(supplies) => step.supplies = supplies,
                Err(error) => step.refusal = step.refusal.take().or(Some(error)),
            }
        }
    }

    /// Opens to the host the functions that its slots, guards and `module` states name.
    pub fn note_functions(&mut self, steps: &[Step]) {
        for step in steps {
            let calls_any = step.python || step.module == "module";
            for (name, value) in &step.arguments {
                let calls = calls_any || matches!(name.as_str(), Some("unless" | "onlyif"));
                let texts = [name, value]
                    .into_iter()
                    .flat_map(strings)
                    .filter(|text| calls || text.starts_with("__slot__:"));
                let words = texts.flat_map(|text| {
                    text.split(|letter: char| !letter.is_alphanumeric() && !"_.".contains(letter))
                });
                self.functions.extend(words.filter_map(render::functions::find).map(|entry| entry.name));
            }
        }
    }

    fn supplies(&mut self, stocking: &Stocking) -> Result<Supplies> {
        let arguments = &stocking.step.arguments;
        let mut supplies = Supplies::default();
        if stocking.step.module == "archive" {
            supplies.state_id = stocking.step.id.clone();
        }
        let verifies =
            arguments.get("verify_ssl").is_none_or(|flag| bool::from_value(flag.clone()) != Ok(false));
        for (name, value) in arguments {
            let Some(name) = name.as_str().filter(|name| !DATA.contains(name)) else { continue };
            if name.ends_with("_pillar") {
                let delimiter = arguments.text("contents_delimiter").unwrap_or(":");
                for key in strings(value) {
                    let found = self.pillar()?.traverse(key, delimiter).cloned();
                    supplies.pillar.extend(found.map(|found| (key.to_owned(), found)));
                }
                continue;
            }
            if SOURCES.contains(&name) && is_ignored(stocking.step, name) {
                continue;
            }
            if DOWNLOADS.contains(&name)
                || (["name", "path", "paths"].contains(&name) && names_content(stocking.step))
            {
                let urls = strings(value).into_iter().filter_map(|text| Url::parse(text.trim(), verifies));
                urls.for_each(|url| self.allow_download(url));
            }
            for spelled in strings(value) {
                let Some(url) = SaltUrl::parse(spelled, stocking.step.environment()) else { continue };
                let Some(source) = self.source(stocking, name, spelled, &url)? else { continue };
                supplies.sources.insert(spelled.to_owned(), source);
                // A list under `source` gives alternatives, and the first that exists is the one.
                if name == "source" && !arguments.flag("merge") {
                    break;
                }
            }
        }
        if stocking.engine.is_some() && !adds_text(stocking.step) && !is_ignored(stocking.step, "template") {
            let written = INLINE.iter().filter_map(|name| arguments.get(*name));
            let texts: Vec<_> =
                written.chain(supplies.pillar.values()).flat_map(strings).map(String::from).collect();
            for text in texts {
                let content =
                    self.add_template(stocking, Origin::Inline(text.clone()), &stocking.step.name, None);
                supplies.inline.insert(text, content);
            }
        }
        Ok(supplies)
    }

    fn source(
        &mut self,
        stocking: &Stocking,
        argument: &str,
        spelled: &str,
        url: &SaltUrl,
    ) -> Result<Option<Source>> {
        let roots = &self.premise.rollout.library.states;
        if let Some(file) = roots.find(&url.env, &url.path)? {
            let templated = SOURCES.contains(&argument).then_some((stocking.step.name.as_str(), spelled));
            return Ok(Some(Source::File(self.file(stocking, file, templated))));
        }
        if !may_take_directory(stocking.step) {
            return Ok(None);
        }
        let folder = url.path.trim_matches('/');
        let prefix = if folder.is_empty() { String::new() } else { format!("{folder}/") };
        let listing = roots.list(&url.env, &prefix)?;
        let below =
            |path: &String| path.strip_prefix(&prefix).filter(|rest| !rest.is_empty()).map(String::from);

        let mut entries = BTreeMap::new();
        if stocking.step.arguments.flag("keep_symlinks") {
            let links = listing.links.iter().filter_map(|(path, to)| Some((below(path)?, to)));
            entries.extend(links.map(|(path, to)| (path, SourceEntry::Link(to.clone()))));
        }
        let links: HashSet<String> = entries.keys().cloned().collect();
        let unlinked = |path| below(path).filter(|rest| !is_at_or_below(rest, &links));
        entries.extend(
            listing.directories.iter().filter_map(unlinked).map(|path| (path, SourceEntry::Directory)),
        );
        if stocking.engine.is_none() {
            // Each file keeps its digest, or its error, for the loop below.
            listing
                .files
                .par_iter()
                .for_each(|path| drop(roots.find(&url.env, path).map(|file| file.map(|file| file.blob()))));
        }
        for (path, rest) in listing.files.iter().filter_map(|path| Some((path, unlinked(path)?))) {
            let file = roots
                .find(&url.env, path)?
                .ok_or_else(|| error!("salt://{path} vanished").hint("run again"))?;
            let destination = format!("{}/{rest}", stocking.step.name.trim_end_matches('/'));
            let file = self.file(stocking, file, Some((&destination, &format!("salt://{path}"))));
            entries.insert(rest, SourceEntry::File(file));
        }
        let exists = !entries.is_empty() || roots.list(&url.env, folder)?.directories.contains(folder);
        let step = stocking.step;
        let makes_folders =
            step.arguments.flag("include_empty") && !step.arguments.flag("clean") && !entries.is_empty();
        let copies = !step.python && ["file.recurse", "rsync.synchronized"].contains(&&*step.full_function());
        if copies
            && exists
            && !makes_folders
            && entries.values().all(|entry| *entry == SourceEntry::Directory)
        {
            let doubt = error!("the source {spelled} of '{}' holds no file", step.id).hint(
                "look for a build or a submodule that is missing; for an empty folder, use file.directory",
            );
            self.doubts.push((stocking.index, doubt.clone()));
            return Err(doubt);
        }
        Ok(exists.then_some(Source::Directory(entries)))
    }

    /// `templated` gives the destination and the URL, where `template` would apply to this file.
    fn file(
        &mut self,
        stocking: &Stocking,
        file: Arc<TreeFile>,
        templated: Option<(&str, &str)>,
    ) -> SourceFile {
        let mode = file.mode();
        let content = match templated.filter(|_| stocking.engine.is_some()) {
            Some((destination, url)) => {
                self.add_template(stocking, Origin::File(file), destination, Some(url))
            }
            None => file.blob().map_or_else(Content::Failed, |blob| {
                locked(&self.blobs).insert(blob, Shelved::File(file));
                Content::Plain(blob)
            }),
        };
        SourceFile { content, mode }
    }
}

fn is_at_or_below(path: &str, tops: &HashSet<String>) -> bool {
    tops.contains(path) || path.match_indices('/').any(|(end, _)| tops.contains(&path[..end]))
}

/// Whether its first argument is something to fetch. That of `http.query` is for the host alone to reach.
fn names_content(step: &Step) -> bool {
    let starts = ["cp.", "archive.", "cmd.script"];
    ["cached", "script", "wait_script"].contains(&&*step.function)
        || starts.iter().any(|start| step.function.starts_with(start))
}

/// Of `file` and `cp`, only three do, and the rest must not have a whole directory hashed for a slip.
fn may_take_directory(step: &Step) -> bool {
    let is_about_files = step.module == "file" || step.function.starts_with("cp.");
    step.python || !is_about_files || ["recurse", "cp.get_dir", "cp.cache_dir"].contains(&&*step.function)
}

/// These states render their sources with Jinja unless told otherwise, and never their own text.
fn adds_text(step: &Step) -> bool {
    step.module == "file" && matches!(step.function.as_str(), "append" | "prepend" | "blockreplace")
}

fn engine(step: &Step) -> Option<&str> {
    match step.arguments.get("template") {
        None => adds_text(step).then_some("jinja"),
        Some(given) => given.as_str().filter(|engine| !engine.is_empty()),
    }
}

/// Formulas switch a state to `absent` and leave its `source`, which must then be neither rendered nor missed.
pub(in crate::rollout) fn is_ignored(step: &Step, argument: &str) -> bool {
    let state = states::find(&step.full_function()).filter(|_| !step.python);
    state.is_some_and(|state| {
        let passes_on = state.signature.parameters.iter().any(|given| given.name().starts_with("**"));
        !passes_on && !state.signature.takes(argument)
    })
}

/// Every string in a value, keys included.
fn strings(value: &Value) -> Vec<&str> {
    match value {
        Value::Str(text) => vec![text],
        Value::List(items) => items.iter().flat_map(strings).collect(),
        Value::Map(entries) => {
            entries.iter().flat_map(|(key, value)| [key, value]).flat_map(strings).collect()
        }
        _ => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kept_link_hides_only_itself_and_what_it_leads_to() {
        let links = HashSet::from(["etc/current".to_owned()]);
        let paths = ["etc/current", "etc/current/a/b", "etc/currently", "etc"];
        assert_eq!(paths.map(|path| is_at_or_below(path, &links)), [true, true, false, false]);
    }
}
