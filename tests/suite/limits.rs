//! Past a limit of `docs/limits.md` comes a refusal that names the file, even with little memory.

use std::os::unix::process::CommandExt;

use rlimit::Resource;

use crate::harness::{Outcome, Tree};

const ADDRESS_SPACE: u64 = 1 << 30;

/// Runs brine as under `ulimit -v`, and expects it to fail in good order.
#[track_caller]
fn refused(tree: &Tree, arguments: &[&str]) -> Outcome {
    let mut command = tree.command(arguments);
    // SAFETY: the child makes one system call and allocates nothing.
    unsafe { command.pre_exec(|| Resource::AS.set(ADDRESS_SPACE, ADDRESS_SPACE)) };
    Outcome::of(&mut command).exits(if arguments[0] == "call" { 1 } else { 20 })
}

#[track_caller]
fn refused_sls(text: &str) -> Outcome {
    refused(&Tree::new(&[("salt/main.sls", text)]), &["call", "state.show_sls", "main"]).says("salt/main.sls")
}

#[test]
fn files_that_are_too_large() {
    refused_sls(&"#".repeat(65 << 20)).says("larger than 64 MiB");
    refused_sls(&"\n".repeat(5_000_000)).says("more than 4000000 lines");
    refused_sls(&"{{1}}".repeat(400_000)).says("more than 1000000 words");
    refused_sls(&format!("#!yaml\n[{}]", "1,".repeat(1_000_001))).says("more than 1000000 values");
    refused_sls(&format!("#!json\n[{}1]", "1,".repeat(1_000_001))).says("more than 1000000 values");
}

#[test]
fn nesting_that_is_too_deep() {
    for (start, repeated, end, reason) in [
        ("", "[", "", "nested more than 128"),
        ("", "- ", "a", "nested more than 128"),
        ("#!json\n", "[", "", "recursion limit"),
        ("", "{% if 1 %}", "", "recursion limit"),
        ("{{", "not ", "1 }}", "chains more than 1000"),
        ("{% if 0 %}", "{% elif 0 %}", "{% endif %}", "more than 1000 `elif`"),
        ("#!tera|yaml\n{{", "(", "}}", "too complex"),
    ] {
        refused_sls(&format!("{start}{}{end}", repeated.repeat(10_000))).says(reason);
    }
}

#[test]
fn templates_that_run_away() {
    for (text, reason) in [
        ("{% include 'main.sls' %}", "more than 200 levels"),
        ("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}", "more than 200 levels"),
        ("{{ salt.slsutil.renderer('salt://main.sls') }}", "more than 16 deep"),
        ("{% for i in range(99999) %}{{ 'x' * 99999 }}{% endfor %}", "more than 64 MiB"),
        ("{{ 'x' * 10 ** 12 }}", "more than 64 MiB"),
        ("{{ [1] * 10 ** 12 }}", "more than 2000000 items"),
        (r"{{ ('a' * 999999) | regex_replace('(.+)', '\\1' * 99999) }}", "MiB"),
        (
            "{% set l = [1] %}{% for i in range(60) %}{% do l.append(l[:]) %}{% endfor %}{{ l | json }}",
            "items",
        ),
        ("{% set l = [] %}{% do l.append(l) %}{{ l | json }}", "more than 128 levels"),
    ] {
        refused_sls(text).says(reason);
    }
    let line = "x".repeat(9999);
    refused_sls(&format!("#!tera|yaml\n{{% for i in range(end=99999) %}}{line}{{% endfor %}}"))
        .says("64 MiB");
}

#[test]
fn data_that_multiplies() {
    let aliases: String =
        (1..12).map(|n| format!("- &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9))).collect();
    refused_sls(&format!("- &a0 x\n{aliases}")).says("aliases expand");
    let names = "a: {test.nop: [names: {{ range(9999) | list }}, text: {{ 'x' * 999999 }}]}";
    let tree = Tree::new(&[("salt/main.sls", names)]);
    refused(&tree, &["call", "state.show_low_sls", "main"]).says("`names` expand").says("salt/main.sls:1");
}

#[test]
fn includes_that_go_too_deep() {
    let tree = Tree::new(&[("pillar/top.sls", "base: {'*': [s0]}")]);
    let include_chain = |folder: &str| {
        (0..300).for_each(|n| tree.write(&format!("{folder}/s{n}.sls"), format!("include: [s{}]", n + 1)));
    };
    include_chain("pillar");
    refused(&tree, &["call", "pillar.items"]).says("more than 64 deep").says("pillar/s6");
    tree.write("pillar/s0.sls", "{}");
    include_chain("salt");
    refused(&tree, &["call", "state.show_sls", "s0"]).says("more than 200 deep").says("salt/s200.sls");
}

#[test]
fn pillar_that_an_include_puts_too_deep() {
    let nested = format!("{}1{}", "{a: ".repeat(100), "}".repeat(100));
    for keys in [100, 200_000] {
        let tree = Tree::new(&[
            ("pillar/top.sls", "base: {'*': [outer]}"),
            ("pillar/outer.sls", &format!("include: [inner: {{key: '{}a'}}]", "a:".repeat(keys))),
            ("pillar/inner.sls", &nested),
        ]);
        refused(&tree, &["call", "pillar.items"]).says("more than 128 keys deep").says("pillar/outer.sls:1");
    }
}

#[test]
fn a_target_that_backtracks() {
    let tree = Tree::new(&[
        ("salt/top.sls", r"base: {'E@^(a|aa)+\1(?=b)': [main]}"),
        ("minion", &format!("id: {}\nfile_roots: {{base: [salt]}}", "a".repeat(50))),
    ]);
    refused(&tree, &["call", "state.show_top"]).says("backtracks too much").says("salt/top.sls:1");
}

#[test]
fn a_message_leaves_out_the_middle_of_a_huge_input() {
    refused_sls("{{ 'a' | regex_search('(' * 99999) }}").says("( … (").never_says(&"(".repeat(2000));
}

#[test]
fn many_hosts_that_run_away_together() {
    let roster: String = (1..=25).map(|n| format!("host{n}: 127.0.0.1\n")).collect();
    let endless = "{% for i in range(99999) %}{{ 'x' * 99999 }}{% endfor %}";
    let tree = Tree::new(&[("roster", &roster), ("salt/main.sls", endless)]);
    refused(&tree, &["check", "*", "main"]).says("salt/main.sls:1").says("25 failed");
}
