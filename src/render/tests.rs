//! Templates with the controller's functions behind them, for a host that is only described.

use super::python::Kind;
use super::*;
use crate::value::map;

struct Described;

impl Host for Described {
    fn id(&self) -> &str {
        "web1"
    }

    fn grain(&self, name: &str) -> Result<Option<Value>> {
        Ok(self.grains()?.take(name))
    }

    fn grains(&self) -> Result<Map> {
        Ok(map! { "token" => "sdb://env/PATH", "tokens" => vec!["sdb://env/PATH"] })
    }

    fn call(&self, function: &str, _: Call) -> Result<Returned> {
        match function {
            "dnsutil.A" => Ok(Value::List(Vec::new()).into()),
            "dnsutil.AAAA" => Ok(Value::from(vec!["2001:db8::1"]).into()),
            _ => Err(error!("{function} was not expected")),
        }
    }

    fn ask_fleet(&self, function: &str, _: Call) -> Result<Value> {
        Err(error!("{function} was not expected"))
    }
}

/// Runs `test` for a state tree of `files`, as over SSH.
fn with_tree<T>(files: &[(&str, &str)], test: impl FnOnce(&Renderer) -> T) -> T {
    let folder = tempfile::tempdir().unwrap();
    let root = Utf8Path::from_path(folder.path()).unwrap();
    for (name, text) in files {
        let path = root.join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    let mut config = Config::load(ConfigKind::Master, Some(root)).unwrap();
    config.set("file_roots", map! { "base" => vec![root] });
    config.set("pillar_merge_lists", true);
    config.set("env", map! { "driver" => "env" });
    let tree = LoadedTree::new(config).unwrap();
    let pillar = map! { "tokens" => vec!["sdb://env/BRINE_UNSET"], "app" => map! { "port" => 80 } };
    test(&Renderer::for_states(&tree, &Described, pillar.into(), Options::default()))
}

/// The text, or the error.
fn outcome(renderer: &Renderer, text: &str) -> String {
    renderer.template(Template::Inline(text), "jinja", Map::new()).unwrap_or_else(|error| error.to_string())
}

fn rendered(text: &str) -> String {
    with_tree(&[], |renderer| outcome(renderer, text))
}

#[test]
fn an_sdb_address_in_a_grain_is_not_followed_even_when_merged() {
    for arguments in ["'token'", "'token', merge='recurse'", "'tokens:1', merge='recurse'"] {
        let said = rendered(&format!("{{{{ salt['config.get']({arguments}) }}}}"));
        assert!(said.contains("which brine does not follow"), "{arguments}: {said}");
    }
    assert_eq!(rendered("{{ salt['config.get']('tokens:0', merge='recurse') }}"), "None");
}

#[test]
fn an_update_that_replaces_entries_replaces_them_in_its_argument() {
    let updated =
        |call: &str| rendered(&["{% set d = {'a': {'x': 1} } %}{% do ", call, " %}{{ d }}"].concat());
    assert_eq!(updated("salt.slsutil.update(d, {'a': {'y': 2} })"), "{'a': {'x': 1, 'y': 2}}");
    assert_eq!(
        updated("salt.slsutil.update(d, {'a': {'y': 2} }, recursive_update=false)"),
        "{'a': {'y': 2}}"
    );
    assert_eq!(updated("salt.defaults.update(d, {'y': 2})"), "{'a': {'y': 2, 'x': 1}}");
    assert_eq!(updated("salt.defaults.update(d, {'y': 2}, in_place=false)"), "{'a': {'x': 1}}");
}

#[test]
fn overrides_of_pillar_last_for_one_call() {
    let text = "{{ salt.pillar.items(pillar={'app': {'tls': 1} }).app }} {{ salt.pillar.item('app') }}";
    assert_eq!(rendered(text), "{'port': 80, 'tls': 1} {'app': {'port': 80}}");
}

#[test]
fn a_text_is_shuffled_by_its_characters() {
    assert_eq!(rendered("{{ 'bяa' | random_shuffle | sort }}"), "['a', 'b', 'я']");
    assert_eq!(rendered("{{ 'abcdef' | random_sample(4) | length }}"), "4");
}

#[test]
fn indent_knows_the_old_name_of_first() {
    assert_eq!(rendered(r"{{ 'a\nb' | indent(2, indentfirst=true) }}"), "  a\n  b");
}

#[test]
fn dns_check_finds_a_name_that_has_only_ipv6() {
    assert_eq!(rendered("{{ 'six.example' | dns_check(80) }}"), "[2001:db8::1]");
    assert!(rendered("{{ 'six.example' | dns_check(80, ipv6=false) }}").contains("no address"));
}

#[test]
fn imported_yaml_follows_the_settings_of_each_importer() {
    with_tree(&[("data.yaml", "text: |\n  a\n")], |renderer| {
        let text = "{% import_yaml 'data.yaml' as data %}{{ data.text | length }}";
        assert_eq!(outcome(renderer, text), "1");
        let header = "#jinja2: {\"keep_trailing_newline\": true}\n";
        assert_eq!(outcome(renderer, &[header, text].concat()), "2");
    });
}

#[test]
fn only_copies_of_salts_own_lxd_modules_are_left_out() {
    let text = "import pylxd\n\ndef run():\n    pass\n";
    let files = ["_modules/lxd.py", "_modules/lxd_backup.py", "_states/lxd_image.py", "_grains/lxd.py"];
    with_tree(&files.map(|name| (name, text)), |renderer| {
        let sources = renderer.python().unwrap();
        assert!(!sources.has_module(Kind::Modules, "lxd.run") && !sources.has_any(Kind::States));
        assert!(sources.has_module(Kind::Modules, "lxd_backup.run") && sources.has_any(Kind::Grains));
    });
}

#[test]
fn a_function_under_an_alias_counts_as_defined() {
    let text = "__func_alias__ = {'reload_': 'reload'}\n\ndef reload_(name):\n    pass\n";
    with_tree(&[("_modules/service.py", text)], |renderer| {
        assert!(renderer.python().unwrap().defines(Kind::Modules, "service.reload"));
    });
}
