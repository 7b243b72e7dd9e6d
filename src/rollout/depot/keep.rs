//! A depot as a saved plan holds it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::template::{Origin, Template};
use super::{Depot, Shelved};
use crate::error::{Result, error};
use crate::protocol::Blob;
use crate::rollout::view::Premise;
use crate::sync::locked;
use crate::system::network::Url;
use crate::tree::TreeFile;
use crate::value::Map;

#[derive(Default, Serialize, Deserialize)]
pub(in crate::rollout) struct KeptDepot {
    files: Vec<Named>,
    /// What the templates gave.
    texts: Vec<String>,
    templates: Vec<KeptTemplate>,
    /// What the controller may fetch for the host, and whether it checks the certificate.
    downloads: Vec<(String, bool)>,
}

/// A file of the tree, by its environment and its path.
#[derive(Serialize, Deserialize)]
struct Named(String, String);

#[derive(Serialize, Deserialize)]
struct KeptTemplate {
    step: usize,
    file: Option<Named>,
    inline: String,
    engine: String,
    about: Map,
    /// `None` for that of the template before it.
    context: Option<Map>,
    has_secret: bool,
}

impl KeptDepot {
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.texts.iter().map(String::as_str)
    }
}

impl Named {
    fn of(file: &TreeFile) -> Self {
        Self(file.env.clone(), file.path.clone())
    }
}

impl<'a> Depot<'a> {
    pub fn keep(&self) -> KeptDepot {
        let mut kept = KeptDepot::default();
        for shelved in locked(&self.blobs).values() {
            match shelved {
                Shelved::File(file) => kept.files.push(Named::of(file)),
                Shelved::Text(text) => kept.texts.push(text.to_string()),
                Shelved::Download(_) => {}
            }
        }
        let urls = self.downloads.keys();
        kept.downloads = urls.map(|url| (url.with_secrets().to_owned(), url.verify_certificate)).collect();
        for (number, template) in self.templates.iter().enumerate() {
            let before = number.checked_sub(1).map(|before| &self.templates[before].context);
            let is_shared = before.is_some_and(|before| Arc::ptr_eq(before, &template.context));
            let (file, inline) = match &template.origin {
                Origin::File(file) => (Some(Named::of(file)), String::new()),
                Origin::Inline(text) => (None, text.clone()),
            };
            kept.templates.push(KeptTemplate {
                step: template.step,
                file,
                inline,
                engine: template.engine.clone(),
                about: template.about.clone(),
                context: (!is_shared).then(|| Map::clone(&template.context)),
                has_secret: template.has_secret(),
            });
        }
        kept
    }

    pub fn from_kept(premise: &Premise<'a>, pillar: Arc<Map>, kept: &KeptDepot) -> Result<Self> {
        let find = |Named(env, path): &Named| {
            let found = premise.rollout.library.states.find(env, path)?;
            found.ok_or_else(|| error!("the plan lacks salt://{path}").hint("make a new plan"))
        };
        let mut depot = Self::with_pillar(premise, pillar);
        for named in &kept.files {
            let file = find(named)?;
            locked(&depot.blobs).insert(file.blob()?, Shelved::File(file));
        }
        let texts =
            kept.texts.iter().map(|text| (Blob::of(text.as_bytes()), Shelved::Text(text.as_str().into())));
        locked(&depot.blobs).extend(texts);
        for url in kept.downloads.iter().filter_map(|(address, verify)| Url::parse(address, *verify)) {
            depot.allow_download(url);
        }
        let mut context = Arc::default();
        for one in &kept.templates {
            context = one.context.clone().map_or(context, Arc::new);
            let origin = match &one.file {
                Some(named) => Origin::File(find(named)?),
                None => Origin::Inline(one.inline.clone()),
            };
            let template =
                Template::new(one.step, origin, one.engine.clone(), one.about.clone(), Arc::clone(&context));
            depot.templates.push(template.holding_secret(one.has_secret));
        }
        Ok(depot)
    }
}
