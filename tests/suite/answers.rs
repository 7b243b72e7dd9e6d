//! One question to many hosts: `--out grouped`, `table` and `csv`, Salt's other forms, and `--subset`.

use crate::harness::{Fleet, Kind, Tree};

/// Four ids for one host, two of each role.
fn four(fleet: &Fleet) -> Tree {
    let entry = |(id, role)| {
        let settings =
            format!("user: root, grains: {{role: '{role}'}}, priv: {}", fleet.hosts[0].key().display());
        fleet.hosts[0].roster_entry(&settings).replacen("host1", id, 1)
    };
    let roles = [("web10", "web"), ("web9", "web"), ("db1", "=1+1"), ("db2", "=1+1")];
    Tree::new(&[("roster", &String::from_iter(roles.map(entry)))])
}

#[test]
fn each_form_has_every_host_in_natural_order() {
    let fleet = Fleet::new(1, Kind::Plain);
    let tree = four(&fleet);
    let roles = |form| tree.brine(&["--out", form, "--static", "*", "grains.get", "role"]).succeeds().stdout;
    let rule = "---------------";
    assert_eq!(
        roles("grouped"),
        format!("{rule}\ndb1, db2 (2)\n{rule}\n=1+1\n{rule}\nweb9, web10 (2)\n{rule}\nweb\n")
    );
    assert_eq!(roles("csv"), "host,outcome,value\ndb1,ok,'=1+1\ndb2,ok,'=1+1\nweb9,ok,web\nweb10,ok,web\n");
    assert_eq!(
        roles("table"),
        "host   outcome  value\ndb1    ok       =1+1\ndb2    ok       =1+1\nweb9   ok       web\nweb10  ok       web\n"
    );
    assert_eq!(roles("pprint"), "{'db1': '=1+1', 'db2': '=1+1', 'web10': 'web', 'web9': 'web'}\n");
}

#[test]
fn a_subset_has_so_many_of_the_targets_hosts() {
    let fleet = Fleet::new(1, Kind::Plain);
    let tree = four(&fleet);
    for (count, expected) in [("1", 1), ("5", 2)] {
        let ran = tree.brine(&["--subset", count, "--out=json", "--static", "web*", "test.ping"]).succeeds();
        let ids = Vec::from_iter(ran.json().as_object().unwrap().keys().cloned());
        assert!(ids.len() == expected && ids.iter().all(|id| id.starts_with("web")), "{ran}");
    }
}
