//! `--help`, which fits a screen, and `--help-all`, which lists every flag.

use clap::{Arg, ArgAction, Command};

/// What the short help of a command shows.
struct Page {
    /// The command's name, and that of the link that stands for it.
    names: &'static [&'static str],
    /// What follows the name, and what that does.
    examples: &'static [(&'static str, &'static str)],
    flags: &'static [&'static str],
}

const PAGES: &[Page] = &[
    Page {
        names: &["brine", "salt-ssh"],
        examples: &[
            ("'*' test.ping", "reach every host of the roster"),
            ("'web*' state.apply test=True", "show what would change"),
            ("--host me@db1 --sudo '*' -r uptime", "a shell command, with no roster"),
        ],
        flags: &["config-dir", "sudo"],
    },
    Page {
        names: &["call", "salt-call"],
        examples: &[
            ("state.apply test=True", "show what would change here"),
            ("grains.get os", "one grain"),
            ("sys.state_doc file.managed", "the arguments of a state"),
        ],
        flags: &["config-dir", "id", "file-root", "pillar-root", "grains", "doc", "log-level"],
    },
    Page {
        names: &["run", "salt-run"],
        examples: &[
            ("state.orchestrate deploy", "run the steps of deploy.sls"),
            ("manage.status", "which hosts answer"),
            ("inventory.list", "the roster, as it was read"),
        ],
        flags: &["config-dir", "roster-file", "sudo", "log-level"],
    },
    Page {
        names: &["cp"],
        examples: &[
            ("motd 'web*:/etc'", "to each host"),
            ("'web*:/var/log/nginx' logs", "into logs/HOST/nginx"),
        ],
        flags: &["config-dir", "roster-file", "sudo"],
    },
    Page {
        names: &["salt-cp"],
        examples: &[("'web*' motd /etc", "to each host")],
        flags: &["config-dir", "sudo"],
    },
    Page {
        names: &["ssh"],
        examples: &[("web1", "a shell, with the roster's login"), ("db1 psql <dump.sql", "a command")],
        flags: &["config-dir", "roster-file"],
    },
    Page {
        names: &["check"],
        examples: &[
            ("", "the top file, for every host"),
            ("'web*' nginx --as rocky-9", "one SLS, for some"),
            ("--pillar-file pillar.example", "a formula, in its checkout"),
        ],
        flags: &["config-dir", "as", "grains", "strict", "no-secrets"],
    },
    Page {
        names: &["test"],
        examples: &[
            ("", "the top file, or kitchen.yml"),
            ("nginx --as debian-13,rocky-9", "one SLS, on two systems"),
        ],
        flags: &["as", "pillar-file", "keep", "junit"],
    },
    Page {
        names: &["explain"],
        examples: &[
            ("web1", "why it has its pillar and states"),
            ("web1 pillar nginx:port", "the line that set a value"),
            ("web1 state nginx", "where a state comes from"),
        ],
        flags: &["config-dir", "roster-file", "grains"],
    },
    Page {
        names: &["graph"],
        examples: &[("web1 | dot -Tsvg >web1.svg", "a picture"), ("web1 nginx --format mermaid", "one SLS")],
        flags: &["config-dir", "grains", "format"],
    },
    Page { names: &["init"], examples: &[("", "in this folder"), ("site", "in a new one")], flags: &[] },
    Page {
        names: &["demo"],
        examples: &[("", "two runs, the second with nothing to do"), ("--out json", "the same, as JSON")],
        flags: &["state-output"],
    },
    Page {
        names: &["completions"],
        examples: &[("bash >>~/.bashrc", "for every new Bash"), ("fish | source", "for this fish")],
        flags: &[],
    },
];

/// Only `--help-all` has room for these.
const RARE_VERBS: &[&str] = &["graph", "completions"];

/// Gives a command and its verbs their examples and help flags.
pub(super) fn with_help(command: Command, shows_all: bool) -> Command {
    let program = command.get_name().to_owned();
    let command = command.mut_subcommands(|verb| {
        let typed = format!("{program} {}", verb.get_name());
        let is_hidden = verb.is_hide_set() || !shows_all && RARE_VERBS.contains(&verb.get_name());
        page(verb.hide(is_hidden), &typed, shows_all)
    });
    page(command, &program, shows_all)
}

fn page(mut command: Command, typed: &str, shows_all: bool) -> Command {
    let flags = find(&command).map_or(&[][..], |page| page.flags);
    let help = |name| Arg::new(name).long(name).action(ArgAction::HelpShort).help_heading(None);
    let examples = format!("Examples:\n{}", examples(&command, typed));
    // The verbs of the first page take the room of its arguments, which the examples show.
    let has_verbs = command.has_subcommands();
    if !shows_all {
        command = command.mut_args(|arg| {
            let is_shown = arg.get_long().map_or(!has_verbs, |name| flags.contains(&name));
            arg.hide_short_help(!is_shown).help_heading(None)
        });
    }
    command
        .help_template("{before-help}{usage-heading} {usage}\n\n{all-args}")
        .before_help(examples)
        .disable_help_flag(true)
        .arg(help("help").short('h').help("Show the short help").hide_short_help(!shows_all))
        .arg(help("help-all").help(if has_verbs { "Show every command and flag" } else { "Show every flag" }))
}

fn find(command: &Command) -> Option<&'static Page> {
    PAGES.iter().find(|page| page.names.contains(&command.get_name()))
}

/// In two columns, with the command spelled as `typed`.
pub(super) fn examples(command: &Command, typed: &str) -> String {
    let examples = find(command).map_or(&[][..], |page| page.examples);
    let width = examples.iter().map(|(words, _)| words.len()).max().unwrap_or_default();
    Vec::from_iter(examples.iter().map(|(words, does)| format!("  {typed} {words:width$}  {does}")))
        .join("\n")
}

/// Whether a verb has an argument that the main command lacks, or means something else by it.
pub(crate) fn is_own_argument(arg: &Arg, main: &Command) -> bool {
    !main
        .get_arguments()
        .any(|other| other.get_long() == arg.get_long() && other.get_help() == arg.get_help())
}
