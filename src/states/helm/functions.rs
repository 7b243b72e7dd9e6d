//! `helm.*`. Where Salt returns helm's complaint as if it were the answer, these fail.

use super::invocation::{Invocation, Options, read_json, repositories};
use crate::arguments::{Sources, arguments};
use crate::contract::{Reply, Run, functions};
use crate::error::Result;
use crate::system::Writer;
use crate::value::{Map, Value};

arguments! {
    /// What every function takes after its own arguments.
    struct Flags {
        /// Switches such as `wait`.
        flags: Vec<String>,
        /// Options with values, by name.
        kvflags: Sources<Option<Map>>,
    }
}

impl Flags {
    fn options(&self) -> Options {
        Options::new(&self.flags, self.kvflags.as_ref())
    }
}

functions! {
    /// helm's version.
    "helm.version" Version {
        flags: ..Flags,
    } => version(given, host, run);

    /// The releases.
    "helm.list" List {
        /// The namespace.
        namespace: Option<String>,
        flags: ..Flags,
    } => list(given, host, run);

    /// A release's status.
    "helm.status" Status {
        /// The release.
        release: String,
        /// The namespace.
        namespace: Option<String>,
        flags: ..Flags,
    } => status(given, host, run);

    /// A release's revisions.
    "helm.history" History {
        /// The release.
        release: String,
        flags: ..Flags,
    } => history(given, host, run);

    /// A release's own values.
    "helm.get_values" GetValues {
        /// The release.
        release: String,
        flags: ..Flags,
    } => get_values(given, host, run);

    /// A release's manifest.
    "helm.get_manifest" GetManifest {
        /// The release.
        release: String,
        flags: ..Flags,
    } => get_manifest(given, host, run);

    /// Installs a release.
    "helm.install" Install {
        /// The release.
        release: String,
        /// The chart.
        chart: String,
        /// Files of values, or a dictionary.
        values: Sources<Option<Value>>,
        /// The chart's version.
        version: Option<String>,
        /// The namespace.
        namespace: Option<String>,
        /// Values, each as `KEY=VALUE`.
        set: Option<Value>,
        flags: ..Flags,
    } => install(given, host, run);

    /// Upgrades a release.
    "helm.upgrade" Upgrade {
        /// The release.
        release: String,
        /// The chart.
        chart: String,
        /// Files of values, or a dictionary.
        values: Sources<Option<Value>>,
        /// The chart's version.
        version: Option<String>,
        /// The namespace.
        namespace: Option<String>,
        /// Values, each as `KEY=VALUE`.
        set: Option<Value>,
        flags: ..Flags,
    } => upgrade(given, host, run);

    /// Removes a release.
    "helm.uninstall" Uninstall {
        /// The release.
        release: String,
        /// The namespace.
        namespace: Option<String>,
        flags: ..Flags,
    } => uninstall(given, host, run);

    /// Goes back to a revision.
    "helm.rollback" Rollback {
        /// The release.
        release: String,
        /// The revision.
        revision: String,
        /// The namespace.
        namespace: Option<String>,
        flags: ..Flags,
    } => rollback(given, host, run);

    /// Runs a release's tests.
    "helm.test" Test {
        /// The release.
        release: String,
        flags: ..Flags,
    } => test(given, host, run);

    /// Renders a chart.
    "helm.template" Template {
        /// Its name.
        name: String,
        /// The chart.
        chart: String,
        /// Files of values, or a dictionary.
        values: Sources<Option<Value>>,
        /// Values, each as `KEY=VALUE`.
        set: Option<Value>,
        flags: ..Flags,
    } => template(given, host, run);

    /// Adds a repository.
    "helm.repo_add" RepoAdd {
        /// Its name.
        name: String,
        /// Its address.
        url: String,
        /// The namespace.
        namespace: Option<String>,
        flags: ..Flags,
    } => repo_add(given, host, run);

    /// Removes a repository.
    "helm.repo_remove" RepoRemove {
        /// Its name.
        name: String,
        /// The namespace.
        namespace: Option<String>,
        flags: ..Flags,
    } => repo_remove(given, host, run);

    /// Fetches the repositories' indexes.
    "helm.repo_update" RepoUpdate {
        /// The namespace.
        namespace: Option<String>,
        flags: ..Flags,
    } => repo_update(given, host, run);

    /// Searches the repositories.
    "helm.search_repo" SearchRepo {
        /// What to look for.
        keyword: String,
        flags: ..Flags,
    } => search_repo(given, host, run);

    /// A chart's default values.
    "helm.show_values" ShowValues {
        /// The chart.
        chart: String,
        flags: ..Flags,
    } => show_values(given, host, run);

    /// Downloads a chart.
    "helm.pull" Pull {
        /// The chart.
        pkg: String,
        flags: ..Flags,
    } => pull(given, host, run);

    /// Fetches a chart's dependencies.
    "helm.dependency_update" DependencyUpdate {
        /// The chart.
        chart: String,
        flags: ..Flags,
    } => dependency_update(given, host, run);

    /// Installs a plugin.
    "helm.plugin_install" PluginInstall {
        /// Where it is.
        path: String,
        flags: ..Flags,
    } => plugin_install(given, host, run);

    /// The repositories.
    "helm.repo_list" RepoList {
        /// No effect: repositories belong to no namespace.
        _namespace: Option<String>,
        flags: ..Flags,
    } => repo_list(given, host, run);
}

fn version(given: Version, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    Answer::Text.of("version", &[], given.flags.options(), host, run)
}

fn list(given: List, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    Answer::Data.of("list", &[], given.flags.options().with("namespace", given.namespace), host, run)
}

fn status(given: Status, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    Answer::Data.of(
        "status",
        &[&given.release],
        given.flags.options().with("namespace", given.namespace),
        host,
        run,
    )
}

fn history(given: History, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    Answer::Data.of("history", &[&given.release], given.flags.options(), host, run)
}

fn get_values(given: GetValues, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    Answer::Data.of("get values", &[&given.release], given.flags.options(), host, run)
}

fn get_manifest(given: GetManifest, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    Answer::Text.of("get manifest", &[&given.release], given.flags.options(), host, run)
}

fn install(given: Install, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    Answer::Success.of(
        "install",
        &[&given.release, &given.chart],
        given
            .flags
            .options()
            .with("values", given.values.given)
            .with("version", given.version)
            .with("namespace", given.namespace)
            .with("set", given.set),
        host,
        run,
    )
}

fn upgrade(given: Upgrade, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    Answer::Success.of(
        "upgrade",
        &[&given.release, &given.chart],
        given
            .flags
            .options()
            .with("values", given.values.given)
            .with("version", given.version)
            .with("namespace", given.namespace)
            .with("set", given.set),
        host,
        run,
    )
}

fn uninstall(given: Uninstall, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    Answer::Success.of(
        "uninstall",
        &[&given.release],
        given.flags.options().with("namespace", given.namespace),
        host,
        run,
    )
}

fn rollback(given: Rollback, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    Answer::Success.of(
        "rollback",
        &[&given.release, &given.revision],
        given.flags.options().with("namespace", given.namespace),
        host,
        run,
    )
}

fn test(given: Test, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    Answer::Text.of("test", &[&given.release], given.flags.options(), host, run)
}

fn template(given: Template, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    Answer::Text.of(
        "template",
        &[&given.name, &given.chart],
        given.flags.options().with("values", given.values.given).with("set", given.set),
        host,
        run,
    )
}

fn repo_add(given: RepoAdd, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    Answer::Success.of(
        "repo add",
        &[&given.name, &given.url],
        given.flags.options().with("namespace", given.namespace),
        host,
        run,
    )
}

fn repo_remove(given: RepoRemove, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    Answer::Success.of(
        "repo remove",
        &[&given.name],
        given.flags.options().with("namespace", given.namespace),
        host,
        run,
    )
}

fn repo_update(given: RepoUpdate, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    Answer::Success.of(
        "repo update",
        &[],
        given.flags.options().with("namespace", given.namespace),
        host,
        run,
    )
}

fn search_repo(given: SearchRepo, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    Answer::Data.of("search repo", &[&given.keyword], given.flags.options(), host, run)
}

fn show_values(given: ShowValues, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    Answer::Text.of("show values", &[&given.chart], given.flags.options(), host, run)
}

fn pull(given: Pull, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    Answer::Success.of("pull", &[&given.pkg], given.flags.options(), host, run)
}

fn dependency_update(given: DependencyUpdate, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    Answer::Success.of("dependency update", &[&given.chart], given.flags.options(), host, run)
}

fn plugin_install(given: PluginInstall, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    Answer::Success.of("plugin install", &[&given.path], given.flags.options(), host, run)
}

fn repo_list(given: RepoList, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    Answer::Repositories.of("repo list", &[], given.flags.options(), host, run)
}

/// What a function makes of helm's output.
enum Answer {
    Success,
    Text,
    /// Parsed, unless the options ask for another format than JSON.
    Data,
    /// Parsed, and empty where helm fails for having none.
    Repositories,
}

impl Answer {
    fn of(
        self,
        subcommand: &str,
        operands: &[&str],
        mut options: Options,
        host: &Writer,
        run: &dyn Run,
    ) -> Result<Value> {
        if matches!(self, Self::Repositories) {
            return repositories(&options, host, run);
        }
        if matches!(self, Self::Data) && !options.has("output") {
            options = options.with("output", "json");
        }
        let words = Vec::from_iter(subcommand.split(' '));
        let printed = Invocation::new(&words, operands, &options, host, run)?.execute(host)?;
        match self {
            Self::Success => Ok(true.into()),
            Self::Data if options.value("output") == Some(&"json".into()) => read_json(&printed),
            _ => Ok(printed.trim_end().into()),
        }
    }
}
