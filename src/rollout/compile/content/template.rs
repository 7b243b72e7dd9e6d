//! File templates: rendered ahead where they need no host, and otherwise when their state runs.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use camino::Utf8PathBuf;

use super::collect::Needs;
use super::{ContentStore, Stored};
use crate::arguments::Signature;
use crate::error::{Error, Kind, Result, error};
use crate::helper::walker::is_for_walker;
use crate::protocol::{Blob, Content, GrainsRead, SourceEntry, Step, TreeSource};
use crate::render::{self, Renderer};
use crate::rollout::compile::CompileContext;
use crate::rollout::compile::view::{Calls, Record, View};
use crate::sync::locked;
use crate::tree::TreeFile;
use crate::value::{Map, Value, map};
use crate::{secrets, states};

pub(super) struct Template {
    pub step: usize,
    pub origin: Origin,
    pub engine: String,
    /// What Salt tells a template about its state.
    pub about: Map,
    /// The state's `defaults` and `context`, shared by all its templates.
    pub context: Arc<Map>,
    last: Mutex<Option<Rendering>>,
    is_rendered_late: AtomicBool,
    /// Why it could not be rendered ahead.
    failure: OnceLock<Error>,
}

pub(super) enum Origin {
    File(Arc<TreeFile>),
    Inline(String),
    /// A file of this machine, under `brine call`. An earlier state may write it, so it is read when its state runs.
    Local(Utf8PathBuf),
}

/// What a template gave, and from what.
#[derive(Clone)]
pub(in crate::rollout) struct Rendering {
    /// `None` if it failed.
    pub blob: Option<Blob>,
    pub record: Record,
    pub stored: Option<Map>,
    has_secret: bool,
}

impl Template {
    pub fn new(step: usize, origin: Origin, engine: String, about: Map, context: Arc<Map>) -> Self {
        let (last, is_rendered_late, failure) = Default::default();
        Self { step, origin, engine, about, context, last, is_rendered_late, failure }
    }

    /// For one that was rendered when a plan was made.
    pub fn holding_secret(self, has_secret: bool) -> Self {
        *locked(&self.last) =
            Some(Rendering { blob: None, record: Record::default(), stored: None, has_secret });
        self
    }

    pub fn has_secret(&self) -> bool {
        locked(&self.last).as_ref().is_some_and(|last| last.has_secret)
    }
}

impl ContentStore<'_> {
    pub(super) fn add_template(
        &mut self,
        needs: &Needs,
        origin: Origin,
        name: &str,
        url: Option<&str>,
    ) -> Content {
        let arguments = needs.arguments;
        let same_step = self.templates.last().filter(|last| last.step == needs.index);
        let context = match same_step.map_or_else(|| context(arguments), |last| Ok(Arc::clone(&last.context)))
        {
            Ok(context) => context,
            Err(error) => return Content::Failed(error),
        };
        let mut about = map! { "name" => name, "source" => url, "saltenv" => needs.environment };
        about.extend(needs.signature.map(|it| extra_variables(it, arguments)).unwrap_or_default());
        for key in ["user", "group", "attrs"] {
            about.set(key, arguments.get(key));
        }
        let mode = arguments.given("mode").or(arguments.given("file_mode"));
        about.set("mode", mode.map(|mode| format!("{:0>4}", mode.to_string().trim_start_matches('0'))));
        let engine = needs.engine.clone().unwrap_or_default();
        self.templates.push(Template::new(needs.index, origin, engine, about, context));
        Content::Template { number: self.templates.len() as u32 - 1, ahead: None }
    }

    /// Renders every template that needs no host, and returns the grains that they read.
    pub fn render_ahead(&self, steps: &mut [Step]) -> Result<GrainsRead> {
        let view = View::new(&self.context, Calls::Nowhere);
        let renderer = self.context.renderer(&view, self.pillar()?);
        let accumulates = steps.iter().any(|step| states::holds(step, |it| it.accumulates));
        for content in steps.iter_mut().flat_map(contents) {
            let Content::Template { number, ahead } = content else { continue };
            let template = &self.templates[*number as usize];
            if matches!(template.origin, Origin::Local(_)) {
                continue;
            }
            match self.render(template, &self.context, &renderer, &view, Map::new()) {
                Ok(blob) => *ahead = Some(blob),
                // A grain or an accumulator may yet be set, so a failure is final only if it can depend on neither.
                Err(error) => {
                    template.failure.get_or_init(|| error.clone());
                    let last = locked(&template.last).take();
                    let read_grains = last.is_some_and(|last| last.record.grains != GrainsRead::default());
                    if !(*error.kind() == Kind::NeedsHost || read_grains || accumulates) {
                        *content = Content::Failed(error);
                    }
                }
            }
        }
        Ok(self.grains_read())
    }

    pub(super) fn render_late(&self, number: u32, stored_grains: Map, accumulators: Map) -> Result<Blob> {
        let template =
            self.templates.get(number as usize).ok_or_else(|| error!("there is no such template"))?;
        if template.is_rendered_late.swap(true, Ordering::Relaxed) {
            let size = locked(&template.last).as_ref().and_then(|last| last.blob).map_or(0, |blob| blob.size);
            self.context.host.budget.repeat_render(size)?;
        }
        let context = self.context.with_grains(stored_grains);
        let view = View::new(&context, Calls::Late);
        self.render(template, &context, &context.renderer(&view, self.pillar()?), &view, accumulators)
    }

    fn render(
        &self,
        template: &Template,
        context: &CompileContext,
        renderer: &Renderer,
        view: &View,
        accumulators: Map,
    ) -> Result<Blob> {
        let mut variables = template.about.clone();
        variables.extend(Map::clone(&template.context));
        if template.engine == "py" {
            variables.set("context", Map::clone(&template.context));
        }
        if !accumulators.is_empty() {
            variables.set("accumulator", accumulators);
        }
        let local;
        let source = match &template.origin {
            Origin::Local(path) => {
                local = crate::tree::read_text(path)?;
                render::Template::Inline(&local)
            }
            Origin::File(file) => render::Template::File(file),
            Origin::Inline(text) => render::Template::Inline(text),
        };
        let is_marked =
            matches!(&template.origin, Origin::File(file) if file.is_marked() && template.engine != "py");
        let text = renderer.template(source, &template.engine, variables);
        let text = text.map(|text| if is_marked { format!("\u{feff}{text}") } else { text });
        let holds_secret =
            |text: &String| secrets::occur_in(text) || text.lines().any(secrets::is_short_secret);
        let has_secret = secrets::has_any() && text.as_ref().is_ok_and(holds_secret);
        let blob = text.map(|text| {
            let blob = Blob::of(text.as_bytes());
            locked(&self.blobs).insert(blob, Stored::Text(text.into()));
            blob
        });
        let (record, stored) = (view.take_record(), context.stored.clone());
        *locked(&template.last) = Some(Rendering { blob: blob.clone().ok(), record, stored, has_secret });
        blob
    }

    /// Why templates could not be rendered ahead.
    pub fn failures(&self) -> impl Iterator<Item = Error> {
        self.templates.iter().filter_map(|template| template.failure.get().cloned())
    }

    /// The last rendering of each template of a step.
    pub fn renderings(&self, step: usize) -> Vec<Option<Rendering>> {
        let first = self.templates.partition_point(|template| template.step < step);
        let of_step = self.templates[first..].iter().take_while(|template| template.step == step);
        of_step.map(|template| locked(&template.last).clone()).collect()
    }

    /// The grains that all templates read when they were last rendered.
    pub fn grains_read(&self) -> GrainsRead {
        let mut read = GrainsRead::default();
        for template in &self.templates {
            locked(&template.last).iter().for_each(|last| read.absorb(&last.record.grains));
        }
        read
    }
}

fn context(arguments: &Map) -> Result<Arc<Map>> {
    let mut merged = Map::new();
    for name in ["defaults", "context"] {
        match arguments.given(name) {
            None => {}
            Some(Value::Map(entries)) => merged.extend(entries.clone()),
            Some(other) => {
                return Err(error!("`{name}` is {}, not a dictionary", other.kind())
                    .hint("indent its keys four spaces further than the dash"));
            }
        }
    }
    Ok(Arc::new(merged))
}

fn contents(step: &mut Step) -> Vec<&mut Content> {
    let mut all: Vec<_> = step.supplies.inline.values_mut().collect();
    for source in step.supplies.sources.values_mut() {
        match source {
            TreeSource::File(file) => all.push(&mut file.content),
            TreeSource::Directory(entries) => {
                all.extend(entries.values_mut().filter_map(|entry| match entry {
                    SourceEntry::File(file) => Some(&mut file.content),
                    _ => None,
                }))
            }
        }
    }
    all
}

/// Salt hands a template the arguments that its state does not know, and the apache formula counts on that.
fn extra_variables(signature: &Signature, arguments: &Map) -> Map {
    let is_extra = |name: &str| name != "*" && !signature.takes(name) && !is_for_walker(name, signature);
    arguments.iter().filter(|(name, _)| name.as_str().is_some_and(is_extra)).collect()
}
