//! A local copy of a remote repository, through the `git` program.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};

use camino::{Utf8Path, Utf8PathBuf};
use sha2::{Digest, Sha256};

use crate::error::{OrFail, Result, error};
use crate::memo::Memo;
use crate::sync::locked;
use crate::system::network::without_secrets;
use crate::tree::Config;

/// Checks files out exactly as they were committed, whatever `.gitattributes` says.
const VERBATIM: &str = "* -text -filter -ident -working-tree-encoding\n";

/// Variables that a git hook inherits, and that would point `git` at the wrong repository.
const INHERITED: &[&str] =
    &["GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR", "GIT_QUARANTINE_PATH"];

/// Where a repository is, and the git settings that reach it.
pub(super) struct Address {
    pub url: String,
    pub settings: Vec<(&'static str, String)>,
}

/// The repositories of one run, each fetched once.
#[derive(Default)]
pub(in crate::tree) struct Repositories(Memo<String, Result<Arc<Repository>>>);

impl Repositories {
    pub(super) fn open(&self, config: &Config, address: &Address) -> Result<Arc<Repository>> {
        self.0.get(address.url.clone(), || Repository::open(config, address).map(Arc::new))
    }
}

pub(super) struct Repository {
    /// Its URL, fit for a message.
    pub name: String,
    /// The full name of each branch and tag.
    pub refs: Vec<String>,
    /// Holds `git`, the bare repository, and a folder for each commit that has been used.
    home: Utf8PathBuf,
    /// `git cat-file`, kept running: every tag is an environment, and each is asked for its top file.
    lookup: Mutex<Child>,
}

impl Repository {
    fn open(config: &Config, address: &Address) -> Result<Self> {
        let name = without_secrets(&address.url);
        let local = Utf8Path::new(&address.url).canonicalize_utf8();
        let url = local.as_ref().map_or(address.url.as_str(), |path| path.as_str());
        let home = config.cache_dir()?.join("git").join(hex::encode(&Sha256::digest(url)[..16]));
        if !config.setting::<bool>("offline")? {
            fetch(&home, url, &address.settings).map_err(|error| {
                error
                    .during(format_args!("cannot fetch {name}"))
                    .hint("check the URL and the login; --offline uses the last copy")
            })?;
        } else if !home.join("fetched").exists() {
            return Err(error!("{name} has never been fetched").hint("run once without --offline"));
        }
        let refs = run(git(&home).args(["for-each-ref", "--format=%(refname)"]))?
            .lines()
            .map(String::from)
            .collect();
        let mut lookup = git(&home);
        lookup.args(["cat-file", "--batch-check=%(objectname)"]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let lookup = Mutex::new(lookup.stderr(Stdio::null()).spawn().or_fail(|| "cannot run git")?);
        Ok(Self { name, refs, home, lookup })
    }

    /// The id of the object that a name such as `refs/tags/v1^{commit}` stands for.
    pub fn object(&self, name: &str) -> Result<Option<String>> {
        if name.contains(['\n', '\r', '\0']) {
            return Ok(None);
        }
        let lookup = &mut *locked(&self.lookup);
        let mut answer = String::new();
        if let Some((input, output)) = lookup.stdin.as_mut().zip(lookup.stdout.as_mut()) {
            let asked = input.write_all(format!("{name}\n").as_bytes());
            asked
                .and_then(|()| BufReader::new(output).read_line(&mut answer))
                .or_fail(|| "cannot ask git")?;
        }
        match answer.trim_end() {
            "" => {
                Err(error!("git cannot read the copy of {}", self.name).hint(format!("delete {}", self.home)))
            }
            id => Ok(id.bytes().all(|byte| byte.is_ascii_hexdigit()).then(|| id.to_owned())),
        }
    }
}

impl Drop for Repository {
    fn drop(&mut self) {
        // Waiting closes its input, which ends it.
        let _ = locked(&self.lookup).wait();
    }
}

/// One commit of a repository, written to disk when a file of it is first wanted.
#[derive(Clone)]
pub(in crate::tree) struct Checkout {
    pub(super) repository: Arc<Repository>,
    pub commit: String,
    /// The folder of the repository that is served: empty, or a path that ends in `/`.
    pub(super) root: String,
}

impl Checkout {
    /// Where the whole commit goes. Links may not lead out of it.
    pub fn top(&self) -> Utf8PathBuf {
        self.repository.home.join(&self.commit)
    }

    pub fn describe(&self) -> String {
        format!("{} at {:.10}", self.repository.name, self.commit)
    }

    /// Writes the commit out unless it cannot have `path`, and says whether it is there.
    pub fn prepare(&self, path: &str) -> Result<bool> {
        let (top, home) = (self.top(), &self.repository.home);
        if top.is_dir() {
            return Ok(true);
        }
        let first = path.split('/').next().unwrap_or_default();
        if self.repository.object(&format!("{}:{}{first}", self.commit, self.root))?.is_none() {
            return Ok(false);
        }
        let doing = || format!("cannot check out {}", self.describe());
        let scratch = tempfile::tempdir_in(home).or_fail(doing)?;
        let files = scratch.path().join("files");
        std::fs::create_dir(&files).or_fail(doing)?;
        let mut command = git(home);
        command
            .current_dir(&files)
            .env("GIT_WORK_TREE", &files)
            .env("GIT_INDEX_FILE", scratch.path().join("index"));
        run(command.args(["read-tree", "--reset", "-u", &self.commit]))
            .map_err(|error| error.during(doing()))?;
        // Another run may have got there first, with the same files.
        std::fs::rename(files, &top)
            .or_else(|cause| if top.is_dir() { Ok(()) } else { Err(cause) })
            .or_fail(doing)?;
        Ok(true)
    }
}

fn fetch(home: &Utf8Path, url: &str, settings: &[(&'static str, String)]) -> Result<()> {
    let doing = || format!("cannot write to {home}");
    let mut private = std::fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut private, 0o700);
    private.recursive(true).create(home.join("git/info")).or_fail(doing)?;
    let lock = std::fs::File::create(home.join("lock")).or_fail(doing)?;
    lock.lock().or_fail(doing)?;
    if !home.join("fetched").exists() {
        run(git(home).args(["init", "--quiet", "--bare", "--template="]))?;
        std::fs::write(home.join("git/info/attributes"), VERBATIM).or_fail(doing)?;
    }
    let fixed = [
        ("remote.origin.url", url),
        ("gc.autoDetach", "false"),
        ("http.lowSpeedLimit", "1"),
        ("http.lowSpeedTime", "60"),
    ];
    let mut command = git(home);
    // In the environment, where other users cannot read them, and after any that the caller has set there.
    let mut count = std::env::var("GIT_CONFIG_COUNT")
        .ok()
        .and_then(|count| count.parse::<u16>().ok())
        .map_or(0, u32::from);
    for (key, value) in fixed.into_iter().chain(settings.iter().map(|(key, value)| (*key, value.as_str()))) {
        command.env(format!("GIT_CONFIG_KEY_{count}"), key).env(format!("GIT_CONFIG_VALUE_{count}"), value);
        count += 1;
    }
    command.env("GIT_CONFIG_COUNT", count.to_string()).env("GIT_TERMINAL_PROMPT", "0");
    command.args(["fetch", "--quiet", "--prune", "--no-write-fetch-head", "origin"]);
    run(command.args(["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"]))?;
    std::fs::write(home.join("fetched"), "").or_fail(doing)
}

fn git(home: &Utf8Path) -> Command {
    let mut command = Command::new("git");
    for name in INHERITED {
        command.env_remove(name);
    }
    command.env("GIT_DIR", home.join("git"));
    command
}

fn run(command: &mut Command) -> Result<String> {
    let output = command
        .output()
        .or_fail(|| "cannot run git")
        .map_err(|error| error.hint("install git 2.31 or later"))?;
    if !output.status.success() {
        let said = String::from_utf8_lossy(&output.stderr);
        let words: Vec<_> =
            said.lines().take(2).flat_map(str::split_whitespace).map(without_secrets).collect();
        return Err(error!("git failed: {}", words.join(" ")));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
