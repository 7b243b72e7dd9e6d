//! `brine demo`: the main job with nothing to set up, through the real transport and helper.

use super::exit::Exit;
use super::output::{self, OutputFlags};
use super::setup::TreeFlags;
use super::{fleet, scratch};
use crate::error::{OrFail, Result};
use crate::report;
use crate::transport::demo::Hosts;
use crate::tree::{Config, ConfigKind};
use crate::value::json::{JsonOptions, dumps};
use crate::value::{Value, map};

const HOSTS: &[&str] = &["web1", "web2", "db1"];

macro_rules! embedded {
    ($($path:literal),*) => { &[$(($path, include_str!(concat!("../../examples/demo/", $path)))),*] };
}

const TREE: &[(&str, &str)] = embedded![
    "pillar/top.sls",
    "pillar/shop.sls",
    "pillar/web.sls",
    "pillar/db.sls",
    "salt/top.sls",
    "salt/role.sls",
    "salt/shop/init.sls",
    "salt/shop/shop.conf.jinja"
];

#[derive(clap::Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    output: OutputFlags,
}

pub(super) fn run(arguments: &Arguments) -> Exit {
    demonstrate(&arguments.output).unwrap_or_else(|error| TreeFlags::default().refuse(&error))
}

fn demonstrate(flags: &OutputFlags) -> Result<Exit> {
    let (_guard, folder) = scratch::folder("brine-demo-")?;
    let hosts = Hosts::start(&folder, HOSTS)?;
    let mut roster = hosts.roster.clone();
    for (name, entry) in roster.iter_mut() {
        if let Value::Map(entry) = entry {
            entry.set("grains", map! { "shop_home" => folder.join(name.to_string()).join("shop") });
        }
    }
    let tree = folder.join("tree");
    let roster = dumps(&roster.into(), &JsonOptions::default());
    for (path, text) in TREE.iter().chain(&[("roster", roster.as_str())]) {
        let path = tree.join(path);
        let written =
            path.parent().map_or(Ok(()), std::fs::create_dir_all).and_then(|()| std::fs::write(&path, text));
        written.or_fail(|| format!("cannot write {path}"))?;
    }

    report::say(&format!("Three SSH hosts now run inside this process. They write only under {folder}."));
    let runs = [("The first run configures them:", "changes"), ("The second finds nothing to do:", "terse")];
    for (caption, detail) in runs {
        report::say(&format!("\n{caption}\n$ brine '*' state.apply --state-output={detail}"));
        let mut config = Config::load(ConfigKind::Master, Some(&tree))?;
        config.set("state_output", detail);
        config.set("job_cache", false);
        for (key, value) in flags.settings().into_iter().filter(|(_, value)| !value.is_none()) {
            config.set(&key.to_string(), value);
        }
        output::start(&config)?;
        let mut arguments = fleet::Arguments::default();
        (arguments.target, arguments.words) = (Some("*".into()), vec!["state.apply".into()]);
        match fleet::roll_out(&arguments, config, &Default::default())? {
            Exit::Success => {}
            failure => return Ok(failure),
        }
    }
    Ok(Exit::Success)
}
