//! `file_tree`: folders as dictionaries and files as their values.

use camino::{Utf8Path, Utf8PathBuf};

use super::{Compiler, Sourced};
use crate::arguments::{Arguments, Call, arguments};
use crate::error::{OrFail, Place, Result, error};
use crate::pattern::wildcard;
use crate::pillar::sourced::Merging;
use crate::render::Renderer;
use crate::tree::{read_bytes, read_text};
use crate::value::{Map, Value, map};

arguments! {
    /// Pillar from `hosts/ID/` and `nodegroups/NAME/`.
    struct FileTree {
        /// A relative one is looked for in each root of the `pillarenv`.
        root_dir: Utf8PathBuf,
        /// Go into links to folders.
        follow_dir_links: bool = false,
        /// Only makes Salt log more.
        _debug: bool = false,
        /// True, or patterns of the files that keep their final newline.
        keep_newline: Value = false,
        /// The renderers for a template that has no `#!` line.
        render_default: Option<String>,
        /// Render each file.
        template: bool = false,
    }
    lacks: renderer_blacklist, renderer_whitelist
}

pub(super) fn read(compiler: &mut Compiler, call: Call, pillar: &Map) -> Result<Sourced> {
    let tree = FileTree::bind(call)?;
    let renderer = compiler.renderer(pillar);
    let mut all = Sourced::default();
    for root in tree.roots(compiler)? {
        let groups = root.join("nodegroups");
        let names = compiler.nodegroups(pillar, |name| groups.join(name).is_dir())?;
        let own = root.join("hosts").join(compiler.host.id());
        for folder in names.iter().map(|name| groups.join(name)).chain([own]) {
            if folder.try_exists().or_fail(|| format!("cannot read {folder}"))? {
                tree.add_folder(&folder, &renderer, &mut all)?;
            }
        }
    }
    Ok(all)
}

impl FileTree {
    fn roots(&self, compiler: &Compiler) -> Result<Vec<Utf8PathBuf>> {
        let mut roots = vec![self.root_dir.clone()];
        if let Some(env) = compiler.pillarenv.as_ref().filter(|_| self.root_dir.is_relative()) {
            roots = compiler.tree.pillar.folders(env).iter().map(|root| root.join(&self.root_dir)).collect();
        } else if self.root_dir.is_relative() {
            return Err(error!("a relative root_dir needs a pillarenv").hint("give the whole path"));
        }
        roots.retain(|root| root.is_dir());
        if roots.is_empty() && self.root_dir.is_absolute() {
            return Err(error!("{} is not a directory", self.root_dir).hint("correct root_dir"));
        }
        Ok(roots)
    }

    fn add_folder(&self, folder: &Utf8Path, renderer: &Renderer, all: &mut Sourced) -> Result<()> {
        let doing = || format!("cannot list {folder}");
        for entry in
            walkdir::WalkDir::new(folder).min_depth(1).follow_links(self.follow_dir_links).sort_by_file_name()
        {
            let location = Utf8PathBuf::try_from(entry.or_fail(doing)?.into_path()).or_fail(doing)?;
            let keys: Vec<_> = location.strip_prefix(folder).or_fail(doing)?.iter().collect();
            let Some((name, parents)) = keys.split_last() else { continue };
            let value = if location.is_dir() {
                Map::new().into()
            } else {
                self.contents(&location, &keys.join("/"), renderer)?
            };
            all.merge(
                Sourced::whole(map! { *name => value }, Place::new(location.as_str(), 0)).under(parents)?,
                Merging::DEEP,
            );
        }
        Ok(())
    }

    fn contents(&self, location: &Utf8Path, path: &str, renderer: &Renderer) -> Result<Value> {
        if !location.is_file() {
            return Err(error!("{location} is not a file").hint("mend or remove it"));
        }
        let keeps_newline = match &self.keep_newline {
            Value::Bool(always) => *always,
            patterns => patterns
                .one_or_many()
                .iter()
                .any(|pattern| wildcard(pattern.to_string().trim_start_matches("./"), path)),
        };
        let mut bytes = if self.template { read_text(location)?.into_bytes() } else { read_bytes(location)? };
        bytes.pop_if(|last| *last == b'\n' && !keeps_newline);
        match String::from_utf8(bytes) {
            Ok(text) if self.template => Ok(renderer
                .text_as_data(&text, location.as_str(), self.render_default.as_deref(), Map::new())?
                .value),
            Ok(text) => Ok(text.into()),
            Err(binary) => Ok(Value::Bytes(binary.into_bytes())),
        }
    }
}
