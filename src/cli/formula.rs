//! The flags that let `brine check` and `brine test` work in a formula's checkout, with no configuration.

use std::fs;

use camino::{Utf8Path, Utf8PathBuf};

use crate::error::{OrFail, Result, error};
use crate::tree::{self, Config};
use crate::value::{Map, Value, map};
use crate::yaml::{self, DumpOptions};

const MANIFEST: &str = "FORMULA";

#[derive(clap::Args)]
pub(super) struct RootFlags {
    /// A root of states, in place of the configured ones; may be repeated
    #[arg(long, value_name = "DIR")]
    pub file_root: Vec<Utf8PathBuf>,
    /// The only root of pillar
    #[arg(long, value_name = "DIR", conflicts_with = "pillar_file")]
    pub pillar_root: Option<Utf8PathBuf>,
    /// A file that is the whole pillar; each is tried in turn
    #[arg(long, value_name = "FILE")]
    pub pillar_file: Vec<Utf8PathBuf>,
}

pub(super) fn set_roots(config: &mut Config, setting: &str, folders: &[Utf8PathBuf]) {
    config.set(setting, map! { "base" => folders.to_vec() });
}

impl RootFlags {
    /// Says whether they, or a formula in the working directory, have chosen the states.
    pub fn apply(&self, config: &mut Config) -> Result<bool> {
        if let Some(lacking) = self.file_root.iter().chain(&self.pillar_root).find(|folder| !folder.is_dir())
        {
            return Err(error!("{lacking} is no folder").hint("check the path"));
        }
        let is_formula = Utf8Path::new(MANIFEST).is_file() && config.is_default("file_roots");
        let roots =
            if self.file_root.is_empty() && is_formula { vec![".".into()] } else { self.file_root.clone() };
        if !roots.is_empty() {
            set_roots(config, "file_roots", &roots);
        }
        match &self.pillar_root {
            Some(folder) => set_roots(config, "pillar_roots", std::slice::from_ref(folder)),
            // The machine's own /srv/pillar has nothing to do with a checkout.
            None if !roots.is_empty() && config.is_default("pillar_roots") => {
                config.set("pillar_roots", Map::new())
            }
            None => {}
        }
        Ok(!roots.is_empty())
    }
}

/// The SLS that the formula in the working directory is named for.
pub(super) fn own_sls() -> Option<String> {
    let manifest = yaml::load(&tree::read_text(MANIFEST.as_ref()).ok()?, MANIFEST).ok()?.value;
    manifest.get("top_level_dir").or(manifest.get("name")).map(Value::to_string)
}

pub(super) fn write_yaml(path: &Utf8Path, data: &Value) -> Result<()> {
    let text = yaml::dump(data, &DumpOptions { flow_style: Some(false), ..DumpOptions::default() });
    fs::create_dir_all(path.parent().unwrap_or(path))
        .and_then(|()| fs::write(path, text))
        .or_fail(|| format!("cannot write {path}"))
}

/// Makes `file` every host's pillar, through a top file in `scratch`. It stays where it is, with what it imports.
pub(super) fn use_pillar_file(config: &mut Config, file: &Utf8Path, scratch: &Utf8Path) -> Result<()> {
    let folder = file.parent().filter(|folder| *folder != "").unwrap_or(".".as_ref());
    let name = match file
        .file_name()
        .and_then(|name| name.strip_suffix(".sls"))
        .filter(|name| !name.contains('.'))
    {
        Some(name) if file.is_file() && name != "top" => name.to_owned(),
        _ => {
            let name = file.file_name().unwrap_or_default().replace('.', "_");
            let copy = scratch.join(format!("{name}.sls"));
            fs::create_dir_all(scratch)
                .and_then(|()| fs::copy(file, copy))
                .or_fail(|| format!("cannot read {file}"))?;
            name
        }
    };
    write_yaml(&scratch.join("top.sls"), &map! { "base" => map! { "*" => vec![name] } }.into())?;
    set_roots(config, "pillar_roots", &[scratch.into(), folder.into()]);
    Ok(())
}
