//! No state is left out of the contract, and the manual's list says what each was tested against.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use crate::harness::Tree;
use crate::script::Script;

const LIST: &str = "docs/state-list.md";
const HEAD: &str = "# All states

`brine call sys.state_doc NAME` shows a state's arguments. The last column says what its tests run against. A stand-in is written
from the program's documentation, so a state that has only stand-ins has never met the real program.

| State | What it does | Tested against |
|---|---|---|
";

pub fn check(scripts: &[Script]) {
    let mut against = BTreeMap::<String, BTreeSet<&str>>::new();
    for script in scripts {
        let kind = script.section("against").unwrap_or_default().trim();
        assert!(
            kind.starts_with("real: ") || kind.starts_with("stand-in: "),
            "{} lacks `against`",
            script.name
        );
        for state in script.states() {
            against.entry(state).or_default().insert(kind);
        }
    }
    let exempt = fs::read_to_string("tests/contract/exempt.tsv").unwrap();
    for line in exempt.lines().filter(|line| !line.starts_with('#')) {
        let [states, _why, kind] = line.split('\t').collect::<Vec<_>>()[..] else {
            panic!("bad line: {line}")
        };
        for state in states.split(' ') {
            assert!(against.insert(state.to_owned(), [kind].into()).is_none(), "{state} needs no exemption");
        }
    }

    let docs = Tree::new(&[]).value(&["sys.state_doc"]);
    let docs: BTreeMap<String, String> = serde_json::from_value(docs).unwrap();
    let strays: Vec<_> = docs
        .keys()
        .chain(against.keys())
        .filter(|state| docs.contains_key(*state) != against.contains_key(*state))
        .collect();
    assert!(strays.is_empty(), "in no contract and not exempt, or no states at all: {strays:?}");

    let mut page = HEAD.to_owned();
    for (state, doc) in &docs {
        let summary = doc.split("\n\n").next().unwrap().split_whitespace().collect::<Vec<_>>().join(" ");
        let against = Vec::from_iter(against[state].iter().copied()).join("; ");
        page += &format!("| `{state}` | {} | {against} |\n", summary.replace('|', "\\|"));
    }
    if std::env::var_os("UPDATE").is_some() {
        fs::write(LIST, &page).unwrap();
    }
    assert!(
        fs::read_to_string(LIST).is_ok_and(|text| text == page),
        "{LIST} is out of date: run this with UPDATE=1"
    );
}
