//! `--save-plan` and `--plan`.

use camino::{Utf8Path, Utf8PathBuf};

use super::exit::Exit;
use super::fleet::{self, Arguments};
use super::{output, scratch};
use crate::arguments::{Arguments as _, Call};
use crate::error::{Result, error};
use crate::inventory::{self, Target};
use crate::orchestration::{Metrics, ShowPlan};
use crate::render::LoadedTree;
use crate::report;
use crate::rollout::{ControllerHost, Job, Plan, Reach, Recipients, Rollout, Session};
use crate::tree::{self, Config};
use crate::value::Map;

const IDENTITY_VARIABLE: &str = "BRINE_PLAN_IDENTITY";

#[derive(clap::Args, Default)]
#[command(next_help_heading = "Plans")]
pub(super) struct PlanFlags {
    /// Make a dry run, and store what it would do
    #[arg(long, value_name = "FILE", conflicts_with_all = ["verify", "health_check", "rollback_on_failure"])]
    pub save_plan: Option<Utf8PathBuf>,
    /// Encrypt the plan for this age public key; may be repeated
    #[arg(long, value_name = "KEY", requires = "save_plan")]
    plan_recipient: Vec<String>,
    /// Apply exactly that plan, without reading the tree
    #[arg(long, value_name = "FILE", conflicts_with_all = ["target", "words", "save_plan", "verify", "every", "raw", "retry_failed", "list_hosts", "subset"])]
    pub plan: Option<Utf8PathBuf>,
    /// The age identity that opens the plan [default: the key in BRINE_PLAN_IDENTITY]
    #[arg(long, value_name = "FILE", requires = "plan")]
    plan_identity: Option<Utf8PathBuf>,
}

impl PlanFlags {
    pub fn recipients(&self) -> Result<Recipients> {
        Recipients::parse(&self.plan_recipient)
    }

    /// Once the dry run has ended. Gives what to tell the operator.
    pub fn save(&self, rollout: &Rollout, tree: &LoadedTree) -> Result<Option<String>> {
        let Some(path) = &self.save_plan else { return Ok(None) };
        if !rollout.has_succeeded() {
            return Ok(Some(format!(
                "No plan was written to {path}, since the dry run did not succeed on every host."
            )));
        }
        let (plan, recipients) = (rollout.take_plan()?, self.recipients()?);
        plan.save(path, &tree.states, &recipients)?;
        let care = match recipients.is_empty() {
            true => "It holds the hosts' pillar, secrets included: keep it private, or use --plan-recipient.",
            false => "It holds the hosts' pillar, secrets included, and is encrypted.",
        };
        Ok(Some(format!(
            "\n{}\nSaved the plan. {care}\nApply it with: brine --plan {path}",
            report::by_change(plan.reports())
        )))
    }
}

fn open(path: &Utf8Path, identity: Option<&Utf8Path>, folder: &Utf8Path) -> Result<(Plan, Map)> {
    let identity = identity.map(tree::read_text).transpose()?;
    let identity = identity.or_else(|| std::env::var(IDENTITY_VARIABLE).ok().filter(|key| !key.is_empty()));
    Plan::open(path, identity.as_deref(), folder)
}

/// `brine run plan.show`.
pub(super) fn show(call: Call, mut config: Config) -> Result<Exit> {
    let ShowPlan { file, identity } = ShowPlan::bind(call)?;
    let (_guard, folder) = scratch::folder("brine-plan-")?;
    let (plan, _) = open(&tree::expand_home(&file), identity.as_deref(), &folder)?;
    if !output::is_chosen(&config) {
        config.set("output", "grouped");
    }
    let reporter = output::reporter(&config, true)?;
    plan.reports().into_iter().for_each(|host| reporter.tell(report::Event::Finished(host)));
    Exit::of(reporter.finish()?, false, &config)
}

pub(super) fn apply(
    path: &Utf8Path,
    arguments: &Arguments,
    mut config: Config,
    metrics: &Metrics,
) -> Result<Exit> {
    if config.opts().flag("test") {
        let refusal = error!("--plan changes hosts, and the setting `test` asks for dry runs");
        return Err(config.blame("test", refusal.hint("remove the setting")));
    }
    let (_guard, folder) = scratch::folder("brine-plan-")?;
    let (plan, roots) = open(path, arguments.plans.plan_identity.as_deref(), &folder)?;

    for (key, value) in plan.settings.iter().filter(|(_, value)| !value.is_none()) {
        config.set(&key.to_string(), value);
    }
    config.set("fileserver_backend", vec!["roots"]);
    config.set("file_roots", roots);
    config.set("pillar_roots", Map::new());
    output::start(&config)?;

    let (tree, controller) = (LoadedTree::new(config)?, ControllerHost::default());
    let defaults = arguments.hosts.defaults(&tree.config)?;
    let today = inventory::load(&tree, &controller, defaults.clone(), None).unwrap_or_else(|error| {
        let why = error.message();
        report::say(&format!("Using the plan's own addresses, as the roster cannot be read: {why}"));
        Vec::new()
    });
    let roster = plan.roster(&today, &defaults)?;
    let target = Target::one(&Vec::from_iter(roster.iter().map(|entry| entry.id.as_str())).join(","));
    let choose = |rollout: &Rollout| {
        rollout.target_all();
        Ok(())
    };
    let session = Session::new(&tree, &controller, &roster, Reach::Ssh);
    let mut job = Job::planned(plan);
    arguments.targeting.share_out(&mut job, "the plan's hosts", &tree.config);
    fleet::lead(arguments, &session, job, &target, &choose, metrics)
}
