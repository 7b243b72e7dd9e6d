//! `brine cp` and `salt-cp`.

use camino::Utf8Path;

use super::exit::Exit;
use super::fleet;
use super::host_flags::HostFlags;
use super::setup::TreeFlags;
use crate::error::{Result, error};
use crate::rollout::{Copying, Job, Upload};
use crate::tree::{ConfigKind, expand_home};

#[derive(clap::Args)]
#[command(args_override_self = true)]
pub(super) struct Arguments {
    /// What to copy, and last where to. One side is TARGET:PATH
    #[arg(value_name = "PATH", required = true, num_args = 2..)]
    paths: Vec<String>,
    #[arg(skip)]
    is_salt_cp: bool,
    #[command(flatten)]
    tree: TreeFlags,
    #[command(flatten)]
    hosts: HostFlags,
}

impl Arguments {
    /// Its first word is the target.
    pub fn for_salt_cp(self) -> Self {
        Self { is_salt_cp: true, ..self }
    }
}

fn has_drive(path: &str) -> bool {
    matches!(path.as_bytes(), [b'a'..=b'z' | b'A'..=b'Z', b':', b'/' | b'\\', ..])
}

/// The target and the path. A target may hold colons, so it ends where an absolute path begins.
fn on_hosts(word: &str) -> Option<(&str, &str)> {
    let is_local = word.starts_with(['.', '/', '~']) || cfg!(windows) && has_drive(word);
    let mut splits = word.match_indices(':').map(|(at, _)| (&word[..at], &word[at + 1..]));
    splits.find(|(_, path)| !is_local && (path.starts_with(['/', '\\']) || has_drive(path)))
}

fn read(paths: &[String], is_salt_cp: bool) -> Result<(&str, Copying)> {
    let local = |path: &String| expand_home(Utf8Path::new(path));
    let upload = |sources: &[String], to: &str| -> Result<_> {
        let sources = sources.iter().map(|path| Upload::of(&local(path))).collect::<Result<_>>()?;
        Ok(Copying::ToHosts { sources, to: to.into() })
    };
    let unclear = || {
        error!("it is unclear what to copy where").hint(match is_salt_cp {
            true => "write TARGET SOURCE... DESTINATION",
            false => {
                "write LOCAL... 'TARGET:/PATH' or 'TARGET:/PATH' FOLDER, with an absolute path on the hosts"
            }
        })
    };
    let (last, sources) = paths.split_last().ok_or_else(unclear)?;
    let remote = Vec::from_iter(sources.iter().filter_map(|path| on_hosts(path)));
    match (sources, on_hosts(last), remote.first()) {
        ([target, sources @ ..], ..) if is_salt_cp && !sources.is_empty() => {
            Ok((target, upload(sources, last)?))
        }
        _ if is_salt_cp => Err(unclear()),
        (_, Some((target, to)), None) => Ok((target, upload(sources, to)?)),
        (_, None, Some(&(target, _)))
            if remote.len() == sources.len() && remote.iter().all(|it| it.0 == target) =>
        {
            let paths = remote.iter().map(|(_, path)| path.to_string()).collect();
            Ok((target, Copying::FromHosts { paths, into: local(last) }))
        }
        _ => Err(unclear()),
    }
}

pub(super) fn run(Arguments { paths, is_salt_cp, tree, hosts }: Arguments) -> Exit {
    let mut arguments = fleet::Arguments::default();
    (arguments.tree, arguments.hosts) = (tree, hosts);
    let copy = || {
        let config = arguments.tree.config(ConfigKind::Master, arguments.hosts.settings())?;
        let (target, copying) = read(&paths, is_salt_cp)?;
        let job = Job::copying(copying, &paths, &config)?;
        fleet::do_job(&arguments, job, target, config, &Default::default())
    };
    copy().unwrap_or_else(|error| arguments.tree.refuse(&error))
}

#[test]
fn a_target_ends_where_the_path_begins() {
    assert_eq!(on_hosts("os:Debian:/etc/a:b"), Some(("os:Debian", "/etc/a:b")));
    assert_eq!(on_hosts(r"win*:C:\a"), Some(("win*", r"C:\a")));
    assert_eq!([on_hosts("./a:/b"), on_hosts("12:30.log")], [None, None]);
}
