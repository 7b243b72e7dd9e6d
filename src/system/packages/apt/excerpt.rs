//! A copy of apt's index that has only the packages which this run's states can come to.
//!
//! apt spends most of a small transaction on the tens of thousands of packages that have nothing to do with it.
//! The copy has the same names and `Release` files, so sources, pins and signatures count as they always do.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{BufReader, Write};
use std::sync::Arc;
use std::time::SystemTime;

use camino::{Utf8Path, Utf8PathBuf};
use tempfile::TempDir;

use super::downloads::Downloads;
use super::graph::Graph;
use super::lists::Catalogue;
use crate::error::{OrFail, Result, error};
use crate::sync::locked;
use crate::system::Reader;
use crate::system::files::Permissions;
use crate::system::packages::{Inventory, Presence};
use crate::system::process::Command;

pub(in crate::system::packages) struct Excerpt {
    /// First, since it must stop before the folder goes.
    pub(super) downloads: Downloads,
    pub(super) graph: Graph,
    pub(super) folder: Utf8PathBuf,
    pub(super) origin: Origin,
    wanted: HashSet<String>,
    installed: Vec<String>,
    _scratch: TempDir,
}

/// What an excerpt was made from.
#[derive(PartialEq)]
pub(super) struct Origin {
    pub archives: Utf8PathBuf,
    pub dpkg: String,
    keeps_cache: bool,
    lists: Vec<(Utf8PathBuf, u64, [Option<SystemTime>; 2])>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    /// With its own cache, apt answers sooner than an excerpt is made.
    Question,
    Install,
}

impl Origin {
    /// `None` if apt is set up to follow links that an excerpt does not.
    fn of(host: &Reader) -> Option<Self> {
        let asked = "lists Dir::State::lists/d archives Dir::Cache::archives/d dpkg Dir::Bin::dpkg \
                     cache Dir::Cache::pkgcache suggests APT::Install-Suggests/b solver APT::Solver";
        let output = host.query(&Command::new("apt-config").arg("shell").args(asked.split(' '))).ok()?;
        let words = shlex::split(&output.stdout)?;
        let get = |name: &str| words.iter().find_map(|word| word.strip_prefix(name)?.strip_prefix('='));
        let is_internal = matches!(get("solver"), None | Some("" | "internal" | "3.0"));
        let mut lists = Vec::new();
        for entry in Utf8Path::new(get("lists")?).read_dir_utf8().ok()? {
            let path = entry.ok()?.into_path();
            if is_release(&path) || plain_name(&path).is_some() {
                let found = path.metadata().ok()?;
                lists.push((path, found.len(), [found.modified().ok(), found.created().ok()]));
            }
        }
        (get("suggests") != Some("true") && is_internal).then_some(Self {
            archives: get("archives")?.into(),
            dpkg: get("dpkg")?.into(),
            keeps_cache: get("cache").is_some_and(|file| !file.is_empty()),
            lists,
        })
    }
}

fn is_release(list: &Utf8Path) -> bool {
    list.as_str().ends_with("Release") || list.as_str().ends_with("Release.gpg")
}

/// The name of a list of packages once it is unpacked.
fn plain_name(list: &Utf8Path) -> Option<&str> {
    [list.file_name(), list.file_stem()]
        .into_iter()
        .flatten()
        .find(|name| name.ends_with("_Packages"))
        .filter(|_| list.extension() != Some("diff_Index"))
}

impl Excerpt {
    /// The excerpt that serves for `names`. Without one, apt reads its whole index.
    pub(super) fn covering(host: &Reader, names: &[&str], purpose: Purpose) -> Option<Arc<Self>> {
        let mut outlook = locked(&host.package_outlook.0);
        if outlook.is_hopeless
            || !names.iter().all(|name| outlook.names.contains(*name) && !name.contains(':'))
        {
            return None;
        }
        let (origin, inventory) = (Origin::of(host)?, host.packages().ok()?);
        let holds = |excerpt: &Arc<Self>| {
            excerpt.origin == origin
                && names.iter().all(|name| excerpt.wanted.contains(*name))
                && excerpt.installed.iter().all(|name| inventory.version(name).is_some())
        };
        outlook.excerpt = outlook.excerpt.take().filter(holds);
        if outlook.excerpt.is_none() && (purpose == Purpose::Install || !origin.keeps_cache) {
            outlook.excerpt = Self::make(host, origin, outlook.names.clone(), &inventory).ok().map(Arc::new);
            outlook.is_hopeless = outlook.excerpt.is_none();
        }
        outlook.excerpt.clone()
    }

    fn make(host: &Reader, origin: Origin, wanted: HashSet<String>, inventory: &Inventory) -> Result<Self> {
        let failed = || "cannot copy from apt's index";
        // Beside apt's own downloads, so that ours can be linked there.
        let scratch =
            host.scratch_directory_in(origin.archives.parent().unwrap_or(&origin.archives).as_ref())?;
        host.lend_scratch(scratch.path(), Permissions::mode(0o755))?;
        let folder = Utf8Path::from_path(scratch.path()).ok_or_else(|| error!("{}", failed()))?.to_owned();
        let lists = folder.join("lists");
        fs::create_dir_all(lists.join("partial")).or_fail(failed)?;
        let (mut catalogue, mut wholes, mut copies) = (Catalogue::default(), Vec::new(), Vec::new());
        for (list, ..) in &origin.lists {
            let Some(name) = plain_name(list) else {
                fs::copy(list, lists.join(list.file_name().unwrap_or_default())).or_fail(failed)?;
                continue;
            };
            let whole = unpacked(host, list, &folder.join("whole"))?;
            catalogue.add(wholes.len(), BufReader::with_capacity(1 << 16, &whole)).or_fail(failed)?;
            wholes.push(whole);
            copies.push(File::create_new(lists.join(name)).or_fail(failed)?);
        }
        let (graph, stanzas) =
            Graph::of(&wanted, inventory, catalogue, &mut |spot| spot.read(&mut wholes[spot.list]))
                .or_fail(failed)?;
        for (spot, stanza) in stanzas {
            copies[spot.list].write_all(&[stanza.trim_ascii_end(), b"\n\n"].concat()).or_fail(failed)?;
        }
        let installed =
            inventory.with_presence(Presence::Installed).map(|(name, _)| name.to_owned()).collect();
        Ok(Self {
            downloads: Downloads::default(),
            graph,
            folder,
            origin,
            wanted,
            installed,
            _scratch: scratch,
        })
    }

    /// Has apt read the excerpt, and leave its cache of the whole index alone.
    pub(super) fn reading(&self, apt: Command) -> Command {
        let lists = format!("Dir::State::lists={}/lists", self.folder);
        apt.args(["-o", &lists, "-o", "Dir::Cache::pkgcache=", "-o", "Dir::Cache::srcpkgcache="])
    }
}

/// apt's own helper knows every way in which it stores a list.
fn unpacked(host: &Reader, list: &Utf8Path, scratch: &Utf8Path) -> Result<File> {
    let failed = || format!("cannot read {list}");
    if list.as_str().ends_with("_Packages") {
        return File::open(list).or_fail(failed);
    }
    let line = r#"exec /usr/lib/apt/apt-helper cat-file "$1" >"$2""#;
    host.query(&Command::new("sh").args(["-c", line, "sh", list.as_str(), scratch.as_str()]))?.checked()?;
    File::open(scratch).and_then(|file| fs::remove_file(scratch).map(|()| file)).or_fail(failed)
}
