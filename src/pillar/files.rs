//! The SLS files that the pillar top file gives a host, and what they include.

use std::collections::HashMap;
use std::sync::Arc;

use super::sourced::{Merging, Sourced};
use super::{Compiler, dictionary};
use crate::arguments::FromValue;
use crate::error::{Error, Place, Result, error};
use crate::render::{Data, Renderer};
use crate::tree::TreeFile;
use crate::tree::top::{Sls, Top};
use crate::value::{Map, Value};

const MAX_INCLUDE_DEPTH: usize = 64;
/// How many times files may be rendered for one host. Includes with `defaults` can multiply them.
const MAX_RENDERS: usize = 50_000;

impl Compiler<'_> {
    /// Merges the files of the renderer's roots over `pillar`.
    pub(super) fn sls_files(&mut self, renderer: &Renderer, mut pillar: Sourced) -> Result<Sourced> {
        let top = renderer.top(self.pillarenv.as_deref(), None)?;
        let mut loader = Loader {
            renderer,
            merging: self.merging,
            includes_win: self.tree.config.setting("pillar_includes_override_sls")?,
            top: &top,
            loaded: HashMap::new(),
            open: Vec::new(),
            files: &mut self.files,
            errors: &mut self.errors,
        };
        for sls in top.selected(renderer.roots())? {
            pillar.merge(loader.load(&sls, &Map::new())?, self.merging);
        }
        self.tops.push(top);
        Ok(pillar)
    }
}

/// A fault in one file is noted and leaves that file empty. Only passing a limit ends the loading.
struct Loader<'a> {
    renderer: &'a Renderer<'a>,
    merging: Merging,
    includes_win: bool,
    top: &'a Top,
    /// By environment and name: the `defaults` that a file was rendered with, and its own keys.
    loaded: HashMap<(String, String), (Map, Sourced)>,
    /// The names whose includes are being loaded.
    open: Vec<String>,
    files: &'a mut Vec<Arc<TreeFile>>,
    errors: &'a mut Vec<Error>,
}

struct Include {
    /// What the name, with its dots and wildcards, stands for.
    names: Vec<String>,
    key: Option<String>,
    /// `None` for a bare name.
    defaults: Option<Map>,
    place: Place,
}

impl Loader<'_> {
    fn load(&mut self, sls: &Sls, defaults: &Map) -> Result<Sourced> {
        if self.open.len() >= MAX_INCLUDE_DEPTH || self.files.len() >= MAX_RENDERS {
            return Err(error!(
                "includes go more than {MAX_INCLUDE_DEPTH} deep, or to more than {MAX_RENDERS} files"
            )
            .at(sls.place.clone())
            .hint("list the files in the top file instead"));
        }
        let (own, includes) = self.render(sls, defaults).unwrap_or_else(|error| {
            self.errors.push(error.at(sls.place.clone()));
            Default::default()
        });
        self.loaded.insert((sls.env.clone(), sls.name.clone()), (defaults.clone(), own.clone()));
        if includes.is_empty() {
            return Ok(own);
        }
        self.open.push(sls.name.clone());
        let mut parts = self.included(&sls.env, &includes, defaults)?;
        self.open.pop();
        parts.insert(if self.includes_win { 0 } else { parts.len() }, own);
        let mut parts = parts.into_iter();
        let mut all = parts.next().unwrap_or_default();
        parts.for_each(|part| all.merge(part, self.merging));
        all.tidy().map_err(|error| error.at(sls.place.clone()))?;
        Ok(all)
    }

    fn included<'i>(
        &mut self,
        env: &str,
        includes: &'i [Include],
        mut defaults: &'i Map,
    ) -> Result<Vec<Sourced>> {
        let mut parts = Vec::new();
        for include in includes {
            // As in Salt, a bare name gets the defaults of the include before it, or else of its includer.
            defaults = include.defaults.as_ref().unwrap_or(defaults);
            for name in &include.names {
                // Salt would hand out the first rendering even where other defaults are asked for.
                let is_fit = |earlier: &Map| {
                    include.defaults.as_ref().is_none_or(|asked| asked.is_empty() || asked == earlier)
                        || self.open.contains(name)
                };
                let part = match self.loaded.get(&(env.to_owned(), name.clone())) {
                    Some((earlier, own)) if is_fit(earlier) => own.clone(),
                    _ => self.load(
                        &Sls { env: env.into(), name: name.clone(), place: include.place.clone() },
                        defaults,
                    )?,
                };
                if !part.data.is_empty() {
                    let keys: Vec<_> = include.key.iter().flat_map(|key| key.split(':')).collect();
                    parts.push(part.under(&keys).map_err(|error| error.at(include.place.clone()))?);
                }
            }
        }
        Ok(parts)
    }

    fn render(&mut self, sls: &Sls, defaults: &Map) -> Result<(Sourced, Vec<Include>)> {
        let Sls { env, name, .. } = sls;
        let roots = self.renderer.roots();
        let Some(file) = roots.find_sls(env, name)? else {
            // The top file of a git branch often speaks of `base` as well.
            if self.top.is_optional(env, name) || (env == "base" && !roots.serves(env)) {
                return Ok(Default::default());
            }
            let path = format!("{}.sls", name.replace('.', "/"));
            if roots.folders(env).iter().any(|root| crate::secrets::stand_in::stands_in_for(root, &path)) {
                return Ok(Default::default());
            }
            return Err(error!("there is no pillar SLS '{name}' in environment '{env}'")
                .suggest(name, roots.sls_names(env).unwrap_or_default().iter())
                .hint(format!("looked in {}", roots.describe(env))));
        };
        self.files.push(file.clone());
        let rendered = self.renderer.sls(&file, name, defaults.clone())?;
        let mut data = dictionary(rendered.value.clone()).map_err(|error| error.at(rendered.place(&[])))?;
        let includes = match data.take("include") {
            Some(listed) => self.read_includes(listed, sls, &file, &rendered)?,
            None => Vec::new(),
        };
        Ok((Sourced::rendered(data, rendered), includes))
    }

    fn read_includes(
        &self,
        listed: Value,
        sls: &Sls,
        file: &TreeFile,
        rendered: &Data,
    ) -> Result<Vec<Include>> {
        let heading = Value::from("include");
        let Value::List(items) = listed else {
            return Err(error!("'include' must be a list, not {}", listed.kind())
                .at(rendered.place(&[&heading]))
                .hint("write each name on a line of its own after '- '"));
        };
        let read = |item: Value, place: Place| -> Result<Include> {
            let (name, options) = match item {
                Value::Map(entries) if entries.len() > 1 => {
                    return Err(error!("an include has more than one name")
                        .hint("indent 'key' and 'defaults' under the name"));
                }
                Value::Map(entries) => {
                    let (name, options) = entries.into_iter().next().unwrap_or_default();
                    (name, Some(Map::from_value(options)?))
                }
                name => (name, None),
            };
            let option =
                |name: &str| options.as_ref().map(|given| given.get(name).cloned().unwrap_or_default());
            Ok(Include {
                names: self.resolve(&String::from_value(name)?, sls, file)?,
                key: Option::<String>::from_value(option("key").unwrap_or_default())?
                    .filter(|key| !key.is_empty()),
                defaults: option("defaults").map(Map::from_value).transpose()?,
                place,
            })
        };
        let placed = |(index, item): (usize, Value)| {
            let place = rendered.place(&[&heading, &index.into()]);
            read(item, place.clone()).map_err(|error| error.during("include").at(place))
        };
        items.into_iter().enumerate().map(placed).collect()
    }

    /// Salt looks for `.name` at the top of the roots as well as beside the includer, and merges both.
    fn resolve(&self, written: &str, includer: &Sls, file: &TreeFile) -> Result<Vec<String>> {
        let (roots, env) = (self.renderer.roots(), &includer.env);
        let beside = match (written.strip_prefix('.'), file.path.rsplit_once('/')) {
            (Some(rest), Some((folder, _))) => format!("{}.{rest}", folder.replace('/', ".")),
            (rest, _) => rest.unwrap_or(written).to_owned(),
        };
        let from_top = written.trim_start_matches('.').replace('/', ".");
        let mut names = Vec::new();
        for pattern in [&from_top, &beside].into_iter().filter(|pattern| !pattern.contains("..")) {
            for name in roots.expand_sls(env, pattern)? {
                if roots.find_sls(env, &name)?.is_some() {
                    names.push(name);
                }
            }
        }
        names.dedup();
        Ok(if names.is_empty() { vec![beside] } else { names })
    }
}
