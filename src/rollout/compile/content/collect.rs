//! Finds what each step names in the tree and in the pillar.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use rayon::prelude::*;

use super::template::Origin;
use super::{ContentStore, Stored};
use crate::arguments::{Engine, FromValue, Signature, Supply};
use crate::error::{Result, error};
use crate::protocol::{Content, SourceEntry, SourceFile, Step, Supplies, TreeSource};
use crate::rollout::session::Reach;
use crate::sync::locked;
use crate::system::files::local_path;
use crate::system::network::Url;
use crate::tree::{SaltUrl, TreeFile};
use crate::value::{Map, Value};
use crate::{render, states};

/// The state or the call whose supplies are being collected.
pub(super) struct Needs<'a> {
    pub index: usize,
    /// `None` for a call.
    step: Option<&'a Step>,
    /// `None` for a tree's own Python.
    pub signature: Option<&'static Signature>,
    pub arguments: &'a Map,
    pub environment: &'a str,
    pub engine: Option<String>,
}

impl<'a> Needs<'a> {
    fn new(signature: Option<&'static Signature>, arguments: &'a Map, environment: &'a str) -> Self {
        let mut needs = Self { index: 0, step: None, signature, arguments, environment, engine: None };
        if needs.supply("template") == Supply::Engine {
            let default = || signature?.parameter("template")?.default_value();
            let given = arguments.get("template").cloned().or_else(default);
            needs.engine = given.and_then(|given| Engine::from_value(given).ok()?.0);
        }
        needs
    }

    fn name(&self) -> &'a str {
        self.step.map_or("", |step| &step.name)
    }

    fn declares(&self, argument: &str) -> bool {
        self.signature.is_some_and(|signature| signature.takes(argument))
    }

    /// Formulas switch a state to `absent` and leave its `source`, which must then be neither rendered nor missed.
    fn supply(&self, argument: &str) -> Supply {
        match self.signature.and_then(|signature| signature.parameter(argument)) {
            Some(parameter) => parameter.supply,
            None if is_guard(argument) || self.signature.is_none_or(Signature::takes_any_name) => {
                Supply::by_custom(argument)
            }
            None => Supply::Nothing,
        }
    }
}

/// A guard may call any function.
fn is_guard(argument: &str) -> bool {
    matches!(argument, "unless" | "onlyif")
}

impl ContentStore<'_> {
    /// Fills in each step's supplies. No template is rendered yet.
    pub fn collect(&mut self, steps: &mut [Step]) {
        self.note_functions(steps);
        for (index, step) in steps.iter_mut().enumerate() {
            let signature = states::of_step(step).map(|state| state.signature);
            let needs = Needs::new(signature, &step.arguments, step.environment());
            let allowed = if states::reboots(step) { self.context.host.allow_reboot() } else { Ok(()) };
            match allowed.and_then(|()| self.supplies(&Needs { index, step: Some(step), ..needs })) {
                Ok(supplies) => step.supplies = supplies,
                Err(error) => step.refusal = step.refusal.take().or(Some(error)),
            }
        }
    }

    pub(super) fn collect_for_call(
        &mut self,
        signature: Option<&'static Signature>,
        arguments: &Map,
        environment: &str,
    ) -> Result<Supplies> {
        self.note_packages(arguments, environment);
        self.supplies(&Needs::new(signature, arguments, environment))
    }

    fn note_packages(&mut self, arguments: &Map, environment: &str) {
        self.packages.extend(arguments.values().flat_map(strings).map(String::from));
        self.environments.insert(environment.to_owned());
    }

    /// Opens to the host the functions that its slots, guards and `module` states name.
    pub fn note_functions(&mut self, steps: &[Step]) {
        let delegating = steps
            .iter()
            .enumerate()
            .filter(|(_, step)| states::holds(step, |it| it.family.on_controller.is_some()));
        self.delegating = delegating.map(|(index, step)| (index, step.clone())).collect();
        for step in steps {
            let calls_any = step.python || states::holds(step, |it| it.calls_functions);
            if calls_any || states::holds(step, |it| it.family.bears_on_packages) {
                self.packages.insert(step.name.clone());
                self.note_packages(&step.arguments, step.environment());
            }
            for (name, value) in &step.arguments {
                let calls = calls_any || name.as_str().is_some_and(is_guard);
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

    fn supplies(&mut self, needs: &Needs) -> Result<Supplies> {
        let (mut supplies, mut texts) = (Supplies::default(), Vec::new());
        for (name, value) in needs.arguments {
            let Some(name) = name.as_str() else { continue };
            match needs.supply(name) {
                Supply::Nothing | Supply::Engine => {}
                Supply::InlineTemplate => texts.extend(strings(value)),
                Supply::PillarKey => {
                    let delimiter = needs.arguments.text("contents_delimiter").unwrap_or(":");
                    for key in strings(value) {
                        let found = self.pillar()?.traverse(key, delimiter).cloned();
                        supplies.pillar.extend(found.map(|found| (key.to_owned(), found)));
                    }
                }
                _ => supplies.sources.extend(self.sources(needs, name, value)?),
            }
        }
        texts.extend(supplies.pillar.values().flat_map(strings));
        for text in texts.into_iter().filter(|_| needs.engine.is_some()) {
            let content = self.add_template(needs, Origin::Inline(text.into()), needs.name(), None);
            supplies.inline.insert(text.into(), content);
        }
        Ok(supplies)
    }

    /// What one argument names in the tree, by its spelling there.
    fn sources(&mut self, needs: &Needs, argument: &str, value: &Value) -> Result<Vec<(String, TreeSource)>> {
        let (arguments, supply) = (needs.arguments, needs.supply(argument));
        // An address that is no content, as that of a query, is for the host alone to reach.
        if supply != Supply::Anything && (needs.declares(argument) || argument != "name") {
            let verifies =
                arguments.get("verify_ssl").is_none_or(|flag| bool::from_value(flag.clone()) != Ok(false));
            let urls = strings(value).into_iter().filter_map(|text| Url::parse(text.trim(), verifies));
            urls.for_each(|url| self.allow_download(url));
        }
        let mut found = Vec::new();
        for spelled in strings(value) {
            let is_own_template = needs.engine.is_some()
                && supply == Supply::Source
                && matches!(self.context.run.session.reach, Reach::Local);
            if let Some(path) = local_path(spelled).filter(|_| is_own_template) {
                let real = |path: &str| std::fs::canonicalize(path).unwrap_or_else(|_| path.into());
                let content = match real(path) == real(needs.name()) {
                    true => Content::Failed(
                        error!("the template {spelled} would be replaced by its own result")
                            .hint("give another `name` or `source`"),
                    ),
                    false => {
                        self.add_template(needs, Origin::Local(path.into()), needs.name(), Some(spelled))
                    }
                };
                found.push((spelled.to_owned(), TreeSource::File(SourceFile { content, mode: 0 })));
            }
            let Some(url) = SaltUrl::parse(spelled, needs.environment) else { continue };
            let Some(source) = self.source(needs, argument, spelled, &url)? else { continue };
            found.push((spelled.to_owned(), source));
            if supply == Supply::Source || (supply == Supply::Folder && !arguments.flag("merge")) {
                break;
            }
        }
        Ok(found)
    }

    fn source(
        &mut self,
        needs: &Needs,
        argument: &str,
        spelled: &str,
        url: &SaltUrl,
    ) -> Result<Option<TreeSource>> {
        let roots = &self.context.run.tree.states;
        let supply = needs.supply(argument);
        if let Some(file) = roots.find(&url.env, &url.path)? {
            let may_be_template = !matches!(supply, Supply::Checksums | Supply::Anything);
            let templated = may_be_template.then_some((needs.name(), spelled));
            return Ok(Some(TreeSource::File(self.file(needs, file, templated))));
        }
        // A slip must not have a whole directory hashed.
        if supply != Supply::Folder && needs.declares(argument) {
            return Ok(None);
        }
        let folder = url.path.trim_matches('/');
        let prefix = if folder.is_empty() { String::new() } else { format!("{folder}/") };
        let listing = roots.list(&url.env, &prefix)?;
        let below =
            |path: &String| path.strip_prefix(&prefix).filter(|rest| !rest.is_empty()).map(String::from);

        let mut entries = BTreeMap::new();
        if needs.arguments.flag("keep_symlinks") {
            let links = listing.links.iter().filter_map(|(path, to)| Some((below(path)?, to)));
            entries.extend(links.map(|(path, to)| (path, SourceEntry::Link(to.clone()))));
        }
        let links: HashSet<String> = entries.keys().cloned().collect();
        let unlinked = |path| below(path).filter(|rest| !is_at_or_below(rest, &links));
        entries.extend(
            listing.directories.iter().filter_map(unlinked).map(|path| (path, SourceEntry::Directory)),
        );
        if needs.engine.is_none() {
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
            let destination = format!("{}/{rest}", needs.name().trim_end_matches('/'));
            let file = self.file(needs, file, Some((&destination, &format!("salt://{path}"))));
            entries.insert(rest, SourceEntry::File(file));
        }
        let exists = !entries.is_empty() || roots.list(&url.env, folder)?.directories.contains(folder);
        let arguments = needs.arguments;
        let makes_folders =
            arguments.flag("include_empty") && !arguments.flag("clean") && !entries.is_empty();
        if let Some(step) = needs.step.filter(|_| needs.declares(argument))
            && exists
            && !makes_folders
            && entries.values().all(|entry| *entry == SourceEntry::Directory)
        {
            let doubt = error!("the source {spelled} of '{}' holds no file", step.id).hint(
                "look for a build or a submodule that is missing; for an empty folder, use file.directory",
            );
            self.doubts.push((needs.index, doubt.clone()));
            return Err(doubt);
        }
        Ok(exists.then_some(TreeSource::Directory(entries)))
    }

    /// `templated` gives the destination and the URL, where `template` would apply to this file.
    fn file(&mut self, needs: &Needs, file: Arc<TreeFile>, templated: Option<(&str, &str)>) -> SourceFile {
        let mode = file.mode();
        let content = match templated.filter(|_| needs.engine.is_some() && !file.is_binary()) {
            Some((destination, url)) => self.add_template(needs, Origin::File(file), destination, Some(url)),
            None => file.blob().map_or_else(Content::Failed, |blob| {
                locked(&self.blobs).insert(blob, Stored::File(file));
                Content::Plain(blob)
            }),
        };
        SourceFile { content, mode }
    }
}

fn is_at_or_below(path: &str, tops: &HashSet<String>) -> bool {
    tops.contains(path) || path.match_indices('/').any(|(end, _)| tops.contains(&path[..end]))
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
