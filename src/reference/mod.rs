//! The pages of `docs/reference`, written from the declarations in the code.

mod flags;
mod settings;
mod signatures;

use std::fs;
use std::path::Path;

const NOTICE: &str = "<!-- Written from the code by `UPDATE=1 cargo test --lib reference`. -->\n";

/// Text that is safe in a table's cell. Code spans stay as they are.
fn cell(text: &str) -> String {
    let parts = text.trim().split('`').enumerate().map(|(at, part)| match at % 2 {
        0 => part.replace('*', r"\*").replace('<', r"\<"),
        _ => part.to_owned(),
    });
    Vec::from_iter(parts).join("`").replace('|', r"\|").replace('\n', " ")
}

fn in_code<T: AsRef<str>>(names: impl IntoIterator<Item = T>) -> String {
    Vec::from_iter(names.into_iter().map(|name| format!("`{}`", name.as_ref()))).join(", ")
}

#[test]
fn the_pages_are_up_to_date() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/reference");
    let pages = [
        ("states.md", signatures::states()),
        ("functions.md", signatures::functions()),
        ("runners.md", signatures::runners()),
        ("flags.md", flags::page()),
        ("settings.md", settings::page()),
    ];
    let mut stale = Vec::new();
    for (name, page) in pages {
        let (path, page) = (folder.join(name), format!("{NOTICE}{page}"));
        if std::env::var_os("UPDATE").is_some() {
            fs::create_dir_all(&folder).and_then(|()| fs::write(&path, &page)).unwrap();
        }
        if fs::read_to_string(path).unwrap_or_default() != page {
            stale.push(name);
        }
    }
    assert!(stale.is_empty(), "{stale:?} in docs/reference are out of date: run this with UPDATE=1");
}
