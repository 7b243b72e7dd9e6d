//! `kmod.*`: kernel modules.

use super::{Apply, Entry, Inspect, State, Verdict, entry};
use crate::arguments::arguments;
use crate::error::{Result, error};
use crate::functions::plan::old_and_new;
use crate::system::settings::modules::{BootList, check_name, plain_name};
use crate::system::settings::sysctl;
use crate::system::{Creation, Reader};
use crate::value::Map;

pub(super) static STATES: &[Entry] = &[entry::<Absent>("kmod.absent"), entry::<Present>("kmod.present")];

fn modules<'a>(name: &'a String, mods: &'a Option<Vec<String>>) -> Result<&'a [String]> {
    let names = mods.as_deref().unwrap_or(std::slice::from_ref(name));
    names.iter().try_for_each(|name| check_name(name)).and(Ok(names))
}

/// `differs` says for one module whether loading, and whether its line for boot, is not as `wanted`.
fn survey(
    names: &[String],
    wanted: bool,
    differs: &mut dyn FnMut(&str) -> Result<[bool; 2]>,
) -> Result<Verdict<Map>> {
    let mut changes = Map::new();
    for name in names {
        let aspects = ["loaded", "persist"].into_iter().zip(differs(name)?).filter(|(_, differs)| *differs);
        let aspects: Map = aspects.map(|(aspect, _)| (aspect, old_and_new(!wanted, wanted))).collect();
        if !aspects.is_empty() {
            changes.set(name, aspects);
        }
    }
    if changes.is_empty() {
        return Ok(Verdict::in_place(format!("Kernel modules are as wanted: {}", names.join(", "))));
    }
    let verb = if wanted { "loaded" } else { "removed" };
    Ok(Verdict::change(
        changes.clone(),
        format!("Kernel modules would be {verb}: {}", listed(&changes)),
        changes,
    ))
}

fn listed(changes: &Map) -> String {
    Vec::from_iter(changes.keys().map(ToString::to_string)).join(", ")
}

fn is_in_kernel(host: &Reader, name: &str) -> Result<bool> {
    let may_come = host.foresees(&Creation::Unknown);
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
    type Action = Map;

    fn check(&self, on: &Inspect) -> Result<Verdict<Map>> {
        let mut list = BootList::load(on.host)?;
        let mut differs = |name: &str| Ok([!is_in_kernel(on.host, name)?, self.persist && list.add(name)]);
        let verdict = survey(modules(&self.name, &self.mods)?, true, &mut differs)?;
        // A module may bring kernel parameters.
        Ok(verdict.creating([Creation::Directory(sysctl::ROOT.into())]))
    }

    fn apply(&self, differing: Map, on: &mut Apply) -> Result<String> {
        for (name, aspects) in &differing {
            let name = name.to_string();
            if aspects.get("loaded").is_some() {
                on.host.load_module(&name, &[])?.into_iter().for_each(|came| on.changed(came, "loaded"));
                if !is_in_kernel(on.host, &name)? {
                    return Err(error!("modprobe succeeded, but {name} is not loaded")
                        .hint("look for an `install` line for it in /etc/modprobe.d"));
                }
            }
            let mut list = BootList::load(on.host)?;
            if self.persist && list.add(&name) {
                list.file.save_public(on.host)?;
                on.changed(plain_name(&name), "loaded");
            }
        }
        Ok(format!("Kernel modules were loaded: {}", listed(&differing)))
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
    type Action = Map;

    fn check(&self, on: &Inspect) -> Result<Verdict<Map>> {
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

    fn apply(&self, differing: Map, on: &mut Apply) -> Result<String> {
        for (name, aspects) in &differing {
            let name = plain_name(&name.to_string());
            if aspects.get("loaded").is_some() {
                on.host.unload_module(&name)?;
                on.changed(&name, "removed");
            }
            let mut list = BootList::load(on.host)?;
            if self.persist && list.remove(&name, self.comment) {
                list.file.save(on.host)?;
                on.changed(name, "removed");
            }
        }
        Ok(format!("Kernel modules were removed: {}", listed(&differing)))
    }
}
