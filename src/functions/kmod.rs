//! `kmod.*`: kernel modules.

use super::functions;
use crate::error::error;
use crate::system::settings::modules::{BootList, Loaded, plain_name};
use crate::value::{Value, map};

functions! {
    /// The modules that this kernel has, built in or loadable.
    "kmod.available" Available {} => |_, host, _| host.available_modules().map(Value::from_iter);

    /// Whether this kernel has a module.
    "kmod.check_available" CheckAvailable {
        /// The module.
        r#mod: String,
    } => |given, host, _| Ok(host.available_modules()?.contains(&plain_name(&given.r#mod)));

    /// The loaded modules, each with its size and users.
    "kmod.lsmod" Lsmod {} => |_, host, _| {
        let row = |it: Loaded| map! { "size" => it.size, "module" => it.name, "depcount" => it.uses, "deps" => it.users };
        Ok(host.loaded_modules()?.into_iter().map(row).collect::<Value>())
    };

    /// The names of the loaded modules.
    "kmod.mod_list" List {
        /// Those that are loaded at boot, instead.
        only_persist: bool = false,
    } => |given, host, _| {
        Ok(Value::from_iter(if given.only_persist { BootList::load(host)?.names() } else { host.loaded_module_names()? }))
    };

    /// Whether a module is loaded.
    "kmod.is_loaded" IsLoaded {
        /// The module.
        r#mod: String,
    } => |given, host, _| Ok(host.loaded_module_names()?.contains(&plain_name(&given.r#mod)));

    /// Loads a module, and returns those that were loaded or listed for boot.
    "kmod.load" Load {
        /// The module, and its parameters if it does not persist.
        r#mod: String,
        /// Load it at boot too.
        persist: bool = false,
    } => |given, host, _| {
        let mut words = given.r#mod.split_whitespace();
        let (name, parameters) = (words.next().unwrap_or_default(), Vec::from_iter(words));
        if given.persist && !parameters.is_empty() {
            return Err(error!("a module's parameters cannot persist").hint("put them in /etc/modprobe.d"));
        }
        let (mut changed, mut list) = (host.load_module(name, &parameters)?, BootList::load(host)?);
        if given.persist && list.add(name) {
            changed.insert(plain_name(name));
        }
        list.file.save_public(host).and(Ok(Value::from_iter(changed)))
    };

    /// Unloads a module, and returns it in a list if anything changed.
    "kmod.remove" Remove {
        /// The module.
        r#mod: String,
        /// Do not load it at boot either.
        persist: bool = false,
        /// Comment its line out, instead of deleting it.
        comment: bool = true,
    } => |given, host, _| {
        let (name, mut list) = (plain_name(&given.r#mod), BootList::load(host)?);
        let loaded = host.loaded_module_names()?.contains(&name);
        if loaded {
            host.unload_module(&name)?;
        }
        let listed = given.persist && list.remove(&name, given.comment);
        list.file.save(host).and(Ok(Value::from_iter((loaded || listed).then_some(name))))
    };
}
