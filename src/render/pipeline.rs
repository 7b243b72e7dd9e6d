//! The chain of renderers that a file's `#!` line names, from its text to its data.

use std::sync::Arc;

use super::python::{Kind, Machine};
use super::sops::Opened;
use super::{Renderer, jinja, stateconf, tera, variables};
use crate::arguments::FromValue;
use crate::error::{Error, Place, Result, error};
use crate::profile;
use crate::secrets::{self, stand_in};
use crate::tree::{TreeFile, top};
use crate::value::{Map, Value, json};
use crate::yaml::Lines;

const DEFAULT_PIPELINE: &str = "jinja|yaml";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Stage {
    Jinja,
    Tera,
    Yaml,
    Json,
    Gpg,
    Python,
    /// One of the tree's `_renderers`, or a borrowed one.
    Other,
}

const STAGES: &[(&str, Stage)] = &[
    ("jinja", Stage::Jinja),
    ("tera", Stage::Tera),
    ("yaml", Stage::Yaml),
    ("json", Stage::Json),
    ("gpg", Stage::Gpg),
    ("py", Stage::Python),
];

/// The names that `template:` and `#!` accept.
pub(super) fn renderer_names() -> impl Iterator<Item = &'static str> {
    STAGES.iter().map(|(name, _)| *name)
}

#[derive(Clone, Copy)]
pub(crate) enum Template<'a> {
    File(&'a Arc<TreeFile>),
    Inline(&'a str),
}

/// A rendered file, which can say where each part of it was written.
pub(crate) struct Data {
    pub value: Value,
    origin: Origin,
}

/// The way back from a part of the data to a line of a file.
struct Origin {
    file: String,
    lines: Option<Arc<Lines>>,
    template: Option<jinja::Rendered>,
}

impl Data {
    /// Where the part at `path` (keys, and positions in lists) was written, or else the nearest part around it.
    pub fn place(&self, path: &[&Value]) -> Place {
        self.origin.place(path)
    }

    pub(super) fn into_top(self) -> top::Rendered<'static> {
        let Self { value, origin } = self;
        top::Rendered { value, place: Box::new(move |path| origin.place(path)) }
    }
}

impl Origin {
    fn place(&self, path: &[&Value]) -> Place {
        let Some(mut lines) = self.lines.as_deref() else { return self.line(0) };
        for step in path {
            let item = || lines.item(usize::try_from(step.as_int()?).ok()?);
            let Some(inner) = lines.key(step).or_else(item) else { break };
            lines = inner;
        }
        self.line(lines.line())
    }

    /// The place that gave this line of the text.
    fn line(&self, line: u32) -> Place {
        match &self.template {
            Some(rendered) if line > 0 => rendered.place(line),
            _ => Place::new(&self.file, line),
        }
    }

    /// Where the template has made them, the file's own line does not show the fault.
    fn with_rendered_lines(&self, error: Error, text: &str, source: &str) -> Error {
        const WIDEST: usize = 160;
        let (Some(rendered), Some(at @ 1..)) = (&self.template, error.place().map(|place| place.line)) else {
            return error;
        };
        let (lines, written) =
            (secrets::rendered_lines(text, &rendered.secrets, at), Vec::from_iter(text.lines()));
        if lines
            .iter()
            .all(|(number, _)| written.get(*number as usize - 1).is_none_or(|it| source.contains(it)))
        {
            return error;
        }
        let shown = lines.iter().map(|(number, line)| {
            format!(
                "\n{} {}",
                if *number == at { '>' } else { ' ' },
                console::truncate_str(line, WIDEST, "…")
            )
        });
        error.followed_by(&format!("\nAfter rendering, it reads:{}", String::from_iter(shown)))
    }

    fn trace(&self, error: Error) -> Error {
        let line = error.place().map_or(0, |place| place.line);
        error.moved_to(self.line(line))
    }
}

/// The text that a pipeline starts from.
#[derive(Clone, Copy)]
struct Input<'a> {
    text: &'a str,
    /// What messages call it.
    name: &'a str,
    /// Set if `text` is this file's, whose parse all hosts then share.
    file: Option<&'a Arc<TreeFile>>,
}

impl<'a> Input<'a> {
    fn of(file: &'a Arc<TreeFile>) -> Result<Self> {
        Ok(Self { text: file.text()?, name: file.location.as_str(), file: Some(file) })
    }
}

impl Renderer<'_> {
    /// Renders `file` as the SLS `name`. An empty file gives an empty dictionary.
    pub fn sls(&self, file: &Arc<TreeFile>, name: &str, defaults: Map) -> Result<Data> {
        let mut variables = variables::of_sls(file, name);
        variables.extend(defaults);
        let data = self.file_as_data(file, None, variables);
        self.host.file_ended(data.is_ok());
        data
    }

    /// Renders `file` by its `#!` line, or else by `pipeline`, or else by the configured one.
    pub fn file_as_data(&self, file: &Arc<TreeFile>, pipeline: Option<&str>, variables: Map) -> Result<Data> {
        let input = Input::of(file)?;
        let mut data = profile::template(input.name, self.host.id(), || self.run(input, pipeline, variables));
        self.host.weigh(input.name, data.as_mut().err());
        data
    }

    /// As [`Renderer::file_as_data`], for text from outside the roots that messages call `name`.
    pub fn text_as_data(
        &self,
        text: &str,
        name: &str,
        pipeline: Option<&str>,
        variables: Map,
    ) -> Result<Data> {
        self.run(Input { text, name, file: None }, pipeline, variables)
    }

    /// Renders the source of a managed file with the engine that `template:` names.
    pub fn template(&self, template: Template<'_>, engine: &str, mut variables: Map) -> Result<String> {
        let input = match template {
            Template::File(file) => {
                variables.entry("saltenv".into()).or_insert_with(|| (&file.env).into());
                Input::of(file)?
            }
            Template::Inline(text) => Input { text, name: "<inline template>", file: None },
        };
        self.add_environment(&mut variables);
        let mut text = profile::template(input.name, self.host.id(), || match engine {
            "jinja" => Ok(self.jinja(input, variables, false)?.text),
            "tera" => String::from_value(self.unwatched(Stage::Tera, input, &variables)?),
            "py" => String::from_value(self.python_template(input, &variables)?)
                .map_err(|cause| cause.during("what run() returned").at(Place::new(input.name, 0))),
            _ => Err(error!("brine has no template engine '{engine}'").hint("use jinja, tera or py")),
        });
        self.host.weigh(input.name, text.as_mut().err());
        text
    }

    /// As under salt-ssh, it runs on the host.
    fn python_template(&self, input: Input<'_>, variables: &Map) -> Result<Value> {
        let result = self.render_python(input.text, input.name, variables.clone(), Machine::Host)?;
        self.follow_whole(input.text, variables, &result);
        Ok(result)
    }

    fn unwatched(&self, stage: Stage, input: Input<'_>, variables: &Map) -> Result<Value> {
        let result = match stage {
            Stage::Tera => tera::render(self, input.text, input.name, variables.clone())?.into(),
            _ => self.render_python(input.text, input.name, variables.clone(), Machine::Controller)?,
        };
        self.follow_whole(input.text, variables, &result);
        Ok(result)
    }

    fn add_environment(&self, variables: &mut Map) {
        variables.entry("saltenv".into()).or_insert_with(|| self.default_environment().into());
    }

    fn jinja(&self, input: Input<'_>, variables: Map, is_sls: bool) -> Result<jinja::Rendered> {
        let source = match input.file {
            Some(file) => jinja::Source::File(file),
            None => jinja::Source::Inline { text: input.text, name: input.name },
        };
        let saltenv = variables.text("saltenv").unwrap_or(self.default_environment()).to_owned();
        let options = jinja::Options { saltenv, sls: is_sls };
        jinja::render(&self.tree.templates, source, variables, &options, self)
    }

    fn run(&self, input: Input<'_>, fallback: Option<&str>, variables: Map) -> Result<Data> {
        let origin = |lines| Origin { file: input.name.to_owned(), lines, template: None };
        match self.tree.sops.open(input.text, input.name)?.as_deref() {
            None => self.run_stages(input, fallback, variables),
            // No template is run on it, since a password may well hold `{{`.
            Some(Opened::Data(document)) => Ok(Data {
                value: document.value.clone(),
                origin: origin(Some(Arc::new(document.lines.clone()))),
            }),
            Some(Opened::Text(text)) => {
                let data = self.run_stages(Input { text, name: input.name, file: None }, fallback, variables);
                let data = data.map_err(|cause| unquoted(&cause, input.name))?;
                let entries = data.value.as_map().into_iter().flatten();
                entries
                    .filter(|(key, _)| key.as_str() != Some("include"))
                    .for_each(|(_, value)| secrets::learn_decrypted(value));
                Ok(Data { value: data.value, origin: origin(None) })
            }
        }
    }

    fn run_stages(&self, input: Input<'_>, fallback: Option<&str>, mut variables: Map) -> Result<Data> {
        let configured = || self.tree.config.get("renderer")?.as_str();
        let pipeline = shebang(input.text).or(fallback).or_else(configured).unwrap_or(DEFAULT_PIPELINE);
        if let Some(arguments) = pipeline.strip_prefix("stateconf") {
            return self.run_stateconf(input, arguments, variables);
        }
        let is_other = |name: &str| {
            Ok(!self.is_impersonal && self.has_module(Kind::Renderers, &format!("{name}.render"))?)
        };
        let stages = parse(pipeline, &is_other).map_err(|error| error.at(Place::new(input.name, 1)))?;
        self.add_environment(&mut variables);

        if self.is_impersonal
            && !stages.iter().all(|(_, stage)| matches!(stage, Stage::Jinja | Stage::Yaml | Stage::Json))
        {
            return Err(super::tops::is_personal());
        }

        let mut origin = Origin { file: input.name.to_owned(), lines: None, template: None };
        // `None` while it is still the text that came in.
        let mut current: Option<Value> = None;
        // Whether the file as a whole was one encrypted block.
        let mut is_decrypted = false;
        let whole = input;
        for (name, stage) in stages {
            let input = match &current {
                None => Ok(input),
                Some(Value::Str(text)) => Ok(Input { text, name: input.name, file: None }),
                Some(other) => Err(error!("the renderer '{name}' needs text, but is given {}", other.kind())
                    .hint("put templates first, as in #!jinja|yaml")
                    .at(Place::new(input.name, 1))),
            };
            current = Some(match stage {
                Stage::Jinja => {
                    let mut rendered = self.jinja(input?, variables.clone(), true)?;
                    let text = std::mem::take(&mut rendered.text);
                    origin.template = Some(rendered);
                    text.into()
                }
                Stage::Tera => self.unwatched(stage, input?, &variables)?,
                Stage::Python => {
                    let returned = self.unwatched(stage, input?, &variables)?;
                    if returned.is_none() { Map::new().into() } else { returned }
                }
                Stage::Other => {
                    let data =
                        input.map_or_else(|_| current.clone().unwrap_or_default(), |input| input.text.into());
                    let called = name.split_once(char::is_whitespace).unwrap_or((name, ""));
                    let returned = self.python_renderer(called, data, whole.name, variables.clone())?;
                    self.follow_whole(whole.text, &variables, &returned);
                    (origin.lines, origin.template) = (None, None);
                    returned
                }
                Stage::Yaml | Stage::Json if is_decrypted && stand_in::is_on() => {
                    stand_in::note_hidden_keys();
                    Map::new().into()
                }
                Stage::Yaml => {
                    let text = input?.text;
                    let (value, lines) =
                        self.tree.documents.load(text, &origin.file).map_err(|error| match is_decrypted {
                            true => unquoted(&error, &origin.file),
                            false => origin.trace(origin.with_rendered_lines(error, text, whole.text)),
                        })?;
                    origin
                        .template
                        .iter()
                        .for_each(|rendered| self.note_short_secrets(rendered, text, &value, &lines));
                    origin.lines = Some(lines);
                    if value.is_truthy() { value } else { Map::new().into() }
                }
                Stage::Json => load_json(input?.text).map_err(|error| origin.trace(error))?,
                Stage::Gpg => {
                    let mut value = match input {
                        Ok(input) => {
                            is_decrypted = input
                                .text
                                .lines()
                                .find(|line| !line.starts_with('#') && !line.trim().is_empty())
                                .is_some_and(|line| line.starts_with("-----BEGIN PGP"));
                            input.text.into()
                        }
                        Err(_) => current.unwrap_or_default(),
                    };
                    let mut path = Vec::new();
                    (self.tree.keyring.decrypt_all(&self.tree.config, &mut value, &mut path))
                        .map_err(|error| error.at(origin.place(&path.iter().collect::<Vec<_>>())))?;
                    value
                }
            });
        }
        current.iter().filter(|_| is_decrypted).for_each(secrets::learn_decrypted);
        Ok(Data { value: current.unwrap_or_default(), origin })
    }

    /// Renders the file's head for its parameters, and then the whole file with them.
    fn run_stateconf(&self, input: Input<'_>, arguments: &str, mut variables: Map) -> Result<Data> {
        let at_file = |error: Error| error.at(Place::new(input.name, 1));
        let sls = variables.text("sls").unwrap_or_default().to_owned();
        let settings = stateconf::Settings::parse(arguments, &sls).map_err(at_file)?;
        let text = if shebang(input.text).is_some() { blank_first_line(input.text) } else { input.text };
        let render = |text, variables| {
            self.run(Input { text, name: input.name, file: None }, Some(&settings.pipeline), variables)
        };
        variables
            .set("sls_dir", sls.rsplit_once('.').map_or(sls.clone(), |(parent, _)| parent.replace('.', "/")));
        if let Some(head) = stateconf::head(text)? {
            let head = render(head, variables.clone())?.value;
            variables.extend(settings.parameters(&head, &self.extended_parameters()).map_err(at_file)?);
        }
        let mut data = render(text, variables)?;
        settings.rewrite(&mut data.value, &mut self.extended_parameters()).map_err(at_file)?;
        Ok(data)
    }

    /// Decrypts the PGP blocks in data that no renderer has seen, such as a pillar from the command line.
    pub fn decrypt(&self, value: &mut Value) -> Result<()> {
        self.tree.keyring.decrypt_all(&self.tree.config, value, &mut Vec::new())
    }
}

/// For a fault in decrypted text, of which the message might quote any part.
fn unquoted(cause: &Error, file: &str) -> Error {
    let line = cause.place().map(|place| format!(", at its line {}", place.line)).unwrap_or_default();
    error!("its decrypted text does not render{line}")
        .hint("decrypt it, and look there")
        .at(Place::new(file, 0))
}

fn shebang(text: &str) -> Option<&str> {
    text.lines().next()?.strip_prefix("#!").filter(|pipeline| !pipeline.starts_with('/')).map(str::trim)
}

/// `is_other` tells whether Python has a renderer that brine lacks. Such a one keeps its options with its name.
fn parse<'a>(pipeline: &'a str, is_other: &dyn Fn(&str) -> Result<bool>) -> Result<Vec<(&'a str, Stage)>> {
    let pipeline = match pipeline {
        "yaml_jinja" => "jinja|yaml",
        "json_jinja" => "jinja|json",
        other => other,
    };
    let stage = |part: &'a str| {
        let mut words = part.split_whitespace();
        let name = words.next().unwrap_or_default();
        let found = STAGES.iter().find(|(known, _)| *known == name);
        if found.is_none() && is_other(name)? {
            return Ok((part.trim(), Stage::Other));
        }
        let found = found.ok_or_else(|| {
            let unknown = error!("brine has no renderer '{name}'");
            crate::python::borrowing_advice("renderers", name)
                .into_iter()
                .fold(unknown, Error::hint)
                .suggest(name, renderer_names())
                .hint(format!("use {}", renderer_names().collect::<Vec<_>>().join(", ")))
        })?;
        // These two ask for what brine always does.
        match words.find(|option| !matches!((name, *option), ("jinja", "-s") | ("yaml", "-o"))) {
            Some(option) => Err(error!("the renderer '{name}' has no option '{option}'")
                .hint("put | between renderers, as in #!jinja|yaml")),
            None => Ok(*found),
        }
    };
    pipeline.split('|').map(stage).collect()
}

/// The line end stays, so that the other lines keep their numbers.
fn blank_first_line(text: &str) -> &str {
    text.trim_start_matches(|character| character != '\n')
}

fn load_json(text: &str) -> Result<Value> {
    let text = if text.starts_with("#!") { blank_first_line(text) } else { text };
    if text.trim().is_empty() { Ok(Map::new().into()) } else { json::loads(text) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shebang_names_renderers_unless_it_names_a_program() {
        assert_eq!(shebang("#! jinja | yaml \r\na: 1"), Some("jinja | yaml"));
        assert_eq!(shebang("#!/usr/bin/env python\n"), None);
        let parse = |pipeline| parse(pipeline, &|_| Ok(false));
        assert_eq!(parse("json_jinja").unwrap(), [("jinja", Stage::Jinja), ("json", Stage::Json)]);
        assert!(parse("jinja|yml").unwrap_err().to_string().contains("did you mean 'yaml'?"));
        assert!(parse("jinja yaml").unwrap_err().to_string().contains("put | between"));
    }
}
