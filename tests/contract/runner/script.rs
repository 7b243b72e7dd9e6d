//! One file of `tests/contract`. `tests/README.md` describes its sections.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use fancy_regex::Regex;

#[derive(Clone)]
pub struct Script {
    pub name: String,
    pub sections: BTreeMap<String, String>,
}

/// One of the hosts that a script is played in.
#[derive(Clone)]
pub struct HostChoice {
    pub test_name: String,
    pub words: Vec<String>,
    /// Played only with `--ignored`.
    pub is_extra: bool,
}

impl Script {
    /// A script for this machine's system is also played on Debian 13, unless it names other hosts itself.
    pub fn hosts(&self) -> Vec<HostChoice> {
        let text = self.section("host").unwrap_or("\n");
        let mut lines = Vec::from_iter(
            text.lines()
                .map(|line| line.split_once(": ").unwrap_or(("", line)))
                .map(|(label, words)| (label, words.to_owned())),
        );
        let is_plain =
            |words: &str| !["windows", "virtual", "release="].iter().any(|word| words.contains(word));
        if lines.len() == 1 && lines[0].0.is_empty() && is_plain(&lines[0].1) {
            lines.push(("13", format!("extra release=13 {}", lines[0].1)));
        }
        let choice = |(label, words): (&str, String)| HostChoice {
            test_name: if label.is_empty() { self.name.clone() } else { format!("{}@{label}", self.name) },
            is_extra: words.split_whitespace().any(|word| word == "extra"),
            words: words.split_whitespace().filter(|word| *word != "extra").map(String::from).collect(),
        };
        lines.into_iter().map(choice).collect()
    }

    pub fn read(path: &Path) -> Self {
        let (mut sections, mut heading) = (BTreeMap::<_, String>::new(), None);
        for line in std::fs::read_to_string(path).unwrap().lines() {
            if let Some(name) = line.strip_prefix("-- ").and_then(|rest| rest.strip_suffix(" --")) {
                assert!(
                    sections.insert(name.to_owned(), String::new()).is_none(),
                    "{path:?} has {name} twice"
                );
                heading = Some(name);
            } else if let Some(section) = heading.and_then(|name| sections.get_mut(name)) {
                *section += &format!("{line}\n");
            }
        }
        Self { name: path.file_stem().unwrap().to_str().unwrap().to_owned(), sections }
    }

    pub fn section(&self, name: &str) -> Option<&str> {
        self.sections.get(name).map(String::as_str)
    }

    pub fn words(&self, name: &str) -> Vec<&str> {
        self.section(name).unwrap_or_default().split_whitespace().collect()
    }

    pub fn stages(&self) -> Vec<String> {
        let stages: Vec<_> =
            (1..).map(|stage| stage.to_string()).take_while(|stage| self.sls(stage).is_some()).collect();
        assert!(!stages.is_empty(), "{} has no salt/1.sls", self.name);
        stages
    }

    /// The states that the stages name. Playing the script proves that exactly these ran.
    pub fn states(&self) -> BTreeSet<String> {
        let state =
            Regex::new(r"(?m)^(?:  |\S.*: \{?)([a-z][a-z0-9_]*\.[a-z0-9_]+)(?::(?: \[.*\]\}?)?)?$").unwrap();
        let text: String = self.stages().iter().filter_map(|stage| self.sls(stage)).collect();
        state.captures_iter(text.as_str()).map(|found| found.unwrap()[1].to_owned()).collect()
    }

    fn sls(&self, stage: &str) -> Option<&str> {
        self.section(&format!("salt/{stage}.sls"))
    }
}
