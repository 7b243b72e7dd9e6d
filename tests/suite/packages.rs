//! Package managers.

mod promises;
mod python;
mod red_hat;
mod repositories;
mod transactions;
mod windows;

use serde_json::Value;

use crate::harness::{Host, Kind, Tree};

/// A host with the programs that build packages, and with these of Debian's.
fn start(packages: &str, files: &[(&str, &str)]) -> Host {
    let option = format!("--packages={packages}");
    let host = Host::with_options(&Tree::new(files), Kind::Plain, &[&option]);
    host.receive("tests/cases/bin", "/usr/local/bin");
    host
}

/// The states of a result, in the order in which they ran.
fn in_order(states: &Value) -> Vec<Value> {
    let mut states: Vec<_> =
        states.as_object().unwrap_or_else(|| panic!("{states:#}")).values().cloned().collect();
    states.sort_by_key(|state| state["__run_num__"].as_u64());
    states
}

fn apply(host: &Host, words: &[&str]) -> Vec<Value> {
    in_order(&host.call(&[&["--out", "json", "state.apply"], words].concat()).json()["local"])
}

/// Checks each state: `!` failed, `?` is pending, `+` changed and `=` was in place.
#[track_caller]
fn expect(states: &[Value], marks: &str) {
    let mark = |state: &Value| match state["result"].as_bool() {
        None => '?',
        Some(false) => '!',
        Some(true) if state["changes"] == serde_json::json!({}) => '=',
        Some(true) => '+',
    };
    assert_eq!(states.iter().map(mark).collect::<String>(), marks, "{:#}", Value::from(states));
}

#[track_caller]
fn comment_has(state: &Value, text: &str) {
    assert!(state["comment"].as_str().unwrap().contains(text), "expected {text:?} in {state:#}");
}

#[test]
fn a_name_that_must_keep_its_architecture_is_refused() {
    let tree = "
plain: {pkg.installed: [name: dpkg, normalize: False]}
shortened: {pkg.installed: [name: 'dpkg:{{ grains.osarch }}']}
kept: {pkg.removed: [pkgs: ['tst-none:{{ grains.osarch }}'], normalize: False]}
pinned: {pkg.installed: [name: 'dpkg,tst-none:{{ grains.osarch }}=1.0', normalize: False]}
file: {pkg.installed: [sources: ['tst-none:{{ grains.osarch }}': /srv/none.deb], normalize: False]}
'only an id:{{ grains.osarch }}': {pkg.installed: [pkgs: [dpkg], normalize: False]}
";
    let host = Host::with_options(&Tree::new(&[("salt/main.sls", tree)]), Kind::Plain, &[]);
    let states = apply(&host, &["main"]);
    expect(&states, "==!!!=");
    states[2..5].iter().for_each(|state| comment_has(state, "`normalize: False` is not supported"));
}

#[test]
fn recommended_packages_are_downloaded_only_if_asked_for() {
    let tree = "
tst-lean: {pkg.downloaded: [install_recommends: False]}
tst-full: {pkg.downloaded: [install_recommends: True]}
";
    let host = start("", &[("salt/main.sls", tree)]);
    // apt does not put what it finds under `file:` in its cache.
    let publish = "for name in lean full; do make-deb tst-$name 1 \"Recommends: tst-$name-extra\"; make-deb tst-$name-extra 1; done
        publish-debs; sed -i s/file:/copy:/ /etc/apt/sources.list.d/tests-main.list";
    host.sh(publish);
    expect(&apply(&host, &["main"]), "++");
    let cached = host.sh("cd /var/cache/apt/archives; echo tst-*");
    assert_eq!(cached.trim(), "tst-full-extra_1_all.deb tst-full_1_all.deb tst-lean_1_all.deb");
}
