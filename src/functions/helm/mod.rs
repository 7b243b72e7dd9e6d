//! `helm.*`. Where Salt returns helm's complaint as if it were the answer, these fail.

pub(crate) mod invocation;

use invocation::{Invocation, Options, read_json, repositories};

use super::plan::OrError;
use super::{Run, functions};
use crate::error::Result;
use crate::system::Writer;
use crate::value::{Map, Value};

functions! {
    /// helm's version.
    "helm.version" Version {
        /// Switches such as `wait`.
        flags: Vec<String>,
        /// Options with values, by name.
        kvflags: Option<Map>,
    } => |given, host, run| {
        let options = Options::new(&given.flags, given.kvflags.as_ref());
        Answer::Text.of(&["version"], &[], options, host, run)
    };

    /// The releases.
    "helm.list" List {
        /// The namespace.
        namespace: Option<String>,
        /// Switches such as `wait`.
        flags: Vec<String>,
        /// Options with values, by name.
        kvflags: Option<Map>,
    } => |given, host, run| {
        let options = Options::new(&given.flags, given.kvflags.as_ref()).with("namespace", given.namespace);
        Answer::Data.of(&["list"], &[], options, host, run)
    };

    /// A release's status.
    "helm.status" Status {
        /// The release.
        release: String,
        /// The namespace.
        namespace: Option<String>,
        /// Switches such as `wait`.
        flags: Vec<String>,
        /// Options with values, by name.
        kvflags: Option<Map>,
    } => |given, host, run| {
        let options = Options::new(&given.flags, given.kvflags.as_ref()).with("namespace", given.namespace);
        Answer::Data.of(&["status"], &[&given.release], options, host, run)
    };

    /// A release's revisions.
    "helm.history" History {
        /// The release.
        release: String,
        /// Switches such as `wait`.
        flags: Vec<String>,
        /// Options with values, by name.
        kvflags: Option<Map>,
    } => |given, host, run| {
        let options = Options::new(&given.flags, given.kvflags.as_ref());
        Answer::Data.of(&["history"], &[&given.release], options, host, run)
    };

    /// A release's own values.
    "helm.get_values" GetValues {
        /// The release.
        release: String,
        /// Switches such as `wait`.
        flags: Vec<String>,
        /// Options with values, by name.
        kvflags: Option<Map>,
    } => |given, host, run| {
        let options = Options::new(&given.flags, given.kvflags.as_ref());
        Answer::Data.of(&["get", "values"], &[&given.release], options, host, run)
    };

    /// A release's manifest.
    "helm.get_manifest" GetManifest {
        /// The release.
        release: String,
        /// Switches such as `wait`.
        flags: Vec<String>,
        /// Options with values, by name.
        kvflags: Option<Map>,
    } => |given, host, run| {
        let options = Options::new(&given.flags, given.kvflags.as_ref());
        Answer::Text.of(&["get", "manifest"], &[&given.release], options, host, run)
    };

    /// Installs a release.
    "helm.install" Install {
        /// The release.
        release: String,
        /// The chart.
        chart: String,
        /// Files of values, or a dictionary.
        values: Option<Value>,
        /// The chart's version.
        version: Option<String>,
        /// The namespace.
        namespace: Option<String>,
        /// Values, each as `KEY=VALUE`.
        set: Option<Value>,
        /// Switches such as `wait`.
        flags: Vec<String>,
        /// Options with values, by name.
        kvflags: Option<Map>,
    } => |given, host, run| {
        let options = Options::new(&given.flags, given.kvflags.as_ref())
            .with("values", given.values)
            .with("version", given.version)
            .with("namespace", given.namespace)
            .with("set", given.set);
        Answer::Success.of(&["install"], &[&given.release, &given.chart], options, host, run)
    };

    /// Upgrades a release.
    "helm.upgrade" Upgrade {
        /// The release.
        release: String,
        /// The chart.
        chart: String,
        /// Files of values, or a dictionary.
        values: Option<Value>,
        /// The chart's version.
        version: Option<String>,
        /// The namespace.
        namespace: Option<String>,
        /// Values, each as `KEY=VALUE`.
        set: Option<Value>,
        /// Switches such as `wait`.
        flags: Vec<String>,
        /// Options with values, by name.
        kvflags: Option<Map>,
    } => |given, host, run| {
        let options = Options::new(&given.flags, given.kvflags.as_ref())
            .with("values", given.values)
            .with("version", given.version)
            .with("namespace", given.namespace)
            .with("set", given.set);
        Answer::Success.of(&["upgrade"], &[&given.release, &given.chart], options, host, run)
    };

    /// Removes a release.
    "helm.uninstall" Uninstall {
        /// The release.
        release: String,
        /// The namespace.
        namespace: Option<String>,
        /// Switches such as `wait`.
        flags: Vec<String>,
        /// Options with values, by name.
        kvflags: Option<Map>,
    } => |given, host, run| {
        let options = Options::new(&given.flags, given.kvflags.as_ref()).with("namespace", given.namespace);
        Answer::Success.of(&["uninstall"], &[&given.release], options, host, run)
    };

    /// Goes back to a revision.
    "helm.rollback" Rollback {
        /// The release.
        release: String,
        /// The revision.
        revision: String,
        /// The namespace.
        namespace: Option<String>,
        /// Switches such as `wait`.
        flags: Vec<String>,
        /// Options with values, by name.
        kvflags: Option<Map>,
    } => |given, host, run| {
        let options = Options::new(&given.flags, given.kvflags.as_ref()).with("namespace", given.namespace);
        Answer::Success.of(&["rollback"], &[&given.release, &given.revision], options, host, run)
    };

    /// Runs a release's tests.
    "helm.test" Test {
        /// The release.
        release: String,
        /// Switches such as `wait`.
        flags: Vec<String>,
        /// Options with values, by name.
        kvflags: Option<Map>,
    } => |given, host, run| {
        let options = Options::new(&given.flags, given.kvflags.as_ref());
        Answer::Text.of(&["test"], &[&given.release], options, host, run)
    };

    /// Renders a chart.
    "helm.template" Template {
        /// Its name.
        name: String,
        /// The chart.
        chart: String,
        /// Files of values, or a dictionary.
        values: Option<Value>,
        /// Values, each as `KEY=VALUE`.
        set: Option<Value>,
        /// Switches such as `wait`.
        flags: Vec<String>,
        /// Options with values, by name.
        kvflags: Option<Map>,
    } => |given, host, run| {
        let options = Options::new(&given.flags, given.kvflags.as_ref())
            .with("values", given.values)
            .with("set", given.set);
        Answer::Text.of(&["template"], &[&given.name, &given.chart], options, host, run)
    };

    /// Adds a repository.
    "helm.repo_add" RepoAdd {
        /// Its name.
        name: String,
        /// Its address.
        url: String,
        /// The namespace.
        namespace: Option<String>,
        /// Switches such as `wait`.
        flags: Vec<String>,
        /// Options with values, by name.
        kvflags: Option<Map>,
    } => |given, host, run| {
        let options = Options::new(&given.flags, given.kvflags.as_ref()).with("namespace", given.namespace);
        Answer::Success.of(&["repo", "add"], &[&given.name, &given.url], options, host, run)
    };

    /// Removes a repository.
    "helm.repo_remove" RepoRemove {
        /// Its name.
        name: String,
        /// The namespace.
        namespace: Option<String>,
        /// Switches such as `wait`.
        flags: Vec<String>,
        /// Options with values, by name.
        kvflags: Option<Map>,
    } => |given, host, run| {
        let options = Options::new(&given.flags, given.kvflags.as_ref()).with("namespace", given.namespace);
        Answer::Success.of(&["repo", "remove"], &[&given.name], options, host, run)
    };

    /// Fetches the repositories' indexes.
    "helm.repo_update" RepoUpdate {
        /// The namespace.
        namespace: Option<String>,
        /// Switches such as `wait`.
        flags: Vec<String>,
        /// Options with values, by name.
        kvflags: Option<Map>,
    } => |given, host, run| {
        let options = Options::new(&given.flags, given.kvflags.as_ref()).with("namespace", given.namespace);
        Answer::Success.of(&["repo", "update"], &[], options, host, run)
    };

    /// Searches the repositories.
    "helm.search_repo" SearchRepo {
        /// What to look for.
        keyword: String,
        /// Switches such as `wait`.
        flags: Vec<String>,
        /// Options with values, by name.
        kvflags: Option<Map>,
    } => |given, host, run| {
        let options = Options::new(&given.flags, given.kvflags.as_ref());
        Answer::Data.of(&["search", "repo"], &[&given.keyword], options, host, run)
    };

    /// A chart's default values.
    "helm.show_values" ShowValues {
        /// The chart.
        chart: String,
        /// Switches such as `wait`.
        flags: Vec<String>,
        /// Options with values, by name.
        kvflags: Option<Map>,
    } => |given, host, run| {
        let options = Options::new(&given.flags, given.kvflags.as_ref());
        Answer::Text.of(&["show", "values"], &[&given.chart], options, host, run)
    };

    /// Downloads a chart.
    "helm.pull" Pull {
        /// The chart.
        pkg: String,
        /// Switches such as `wait`.
        flags: Vec<String>,
        /// Options with values, by name.
        kvflags: Option<Map>,
    } => |given, host, run| {
        let options = Options::new(&given.flags, given.kvflags.as_ref());
        Answer::Success.of(&["pull"], &[&given.pkg], options, host, run)
    };

    /// Fetches a chart's dependencies.
    "helm.dependency_update" DependencyUpdate {
        /// The chart.
        chart: String,
        /// Switches such as `wait`.
        flags: Vec<String>,
        /// Options with values, by name.
        kvflags: Option<Map>,
    } => |given, host, run| {
        let options = Options::new(&given.flags, given.kvflags.as_ref());
        Answer::Success.of(&["dependency", "update"], &[&given.chart], options, host, run)
    };

    /// Installs a plugin.
    "helm.plugin_install" PluginInstall {
        /// Where it is.
        path: String,
        /// Switches such as `wait`.
        flags: Vec<String>,
        /// Options with values, by name.
        kvflags: Option<Map>,
    } => |given, host, run| {
        let options = Options::new(&given.flags, given.kvflags.as_ref());
        Answer::Success.of(&["plugin", "install"], &[&given.path], options, host, run)
    };

    /// The repositories.
    "helm.repo_list" RepoList {
        /// No effect: repositories belong to no namespace.
        _namespace: Option<String>,
        /// Switches such as `wait`.
        flags: Vec<String>,
        /// Options with values, by name.
        kvflags: Option<Map>,
    } => |given, host, run| repositories(&Options::new(&given.flags, given.kvflags.as_ref()), host, run).or_error();
}

/// What a function makes of helm's output.
enum Answer {
    Success,
    Text,
    /// Parsed, unless the options ask for another format than JSON.
    Data,
}

impl Answer {
    fn of(
        self,
        words: &[&str],
        operands: &[&str],
        mut options: Options,
        host: &Writer,
        run: &dyn Run,
    ) -> Result<Value> {
        if matches!(self, Self::Data) && !options.has("output") {
            options = options.with("output", "json");
        }
        let printed = Invocation::new(words, operands, &options, host, run).or_error()?.execute(host)?;
        match self {
            Self::Success => Ok(true.into()),
            Self::Data if options.value("output") == Some(&"json".into()) => read_json(&printed),
            _ => Ok(printed.trim_end().into()),
        }
    }
}
