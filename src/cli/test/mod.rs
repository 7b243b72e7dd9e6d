//! `brine test`: applies states to throw-away hosts, applies them again, and runs their tests.

mod instances;
mod kitchen;
mod trial;

use std::num::NonZeroUsize;
use std::sync::Mutex;

use super::exit::Exit;
use super::formula::{self, RootFlags};
use super::setup::TreeFlags;
use super::{output, signals};
use crate::error::{OrFail, Result, error};
use crate::report::{self, Body, Event, HostReport};
use crate::rollout::RENDER_STACK_BYTES;
use crate::sync::locked;
use crate::throwaway::Engine;
use crate::tree::ConfigKind;
use crate::value::Map;
use kitchen::Kitchen;
use trial::Trial;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// What to apply in place of the top file
    #[arg(value_name = "SLS", value_delimiter = ',')]
    sls: Vec<String>,
    /// A system such as rocky-9, an image, or a root folder; may be repeated [default: debian-12]
    #[arg(long = "as", value_name = "SYSTEM", value_delimiter = ',')]
    systems: Vec<String>,
    /// Only the hosts whose names fit, such as 'default-debian-*'
    #[arg(long, value_name = "WILDCARD", value_delimiter = ',')]
    only: Vec<String>,
    /// Give each host this id, and its grains if the roster has it
    #[arg(long)]
    id: Option<String>,
    /// Leave the hosts running, to be looked at
    #[arg(long)]
    keep: bool,
    /// What makes the hosts [default: the first of these that works]
    #[arg(long)]
    engine: Option<Engine>,
    /// Do not read kitchen.yml
    #[arg(long)]
    no_kitchen: bool,
    /// How many hosts there are at once
    #[arg(long, value_name = "N", default_value = "4")]
    max_procs: NonZeroUsize,
    #[command(flatten)]
    roots: RootFlags,
    #[command(flatten)]
    tree: TreeFlags,
}

pub(super) fn run(arguments: &Arguments) -> Exit {
    test(arguments).unwrap_or_else(|error| arguments.tree.refuse(&error))
}

fn test(arguments: &Arguments) -> Result<Exit> {
    if let Some(word) = arguments.sls.iter().find(|word| word.contains('=') || word.trim().is_empty()) {
        return Err(error!("'{word}' is no SLS").hint("give pillar with --pillar-file FILE"));
    }
    let mut config = arguments.tree.config(ConfigKind::Master, Map::new())?;
    if !output::is_chosen(&config) {
        config.set("state_output", "mixed");
    }
    let is_laid_out = arguments.no_kitchen || !arguments.roots.file_root.is_empty();
    let kitchen = if is_laid_out { None } else { Kitchen::find()? };
    arguments.roots.apply(&mut config)?;
    let engine = arguments.engine.unwrap_or_else(Engine::find);
    let instances = instances::choose(arguments, kitchen.as_ref(), engine)?;
    if let Some(kitchen) = &kitchen
        && let Some(verifier) = kitchen.section("verifier", &Map::new(), &Map::new())?.text("name")
    {
        report::say(&format!(
            "The verifier {verifier} of {} is not run; saltcheck's tests are.",
            kitchen.file
        ));
    }
    let is_formula =
        arguments.sls.is_empty() && kitchen.is_none() && !std::path::Path::new("top.sls").exists();
    let sls = arguments.sls.iter().cloned().chain(formula::own_sls().filter(|_| is_formula)).collect();

    let reporter = output::reporter(&config, true)?;
    reporter.tell(Event::Targeted(instances.len()));
    reporter.tell(Event::Expecting(&Vec::from_iter(instances.iter().map(|one| one.name.as_str()))));
    signals::catch();
    let (_guard, scratch) = super::scratch::folder("brine-test-")?;
    let trial =
        Trial { arguments, config: &config, engine, sls, reporter: &reporter, notes: Mutex::default() };
    let waiting = Mutex::new(instances.iter().enumerate());
    let work = || {
        while let Some((number, instance)) = { locked(&waiting).next() } {
            let report = match signals::is_interrupted() {
                true => Ok(HostReport::new("", Body::Skipped("the run was interrupted".into()))),
                false => trial.run(instance, &scratch.join(number.to_string())),
            };
            let mut report = report.unwrap_or_else(|error| HostReport::failed("", vec![error]));
            report.id.clone_from(&instance.name);
            reporter.tell(Event::Finished(report));
        }
    };
    std::thread::scope(|scope| {
        let start = |_| {
            std::thread::Builder::new().stack_size(RENDER_STACK_BYTES).spawn_scoped(scope, work).map(drop)
        };
        (0..instances.len().min(arguments.max_procs.get()))
            .try_for_each(start)
            .or_fail(|| "cannot start a thread")
    })?;
    let tally = reporter.finish()?;
    locked(&trial.notes).iter().for_each(|note| report::say(note));
    Exit::of(tally, signals::is_interrupted(), &config)
}
