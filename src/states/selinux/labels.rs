//! SELinux's rules for labelling files and ports.

use super::tools::Rules;
use crate::arguments::{NonEmpty, arguments};
use crate::contract::steps::Steps;
use crate::contract::{Apply, Inspect, State, Verdict, old_and_new};
use crate::error::{Error, Result, error};
use crate::system::Reader;
use crate::system::process::Command;
use crate::system::settings::check_word;
use crate::value::map;

/// What `semanage` takes for each kind of file, and what it lists.
const FILE_KINDS: [(&str, &str); 8] = [
    ("a", "all files"),
    ("f", "regular file"),
    ("d", "directory"),
    ("c", "character device"),
    ("b", "block device"),
    ("s", "socket"),
    ("l", "symbolic link"),
    ("p", "named pipe"),
];

fn file_rule(host: &Reader, pattern: &str, letter: &str, rules: Rules) -> Result<Option<String>> {
    let unknown = || error!("'{letter}' is not a `filetype`").hint("use one of a, f, d, c, b, s, l and p");
    let (_, kind) = FILE_KINDS.iter().find(|(it, _)| *it == letter).ok_or_else(unknown)?;
    host.selinux_file_rule(pattern, kind, rules).map_err(Error::unanswered)
}

/// Whether `user:role:type:level` has those of the user, type and level that are given.
fn has_parts(context: &str, [user, kind, level]: [Option<&str>; 3]) -> bool {
    // A rule that leaves files unlabelled has `<<None>>` for its whole context.
    if !context.contains(':') {
        return kind.is_none_or(|kind| kind.eq_ignore_ascii_case(context));
    }
    context
        .splitn(4, ':')
        .zip([user, None, kind, level])
        .all(|(part, wanted)| wanted.is_none_or(|it| it == part))
}

arguments! {
    /// Ensures that SELinux has a rule that labels these files. `selinux.fcontext_policy_applied` relabels them.
    pub(super) struct FileRule {
        /// A regular expression for their paths.
        name: String,
        /// Their type.
        sel_type: String,
        /// The letter of their kind; `a` is all.
        filetype: String = "a",
        /// Their SELinux user.
        sel_user: NonEmpty<String>,
        /// Their level.
        sel_level: NonEmpty<String>,
    }
}

impl State for FileRule {
    type Change = Steps;

    fn check(&self, &Inspect { host, .. }: &Inspect) -> Result<Verdict<Steps>> {
        let (plan, old) = (
            Steps::new(format!("The SELinux rule for {}", self.name)),
            file_rule(host, &self.name, &self.filetype, Rules::All)?,
        );
        let parts = [self.sel_user.0.as_deref(), Some(&self.sel_type), self.sel_level.0.as_deref()];
        if old.as_ref().is_some_and(|context| has_parts(context, parts)) {
            return plan.verdict();
        }
        let options = ["--seuser", "--type", "--range"].into_iter().zip(parts);
        let command = Command::new("semanage")
            .args(["fcontext", if old.is_some() { "--modify" } else { "--add" }, "--ftype", &self.filetype])
            .args(options.filter_map(|(option, value)| Some(format!("{option}={}", value?))))
            .args(["--", &self.name]);
        plan.running("set", old_and_new(old, &self.sel_type), command).verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}

arguments! {
    /// Ensures that SELinux has no rule for these files.
    pub(super) struct FileRuleAbsent {
        /// The rule's regular expression.
        name: String,
        /// The letter of its kind of file.
        filetype: String = "a",
        /// Only a rule with this type.
        sel_type: NonEmpty<String>,
        /// Only a rule with this SELinux user.
        sel_user: NonEmpty<String>,
        /// Only a rule with this level.
        sel_level: NonEmpty<String>,
    }
}

impl State for FileRuleAbsent {
    type Change = Steps;

    fn check(&self, &Inspect { host, .. }: &Inspect) -> Result<Verdict<Steps>> {
        let plan = Steps::new(format!("The SELinux rule for {}", self.name));
        let parts = [&self.sel_user, &self.sel_type, &self.sel_level].map(|it| it.0.as_deref());
        let find = |rules| {
            Ok::<_, Error>(
                file_rule(host, &self.name, &self.filetype, rules)?.filter(|it| has_parts(it, parts)),
            )
        };
        let Some(old) = find(Rules::Local)? else {
            let is_built_in = self.sel_type.0.is_some() && find(Rules::All)?.is_some();
            return if is_built_in { Err(built_in()) } else { plan.verdict() };
        };
        let command = Command::new("semanage").args([
            "fcontext",
            "--delete",
            "--ftype",
            &self.filetype,
            "--",
            &self.name,
        ]);
        plan.running("removed", old_and_new(old, ()), command).verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}

arguments! {
    /// Ensures that files have the labels that SELinux's rules give them.
    pub(super) struct Applied {
        /// A path.
        name: String,
        /// All that is below it too.
        recursive: bool = false,
    }
}

impl State for Applied {
    type Change = Steps;

    fn check(&self, &Inspect { host, .. }: &Inspect) -> Result<Verdict<Steps>> {
        let arguments: Vec<_> = ["-v", "-F"]
            .into_iter()
            .chain(self.recursive.then_some("-R"))
            .chain(["--", &self.name])
            .collect();
        let wrong =
            host.ask_selinux("restorecon", &[&["-n"], &arguments[..]].concat()).map_err(Error::unanswered)?;
        let plan = Steps::new(&self.name);
        if wrong.trim().is_empty() {
            return plan.verdict();
        }
        plan.running(
            "relabelled",
            map! { "labels" => wrong.trim() },
            Command::new("restorecon").args(arguments),
        )
        .verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}

/// From `protocol` and `port`, or else from a name such as `tcp/8080`.
fn built_in() -> Error {
    error!("that rule is the policy's own, and cannot be removed").hint("give it another type instead")
}

/// Those that are in force, and whether they are of a local rule.
fn port_types(host: &Reader, protocol: &str, port: &str) -> Result<(Vec<String>, bool)> {
    let local = host.selinux_port_types(protocol, port, Rules::Local).map_err(Error::unanswered)?;
    Ok(if local.is_empty() {
        (host.selinux_port_types(protocol, port, Rules::All)?, false)
    } else {
        (local, true)
    })
}

fn port_of<'a>(
    name: &'a str,
    protocol: &'a NonEmpty<String>,
    port: &'a NonEmpty<String>,
) -> Result<(&'a str, &'a str)> {
    let found = protocol.0.as_deref().zip(port.0.as_deref()).or_else(|| name.split_once('/'));
    let (protocol, port) =
        found.ok_or_else(|| error!("'{name}' is not a port").hint("write it as in tcp/8080"))?;
    check_word(protocol, "a protocol").and(check_word(port, "a port")).and(Ok((protocol, port)))
}

arguments! {
    /// Ensures that SELinux gives a port this type.
    pub(super) struct PortRule {
        /// Such as `tcp/8080` or `udp/5000-5010`.
        name: String,
        /// Its type.
        sel_type: String,
        /// With `port`, in place of `name`.
        protocol: NonEmpty<String>,
        /// The port or range.
        port: NonEmpty<String>,
        /// The level of a new rule.
        sel_range: NonEmpty<String>,
    }
}

impl State for PortRule {
    type Change = Steps;

    fn check(&self, &Inspect { host, .. }: &Inspect) -> Result<Verdict<Steps>> {
        let (protocol, port) = port_of(&self.name, &self.protocol, &self.port)?;
        let plan = Steps::new(format!("The SELinux rule for {protocol}/{port}"));
        let old = port_types(host, protocol, port)?.0;
        if old.contains(&self.sel_type) {
            return plan.verdict();
        }
        let command = Command::new("semanage")
            .args([
                "port",
                if old.is_empty() { "--add" } else { "--modify" },
                &format!("--type={}", self.sel_type),
            ])
            .args(self.sel_range.0.iter().map(|range| format!("--range={range}")))
            .args(["--proto", protocol, port]);
        plan.running("set", old_and_new(old.first(), &self.sel_type), command).verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}

arguments! {
    /// Ensures that SELinux has no rule for a port.
    pub(super) struct PortRuleAbsent {
        /// Such as `tcp/8080`.
        name: String,
        /// Only a rule with this type.
        sel_type: NonEmpty<String>,
        /// With `port`, in place of `name`.
        protocol: NonEmpty<String>,
        /// The port or range.
        port: NonEmpty<String>,
    }
}

impl State for PortRuleAbsent {
    type Change = Steps;

    fn check(&self, &Inspect { host, .. }: &Inspect) -> Result<Verdict<Steps>> {
        let (protocol, port) = port_of(&self.name, &self.protocol, &self.port)?;
        let plan = Steps::new(format!("The SELinux rule for {protocol}/{port}"));
        let (types, is_local) = port_types(host, protocol, port)?;
        let is_meant = |kind: &&String| self.sel_type.0.as_ref().is_none_or(|wanted| wanted == *kind);
        let Some(old) = types.iter().find(is_meant) else { return plan.verdict() };
        if !is_local {
            return if self.sel_type.0.is_some() { Err(built_in()) } else { plan.verdict() };
        }
        plan.running(
            "removed",
            old_and_new(old, ()),
            Command::new("semanage").args(["port", "--delete", "--proto", protocol, port]),
        )
        .verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}

#[cfg(test)]
mod tests {
    use super::has_parts;

    #[test]
    fn a_rule_with_no_label_has_no_type() {
        let of_type = |kind| [None, Some(kind), None];
        assert!(has_parts("system_u:object_r:var_t:s0", of_type("var_t")));
        assert!(has_parts("<<None>>", of_type("<<none>>")));
        assert!(!has_parts("<<None>>", of_type("var_t")));
    }
}
