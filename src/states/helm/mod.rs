//! `helm.*`: chart repositories here, and releases in a file of their own.

mod release;

use super::Entry;
use super::planned::planned;
use crate::arguments::arguments;
use crate::error::error;
use crate::functions::Run;
use crate::functions::helm::invocation::{Invocation, Options, repositories};
use crate::functions::plan::{Attempt, Obstacle, Plan, Planner, in_server, without_password};
use crate::system::Reader;
use crate::value::{Map, Value, map};

pub(super) static STATES: &[Entry] = &[
    planned::<release::Absent>("helm.release_absent"),
    planned::<release::Present>("helm.release_present"),
    planned::<Repositories>("helm.repo_managed"),
    planned::<Updated>("helm.repo_updated"),
];

const REPOSITORIES: &str = "Helm's list of repositories";

fn with_step(plan: Plan, deed: String, changes: Map, helm: Invocation) -> Plan {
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

impl Planner for Repositories {
    fn plan(&self, host: &Reader, run: &dyn Run) -> Attempt<Plan> {
        let options = Options::new(&self.flags, self.kvflags.as_ref());
        let listed = repositories(&options, host, run)?;
        let urls: Map = listed.one_or_many().iter().map(|it| (it.get("name"), it.get("url"))).collect();
        let (mut plan, mut added, mut removed) = (Plan::new(REPOSITORIES), Vec::new(), Vec::new());
        for repository in &self.present {
            let (Some(name), Some(url)) = (repository.text("name"), repository.text("url")) else {
                return Err(error!("an item of `present` lacks its `name` or its `url`")
                    .hint("give both")
                    .into());
            };
            if self.absent.iter().any(|absent| absent == name) {
                return Err(error!("{name} is in both `present` and `absent`")
                    .hint("take it out of one")
                    .into());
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
        Ok(plan)
    }
}

fn update(options: &Options, host: &Reader, run: &dyn Run) -> Attempt<Invocation> {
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

impl Planner for Updated {
    fn plan(&self, host: &Reader, run: &dyn Run) -> Attempt<Plan> {
        let options = Options::new(&self.flags, self.kvflags.as_ref());
        if !repositories(&options, host, run)?.is_truthy() {
            let cause = error!("helm has no repositories").hint("add one with helm.repo_managed");
            return Err(Obstacle::lacking(in_server(REPOSITORIES.into()), cause));
        }
        let plan = Plan::new(REPOSITORIES).repeating(true).creating_it();
        Ok(with_step(plan, "updated".into(), Map::new(), update(&options, host, run)?))
    }
}
