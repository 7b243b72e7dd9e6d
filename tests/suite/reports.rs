//! What a machine reads of a run: `--report`, `--junit`, `--out markdown` and `--retry-failed`.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::harness::{Fleet, Kind, Outcome, Tree};

const SAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/reports/version-1.json");

const MAIN: &str = r#"
fine: test.nop
/srv/motd: {file.managed: [contents: hello]}
noisy:
  cmd.run:
    - name: printf '\140\140\140\n<b>&\033[2J {{ pillar.db_password }}'; test -e /srv/mended
"#;

fn read(tree: &Tree, file: &str) -> String {
    fs::read_to_string(tree.path().join(file)).unwrap()
}

fn report(tree: &Tree) -> Value {
    serde_json::from_str(&read(tree, "report.json")).unwrap()
}

fn outcomes(report: &Value) -> Value {
    report["hosts"]
        .as_object()
        .unwrap()
        .iter()
        .map(|(id, host)| (id.clone(), host["outcome"].clone()))
        .collect()
}

/// The keys at every depth, and the kind of each value. What a state or function returns has no fixed shape.
fn shape(value: &Value) -> Value {
    match value {
        Value::Object(entries) => (entries.iter())
            // Fields may be added within a version.
            .filter(|(key, _)| !["span_ms", "start_time"].contains(&key.as_str()))
            .map(|(key, value)| {
                (key.clone(), if key == "changes" { json!(value.is_object()) } else { shape(value) })
            })
            .collect(),
        Value::Array(items) => items.iter().map(shape).collect(),
        Value::Number(_) => json!("number"),
        Value::String(_) => json!("string"),
        other => other.clone(),
    }
}

#[test]
fn the_files_tell_the_whole_story_and_failures_can_be_retried() {
    let fleet = Fleet::new(1, Kind::Plain);
    let tree = fleet.tree(&[
        ("salt/main.sls", MAIN),
        ("pillar/top.sls", "base: {'*': [db]}"),
        ("pillar/db.sls", "db_password: hunter22"),
    ]);
    let twin = fleet.roster().replace("host1:", "twin:");
    tree.write("roster", format!("{}closed: {{host: 127.0.0.1, port: 1}}\n{twin}", fleet.roster()));
    let files = ["--report=report.json", "--junit=out/junit.xml"];
    let run = |words: &[&str]| tree.brine(&[&files, words].concat());

    let markdown = run(&["-L", "closed,host1", "state.apply", "main", "--out=markdown"]).exits(20).stdout;
    let written = report(&tree);
    let mut as_sampled = written.clone();
    assert!(as_sampled.as_object_mut().unwrap().shift_remove("id").unwrap().is_string());
    assert_eq!(
        shape(&as_sampled),
        shape(&serde_json::from_str(&fs::read_to_string(SAMPLE).unwrap()).unwrap())
    );
    assert_eq!((&written["version"], &written["status"]), (&json!(1), &json!("finished")));
    assert_eq!(outcomes(&written), json!({"closed": "unreachable", "host1": "failed"}));
    let states = written["hosts"]["host1"]["states"].as_array().unwrap();
    assert_eq!(states.iter().map(|state| &state["outcome"]).collect::<Vec<_>>(), ["ok", "changed", "failed"]);
    assert_eq!(states[2]["changes"]["stdout"], "```\n<b>&\x1b[2J ********");
    for file in ["report.json", "out/junit.xml"] {
        assert_eq!(fs::metadata(tree.path().join(file)).unwrap().permissions().mode() & 0o777, 0o600);
        assert!(!read(&tree, file).contains("hunter22"));
    }

    let count = "import xml.etree.ElementTree as tree; root = tree.parse('out/junit.xml').getroot(); \
                 print(*map(root.get, ['tests', 'failures', 'errors']), root.find('.//failure').text)";
    let parsed = Outcome::of(Command::new("python3").args(["-c", count]).current_dir(tree.path()));
    parsed.succeeds().says("4 1 1 ").says("<b>&\\u{1b}[2J ********");

    assert!(markdown.starts_with("## 2 hosts: 0 ok, 0 changed, 1 failed, 1 unreachable\n"), "{markdown}");
    assert!(markdown.contains("| `host1` | failed | 1 | 1 | 0 | 1 |\n"), "{markdown}");
    let fenced = markdown.split_once("\n````diff\n").unwrap().1.split_once("\n````\n").unwrap().0;
    assert!(fenced.contains("```\n") && fenced.contains("<b>&\\u{1b}[2J ********"), "{markdown}");

    fleet.hosts[0].sh("touch /srv/mended");
    let retry = |target| run(&["--retry-failed=report.json", target, "state.apply", "main"]);
    retry("twin").exits(64).says("among the failures of report.json");
    assert_eq!(report(&tree), written);
    retry("[ht]*").succeeds();
    assert_eq!(outcomes(&report(&tree)), json!({"host1": "changed"}));
    retry("*").succeeds().says("nothing to retry");

    tree.brine(&["--retry-failed", SAMPLE, "*", "test.ping"])
        .exits(20)
        .says("2 hosts: 1 ok")
        .never_says("twin");
    run(&["host1", "pillar.items"]).succeeds().says("hunter22");
    assert_eq!(report(&tree)["hosts"]["host1"]["value"], json!({"db_password": "********"}));
}

#[test]
fn a_run_that_is_refused_replaces_the_last_report() {
    let tree = Tree::new(&[("roster", "web: {unusable: it is off}"), ("bad/master", "a: [")]);
    for (words, problem) in [
        (&["db", "test.ping"][..], "no host matches"),
        (&["-c", "bad", "web", "test.ping"], "bad/master"),
        (&["--no-such-flag"], "--no-such-flag"),
    ] {
        tree.write("report.json", fs::read(SAMPLE).unwrap());
        tree.brine(&[&["--report", "report.json", "--junit=junit.xml"], words].concat()).exits(64);
        let written = report(&tree);
        assert_eq!((&written["status"], &written["hosts"]), (&json!("error"), &json!({})));
        assert!(written["error"].as_str().unwrap().contains(problem), "{written}");
        assert!(read(&tree, "junit.xml").contains(r#"tests="1" failures="0" errors="1""#));
    }
    let ping = |flag| tree.brine(&[flag, "web", "test.ping"]).exits(64).never_says("it is off");
    ping("--retry-failed=report.json").says("ended before it chose any host");
    ping("--retry-failed=roster").says("is not a report");
    ping("--report=bad").says("not a regular file");
    tree.write("report.json", r#"{"format": "brine-report", "version": 2, "hosts": 0}"#);
    ping("--retry-failed=report.json").says("has version 2");
    tree.brine(&["--retry-failed", SAMPLE, "*", "test.ping"]).exits(64).says("which the roster lacks");
}

#[test]
fn an_interrupted_run_lists_every_targeted_host() {
    let fleet = Fleet::new(1, Kind::Plain);
    let host = &fleet.hosts[0];
    let held = "held: {cmd.run: [name: 'touch /srv/begun; until [ -e /srv/go ]; do sleep 0.05; done']}";
    let tree = fleet.tree(&[("salt/held.sls", held)]);
    tree.write("roster", fleet.roster() + &fleet.roster().replace("host1:", "later:"));
    for stops_at_once in [false, true] {
        host.sh("rm -f /srv/begun /srv/go");
        let mut command =
            tree.command(&["--report=report.json", "--max-procs=1", "*", "state.apply", "held"]);
        let mut run = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        host.sh("timeout 120 sh -c 'until [ -e /srv/begun ]; do sleep 0.05; done'");
        assert_eq!(report(&tree)["status"], "running");
        let pid = run.id().to_string();
        let signal = || Outcome::of(Command::new("kill").args(["-TERM", &pid])).succeeds();
        signal();
        let mut lines = BufReader::new(run.stderr.as_mut().unwrap()).lines();
        assert!(lines.any(|line| line.unwrap().contains("Interrupted")));
        if stops_at_once {
            signal();
        } else {
            host.sh("touch /srv/go");
        }
        Outcome::from(run.wait_with_output().unwrap()).exits(130);
        let written = report(&tree);
        assert_eq!(written["status"], "interrupted");
        let first = if stops_at_once { "failed" } else { "changed" };
        assert_eq!(outcomes(&written), json!({"host1": first, "later": "skipped"}));
    }
}
