//! Imports only point down the lists of modules in `src/lib.rs` and `src/rollout/mod.rs`.

use std::fs;
use std::path::Path;

use fancy_regex::Regex;

/// The first name of each path that starts at `root`, in a module that is `depth` below it.
fn layers_named(code: &str, root: &str, depth: usize) -> Vec<String> {
    let code = Vec::from_iter(code.lines().filter(|line| !line.trim_start().starts_with("//"))).join("\n");
    // In a module of tests, it takes one more `super` to get there.
    let (own, tests) = code.split_once("\nmod tests {").unwrap_or((&code, ""));
    [(own, depth), (tests, depth + 1)]
        .into_iter()
        .flat_map(|(code, depth)| paths_from_root(code, root, depth))
        .collect()
}

fn paths_from_root(code: &str, root: &str, depth: usize) -> Vec<String> {
    let upwards = "super::".repeat(depth);
    let starts = [root, &upwards].into_iter().flat_map(|root| code.split(root).skip(1));
    starts.flat_map(first_names).collect()
}

/// `a` of `a::b`, and `a` and `c` of `{a::{b}, c}`.
fn first_names(path: &str) -> Vec<String> {
    let name = |text: &str| {
        text.trim_start().chars().take_while(|one| one.is_alphanumeric() || *one == '_').collect()
    };
    let (mut names, mut open) = (vec![name(path)], 0);
    for (at, character) in path.char_indices() {
        open += i32::from(character == '{') - i32::from(character == '}');
        match (open, character) {
            (0, _) => break,
            (1, '{' | ',') => names.push(name(&path[at + 1..])),
            _ => {}
        }
    }
    names.retain(|name: &String| !name.is_empty());
    names
}

#[test]
fn imports_only_point_down() {
    assert_layered("src/lib.rs", "crate::", 1000);
    assert_layered("src/rollout/mod.rs", "crate::rollout::", 100);
}

/// `fewest` imports must be found, which shows that the search works.
fn assert_layered(list: &str, root: &str, fewest: usize) {
    let list = Path::new(env!("CARGO_MANIFEST_DIR")).join(list);
    let (source, declarations) = (list.parent().unwrap(), fs::read_to_string(&list).unwrap());
    let declaration = Regex::new(r"(?m)^(?:pub[(a-z)]* )?mod ([a-z_]+);").unwrap();
    let layers: Vec<_> = declaration
        .captures_iter(&declarations)
        .map(|found| found.unwrap().get(1).unwrap().as_str().to_owned())
        .collect();
    let (mut upward, mut downward) = (Vec::new(), 0);
    for path in glob::glob(&format!("{}/**/*.rs", glob::Pattern::escape(source.to_str().unwrap()))).unwrap() {
        let path = path.unwrap();
        let inside = path.strip_prefix(source).unwrap();
        let module = inside.with_extension("");
        let parts: Vec<_> = module.iter().filter(|part| *part != "mod").collect();
        let is_own = |layer: &String| parts.first().is_some_and(|first| *first == layer.as_str());
        let Some(own) = layers.iter().position(is_own) else { continue };
        for name in layers_named(&fs::read_to_string(&path).unwrap(), root, parts.len()) {
            downward += usize::from(layers[own + 1..].contains(&name));
            if layers[..own].contains(&name) {
                upward.push(format!("{} uses {name}", inside.display()));
            }
        }
    }
    assert!(downward > fewest, "only {downward} imports were found");
    assert!(upward.is_empty(), "imports that point up the list in {}: {upward:#?}", list.display());
}

#[test]
fn every_spelling_of_an_import_is_seen() {
    let code =
        "use crate::a::x;\nuse crate::{b::{y, z},\n c};\n// crate::no\nsuper::near(); super::super::d::f();";
    assert_eq!(layers_named(code, "crate::", 2), ["a", "b", "c", "d"]);
}
