//! What Salt cannot be asked: places, messages, limits, and what is read from the host.
//! Everything else is in `tests/cases/jinja`.

use std::cell::RefCell;
use std::sync::Arc;

use camino::Utf8Path;

use super::{Cache, Options, PillarCopy, Rendered, Source, World, filters, limits, render};
use crate::arguments::Call;
use crate::error::{Result, error};
use crate::tree::{Roots, TreeFile};
use crate::value::{Map, Value, map};

struct Fixture {
    _folder: tempfile::TempDir,
    roots: Roots,
    cache: Cache,
    pillar: Arc<Map>,
    grains_read: RefCell<Vec<String>>,
}

impl Fixture {
    fn with(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in files {
            std::fs::write(folder.path().join(name), text).unwrap();
        }
        let roots = Roots::of_folder(Utf8Path::from_path(folder.path()).unwrap());
        let pillar = Arc::new(map! { "k8sversion" => "1.31", "app" => map! { "ports" => vec![80] } });
        Self { _folder: folder, roots, cache: Cache::default(), pillar, grains_read: RefCell::default() }
    }

    fn render(&self, text: &str) -> Result<Rendered> {
        let options = Options { saltenv: "base".into(), sls: true };
        render(&self.cache, Source::Inline { text, name: "main.sls" }, Map::new(), &options, self)
    }
}

impl World for Fixture {
    fn grain(&self, name: &str) -> Result<Option<Value>> {
        self.grains_read.borrow_mut().push(name.into());
        Ok((name == "os").then(|| "Debian".into()))
    }

    fn grains(&self) -> Result<Map> {
        self.grains_read.borrow_mut().push("*".into());
        Ok(map! { "id" => "web1", "os" => "Debian" })
    }

    fn pillar(&self, _: PillarCopy) -> Arc<Map> {
        self.pillar.clone()
    }

    fn replace_pillar(&self, _: PillarCopy, _: Map) {}

    fn opts(&self) -> Arc<Map> {
        Arc::default()
    }

    fn has_function(&self, name: &str) -> Result<bool> {
        Ok(name == "cmd.run")
    }

    fn call(&self, _: &str, _: Call) -> Result<Value> {
        Err(error!("the host is away"))
    }

    fn load(&self, env: &str, path: &str) -> Result<Option<Arc<TreeFile>>> {
        self.roots.find(env, path)
    }
}

/// The text or the error, from a thread with the stack that renders get.
fn outcome(text: &str) -> String {
    let run = || match Fixture::with(&[("again", "{% include 'again' %}")]).render(text) {
        Ok(rendered) => rendered.text,
        Err(error) => error.to_string(),
    };
    std::thread::scope(|scope| {
        std::thread::Builder::new().stack_size(16 << 20).spawn_scoped(scope, run).unwrap().join().unwrap()
    })
}

#[track_caller]
fn assert_says(text: &str, expected: &str) {
    let found = outcome(text);
    let start = |text: &str| text.chars().take(300).collect::<String>();
    assert!(found.contains(expected), "{}\ngave {}", start(text), start(&found));
}

#[test]
fn output_lines_are_traced_to_their_source() {
    let fixture = Fixture::with(&[("part", "{# note #}\nincluded")]);
    let text = "#jinja2: {\"trim_blocks\": true}\n{% for n in [1, 2] %}\n  {{ n }}\n{% endfor %}\n{% include 'part' %}\n\n{{ 'a\\nb' }}\nend\n";
    let rendered = fixture.render(text).unwrap();
    assert_eq!(rendered.text, "  1\n  2\nincluded\na\nb\nend\n");
    let places: Vec<_> = (1..=6).map(|line| rendered.place(line).to_string()).collect();
    let places: Vec<_> = places.iter().filter_map(|place| place.rsplit('/').next()).collect();
    assert_eq!(places, ["main.sls:3", "main.sls:3", "part:2", "main.sls:7", "main.sls:7", "main.sls:8"]);
    assert_says(&("\n".repeat(70_000) + "{{ late }}"), "main.sls:70001: 'late' is undefined");
}

#[test]
fn errors_name_the_line_and_the_likely_mistake() {
    assert_says(
        "\n{{ pillar['k8sversoin'] }}",
        "main.sls:2: pillar has no key 'k8sversoin' (did you mean 'k8sversion'?)",
    );
    assert_says("{{ pillar.app.prots[0] }}", "pillar.app has no key 'prots' (did you mean 'ports'?)");
    assert_says("{% set colour = 1 %}{{ color }}", "'color' is undefined (did you mean 'colour'?)");
    assert_says("{{ 'a'.uper() }}", "a string has no attribute 'uper' (did you mean 'upper'?)");
    assert_says("{{ 1 | yml }}", "there is no filter 'yml' (did you mean 'yaml'?)");
    assert_says("{{ salt['cmd.rum']() }}", "there is no function 'cmd.rum'");
    assert_says("{{ salt.cmd.run('x') | default('swallowed') }}", "the host is away");
    assert_says("{{ [nope] }}", "'nope' is undefined");
    assert_says("a\n{{ (1 }}\nb\n", "main.sls:2: Jinja syntax error");
    assert_says("{% load_yaml as x %}\na: 1\n{# note #}\na: 2\n{% endload %}", "main.sls:4: ");
}

#[test]
fn grains_are_read_one_at_a_time_until_all_are_wanted() {
    let fixture = Fixture::with(&[]);
    let text = "{% set g = grains %}{{ g.os }} {{ grains['os'] }} {{ grains.get('a') }} {{ 'b' in grains }} {{ grains.c is defined }}";
    assert_eq!(fixture.render(text).unwrap().text, "Debian Debian None False False");
    assert_eq!(fixture.grains_read.take(), ["os", "a", "b", "c"]);
    assert_eq!(fixture.render("{{ grains.os }} {{ grains | list }}").unwrap().text, "Debian ['id', 'os']");
    assert_eq!(fixture.grains_read.take(), ["os", "*"]);
}

#[test]
fn shared_data_is_changed_for_one_render_only() {
    let fixture = Fixture::with(&[("defaults.yaml", "ports: [22]")]);
    let text = "{% import_yaml 'defaults.yaml' as d %}{% do d.ports.append(1), pillar.app.ports.append(2) %}{{ d }} {{ pillar.app | json }}";
    for _ in 0..2 {
        assert_eq!(fixture.render(text).unwrap().text, r#"{'ports': [22, 1]} {"ports": [80, 2]}"#);
    }
}

#[test]
fn deep_nesting_is_refused_and_never_overflows_the_stack() {
    for link in ["not ", "- ", "1 if 0 else ", "1 + ", "[", "x."] {
        assert_says(&format!("{{{{ {}1 }}}}", link.repeat(50_000)), "main.sls:1: ");
    }
    assert_says(&format!("{{{{ {}1 }}}}", "1 + ".repeat(490)), "491");
    assert_says(&format!("{{{{ {}1 }}}}", "not ".repeat(990)), "True");
    assert_says(&format!("{{% if 0 %}}{}{{% else %}}end{{% endif %}}", "{% elif 0 %}".repeat(990)), "end");
    assert_says(&format!("{{% if 0 %}}{}{{% endif %}}", "{% elif 0 %}".repeat(50_000)), "`elif` branches");
    assert_says(&"{% if 1 %}".repeat(50_000), "main.sls:1: ");
    assert_says(
        "{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}",
        "main.sls:1: macros and files call each other",
    );
    assert_says("{% include 'again' %}", "again:1: macros and files call each other");
    let wide =
        format!("{{% macro m() %}}{{{{ m(){} }}}}{{% endmacro %}}{{{{ m() }}}}", " | string".repeat(400));
    assert_says(&wide, "nests too deeply");
    assert_says("{% set a = [] %}{% do a.append(a) %}{{ a }}", "nests more than 128 levels");
    let chain = "{% set ns = namespace(x=0) %}{% for _ in range(100000) %}{% set ns.x = [{'a': ns.x}] %}{% endfor %}done";
    assert_says(chain, "done");
}

#[test]
fn large_values_are_refused() {
    for too_much in [
        "'ab' * 10**12",
        "'a'.center(10**12)",
        "'%9999999999d' % 1",
        "('a' * 99999).replace('a', 'b' * 99999)",
    ] {
        assert_says(&format!("{{{{ {too_much} }}}}"), "a text of more than 64 MiB");
    }
    assert_says("{{ [1] * 10**12 }}", "more than 2000000 items");
    assert_says("{{ range(10**12) }}", "more than 100000 numbers");
    assert_says("{{ 10**100 }}", "does not fit in 64 bits");
    assert_says(
        "{% set a = [] %}{% for n in range(999) %}{% do a.append('x' * 10**7) %}{% endfor %}",
        "256 MiB of data",
    );
    let doubling = "{% set ns = namespace(x='a' * 9999) %}{% for _ in range(60) %}{% set ns.x = [ns.x, ns.x] %}{% endfor %}";
    assert_says(&format!("{doubling}{{{{ salt['cmd.run'](ns.x) }}}}"), "more than 64 MiB");
}

#[test]
fn endless_loops_are_stopped() {
    // A render inside another shares its budget, which spares this test most of the turns.
    let _budget = limits::Budget::open();
    (0..4_990_000).try_for_each(|_| limits::turn()).unwrap();
    let endless = "{% set queue = [1] %}{% for n in queue %}{% do queue.append(n) %}{% endfor %}";
    let refusal = Fixture::with(&[]).render(endless).unwrap_err().to_string();
    assert!(refusal.starts_with("main.sls:1: the template makes more than 5000000 loop turns"), "{refusal}");
}

#[test]
fn no_filter_or_method_panics_on_odd_arguments() {
    let values = [
        "none",
        "true",
        "0",
        "-1",
        "3",
        "9223372036854775807",
        "(-9223372036854775807 - 1)",
        "1e308",
        "''",
        "'я é\\n'",
        "'%{[('",
        "'::/0'",
        "[]",
        "[1, 'a', [none]]",
        "('a',)",
        "{}",
        "{'a': {'b': 1}}",
        "'ÿ'.encode()",
        "('ab' | unique)",
        "nope",
    ];
    let fixture = Fixture::with(&[]);
    let mut random = fastrand::Rng::with_seed(1);
    let mut calls: Vec<String> = filters::names().map(|name| format!("| {name}")).collect();
    for sample in [Value::from("a"), Value::Bytes(Vec::new()), Value::List(Vec::new()), Map::new().into()] {
        calls.extend(super::methods::member_names(&sample.into()).iter().map(|name| format!(".{name}")));
    }
    for call in &calls {
        for turn in 0..16 {
            let mut pick = || values[random.usize(..values.len())];
            let arguments: Vec<_> = (0..turn % 4).map(|_| pick()).collect();
            let text = format!("{{{{ ({}){call}({}) }}}}", pick(), arguments.join(", "));
            let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| fixture.render(&text)));
            let place = result.unwrap_or_else(|_| panic!("{text}")).err().map(|error| error.place().cloned());
            assert_ne!(place, Some(None), "{text} failed without a place");
        }
    }
}

#[test]
fn the_manual_lists_every_filter() {
    let manual = include_str!("../../../docs/jinja.md");
    let words: Vec<_> =
        manual.split(|character: char| !character.is_alphanumeric() && character != '_').collect();
    assert_eq!(filters::names().filter(|name| !words.contains(name)).collect::<Vec<_>>(), [""; 0]);
}
