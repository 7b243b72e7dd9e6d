//! `brine ssh HOST [COMMAND]`.

use super::exit::Exit;
use super::host_flags::HostFlags;
use super::setup::TreeFlags;
use super::targeting::{self, Targeting};
use crate::error::Result;
use crate::orchestration::Permit;
use crate::render::LoadedTree;
use crate::report;
use crate::rollout::{ControllerHost, Job, Reach, Rollout, Session};
use crate::tree::ConfigKind;

/// As ssh's own.
const NO_SHELL: u8 = 255;

#[derive(clap::Args)]
#[command(args_override_self = true)]
pub(super) struct Arguments {
    /// Its id in the roster, or a target that means one host
    host: String,
    /// A command to run in place of a shell
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    command: Vec<String>,
    #[command(flatten)]
    tree: TreeFlags,
    #[command(flatten)]
    hosts: HostFlags,
}

pub(super) fn run(arguments: &Arguments) -> Exit {
    attend(arguments).unwrap_or_else(|error| arguments.tree.refuse(&error))
}

fn attend(Arguments { host, command, tree: flags, hosts }: &Arguments) -> Result<Exit> {
    let tree = LoadedTree::new(flags.config(ConfigKind::Master, hosts.settings())?)?;
    let (job, controller) = (Job::raw(command)?, ControllerHost::default());
    let (permit, function, call) =
        (Permit::read(&tree.config, &controller)?, job.function.clone(), job.call.clone());
    permit.allow_somewhere(&function, &call)?;
    let Some(Targeting { roster, target, matcher }) = targeting::choose(hosts, host, &tree, &controller)?
    else {
        return Ok(Exit::Success);
    };
    let session = Session::new(&tree, &controller, &roster, Reach::Ssh);
    let rollout = Rollout::new(&session, &|_| (), job)?;
    rollout.target(&target, &matcher)?;
    permit.allow_on_targeted(&function, &call, &rollout)?;
    let ended = rollout.attend(Some(command.join(" ")).filter(|line| !line.is_empty()))?;
    let ended = ended.inspect_err(|cause| report::print_error(cause, flags.output.stderr_palette()));
    Ok(Exit::Own(ended.map_or(NO_SHELL, |code| code.try_into().unwrap_or(NO_SHELL))))
}
