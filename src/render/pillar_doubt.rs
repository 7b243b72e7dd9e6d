//! Why an empty pillar is probably a mistake. A tree that read it would apply every default.

use super::Renderer;
use super::renderer::Purpose;
use crate::error::{Error, Result, error};
use crate::render::LoadedTree;

impl Renderer<'_> {
    /// Comes before anything reads the pillar for states.
    pub(super) fn allow_pillar(&self) -> Result<()> {
        let config = &self.tree.config;
        let follows = self.options.saltenv.as_ref().filter(|_| config.opts().flag("pillarenv_from_saltenv"));
        let only = self
            .options
            .pillarenv
            .as_ref()
            .or(follows)
            .map(String::as_str)
            .or(config.opts().text("pillarenv"));
        let only = only.filter(|environment| !environment.is_empty());
        match self.purpose {
            Purpose::States => {
                self.tree.pillar_doubts.get(only.map(String::from), || examine(self.tree, only))
            }
            Purpose::Pillar => Ok(()),
        }
    }
}

fn examine(tree: &LoadedTree, only: Option<&str>) -> Result<()> {
    let (config, roots) = (&tree.config, &tree.pillar);
    let environments = only.map_or_else(|| roots.environments(), |only| vec![only.to_owned()]);
    let folders: Vec<_> = environments.iter().flat_map(|environment| roots.folders(environment)).collect();
    let doubt = |what: String, hint| -> Error { error!("the tree reads pillar, and {what}").hint(hint) };
    if !config.is_default("pillar_roots")
        && !folders.is_empty()
        && !folders.iter().any(|folder| folder.is_dir())
    {
        let names = Vec::from_iter(folders.iter().map(|folder| folder.as_str())).join(", ");
        return Err(doubt(
            format!("no pillar root exists: {names}"),
            "correct pillar_roots, or make the folder",
        ));
    }
    // An external source may be what picks the files.
    if config.opts().flag("ext_pillar") {
        return Ok(());
    }
    let top: String = config.setting("state_top")?;
    let (top, mut stray) = (top.trim_start_matches("salt://").trim_start_matches('/'), None);
    for environment in &environments {
        if roots.find(environment, top)?.is_some() {
            return Ok(());
        }
    }
    for environment in &environments {
        stray = stray.or(roots.sls_names(environment)?.first().map(|_| roots.describe(environment)));
    }
    stray.map_or(Ok(()), |folders| {
        Err(doubt(
            format!("there are pillar files but no {top} in {folders}"),
            "add one that gives the files to hosts",
        ))
    })
}
