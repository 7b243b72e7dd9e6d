//! `git`: pillar trees in git repositories, each with its own top file.

use super::{Compiler, Sourced};
use crate::arguments::Call;
use crate::error::{Result, error};
use crate::tree::Roots;
use crate::value::Map;

pub(super) fn read(compiler: &mut Compiler, call: Call, _: &Map) -> Result<Sourced> {
    if !call.named.is_empty() {
        return Err(error!("it takes a list of remotes").hint("write each as '- BRANCH URL'"));
    }
    let mut all = Sourced::default();
    for (env, roots) in Roots::of_git_pillar(&compiler.tree.config, &call.positional, compiler.environment())?
    {
        if compiler.pillarenv.as_ref().is_none_or(|only| *only == env) {
            let renderer = compiler.renderer(&Map::new()).with_roots(&roots);
            all.merge(compiler.sls_files(&renderer, Sourced::default())?, compiler.merging);
        }
    }
    Ok(all)
}
