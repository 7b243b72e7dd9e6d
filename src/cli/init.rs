//! `brine init`: a small tree to start from.

use std::fs::{self, File};
use std::io::Write;

use camino::{Utf8Path, Utf8PathBuf};

use super::exit::Exit;
use super::setup::TreeFlags;
use crate::error::{OrFail, Result, error};
use crate::report;

macro_rules! starter {
    ($($path:literal),*) => { &[$(($path, include_str!(concat!("../../examples/starter/", $path)))),*] };
}

const TREE: &[(&str, &str)] = starter![
    "roster",
    "salt/top.sls",
    "salt/hello/init.sls",
    "salt/hello/hello.txt.jinja",
    "salt/hello/saltcheck-tests/init.tst",
    "pillar/top.sls",
    "pillar/hello.sls"
];

const NEXT_STEPS: &str = "  brine call state.apply test=True   show what it would do to this machine
  brine test                         apply it to a throw-away host, and run its test

Then put a host of yours in `roster`, and:
  brine '*' test.ping
  brine '*' state.apply";

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// Where to write it; no file is ever replaced
    #[arg(value_name = "DIR", default_value = ".")]
    folder: Utf8PathBuf,
}

pub(super) fn run(Arguments { folder }: &Arguments) -> Exit {
    if let Err(error) = write_tree(folder) {
        return TreeFlags::default().refuse(&error);
    }
    let names: String = TREE.iter().flat_map(|(name, _)| ["\n  ", name]).collect();
    let enter = match shlex::try_quote(folder.as_str()) {
        Ok(quoted) if folder != "." => format!("  cd {quoted}\n"),
        _ => String::new(),
    };
    report::say(&format!("Wrote:{names}\n\nTry it:\n{enter}{NEXT_STEPS}"));
    Exit::Success
}

fn write_tree(folder: &Utf8Path) -> Result<()> {
    let mut paths = TREE.iter().map(|(name, _)| folder.join(name));
    if let Some(path) = paths.find(|path| path.symlink_metadata().is_ok()) {
        return Err(error!("{path} exists, so nothing was written").hint("name a new folder: brine init DIR"));
    }
    for (name, text) in TREE {
        let path = folder.join(name);
        fs::create_dir_all(path.parent().unwrap_or(folder))
            .and_then(|()| File::create_new(&path)?.write_all(text.as_bytes()))
            .or_fail(|| format!("cannot write {path}"))?;
    }
    Ok(())
}
