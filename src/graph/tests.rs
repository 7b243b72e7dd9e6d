//! The compile from high data on, with seeded random graphs for the order.

use super::*;
use crate::value::{Map, map};
use crate::yaml;

fn compile(high: &Value) -> Result<Graph, Vec<Error>> {
    let (graph, errors) = Graph::compile(High::from_value(high)?, &Settings::default());
    graph.filter(|_| errors.is_empty()).ok_or(errors)
}

fn from_yaml(text: &str) -> Result<Graph, Vec<Error>> {
    compile(&yaml::load(text, "main.sls").unwrap().value)
}

fn refusal(text: &str) -> String {
    from_yaml(text).unwrap_err().iter().map(ToString::to_string).collect::<Vec<_>>().join("\n")
}

fn ids(graph: &Graph) -> Vec<&str> {
    graph.states().map(|state| state.id.as_str()).collect()
}

/// `count` states, of which `before[n]` must run before state `n`, through any kind of requisite.
fn random_states(random: &mut fastrand::Rng, count: usize) -> (Vec<Map>, Vec<Vec<usize>>) {
    const BACKWARD: &[&str] =
        &["require", "require_any", "watch", "watch_any", "onchanges", "onfail", "onfail_all"];
    const FORWARD: &[&str] = &["require_in", "watch_in", "onchanges_in", "onfail_in"];
    let mut hidden_order: Vec<_> = (0..count).collect();
    random.shuffle(&mut hidden_order);
    let (mut arguments, mut before) = (vec![Map::new(); count], vec![Vec::new(); count]);
    for _ in 0..random.usize(..2 * count) {
        let later = random.usize(1..count);
        let (first, second) = (hidden_order[random.usize(..later)], hidden_order[later]);
        before[second].push(first);
        let (holder, keys, target) =
            if random.bool() { (second, BACKWARD, first) } else { (first, FORWARD, second) };
        let key = keys[random.usize(..keys.len())];
        let mut entries = arguments[holder].take(key).unwrap_or_default().one_or_many().to_vec();
        entries.push(map! { "test" => format!("s{target}") }.into());
        arguments[holder].set(key, entries);
    }
    for (state, arguments) in arguments.iter_mut().enumerate() {
        let orders = [state.into(), state.into(), "first".into(), "last".into(), Value::from(-1)];
        arguments.set("order", &orders[random.usize(..orders.len())]);
    }
    (arguments, before)
}

fn high_data(states: &[Map]) -> Value {
    let body = |arguments: &Map| {
        map! { "test.nop" => arguments.iter().map(|(key, value)| map! { key => value }).collect::<Value>() }
    };
    states.iter().enumerate().map(|(n, arguments)| (format!("s{n}"), body(arguments))).collect::<Map>().into()
}

#[test]
fn every_state_runs_once_and_after_its_requisites() {
    for seed in 0..300 {
        let mut random = fastrand::Rng::with_seed(seed);
        let count = random.usize(2..25);
        let (states, before) = random_states(&mut random, count);
        let graph = compile(&high_data(&states)).unwrap();
        let order = ids(&graph);
        assert_eq!(order.len(), count, "seed {seed}");
        let position = |state: usize| order.iter().position(|id| *id == format!("s{state}")).unwrap();
        let steps = graph.steps();
        for (state, firsts) in before.iter().enumerate() {
            let expected: HashSet<_> = firsts.iter().map(|&first| position(first)).collect();
            let named: HashSet<_> = steps[position(state)].requisites.iter().map(|one| one.step).collect();
            assert_eq!(named, expected, "seed {seed}");
            assert!(expected.iter().all(|&first| first < position(state)), "seed {seed}");
        }
    }
}

#[test]
fn a_requisite_against_the_order_of_another_is_a_cycle() {
    for seed in 0..100 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (mut states, before) = random_states(&mut random, 12);
        let Some((second, first)) =
            before.iter().enumerate().find_map(|(n, firsts)| Some((n, *firsts.first()?)))
        else {
            continue;
        };
        states[first].set("onfail_any", vec![format!("s{second}")]);
        let errors = compile(&high_data(&states)).unwrap_err();
        assert!(
            errors[0].message().contains(&format!("'test: s{first}' -onfail_any-> 'test: s{second}'")),
            "seed {seed}"
        );
    }
}

#[test]
fn a_long_chain_needs_no_deep_stack() {
    let link = |n: usize| {
        if n == 0 {
            Map::new()
        } else {
            map! { "require" => vec![format!("s{}", n - 1)] }
        }
    };
    let mut states: Vec<_> = (0..20_000).map(link).collect();
    let graph = compile(&high_data(&states)).unwrap().only("s19999").unwrap();
    assert_eq!(graph.steps().len(), 20_000);

    states[0].set("require", vec!["s19999"]);
    assert!(compile(&high_data(&states)).unwrap_err()[0].message().ends_with("19950 more -> 'test: s0'"));
}

#[test]
fn a_cycle_is_told_as_its_chain_and_no_more() {
    let text = "
        outside: {test.nop: [require: [a]]}
        a: {test.nop: [require: [b]]}
        b: {test.nop: [watch: [a]]}";
    assert_eq!(
        refusal(text),
        "requisites form a cycle: 'test: a' -require-> 'test: b' -watch-> 'test: a' (remove one of these requisites)"
    );
}

#[test]
fn mistakes_come_with_a_next_step() {
    for (state, advice) in [
        ("{test.nop: [require: [pkg: ngnix]]}", "did you mean 'nginx'?"),
        ("{test.nop: [require: [file: nginx]]}", "did you mean 'pkg: nginx'?"),
        ("{test.nop: [require_in: [pkg: ngnix]]}", "did you mean 'nginx'?"),
        ("{test.nop: [require: [pkg.installed: nginx]]}", "did you mean 'pkg'?"),
        ("{test.nop: [require: nginx]}", "put a dash before each entry"),
        ("{test.nop: {name: x}}", "put a dash before each argument"),
        ("{test.nop: }", "remove the colon"),
        ("{test.nop: [name x]}", "needs a colon"),
        ("{test: [name: x]}", "write test.FUNCTION"),
        ("{test.nop: [], test.fail_with_changes: []}", "give each its own ID"),
        ("[test.nop]", "with no dash before it"),
    ] {
        let said = refusal(&format!("nginx: pkg.installed\nother: {state}"));
        assert!(said.contains(advice), "{state}: {said}");
    }
}

#[test]
fn one_id_does_not_apply_its_prereq_target() {
    let text = "
        base: test.nop
        unrelated: test.nop
        drain: {test.nop: [prereq: [deploy]]}
        deploy: {test.succeed_with_changes: [require: [base]]}";
    let graph = from_yaml(text).unwrap().only("drain").unwrap();
    assert_eq!(ids(&graph), ["base", "drain", "deploy"]);
    let checked_only: Vec<_> = graph.steps().iter().map(|step| step.arguments.flag("test")).collect();
    assert_eq!(checked_only, [false, false, true]);
}

#[test]
fn edges_give_each_requisite_once() {
    let text = "
        a: {test.nop: [order: 1, prereq: [b], listen_in: [test: b]]}
        b: {test.nop: [order: 2]}";
    let edge = |holder, kind, target| Edge { holder, kind, target };
    assert_eq!(
        from_yaml(text).unwrap().edges(),
        [edge(0, RequisiteKind::Prereq, 1), edge(1, RequisiteKind::Listen, 0)]
    );
}
