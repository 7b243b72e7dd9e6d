//! `helm.*`: chart repositories here, and releases in a file of their own.

mod functions;
mod invocation;
mod release;

use crate::arguments::arguments;
use crate::contract::steps::{Steps, in_server};
use crate::contract::{Apply, Family, Inspect, Run, State, StateEntry, Verdict, state};
use crate::error::{Result, error};
use crate::system::Reader;
use crate::system::network::url::without_password;
use crate::value::{Map, Value, map};
use invocation::{Invocation, Options, repositories};

pub(super) static FAMILY: Family =
    Family { states: STATES, functions: &[functions::FUNCTIONS], ..Family::DEFAULT };

static STATES: &[StateEntry] = &[
    state::<release::Absent>("helm.release_absent"),
    state::<release::Present>("helm.release_present"),
    state::<Repositories>("helm.repo_managed"),
    state::<Updated>("helm.repo_updated"),
];

const REPOSITORIES: &str = "Helm's list of repositories";

fn with_step(plan: Steps, deed: String, changes: Map, helm: Invocation) -> Steps {
    plan.step(deed, changes, |host| helm.execute(host).map(drop))
}

arguments! {
    /// Adds and removes chart repositories.
    struct Repositories {
        /// Repositories, each with `name` and `url`.
        present: Vec<Map>,
        /// The names of repositories to remove.
        absent: Vec<String>,
        /// Remove all that are not in `present`.
        prune: bool = false,
        /// Fetch all indexes if anything changed.
        repo_update: bool = false,
        /// No effect: repositories belong to no namespace.
        _namespace: Option<String>,
        /// Switches for `helm repo add`.
        flags: Vec<String>,
        /// Its options with values, such as `username` and `password`.
        kvflags: Option<Map>,
    }
}

impl State for Repositories {
    type Change = Steps;

    fn check(&self, &Inspect { host, run }: &Inspect) -> Result<Verdict<Steps>> {
        let options = Options::new(&self.flags, self.kvflags.as_ref());
        let listed = repositories(&options, host, run)?;
        let urls: Map = listed.one_or_many().iter().map(|it| (it.get("name"), it.get("url"))).collect();
        let (mut plan, mut added, mut removed) = (Steps::new(REPOSITORIES), Vec::new(), Vec::new());
        for repository in &self.present {
            let (Some(name), Some(url)) = (repository.text("name"), repository.text("url")) else {
                return Err(error!("an item of `present` lacks its `name` or its `url`").hint("give both"));
            };
            if self.absent.iter().any(|absent| absent == name) {
                return Err(error!("{name} is in both `present` and `absent`").hint("take it out of one"));
            }
            if urls.text(name).map(|it| it.trim_end_matches('/')) != Some(url.trim_end_matches('/')) {
                let add = Invocation::new(
                    &["repo", "add"],
                    &[name, url],
                    &options.clone().switched(&["force-update"]),
                    host,
                    run,
                )?;
                added.push(map! { "name" => name, "url" => without_password(url) });
                plan = with_step(plan, format!("given {name}"), map! { "added" => added.clone() }, add)
                    .creating_it();
            }
        }
        let is_wanted = |name: &str| self.present.iter().any(|it| it.text("name") == Some(name));
        for name in urls.keys().map(Value::to_string) {
            if self.absent.contains(&name) || (self.prune && !is_wanted(&name)) {
                let remove = Invocation::new(&["repo", "remove"], &[&name], &options.global(), host, run)?;
                removed.push(name.clone());
                plan =
                    with_step(plan, format!("rid of {name}"), map! { "removed" => removed.clone() }, remove);
            }
        }
        // helm fails to update no repositories.
        if self.repo_update && !plan.is_empty() && (!added.is_empty() || urls.len() > removed.len()) {
            plan = with_step(
                plan,
                "updated".into(),
                map! { "repo_update" => true },
                update(&options.global(), host, run)?,
            );
        }
        plan.verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}

fn update(options: &Options, host: &Reader, run: &dyn Run) -> Result<Invocation> {
    // Without it, helm 3 reports success for a repository that it cannot reach.
    let version = Invocation::new(
        &["version"],
        &[],
        &Options::new(&[], None).with("template", "[\"{{.Version}}\"]"),
        host,
        run,
    )?;
    let is_third = version.read(host)?.one_or_many().iter().any(|it| it.to_string().starts_with("v3"));
    let strictness: &[&str] = if is_third { &["fail-on-repo-update-fail"] } else { &[] };
    Invocation::new(&["repo", "update"], &[], &options.clone().switched(strictness), host, run)
}

arguments! {
    /// Fetches the index of every repository, on every run. That is not counted as a change.
    struct Updated {
        /// No effect: repositories belong to no namespace.
        _namespace: Option<String>,
        /// Switches for `helm repo update`.
        flags: Vec<String>,
        /// Its options with values.
        kvflags: Option<Map>,
    }
}

impl State for Updated {
    type Change = Steps;

    fn check(&self, &Inspect { host, run }: &Inspect) -> Result<Verdict<Steps>> {
        let options = Options::new(&self.flags, self.kvflags.as_ref());
        if !repositories(&options, host, run)?.is_truthy() {
            let cause = error!("helm has no repositories").hint("add one with helm.repo_managed");
            return Err(cause.lacking(in_server(REPOSITORIES)));
        }
        let plan = Steps::new(REPOSITORIES).repeating(true).creating_it();
        with_step(plan, "updated".into(), Map::new(), update(&options, host, run)?).verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}
