//! Tera templates, with the same variables as Jinja's and a `salt(function=...)` call.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::sync::mpsc;

use tera::{Context, ErrorKind, Kwargs, State, Tera, TeraResult};

use super::Renderer;
use crate::arguments::{Call, FromValue};
use crate::error::{Error, Place, Result, error};
use crate::tree::MAX_TEXT_BYTES;
use crate::value::{Map, Value};

/// A template by the name that Tera knows it under.
struct Loaded {
    text: String,
    /// The path to show in messages.
    file: String,
}

/// A call from the template, and where its result goes.
type Request = (Map, mpsc::Sender<Value>);

pub(super) fn render(renderer: &Renderer, text: &str, file: &str, variables: Map) -> Result<String> {
    let environment = variables.text("saltenv").unwrap_or(renderer.default_environment());
    let templates = with_includes(renderer, environment, text, file)?;
    let mut context = Context::new();
    if templates.values().any(|template| template.text.contains("pillar")) {
        renderer.allow_pillar()?;
    }
    context.insert("pillar", &*renderer.pillar);
    context.insert("opts", &**renderer.opts());
    context.insert("grains", &grains_named_in(renderer, &templates)?);
    for (name, value) in &variables {
        context.insert(name.to_string(), value);
    }

    // Tera's functions cannot borrow, so it runs on a thread of its own and sends its calls back to this one.
    let (requests, inbox) = mpsc::channel::<Request>();
    std::thread::scope(|threads| {
        let evaluation = threads.spawn(|| evaluate(&templates, file, &context, requests));
        let served = inbox.into_iter().try_for_each(|(arguments, reply)| {
            // The template waits for this reply, so it cannot have gone.
            let _ = reply.send(call_salt(renderer, arguments)?);
            Ok(())
        });
        let output =
            evaluation.join().map_err(|_| error!("tera failed on this template").at(Place::new(file, 0)))?;
        output.map_err(|cause| {
            let (message, place) = locate(&cause, &templates, file);
            served.err().unwrap_or_else(|| Error::new(message)).at(place)
        })
    })
}

fn evaluate(
    templates: &BTreeMap<String, Loaded>,
    main: &str,
    context: &Context,
    requests: mpsc::Sender<Request>,
) -> TeraResult<String> {
    let mut tera = Tera::new();
    tera.autoescape_on(Vec::<&str>::new());
    tera.register_function("salt", move |arguments: Kwargs, _: &State| -> TeraResult<tera::Value> {
        let (reply, result) = mpsc::channel();
        requests.send((from_tera(&arguments)?, reply)).map_err(tera::Error::message)?;
        tera::Value::try_from_serializable(&result.recv().map_err(tera::Error::message)?)
    });
    tera.register_filter("json", |value: tera::Value, _: Kwargs, _: &State| {
        serde_json::to_string(&value).map_err(tera::Error::message)
    });
    tera.add_raw_templates(templates.iter().map(|(name, loaded)| (name, &loaded.text)))?;
    let mut output = Output(Vec::new());
    tera.render_to(main, context, &mut output)?;
    String::from_utf8(output.0).map_err(tera::Error::message)
}

/// Takes no more than a file may hold.
struct Output(Vec<u8>);

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if (self.0.len() + bytes.len()) as u64 > MAX_TEXT_BYTES {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn from_tera(arguments: &Kwargs) -> TeraResult<Map> {
    let convert = |value| serde_json::to_value(value).and_then(serde_json::from_value::<Value>);
    let pairs = arguments.iter().map(|(name, value)| Ok((name.to_string(), convert(value)?)));
    pairs.collect::<serde_json::Result<_>>().map_err(tera::Error::message)
}

fn call_salt(renderer: &Renderer, mut named: Map) -> Result<Value> {
    let function = named.take("function").ok_or_else(|| {
        error!("salt() needs the name of a function").hint(r#"write salt(function="pillar.get", key="a:b")"#)
    })?;
    let positional = Vec::from_value(named.take("args").unwrap_or_default())?;
    renderer.call_from_template(&function.to_string(), Call { positional, named })
}

fn locate(cause: &tera::Error, templates: &BTreeMap<String, Loaded>, main: &str) -> (String, Place) {
    match cause.kind() {
        ErrorKind::SyntaxError(report) | ErrorKind::RenderingError(report) => {
            let file = templates.get(report.filename()).map_or(main, |loaded| &loaded.file);
            (report.message().to_owned(), Place::new(file, report.span().start_line as u32))
        }
        ErrorKind::Io(_) => (
            format!("the template makes a text of more than {} MiB", MAX_TEXT_BYTES >> 20),
            Place::new(main, 0),
        ),
        _ => (cause.to_string(), Place::new(main, 0)),
    }
}

/// The template and all that it includes or extends: Tera wants them before it starts.
fn with_includes(
    renderer: &Renderer,
    environment: &str,
    text: &str,
    file: &str,
) -> Result<BTreeMap<String, Loaded>> {
    let mut wanted: Vec<String> = included_names(text).collect();
    let mut templates = BTreeMap::from([(file.to_owned(), Loaded { text: text.into(), file: file.into() })]);
    while let Some(name) = wanted.pop() {
        if !templates.contains_key(&name)
            && let Some(found) = renderer.roots().find(environment, &name)?
        {
            let text = found.text()?.to_string();
            wanted.extend(included_names(&text));
            templates.insert(name, Loaded { text, file: found.location.to_string() });
        }
    }
    Ok(templates)
}

fn included_names(text: &str) -> impl Iterator<Item = String> {
    text.split("{%").skip(1).filter_map(|tag| {
        let tag = tag.trim_start_matches('-').trim_start();
        let quoted = tag.strip_prefix("include").or_else(|| tag.strip_prefix("extends"))?;
        quoted.split(['"', '\'', '`']).nth(1).map(str::to_owned)
    })
}

/// The grains that the templates spell as `grains.name`, or all of them if `grains` is used any other way.
fn grains_named_in(renderer: &Renderer, templates: &BTreeMap<String, Loaded>) -> Result<Map> {
    let mut grains = Map::new();
    for after in templates.values().flat_map(|loaded| loaded.text.split("grains").skip(1)) {
        let name = after
            .strip_prefix('.')
            .and_then(|rest| rest.split(|c: char| !c.is_alphanumeric() && c != '_').next());
        let Some(name) = name else { return renderer.host.grains() };
        if let Some(value) = renderer.host.grain(name)? {
            grains.set(name, value);
        }
    }
    Ok(grains)
}
