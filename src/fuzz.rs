//! What the targets in `fuzz/` call. Nothing here runs a command, opens a connection or writes a file.
//!
//! An entry point that needs several texts takes one from each line.

use std::sync::{Arc, LazyLock};

use crate::arguments::{Call, FromValue};
use crate::error::{Result, error};
use crate::graph::{Graph, High};
use crate::pattern::{self, Flags, Regex};
use crate::protocol::{FrameReader, ToController, ToHelper, write_frame};
use crate::render::jinja::{self, PillarCopy, Source, World};
use crate::states::cron::table::Table;
use crate::states::debconf::database::Selection;
use crate::states::file::checksum::Checksum;
use crate::states::{acl, archive, logrotate, pip, x509};
use crate::system::files::Mode;
use crate::system::machine::ReleaseFiles;
use crate::tree::{Config, ConfigKind, Matcher, SaltUrl, Subject, TreeFile};
use crate::value::{Map, Value, json, map};
use crate::yaml::{self, DumpOptions};
use crate::{grains, helper, rollout, system, transport};

static CONFIG: LazyLock<Config> = LazyLock::new(|| {
    let empty = tempfile::tempdir().expect("a temporary folder");
    let folder = camino::Utf8Path::from_path(empty.path()).expect("a path in UTF-8");
    let mut config = Config::load(ConfigKind::Master, Some(folder)).expect("the defaults");
    config.set("nodegroups", map! { "web" => "web* and not N@db", "db" => vec!["db1"], "me" => "N@me" });
    config
});

/// Both the grains and the pillar of [`Bare`].
static DATA: LazyLock<Arc<Map>> = LazyLock::new(|| {
    let app = map! { "ports" => vec![80, 443], "name" => "я:b", "users" => vec![map! { "id" => 1.5 }] };
    Arc::new(map! { "os" => "Debian", "ipv4" => vec!["10.0.0.1"], "app" => app })
});

/// A host with no functions and no files.
struct Bare;

impl Subject for Bare {
    fn id(&self) -> &str {
        "web1"
    }

    fn grain(&self, name: &str) -> Result<Option<Value>> {
        Ok(DATA.get(name).cloned())
    }

    fn grains(&self) -> Result<Map> {
        Ok(Map::clone(&DATA))
    }

    fn pillar(&self) -> Result<&Map> {
        Ok(&DATA)
    }
}

impl World for Bare {
    fn grain(&self, name: &str) -> Result<Option<Value>> {
        Subject::grain(self, name)
    }

    fn grains(&self) -> Result<Map> {
        Subject::grains(self)
    }

    fn pillar(&self, _: PillarCopy) -> Arc<Map> {
        DATA.clone()
    }

    fn replace_pillar(&self, _: PillarCopy, _: Map) {}

    fn opts(&self) -> Arc<Map> {
        Arc::default()
    }

    fn has_function(&self, _: &str) -> Result<bool> {
        Ok(false)
    }

    fn call(&self, name: &str, _: Call) -> Result<Value> {
        Err(error!("there is no {name} here"))
    }

    fn load(&self, _: &str, _: &str) -> Result<Option<Arc<TreeFile>>> {
        Ok(None)
    }
}

fn parts<const N: usize>(text: &str) -> [&str; N] {
    let mut lines = text.splitn(N, '\n');
    std::array::from_fn(|_| lines.next().unwrap_or_default())
}

/// What loads must load the same once it is dumped.
pub fn yaml(text: &str) {
    let Ok(document) = yaml::load(text, "fuzz.sls") else { return };
    let flow_style = [None, Some(false), Some(true)][text.len() % 3];
    let options = DumpOptions { flow_style, sort_keys: false, ..DumpOptions::default() };
    let dumped = yaml::dump(&document.value, &options);
    let again = yaml::load(&dumped, "dumped.sls").unwrap_or_else(|error| panic!("{error}\n{dumped}"));
    assert_eq!(again.value.repr(), document.value.repr(), "{dumped}");
    json::dumps(&document.value, &json::JsonOptions { sort_keys: true, ..Default::default() });
}

fn render(text: &str, variables: Map) {
    let work = || {
        let options = jinja::Options { saltenv: "base".into(), sls: true };
        let source = Source::Inline { text, name: "fuzz.sls" };
        let _ = jinja::render(&jinja::Cache::default(), source, variables, &options, &Bare);
    };
    let thread = std::thread::Builder::new().stack_size(rollout::RENDER_STACK_BYTES);
    std::thread::scope(|scope| drop(thread.spawn_scoped(scope, work).expect("a thread")));
}

pub fn jinja(text: &str) {
    render(text, Map::new());
}

/// The small languages inside templates. The first letter picks one, and the rest is written in it.
pub fn formats(text: &str) {
    const USES: &[&str] = &[
        "text % 1",
        "text % (-7, 1.5e300, 'я')",
        "text % pillar",
        "text.format(-7, 1.5e300, 'я', none, pillar, a=0.1)",
        "pillar | json_query(text)",
        "text | strftime",
        "0 | strftime(text)",
        "[text | int(base=0), text | float, text | human_to_bytes]",
        "[text | ipaddr, text | ip_host, text | network_size]",
        "[text | striptags, text | urlize, text | wordwrap(3), text | title]",
    ];
    let mut letters = text.chars();
    let Some(first) = letters.next() else { return };
    let expression = USES[usize::from((first as u8).wrapping_sub(b'0')) % USES.len()];
    render(&format!("{{{{ {expression} }}}}"), map! { "text" => letters.as_str() });
}

/// A pattern, a replacement and a text.
pub fn pattern(text: &str) {
    let [written, replacement, subject] = parts(text);
    pattern::wildcard(written, subject);
    if let Ok(regex) = Regex::new(written, Flags::NONE) {
        let _ = (regex.sub(replacement, subject, 0), regex.match_start(subject));
    }
    let literal = Regex::new(&pattern::escape(replacement), Flags::NONE).expect("an escaped text compiles");
    assert!(literal.is_found(replacement).expect("a literal does not backtrack"));
}

pub fn target(text: &str) {
    if let Ok(matcher) = Matcher::parse(text, "compound", &CONFIG) {
        let _ = matcher.matches(&Bare);
    }
}

/// High data, as YAML.
pub fn graph(text: &str) {
    let Ok(document) = yaml::load(text, "fuzz.sls") else { return };
    let Ok(high) = High::from_value(&document.value) else { return };
    let (Some(graph), _) = Graph::build(high, &CONFIG) else { return };
    let _ = (graph.lowstate(), graph.edges(), graph.steps());
    let last = graph.states().last().map(|state| state.id.clone());
    if let Some(Ok(part)) = last.map(|id| graph.only(&id)) {
        part.steps();
    }
}

/// The bytes as a stream, and as the body of one frame. What is read must be writable.
pub fn frame(bytes: &[u8]) {
    let framed = [&(bytes.len() as u32).to_be_bytes(), bytes].concat();
    for wire in [bytes, &framed] {
        let reader = || FrameReader::new(wire, u64::MAX);
        let messages = (reader().read::<ToHelper>().ok(), reader().read::<ToController>().ok());
        write_frame(&mut Vec::new(), &messages).expect("a message that was read");
    }
}

/// known_hosts, ssh's configuration and its options.
pub fn ssh(text: &str) {
    transport::fuzz::read(text);
}

/// The files and the output of programs that are read on a host.
pub fn host_files(text: &str) {
    let table = Table::parse(text);
    assert_eq!(Table::parse(&table.to_string()).jobs.len(), table.jobs.len(), "a rewrite keeps the jobs");
    system::packages::fuzz(text);
    system::network::fuzz(text);
    pip::program::fuzz(text);
    logrotate::fuzz(text);
    crate::states::lgpo::fuzz(text);
    drop(Selection::parse_all(text));
    let [redhat_release, lsb_release, os_release] = parts(text).map(String::from);
    grains::distribution::grains(&ReleaseFiles { os_release, lsb_release, redhat_release }, "Linux");
    Checksum::find(text, &["app.tar"], "dist/app.tar");
}

/// What a user writes in one argument.
pub fn arguments(text: &str) {
    helper::walker::slots::fuzz(text);
    acl::fuzz(text);
    archive::fuzz(text);
    x509::fuzz(text);
    let _ = Mode::from_value(yaml::command_line_value(text));
    let _ = (SaltUrl::parse(text, "base"), Checksum::parse(text));
}

/// The first line is a secret, and the rest is a diff, a file that does not parse, and what a filter has made.
pub fn secrets(text: &str) {
    use crate::secrets::{self, Inputs, MASK, Scope};
    let [secret, rest] = parts(text);
    secrets::forget();
    secrets::learn_text(secret);
    if secret.len() > MASK.len() && secret.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
        assert!(!secrets::mask(&format!("{rest}{secret}{rest}")).contains(secret));
    }
    let mut inputs = Inputs::default();
    inputs.add_text(secret, true);
    inputs.gave(&[rest.to_owned()]);
    secrets::learn_written(rest);
    Scope { is_private: text.len().is_multiple_of(2), ..Scope::default() }.map(&mut map! { "diff" => rest });
}
