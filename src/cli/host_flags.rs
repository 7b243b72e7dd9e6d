//! The flags that say which hosts are meant.

use std::time::Duration;

use camino::Utf8PathBuf;

use super::ssh_flags::SshFlags;
use crate::error::Result;
use crate::inventory::{self, Entry, Target};
use crate::render::LoadedTree;
use crate::rollout::ControllerHost;
use crate::transport::length_of_time;
use crate::tree::Config;
use crate::value::{Map, map};

/// Where the hosts are listed, which of them are meant, and how to reach them.
#[derive(clap::Args, Default)]
#[command(next_help_heading = "Hosts")]
pub(super) struct HostFlags {
    /// The roster [default: `roster` in the configuration's directory]
    #[arg(long, value_name = "FILE")]
    roster_file: Option<Utf8PathBuf>,
    /// flat, dir, terraform, openstack, ansible, script, sshconfig, sshknownhosts or scan [default: flat]
    #[arg(long, value_name = "KIND[=FILE],...")]
    roster: Option<String>,
    /// A host that needs no roster; may be repeated
    #[arg(long = "host", value_name = "[ID=][USER@]ADDRESS[:PORT]")]
    inline_hosts: Vec<String>,
    /// A roster grain for the hosts of --host, such as roles=[web]; may be repeated
    #[arg(long, value_name = "NAME=VALUE")]
    set_grain: Vec<String>,
    /// The ports that the scan roster tries [default: 22]
    #[arg(long, value_name = "PORT,...")]
    scan_ports: Option<String>,
    /// How long it waits for each [default: 1]
    #[arg(long, value_name = "SECONDS")]
    scan_timeout: Option<f64>,
    /// How many hosts work at once [default: 25]
    #[arg(long, value_name = "N")]
    max_procs: Option<u32>,
    /// Keep connections open in the background until they have been idle this long, such as 10m
    #[arg(long, value_name = "TIME", value_parser = length_of_time)]
    persist: Option<Duration>,
    /// Let the mine and fleet.* leave out these hosts if they cannot be reached
    #[arg(long, value_name = "HOSTS", value_delimiter = ',')]
    allow_missing: Vec<String>,
    /// The target is a list of ids, with commas
    #[arg(short = 'L', long, group = "kind")]
    list: bool,
    /// The target is a regular expression
    #[arg(short = 'E', long, group = "kind")]
    pcre: bool,
    /// The target is a nodegroup
    #[arg(short = 'N', long, group = "kind")]
    nodegroup: bool,
    /// The target is GRAIN:WILDCARD
    #[arg(short = 'G', long, group = "kind")]
    grain: bool,
    /// The target is GRAIN:REGEX
    #[arg(short = 'P', long, group = "kind")]
    grain_pcre: bool,
    /// The target is PILLAR_KEY:WILDCARD
    #[arg(short = 'I', long, group = "kind")]
    pillar: bool,
    /// The target is PILLAR_KEY:REGEX
    #[arg(short = 'J', long, group = "kind")]
    pillar_pcre: bool,
    /// The target is an address or a subnet
    #[arg(short = 'S', long, group = "kind")]
    ipcidr: bool,
    /// The target is compound, such as 'web* and not G@dc:b'
    #[arg(short = 'C', long, group = "kind")]
    compound: bool,
    /// Accepted only to be refused by name: there is no range server.
    #[arg(short = 'R', long, group = "kind", hide = true)]
    range: bool,
    /// What separates nested keys in a target [default: a colon]
    #[arg(long, value_name = "TEXT")]
    delimiter: Option<String>,
    #[command(flatten)]
    ssh: SshFlags,
}

impl HostFlags {
    pub fn settings(&self) -> Map {
        let given = |words: &[String]| Some(words.to_vec()).filter(|words| !words.is_empty());
        map! {
            "inline_hosts" => given(&self.inline_hosts),
            "inline_grains" => given(&self.set_grain),
            "ssh_scan_ports" => self.scan_ports.clone(),
            "ssh_scan_timeout" => self.scan_timeout,
            "roster_file" => self.roster_file.clone(),
            "roster" => self.roster.clone(),
            "ssh_max_procs" => self.max_procs,
            "persist" => self.persist.map(|time| time.as_secs()),
            "allow_missing" => given(&self.allow_missing),
        }
    }

    pub fn roster(&self, tree: &LoadedTree, controller: &ControllerHost) -> Result<Vec<Entry>> {
        inventory::load(tree, controller, self.defaults(&tree.config)?, None)
    }

    /// What the flags and the environment say of every host.
    pub fn defaults(&self, config: &Config) -> Result<Map> {
        self.ssh.roster_defaults(config)
    }

    /// With the hosts that the target itself brings.
    pub fn roster_for(
        &self,
        tree: &LoadedTree,
        controller: &ControllerHost,
        target: &mut Target,
    ) -> Result<Vec<Entry>> {
        inventory::load(tree, controller, self.defaults(&tree.config)?, Some(target))
    }

    pub fn target(&self, expression: &str) -> Target {
        let kinds = [
            (self.list, "list"),
            (self.pcre, "pcre"),
            (self.nodegroup, "nodegroup"),
            (self.grain, "grain"),
            (self.grain_pcre, "grain_pcre"),
            (self.pillar, "pillar"),
            (self.pillar_pcre, "pillar_pcre"),
            (self.ipcidr, "ipcidr"),
            (self.compound, "compound"),
            (self.range, "range"),
        ];
        Target {
            expression: expression.to_owned(),
            kind: kinds.into_iter().find(|(chosen, _)| *chosen).map_or("glob", |(_, kind)| kind),
            delimiter: self.delimiter.clone().unwrap_or_else(|| ":".into()),
        }
    }
}
