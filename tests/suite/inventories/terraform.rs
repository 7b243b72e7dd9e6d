//! States written from the providers' documentation. `crate::terraform` has the real program.

use serde_json::{Value, json};

use super::{FIXTURES, column, list, script, tree};
use crate::harness::Outcome;

fn read(state: impl ToString) -> Outcome {
    list(&tree(&[("terraform.tfstate", &state.to_string())]), &["--roster=terraform"])
}

fn resource(kind: &str, attributes: Value) -> Value {
    json!({"mode": "managed", "type": kind, "name": "it", "instances": [{"attributes": attributes}]})
}

#[test]
fn each_providers_machines_are_found_with_their_labels() {
    let roster = format!("--roster=terraform={FIXTURES}/terraform/clouds.tfstate");
    let hosts = list(&tree(&[]), &[&roster]).succeeds().never_says("boot-secret").json();
    assert_eq!(
        column(&hosts, "host"),
        json!({
            "eu-web-0": "192.0.2.10", "eu-web-1": "10.0.0.11", "mail": "192.0.2.12",
            "stack-port": "192.0.2.21", "stack-data": "192.0.2.22", "stack-six": "2001:db8::3",
            "google": "192.0.2.31", "hetzner": "192.0.2.32", "droplet": "192.0.2.33", "yandex": "192.0.2.34",
            "azure": "10.0.2.5", "libvirt-old": "10.0.2.6", "libvirt-new": "10.0.2.7",
            "telmate": "10.0.2.8", "bpg": "10.0.2.9", "stopped": null,
        })
    );
    assert!(hosts["stopped"]["unusable"].as_str().unwrap().contains("no address"));
    let mail = &hosts["mail"]["grains"];
    assert_eq!(mail["roles"], json!(["smtp", "imap"]));
    assert_eq!([&mail["os"], &mail["tags"]["os"]], [&Value::Null, &json!("ubuntu")]);
    assert_eq!([&mail["note"], &mail["terraform"]["address"]], ["sdb://env/HOME", "aws_instance.mail"]);
    assert_eq!(
        [&hosts["stack-port"]["grains"]["role"], &hosts["google"]["grains"]["role"]],
        ["Витрина", "db"]
    );
    assert_eq!(hosts["telmate"]["grains"]["tags"], json!(["blue", "green"]));

    let inside = list(&tree(&[("master", "roster_private_addresses: true")]), &[&roster]).succeeds().json();
    assert_eq!([&inside["mail"]["host"], &inside["droplet"]["host"]], ["10.0.0.12", "192.0.2.33"]);
}

#[test]
fn declared_hosts_stand_for_their_machines() {
    let output = json!({"out": {"host": "192.0.2.3", "user": null}, "unborn": ""});
    let hosts = read(json!({
        "version": 4,
        "outputs": {"brine_roster": {"value": output}},
        "resources": [
            resource("hcloud_server", json!({"name": "vm", "ipv4_address": "192.0.2.1", "labels": {"role": "db"}})),
            resource("salt_host", json!({"salt_id": "salt", "host": "192.0.2.1", "sudo": true, "port": 0, "priv": ""})),
            resource("ansible_host", json!({"name": "new", "groups": ["web"], "variables": {"ansible_host": "192.0.2.2"}})),
            resource("ansible_host", json!({"inventory_hostname": "old", "vars": {"ansible_user": "me"}})),
            resource("ansible_group", json!({"name": "shop", "children": ["web"], "variables": {"ansible_port": "23"}})),
        ],
    }));
    let mut hosts = hosts.succeeds().json();
    assert_eq!(hosts["salt"]["grains"].take()["role"], "db");
    assert_eq!(
        hosts,
        json!({
            "salt": {"host": "192.0.2.1", "sudo": true, "grains": null},
            "new": {"host": "192.0.2.2", "port": "23", "nodegroups": ["all", "shop", "web"]},
            "old": {"host": "old", "user": "me", "nodegroups": ["all", "ungrouped"]},
            "out": {"host": "192.0.2.3"},
            "unborn": {"unusable": "brine_roster gives it an empty address"},
        })
    );
}

#[test]
fn the_old_layout_is_read() {
    let attributes = json!({"salt_id": "a", "host": "192.0.2.1", "minion_opts.%": "1", "minion_opts.x": "y"});
    let resources = json!({"salt_host.a": {"type": "salt_host", "primary": {"attributes": attributes}}});
    let hosts = read(json!({"version": 3, "modules": [{"path": ["root"], "resources": resources}]}));
    assert_eq!(hosts.succeeds().json(), json!({"a": {"host": "192.0.2.1", "minion_opts": {"x": "y"}}}));
}

#[test]
fn a_workspace_is_asked_for_and_its_stale_neighbour_is_not_read() {
    let machine = |name| json!({"address": name, "type": "hcloud_server", "values": {"name": name, "ipv4_address": "192.0.2.1"}});
    let mut deposed = machine("deposed");
    deposed["deposed_key"] = "00aa".into();
    let module =
        json!({"child_modules": [{"child_modules": [{"resources": [machine("staging"), deposed]}]}]});
    let stale = json!({"version": 4, "outputs": {"brine_roster": {"value": {"production": "192.0.2.2"}}}});
    let tree = tree(&[
        ("master", "terraform_command: ./stand-in"),
        ("infra/main.tf", ""),
        ("infra/.terraform/environment", "staging"),
        ("infra/terraform.tfstate", &stale.to_string()),
        ("shown", &json!({"format_version": "1.0", "values": {"root_module": module}}).to_string()),
    ]);
    script(
        &tree,
        "stand-in",
        "test \"$1 $2 $3 $CHECKPOINT_DISABLE\" = '-chdir=infra show -json 1' && cat shown",
    );
    let hosts = list(&tree, &["--roster=terraform", "--roster-file=infra"]).succeeds().json();
    assert_eq!(column(&hosts, "host"), json!({"staging": "192.0.2.1"}));
}

#[test]
fn an_empty_or_half_written_state_is_an_error() {
    let whole = std::fs::read_to_string(format!("{FIXTURES}/terraform/clouds.tfstate")).unwrap();
    for (state, problem) in [
        ("", "the state is empty"),
        (&whole[..500], "half-written"),
        (r#"{"version": 4, "resources": []}"#, "holds no hosts"),
        (r#"{"format_version": "1.0"}"#, "holds no hosts"),
        (r#"{"format_version": "1.2", "planned_values": {}}"#, "is a plan"),
        (r#"{"version": 5}"#, "layout"),
        (r#"{"encrypted_data": "AAAA"}"#, "is encrypted"),
    ] {
        read(state).exits(64).says(problem);
    }
    list(&tree(&[]), &["--roster=terraform"]).exits(64).says("there is no Terraform state");
}
