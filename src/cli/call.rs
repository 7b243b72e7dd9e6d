//! `brine call`: the same engine on this machine, as `salt-call --local`.

use camino::Utf8PathBuf;

use super::exit::Exit;
use super::setup::{TreeFlags, with_reporter};
use super::{fleet, output};
use crate::error::{Result, error};
use crate::inventory::Entry;
use crate::render::LoadedTree;
use crate::report::Event;
use crate::rollout::{ControllerHost, Pace, Reach, Rollout, Session};
use crate::tree::{self, Config, ConfigKind};
use crate::value::{Value, map};

#[derive(clap::Args)]
#[command(args_override_self = true)]
pub(super) struct Arguments {
    /// The function and its arguments, such as state.apply test=True
    #[arg(value_name = "FUNCTION", required_unless_present_any = ["grains", "doc"], allow_negative_numbers = true)]
    words: Vec<String>,
    /// This machine's id [default: as configured, else its full name]
    #[arg(long)]
    id: Option<String>,
    /// The only root of states
    #[arg(long, value_name = "DIR")]
    file_root: Option<Utf8PathBuf>,
    /// The only root of pillar
    #[arg(long, value_name = "DIR")]
    pillar_root: Option<Utf8PathBuf>,
    /// More folders with Python modules; may be repeated
    #[arg(short, long, value_name = "DIR", value_delimiter = ',')]
    module_dirs: Vec<Utf8PathBuf>,
    /// Show all grains
    #[arg(short, long)]
    grains: bool,
    /// Show the documentation of the function, or of all
    #[arg(short, long, alias = "documentation")]
    doc: bool,
    /// Pass these named arguments as text, not as YAML
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    no_parse: Vec<String>,
    /// Follow the apply with a dry run, and fail if a state would change again
    #[arg(long)]
    verify: bool,
    /// Undo the run if a state fails
    #[arg(long)]
    rollback_on_failure: bool,
    /// Leave out the states that had nothing to do
    #[arg(long)]
    output_diff: bool,
    /// As salt-call: use this machine's tree, although its configuration names a master
    #[arg(long)]
    local: bool,
    /// salt-call's flags for what is always so here.
    #[arg(long, hide = true, action = clap::ArgAction::Count)]
    #[arg(aliases = ["refresh-grains-cache", "no-return-event", "hard-crash"])]
    retcode_passthrough: u8,
    /// How long salt-call waits for its master.
    #[arg(short, long, hide = true)]
    timeout: Option<String>,
    #[arg(skip)]
    is_salt_call: bool,
    #[command(flatten)]
    tree: TreeFlags,
}

impl Arguments {
    pub fn for_salt_call(self) -> Self {
        Self { is_salt_call: true, ..self }
    }

    /// A script that expects its master's tree must not get whatever lies in /srv/salt instead.
    fn refuse_master(&self, config: &Config) -> Result<()> {
        let says = |key, value| config.place(key).is_some() && config.opts().text(key) == Some(value);
        let is_local = self.local || self.file_root.is_some() || self.pillar_root.is_some();
        let is_masterless = says("file_client", "local") || says("master_type", "disable");
        if !self.is_salt_call || is_local || is_masterless || config.place("master").is_none() {
            return Ok(());
        }
        let refusal = error!("this salt-call is brine, which cannot ask a master");
        Err(config.blame(
            "master",
            refusal.hint("to use this machine's tree, add --local or set `file_client: local`"),
        ))
    }
}

pub(super) fn run(arguments: &Arguments) -> Exit {
    match call(arguments).unwrap_or_else(|error| arguments.tree.refuse(&error)) {
        Exit::HostFailed => Exit::CallFailed,
        exit => exit,
    }
}

fn call(arguments: &Arguments) -> Result<Exit> {
    let only_root = |root: &Option<Utf8PathBuf>| {
        root.as_ref()
            .map(|root| map! { "base" => vec![camino::absolute_utf8(root).unwrap_or_else(|_| root.clone())] })
    };
    let settings = map! {
        "id" => arguments.id.clone(),
        "state_output_diff" => arguments.output_diff.then_some(true),
        "file_roots" => only_root(&arguments.file_root),
        "pillar_roots" => only_root(&arguments.pillar_root),
        "module_dirs" => Some(arguments.module_dirs.clone()).filter(|folders| !folders.is_empty()),
    };
    let mut config = arguments.tree.config(ConfigKind::Minion, settings)?;
    arguments.refuse_master(&config)?;
    let shortcut = [(arguments.grains, "grains.items"), (arguments.doc, "sys.doc")];
    let shortcut = shortcut.into_iter().find(|(chosen, _)| *chosen).map(|(_, function)| function.to_owned());
    let words: Vec<_> = shortcut.into_iter().chain(arguments.words.iter().cloned()).collect();
    let words = output::take_filters(&words, &mut config);
    let mut job = fleet::job(&words, &arguments.no_parse, &arguments.tree, &config)?;
    let Arguments { verify, rollback_on_failure, .. } = *arguments;
    job.set_pace(Pace { verify, rollback_on_failure, ..Pace::default() })?;

    let controller = ControllerHost::default();
    let id = minion_id(&config, &controller)?;
    let roster = [Entry { settings: map! { "host" => &id }, id, place: None }];
    let tree = LoadedTree::new(config)?;
    let reporter = output::reporter(&tree.config, false)?;
    let (session, tell) =
        (Session::new(&tree, &controller, &roster, Reach::Local), |event: Event| reporter.tell(event));
    let rollout = Rollout::new(&session, &tell, job)?;
    with_reporter(&session, &reporter, || {
        rollout.target_all();
        rollout.run();
        Ok(())
    })
}

/// As configured, else as a minion has noted it beside its configuration, else the machine's name.
fn minion_id(config: &Config, controller: &ControllerHost) -> Result<String> {
    let noted = || tree::read_text(&config.dir().join("minion_id")).ok().map(|text| text.trim().to_owned());
    let id = config.get("id").filter(|id| id.is_truthy()).map(Value::to_string).or_else(noted);
    let id = id
        .filter(|id| !id.is_empty())
        .map_or_else(|| controller.fqdn().map(|name| shaped(name, config)), Ok)?;
    Ok(match config.opts().text("append_domain") {
        Some(domain) if !id.ends_with(domain) && !id.ends_with('.') => format!("{id}.{domain}"),
        _ => id,
    })
}

fn shaped(mut name: String, config: &Config) -> String {
    if config.opts().flag("minion_id_lowercase") {
        name = name.to_lowercase();
    }
    let short = match config.get("minion_id_remove_domain") {
        Some(Value::Str(domain)) => name.len().checked_sub(domain.len() + 1).filter(|&end| {
            name.get(end..).is_some_and(|tail| tail.eq_ignore_ascii_case(&format!(".{domain}")))
        }),
        Some(Value::Bool(true)) => name.find('.'),
        _ => None,
    };
    name.truncate(short.unwrap_or(name.len()));
    name
}
