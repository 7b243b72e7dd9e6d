//! The basic helper, the full one, and connections that are closed and opened again.

use super::Site;
use crate::harness::Kind;

impl Site {
    fn helpers(&self) -> String {
        self.host.sh("ls /root/.cache/brine-root | wc -l").trim().to_owned()
    }
}

#[test]
fn a_tree_that_names_more_gets_the_full_helper_at_once_which_then_serves_all() {
    let site = Site::new(Kind::Plain);
    site.tree.write("salt/main.sls", "db: {host.present: [ip: 10.0.0.1]}");
    site.brine(&["web", "state.apply", "main", "test=True"]).succeeds().says("10.0.0.1");
    site.ping().succeeds();
    assert_eq!((site.helpers().as_str(), site.logins()), ("1", 2));
}

#[test]
fn what_the_guess_has_missed_brings_the_full_helper_before_any_change() {
    for (sls, outcome) in [
        ("{{ 'db: {host' }}.present: [ip: 10.0.0.1]}", "grep -q db /etc/hosts"),
        ("/srv/{{ salt['network' ~ '.get_hostname']() }}: file.directory", "test -d /srv/web"),
        (
            "/srv/made: {file.directory: [onlyif: [{fun: {{ 'user' }}.info, name: root}]]}",
            "test -d /srv/made",
        ),
    ] {
        let site = Site::new(Kind::Plain);
        site.tree.write("salt/main.sls", "/srv/first: file.directory");
        site.brine(&["web", "state.apply", "main"]).succeeds();
        assert_eq!(site.helpers(), "1");
        site.tree.write("salt/main.sls", sls);
        let logins = site.logins();
        site.brine(&["web", "state.apply", "main"]).succeeds();
        // The basic helper's, the full one's, and the one that follows a change.
        assert_eq!((site.helpers().as_str(), site.logins() - logins), ("2", 3), "{sls}");
        site.host.sh(outcome);
    }
}

#[test]
fn a_host_that_has_had_its_turn_answers_the_last_of_many() {
    let site = Site::new(Kind::Plain);
    let mine = "priv: key, mine_functions: {network.get_hostname: []}";
    let roster = (0..104).map(|n| site.entry(&format!("n{n:03}"), if n == 102 { mine } else { "priv: key" }));
    site.tree.write("roster", roster.collect::<String>());
    let asks = "salt['mine.get']('n000,n102', 'network.get_hostname', 'list') ~ salt['fleet.hosts']('n102', grains=['fqdns'])";
    site.tree
        .write("salt/main.sls", format!("\"{{{{ {asks} if grains.id == 'n103' else 'a' }}}}\": test.nop"));
    site.brine(&["--max-procs=1", "*", "state.apply", "main", "test=True"])
        .succeeds()
        .says("{'n102': 'web'}")
        .says("fqdns");
    assert!((105..=107).contains(&site.logins()), "{}", site.logins());
}
