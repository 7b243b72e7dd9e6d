//! Renders the winrepo definitions for a Windows host, and gives it those that its steps name.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{ContentStore, Stored};
use crate::error::{Result, error};
use crate::protocol::Content;
use crate::protocol::winrepo::{Definition, Index};
use crate::rollout::compile::view::{Calls, View};
use crate::sync::locked;
use crate::system::network::Url;
use crate::tree::SaltUrl;
use crate::value::{Map, Value};

/// The definitions of one environment, as they are for one host.
#[derive(Default)]
pub(in crate::rollout) struct Catalogue {
    environment: String,
    index: Index,
    /// By package, then by version.
    settings: Map,
}

impl Catalogue {
    fn add(&mut self, rendered: Value) -> Result<()> {
        let Some(packages) = rendered.as_map() else {
            return if rendered.is_truthy() {
                Err(error!("it is no dictionary of packages"))
            } else {
                Ok(())
            };
        };
        let mut index = BTreeMap::new();
        for (name, versions) in packages {
            if self.index.packages.contains_key(&name.to_string()) {
                return Err(error!("another file defines '{name}' already"));
            }
            let entry = |(version, settings): (&Value, &Value)| {
                let quoted =
                    version.as_str().ok_or_else(|| error!("{name}: put the version {version} in quotes"))?;
                let listed =
                    settings.get("full_name").ok_or_else(|| error!("{name} {version} has no `full_name`"))?;
                Ok((quoted.to_owned(), listed.to_string()))
            };
            let versions = versions.as_map().into_iter().flatten();
            index.insert(name.to_string(), versions.map(entry).collect::<Result<_>>()?);
        }
        self.index.packages.extend(index);
        self.settings
            .extend(packages.iter().map(|(name, versions)| (name.to_string().into(), versions.clone())));
        Ok(())
    }
}

impl ContentStore<'_> {
    /// A definition may itself ask what is installed.
    pub(in crate::rollout) fn without_winrepo(self) -> Self {
        Self { has_winrepo: false, ..self }
    }

    fn catalogue(&self, environment: Option<String>) -> Result<Arc<Catalogue>> {
        if !self.has_winrepo {
            return Ok(Arc::default());
        }
        let (run, known) = (self.context.run, &self.context.host.compiles.winrepo);
        // A host has only the environments of its own steps.
        let environment = environment.filter(|asked| self.environments.contains(asked));
        let environment =
            environment.or_else(|| run.job.render.saltenv.clone()).unwrap_or_else(|| "base".into());
        if let Some(catalogue) = locked(known).get(&environment) {
            return Ok(Arc::clone(catalogue));
        }
        let mut catalogue = self.render_definitions(&environment)?;
        if catalogue.index.files == 0 && environment != "base" {
            catalogue = self.render_definitions("base")?;
        }
        Ok(Arc::clone(locked(known).entry(environment).or_insert(catalogue.into())))
    }

    fn render_definitions(&self, environment: &str) -> Result<Catalogue> {
        let tree = self.context.run.tree;
        let view = View::new(&self.context, Calls::ForWinrepo);
        let renderer = self.context.renderer(&view, self.pillar()?);
        let mut catalogue = Catalogue { environment: environment.into(), ..Catalogue::default() };
        let listing = tree.states.list(environment, &tree.config.winrepo_folder()?)?;
        for path in listing.files.iter().filter(|path| path.ends_with(".sls") && !path.contains("/.")) {
            let Some(file) = tree.states.find(environment, path)? else { continue };
            catalogue.index.files += 1;
            let name = path.trim_end_matches(".sls").replace('/', ".");
            if let Err(cause) =
                renderer.sls(&file, &name, Map::new()).and_then(|data| catalogue.add(data.value))
            {
                let line = cause.place().map(|place| format!("line {}: ", place.line)).unwrap_or_default();
                let said = crate::secrets::mask(cause.message());
                catalogue.index.failures.insert(path.clone(), format!("{line}{said}"));
            }
        }
        Ok(catalogue)
    }

    pub(super) fn winrepo_index(&self, environment: Option<String>) -> Result<Index> {
        Ok(self.catalogue(environment)?.index.clone())
    }

    pub(super) fn definition(
        &self,
        environment: Option<String>,
        name: &str,
        version: &str,
    ) -> Result<Definition> {
        if !self.packages.contains(name) {
            return Err(error!("the host asks for the package '{name}', which none of its states names")
                .hint("name it in a pkg state"));
        }
        let (catalogue, roots) = (self.catalogue(environment)?, &self.context.run.tree.states);
        let settings = catalogue.settings.get(name).and_then(|versions| versions.get(version)?.as_map());
        let settings = settings.ok_or_else(|| error!("no definition has {name} {version}"))?.clone();
        let mut files = BTreeMap::new();
        let keys = ["installer", "uninstaller", "cache_file", "source_hash"];
        for address in keys.into_iter().filter_map(|key| settings.text(key)) {
            Url::parse(address, true).into_iter().for_each(|url| self.allow_download(url));
            let Some(url) = SaltUrl::parse(address, &catalogue.environment) else { continue };
            let mut named = vec![(address.to_owned(), url.path.clone())];
            if let Some((folder, _)) = url.path.rsplit_once('/').filter(|_| settings.flag("cache_dir")) {
                let listing = roots.list(&url.env, &format!("{folder}/"))?;
                let beside =
                    listing.files.iter().filter(|path| !path.ends_with(".sls") && **path != url.path);
                named.extend(beside.map(|path| (format!("salt://{path}"), path.clone())));
            }
            for (address, path) in named {
                let Some(file) = roots.find(&url.env, &path)? else { continue };
                let blob = file.blob()?;
                locked(&self.blobs).insert(blob, Stored::File(file));
                files.insert(address, Content::Plain(blob));
            }
        }
        Ok(Definition { settings, files })
    }
}
