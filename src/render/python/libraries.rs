//! The folders of `python_libraries`, from which a tree borrows what brine lacks.

use std::io::{Cursor, Write};
use std::sync::Arc;

use camino::{Utf8Path, Utf8PathBuf};
use sha2::{Digest, Sha256};
use zip::write::SimpleFileOptions;

use super::sources::virtual_names;
use crate::error::{OrFail, Result, error};
use crate::memo::Memo;
use crate::tree::{self, Config};

const SETTING: &str = "python_libraries";
const COMPILED: [&str; 4] = ["so", "pyd", "dll", "dylib"];

#[derive(Default)]
pub(crate) struct Libraries {
    folders: Vec<Utf8PathBuf>,
    /// By kind, such as `states`.
    modules: Memo<String, Result<Arc<Vec<Module>>>>,
    packages: Memo<String, Result<Option<Arc<Package>>>>,
    archives: Memo<String, Result<Arc<Vec<u8>>>>,
}

impl std::fmt::Debug for Libraries {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.folders.fmt(out)
    }
}

struct Module {
    /// As Python imports it.
    path: String,
    /// What it may be called by: its file's name, and what its `__virtual__` may return.
    names: Vec<String>,
    /// The words that its unindented lines start with, and the names of its functions.
    members: Vec<String>,
}

/// What one name imports, without its compiled parts.
pub(crate) struct Package {
    pub digest: String,
    pub has_compiled_parts: bool,
    files: Vec<(String, Utf8PathBuf)>,
}

impl Libraries {
    pub fn new(config: &Config) -> Result<Self> {
        let folders: Vec<Utf8PathBuf> = config.setting(SETTING)?;
        if let Some(folder) = folders.iter().find(|folder| !folder.is_dir()) {
            return Err(
                config.blame(SETTING, error!("{folder} is no folder").hint("name a site-packages folder"))
            );
        }
        Ok(Self { folders, ..Self::default() })
    }

    pub fn is_on(&self) -> bool {
        !self.folders.is_empty()
    }

    /// The modules of Salt and its extensions that may give `function`, judged without running them. An earlier
    /// folder comes first.
    pub fn candidates(&self, kind: &str, function: &str) -> Result<Vec<String>> {
        let (name, member) = function.split_once('.').unwrap_or((function, ""));
        if !self.is_on()
            || !["states", "modules", "pillar", "renderers", "utils", "serializers", "runners"]
                .contains(&kind)
        {
            return Ok(Vec::new());
        }
        let modules = self.modules.get(kind.to_owned(), || self.index(kind).map(Arc::new))?;
        let gives = |module: &&Module| {
            module.names.iter().any(|own| own == name)
                && module.members.iter().any(|own| own.trim_end_matches('_') == member)
        };
        Ok(modules.iter().filter(gives).map(|module| module.path.clone()).collect())
    }

    /// The states that the modules may have, by their full names.
    pub fn states(&self) -> Result<Vec<String>> {
        let modules = self.modules.get("states".into(), || self.index("states").map(Arc::new))?;
        let is_name = |name: &&String| {
            name.starts_with(|first: char| first.is_ascii_lowercase())
                && name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_')
        };
        let pairs = modules.iter().flat_map(|module| {
            let names = module.names.iter().filter(is_name);
            names.flat_map(|name| {
                module.members.iter().filter(is_name).map(move |member| format!("{name}.{member}"))
            })
        });
        Ok(pairs.collect())
    }

    fn index(&self, kind: &str) -> Result<Vec<Module>> {
        let mut modules = Vec::new();
        for (folder, place) in
            self.folders.iter().flat_map(|folder| ["saltext/*", "salt"].map(|place| (folder, place)))
        {
            let pattern = Utf8PathBuf::from(glob::Pattern::escape(folder.as_str()))
                .join(format!("{place}/{kind}/*.py"));
            for file in tree::expand_glob(&pattern)? {
                let text = String::from_utf8_lossy(&tree::read_bytes(&file)?).into_owned();
                let inside = Vec::from_iter(file.iter().rev().take(place.split('/').count() + 2));
                let path = Vec::from_iter(inside.into_iter().rev()).join(".");
                let is_word = |letter: char| letter.is_alphanumeric() || letter == '_';
                let members = text
                    .lines()
                    .filter_map(|line| line.trim_start_matches("def ").split(|it| !is_word(it)).next());
                let aliases = text
                    .split("__func_alias__ = {")
                    .skip(1)
                    .take(1)
                    .filter_map(|rest| rest.split('}').next());
                let members = members.chain(aliases.flat_map(|aliases| aliases.split('"')));
                modules.push(Module {
                    path: path.strip_suffix(".py").unwrap_or(&path).to_owned(),
                    names: file
                        .file_stem()
                        .into_iter()
                        .chain(virtual_names(&text))
                        .map(String::from)
                        .collect(),
                    members: members.filter(|word| !word.is_empty()).map(String::from).collect(),
                });
            }
        }
        Ok(modules)
    }

    /// `None` if no folder has it.
    pub fn package(&self, name: &str) -> Result<Option<Arc<Package>>> {
        let is_name =
            !name.is_empty() && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
        let holds =
            |folder: &&Utf8PathBuf| folder.join(name).is_dir() || folder.join(format!("{name}.py")).is_file();
        if !is_name || !self.folders.iter().any(|folder| holds(&folder)) {
            return Ok(None);
        }
        self.packages.get(name.to_owned(), || {
            let (mut files, mut digest) = (Vec::new(), Sha256::new());
            // Every extension adds to this one.
            for folder in
                self.folders.iter().filter(holds).take(if name == "saltext" { usize::MAX } else { 1 })
            {
                files.extend(files_of(folder, name)?);
            }
            // Of two with one name, the first stays.
            files.sort_by(|one, other| one.0.cmp(&other.0));
            files.dedup_by(|one, other| one.0 == other.0);
            let compiled =
                files.extract_if(.., |(_, file)| file.extension().is_some_and(|end| COMPILED.contains(&end)));
            let has_compiled_parts = compiled.count() > 0;
            for (inside, file) in &files {
                let content = tree::read_bytes(file)?;
                digest.update(format!("{inside}\0{}\0", content.len()));
                digest.update(content);
            }
            Ok(Some(Arc::new(Package { digest: hex::encode(digest.finalize()), has_compiled_parts, files })))
        })
    }

    /// As a zip archive.
    pub fn archive(&self, package: &Package) -> Result<Arc<Vec<u8>>> {
        self.archives.get(package.digest.clone(), || {
            let (mut archive, failed) =
                (zip::ZipWriter::new(Cursor::new(Vec::new())), || "cannot pack a Python library");
            for (inside, file) in &package.files {
                archive.start_file(inside, SimpleFileOptions::default()).or_fail(failed)?;
                archive.write_all(&tree::read_bytes(file)?).or_fail(failed)?;
            }
            Ok(Arc::new(archive.finish().or_fail(failed)?.into_inner()))
        })
    }
}

fn files_of(folder: &Utf8Path, name: &str) -> Result<Vec<(String, Utf8PathBuf)>> {
    let top = Some(folder.join(name))
        .filter(|top| top.is_dir())
        .unwrap_or_else(|| folder.join(format!("{name}.py")));
    let mut files = Vec::new();
    for entry in
        walkdir::WalkDir::new(&top).into_iter().filter_entry(|entry| entry.file_name() != "__pycache__")
    {
        let file = Utf8PathBuf::from_path_buf(entry.or_fail(|| format!("cannot read {top}"))?.into_path());
        if let Some(file) = file.ok().filter(|file| file.is_file()) {
            files.push((Vec::from_iter(file.strip_prefix(folder).unwrap_or(&file)).join("/"), file));
        }
    }
    Ok(files)
}
