//! What `pip.installed`, `pip.install` and `virtualenv.managed` share.

use camino::{Utf8Path, Utf8PathBuf};
use tempfile::NamedTempFile;

use super::program::{Distribution, Pip, Requirement};
use crate::arguments::{FromValue, NonEmpty, Sources, arguments};
use crate::contract::{Run, old_and_new};
use crate::creation::Creation;
use crate::error::{Result, error};
use crate::states::cmd::options::Variables;
use crate::states::file::source::Payload;
use crate::system::packages::{explained, flags};
use crate::system::process::Command;
use crate::system::{Reader, Writer};
use crate::value::{Map, Value};

const LARGEST_REQUIREMENTS: u64 = 16 << 20;

/// A list, or text with commas between its items. A comma inside a requirement is not one of those.
#[derive(Default)]
pub(crate) struct Items(pub Vec<String>);

impl FromValue for Items {
    fn from_value(value: Value) -> Result<Self> {
        let mut items: Vec<String> = Vec::new();
        let Value::Str(text) = &value else {
            for item in value.one_or_many().iter().filter(|item| item.is_truthy()) {
                match item.as_map() {
                    Some(pairs) => {
                        items.extend(pairs.iter().map(|(name, specifier)| format!("{name} {specifier}")))
                    }
                    None => items.push(String::from_value(item.clone())?),
                }
            }
            return Ok(Self(items));
        };
        for part in text.split(',').map(str::trim).filter(|part| !part.is_empty()) {
            let is_open = |last: &str| last.matches('[').count() > last.matches(']').count();
            match items.last_mut() {
                Some(last) if part.starts_with(['<', '>', '=', '!', '~']) || is_open(last) => {
                    *last += &format!(",{part}")
                }
                _ => items.push(part.into()),
            }
        }
        Ok(Self(items))
    }

    fn when_missing() -> Option<Self> {
        Some(Self::default())
    }
}

arguments! {
    /// Ensures that Python packages are installed, in one run of pip.
    pub(crate) struct Installation {
        /// A requirement such as `Django>=4.2,<5`, an address or a path, unless something else is listed.
        name: Items,
        /// Several requirements.
        pkgs: Items,
        /// Files of requirements, each as the `source` of a file.
        requirements: Sources<Items>,
        /// Projects to install in editable mode, as paths or as addresses with `#egg=NAME`.
        editable: Items,
        /// A virtual environment, an interpreter or a pip; by default the system's Python.
        bin_env: NonEmpty<String>,
        /// The same as `bin_env`.
        pip_bin: NonEmpty<String>,
        /// Who runs pip.
        user: NonEmpty<String>,
        /// The same as `user`.
        runas: NonEmpty<String>,
        /// The folder that pip runs in.
        cwd: NonEmpty<Utf8PathBuf>,
        /// Variables for pip.
        env_vars: Option<Variables>,
        /// Install the latest versions that suit.
        upgrade: bool = false,
        /// Install again on every run.
        force_reinstall: bool = false,
        /// Install over what is there, on every run.
        ignore_installed: bool = false,
        /// Leave dependencies out.
        no_deps: bool = false,
        /// Accept versions before a release.
        pre_releases: bool = false,
        /// The index to use.
        index_url: NonEmpty<String>,
        /// Further indexes.
        extra_index_url: Items,
        /// Use no index.
        no_index: bool = false,
        /// Folders or pages that hold packages.
        find_links: Items,
        /// Hosts whose certificates are not checked.
        trusted_host: Items,
        /// A file of certificate authorities.
        cert: NonEmpty<String>,
        /// A proxy's address.
        proxy: NonEmpty<String>,
        /// Seconds to wait for a server.
        timeout: NonEmpty<String>,
        /// Packages to build from source, or `:all:`.
        no_binary: Items,
        /// A folder to install into.
        target: NonEmpty<String>,
        /// The folder for editable checkouts.
        source: NonEmpty<String>,
        /// What to do about a checkout that is in the way: `s`, `i`, `w` or `b`.
        exists_action: NonEmpty<String>,
        /// The folder of pip's cache.
        cache_dir: NonEmpty<String>,
        /// Use no cache.
        no_cache_dir: bool = false,
        /// A file for pip's log.
        log: NonEmpty<String>,
        /// Values for `--install-option`, which pip has had up to 23.0.
        install_options: Items,
        /// Values for `--global-option`.
        global_options: Items,
        /// More arguments for `pip install`, each a word or `option: value`.
        extra_args: Vec<Value>,
        /// The environment of `salt://` requirements.
        _saltenv: Option<String>,
        /// No effect: pip prefers wheels.
        _use_wheel: bool = false,
        /// No effect.
        _use_vt: bool = false,
    }
    lacks: no_use_wheel, mirrors, build, download, download_cache, no_install, no_download, allow_all_external,
        allow_external, allow_unverified, process_dependency_links, env, prepend_path
}

/// A run of `pip install`, with the scratch files that it reads.
pub(crate) struct Order {
    pub pip: Pip,
    /// Those that are named or editable, and then those in files.
    pub wanted: Vec<Requirement>,
    /// Whether the files ask for nothing else.
    is_whole: bool,
    pub command: Command,
    /// The option that gives pip each file of requirements.
    file_options: Vec<String>,
    _files: Vec<NamedTempFile>,
}

impl Installation {
    pub fn user(&self) -> Option<&str> {
        self.user.0.as_deref().or(self.runas.0.as_deref())
    }

    fn pip(&self, host: &Reader) -> Result<Pip> {
        // Addresses may hold passwords, so they stay out of the arguments.
        let more = Some(self.extra_index_url.0.join(" ")).filter(|addresses| !addresses.is_empty());
        let addresses = [
            ("PIP_INDEX_URL", &self.index_url.0),
            ("PIP_EXTRA_INDEX_URL", &more),
            ("PIP_PROXY", &self.proxy.0),
        ];
        let pip = Pip::find(host, self.bin_env.0.as_deref().or(self.pip_bin.0.as_deref()), self.user())?;
        Ok(pip.with(|command| {
            command
                .maybe(self.cwd.0.as_ref(), Command::cwd)
                .envs(self.env_vars.iter().flat_map(|variables| variables.0.clone()))
                .envs(addresses.into_iter().filter_map(|(name, address)| Some((name, address.clone()?))))
        }))
    }

    fn options(&self) -> Vec<String> {
        let switches = flags([
            (self.upgrade, "--upgrade"),
            (self.force_reinstall, "--force-reinstall"),
            (self.ignore_installed, "--ignore-installed"),
            (self.no_deps, "--no-deps"),
            (self.pre_releases, "--pre"),
            (self.no_index, "--no-index"),
            (self.no_cache_dir, "--no-cache-dir"),
        ]);
        let valued = [
            ("find-links", &self.find_links.0[..]),
            ("trusted-host", &self.trusted_host.0),
            ("no-binary", &self.no_binary.0),
            ("install-option", &self.install_options.0),
            ("global-option", &self.global_options.0),
            ("cert", self.cert.0.as_slice()),
            ("timeout", self.timeout.0.as_slice()),
            ("target", self.target.0.as_slice()),
            ("src", self.source.0.as_slice()),
            ("exists-action", self.exists_action.0.as_slice()),
            ("cache-dir", self.cache_dir.0.as_slice()),
            ("log", self.log.0.as_slice()),
        ];
        let mut words: Vec<_> = switches.map(String::from).collect();
        for (name, values) in valued {
            words.extend(values.iter().map(|value| format!("--{name}={value}")));
        }
        for extra in &self.extra_args {
            match extra.as_map() {
                Some(pairs) => {
                    words.extend(pairs.iter().flat_map(|(name, value)| [name.to_string(), value.to_string()]))
                }
                None => words.push(extra.to_string()),
            }
        }
        words
    }

    /// A relative path is below `cwd`.
    fn located(&self, location: &str) -> String {
        match &self.cwd.0 {
            Some(cwd) if !location.contains("://") => {
                cwd.join(location).components().collect::<Utf8PathBuf>().into()
            }
            _ => location.into(),
        }
    }

    pub fn order(&self, host: &Reader, run: &dyn Run) -> Result<Order> {
        let pip = self.pip(host)?;
        let name_is_label =
            !(self.requirements.0.is_empty() && self.editable.0.is_empty() && self.pkgs.0.is_empty());
        let named = if name_is_label { &self.pkgs.0 } else { &self.name.0 };
        if let Some(option) = named.iter().find(|name| name.starts_with('-')) {
            return Err(error!("'{option}' is not a requirement").hint("put options under `extra_args`"));
        }
        let editable: Vec<_> = self.editable.0.iter().map(|project| self.located(project)).collect();
        let mut command = pip.verb("install").args(self.options()).args(named);
        command = command.args(editable.iter().map(|project| format!("--editable={project}")));
        let mut wanted: Vec<_> = named.iter().map(|name| Requirement::parse(name, false)).collect();
        wanted.extend(editable.iter().map(|project| Requirement::parse(project, true)));

        let (mut files, mut file_options, mut is_whole) = (Vec::new(), Vec::new(), true);
        for location in &self.requirements.0 {
            let mut location = self.located(location);
            let content = Payload::at(host, run, &location, None)?.bytes(host, run, LARGEST_REQUIREMENTS)?;
            let content =
                content.ok_or_else(|| error!("the requirements are over 16 MiB").hint("check the file"))?;
            let (listed, is_all) = Requirement::parse_file(&String::from_utf8_lossy(&content));
            wanted.extend(listed);
            is_whole &= is_all;
            if !Utf8Path::new(&location).is_absolute() {
                let file = pip.hand_over(host, &content)?;
                location = file.path().to_string_lossy().into();
                files.push(file);
            }
            file_options.push(format!("--requirement={location}"));
        }
        Ok(Order { pip, wanted, is_whole, command: command.args(&file_options), file_options, _files: files })
    }

    /// The arguments of `pip uninstall`. pip reads the files itself, as they may name further files.
    pub fn removal(&self, order: &Order) -> Vec<String> {
        [&["--yes".into()], &self.options()[..], &order.file_options, &["--".into()], &self.pkgs.0].concat()
    }

    /// Whether a dry run lacks a file of requirements that an earlier state would write.
    pub fn awaits_file(&self, host: &Reader) -> bool {
        self.requirements.0.iter().any(|location| host.awaits_file(&self.located(location)))
    }

    pub fn installed(&self, host: &Reader, order: &Order) -> Result<Vec<Distribution>> {
        order.pip.installed(host, self.target.0.as_deref().map(|folder| self.located(folder)).as_deref())
    }

    /// The old and new version of each package that is due. `None` if only running pip can tell.
    pub fn due(&self, host: &Reader, order: &Order, installed: &[Distribution]) -> Result<Option<Map>> {
        let is_forced = self.force_reinstall || self.ignore_installed;
        let (mut due, mut is_certain) = (Map::new(), order.is_whole && !self.upgrade);
        for wanted in &order.wanted {
            match order.pip.is_met(host, wanted, installed) {
                Some(true) if !is_forced => {}
                None if !is_forced => is_certain = false,
                _ => {
                    let old = wanted.find(installed).map_or("", |found| &found.version);
                    let new = Some(wanted.specifier()).filter(|specifier| !specifier.is_empty());
                    due.set(wanted.label(), old_and_new(old, new.unwrap_or("installed")));
                }
            }
        }
        if is_certain || !due.is_empty() || order.wanted.is_empty() && order.is_whole {
            return Ok(Some(due));
        }
        // Even pip's own dry run checks editable projects out, and builds them where they are.
        if order.wanted.iter().any(|wanted| wanted.editable) || self.target.0.is_some() {
            return Ok(None);
        }
        let rehearsal = match order.pip.rehearse(host, order.command.clone()) {
            Err(_) if host.may_appear(&Creation::Unknown) => None,
            rehearsal => rehearsal?,
        };
        let Some(rehearsal) = rehearsal else { return Ok(None) };
        for (name, new) in rehearsal {
            let old = installed.iter().find(|found| found.name == name).map_or("", |found| &found.version);
            // pip fetches from an address again, whatever is installed.
            if old != new {
                due.set(name, old_and_new(old, &new));
            }
        }
        let may_have_moved = self.upgrade && order.wanted.iter().any(Requirement::is_location);
        Ok(Some(due).filter(|due| !(due.is_empty() && may_have_moved)))
    }

    /// Runs pip. Returns what is then installed, and whether it worked.
    pub fn install(&self, host: &Writer, order: &Order) -> Result<(Vec<Distribution>, Result<()>)> {
        let output = host.execute(&order.command)?;
        let is_managed = output.stderr.contains("externally-managed-environment");
        let after = self.installed(host, order)?;
        let is_missing = |wanted: &&Requirement| {
            !wanted.is_location() && order.pip.is_met(host, wanted, &after) == Some(false)
        };
        let outcome = match (explained(output), order.wanted.iter().find(is_missing)) {
            (Err(cause), _) if is_managed => Err(cause.hint("name a virtual environment as `bin_env`")),
            (Err(cause), _) => Err(cause),
            (Ok(_), Some(wanted)) => {
                Err(error!("pip succeeded, but {} is not installed as wanted", wanted.label())
                    .hint("see where `extra_args` or pip's configuration puts it"))
            }
            (Ok(_), None) => Ok(()),
        };
        Ok((after, outcome))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[cfg(unix)]
    fn a_removal_hands_pip_its_files_and_options() {
        use crate::arguments::{Arguments, Call};
        use crate::value::map;

        let named = map! { "pkgs" => "a,./b", "extra_args" => "--break-system-packages" };
        let given = Installation::bind(Call::named(named)).unwrap();
        let pip = Pip::find(&Reader::default(), Some("/bin/sh"), None).unwrap();
        let (command, file_options) = (pip.verb("install"), vec!["--requirement=/all.txt".into()]);
        let order = Order { pip, wanted: vec![], is_whole: false, command, file_options, _files: vec![] };
        let expected = "--yes --break-system-packages --requirement=/all.txt -- a ./b";
        assert_eq!(given.removal(&order).join(" "), expected);
    }
}
