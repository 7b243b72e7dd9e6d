//! `brine explain` and `brine graph`, which change nothing.

use camino::Utf8PathBuf;

use super::exit::Exit;
use super::host_flags::HostFlags;
use super::setup::{TreeFlags, with_reporter};
use super::{output, words};
use crate::arguments::Call;
use crate::error::{Result, error};
use crate::inventory::Target;
use crate::orchestration::Permit;
use crate::render::LoadedTree;
use crate::report::Event;
use crate::rollout::{ControllerHost, Drawing, Inspection, Job, Offline, Reach, Rollout, Session, Topic};
use crate::tree::ConfigKind;

#[derive(clap::Args)]
pub(super) struct Explain {
    /// Its id in the roster
    host: String,
    /// `pillar KEY` or `state ID`, and arguments such as mods=nginx or saltenv=prod
    #[arg(value_name = "TOPIC")]
    words: Vec<String>,
    #[command(flatten)]
    flags: Flags,
}

#[derive(clap::Args)]
pub(super) struct Graph {
    /// Its id in the roster
    host: String,
    /// An SLS to draw in place of the top file, and arguments such as saltenv=prod
    #[arg(value_name = "SLS")]
    words: Vec<String>,
    /// The language of the drawing
    #[arg(long, default_value = "dot")]
    format: Drawing,
    #[command(flatten)]
    flags: Flags,
}

#[derive(clap::Args)]
struct Flags {
    /// Connect to no host, and take grains from this JSON of grains.items
    #[arg(long, value_name = "FILE")]
    grains: Option<Utf8PathBuf>,
    #[command(flatten)]
    tree: TreeFlags,
    #[command(flatten)]
    hosts: HostFlags,
}

pub(super) fn explain(Explain { host, words, flags }: &Explain) -> Exit {
    let (topic, rest) = match words.as_slice() {
        [kind, key, rest @ ..] if kind == "pillar" => (Topic::Pillar(key.clone()), rest),
        [kind, id, rest @ ..] if kind == "state" => (Topic::State(id.clone()), rest),
        rest => (Topic::Host, rest),
    };
    let inspection = match rest.iter().find(|word| !word.contains('=')) {
        Some(word) => {
            Err(error!("cannot explain '{word}'").hint("ask for `pillar KEY` or `state ID`, or for neither"))
        }
        None => Ok(Inspection::Explain(topic)),
    };
    flags.run(inspection, &Target::one(host), rest)
}

pub(super) fn graph(Graph { host, words, format, flags }: &Graph) -> Exit {
    flags.run(Ok(Inspection::Draw(*format)), &Target::one(host), words)
}

impl Flags {
    fn run(&self, inspection: Result<Inspection>, target: &Target, words: &[String]) -> Exit {
        let exit = inspection.and_then(|inspection| self.inspect(inspection, target, words));
        exit.unwrap_or_else(|error| self.tree.refuse(&error))
    }

    fn inspect(&self, inspection: Inspection, target: &Target, words: &[String]) -> Result<Exit> {
        let config = self.tree.config(ConfigKind::Master, self.hosts.settings())?;
        let job = Job::inspecting(inspection, words::call(words, &[]), &config)?;
        let reach = match &self.grains {
            Some(file) => Reach::Offline(Offline::load(None, Some(file), None)?.into()),
            None => Reach::Ssh,
        };
        let (tree, controller) = (LoadedTree::new(config)?, ControllerHost::default());
        let roster = self.hosts.roster(&tree, &controller)?;
        let matcher = target.matcher(&roster, &tree.config)?;
        let reporter = output::reporter(&tree.config, false)?;
        let (session, tell) =
            (Session::new(&tree, &controller, &roster, reach), |event: Event| reporter.tell(event));
        let rollout = Rollout::new(&session, &tell, job)?;
        let permit = Permit::read(&tree.config, &controller)?;
        with_reporter(&session, &reporter, || {
            // These show what those functions would.
            let shown = ["pillar.items", "state.show_lowstate"].into_iter();
            shown.clone().try_for_each(|function| permit.allow_somewhere(function, &Call::default()))?;
            rollout.target(target, &matcher)?;
            shown
                .clone()
                .try_for_each(|function| permit.allow_on_targeted(function, &Call::default(), &rollout))?;
            rollout.run();
            Ok(())
        })
    }
}
