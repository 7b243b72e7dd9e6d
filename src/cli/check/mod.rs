//! `brine check`, which reaches no host.

mod annotations;
mod findings;

use std::collections::HashSet;
use std::sync::Mutex;

use camino::{Utf8Path, Utf8PathBuf};

use super::exit::Exit;
use super::formula::{self, RootFlags};
use super::host_flags::HostFlags;
use super::setup::TreeFlags;
use super::{output, scratch, signals, words};
use crate::error::{Error, Kind, Result, error};
use crate::inventory::{self, Entry};
use crate::render::LoadedTree;
use crate::report::{self, Event, Format, Reporter};
use crate::rollout::{Answers, ControllerHost, Inspection, Job, Offline, Reach, Rollout, Session};
use crate::sync::locked;
use crate::tree::{Config, ConfigKind};
use crate::value::map;
use findings::Findings;

/// The one host of a check without a roster.
const EXAMPLE_HOST: &str = "minion";

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// Which hosts of the roster; left out if there is none
    target: Option<String>,
    /// An SLS to check in place of the top file, and arguments such as saltenv=prod
    #[arg(value_name = "SLS")]
    words: Vec<String>,
    /// Take each host for this system, such as rocky-9; may be repeated
    #[arg(long = "as", value_name = "SYSTEM", value_delimiter = ',')]
    systems: Vec<String>,
    /// Take grains from this JSON of grains.items
    #[arg(long, value_name = "FILE")]
    grains: Option<Utf8PathBuf>,
    /// What the hosts' functions return, as YAML
    #[arg(long, value_name = "FILE")]
    answers: Option<Utf8PathBuf>,
    /// Fail on warnings too
    #[arg(long)]
    strict: bool,
    /// Leave out the warnings of this name; may be repeated
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    allow: Vec<String>,
    /// Need no key and no Vault: each secret is a placeholder
    #[arg(long)]
    no_secrets: bool,
    #[command(flatten)]
    roots: RootFlags,
    #[command(flatten)]
    tree: TreeFlags,
    #[command(flatten)]
    hosts: HostFlags,
}

/// One check of the roster, for each system and pillar.
struct Check<'a> {
    arguments: &'a Arguments,
    target: &'a str,
    words: Vec<String>,
    answers: Answers,
    reporter: Reporter,
    findings: Mutex<Findings>,
}

pub(super) fn run(arguments: &Arguments) -> Exit {
    if arguments.no_secrets {
        crate::secrets::stand_in::turn_on();
    }
    check(arguments).unwrap_or_else(|error| arguments.tree.refuse(&error))
}

fn each_or_none<T>(given: &[T]) -> Vec<Option<&T>> {
    if given.is_empty() { vec![None] } else { given.iter().map(Some).collect() }
}

fn check(arguments: &Arguments) -> Result<Exit> {
    let mut settings = arguments.hosts.settings();
    settings.extend(map! { "static" => true, "check_answers" => arguments.answers.clone(), "check_strict" => arguments.strict.then_some(true) });
    let mut config = arguments.tree.config(ConfigKind::Master, settings)?;
    let (mut target, mut words) = (arguments.target.as_deref().unwrap_or("*"), arguments.words.clone());
    if arguments.roots.apply(&mut config)? && inventory::is_absent(&config)? {
        config.set("inline_hosts", vec![EXAMPLE_HOST]);
        words.splice(0..0, (target != "*").then(|| std::mem::replace(&mut target, "*").to_owned()));
    }
    if words.iter().all(|word| word.contains('=')) && !Utf8Path::new("top.sls").exists() {
        words.splice(0..0, formula::own_sls());
    }
    let form = output::format(&config)?;
    if matches!(form, Format::Sarif | Format::Github) {
        config.set("output", "quiet");
    }
    let check = Check {
        arguments,
        target,
        words,
        answers: Answers::load(config.setting::<Option<Utf8PathBuf>>("check_answers")?.as_deref())?,
        findings: Findings::new(&config, &arguments.allow)?.into(),
        reporter: output::reporter(&config, true)?,
    };
    if arguments.systems.is_empty() && arguments.grains.is_none() {
        report::say("Taking each host for Debian 12; --as SYSTEM or --grains FILE says otherwise.");
    }
    let (_guard, folder) = scratch::folder("brine-check-")?;
    let (mut files, mut is_interrupted) = (HashSet::new(), false);
    for (number, pillar) in each_or_none(&arguments.roots.pillar_file).into_iter().enumerate() {
        let mut config = config.clone();
        pillar
            .map(|file| formula::use_pillar_file(&mut config, file, &folder.join(number.to_string())))
            .transpose()?;
        is_interrupted = is_interrupted || check.tree(config, pillar.map(AsRef::as_ref), &mut files)?;
    }
    check.finish(form, files.len(), is_interrupted, config)
}

impl Check<'_> {
    /// Notes the SLS `files` that it has read, and says whether it was interrupted.
    fn tree(
        &self,
        config: Config,
        pillar: Option<&Utf8Path>,
        files: &mut HashSet<Utf8PathBuf>,
    ) -> Result<bool> {
        let (tree, controller) = (LoadedTree::new(config)?, ControllerHost::default());
        let roster: Vec<Entry> = self.arguments.hosts.roster(&tree, &controller)?;
        let target = self.arguments.hosts.target(self.target);
        let (matcher, systems) =
            (target.matcher(&roster, &tree.config)?, each_or_none(&self.arguments.systems));
        let is_one_of_several = systems.len() > 1 || self.arguments.roots.pillar_file.len() > 1;
        for (number, system) in (1..).zip(&systems) {
            let system = system.map(String::as_str);
            let offline =
                Offline::load(system, self.arguments.grains.as_deref(), Some(self.answers.clone()))?;
            let label = Vec::from_iter(system.into_iter().chain(pillar.map(Utf8Path::as_str))).join(", ");
            let tell = |event: Event| match event {
                Event::Finished(mut report) => {
                    report.id += &if is_one_of_several { format!(" ({label})") } else { String::new() };
                    locked(&self.findings).sift(&mut report);
                    self.reporter.tell(Event::Finished(report));
                }
                _ if is_one_of_several => {}
                other => self.reporter.tell(other),
            };
            let session = Session::new(&tree, &controller, &roster, Reach::Offline(offline.into()));
            let job = Job::inspecting(Inspection::Check, words::call(&self.words, &[]), &tree.config)?;
            let rollout = Rollout::new(&session, &tell, job)?;
            signals::during(&session, || rollout.target(&target, &matcher).map(|()| rollout.run()))?;
            if session.is_interrupted() {
                return Ok(true);
            }
            let read =
                tree.states.found().into_iter().chain(tree.pillar.found()).map(|file| file.location.clone());
            files.extend(
                read.filter(|path| path.extension() == Some("sls") && path.file_name() != Some("top.sls")),
            );
            if number == systems.len() && self.target == "*" && self.words.is_empty() && pillar.is_none() {
                rollout.unreached_files()?.into_iter().for_each(|warning| self.tell_of_tree(warning));
            }
        }
        Ok(false)
    }

    /// For a finding that is no one host's.
    fn tell_of_tree(&self, finding: Error) {
        let (mut findings, palette) = (locked(&self.findings), self.arguments.tree.output.stderr_palette());
        let Some(finding) = findings.admit(&finding) else { return };
        if matches!(finding.kind(), Kind::Named(_)) && !findings.is_strict {
            return report::print_warning(&finding, palette);
        }
        report::print_error(&finding, palette);
        findings.of_tree.get_or_insert(finding);
    }

    fn finish(&self, form: Format, files: usize, is_interrupted: bool, mut config: Config) -> Result<Exit> {
        let tally = self.reporter.finish()?;
        if locked(&self.findings).states == 0 && tally.all_succeeded() && !is_interrupted {
            let hint = "name an SLS, or give it the pillar that it needs with --pillar-file FILE";
            self.tell_of_tree(error!("no state was checked").hint(hint));
        }
        let findings = locked(&self.findings);
        report::say(&findings.summary(files));
        if let Some((format, document)) = annotations::render(form, &findings) {
            config.set("output", format);
            let reporter = output::unrecorded_reporter(&config, false)?;
            reporter.show_finding(&document, Vec::new());
            reporter.finish()?;
        }
        let exit = Exit::of(tally, is_interrupted, &config)?;
        Ok(findings
            .of_tree
            .as_ref()
            .inspect(|error| report::record_failure(error))
            .map_or(exit, |_| exit.or_failure()))
    }
}
