//! Puts a store into a saved plan, and takes it out again.

use std::sync::Arc;

use super::template::{Origin, Template};
use super::{ContentStore, Stored};
use crate::error::{Result, error};
use crate::protocol::Blob;
use crate::rollout::compile::CompileContext;
use crate::rollout::plan::content::{KeptContent, KeptTemplate, Named};
use crate::sync::locked;
use crate::system::network::Url;
use crate::tree::TreeFile;
use crate::value::Map;

impl Named {
    fn of(file: &TreeFile) -> Self {
        Self(file.env.clone(), file.path.clone())
    }
}

impl<'a> ContentStore<'a> {
    pub fn keep(&self) -> KeptContent {
        let mut kept = KeptContent::default();
        for stored in locked(&self.blobs).values() {
            match stored {
                Stored::File(file) => kept.files.push(Named::of(file)),
                Stored::Text(text) => kept.texts.push(text.to_string()),
                Stored::Download(_) => {}
            }
        }
        let downloads = locked(&self.downloads);
        let urls = downloads.keys();
        kept.downloads = urls.map(|url| (url.with_secrets().to_owned(), url.verify_certificate)).collect();
        for (number, template) in self.templates.iter().enumerate() {
            let before = number.checked_sub(1).map(|before| &self.templates[before].context);
            let is_shared = before.is_some_and(|before| Arc::ptr_eq(before, &template.context));
            let (file, inline) = match &template.origin {
                Origin::File(file) => (Some(Named::of(file)), String::new()),
                Origin::Inline(text) => (None, text.clone()),
                // `brine call` saves no plans.
                Origin::Local(_) => (None, String::new()),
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

    pub fn from_kept(context: &CompileContext<'a>, pillar: Arc<Map>, kept: &KeptContent) -> Result<Self> {
        let find = |Named(env, path): &Named| {
            let found = context.run.tree.states.find(env, path)?;
            found.ok_or_else(|| error!("the plan lacks salt://{path}").hint("make a new plan"))
        };
        let mut content = Self::with_pillar(context, pillar);
        for named in &kept.files {
            let file = find(named)?;
            locked(&content.blobs).insert(file.blob()?, Stored::File(file));
        }
        let texts =
            kept.texts.iter().map(|text| (Blob::of(text.as_bytes()), Stored::Text(text.as_str().into())));
        locked(&content.blobs).extend(texts);
        for url in kept.downloads.iter().filter_map(|(address, verify)| Url::parse(address, *verify)) {
            content.allow_download(url);
        }
        let mut variables = Arc::default();
        for one in &kept.templates {
            variables = one.context.clone().map_or(variables, Arc::new);
            let origin = match &one.file {
                Some(named) => Origin::File(find(named)?),
                None => Origin::Inline(one.inline.clone()),
            };
            let template = Template::new(
                one.step,
                origin,
                one.engine.clone(),
                one.about.clone(),
                Arc::clone(&variables),
            );
            content.templates.push(template.holding_secret(one.has_secret));
        }
        Ok(content)
    }
}
