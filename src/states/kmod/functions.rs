//! `kmod.*`: kernel modules.

use super::modules::{BootList, Loaded, plain_name};
use crate::contract::{Reply, functions};
use crate::error::{Result, error};
use crate::system::{Reader, Writer};
use crate::value::{Value, map};

functions! {
    /// The modules that this kernel has, built in or loadable.
    "kmod.available" Available {} => available(host);

    /// Whether this kernel has a module.
    "kmod.check_available" CheckAvailable {
        /// The module.
        r#mod: String,
    } => check_available(given, host);

    /// The loaded modules, each with its size and users.
    "kmod.lsmod" Lsmod {} => lsmod(host);

    /// The names of the loaded modules.
    "kmod.mod_list" List {
        /// Those that are loaded at boot, instead.
        only_persist: bool = false,
    } => mod_list(given, host);

    /// Whether a module is loaded.
    "kmod.is_loaded" IsLoaded {
        /// The module.
        r#mod: String,
    } => is_loaded(given, host);

    /// Loads a module, and returns those that were loaded or listed for boot.
    "kmod.load" Load {
        /// The module, and its parameters if it does not persist.
        r#mod: String,
        /// Load it at boot too.
        persist: bool = false,
    } => load(given, host);

    /// Unloads a module, and returns it in a list if anything changed.
    "kmod.remove" Remove {
        /// The module.
        r#mod: String,
        /// Do not load it at boot either.
        persist: bool = false,
        /// Comment its line out, instead of deleting it.
        comment: bool = true,
    } => remove(given, host);
}

fn available(host: &Reader) -> Result<impl Reply> {
    host.available_modules().map(Value::from_iter)
}

fn check_available(given: CheckAvailable, host: &Reader) -> Result<impl Reply> {
    Ok(host.available_modules()?.contains(&plain_name(&given.r#mod)))
}

fn lsmod(host: &Reader) -> Result<impl Reply> {
    let row = |it: Loaded| map! { "size" => it.size, "module" => it.name, "depcount" => it.uses, "deps" => it.users };
    Ok(host.loaded_modules()?.into_iter().map(row).collect::<Value>())
}

fn mod_list(given: List, host: &Reader) -> Result<impl Reply> {
    Ok(Value::from_iter(if given.only_persist {
        BootList::load(host)?.names()
    } else {
        host.loaded_module_names()?
    }))
}

fn is_loaded(given: IsLoaded, host: &Reader) -> Result<impl Reply> {
    Ok(host.loaded_module_names()?.contains(&plain_name(&given.r#mod)))
}

fn load(given: Load, host: &Writer) -> Result<impl Reply> {
    let mut words = given.r#mod.split_whitespace();
    let (name, parameters) = (words.next().unwrap_or_default(), Vec::from_iter(words));
    if given.persist && !parameters.is_empty() {
        return Err(error!("a module's parameters cannot persist").hint("put them in /etc/modprobe.d"));
    }
    let mut changed = host.load_module(name, &parameters)?;
    if given.persist && super::load_at_boot(host, name)? {
        changed.insert(plain_name(name));
    }
    Ok(Value::from_iter(changed))
}

fn remove(given: Remove, host: &Writer) -> Result<impl Reply> {
    let name = plain_name(&given.r#mod);
    let loaded = host.loaded_module_names()?.contains(&name);
    if loaded {
        host.unload_module(&name)?;
    }
    let listed = given.persist && super::leave_out_at_boot(host, &name, given.comment)?;
    Ok(Value::from_iter((loaded || listed).then_some(name)))
}
