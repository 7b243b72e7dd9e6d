//! The engine knows a state only by the facts that its family declares.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use fancy_regex::Regex;

use crate::harness::Tree;

const ENGINE: [&str; 7] = ["rollout", "graph", "helper", "contract", "system", "protocol", "arguments"];

struct Names {
    /// Those that no function has too.
    states: HashSet<String>,
    /// Of states.
    modules: HashSet<String>,
    families: Vec<String>,
}

impl Names {
    fn load() -> Self {
        let tree = Tree::new(&[]);
        let list = |function| serde_json::from_value::<HashSet<String>>(tree.value(&[function])).unwrap();
        let folders = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("src/states")).unwrap();
        Self {
            states: &list("sys.list_state_functions") - &list("sys.list_functions"),
            modules: list("sys.list_state_modules"),
            families: folders.map(|folder| folder.unwrap().file_name().into_string().unwrap()).collect(),
        }
    }

    /// The lines of `code` that compare a step's module or function, spell a state, or reach into a family.
    fn found_in<'a>(&self, code: &'a str) -> Vec<&'a str> {
        let own = r"\b(step|steps\[\w+\]|chunk)\.(module|function|full_function\(\))";
        let compared = format!(
            r#"{own}(\.as_str\(\))?( [!=]= "|\.starts_with|\.ends_with)|(contains\(|match |matches!\()[&*(]*{own}"#
        );
        let (compared, text) = (Regex::new(&compared).unwrap(), Regex::new(r#""([^"]*)""#).unwrap());
        // A sentence may tell the user of a state.
        let is_list = |text: &str| {
            let words = || text.split([' ', ':']).filter(|word| !word.is_empty());
            words().any(|word| self.states.contains(word))
                && words().all(|word| word.contains('.') || self.modules.contains(word))
        };
        let names_one = |line: &&str| {
            compared.is_match(line).unwrap()
                || text.captures_iter(line).any(|found| is_list(found.unwrap().get(1).unwrap().as_str()))
                || self.families.iter().any(|family| line.contains(&format!("states::{family}::")))
        };
        let code = code.split("\nmod tests {").next().unwrap();
        code.lines().filter(|line| !line.trim_start().starts_with("//")).filter(names_one).collect()
    }
}

#[test]
fn the_engine_names_no_state() {
    let (names, mut found, mut files) = (Names::load(), Vec::new(), 0);
    for layer in ENGINE {
        let pattern = format!("{}/src/{layer}/**/*.rs", glob::Pattern::escape(env!("CARGO_MANIFEST_DIR")));
        for path in
            glob::glob(&pattern).unwrap().map(Result::unwrap).filter(|path| !path.ends_with("tests.rs"))
        {
            let code = fs::read_to_string(&path).unwrap();
            found.extend(names.found_in(&code).iter().map(|line| format!("{}: {line}", path.display())));
            files += 1;
        }
    }
    assert!(files > 100, "only {files} files were read");
    assert!(found.is_empty(), "declare a fact in src/contract in place of these: {found:#?}");
}

#[test]
fn every_way_of_naming_a_state_is_seen() {
    let code = r#"step.module == "grains"
["cmd", "module"].contains(&step.module.as_str())
match step.function.as_str() {
const BOTH: &str = "archive user.present";
states::find("file.managed")
use crate::states::file::text;"#;
    let names = Names::load();
    assert_eq!(names.found_in(code), Vec::from_iter(code.lines()));
    assert_eq!(names.found_in(r#".hint("use file.managed"); run.call(host, "cmd.run", call)"#), [""; 0]);
}
