//! Python's packages, through the pip of an interpreter or a virtual environment.

use std::io::Write;

pub(crate) use super::requirement::{Requirement, normal};
use camino::{Utf8Path, Utf8PathBuf};
use indexmap::{IndexMap, IndexSet};
use tempfile::NamedTempFile;

use super::requirement;
use crate::error::{OrFail, Result, error};
use crate::system::Reader;
use crate::system::packages::dpkg::field;
use crate::system::process::Command;
use crate::value::{Value, json};

/// An installed package.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Distribution {
    /// In its normal form.
    pub name: String,
    pub version: String,
    pub editable: bool,
    /// The address or path that it came from, unless that was an index.
    pub origin: Option<String>,
    pub revision: Option<String>,
    commit: Option<String>,
}

impl Distribution {
    /// `NAME==VERSION`
    pub fn pinned(&self) -> String {
        format!("{}=={}", self.name, self.version)
    }

    /// Reads `NAME.dist-info`, or what setuptools has in its place.
    fn read(host: &Reader, folder: &Utf8Path, name: &str) -> Option<Self> {
        let (about, is_wheel) = (folder.join(name), name.ends_with(".dist-info"));
        if !(is_wheel || name.ends_with(".egg-info") || name == "EGG-INFO") {
            return None;
        }
        let file = |name| host.read_text(about.join(name)).ok().flatten();
        let headers =
            file("METADATA").or_else(|| file("PKG-INFO")).or_else(|| host.read_text(&about).ok()?)?;
        // PEP 610
        let record = file("direct_url.json").and_then(|text| json::loads(&text).ok()).unwrap_or_default();
        let checkout = record.get("vcs_info").cloned().unwrap_or_default();
        // setuptools puts a project's own folder on the path.
        let is_project = name.ends_with(".egg-info") && !folder.as_str().ends_with("-packages");
        let project = is_project.then(|| folder.as_str().trim_end_matches("/src").to_owned());
        Some(Self {
            name: normal(field(&headers, "Name")),
            version: field(&headers, "Version").into(),
            editable: is_project
                || record
                    .get("dir_info")
                    .and_then(|about| about.get("editable"))
                    .is_some_and(Value::is_truthy),
            origin: project.or_else(|| Some(requirement::address(&text(&record, "url")?).0)),
            revision: text(&checkout, "requested_revision"),
            commit: text(&checkout, "commit_id"),
        })
    }
}

/// One pip, and whom it runs as.
#[derive(Clone)]
pub(crate) struct Pip {
    command: Command,
    /// Its interpreter, if that is known.
    python: Option<Command>,
    user: Option<String>,
}

/// The interpreter of a virtual environment.
pub(crate) fn python_in(host: &Reader, folder: &Utf8Path) -> Option<Utf8PathBuf> {
    let places = ["bin/python", "bin/python3", "Scripts/python.exe", "python", "python.exe"];
    places.into_iter().map(|place| folder.join(place)).find(|python| host.is_file(python))
}

pub(crate) fn system_python(host: &Reader) -> Option<Utf8PathBuf> {
    // On Windows `python3` is an advertisement for the Store.
    let names = if cfg!(windows) { ["python", "py"] } else { ["python3", "python"] };
    names.into_iter().find_map(|name| host.which(name))
}

fn text(value: &Value, key: &str) -> Option<String> {
    value.get(key)?.as_str().map(String::from)
}

/// Older pips print notices around the list.
fn listing(output: &str) -> Result<Vec<Value>> {
    let list = json::loads(output.lines().find(|line| line.starts_with('[')).unwrap_or("[]"));
    Ok(list.map_err(|cause| cause.during("pip's list"))?.one_or_many().to_vec())
}

impl Pip {
    /// `bin_env` is a virtual environment, an interpreter or a pip; by default the system's Python.
    pub fn find(host: &Reader, bin_env: Option<&str>, user: Option<&str>) -> Result<Self> {
        let program = match bin_env {
            None => system_python(host),
            Some(folder) if host.is_directory(Utf8Path::new(folder)) => python_in(host, folder.into()),
            Some(program) => host.which(program),
        };
        let program = program.ok_or_else(|| match bin_env {
            None => error!("this host has no Python").hint("install python3-pip"),
            Some(given) => error!("there is no Python or pip at {given}").hint("check `bin_env`"),
        })?;
        let is_python = program.file_name().is_some_and(|name| name.starts_with("py"));
        let command = Command::new(&program)
            .envs([
                ("PIP_NO_INPUT", "1"),
                ("PIP_DISABLE_PIP_VERSION_CHECK", "1"),
                ("GIT_TERMINAL_PROMPT", "0"),
            ])
            // Packages are built from files with names and text that are not ASCII.
            .env("LC_ALL", "C.UTF-8")
            .maybe(user, Command::user);
        let python = is_python.then(|| command.clone());
        Ok(Self {
            command: command.args(if is_python { &["-m", "pip"][..] } else { &[] }),
            python,
            user: user.map(String::from),
        })
    }

    pub fn with(self, step: impl Fn(Command) -> Command) -> Self {
        Self { command: step(self.command), python: self.python.map(step), ..self }
    }

    pub fn verb(&self, verb: &str) -> Command {
        self.command.clone().arg(verb)
    }

    /// The output of a verb that changes nothing.
    pub fn ask(&self, host: &Reader, words: &[&str]) -> Result<String> {
        let output = host.query(&self.command.clone().env("PYTHONDONTWRITEBYTECODE", "1").args(words))?;
        Ok(output.checked().map_err(|cause| cause.hint("see that this Python has pip"))?.stdout)
    }

    /// The folders that packages are imported from. Python says so ten times sooner than pip.
    fn folders(&self, host: &Reader) -> Result<Vec<String>> {
        let Some(python) = &self.python else {
            let listed = listing(&self.ask(host, &["list", "--format=json", "--verbose"])?)?;
            let folders: IndexSet<_> = listed.iter().filter_map(|item| text(item, "location")).collect();
            return Ok(folders.into_iter().collect());
        };
        let asked = python.clone().args(["-B", "-c", "import json, sys; print(json.dumps(sys.path))"]);
        let folders = listing(&host.query_once(&asked)?.stdout)?;
        Ok(folders.iter().map(Value::to_string).filter(|folder| !folder.is_empty()).collect())
    }

    /// What is installed, or what is in the folder `target`. A package hides those of its name in later folders.
    pub fn installed(&self, host: &Reader, target: Option<&str>) -> Result<Vec<Distribution>> {
        let mut installed = IndexMap::new();
        for folder in target.map_or_else(|| self.folders(host), |target| Ok(vec![target.into()]))? {
            let folder = Utf8Path::new(&folder);
            let names = if host.is_directory(folder) { host.list(folder)? } else { Vec::new() };
            for name in names.iter().filter_map(|name| name.to_str()) {
                if let Some(found) = Distribution::read(host, folder, name) {
                    installed.entry(found.name.clone()).or_insert(found);
                }
            }
        }
        Ok(installed.into_values().collect())
    }

    /// Each package that has a later version: its name, that version and the kind of its file.
    pub fn outdated(&self, host: &Reader) -> Result<Vec<[String; 3]>> {
        let items = listing(&self.ask(host, &["list", "--outdated", "--format=json"])?)?;
        let keys = ["name", "latest_version", "latest_filetype"];
        Ok(items.iter().map(|item| keys.map(|key| text(item, key).unwrap_or_default())).collect())
    }

    pub fn is_met(
        &self,
        host: &Reader,
        requirement: &Requirement,
        installed: &[Distribution],
    ) -> Option<bool> {
        requirement.is_met(installed, &|folder, revision| {
            let git = Command::new("git").args(["-C", folder, "rev-parse", "HEAD", &format!("{revision}^{{commit}}")]);
            let output = host.query(&git.maybe(self.user.as_deref(), Command::user));
            output.is_ok_and(|output| matches!(output.stdout.lines().collect::<Vec<_>>()[..], [head, wanted] if head == wanted))
        })
    }

    /// The names and versions that `install` would install. `None` with a pip older than 22.2, which cannot say.
    pub fn rehearse(&self, host: &Reader, install: Command) -> Result<Option<Vec<(String, String)>>> {
        let output = host.query(
            &install.args(["--dry-run", "--quiet", "--report=-"]).env("PYTHONDONTWRITEBYTECODE", "1"),
        )?;
        if output.stderr.contains("no such option: --dry-run") {
            return Ok(None);
        }
        let report = output.checked()?.stdout;
        let report = json::loads(&report[report.find('{').unwrap_or(0)..])
            .map_err(|cause| cause.during("pip's report"))?;
        let items = report.get("install").map(Value::one_or_many).unwrap_or_default().iter();
        let named = items.filter_map(|item| item.get("metadata"));
        Ok(Some(
            named
                .filter_map(|about| Some((normal(&text(about, "name")?), text(about, "version")?)))
                .collect(),
        ))
    }

    /// A scratch file that only pip's user can read.
    pub fn hand_over(&self, host: &Reader, content: &[u8]) -> Result<NamedTempFile> {
        let mut file = host.scratch_file(None, ".txt")?;
        file.write_all(content).or_fail(|| "cannot store the requirements")?;
        #[cfg(unix)]
        if let Some(user) = self.user.as_ref().map(|name| host.user(name)).transpose()?.flatten() {
            std::os::unix::fs::fchown(&file, Some(user.uid), None)
                .or_fail(|| "cannot hand the requirements over")?;
        }
        Ok(file)
    }
}

#[cfg(fuzzing)]
pub(crate) fn fuzz(text: &str) {
    Requirement::parse_file(text);
    let (specifier, version) = text.split_once('\n').unwrap_or_default();
    super::version::accepts(specifier, version);
}
