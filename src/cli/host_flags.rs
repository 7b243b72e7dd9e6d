//! The flags that say which hosts are meant.

use camino::Utf8PathBuf;

use super::ssh_flags::SshFlags;
use crate::error::Result;
use crate::inventory::{self, Entry, Target};
use crate::render::Library;
use crate::rollout::Here;
use crate::value::{Map, map};

/// Where the hosts are listed, which of them are meant, and how to reach them.
#[derive(clap::Args, Default)]
#[command(next_help_heading = "Hosts")]
pub(super) struct HostFlags {
    /// The roster [default: `roster` in the configuration's directory]
    #[arg(long, value_name = "FILE")]
    roster_file: Option<Utf8PathBuf>,
    /// The kind of roster [default: flat]
    #[arg(long, value_name = "KIND", hide_short_help = true)]
    roster: Option<String>,
    /// How many hosts work at once [default: 25]
    #[arg(long, value_name = "N")]
    max_procs: Option<u32>,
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
    #[arg(short = 'P', long, group = "kind", hide_short_help = true)]
    grain_pcre: bool,
    /// The target is PILLAR_KEY:WILDCARD
    #[arg(short = 'I', long, group = "kind")]
    pillar: bool,
    /// The target is PILLAR_KEY:REGEX
    #[arg(short = 'J', long, group = "kind", hide_short_help = true)]
    pillar_pcre: bool,
    /// The target is an address or a subnet
    #[arg(short = 'S', long, group = "kind", hide_short_help = true)]
    ipcidr: bool,
    /// The target is compound, such as 'web* and not G@dc:b'
    #[arg(short = 'C', long, group = "kind")]
    compound: bool,
    /// What separates nested keys in a target [default: a colon]
    #[arg(long, value_name = "TEXT", hide_short_help = true)]
    delimiter: Option<String>,
    #[command(flatten)]
    ssh: SshFlags,
}

impl HostFlags {
    pub fn settings(&self) -> Map {
        map! {
            "roster_file" => self.roster_file.clone(),
            "roster" => self.roster.clone(),
            "ssh_max_procs" => self.max_procs,
            "allow_missing" => Some(self.allow_missing.clone()).filter(|hosts| !hosts.is_empty()),
        }
    }

    pub fn roster(&self, library: &Library, here: &Here) -> Result<Vec<Entry>> {
        inventory::load(library, here, self.ssh.roster_defaults(&library.config)?)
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
        ];
        Target {
            expression: expression.to_owned(),
            kind: kinds.into_iter().find(|(chosen, _)| *chosen).map_or("glob", |(_, kind)| kind),
            delimiter: self.delimiter.clone().unwrap_or_else(|| ":".into()),
        }
    }
}
