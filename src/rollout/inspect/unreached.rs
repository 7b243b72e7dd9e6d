//! The SLS files that no host gets.

use std::collections::HashSet;
use std::sync::Arc;

use super::check::UNREACHED;
use crate::error::{Error, Kind, Place, Result, error};
use crate::rollout::fleet::Fleet;
use crate::tree::Roots;
use crate::tree::top::Top;

pub(in crate::rollout) fn unreached_files(fleet: &Fleet) -> Result<Vec<Error>> {
    let (mut state_tops, mut pillar_tops, mut seen) = (HashSet::new(), HashSet::new(), HashSet::new());
    let mut is_new = |top: &&Top| seen.insert(Arc::as_ptr(&top.table));
    for host in &fleet.hosts {
        let [of_states, of_pillar] = host.compiles.tops();
        state_tops.extend(of_states.iter().filter(&mut is_new).flat_map(named));
        pillar_tops.extend(of_pillar.iter().filter(&mut is_new).flat_map(named));
    }
    let mut warnings = unreached(&fleet.run.tree.states, state_tops)?;
    warnings.extend(unreached(&fleet.run.tree.pillar, pillar_tops)?);
    Ok(warnings)
}

fn named(top: &Top) -> impl Iterator<Item = (String, String)> {
    top.entries.iter().flat_map(|entry| &entry.sls).map(|sls| (sls.env.clone(), sls.name.clone()))
}

fn unreached(roots: &Roots, in_top: HashSet<(String, String)>) -> Result<Vec<Error>> {
    for (environment, pattern) in in_top {
        for name in roots.expand_sls(&environment, &pattern)? {
            roots.find_sls(&environment, &name)?;
        }
    }
    let reached: HashSet<_> = roots.found().into_iter().map(|file| file.location.clone()).collect();
    let mut warnings = Vec::new();
    for environment in roots.environments() {
        // A formula has dozens of optional parts, which get one warning between them.
        let mut by_folder = indexmap::IndexMap::<String, Vec<_>>::new();
        for name in roots.sls_names(&environment)?.iter() {
            let file = roots.find_sls(&environment, name)?.filter(|file| !reached.contains(&file.location));
            let folder = name.split('.').next().unwrap_or_default();
            by_folder.entry(folder.to_owned()).or_default().extend(file.map(|file| (name.clone(), file)));
        }
        for (folder, files) in by_folder {
            let Some(((name, file), rest)) = files.split_first() else { continue };
            let more = if rest.is_empty() {
                String::new()
            } else {
                format!(", or {} more in {folder}/", rest.len())
            };
            warnings.push(
                error!("no top entry or include reaches '{name}'{more}")
                    .at(Place::new(file.location.as_str(), 0))
                    .hint("add it to top.sls, unless it is only applied by name")
                    .of_kind(Kind::Named(UNREACHED.into())),
            );
        }
    }
    Ok(warnings)
}
