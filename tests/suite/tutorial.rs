//! The manual: the tutorial's commands give the output that it shows, examples run, and links lead somewhere.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use crate::harness::{self, Host, Kind, Outcome, Tree};

const TUTORIAL: &str = include_str!("../../docs/tutorial.md");
const EXAMPLE_ADDRESS: &str = "192.0.2.10";

/// Each block of commands, with the block of output that follows it, if there is one.
fn steps() -> Vec<(&'static str, &'static str)> {
    let mut steps = Vec::new();
    for block in TUTORIAL.split("```").skip(1).step_by(2) {
        match block.split_once('\n').unwrap() {
            ("sh", commands) => steps.push((commands, "")),
            ("text", shown) => steps.last_mut().unwrap().1 = shown,
            (kind, _) => panic!("the tutorial has a block of the kind {kind:?}, which nothing checks"),
        }
    }
    steps
}

#[test]
fn the_tutorial_does_what_it_says() {
    let (host, home, tree) = (Host::with_sshd("web1", Kind::Plain), Tree::new(&[]), Tree::new(&[]));
    home.write(".ssh/config", format!("Port {}\nIdentityFile {}\n", host.port(), host.key().display()));
    home.write(".ssh/known_hosts", fs::read(host.known_hosts()).unwrap());
    std::os::unix::fs::symlink(harness::brine(), home.path().join("brine")).unwrap();

    let steps = steps();
    assert!(steps[0].0.contains(EXAMPLE_ADDRESS), "the first step is to name the host");
    for (commands, shown) in steps {
        let mut shell = Command::new("sh");
        shell.arg("-ec").arg(commands.replace(EXAMPLE_ADDRESS, &host.address()));
        shell.current_dir(tree.path()).stdin(Stdio::null()).env_clear();
        shell.env("PATH", format!("{}:/usr/bin:/bin", home.path().display()));
        shell.env("HOME", home.path()).env("BRINE_PASSWD", host.password());
        let outcome = Outcome::of(&mut shell).exits(if shown.starts_with("error:") { 20 } else { 0 });
        shown.lines().fold(outcome, Outcome::says);
    }
    host.sh("test ! -e /srv/shop");
}

/// These open with no example, or with one that needs another machine.
const WITHOUT_EXAMPLE: &str =
    "SUMMARY architecture departures install limits performance recipes state-list systems tutorial";

/// A block of YAML or Python is the file that its first line names, or else an SLS to check. Commands are run.
#[test]
fn the_example_that_opens_each_page_runs() {
    let (fleet, bin) = (harness::Fleet::new(1, Kind::Plain), Tree::new(&[]));
    std::os::unix::fs::symlink(harness::brine(), bin.path().join("brine")).unwrap();
    let mut pages = Vec::from_iter(fs::read_dir("docs").unwrap().map(|page| page.unwrap().path()));
    pages.retain(|page| page.extension().is_some_and(|it| it == "md"));
    pages.retain(|page| !WITHOUT_EXAMPLE.split(' ').any(|name| page.file_stem().unwrap() == name));
    for page in pages {
        let (text, tree) = (fs::read_to_string(&page).unwrap(), Tree::new(&[]));
        tree.copy("examples/starter");
        tree.write("roster", fleet.roster().replace("host1", "web1"));
        let opening = text.split("\n## ").next().unwrap();
        let blocks = opening.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap());
        let mut runs = 0;
        for (kind, block) in blocks.filter(|(kind, _)| !kind.is_empty()) {
            let commands = match block.strip_prefix("# ").and_then(|rest| rest.split_whitespace().next()) {
                _ if kind == "sh" => block,
                Some("roster") => continue,
                Some(path) => {
                    tree.write(path, block);
                    continue;
                }
                None => {
                    tree.write("salt/example.sls", block);
                    if page.ends_with("windows.md") {
                        "brine check web1 example --strict --as windows-2022"
                    } else {
                        "brine check web1 example --strict"
                    }
                }
            };
            let mut shell = Command::new("sh");
            shell
                .arg("-ec")
                .arg(format!("{commands}\n# {}", page.display()))
                .current_dir(tree.path())
                .stdin(Stdio::null());
            shell
                .env_clear()
                .env("PATH", format!("{}:/usr/bin:/bin", bin.path().display()))
                .env("HOME", tree.path());
            let outcome = Outcome::of(&mut shell);
            assert_eq!(outcome.code, Some(0), "{}: {outcome}", page.display());
            runs += 1;
        }
        assert!(runs > 0, "{} opens without an example", page.display());
    }
}

/// What GitHub makes of a heading.
fn anchor(heading: &str) -> String {
    let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
    words.chars().filter(|&c| c.is_alphanumeric() || c == '-' || c == '_').collect()
}

fn leads_somewhere(page: &Path, link: &str) -> bool {
    let (file, fragment) = link.split_once('#').unwrap_or((link, ""));
    let target = if file.is_empty() { page.to_owned() } else { page.parent().unwrap().join(file) };
    if fragment.is_empty() {
        return target.exists();
    }
    let text = fs::read_to_string(target).unwrap_or_default();
    text.lines().any(|line| line.starts_with('#') && anchor(line) == fragment)
}

#[test]
fn every_link_in_the_manual_leads_somewhere() {
    let project = Path::new(env!("CARGO_MANIFEST_DIR"));
    let places = ["README.md", "docs", "examples", "tests/README.md"];
    let files = places.into_iter().flat_map(|place| walkdir::WalkDir::new(project.join(place))).flatten();
    let (mut checked, mut broken) = (0, Vec::new());
    for page in files.filter(|file| file.path().extension().is_some_and(|ending| ending == "md")) {
        let text = fs::read_to_string(page.path()).unwrap();
        // Code holds such things as `salt['a.b'](c)`.
        let prose: String =
            text.split("```").step_by(2).flat_map(|part| part.split('`').step_by(2)).collect();
        let links = prose.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
        for link in links.filter(|link| !link.contains("://")) {
            checked += 1;
            if !leads_somewhere(page.path(), link) {
                broken.push(format!("{}: {link}", page.path().display()));
            }
        }
    }
    assert!(checked > 0 && broken.is_empty(), "{broken:#?}");
}
