//! Renders the SLS files that a run selects, and those they include, into one body of high data.

use std::collections::HashSet;
use std::sync::Arc;

use super::high::{High, Origin};
use crate::error::{Error, Place, Result, error};
use crate::render::{Data, Renderer};
use crate::tree::top::Top;
use crate::tree::{Roots, TreeFile};
use crate::value::{Map, Value};

/// How long a chain of includes may be.
const DEEPEST_INCLUDE: usize = 200;

/// The `order` of the first state that has none of its own.
const FIRST_ORDER: i64 = 10_000;

/// As the environment of an include: whichever selected environment has the file.
const ANY_ENVIRONMENT: &str = "_xenv";

/// Which SLS files a run starts from. Each `exclude` holds SLS names, `{sls: NAME}` or `{id: ID}`.
#[derive(Clone, Debug)]
pub(crate) enum Selection {
    /// What the top files give the host. `file` replaces `top.sls`, and `only` narrows them to these names.
    Top { file: Option<String>, only: Option<Vec<String>>, exclude: Vec<Value> },
    /// These names, which may have wildcards.
    Sls { names: Vec<String>, exclude: Vec<Value> },
}

/// All that could be gathered: an SLS that fails does not stop the others.
#[derive(Debug, Default)]
pub(crate) struct Gathered {
    pub high: High,
    pub errors: Vec<Error>,
    /// Whether the error is that the top files give this host nothing.
    pub nothing_selected: bool,
    /// The top files' targets, matched or not.
    pub top: Option<Top>,
    /// In the order they were rendered.
    pub loaded: Vec<Loaded>,
}

#[derive(Clone, Debug)]
pub(crate) struct Loaded {
    pub sls: String,
    pub file: Arc<TreeFile>,
    /// The line of a top file or an include that asked for it.
    pub wanted_at: Option<Place>,
}

impl Gathered {
    /// For states that come from no file.
    /// One template that is no file of the tree, and so can include none. `name` is what messages call it.
    pub fn from_template(text: &str, name: &str, renderer: &Renderer) -> Self {
        let rendered = renderer.text_as_data(text, name, None, crate::value::map! { "sls" => "" }).and_then(
            |data| match ["include", "exclude", "extends"]
                .into_iter()
                .find(|word| data.value.get(word).is_some())
            {
                Some(word) => Err(error!(
                    "The '{word}' declaration found on '{name}' is invalid when rendering single templates"
                )),
                None => Ok(data.value),
            },
        );
        match rendered.map_err(|error| vec![error]).and_then(|data| High::from_value(&data)) {
            Ok(high) => Self::from_data(high, renderer),
            Err(errors) => Self { errors, ..Self::default() },
        }
    }

    pub fn from_data(high: High, renderer: &Renderer) -> Self {
        match renderer.python_states() {
            Ok(python) => Self { high: High { python, ..high }, ..Self::default() },
            Err(error) => Self { errors: vec![error], ..Self::default() },
        }
    }
}

pub(crate) fn gather(renderer: &Renderer, selection: &Selection) -> Gathered {
    let mut gatherer = Gatherer {
        renderer,
        gathered: Gathered::default(),
        seen: HashSet::new(),
        environments: Vec::new(),
        including: Vec::new(),
        next_order: renderer
            .tree
            .config
            .get("state_auto_order")
            .is_none_or(Value::is_truthy)
            .then_some(FIRST_ORDER),
    };
    if let Err(error) = gatherer.load_selection(selection) {
        gatherer.gathered.errors.push(error);
    }
    let (Selection::Top { exclude, .. } | Selection::Sls { exclude, .. }) = selection;
    gatherer.gathered.high.exclude(exclude.iter().cloned());
    gatherer.gathered
}

struct Gatherer<'a> {
    renderer: &'a Renderer<'a>,
    gathered: Gathered,
    /// Environments and names.
    seen: HashSet<(String, String)>,
    /// Those that the selection draws on.
    environments: Vec<String>,
    /// The files whose includes are being loaded, outermost first.
    including: Vec<String>,
    next_order: Option<i64>,
}

impl<'a> Gatherer<'a> {
    fn roots(&self) -> &'a Roots {
        self.renderer.roots()
    }

    fn load_selection(&mut self, selection: &Selection) -> Result<()> {
        match selection {
            Selection::Sls { names, .. } => {
                let environment = self.renderer.default_environment();
                self.environments = vec![environment.to_owned()];
                for name in names {
                    self.load_matching(environment, name, None);
                }
            }
            Selection::Top { file, only, .. } => {
                let top = self.renderer.top(self.renderer.options.saltenv.as_deref(), file.as_deref())?;
                let top = self.gathered.top.insert(top).clone();
                let selected = top.selected(self.roots())?;
                if selected.is_empty() {
                    self.gathered.nothing_selected = true;
                    return Err(self.nothing_selected(&top, file.as_deref()));
                }
                let selected = Vec::from_iter(
                    selected
                        .into_iter()
                        .filter(|sls| only.as_ref().is_none_or(|only| only.contains(&sls.name))),
                );
                if selected.is_empty() {
                    return Err(error!("the top files give this host nothing that `whitelist` names")
                        .hint("state.show_top shows what they give it"));
                }
                self.environments = top.matches().keys().map(ToString::to_string).collect();
                for sls in selected {
                    self.load(&sls.env, &sls.name, Some(&sls.place));
                }
            }
        }
        self.gathered.high.python = self.renderer.python_states()?;
        let disabled = self.renderer.host.grain("state_runs_disabled")?.unwrap_or_default();
        self.gathered.high.disabled = disabled.one_or_many().iter().map(ToString::to_string).collect();
        Ok(())
    }

    /// The first few top-level SLS names that the top files do not mention.
    fn unlisted(&self, top: &Top) -> Vec<String> {
        const MOST_NAMED: usize = 8;
        let listed: HashSet<_> =
            top.entries.iter().flat_map(|entry| &entry.sls).map(|sls| &sls.name).collect();
        let names = self.roots().sls_names(self.renderer.default_environment()).unwrap_or_default();
        let unlisted =
            names.iter().filter(|name| *name != "top" && !name.contains('.') && !listed.contains(name));
        unlisted.take(MOST_NAMED).cloned().collect()
    }

    fn nothing_selected(&self, top: &Top, file: Option<&str>) -> Error {
        match top.files.first() {
            Some(first) => error!("the top file gives this host no states")
                .at(Place::new(first.location.as_str(), 0))
                .hint(match self.unlisted(top).as_slice() {
                    [] => "add a target that matches it, or name an SLS: state.apply NAME".into(),
                    names @ [first, ..] => format!(
                        "no entry of it lists {}; add one, or name the SLS: state.apply {first}",
                        names.join(", ")
                    ),
                }),
            None => {
                let folders = self.roots().describe(self.renderer.default_environment());
                error!("there is no {} in {folders}", file.unwrap_or("top file"))
                    .hint("write one, or name an SLS: state.apply NAME")
            }
        }
    }

    fn load_matching(&mut self, environment: &str, pattern: &str, wanted_at: Option<&Place>) {
        match self.roots().expand_sls(environment, pattern) {
            Ok(names) => names.iter().for_each(|name| self.load(environment, name, wanted_at)),
            Err(error) => self.gathered.errors.push(error.at(wanted_at.cloned())),
        }
    }

    fn load(&mut self, environment: &str, name: &str, wanted_at: Option<&Place>) {
        if self.seen.insert((environment.to_owned(), name.to_owned()))
            && let Err(error) = self.load_once(environment, name, wanted_at)
        {
            self.gathered.errors.push(error.at(wanted_at.cloned()));
        }
    }

    fn load_once(&mut self, environment: &str, name: &str, wanted_at: Option<&Place>) -> Result<()> {
        if self.including.len() > DEEPEST_INCLUDE {
            return Err(error!("includes nest more than {DEEPEST_INCLUDE} deep")
                .hint("list the files in one include, or in the top file"));
        }
        let file =
            self.roots().find_sls(environment, name)?.ok_or_else(|| self.missing(environment, name))?;
        self.gathered.loaded.push(Loaded {
            sls: name.to_owned(),
            file: file.clone(),
            wanted_at: wanted_at.cloned(),
        });
        let data = self.renderer.sls(&file, name, Map::new())?;
        let states = match &data.value {
            Value::Map(states) => states,
            empty if !empty.is_truthy() => return Ok(()),
            other => {
                return Err(error!("the SLS '{name}' renders to {}, not a dictionary", other.kind())
                    .at(data.place(&[]))
                    .hint("start each state with its ID and a colon"));
            }
        };

        // A file's states are listed before those it includes, but numbered after them.
        let Gathered { high, errors, .. } = &mut self.gathered;
        let first = high.states.len();
        let origin = Origin {
            sls: Some(name),
            environment: Some(environment),
            locate: &|path| Some(data.place(path)),
        };
        high.add(states, &origin, errors);
        let own = first..high.states.len();

        self.including.push(name.to_owned());
        self.load_includes(&file, name, &data);
        self.including.pop();

        for index in own {
            let declaration = &mut self.gathered.high.states[index];
            declaration.included_from = self.including.iter().rev().cloned().collect();
            if let Some(next) = &mut self.next_order {
                declaration.number(next);
            }
        }
        Ok(())
    }

    fn load_includes(&mut self, file: &TreeFile, name: &str, data: &Data) {
        let key = Value::from("include");
        let entries = match data.value.get("include") {
            None => return,
            Some(Value::List(entries)) => entries,
            Some(other) => {
                let error = error!("`include` is {}, not a list", other.kind()).at(data.place(&[&key]));
                return self.gathered.errors.push(error.hint("put a dash before each name, or remove it"));
            }
        };
        for (position, entry) in entries.iter().enumerate() {
            let place = data.place(&[&key, &position.into()]);
            match self.resolve_include(file, name, entry) {
                Ok((environment, pattern)) => self.load_matching(&environment, &pattern, Some(&place)),
                Err(error) => self.gathered.errors.push(error.at(place)),
            }
        }
    }

    /// The environment and the full name that an entry of `include` means.
    fn resolve_include(&self, file: &TreeFile, name: &str, entry: &Value) -> Result<(String, String)> {
        let (environment, written) = match entry.as_map().and_then(|pair| pair.last()) {
            Some((environment, written)) => (environment.to_string(), written),
            None => (file.env.clone(), entry),
        };
        let written = written.as_str().ok_or_else(|| {
            error!("an entry of `include` is {}", written.kind())
                .hint("write `- NAME` or `- ENVIRONMENT: NAME`")
        })?;
        let included = absolute_name(written, name, file.path.ends_with("/init.sls"))?;
        if environment != ANY_ENVIRONMENT {
            return Ok((environment, included));
        }
        let has_it =
            |environment: &&String| matches!(self.roots().find_sls(environment, &included), Ok(Some(_)));
        let holders: Vec<_> = self.environments.iter().filter(has_it).map(String::as_str).collect();
        match holders[..] {
            [only] => Ok((only.to_owned(), included)),
            _ if holders.is_empty() || holders.contains(&file.env.as_str()) => {
                Ok((file.env.clone(), included))
            }
            _ => Err(error!("the SLS '{included}' is in several environments: {}", holders.join(", "))
                .hint("name one")),
        }
    }

    fn missing(&self, environment: &str, name: &str) -> Error {
        let roots = self.roots();
        if !roots.serves(environment) {
            return error!("there is no environment '{environment}' to find the SLS '{name}' in")
                .suggest(environment, roots.environments())
                .hint("add it to file_roots");
        }
        let error = error!("there is no SLS '{name}' in the environment '{environment}'");
        let known = roots.sls_names(environment).unwrap_or_default();
        let bare =
            name.strip_suffix(".sls").map(|stem| stem.replace('/', ".")).filter(|bare| known.contains(bare));
        let path = name.replace('.', "/");
        match bare {
            Some(bare) => error.hint(format!("did you mean '{bare}'?")),
            None => error.suggest(name, known.iter()).hint(format!(
                "looked for {path}.sls and {path}/init.sls in {}",
                roots.describe(environment)
            )),
        }
    }
}

/// Each leading dot of `written` climbs one level from the including file, of which `init.sls` is one.
fn absolute_name(written: &str, including: &str, is_init: bool) -> Result<String> {
    let relative = written.trim_start_matches('.');
    let levels = written.len() - relative.len();
    if levels == 0 {
        return Ok(written.to_owned());
    }
    let mut parts: Vec<_> = including.split('.').chain(is_init.then_some("init")).collect();
    let kept = parts.len().checked_sub(levels).ok_or_else(|| {
        error!("the include '{written}' climbs above the top of the tree")
            .hint("use fewer dots, or the full name")
    })?;
    parts.truncate(kept);
    parts.extend(Some(relative).filter(|relative| !relative.is_empty()));
    Ok(parts.join("."))
}
