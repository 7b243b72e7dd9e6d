//! A formula's `kitchen.yml`, as kitchen-salt reads it: suites, platforms, and what each pair of them applies.

use camino::{Utf8Path, Utf8PathBuf};

use crate::arguments::FromValue;
use crate::cli::formula::{set_roots, write_yaml};
use crate::error::{OrFail, Place, Result, error};
use crate::throwaway::System;
use crate::tree::{self, Config};
use crate::value::merge::{Strategy, merge};
use crate::value::{Map, Value};
use crate::yaml;

const NAMES: [&str; 3] = ["kitchen.yml", ".kitchen.yml", "kitchen.yaml"];

/// They would change what is applied. The provisioner's other settings are about installing and starting Salt.
const LACKING: &[&str] = &[
    "init_environment",
    "prepare_salt_environment",
    "pillars_from_directories",
    "local_salt_root",
    "salt_env",
    "pillar_env",
    "salt_minion_config_template",
    "salt_minion_config_dropin_files",
    "gpg_key",
    "dry_run",
];

pub(super) struct Kitchen {
    pub file: &'static str,
    whole: Map,
    pub platforms: Vec<Map>,
    pub suites: Vec<Map>,
}

pub(super) fn name_of(part: &Map) -> String {
    part.get("name").map(Value::to_string).unwrap_or_default()
}

fn field<T: FromValue + Default>(part: &Map, key: &str) -> Result<T> {
    Ok(Option::<T>::from_value(part.get(key).into())
        .map_err(|cause| cause.during(format!("`{key}`")))?
        .unwrap_or_default())
}

impl Kitchen {
    /// That of the working directory.
    pub fn find() -> Result<Option<Self>> {
        let Some(file) = NAMES.into_iter().find(|name| Utf8Path::new(name).is_file()) else {
            return Ok(None);
        };
        let text = tree::read_text(file.as_ref())?;
        if let Some((line, _)) = (1..)
            .zip(text.lines())
            .find(|(_, line)| line.contains("<%") && !line.trim_start().starts_with('#'))
        {
            return Err(error!("brine does not run Ruby")
                .hint("write the value out, or give --no-kitchen")
                .at(Place::new(file, line)));
        }
        let read = |whole: Value| {
            let whole = Map::from_value(whole)?;
            Ok(Some(Self {
                file,
                platforms: field(&whole, "platforms")?,
                suites: field(&whole, "suites")?,
                whole,
            }))
        };
        read(yaml::load(&text, file)?.value)
            .map_err(|cause: crate::error::Error| cause.at(Place::new(file, 0)))
    }

    /// A section such as `driver`, with the platform's and then the suite's over it.
    pub fn section(&self, name: &str, suite: &Map, platform: &Map) -> Result<Map> {
        let mut all = Map::new();
        for part in [&self.whole, platform, suite] {
            merge(&mut all, field(part, name)?, Strategy::Recurse, false);
        }
        Ok(all)
    }

    pub fn system(&self, suite: &Map, platform: &Map) -> Result<System> {
        let (driver, mut system) =
            (self.section("driver", suite, platform)?, System::named(&name_of(platform)));
        system.image = driver.text("image").map(String::from).or(system.image);
        system.commands = field(&driver, "provision_command")?;
        Ok(system)
    }
}

/// Whether the suite's `includes` and `excludes` let it run on a platform that `is_named` so.
pub(super) fn admits(suite: &Map, is_named: impl Fn(&str) -> bool) -> Result<bool> {
    let [includes, excludes] = ["includes", "excludes"].map(|key| field::<Vec<String>>(suite, key));
    let (includes, lists) = (includes?, |names: &[String]| names.iter().any(|name| is_named(name)));
    Ok((includes.is_empty() || lists(&includes)) && !lists(&excludes?))
}

/// The name that a pattern such as `/^debian/` or a plain one fits.
pub(super) fn fits(listed: &str, name: &str) -> bool {
    match listed.strip_prefix('/').and_then(|rest| rest.strip_suffix('/')) {
        Some(pattern) => fancy_regex::Regex::new(pattern).is_ok_and(|it| it.is_match(name).unwrap_or(false)),
        None => listed == name,
    }
}

/// Gives `config` the provisioner's states and pillar, through files in `scratch`. Returns the host's roster keys.
pub(super) fn lay_out(provisioner: &Map, config: &mut Config, scratch: &Utf8Path) -> Result<Map> {
    if let Some(key) = LACKING.iter().find(|key| provisioner.flag(key)) {
        return Err(
            error!("brine does not act on the provisioner's `{key}`").hint("remove it, or give --no-kitchen")
        );
    }
    let (states, pillar) = (scratch.join("salt"), scratch.join("pillar"));
    let mut roots = Vec::new();
    if let Some(top) = provisioner.given("state_top").filter(|_| !provisioner.flag("state_top_from_file")) {
        write_yaml(&states.join("top.sls"), top)?;
        roots.push(states);
    }
    roots.push(".".into());
    for dependency in field::<Vec<Map>>(provisioner, "dependencies")? {
        let path = dependency.text("path").ok_or_else(|| {
            error!("the dependency '{}' has no `path`", name_of(&dependency))
                .hint("clone it, and give its `path`")
        })?;
        roots.push(path.into());
    }
    if let Some(vendor) = provisioner.text("vendor_path") {
        let formulas = Utf8Path::new(vendor).read_dir_utf8().or_fail(|| format!("cannot read {vendor}"))?;
        roots.extend(
            formulas
                .flatten()
                .map(|it| it.into_path())
                .filter(|it| it.is_dir())
                .collect::<std::collections::BTreeSet<_>>(),
        );
    }
    set_roots(config, "file_roots", &roots);

    let inside = |name: &Value| {
        let name = Utf8PathBuf::from(name.to_string());
        let is_below = name.components().all(|part| matches!(part, camino::Utf8Component::Normal(_)));
        is_below
            .then(|| pillar.join(&name))
            .ok_or_else(|| error!("'{name}' is outside the pillar").hint("name a file such as main.sls"))
    };
    std::fs::create_dir_all(&pillar).or_fail(|| format!("cannot make {pillar}"))?;
    for (name, data) in &field::<Map>(provisioner, "pillars")? {
        write_yaml(&inside(name)?, data)?;
    }
    for (name, source) in field::<Map>(provisioner, "pillars_from_files")?
        .iter()
        .chain(&field::<Map>(provisioner, "pillars-from-files")?)
    {
        let copy = inside(name)?;
        let copied = std::fs::create_dir_all(copy.parent().unwrap_or(&pillar))
            .and_then(|()| std::fs::copy(source.to_string(), &copy));
        copied.or_fail(|| format!("cannot read {source}"))?;
    }
    set_roots(config, "pillar_roots", &[pillar]);
    let own = [("grains", "grains"), ("minion_opts", "salt_minion_extra_config"), ("id", "salt_minion_id")];
    Ok(own.into_iter().filter_map(|(key, theirs)| Some((key, provisioner.given(theirs)?))).collect())
}
