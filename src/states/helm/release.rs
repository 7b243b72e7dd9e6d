//! Releases. One is in place if it is deployed with the chart and the values that an upgrade would give it.
//! Manifests are not compared, since charts put random secrets and revision numbers in them.

use indexmap::IndexSet;

use super::invocation::{Invocation, Options};
use super::{REPOSITORIES, with_step};
use crate::arguments::{Sources, arguments};
use crate::contract::steps::{Steps, in_server};
use crate::contract::{Apply, Inspect, Run, State, Verdict, old_and_new};
use crate::creation::Creation;
use crate::error::{Error, OrFail, Result, error};
use crate::system::Reader;
use crate::system::files::Algorithm;
use crate::value::{Map, Value, map};

fn subject(release: &str) -> String {
    format!("Helm release {release}")
}

/// The release's line of `helm list`, which tells a missing release from a cluster that does not answer.
fn find(release: &str, options: &Options, host: &Reader, run: &dyn Run) -> Result<Option<Map>> {
    let options = options.global().switched(&["deployed", "failed", "pending", "uninstalling"]);
    let options =
        options.with("filter", format!("^{}$", crate::pattern::escape(release))).with("output", "json");
    let listed =
        Invocation::new(&["list"], &[], &options, host, run)?.read(host).map_err(Error::unanswered)?;
    Ok(listed
        .one_or_many()
        .iter()
        .filter_map(Value::as_map)
        .find(|it| it.text("name") == Some(release))
        .cloned())
}

arguments! {
    /// Installs a release, or upgrades it if its chart or its values differ.
    pub(super) struct Present {
        /// The release.
        name: String,
        /// `REPOSITORY/CHART`, an address, or an absolute path on the host.
        chart: String,
        /// Files of values on the host or in the tree, or a dictionary; or a list of those.
        values: Sources<Option<Value>>,
        /// The chart's version; by default the latest.
        version: Option<String>,
        /// The namespace.
        namespace: Option<String>,
        /// Values, each as `KEY=VALUE`.
        set: Option<Value>,
        /// Switches for `helm upgrade --install`, such as `wait`.
        flags: Vec<String>,
        /// Its options with values, such as `kubeconfig`.
        kvflags: Sources<Option<Map>>,
    }
}

/// The dotted paths at which two sets of values differ. The values themselves may be secret.
fn differing_paths(old: Option<&Value>, new: Option<&Value>, path: &str) -> Vec<String> {
    let is_table = |side: Option<&Value>| side.is_none_or(|value| value.as_map().is_some());
    if old == new {
        return Vec::new();
    }
    let keys: IndexSet<_> =
        [old, new].into_iter().flatten().filter_map(Value::as_map).flat_map(|it| it.keys()).collect();
    if !path.is_empty() && (keys.is_empty() || !is_table(old) || !is_table(new)) {
        return vec![path[1..].to_owned()];
    }
    let below = |key: &Value| {
        let [old, new] = [old, new].map(|side| side?.as_map()?.get(key));
        differing_paths(old, new, &format!("{path}.{key}"))
    };
    keys.into_iter().flat_map(below).collect()
}

impl Present {
    /// A chart on the host can be edited and keep its version, so a digest of its files goes in the release's
    /// description.
    fn local_mark(&self, options: &Options, host: &Reader) -> Result<Option<String>> {
        let Some(entry) = host.followed(self.chart.as_str())? else { return Ok(None) };
        let mut listing = String::new();
        if entry.is_directory() {
            // Dependencies are packed anew each time that they are fetched.
            let is_fetched = |at: &std::path::Path| {
                options.has("dependency-update") && (at.starts_with("charts") || at.ends_with("Chart.lock"))
            };
            for (at, _) in host.walk(host.real_path(&self.chart)?, |at| !at.below().ends_with(".git"))? {
                if host.is_file(at.path()) && !is_fetched(at.below()) {
                    listing +=
                        &format!("{} {}\n", host.digest(at.path(), Algorithm::SHA256)?, at.below().display());
                }
            }
        } else {
            listing = host.digest(self.chart.as_str(), Algorithm::SHA256)?;
        }
        let digest = Algorithm::SHA256.digest(listing.as_bytes()).or_fail(|| "cannot digest the chart")?;
        Ok(Some(format!("chart files {}", &digest[..16])))
    }

    fn differences(
        &self,
        listed: &Map,
        mark: Option<&str>,
        options: &Options,
        host: &Reader,
        run: &dyn Run,
    ) -> Result<Map> {
        let status = options.global().with("output", "json");
        let current = Invocation::new(&["status"], &[&self.name], &status, host, run)?.read(host)?;
        let rehearsal =
            options.clone().without("dependency-update").switched(&["dry-run"]).with("output", "json");
        let wanted =
            Invocation::new(&["upgrade"], &[&self.name, &self.chart], &rehearsal, host, run)?.read(host);
        let wanted = wanted.map_err(|cause| cause.lacking(in_server(REPOSITORIES)))?;

        let text = |value: &Value, path| value.traverse(path, ":").map(Value::to_string).unwrap_or_default();
        let chart =
            format!("{}-{}", text(&wanted, "chart:metadata:name"), text(&wanted, "chart:metadata:version"));
        let mut changes = Map::new();
        for (attribute, new) in [("status", "deployed"), ("chart", &chart)] {
            if listed.text(attribute) != Some(new) {
                changes.set(attribute, old_and_new(listed.get(attribute), new));
            }
        }
        let paths = differing_paths(current.get("config"), wanted.get("config"), "");
        if !paths.is_empty() {
            changes.set("values", paths);
        }
        if mark.is_some_and(|mark| !text(&current, "info:description").contains(mark)) {
            changes.set("chart_files", "differ");
        }
        Ok(changes)
    }
}

impl State for Present {
    type Change = Steps;

    fn check(&self, &Inspect { host, run }: &Inspect) -> Result<Verdict<Steps>> {
        let mut options = Options::new(&self.flags, self.kvflags.as_ref())
            .switched(&["install"])
            .with("values", self.values.given.clone())
            .with("version", self.version.clone())
            .with("namespace", self.namespace.clone())
            .with("set", self.set.clone());
        if options.has("dry-run") {
            return Err(error!("with the flag `dry-run` nothing would be installed").hint("use `test=True`"));
        }
        let is_pending = |path: &str| {
            host.is_pending(&Creation::File(path.into()))
                || host.is_pending(&Creation::Directory(path.into()))
        };
        let files = self.values.iter().flat_map(Value::one_or_many).filter_map(Value::as_str);
        if let Some(path) = files.chain([self.chart.as_str()]).find(|path| is_pending(path)) {
            let awaited = if host.is_pending(&Creation::File(path.into())) {
                Creation::File
            } else {
                Creation::Directory
            };
            return Err(error!("{path} is yet to be written").lacking(awaited(path.into())));
        }
        let mark = self.local_mark(&options, host)?;
        if let Some(mark) = &mark {
            let description =
                options.value("description").map_or_else(|| mark.clone(), |own| format!("{own} ({mark})"));
            options = options.without("description").with("description", description);
        }
        let (deed, changes) = match find(&self.name, &options, host, run)? {
            None => ("installed", map! { "name" => &self.name, "chart" => old_and_new((), &self.chart) }),
            Some(listed) => ("upgraded", self.differences(&listed, mark.as_deref(), &options, host, run)?),
        };
        let plan = Steps::new(subject(&self.name));
        if changes.is_empty() {
            return plan.verdict();
        }
        let upgrade = Invocation::new(&["upgrade"], &[&self.name, &self.chart], &options, host, run)?;
        with_step(plan, deed.into(), changes, upgrade).verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}

arguments! {
    /// Uninstalls a release.
    pub(super) struct Absent {
        /// The release.
        name: String,
        /// The namespace.
        namespace: Option<String>,
        /// Switches for `helm uninstall`, such as `keep-history`.
        flags: Vec<String>,
        /// Its options with values, such as `kubeconfig`.
        kvflags: Sources<Option<Map>>,
    }
}

impl State for Absent {
    type Change = Steps;

    fn check(&self, &Inspect { host, run }: &Inspect) -> Result<Verdict<Steps>> {
        let options =
            Options::new(&self.flags, self.kvflags.as_ref()).with("namespace", self.namespace.clone());
        let plan = Steps::new(subject(&self.name));
        if find(&self.name, &options, host, run)?.is_none() {
            return plan.verdict();
        }
        let uninstall = Invocation::new(&["uninstall"], &[&self.name], &options, host, run)?;
        with_step(plan, "uninstalled".into(), map! { "absent" => &self.name }, uninstall).verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}
