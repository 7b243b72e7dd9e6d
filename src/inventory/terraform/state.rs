//! The three layouts of state, read into one.

use camino::Utf8Path;

use crate::error::{Place, Result, error};
use crate::inventory::script::printed_by;
use crate::system::Reader;
use crate::system::process::Command;
use crate::tree::{Config, expand_glob, read_text};
use crate::value::{Map, Value, json};

const MAX_FLAT_DEPTH: usize = 16;

pub(super) struct State {
    /// The file, or the command that printed it.
    pub name: String,
    pub resources: Vec<Resource>,
    pub outputs: Value,
}

/// One instance of a resource or a data source.
pub(super) struct Resource {
    /// Such as `module.eu.aws_instance.web[0]`.
    pub address: String,
    pub kind: String,
    pub is_managed: bool,
    pub attributes: Value,
}

impl State {
    pub fn read(config: &Config, path: &Utf8Path) -> Result<Self> {
        let file = if path.is_dir() { path.join("terraform.tfstate") } else { path.into() };
        // With a backend or a workspace, a file of the usual name is stale or is another environment's.
        let is_elsewhere =
            [".terraform/terraform.tfstate", ".terraform/environment"].map(|sign| path.join(sign).exists());
        let is_redirected = ["TF_WORKSPACE", "TF_DATA_DIR"].map(|name| std::env::var_os(name).is_some());
        let (name, text) = match path.is_dir() && [is_elsewhere, is_redirected].concat().contains(&true) {
            false if file.exists() => (file.to_string(), read_text(&file)?),
            _ => show(config, path)?,
        };
        let refuse = |problem: String| {
            error!("{problem}")
                .at(Place::new(name.as_str(), 0))
                .hint("wait until the apply has ended; from a provisioner, name the host with --host")
        };
        if text.trim().is_empty() {
            return Err(refuse("the state is empty".into()));
        }
        let document = json::loads(&text).map_err(|cause| {
            refuse(format!("the state is half-written, or no state: {}", cause.message()))
        })?;
        let mut state = Self { name: name.clone(), resources: Vec::new(), outputs: Value::None };
        match document.get("version").and_then(Value::as_int) {
            _ if document.get("encrypted_data").is_some() => {
                return Err(
                    error!("{name} is encrypted").hint("give the output of `tofu show -json` instead")
                );
            }
            _ if document.get("planned_values").is_some() => {
                return Err(error!("{name} is a plan, not a state").hint("apply it first"));
            }
            Some(4) => state.read_current(&document),
            Some(1..=3) => state.read_old(&document),
            None if document.get("format_version").is_some() => {
                state.outputs = document.traverse("values:outputs", ":").into();
                state.read_shown(document.traverse("values:root_module", ":").unwrap_or(&Value::None));
            }
            _ => {
                return Err(error!("{name} is not a Terraform state in a layout that brine knows")
                    .hint("give a state file of version 4, or the output of `terraform show -json`"));
            }
        }
        Ok(state)
    }

    fn read_current(&mut self, document: &Value) {
        self.outputs = document.get("outputs").into();
        for resource in items(document, "resources") {
            let parts = ["module", "type", "name"].map(|key| resource.get(key).and_then(Value::as_str));
            let address = parts.into_iter().flatten().collect::<Vec<_>>().join(".");
            for instance in items(resource, "instances").iter().filter(|one| one.get("deposed").is_none()) {
                let index = match instance.get("index_key") {
                    Some(Value::Str(key)) => format!("[{key:?}]"),
                    Some(number) => format!("[{number}]"),
                    None => String::new(),
                };
                let flat = || unflattened(instance.get("attributes_flat"));
                self.add(
                    format!("{address}{index}"),
                    resource,
                    instance.get("attributes").map_or_else(flat, Value::clone),
                );
            }
        }
    }

    /// Terraform 0.11 and earlier.
    fn read_old(&mut self, document: &Value) {
        for module in items(document, "modules") {
            let path: String =
                items(module, "path").iter().skip(1).map(|name| format!("module.{name}.")).collect();
            if path.is_empty() {
                self.outputs = module.get("outputs").into();
            }
            for (name, resource) in module.get("resources").and_then(Value::as_map).into_iter().flatten() {
                if !name.to_string().starts_with("data.") {
                    self.add(
                        format!("{path}{name}"),
                        resource,
                        unflattened(resource.traverse("primary:attributes", ":")),
                    );
                }
            }
        }
    }

    fn read_shown(&mut self, module: &Value) {
        for resource in items(module, "resources").iter().filter(|one| one.get("deposed_key").is_none()) {
            let address = resource.get("address").map(Value::to_string).unwrap_or_default();
            self.add(address, resource, resource.get("values").into());
        }
        items(module, "child_modules").iter().for_each(|child| self.read_shown(child));
    }

    fn add(&mut self, address: String, resource: &Value, attributes: Value) {
        let kind = resource.get("type").map(Value::to_string).unwrap_or_default();
        let is_managed = resource.get("mode").and_then(Value::as_str) != Some("data");
        self.resources.push(Resource { address, kind, is_managed, attributes });
    }
}

impl Resource {
    /// The strings at a dotted path, in which `*` stands for every item. Empty ones are left out.
    pub fn texts(&self, path: &str) -> Vec<String> {
        let mut found = vec![&self.attributes];
        for step in path.split('.') {
            found = (found.into_iter())
                .flat_map(|value| match (value, step) {
                    (Value::List(items), "*") => items.iter().collect(),
                    (Value::Map(entries), "*") => entries.values().collect(),
                    _ => Vec::from_iter(value.get(step)),
                })
                .collect();
        }
        found
            .into_iter()
            .filter_map(Value::as_str)
            .filter(|text| !text.is_empty())
            .map(String::from)
            .collect()
    }

    pub fn text(&self, path: &str) -> Option<String> {
        self.texts(path).into_iter().next()
    }
}

/// The name of the command that prints the state of the configuration in `folder`, and what it printed.
fn show(config: &Config, folder: &Utf8Path) -> Result<(String, String)> {
    let files = expand_glob(&Utf8Path::new(&glob::Pattern::escape(folder.as_str())).join("*.t*f*"))?;
    if !files.iter().any(|file| [".tf", ".tofu", ".tf.json"].iter().any(|end| file.as_str().ends_with(end))) {
        return Err(error!("there is no Terraform state or configuration in {folder}")
            .hint("name the file or its folder with --roster-file"));
    }
    let installed = || ["terraform", "tofu"].into_iter().find(|name| Reader::default().which(name).is_some());
    let program =
        config.setting::<Option<String>>("terraform_command")?.or_else(|| installed().map(String::from));
    let program = program.ok_or_else(|| {
        error!("reading the state of {folder} needs terraform or tofu")
            .hint("install one, set `terraform_command`, or name a state file with --roster-file")
    })?;
    let command = Command::new(&program).arg(format!("-chdir={folder}")).args(["show", "-json", "-no-color"]);
    let text = printed_by(&command.env("CHECKPOINT_DISABLE", "1"))
        .map_err(|error| error.hint(format!("check that `{program} init` has been run in {folder}")))?;
    Ok((format!("{program} show -json"), text))
}

fn items<'a>(value: &'a Value, key: &str) -> &'a [Value] {
    value.get(key).and_then(Value::as_list).unwrap_or_default()
}

/// Old providers store `network.0.port` as one key, with `#` and `%` for the lengths.
fn unflattened(flat: Option<&Value>) -> Value {
    fn insert(into: &mut Map, path: &[&str], value: &Value) {
        match path {
            [] | ["#" | "%"] => {}
            [key] => into.set(*key, value),
            [key, rest @ ..] => {
                if let Value::Map(inner) = into.entry((*key).into()).or_insert(Map::new().into()) {
                    insert(inner, rest, value);
                }
            }
        }
    }
    let mut nested = Map::new();
    for (key, value) in flat.and_then(Value::as_map).into_iter().flatten() {
        insert(&mut nested, &key.to_string().splitn(MAX_FLAT_DEPTH, '.').collect::<Vec<_>>(), value);
    }
    nested.into()
}
