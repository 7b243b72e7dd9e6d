//! One throw-away host's turn, from its making to its verdict.

use std::sync::Mutex;

use camino::Utf8Path;

use super::instances::Instance;
use super::{Arguments, kitchen};
use crate::arguments::Call;
use crate::cli::{formula, signals};
use crate::error::{Kind, Result, error};
use crate::inventory::{self, Entry};
use crate::render::LoadedTree;
use crate::report::{Body, Event, HostReport, Reporter};
use crate::rollout::{self, ControllerHost, Job, NO_TESTS, Reach, Rollout, Session};
use crate::sync::locked;
use crate::throwaway::{Engine, Host, Order};
use crate::tree::Config;
use crate::value::{Map, Value};

pub(super) struct Trial<'a> {
    pub arguments: &'a Arguments,
    pub config: &'a Config,
    pub engine: Engine,
    /// Empty for the top file.
    pub sls: Vec<String>,
    pub reporter: &'a Reporter,
    /// What to say at the very end.
    pub notes: Mutex<Vec<String>>,
}

fn hostname(id: &str) -> String {
    let label = id.split('.').next().filter(|_| id.matches('.').count() > 1).unwrap_or(id);
    let plain = label.chars().map(|letter| if letter.is_ascii_alphanumeric() { letter } else { '-' });
    Some(String::from_iter(plain.take(40)).trim_matches('-').to_lowercase())
        .filter(|it| !it.is_empty())
        .unwrap_or("host".into())
}

impl Trial<'_> {
    pub fn run(&self, instance: &Instance, scratch: &Utf8Path) -> Result<HostReport> {
        let (mut config, mut settings) = (self.config.clone(), Map::new());
        if let Some(provisioner) = &instance.provisioner {
            settings = kitchen::lay_out(provisioner, &mut config, scratch)?;
            self.arguments
                .roots
                .pillar_root
                .iter()
                .for_each(|root| formula::set_roots(&mut config, "pillar_roots", std::slice::from_ref(root)));
        }
        instance
            .pillar
            .as_ref()
            .map(|file| formula::use_pillar_file(&mut config, file, &scratch.join("own")))
            .transpose()?;
        let (tree, controller) = (LoadedTree::new(config)?, ControllerHost::default());
        let of_kitchen = settings.take("id").map(|id| id.to_string());
        let id = self.arguments.id.clone().or(of_kitchen).unwrap_or_else(|| hostname(&instance.name));
        if self.arguments.id.is_some() && !inventory::is_absent(&tree.config)? {
            // Nothing that says how to reach the real host.
            let listed = inventory::load(&tree, &controller, Map::new(), None)?
                .into_iter()
                .filter(|entry| entry.id == id);
            settings.extend(
                listed
                    .flat_map(|entry| entry.settings)
                    .filter(|(key, _)| matches!(key.as_str(), Some("grains" | "minion_opts"))),
            );
        }
        let host = Host::make(&Order {
            system: &instance.system,
            engine: self.engine,
            hostname: &hostname(&id),
            cache: &tree.config.cache_dir()?,
            is_kept: self.arguments.keep,
            tell: &|task| self.reporter.tell(Event::Working { host: &instance.name, task }),
        })?;
        if self.arguments.keep {
            let line =
                |words: &[String]| shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default();
            let (name, enter, remove) = (&instance.name, line(&host.enter), line(&host.remove));
            locked(&self.notes)
                .push(format!("{name} is kept.\n  Enter it:  {enter} sh -i\n  Remove it: {remove}"));
        }
        settings.set("exec", host.enter.clone());
        // The only host there is, so that no question about others reaches a real one.
        let roster = [Entry { id, settings, place: None }];
        let session = Session::new(&tree, &controller, &roster, Reach::Ssh);
        signals::during(&session, || self.judge(&session, &instance.name))
    }

    fn judge(&self, session: &Session, name: &str) -> Result<HostReport> {
        let named = Call::positional((!self.sls.is_empty()).then(|| self.sls.join(",")));
        let mut report = self.job(session, name, "", "state.apply", named.clone())?;
        if report.states().is_empty() && report.outcome().is_success() {
            report.errors.push(
                error!("no state was applied")
                    .hint("give it the pillar that it needs with --pillar-file FILE"),
            );
        }
        if !report.outcome().is_success() {
            return Ok(report);
        }
        rollout::judge_second_run(
            &mut report,
            self.job(session, name, "again: ", "state.apply", named.clone())?,
        );
        let function =
            if self.sls.is_empty() { "saltcheck.run_highstate_tests" } else { "saltcheck.run_state_tests" };
        let tested = self.job(session, name, "", function, named)?;
        let count = |passed: usize| {
            if passed == 0 { "it has no saltcheck test".into() } else { format!("tests passed: {passed}") }
        };
        let (states, passed) =
            (report.states().len(), tested.tests.iter().filter(|test| test.result.caveat.is_none()).count());
        report
            .errors
            .extend(tested.errors.into_iter().filter(|error| *error.kind() != Kind::Named(NO_TESTS.into())));
        if let Body::States(states) = &mut report.body {
            states.extend(tested.tests);
        }
        if session.is_interrupted() {
            report.errors.push(error!("the run was interrupted"));
        } else if report.outcome().is_success() {
            locked(&self.notes)
                .push(format!("{name} has passed. States applied and settled: {states}; {}.", count(passed)));
        }
        Ok(report)
    }

    fn job(
        &self,
        session: &Session,
        name: &str,
        stage: &str,
        function: &str,
        call: Call,
    ) -> Result<HostReport> {
        let ended = Mutex::new(None);
        let tell = |event: Event| match event {
            Event::Finished(report) => *locked(&ended) = Some(report),
            Event::Working { task, .. } => {
                self.reporter.tell(Event::Working { host: name, task: &format!("{stage}{task}") })
            }
            Event::Failed { state, .. } => self.reporter.tell(Event::Failed { host: name, state }),
            Event::Printed { lines, is_stderr, .. } => {
                self.reporter.tell(Event::Printed { host: name, lines, is_stderr })
            }
            Event::Notice { text, .. } => self.reporter.tell(Event::Notice { host: name, text }),
            _ => {}
        };
        let mut call = call;
        // A setting must not make a dry run of it.
        call.named.extend((function == "state.apply").then(|| (Value::from("test"), false.into())));
        let rollout = Rollout::new(session, &tell, Job::new(function, call, &session.tree.config)?)?;
        rollout.target_all();
        rollout.run();
        locked(&ended).take().ok_or_else(|| error!("the run was interrupted"))
    }
}
