//! A host in Linux namespaces, which `namespaces.sh` makes.

use super::{INIT, Order, Recipe, root_folder, words};
use crate::error::{OrFail, Result, error};
use crate::system::Reader;

pub(super) fn recipe(order: &Order) -> Result<Recipe> {
    let here = Reader::default();
    if !cfg!(target_os = "linux") {
        return Err(error!("no container engine answers").hint("start Docker or Podman"));
    }
    if here.own_name().as_deref() != Some("root") {
        return Err(
            error!("a host without a container engine needs root").hint("use sudo, or install Podman")
        );
    }
    let root = root_folder::of(order)?;
    if here.which("slirp4netns").is_none() {
        log::warn!("{}: the host has no network; install slirp4netns to give it one", order.hostname);
    }
    // The script removes it, since a kept host outlives brine.
    let folder = tempfile::Builder::new()
        .prefix("brine-host-")
        .tempdir()
        .or_fail(|| "cannot make a temporary folder")?;
    let script = folder.path().join("host").display().to_string();
    std::fs::write(&script, include_str!("namespaces.sh")).or_fail(|| format!("cannot write {script}"))?;
    let _ = folder.keep();
    Ok(Recipe {
        start: words(["sh", &script, "start", root.as_str(), order.hostname, INIT]),
        enter: words(["sh", &script, "enter"]),
        remove: words(["sh", &script, "remove"]),
    })
}
