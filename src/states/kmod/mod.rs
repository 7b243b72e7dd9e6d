//! `kmod.*`: kernel modules.

mod functions;
mod modules;

use crate::arguments::arguments;
use crate::contract::{Apply, Family, Inspect, State, StateEntry, Verdict, old_and_new, state};
use crate::creation::Creation;
use crate::error::{Result, error};
use crate::states::sysctl::kernel;
use crate::system::{Reader, Writer};
use crate::value::Map;
use modules::{BootList, check_name, plain_name};

pub(super) static FAMILY: Family =
    Family { states: STATES, functions: &[functions::FUNCTIONS], ..Family::DEFAULT };

static STATES: &[StateEntry] = &[state::<Absent>("kmod.absent"), state::<Present>("kmod.present")];

fn modules<'a>(name: &'a String, mods: &'a Option<Vec<String>>) -> Result<&'a [String]> {
    let names = mods.as_deref().unwrap_or(std::slice::from_ref(name));
    names.iter().try_for_each(|name| check_name(name)).and(Ok(names))
}

/// A module that is not as wanted.
struct Due {
    name: String,
    /// Whether it has to be loaded or unloaded, and not only listed for boot.
    in_kernel: bool,
}

/// `differs` says for one module whether loading, and whether its line for boot, is not as `wanted`.
fn survey(
    names: &[String],
    wanted: bool,
    differs: &mut dyn FnMut(&str) -> Result<[bool; 2]>,
) -> Result<Verdict<Vec<Due>>> {
    let (mut due, mut changes) = (Vec::new(), Map::new());
    for name in indexmap::IndexSet::<_>::from_iter(names) {
        let differences = differs(name)?;
        let aspects = ["loaded", "persist"].into_iter().zip(differences).filter(|(_, differs)| *differs);
        let aspects: Map = aspects.map(|(aspect, _)| (aspect, old_and_new(!wanted, wanted))).collect();
        if !aspects.is_empty() {
            changes.set(name, aspects);
            due.push(Due { name: name.clone(), in_kernel: differences[0] });
        }
    }
    if due.is_empty() {
        return Ok(Verdict::in_place(format!("Kernel modules are as wanted: {}", names.join(", "))));
    }
    let comment =
        format!("Kernel modules would be {}: {}", if wanted { "loaded" } else { "removed" }, listed(&due));
    Ok(Verdict::change(due, comment, changes))
}

fn listed(due: &[Due]) -> String {
    Vec::from_iter(due.iter().map(|module| module.name.as_str())).join(", ")
}

/// Says whether the list for boot lacked the module.
fn load_at_boot(host: &Writer, name: &str) -> Result<bool> {
    let mut list = BootList::load(host)?;
    let is_new = list.add(name);
    list.file.save_public(host).and(Ok(is_new))
}

/// Says whether the list for boot had the module.
fn leave_out_at_boot(host: &Writer, name: &str, comment: bool) -> Result<bool> {
    let mut list = BootList::load(host)?;
    let was_listed = list.remove(name, comment);
    list.file.save(host).and(Ok(was_listed))
}

fn is_in_kernel(host: &Reader, name: &str) -> Result<bool> {
    let may_come = host.is_pending(&Creation::Unknown);
    if may_come && host.which("lsmod").is_none() {
        return Ok(false);
    }
    let present = &host.loaded_module_names()? | &host.built_in_modules()?;
    if present.contains(&plain_name(name)) {
        return Ok(true);
    }
    match &*host.resolve_module(name)? {
        [] if may_come => Ok(false),
        [] => Err(error!("this kernel has no module {name}").hint("check its name, or install its package")),
        real => Ok(real.iter().all(|name| present.contains(name))),
    }
}

arguments! {
    /// Ensures that a kernel module is loaded, or is built in.
    struct Present {
        /// The module.
        name: String,
        /// Load it at boot too.
        persist: bool = false,
        /// Several modules, in place of `name`.
        mods: Option<Vec<String>>,
    }
}

impl State for Present {
    type Change = Vec<Due>;

    fn check(&self, on: &Inspect) -> Result<Verdict<Vec<Due>>> {
        let mut list = BootList::load(on.host)?;
        let mut differs = |name: &str| Ok([!is_in_kernel(on.host, name)?, self.persist && list.add(name)]);
        let verdict = survey(modules(&self.name, &self.mods)?, true, &mut differs)?;
        // A module may bring kernel parameters.
        Ok(verdict.creating([Creation::Directory(kernel::ROOT.into())]))
    }

    fn apply(&self, due: Vec<Due>, on: &mut Apply) -> Result<String> {
        for Due { name, in_kernel } in &due {
            if *in_kernel {
                on.host.load_module(name, &[])?.into_iter().for_each(|came| on.changed(came, "loaded"));
                if !is_in_kernel(on.host, name)? {
                    return Err(error!("modprobe succeeded, but {name} is not loaded")
                        .hint("look for an `install` line for it in /etc/modprobe.d"));
                }
            }
            if self.persist && load_at_boot(on.host, name)? {
                on.changed(plain_name(name), "loaded");
            }
        }
        Ok(format!("Kernel modules were loaded: {}", listed(&due)))
    }
}

arguments! {
    /// Ensures that a kernel module is not loaded.
    struct Absent {
        /// The module.
        name: String,
        /// Take it off the list that `kmod.present` keeps for boot too.
        persist: bool = false,
        /// Comment its line out, instead of deleting it.
        comment: bool = true,
        /// Several modules, in place of `name`. They are unloaded in this order.
        mods: Option<Vec<String>>,
    }
}

impl State for Absent {
    type Change = Vec<Due>;

    fn check(&self, on: &Inspect) -> Result<Verdict<Vec<Due>>> {
        let (loaded, built_in) = (on.host.loaded_module_names()?, on.host.built_in_modules()?);
        let mut list = BootList::load(on.host)?;
        survey(modules(&self.name, &self.mods)?, false, &mut |name| {
            if built_in.contains(&plain_name(name)) {
                return Err(
                    error!("{name} is built into this kernel").hint("only another kernel can be without it")
                );
            }
            Ok([loaded.contains(&plain_name(name)), self.persist && list.remove(name, self.comment)])
        })
    }

    fn apply(&self, due: Vec<Due>, on: &mut Apply) -> Result<String> {
        for Due { name, in_kernel } in &due {
            let name = plain_name(name);
            if *in_kernel {
                on.host.unload_module(&name)?;
                on.changed(&name, "removed");
            }
            if self.persist && leave_out_at_boot(on.host, &name, self.comment)? {
                on.changed(name, "removed");
            }
        }
        Ok(format!("Kernel modules were removed: {}", listed(&due)))
    }
}
