//! Reading the top file of each environment, and making one of them all.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;

use indexmap::IndexMap;
use indexmap::map::Entry as Slot;

use super::{Entry, Purpose, Rendered, Request, entries};
use crate::error::{Result, error};
use crate::tree::TreeFile;

/// For each environment, the targets of its top file and then those of each file that it includes.
type Tops = IndexMap<String, Vec<Vec<Entry>>>;

pub(super) fn read_and_merge<'r>(
    request: Request,
    render: &dyn Fn(&Arc<TreeFile>) -> Result<Rendered<'r>>,
) -> Result<(Vec<Entry>, Vec<Arc<TreeFile>>)> {
    let configured: String = request.config.setting("state_top")?;
    let name = request.file.unwrap_or(&configured);
    let name = name.strip_prefix("salt://").unwrap_or(name).trim_start_matches('/');
    let (mut tops, mut files) = (Tops::new(), Vec::new());
    for env in environments(request)? {
        let mut waiting: VecDeque<_> = request.roots.find(&env, name)?.into_iter().collect();
        let mut seen: HashSet<_> = waiting.iter().map(|file| file.path.clone()).collect();
        let mut read = Vec::new();
        while let Some(file) = waiting.pop_front() {
            let (targets, includes) = entries::read(request, &env, &render(&file)?)?;
            for include in includes {
                for name in request.roots.expand_sls(&env, &include.name)? {
                    // Salt passes over an included top file that is missing, and trees rely on it.
                    waiting.extend(
                        request.roots.find_sls(&env, &name)?.filter(|found| seen.insert(found.path.clone())),
                    );
                }
            }
            read.push(targets);
            files.push(file);
        }
        tops.insert(env, read);
    }
    let merged = if request.purpose == Purpose::States {
        merge_states(request, tops)?
    } else {
        merge_pillar(request, tops)?
    };
    Ok((merged, files))
}

fn environments(request: Request) -> Result<Vec<String>> {
    let Request { config, roots, only, .. } = request;
    if let Some(only) = only {
        return Ok(vec![only.into()]);
    }
    let mut all = roots.environments();
    if let Purpose::Pillar { saltenv } = request.purpose {
        let own = saltenv.unwrap_or("base").to_owned();
        if config.opts().text("pillar_source_merging_strategy") == Some("none") {
            return Ok(vec![own]);
        }
        if roots.serves(&own) && !all.contains(&own) {
            all.push(own);
        }
        return Ok(all);
    }
    if let Some(only) = config.setting::<Option<String>>("state_top_saltenv")?.filter(|env| !env.is_empty()) {
        return Ok(vec![only]);
    }
    let order: Vec<String> = config.setting("env_order")?;
    Ok(if order.is_empty() { all } else { order })
}

/// Targets by environment and expression.
#[derive(Default)]
struct Merged(IndexMap<String, IndexMap<String, Entry>>);

impl Merged {
    fn slot(&mut self, entry: &Entry) -> Slot<'_, String, Entry> {
        self.0.entry(entry.env.clone()).or_default().entry(entry.target.clone())
    }

    /// A target that is there already is replaced where it stands.
    fn put(&mut self, entries: impl IntoIterator<Item = Entry>) {
        for entry in entries {
            self.slot(&entry).insert_entry(entry);
        }
    }

    fn combine(&mut self, entry: Entry) {
        let Slot::Occupied(mut slot) = self.slot(&entry) else { return self.put([entry]) };
        let earlier = slot.get_mut();
        let known: HashSet<_> = earlier.sls.iter().map(|sls| (sls.env.clone(), sls.name.clone())).collect();
        earlier.sls.extend(
            entry.sls.into_iter().filter(|sls| !known.contains(&(sls.env.clone(), sls.name.clone()))),
        );
        earlier.matcher = entry.matcher.or(earlier.matcher.take());
        earlier.ignore_missing |= entry.ignore_missing;
    }

    fn into_entries(self) -> Vec<Entry> {
        self.0.into_values().flat_map(IndexMap::into_values).collect()
    }
}

fn merge_states(request: Request, mut tops: Tops) -> Result<Vec<Entry>> {
    const SETTING: &str = "top_file_merging_strategy";
    let mut merged = Merged::default();
    match request.config.setting::<String>(SETTING)?.to_lowercase().as_str() {
        // The top file of `base` has the last word; each other one speaks only for its own environment.
        "merge" => {
            merged.put(tops.shift_remove("base").into_iter().flatten().flatten());
            for (env, files) in tops {
                for file in files {
                    if !merged.0.contains_key(&env) {
                        merged.put(file.into_iter().filter(|entry| entry.env == env));
                    }
                }
            }
        }
        "same" => {
            let fallback = tops.get(&request.config.setting::<String>("default_top")?);
            for (env, own) in &tops {
                let files = if own.iter().all(Vec::is_empty) { fallback.unwrap_or(own) } else { own };
                merged.put(files.iter().flatten().filter(|entry| entry.env == *env).cloned());
            }
        }
        "merge_all" => tops.into_values().flatten().flatten().for_each(|entry| merged.combine(entry)),
        other => {
            let unknown = error!("'{other}' is not a strategy").hint("use merge, same or merge_all");
            return Err(request.config.blame(SETTING, unknown));
        }
    }
    Ok(merged.into_entries())
}

fn merge_pillar(request: Request, tops: Tops) -> Result<Vec<Entry>> {
    let mut merged = Merged::default();
    merged.put(tops.into_values().flatten().flatten());
    merged.0.values_mut().for_each(|targets| targets.sort_by(|_, a, _, b| a.order.cmp(&b.order)));
    let order: Vec<String> = request.config.setting("env_order")?;
    merged
        .0
        .sort_by_cached_key(|env, _| order.iter().position(|listed| listed == env).unwrap_or(order.len()));
    Ok(merged.into_entries())
}
