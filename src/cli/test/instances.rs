//! Which hosts a test makes: each suite or pillar on each system.

use camino::Utf8PathBuf;

use super::Arguments;
use super::kitchen::{self, Kitchen, name_of};
use crate::error::{Place, Result, error};
use crate::pattern::wildcard;
use crate::report;
use crate::throwaway::{Engine, System};
use crate::value::Map;

#[derive(Clone)]
pub(super) struct Instance {
    pub name: String,
    pub system: System,
    /// From `kitchen.yml`.
    pub provisioner: Option<Map>,
    pub pillar: Option<Utf8PathBuf>,
}

impl Instance {
    fn new(suite: &str, system: System, provisioner: Option<Map>) -> Self {
        let name = if suite.is_empty() { system.name.clone() } else { format!("{suite}-{}", system.name) };
        Self { name, system, provisioner, pillar: None }
    }
}

pub(super) fn choose(
    arguments: &Arguments,
    kitchen: Option<&Kitchen>,
    engine: Engine,
) -> Result<Vec<Instance>> {
    let systems = arguments.systems.iter().map(|typed| System::parse(typed)).collect::<Result<Vec<_>>>()?;
    let mut all = match kitchen {
        Some(kitchen) => of_kitchen(kitchen, &systems, arguments.only.is_empty().then_some(engine))
            .map_err(|cause| cause.at(Place::new(kitchen.file, 0)))?,
        None if systems.is_empty() => vec![Instance::new("", System::named(System::USUAL), None)],
        None => systems.into_iter().map(|system| Instance::new("", system, None)).collect(),
    };
    if !arguments.roots.pillar_file.is_empty() {
        let with = |one: &Instance, file: &Utf8PathBuf| Instance {
            name: format!("{}-{}", file.file_stem().unwrap_or_default(), one.name),
            pillar: Some(file.clone()),
            ..one.clone()
        };
        all = arguments
            .roots
            .pillar_file
            .iter()
            .flat_map(|file| all.iter().map(move |one| with(one, file)))
            .collect();
    }
    for at in (1..all.len()).rev() {
        // Reports go by name.
        let alike = all[..at].iter().filter(|earlier| earlier.name == all[at].name).count();
        all[at].name += &if alike > 0 { format!("-{}", alike + 1) } else { String::new() };
    }
    let names = Vec::from_iter(all.iter().map(|one| one.name.clone()));
    all.retain(|one| arguments.only.is_empty() || arguments.only.iter().any(|it| wildcard(it, &one.name)));
    match (all.is_empty(), names.first()) {
        (false, _) => Ok(all),
        (true, Some(first)) => {
            Err(error!("--only fits no host").hint(format!("their names are like {first}")))
        }
        (true, None) => {
            Err(error!("no suite runs on a system that can be made here").hint("name one with --as"))
        }
    }
}

/// With `first_for`, only the first platform that this engine can make: a formula may list fifty.
fn of_kitchen(kitchen: &Kitchen, systems: &[System], first_for: Option<Engine>) -> Result<Vec<Instance>> {
    let mut platforms = Vec::from_iter(&kitchen.platforms);
    if let Some(engine) = first_for.filter(|_| systems.is_empty()) {
        let can_make = |platform: &&Map| {
            engine != Engine::Namespaces || System::named(&name_of(platform)).release().is_some()
        };
        platforms = platforms.into_iter().filter(can_make).take(1).collect();
        if platforms.is_empty() {
            report::say(&format!(
                "No platform of {} can be made here, so {} is taken.",
                kitchen.file,
                System::USUAL
            ));
            return of_kitchen(kitchen, &[System::named(System::USUAL)], None);
        }
        if let (Some(first), 2..) = (platforms.first(), kitchen.platforms.len()) {
            let (file, count) = (kitchen.file, kitchen.platforms.len());
            report::say(&format!(
                "Of the {count} platforms in {file}, taking {}; --only '*' takes all.",
                name_of(first)
            ));
        }
    }
    let mut all = Vec::new();
    for suite in &kitchen.suites {
        let mut add = |system, platform: &Map| {
            let provisioner = kitchen.section("provisioner", suite, platform)?;
            all.push(Instance::new(&name_of(suite), system, Some(provisioner)));
            Ok::<_, crate::error::Error>(())
        };
        for system in systems {
            if kitchen::admits(suite, |listed| system.is_like(listed) || kitchen::fits(listed, &system.name))?
            {
                add(system.clone(), &Map::new())?;
            }
        }
        for platform in platforms.iter().filter(|_| systems.is_empty()) {
            if kitchen::admits(suite, |listed| kitchen::fits(listed, &name_of(platform)))? {
                add(kitchen.system(suite, platform)?, platform)?;
            }
        }
    }
    Ok(all)
}
