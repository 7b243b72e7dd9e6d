//! `helm.*`. Where Salt returns helm's complaint as if it were the answer, these fail.

pub(crate) mod invocation;

use invocation::{Invocation, Options, read_json, repositories};

use super::plan::OrError;
use super::{Run, functions};
use crate::error::Result;
use crate::system::Writer;
use crate::value::{Map, Value};

/// As `functions!`, with `flags` and `kvflags` after the other arguments. In place of a body come the kind of
/// [`Answer`], the subcommand, the arguments that are its operands, and those that are options of the same name.
macro_rules! subcommands {
    ($(
        $(#[doc = $doc:literal])*
        $name:literal $arguments:ident { $($fields:tt)* }
            => $answer:ident of $words:literal ($($operand:ident),*) $(with $($option:ident),+)?;
    )*) => {
        functions! {$(
            $(#[doc = $doc])*
            $name $arguments {
                $($fields)*
                /// Switches such as `wait`.
                flags: Vec<String>,
                /// Options with values, by name.
                kvflags: Option<Map>,
            } => |given, host, run| {
                let options = Options::new(&given.flags, given.kvflags.as_ref())
                    $($(.with(stringify!($option), given.$option))+)?;
                Answer::$answer.of($words, &[$(&given.$operand),*], options, host, run)
            };
        )*}
    };
}

subcommands! {
    /// helm's version.
    "helm.version" Version {} => Text of "version" ();

    /// The releases.
    "helm.list" List {
        /// The namespace.
        namespace: Option<String>,
    } => Data of "list" () with namespace;

    /// A release's status.
    "helm.status" Status {
        /// The release.
        release: String,
        /// The namespace.
        namespace: Option<String>,
    } => Data of "status" (release) with namespace;

    /// A release's revisions.
    "helm.history" History {
        /// The release.
        release: String,
    } => Data of "history" (release);

    /// A release's own values.
    "helm.get_values" GetValues {
        /// The release.
        release: String,
    } => Data of "get values" (release);

    /// A release's manifest.
    "helm.get_manifest" GetManifest {
        /// The release.
        release: String,
    } => Text of "get manifest" (release);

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
    } => Success of "install" (release, chart) with values, version, namespace, set;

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
    } => Success of "upgrade" (release, chart) with values, version, namespace, set;

    /// Removes a release.
    "helm.uninstall" Uninstall {
        /// The release.
        release: String,
        /// The namespace.
        namespace: Option<String>,
    } => Success of "uninstall" (release) with namespace;

    /// Goes back to a revision.
    "helm.rollback" Rollback {
        /// The release.
        release: String,
        /// The revision.
        revision: String,
        /// The namespace.
        namespace: Option<String>,
    } => Success of "rollback" (release, revision) with namespace;

    /// Runs a release's tests.
    "helm.test" Test {
        /// The release.
        release: String,
    } => Text of "test" (release);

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
    } => Text of "template" (name, chart) with values, set;

    /// Adds a repository.
    "helm.repo_add" RepoAdd {
        /// Its name.
        name: String,
        /// Its address.
        url: String,
        /// The namespace.
        namespace: Option<String>,
    } => Success of "repo add" (name, url) with namespace;

    /// Removes a repository.
    "helm.repo_remove" RepoRemove {
        /// Its name.
        name: String,
        /// The namespace.
        namespace: Option<String>,
    } => Success of "repo remove" (name) with namespace;

    /// Fetches the repositories' indexes.
    "helm.repo_update" RepoUpdate {
        /// The namespace.
        namespace: Option<String>,
    } => Success of "repo update" () with namespace;

    /// Searches the repositories.
    "helm.search_repo" SearchRepo {
        /// What to look for.
        keyword: String,
    } => Data of "search repo" (keyword);

    /// A chart's default values.
    "helm.show_values" ShowValues {
        /// The chart.
        chart: String,
    } => Text of "show values" (chart);

    /// Downloads a chart.
    "helm.pull" Pull {
        /// The chart.
        pkg: String,
    } => Success of "pull" (pkg);

    /// Fetches a chart's dependencies.
    "helm.dependency_update" DependencyUpdate {
        /// The chart.
        chart: String,
    } => Success of "dependency update" (chart);

    /// Installs a plugin.
    "helm.plugin_install" PluginInstall {
        /// Where it is.
        path: String,
    } => Success of "plugin install" (path);

    /// The repositories.
    "helm.repo_list" RepoList {
        /// No effect: repositories belong to no namespace.
        _namespace: Option<String>,
    } => Repositories of "repo list" ();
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
            return repositories(&options, host, run).or_error();
        }
        if matches!(self, Self::Data) && !options.has("output") {
            options = options.with("output", "json");
        }
        let words = Vec::from_iter(subcommand.split(' '));
        let printed = Invocation::new(&words, operands, &options, host, run).or_error()?.execute(host)?;
        match self {
            Self::Success => Ok(true.into()),
            Self::Data if options.value("output") == Some(&"json".into()) => read_json(&printed),
            _ => Ok(printed.trim_end().into()),
        }
    }
}
