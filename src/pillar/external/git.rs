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
    let asked_for = compiler.pillarenv.as_deref().or(compiler.saltenv.as_deref()).unwrap_or("base");
    let mut all = Sourced::default();
    for (env, roots) in Roots::of_git_pillar(&compiler.library.config, &call.positional, asked_for)? {
        if compiler.pillarenv.as_ref().is_none_or(|only| *only == env) {
            let renderer = compiler.renderer(&Map::new()).with_roots(&roots);
            all.merge(compiler.sls_files(&renderer, Sourced::default())?, compiler.merging);
        }
    }
    Ok(all)
}
