use fastrand::Rng;

use super::*;
use crate::value::sample;

fn refusal(text: &str) -> String {
    load(text, "f.sls").unwrap_err().to_string()
}

#[test]
fn what_is_dumped_loads_as_the_same_value() {
    for seed in 0..1500 {
        let random = &mut Rng::with_seed(seed);
        let value = sample::value(random, 3);
        let options = DumpOptions {
            flow_style: random.bool().then(|| random.bool()),
            allow_unicode: random.bool(),
            sort_keys: false,
            indent: random.i32(2..6),
            width: random.i32(-1..100),
            ..DumpOptions::default()
        };
        let text = dump(&value, &options);
        let loaded = load(&text, "").unwrap_or_else(|error| panic!("seed {seed}: {error}\n{text}")).value;
        // The printed form tells 1 from True, and shows the order.
        assert_eq!(loaded.repr(), value.repr(), "seed {seed}:\n{text}");
    }
}

#[test]
fn any_text_gives_a_value_or_an_error_with_a_line() {
    for seed in 0..20_000 {
        let text = sample::text(&mut Rng::with_seed(seed), 10);
        if let Err(error) = load(&text, "f.sls") {
            assert!(error.place().is_some_and(|place| place.line > 0), "{text:?}: {error}");
        }
    }
}

#[test]
fn line_ends_and_a_byte_order_mark_make_no_difference() {
    for seed in 0..300 {
        let value = Value::from(sample::dictionary(&mut Rng::with_seed(seed), 2));
        let text = dump(&value, &DumpOptions { flow_style: Some(false), ..DumpOptions::default() });
        let saved_on_windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        assert_eq!(load(&saved_on_windows, "").unwrap().value, value, "seed {seed}");
    }
}

#[test]
fn each_part_knows_its_line() {
    let lines =
        load("# note\nbase: &b\n  port: 1\nweb:\n  <<: *b\n  list:\n    - x\n\n    - y\n", "").unwrap().lines;
    let web = lines.key(&"web".into()).unwrap();
    assert_eq!(web.line(), 4);
    assert_eq!(web.key(&"port".into()).unwrap().line(), 3);
    assert_eq!(web.key(&"list".into()).unwrap().item(1).unwrap().line(), 9);
}

#[test]
fn errors_name_the_line_and_the_cause() {
    for (text, line, cause) in [
        ("a:\n\t- b\n", 2, "not tabs"),
        ("a: 1\nb: 2\na: 3\n", 3, "'a' is given twice"),
        ("a: 1\nb\nc: 2\n", 2, "':'"),
        ("a: 'open\nb: 2\n", 1, "quoted scalar"),
        ("a: 1\nb: {{ x }}\n", 2, "was not rendered"),
        ("a: 1\nb: \u{1b}[0m\n", 2, "U+001B"),
        ("a: *nothing\n", 1, "no anchor"),
        ("a: &self [*self]\n", 1, "no anchor"),
        ("a: 1\nb: {password: !, c: d}\n", 2, "starts with '!'"),
        ("a:\n- match:\u{a0}grain\n", 2, "U+00A0"),
        ("a:\n\u{a0}\u{a0}b: 1\n", 2, "U+00A0"),
        ("a:\n  b:\u{a0}1\n  c: 2\n", 2, "U+00A0"),
        ("a: 1\nb:\u{a0}2\n", 2, "U+00A0"),
        ("[a!b, !!str, c]\n", 1, "while scanning a tag"),
        ("[a!{&b, !c, d]\n", 1, "bad YAML"),
        ("```yaml\na: 1\n```\n", 1, "backticks"),
        ("a: !vault x\n", 1, "'!vault'"),
    ] {
        let said = refusal(text);
        assert!(said.starts_with(&format!("f.sls:{line}: ")) && said.contains(cause), "{text:?}: {said}");
    }
}

#[test]
fn bombs_are_refused() {
    assert!(refusal(&"[".repeat(1_000_000)).contains("nested more than 128"));
    let chain = |item: fn(u32) -> String, length| {
        (1..length).map(|n| format!("k{n}: &a{n} [{}]\n", item(n - 1))).collect::<String>()
    };
    assert!(
        refusal(&format!("k0: &a0 x\n{}", chain(|n| format!("*a{n},").repeat(9), 12)))
            .contains("aliases expand")
    );
    assert!(
        refusal(&format!("k0: &a0 x\n{}", chain(|n| format!("*a{n}"), 500))).contains("nested more than 128")
    );
}

#[test]
fn a_number_past_64_bits_keeps_its_digits() {
    let loaded = load(&format!("[0xFFFFFFFFFFFFFFFFF, -{}]", "9".repeat(50)), "").unwrap().value;
    assert_eq!(loaded, vec!["295147905179352825855".to_owned(), format!("-{}", "9".repeat(50))].into());
}

#[test]
fn a_no_break_space_in_a_value_is_text_and_survives_a_dump() {
    let read = |text: &str| super::load(text, "f.sls").unwrap().value;
    assert_eq!(read("я: Prix:\u{a0}5\n").get("я"), Some(&"Prix:\u{a0}5".into()));
    let items = read("- 'Prix:\u{a0}5'\n");
    assert_eq!(read(&super::dump(&items, &super::DumpOptions::default())), items);
}
