//! Renderers other than Jinja and YAML, and what the controller's functions do beyond Salt's answers.

use serde_json::json;

use crate::harness::{Host, Kind, Tree};

const TOP: (&str, &str) = ("pillar/top.sls", "base: {'*': [data]}");

#[test]
fn tera_has_the_variables_and_functions_of_jinja() {
    let sls = r#"#!tera|yaml
{% for user in pillar.users %}
/srv/{{ sls }}-{{ user }}:
  file.managed:
    - source: salt://page.html
    - template: tera
    - context: {{ salt(function="slsutil.merge", args=[{"user": user}], obj_b={"port": 80}) | json }}
{% endfor %}"#;
    let tree = Tree::new(&[
        TOP,
        ("pillar/data.sls", "users: ['<ann>']"),
        ("salt/main.sls", sls),
        ("salt/page.html", r#"{{ user }}:{{ port }} {% include "parts/kernel" %}"#),
        ("salt/parts/kernel", r#"{{ grains.kernel }} {{ salt(function="cmd.run", cmd="echo ran") }}"#),
    ]);
    let host = Host::with_tree(&tree, Kind::Plain);
    host.call(&["state.apply", "main"]).succeeds();
    assert_eq!(host.sh("cat '/srv/main-<ann>'"), "<ann>:80 Linux ran");
}

#[test]
fn a_renderer_that_fails_names_the_file_and_line() {
    let tree = Tree::new(&[
        ("salt/undefined.sls", "#!tera|yaml\n\na: {{ nobody }}"),
        ("salt/call.sls", "#!tera|yaml\na: {{ salt(function='pillar.gte') }}"),
        ("salt/mako.sls", "#!mako|yaml\na: 1"),
        ("salt/order.sls", "#!yaml|jinja\na: 1"),
        ("salt/json.sls", "#!json\n{\n,}"),
        ("salt/python.sls", "#!py\ndef run():\n    return nobody"),
    ]);
    let fails = |sls| tree.brine(&["call", "state.show_sls", sls]).exits(1);
    fails("undefined").says("undefined.sls:3").says("nobody");
    fails("call").says("call.sls:2").says("did you mean 'pillar.get'?");
    fails("mako").says("mako.sls:1").says("no renderer 'mako'");
    fails("order").says("order.sls:1").says("needs text");
    fails("json").says("json.sls").says("line 3");
    fails("python").says("python.sls:3").says("NameError");
}

#[test]
fn gpg_decrypts_a_block_once_and_never_passes_ciphertext_on() {
    let tree = Tree::new(&[TOP, ("minion", "gpg_keydir: /srv/keys"), ("salt/main.sls", "main: test.nop")]);
    let host = Host::with_tree(&tree, Kind::Plain);
    host.sh(r#"
        export GNUPGHOME=/srv/keys
        mkdir -m 700 /srv/keys
        gpg --batch --passphrase '' --quick-generate-key test@example.com future-default
        block=$(echo hunter22 | gpg --batch --armor --encrypt --recipient test@example.com | sed 's/^/  /')
        printf '#!yaml|gpg\none: |\n%s\ntwo: |\n%s\n' "$block" "$block" > /srv/pillar/data.sls
        printf '#!/bin/sh\necho run >> /srv/runs\nexec /usr/bin/gpg "$@"\n' > /usr/local/bin/gpg
        chmod +x /usr/local/bin/gpg
    "#);
    let pillar = host.call(&["--out", "json", "pillar.items"]).succeeds().json();
    assert_eq!(pillar["local"], json!({"one": "hunter22", "two": "hunter22"}));
    assert_eq!(host.sh("cat /srv/runs"), "run\n");

    host.sh("rm /srv/keys/private-keys-v1.d/*");
    host.call(&["state.apply", "main"])
        .exits(1)
        .says("data.sls:2")
        .says("gpg cannot decrypt")
        .never_says("BEGIN PGP");
}

#[test]
fn functions_and_states_describe_themselves() {
    let tree = Tree::new(&[]);
    let value = |arguments: &[&str]| {
        tree.brine(&[&["call", "--out", "json"], arguments].concat()).succeeds().json()["local"].take()
    };
    assert_eq!(
        value(&["sys.list_functions", "log.*r*", "test.ping"]),
        json!(["log.critical", "log.error", "log.warning", "test.ping"])
    );
    assert!(
        value(&["sys.doc", "pillar"])["pillar.get"].as_str().unwrap().contains("delimiter (default: ':')")
    );
    assert!(value(&["sys.state_doc", "cmd.run"])["cmd.run"].as_str().unwrap().contains("\ncwd\n"));
    assert!(value(&["sys.list_state_modules"]).as_array().unwrap().contains(&json!("file")));
    assert_eq!(value(&["saltutil.refresh_pillar"]), json!(true));
    assert_ne!(value(&["random.get_str"]), value(&["random.get_str"]));
}
