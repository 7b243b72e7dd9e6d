//! The page of settings. Their meanings are in `settings.yaml`, which the tests here hold to the code.

use std::collections::BTreeSet;

use fancy_regex::Regex;

use super::{cell, in_code};
use crate::tree::{LACKING, LACKING_ON_HOSTS};
use crate::value::{Map, Value};
use crate::yaml;

fn load(text: &str) -> Map {
    yaml::load(text, "settings").unwrap().value.as_map().unwrap().clone()
}

/// Under each heading, the meaning of each setting.
fn meanings() -> Map {
    load(include_str!("settings.yaml"))
}

pub(super) fn page() -> String {
    let defaults = load(include_str!("../tree/defaults.yaml"));
    let mut page = "# Settings\n\nKeys of `master`, of `minion` and of the Saltfile: see \
                    [configuration](../configuration.md). Others are ignored, but\ntemplates can read them through \
                    `opts` and `config.get`.\n"
        .to_owned();
    for (heading, settings) in meanings() {
        page += &format!("\n## {heading}\n\n| Setting | Default | Meaning |\n|---|---|---|\n");
        for (name, meaning) in settings.as_map().unwrap() {
            let given = defaults.values().filter_map(|section| section.get(&name.to_string()));
            let default = in_code(given.filter(|value| !value.is_none()).map(Value::repr));
            page += &format!("| `{name}` | {} | {} |\n", cell(&default), cell(&meaning.to_string()));
        }
    }
    page += &format!("\n## Not supported\n\nThese are errors when set: {}.\n", in_code(LACKING));
    page + &format!(
        "\nSo are these, in `minion`, `ssh_minion_opts` or `minion_opts`: {}.\n",
        in_code(LACKING_ON_HOSTS)
    )
}

fn described() -> BTreeSet<String> {
    meanings().values().flat_map(|settings| settings.as_map().unwrap().keys().map(Value::to_string)).collect()
}

/// The code that may read the configuration, without its tests.
fn sources() -> String {
    let declarations = include_str!("../lib.rs").split("#[cfg(feature = \"controller\")]\nmod ").skip(1);
    let layers = declarations.filter_map(|rest| rest.split_once(';')).map(|(layer, _)| layer);
    // A family names the settings that give its arguments their defaults.
    let files = layers.chain(["states"]).flat_map(|layer| {
        glob::glob(&format!("{}/src/{layer}/**/*.rs", glob::Pattern::escape(env!("CARGO_MANIFEST_DIR"))))
            .unwrap()
    });
    let texts = files.flatten().filter(|path| !path.ends_with("tests.rs")).map(std::fs::read_to_string);
    texts.map(|text| text.unwrap().split("#[cfg(test)]\nmod tests {").next().unwrap().to_owned()).collect()
}

#[test]
fn every_setting_that_is_read_by_name_is_described() {
    let readers = [
        r"\.setting(?:::<[^(]*>)?\(",
        r"config\.get\(",
        r"opts(?:\(\))?\.(?:flag|text)\(",
        r"(?:is_on|is_off|level|path_setting)\(config, ",
        r"const SETTING: &str = ",
    ];
    // The second finds the middle column of the table of connection settings.
    let patterns = [
        format!(r#"(?:{})"([a-z_0-9]+)""#, readers.join("|")),
        r#"\("[a-z_]+", "(ssh_[a-z_]+)", "#.to_owned(),
    ];
    let (sources, mut read) = (sources(), BTreeSet::new());
    for pattern in patterns {
        for found in Regex::new(&pattern).unwrap().captures_iter(sources.as_str()) {
            read.insert(found.unwrap().get(1).unwrap().as_str().to_owned());
        }
    }
    assert!(read.contains("ssh_user") && read.contains("state_top"), "the search has stopped working");
    assert_eq!(
        Vec::from_iter(read.difference(&described())),
        [""; 0],
        "add these to src/reference/settings.yaml"
    );
}

#[test]
fn every_described_setting_is_named_in_the_code() {
    let sources = sources();
    // Git's settings are read by what follows their prefix.
    let is_named = |name: &str| {
        let own = name.trim_start_matches("gitfs_").trim_start_matches("git_pillar_");
        [name, own].iter().any(|name| sources.contains(&format!("\"{name}\"")))
    };
    assert_eq!(Vec::from_iter(described().into_iter().filter(|name| !is_named(name))), [""; 0]);
}
