use super::*;
use crate::arguments::Call;
use crate::protocol::Returned;
use crate::tree::{Config, ConfigKind};

struct Bare;

impl Host for Bare {
    fn id(&self) -> &str {
        "web1"
    }

    fn grain(&self, _: &str) -> Result<Option<Value>> {
        Ok(None)
    }

    fn grains(&self) -> Result<Map> {
        Ok(Map::new())
    }

    fn call(&self, function: &str, _: Call) -> Result<Returned> {
        Err(error!("{function} was not expected"))
    }

    fn ask_fleet(&self, function: &str, _: Call) -> Result<Value> {
        Err(error!("{function} was not expected"))
    }
}

fn compiled(files: &[(String, String)], overrides: Map) -> Result<Pillar, Vec<Error>> {
    let folder = tempfile::tempdir().unwrap();
    let root = camino::Utf8Path::from_path(folder.path()).unwrap();
    for (name, text) in files {
        std::fs::write(root.join(format!("{name}.sls")), text).unwrap();
    }
    let mut config = Config::load(ConfigKind::Master, Some(root)).unwrap();
    config.set("pillar_roots", map! { "base" => root });
    let (pillar, errors) =
        compile(&LoadedTree::new(config).unwrap(), &Bare, &Request { overrides, ..Request::default() });
    if errors.is_empty() { Ok(pillar) } else { Err(errors) }
}

#[test]
fn each_setting_of_a_key_is_traced_to_its_line() {
    let files = [
        ("top", "base: {'*': [a, b], 'db*': [c]}"),
        ("a", "include:\n  - port: {key: 'app:web'}\n"),
        ("port", "# The default.\nport: 80\n"),
        ("b", "{% if true %}\napp:\n{% endif %}\n  web:\n    port: 8080\n"),
    ];
    let files = files.map(|(name, text)| (name.to_owned(), text.to_owned()));
    let pillar = compiled(&files, map! { "app" => map! { "web" => map! { "port" => 1 } } }).unwrap();
    let traced = |path| {
        let short = |origin: Origin| {
            format!("{} {}", origin.place.to_string().rsplit('/').next().unwrap(), origin.value)
        };
        pillar.origins(path).into_iter().map(short).collect::<Vec<_>>()
    };
    assert_eq!(traced("app:web:port"), ["port.sls:2 80", "b.sls:5 8080", "the command line 1"]);
    assert_eq!(traced("app")[0], "port.sls:2 {'web': {'port': 80}}");
    assert!(traced("app:db").is_empty());
    assert_eq!([0, 1].map(|entry| pillar.tops[0].has_matched(entry)), [true, false]);
}

#[test]
fn includes_that_multiply_or_never_end_are_refused() {
    let refusal = |levels, includes: fn(u32) -> String| {
        let mut files: Vec<_> =
            (0..levels).map(|n| (format!("f{n}"), format!("k: 1\ninclude: [{}]", includes(n + 1)))).collect();
        files.extend([("top".into(), "base: {'*': [f0]}".into()), (format!("f{levels}"), "k: 1".into())]);
        compiled(&files, Map::new()).err().unwrap()[0].to_string()
    };
    assert!(refusal(100, |n| format!("f{n}")).contains("more than 64 deep"));
    let doubling = |n| format!("f{n}: {{key: a, defaults: {{n: 1}}}}, f{n}: {{key: b, defaults: {{n: 2}}}}");
    assert!(refusal(40, doubling).contains("includes expand"));
}
