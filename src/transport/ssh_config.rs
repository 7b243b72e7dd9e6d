//! OpenSSH's configuration files: `Host`, `Match` and `Include`.

use std::collections::HashMap;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};

use camino::{Utf8Path, Utf8PathBuf};

use super::options::Setting;
use super::target::{Target, expand_home, local_user};
use crate::error::{Error, OrFail, Place, Result};
use crate::pattern::wildcard;
use crate::sync::locked;

/// As in ssh.
const MAX_INCLUDE_DEPTH: usize = 16;

enum Line {
    Host(Setting),
    Match(Setting),
    Include(Vec<Line>),
    /// An `Include` of a pattern with `${VARIABLE}` or `%h` in it, its folder and its depth. As in ssh, it is
    /// filled in for each host.
    Varying(Setting, String, Utf8PathBuf, usize),
    Option(Setting),
}

type Parsed = Result<Arc<Vec<Line>>>;

/// Each configuration is read once for all hosts.
#[derive(Default)]
pub(super) struct Files(Mutex<HashMap<Option<Utf8PathBuf>, Parsed>>);

impl Files {
    /// Adds what `file`, or else the user's and the system's files, say about `target`.
    pub fn apply(&self, file: Option<&Utf8Path>, target: &mut Target) -> Result<()> {
        let key = file.map(Utf8Path::to_owned);
        let lines = locked(&self.0).entry(key).or_insert_with(|| load(file).map(Arc::new)).clone()?;
        let mut pass = Pass { target, is_final: false, wants_final: false };
        pass.read(&lines, &Met::Yes)?;
        if pass.target.canonicalize()? || pass.wants_final {
            pass.is_final = true;
            pass.read(&lines, &Met::Yes)?;
        }
        Ok(())
    }
}

fn load(file: Option<&Utf8Path>) -> Result<Vec<Line>> {
    let (own, system) = (expand_home("~/.ssh"), Utf8Path::new("/etc/ssh"));
    match file {
        Some(file) if file == "none" => Ok(Vec::new()),
        Some(file) if file != own.join("config") => parse(file, &own, 0),
        _ => [(own.join("config"), own.as_path()), (system.join("ssh_config"), system)]
            .iter()
            .filter(|(file, _)| file.exists())
            .map(|(file, folder)| parse(file, folder, 0).map(Line::Include))
            .collect(),
    }
}

/// A file of ssh's. Its comments may be in any encoding, since ssh never looks at them.
pub(super) fn read_file(path: &Utf8Path) -> Result<String> {
    let bytes = std::fs::read(path).or_fail(|| format!("cannot read {path}"))?;
    Ok(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned())
}

fn parse(file: &Utf8Path, folder: &Utf8Path, depth: usize) -> Result<Vec<Line>> {
    parse_text(&read_file(file)?, file, folder, depth)
}

fn parse_text(text: &str, file: &Utf8Path, folder: &Utf8Path, depth: usize) -> Result<Vec<Line>> {
    let mut lines = Vec::new();
    for (text, number) in text.replace("\r\n", "\n").split(['\n', '\r']).map(str::trim).zip(1..) {
        if text.is_empty() || text.starts_with('#') {
            continue;
        }
        let setting = Setting::parse(text, Some(Place::new(file.as_str(), number)))?;
        match setting.keyword.to_lowercase().as_str() {
            "host" => lines.push(Line::Host(setting)),
            "match" => lines.push(Line::Match(setting)),
            "include" if depth == MAX_INCLUDE_DEPTH => return Err(setting.error("files include each other")),
            "include" => {
                for pattern in &setting.words {
                    lines.push(match pattern.contains('%') || pattern.contains("${") {
                        true => Line::Varying(setting.clone(), pattern.clone(), folder.into(), depth),
                        false => Line::Include(included(&setting, &expand_home(pattern), folder, depth)?),
                    });
                }
            }
            _ => lines.push(Line::Option(setting)),
        }
    }
    Ok(lines)
}

fn included(setting: &Setting, pattern: &Utf8Path, folder: &Utf8Path, depth: usize) -> Result<Vec<Line>> {
    let paths = glob::glob(folder.join(pattern).as_str()).map_err(|cause| setting.error(cause))?.flatten();
    let files = paths.flat_map(Utf8PathBuf::from_path_buf).filter(|path| path.is_file());
    files.map(|path| parse(&path, folder, depth + 1).map(Line::Include)).collect()
}

/// Whether some pattern matches and no `!pattern` does. Only `*` and `?` are special.
pub(super) fn patterns_match<'a>(patterns: impl IntoIterator<Item = &'a str>, name: &str) -> bool {
    let matches = |pattern: &str| wildcard(&pattern.replace('[', "[[]"), name);
    let mut matched = false;
    for pattern in patterns {
        match pattern.strip_prefix('!') {
            Some(negated) if matches(negated) => return false,
            Some(_) => {}
            None => matched = matched || matches(pattern),
        }
    }
    matched
}

/// One reading of the configuration. `Match final` asks for a second, with the real host name.
struct Pass<'a> {
    target: &'a mut Target,
    is_final: bool,
    wants_final: bool,
}

/// Whether a block applies.
#[derive(Clone)]
enum Met {
    Yes,
    No,
    /// It depends on what brine cannot test. That is an error only if the block would change the login.
    Unknown(Error),
}

impl Pass<'_> {
    /// `outer` is of the block that has included these lines.
    fn read(&mut self, lines: &[Line], outer: &Met) -> Result<()> {
        let name = if self.is_final { self.target.hostname() } else { self.target.alias.clone() };
        let within = |own| if matches!(own, Met::Yes) { outer.clone() } else { own };
        let mut met = outer.clone();
        for line in lines {
            match (line, &met) {
                (Line::Host(patterns), _) => {
                    let matches = patterns_match(patterns.words.iter().map(String::as_str), &name);
                    met = within(if matches { Met::Yes } else { Met::No });
                }
                (Line::Match(criteria), _) => met = within(self.meets(criteria)?),
                (_, Met::No) => {}
                (Line::Include(lines), _) => self.read(lines, &met)?,
                (Line::Varying(setting, pattern, folder, depth), _) => self
                    .read(&included(setting, &self.target.path(setting, pattern)?, folder, *depth)?, &met)?,
                (Line::Option(setting), Met::Yes) => self.target.options.add(setting),
                (Line::Option(setting), Met::Unknown(doubt)) => {
                    if setting.matters() && self.target.options.first(&setting.keyword).is_none() {
                        return Err(doubt.clone());
                    }
                }
            }
        }
        Ok(())
    }

    fn meets(&mut self, line: &Setting) -> Result<Met> {
        let mut words = line.words.iter().map(String::as_str);
        let (mut met, mut doubt) = (true, None);
        while let Some(word) = words.next() {
            let (criterion, joined) =
                word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value)));
            let mut argument = || {
                joined.or_else(|| words.next()).ok_or_else(|| line.error(format!("'{word}' needs a value")))
            };
            let mut lists = |name: &str| {
                argument().map(|list| patterns_match(list.to_lowercase().split(','), &name.to_lowercase()))
            };
            let holds = match criterion.trim_start_matches('!').to_lowercase().as_str() {
                "all" => true,
                "final" => {
                    self.wants_final = true;
                    self.is_final
                }
                "canonical" => self.is_final,
                "host" => lists(&self.target.hostname())?,
                "originalhost" => lists(&self.target.alias)?,
                "user" => lists(self.target.user())?,
                "localuser" => lists(&local_user())?,
                "tagged" => lists(self.target.options.word("Tag").unwrap_or_default())?,
                "sessiontype" => lists("exec")?,
                "exec" => {
                    let command = argument()?;
                    met && succeeds(&self.target.expand_command(line, command)?)?
                }
                "localnetwork" => is_on_network(line, argument()?)?,
                other => {
                    argument()?;
                    let unknown = line.error(format!("brine cannot test '{other}'"));
                    doubt =
                        Some(unknown.hint("narrow the block to other hosts, or set `transport: openssh`"));
                    continue;
                }
            };
            met &= holds != criterion.starts_with('!');
        }
        Ok(if met { doubt.map_or(Met::Yes, Met::Unknown) } else { Met::No })
    }
}

/// Whether an interface that is up has an address in one of the networks.
fn is_on_network(line: &Setting, list: &str) -> Result<bool> {
    let network = |text: &str| {
        let parsed =
            text.parse::<ipnet::IpNet>().or_else(|_| text.parse::<std::net::IpAddr>().map(Into::into));
        parsed.map_err(|_| line.error(format!("'{text}' is not a network")))
    };
    let networks = list.split(',').map(network).collect::<Result<Vec<_>>>()?;
    let interfaces = crate::system::Reader::default().interfaces()?;
    let mut addresses = interfaces.iter().filter(|interface| interface.up).flat_map(|it| &it.addresses);
    Ok(addresses.any(|address| networks.iter().any(|network| network.contains(&address.net.addr()))))
}

fn succeeds(command: &str) -> Result<bool> {
    if cfg!(fuzzing) {
        return Ok(false);
    }
    let status = Command::new("sh").args(["-c", command]).stdin(Stdio::null()).stdout(Stdio::null()).status();
    Ok(status.or_fail(|| "cannot run the command of `Match exec`")?.success())
}

/// Starts at the deepest level, where `Include` is refused and so reads no file.
#[cfg(fuzzing)]
pub(super) fn apply_text(text: &str, target: &mut Target) -> Result<()> {
    let lines = parse_text(text, "config".into(), "".into(), MAX_INCLUDE_DEPTH)?;
    Pass { target, is_final: false, wants_final: false }.read(&lines, &Met::Yes)
}

#[cfg(test)]
mod tests {
    use super::*;

    const CONFIG: &str = "\u{feff}# Заметка\r
        Host web? !web9\r
          HostName %h.example.org
          Include FOLDER/*.conf
          user = alice
        Match host *.example.org !user alice
          Port 1
        Match originalhost db,cache exec \"test %n = db\"
          HostName 10.0.0.5
          Port 2
        Match final host 10.0.0.*
          User late
        Host *
          Port 3
    ";

    fn resolve(config: &str, alias: &str) -> Result<String> {
        let folder = tempfile::tempdir().unwrap();
        let folder = Utf8Path::from_path(folder.path()).unwrap();
        std::fs::write(folder.join("config"), config.replace("FOLDER", folder.as_str())).unwrap();
        std::fs::write(folder.join("a.conf"), "Host web2\nUser bob\nHost db\nUser never\n").unwrap();
        let mut target = Target::new(alias, "root".into(), &[]);
        Files::default().apply(Some(&folder.join("config")), &mut target)?;
        Ok(format!("{}@{}:{}", target.user(), target.hostname(), target.port()?))
    }

    /// The answers are those of `ssh -G`, run as root.
    #[test]
    fn blocks_apply_as_in_ssh() {
        for (alias, expected) in [
            ("web1", "alice@web1.example.org:3"),
            ("web2", "bob@web2.example.org:1"),
            ("web9", "root@web9:3"),
            ("db", "late@10.0.0.5:2"),
            ("cache", "root@cache:3"),
        ] {
            assert_eq!(resolve(CONFIG, alias).unwrap(), expected);
            assert_eq!(resolve(&CONFIG.replace('\n', "\r"), alias).unwrap(), expected);
        }
    }

    #[test]
    fn an_include_is_filled_in_for_each_host() {
        let up = "../".repeat(env!("CARGO_MANIFEST_DIR").matches('/').count());
        let by_variable = format!("Include ${{CARGO_MANIFEST_DIR}}/{up}FOLDER/a.conf");
        assert_eq!(resolve(&by_variable, "web2").unwrap(), "bob@web2:22");
        assert_eq!(resolve("HostName a\nInclude FOLDER/%h.conf", "db").unwrap(), "never@a:22");
        assert!(resolve("Include ${NO_SUCH_VARIABLE}/a", "db").unwrap_err().message().contains("is not set"));
    }

    #[test]
    fn a_match_that_cannot_be_judged_stops_only_the_hosts_that_it_would_change() {
        let config = "Match host db version OpenSSH_10*\nPort 1\nMatch command *\nRequestTTY yes
            Match localnetwork 2001:db8:dead::/48\nPort 2\nMatch localnetwork 192.0.2.1,127.0.0.0/8\nPort 3";
        assert_eq!(resolve(config, "web").unwrap(), "root@web:3");
        assert!(resolve(config, "db").unwrap_err().message().contains("cannot test 'version'"));
    }

    #[test]
    fn a_bad_line_is_named() {
        for config in ["\nInclude FOLDER/config", "\nMatch host", "\nUser \"a", "\nPort many"] {
            assert_eq!(
                resolve(config, "a").unwrap_err().place().map(|place| place.line),
                Some(2),
                "{config}"
            );
        }
    }
}
