//! The kinds of roster, and the file that each one reads.

use camino::{Utf8Path, Utf8PathBuf};

use super::{Roster, Target, ansible, flat, openssh, openstack, scan, script, terraform};
use crate::error::{Result, error};
use crate::render::{self, LoadedTree};
use crate::tree::{Config, expand_home};

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Flat,
    Dir,
    Ansible,
    Script,
    Terraform,
    OpenStack,
    SshConfig,
    KnownHosts,
    Scan,
}

const KINDS: [(&str, Kind); 9] = [
    ("flat", Kind::Flat),
    ("dir", Kind::Dir),
    ("ansible", Kind::Ansible),
    ("script", Kind::Script),
    ("terraform", Kind::Terraform),
    ("openstack", Kind::OpenStack),
    ("sshconfig", Kind::SshConfig),
    ("sshknownhosts", Kind::KnownHosts),
    ("scan", Kind::Scan),
];

pub(super) struct Source {
    kind: Kind,
    /// `None` stands for the kind's usual place.
    path: Option<Utf8PathBuf>,
}

impl Source {
    /// Those that `roster` names. If it `may_be_absent`, a default roster that does not exist is left out.
    pub fn all(config: &Config, may_be_absent: bool) -> Result<Vec<Self>> {
        let named: Vec<String> = config.setting("roster")?;
        let words = named.iter().flat_map(|list| list.split(',')).map(str::trim);
        let sources: Result<Vec<_>> = words.filter(|word| !word.is_empty()).map(Self::parse).collect();
        let mut sources = sources.map_err(|error| config.blame("roster", error))?;
        let file = path_setting(config, "roster_file")?;
        if sources.is_empty() {
            if may_be_absent && file.is_none() && !usual_file(config).exists() {
                return Ok(sources);
            }
            sources.push(Self { kind: Kind::Flat, path: None });
        }
        // As in Salt, a configured `roster_file` is not meant for the kinds that have a setting of their own.
        let is_configured = config.place("roster_file").is_some();
        let takes_it = |source: &&mut Self| match source.kind {
            _ if source.path.is_some() => false,
            Kind::Flat | Kind::Ansible | Kind::Script | Kind::Terraform => true,
            Kind::Dir | Kind::OpenStack | Kind::SshConfig | Kind::KnownHosts => !is_configured,
            Kind::Scan => false,
        };
        if let Some(source) = sources.iter_mut().find(takes_it) {
            source.path = file;
        }
        Ok(sources)
    }

    /// `KIND` or `KIND=PATH`.
    fn parse(word: &str) -> Result<Self> {
        let (name, path) = word.split_once('=').map_or((word, None), |(name, path)| (name, Some(path)));
        let names = KINDS.map(|(name, _)| name);
        let (_, kind) = KINDS.into_iter().find(|(known, _)| *known == name).ok_or_else(|| {
            error!("brine has no roster of the kind '{name}'")
                .suggest(name, names)
                .hint(format!("use one of {}; name a file with --roster-file", names.join(", ")))
        })?;
        Ok(Self { kind, path: path.map(|path| expand_home(path.into())) })
    }

    pub fn is_handwritten(&self) -> bool {
        matches!(self.kind, Kind::Flat | Kind::Dir)
    }

    pub fn flat_file(&self, config: &Config) -> Option<Utf8PathBuf> {
        (self.kind == Kind::Flat).then(|| self.path.clone().unwrap_or_else(|| usual_file(config)))
    }

    pub fn read(
        &self,
        tree: &LoadedTree,
        controller: &dyn render::Host,
        target: Option<&mut Target>,
    ) -> Result<Roster> {
        let config = &tree.config;
        let named =
            |setting| self.path.clone().map_or_else(|| path_setting(config, setting), |path| Ok(Some(path)));
        let file = || existing(self.path.clone().unwrap_or_else(|| usual_file(config)));
        match self.kind {
            Kind::Flat => flat::read(tree, controller, &file()?),
            Kind::Dir => {
                let folder = named("roster_dir")?.unwrap_or_else(|| config.dir().join("roster.d"));
                flat::read_folder(tree, controller, &existing(folder)?)
            }
            Kind::Ansible => ansible::read(&file()?),
            Kind::Script => script::read(&file()?),
            Kind::Terraform => terraform::read(config, &existing(self.path.clone().unwrap_or(".".into()))?),
            Kind::OpenStack => openstack::read(config, self.path.as_deref()),
            Kind::SshConfig => {
                let file = named("ssh_config_file")?.unwrap_or_else(|| expand_home("~/.ssh/config".into()));
                openssh::configured(&existing(file)?)
            }
            Kind::KnownHosts => {
                let usual = || expand_home("~/.ssh/known_hosts".into());
                openssh::known(&existing(named("ssh_known_hosts_file")?.unwrap_or_else(usual))?)
            }
            Kind::Scan => scan::read(config, target),
        }
    }
}

fn usual_file(config: &Config) -> Utf8PathBuf {
    config.dir().join("roster")
}

fn path_setting(config: &Config, key: &str) -> Result<Option<Utf8PathBuf>> {
    Ok(config.setting::<Option<Utf8PathBuf>>(key)?.map(|path| expand_home(&path)))
}

fn existing(path: Utf8PathBuf) -> Result<Utf8PathBuf> {
    if !path.exists() {
        return Err(error!("there is no roster at {path}")
            .hint("list your hosts in that file, name another with --roster-file or -c, or use --host"));
    }
    Ok(path)
}

/// What a folder holds, by name, without hidden files and what editors and merges leave behind.
pub(super) fn contents(folder: &Utf8Path) -> Result<Vec<Utf8PathBuf>> {
    let mut paths =
        crate::tree::expand_glob(&Utf8Path::new(&glob::Pattern::escape(folder.as_str())).join("*"))?;
    paths.retain(|path| !["~", ".orig", ".bak", ".swp"].iter().any(|end| path.as_str().ends_with(end)));
    Ok(paths)
}
