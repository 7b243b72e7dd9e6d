//! States for servers, and functions as states: what the contract files cannot show.

use std::process::Command;

use serde_json::{Value, json};

use crate::harness::{Host, Kind, Outcome, Tree, installed};

fn host_with(files: &[(&str, &str)], options: &[&str]) -> Host {
    Host::with_options(&Tree::new(files), Kind::Plain, options)
}

#[test]
fn module_run_fails_with_its_function_and_refuses_what_it_cannot_do() {
    let host = host_with(
        &[
            ("salt/failing.sls", "a: {module.run: [cmd.run: ['false']]}"),
            ("salt/returner.sls", "test.ping: {module.run: [returner: redis]}"),
            ("salt/misspelt.sls", "test.pign: module.run"),
            ("salt/runas.sls", "test.ping: {module.run: [runas: nobody]}"),
            ("salt/user.sls", "cmd.run: {module.run: [cmd: id -un, cwd: /, runas: nobody]}"),
            ("salt/stray.sls", "test.ping: {module.run: [colour: red]}"),
        ],
        &[],
    );
    let apply = |name| host.call(&["state.apply", name]);
    apply("failing").exits(1).says("cmd.run failed");
    apply("returner").exits(1).says("does not support the argument `returner`");
    apply("misspelt").exits(1).says("did you mean 'test.ping'?");
    apply("runas").exits(1).says("cannot run as another user");
    apply("user").succeeds().says("nobody");
    apply("stray").succeeds().says("`colour` is ignored");
}

#[test]
fn a_web_request_is_repeated_until_its_answer_is_right_and_a_dry_run_sends_none() {
    // The third request is the first to succeed.
    let server = "
from http.server import BaseHTTPRequestHandler, HTTPServer
class Warming(BaseHTTPRequestHandler):
    asked = 0
    def do_GET(self) -> None:
        Warming.asked += 1
        self.send_response(200 if Warming.asked > 2 else 503)
        self.end_headers()
        self.wfile.write(b'all is well (v1.2)')
server = HTTPServer(('127.0.0.1', 8000), Warming)
open('/srv/listening', 'w').close()
server.serve_forever()";
    let host = host_with(&[("server.py", server)], &[]);
    host.sh("python3 /srv/server.py >/srv/log 2>&1 & until [ -e /srv/listening ]; do sleep 0.1; done");
    let ask =
        |state, more: &[&str]| host.call(&[&["state.single", state, "http://127.0.0.1:8000"], more].concat());

    ask("http.query", &["status=200", "test=True"]).succeeds().says("would be made");
    assert_eq!(host.sh("cat /srv/log"), "");
    ask("http.query", &["status=200"]).exits(1).says("the status is 503, not 200");
    ask("http.wait_for_successful_query", &["status=[200, 204]", "request_interval=0"]).succeeds();
    ask("http.query", &["match=(v1.2)"]).succeeds();
    ask("http.query", &[r"match=v\d\.3", "match_type=pcre", "status=200"]).exits(1).says("does not match");
    ask("http.query", &["match=well", "status=20"]).exits(1).says("not 20");
    ask("http.query", &[]).exits(1).says("give `match` or `status`");
    ask("http.wait_for_successful_query", &["status=404", "wait_for=0"]).exits(1).says("after 0 seconds");
}

#[test]
fn a_dry_run_on_a_bare_host_is_pending_where_a_real_run_fails_with_a_next_step() {
    let states = "
app: {rabbitmq_user.present: [password: x]}
shop: {mysql_database.present: []}
owner: {postgres_user.present: [db_port: 5599]}
ssl: apache_module.enabled
ann: {webutil.user_exists: [password: x, htpasswd_file: /srv/users]}
web: {helm.release_present: [chart: local/web]}
/srv/copy: {rsync.synchronized: [source: /srv/missing/]}
";
    let after_a_command = format!("install: cmd.run{states}");
    let host = host_with(&[("salt/alone.sls", states), ("salt/later.sls", &after_a_command)], &[]);
    host.sh(
        "for name in rabbitmqctl mysql mariadb a2enmod htpasswd helm; do rm -f $(command -v $name); done",
    );
    let results = |name| {
        let states = host.call(&["state.apply", name, "test=True", "--out", "json"]).json();
        Vec::from_iter(states["local"].as_object().unwrap().values().map(|state| state["result"].as_bool()))
    };
    assert_eq!(results("later"), [None; 8]);
    assert_eq!(results("alone"), [Some(false); 7]);
    host.call(&["state.apply", "alone"]).exits(1).says("install RabbitMQ").says("set `prepare: True`");
}

/// The value of a function that succeeds.
#[track_caller]
fn value(host: &Host, words: &[&str]) -> Value {
    host.call(&[words, &["--out", "json"]].concat()).succeeds().json()["local"].take()
}

/// The changes of a state that succeeds.
#[track_caller]
fn changes(host: &Host, words: &[&str]) -> Value {
    let states = value(host, &[&["state.single"], words].concat());
    states.as_object().unwrap().values().next().unwrap()["changes"].clone()
}

#[test]
fn a_rabbitmq_policy_names_the_field_that_differs_and_many_states_share_one_listing() {
    let definitions = json!({
        "vhosts": [{"name": "/"}],
        "users": [{"name": "guest", "tags": "administrator", "hashing_algorithm": "rabbit_password_hashing_sha256",
            "password_hash": "6lik158SrhLI7NqE372zYYAE8H+Cn/85W/Ix4RerUEjgH2nE"}],
        "policies": [{"vhost": "/", "name": "ha", "pattern": "^a\\.", "apply-to": "all", "priority": 0,
            "definition": {"a": 1, "b": 2}}],
    });
    let main = r#"
/: rabbitmq_vhost.present
guest: {rabbitmq_user.present: [password: guest, tags: administrator]}
ha: {rabbitmq_policy.present: [pattern: '^a\.', definition: '{ "b":2, "a":1 }', priority: "0", apply_to: all]}"#;
    let host = host_with(&[("definitions", &definitions.to_string()), ("salt/main.sls", main)], &[]);
    // It accepts every change and makes none.
    host.sh(r#"printf '#!/bin/sh\necho "$*" >>/srv/calls; cat /srv/definitions' | install /dev/stdin /usr/local/bin/rabbitmqctl"#);
    host.call(&["state.apply", "main"]).succeeds().never_says("changed=");
    assert_eq!(host.sh("cat /srv/calls").lines().count(), 1);

    let policy = ["rabbitmq_policy.present", "ha", r"pattern=^a\.", "definition={a: 1, b: 2}", "priority=5"];
    let foreseen = changes(&host, &[&policy[..], &["test=True"]].concat());
    assert_eq!(foreseen, json!({"old": {"priority": 0}, "new": {"priority": 5}}));
    host.call(&[&["state.single"], &policy[..]].concat()).exits(1).says("but it still differs");
    host.call(&[&["state.single"], &policy[..], &["vhost=other"]].concat())
        .exits(1)
        .says("no virtual host other");

    host.call(&["rabbitmq.change_password", "guest", "hush-hush"]).succeeds();
    host.call(&["state.single", "rabbitmq_upstream.present", "up", "uri=amqp://u:hush-hush@h"])
        .says("amqp://u:***@h")
        .never_says("hush-hush");
    assert!(!host.sh("cat /srv/calls").contains("hush"));
    assert_eq!(value(&host, &["rabbitmq.list_users"]), json!({"guest": ["administrator"]}));
    assert_eq!(value(&host, &["rabbitmq.list_policies"])["/"]["ha"]["definition"], r#"{"a":1,"b":2}"#);
    assert_eq!(value(&host, &["rabbitmq.check_password", "guest", "wrong"]), false);
}

#[test]
fn postgres_passwords_are_compared_in_either_form_and_privileges_by_meaning() {
    let host = host_with(&[], &[]);
    host.sh(r#"install -d -o postgres /srv/db /run/postgresql; cd /; bin=$(ls -d /usr/lib/postgresql/*/bin | tail -1)
        echo "postgres.bins_dir: $bin" >/srv/minion
        runuser -u postgres -- $bin/initdb --no-sync -E UTF8 /srv/db >/dev/null
        runuser -u postgres -- $bin/pg_ctl -D /srv/db -o '-c fsync=off -c log_statement=all' -l /srv/db/log start >/dev/null
        runuser -u postgres -- $bin/psql -q -c "CREATE ROLE scram PASSWORD 'пароль'; SET password_encryption = md5;
            CREATE ROLE old PASSWORD 'md5 is old'; CREATE TABLE a (); CREATE VIEW \"B\" AS SELECT 1;
            CREATE FUNCTION f(int) RETURNS int LANGUAGE sql AS 'SELECT 1'""#);
    let user = |more: &[&str]| changes(&host, &[&["postgres_user.present"], more].concat());
    assert_eq!(user(&["scram", "password=пароль"]), json!({}));
    assert_eq!(user(&["old", "password=md5 is old", "encrypted=True"]), json!({}));
    assert_eq!(
        user(&["old", "password=md5 is old", "encrypted=scram-sha-256"]),
        json!({"old": {"password": true}})
    );
    assert_eq!(
        user(&["old", "default_password=other", "login=True"]),
        json!({"old": {"login": {"old": false, "new": true}}})
    );
    assert_eq!(value(&host, &["postgres.user_create", "new", "rolepassword=hush-hush", "groups=old"]), true);
    assert_eq!(value(&host, &["postgres.user_create", "new"]), false);
    assert_eq!(value(&host, &["postgres.role_get", "new"])["groups"], json!(["old"]));
    assert!(!host.sh("cat /srv/db/log").contains("hush"));

    for (object, kind, privileges) in
        [("ALL", "table", "select,insert"), ("f(integer)", "function", "ALL"), ("scram", "group", "")]
    {
        let ask = |function| value(&host, &[function, "new", object, kind, privileges]);
        let answers =
            ["has_privileges", "privileges_grant", "has_privileges"].map(|it| format!("postgres.{it}"));
        assert_eq!([ask(&answers[0]), ask(&answers[1]), ask(&answers[2])], [false, true, true], "{kind}");
    }
    assert_eq!(
        value(&host, &["postgres.privileges_list", "B", "table"])["new"],
        json!({"SELECT": false, "INSERT": false})
    );
    host.call(&["postgres.privileges_grant", "new", "a", "table", "select; drop table a"])
        .exits(1)
        .says("has no privilege");
    host.call(&["postgres.privileges_grant", "new", "gone", "table", "select"])
        .exits(1)
        .says("no PostgreSQL table gone");

    assert_eq!(changes(&host, &["postgres_schema.absent", "s", "dbname=gone"]), json!({}));
    host.call(&["state.single", "postgres_database.present", "postgres", "encoding=LATIN1"])
        .exits(1)
        .says("is UTF8");
    host.call(&["state.single", "postgres_user.absent", "new"]).exits(1).says("cannot be dropped");
    assert_eq!(value(&host, &["postgres.schema_list", "postgres"])["pg_catalog"]["owner"], "postgres");
}

#[test]
fn mysql_takes_a_new_root_password_and_files_from_any_editor() {
    let script = "\u{feff}CREATE TABLE t (\r\n  s TEXT\r\n);\r\nINSERT INTO t VALUES ('чай'), (NULL)\r\n";
    let host = host_with(&[("salt/windows.sql", script)], &["--packages=mariadb-server"]);
    host.sh(r#"install -d -o mysql /run/mysqld
        mariadbd --user=mysql --innodb-buffer-pool-size=16M >/run/mariadb.log 2>&1 &
        timeout 300 sh -c 'until mariadb -e "" 2>/dev/null; do sleep 0.2; done'"#);
    assert_eq!(value(&host, &["mysql.db_create", "shop"]), true);
    assert_eq!(value(&host, &["mysql.file_query", "shop", "salt://windows.sql"])["rows affected"], 2);
    assert_eq!(
        value(&host, &["mysql.query", "shop", "SELECT * FROM t;"])["results"],
        json!([["чай"], [null]])
    );
    assert_eq!(value(&host, &["mysql.db_tables", "shop"]), json!(["t"]));
    host.call(&["mysql.query", "shop", r"\! touch /srv/escaped"]).exits(1);
    host.sh("test ! -e /srv/escaped");
    host.call(&["mysql.query", "shop", "CREATE USER a IDENTIFIED 'hush-hush'"])
        .exits(1)
        .says("1064")
        .never_says("hush");
    host.call(&["mysql.grant_add", "select; drop user root", "shop.*", "root"])
        .exits(1)
        .says("is not a privilege");
    host.call(&["mysql.grant_add", "select", "shop.*", "nobody"])
        .exits(1)
        .says("no MySQL user nobody@localhost");
    host.call(&["state.single", "mysql_user.present", "open"]).exits(1).says("would need no password");
    assert_eq!(value(&host, &["mysql.grant_exists", "select", "*.*", "root"]), true);

    let once = [
        "mysql_query.run",
        "q",
        "database=shop",
        "query=SELECT 1 AS n",
        "output=grain",
        "grain=g",
        "key=k",
        "overwrite=False",
    ];
    assert_ne!(changes(&host, &once), json!({}));
    assert_eq!(changes(&host, &once), json!({}));
    assert_eq!(value(&host, &["grains.get", "g:k:results"]), json!([{"n": "1"}]));

    let root = ["mysql_user.present", "root", r#"password=a"b\c#d"#];
    assert_eq!(changes(&host, &root), json!({"root": {"password": true}}));
    assert_eq!(changes(&host, &root), json!({}));
    host.sh(r"printf '[client]\npassword=stale\n' >/root/.my.cnf");
    host.call(&["mysql.db_list"]).exits(1);
    host.call(&["mysql.db_list", r#"connection_pass=a"b\c#d"#]).succeeds().says("shop");
}

#[test]
fn apache_and_rsync_answer_questions_and_refuse_what_would_add_a_line() {
    let host = host_with(&[], &["--packages=apache2,rsync"]);
    assert!(value(&host, &["apache.version"]).as_str().unwrap().starts_with("Apache/2"));
    assert_eq!(value(&host, &["apache.a2enmod", "headers"])["Status"], "Mod headers enabled");
    host.call(&["apache.modules"]).succeeds().says("headers_module");
    host.sh("cd /etc/apache2/sites-enabled; echo '<VirtualHost *:80>\nServerName b\n</VirtualHost>' >b.conf");
    assert_eq!(value(&host, &["apache.vhosts"])["*:80"]["b"]["port"], "80");
    host.call(&["apache.signal", "configtest"]).succeeds().says("Syntax OK");
    host.call(&["apache.a2enmod", "heders"]).exits(1).says("mods-available/heders.load");

    host.call(&["webutil.useradd", "/srv/users", "ann", "secret"]).succeeds();
    assert_eq!(value(&host, &["webutil.verify", "/srv/users", "ann", "secret"]), true);
    assert_eq!(value(&host, &["webutil.verify", "/srv/users", "ann", "other"]), false);
    host.call(&["webutil.useradd", "/srv/users", "a:b", "secret"]).exits(1).says("cannot be a user");

    host.sh("mkdir /srv/a /srv/b; touch /srv/a/new /srv/b/old; touch -r /srv/a /srv/b");
    let sync = ["rsync.synchronized", "/srv/b", "source=/srv/a/", "delete=True"];
    host.sh("mkdir -p /srv/salt; echo '/srv/b: {rsync.synchronized: [source: /srv/a/, delete: True, dryrun: True]}' >/srv/salt/dry.sls");
    host.call(&["state.apply", "dry"]).succeeds();
    assert_eq!(changes(&host, &sync), json!({"copied": "new", "deleted": "old"}));
    host.call(&["rsync.rsync", "/srv/missing", "/srv/b"]).exits(1);
}

#[test]
fn the_real_helm_gets_its_repositories_and_keeps_secret_values() {
    let Some(helm) = installed(&["helm"]) else { return };
    let found = Outcome::of(Command::new("which").arg(helm)).stdout;
    let main = "
managed: {helm.repo_managed: [present: [{name: local, url: 'http://127.0.0.1:8000'}], absent: [never], repo_update: True]}
updated: helm.repo_updated";
    let chart = [
        ("chart/Chart.yaml", "name: shop\nversion: 1.0.0"),
        ("chart/templates/a.yaml", "all: {{ toJson .Values }}"),
    ];
    let host = host_with(&[&chart[..], &[("salt/main.sls", main)]].concat(), &["--share", found.trim()]);
    host.sh(&format!("ln -sf {} /usr/bin/helm 2>/dev/null || true", found.trim()));
    host.sh("cd /srv; mkdir charts; helm package chart -d charts; helm repo index charts
        python3 -um http.server -b 127.0.0.1 -d charts >log 2>&1 &
        until grep -q Serving log; do sleep 0.1; done");
    host.call(&["state.apply", "main", "test=True"]).succeeds().says("would be given local");
    host.call(&["state.apply", "main"]).succeeds().says("changed=1");
    host.call(&["state.apply", "main"]).succeeds().never_says("changed=");
    assert_eq!(value(&host, &["helm.search_repo", "shop"])[0]["name"], "local/shop");

    let set = r"a.b=x\,y,n=5,z=007,t=TRUE,l={p,q},i[0].k=v=w,e\.f=g,empty=";
    let rendered = value(&host, &["helm.template", "r", "local/shop", &format!("set={set}")]);
    assert_eq!(rendered, host.sh(&format!("helm template r local/shop --set '{set}'")).trim_end());

    host.sh("rm /srv/charts/index.yaml");
    host.call(&["state.single", "helm.repo_updated", "all"]).exits(1);
}
