//! Pillar that fails, and pillar from web services and Vault.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::process::{Child, Command, Stdio};

use serde_json::json;

use crate::harness::{Outcome, Tree, installed};

/// Serves, on loopback, whatever `answer` makes of each request's lower-case head. Gives its URL.
fn serve(answer: fn(&str) -> (u16, &'static str)) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let head: String = BufReader::new(&stream)
                .lines()
                .map_while(Result::ok)
                .take_while(|line| !line.is_empty())
                .collect();
            let (status, body) = answer(&head.to_lowercase());
            let _ = write!(
                stream,
                "HTTP/1.1 {status} X\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}",
                body.len()
            );
        }
    });
    url
}

fn with_sources(settings: &str) -> Tree {
    Tree::new(&[("minion", &format!("id: web1\n{settings}")), ("pillar/top.sls", "")])
}

#[test]
fn every_faulty_file_is_reported_with_its_line() {
    let tree = Tree::new(&[
        ("pillar/top.sls", "base:\n  '*':\n    - tabs\n    - usres\n    - users\n"),
        ("pillar/tabs.sls", "{% if true %}\na:\n\tb: 1\n{% endif %}\n"),
        ("pillar/users.sls", "a: 1\ninclude:\n  - nothing\n"),
    ]);
    let outcome = tree.brine(&["call", "pillar.items"]).exits(1).says("pillar/tabs.sls:3");
    outcome.says("pillar/top.sls:4").says("did you mean 'users'?").says("pillar/users.sls:3");
    tree.brine(&["call", "state.show_sls", "any", "pillarenv=bsae"]).exits(1).says("did you mean 'base'?");
}

#[test]
fn a_file_included_twice_gets_each_set_of_defaults() {
    let main = "include:\n  - user: {key: ann, defaults: {shell: zsh}}\n  - user: {key: bob, defaults: {shell: sh}}\n";
    let tree = Tree::new(&[
        ("pillar/top.sls", "base: {'*': [main]}"),
        ("pillar/main.sls", main),
        ("pillar/user.sls", "shell: {{ shell }}"),
    ]);
    assert_eq!(tree.value(&["pillar.items"]), json!({"ann": {"shell": "zsh"}, "bob": {"shell": "sh"}}));
}

#[test]
fn a_source_that_fails_fails_the_host() {
    for (source, said) in [
        ("cmd_yaml: 'echo \"key: $((6 * 7))secret\"; exit 3'", "status 3"),
        ("cmd_yaml: echo text", "must be a dictionary"),
        ("cmd_json: echo text", "bad JSON"),
        ("file_tree: {root_dir: /no/such/tree}", "not a directory"),
        ("stack: /no/such.cfg", "does not exist"),
        ("vault: path=secret/app", "VAULT_ADDR"),
        ("cmd_yml: x", "did you mean 'cmd_yaml'?"),
    ] {
        let outcome = with_sources(&format!("ext_pillar:\n  - {source}")).brine(&["call", "pillar.items"]);
        outcome.exits(1).says("minion:2").says(said).never_says("42secret");
    }
}

#[test]
fn a_web_service_is_asked_about_the_host() {
    let url =
        serve(|head| match head.starts_with("get /web1/a%2fb%20c ") && head.contains("basic yw5uonb3") {
            true => (200, r#"{"rack": 7}"#),
            false => (500, "{}"),
        });
    let source = format!("{{url: '{url}/%s/<site>', with_grains: True, username: ann, password: pw}}");
    let tree = with_sources(&format!("grains: {{site: a/b c}}\next_pillar: [http_json: {source}]"));
    assert_eq!(tree.value(&["pillar.items"]), json!({"rack": 7}));
    let tree = with_sources(&format!("ext_pillar:\n  - http_json: {{url: '{url}/x?token=hush'}}"));
    tree.brine(&["call", "pillar.items"]).exits(1).says("status 500").never_says("hush");
}

#[test]
fn a_stand_in_for_vault_gives_pillar_and_settings() {
    let url = serve(|head| match head.split(' ').nth(1).unwrap() {
        _ if !head.contains("x-vault-token: key") => (403, "{}"),
        "/v1/kv/data/web1" => (200, r#"{"data": {"data": {"password": "swordfish"}}}"#),
        path if path.contains("/ui/mounts/") => {
            (200, r#"{"data": {"path": "kv/", "options": {"version": "2"}}}"#)
        }
        _ => (404, "{}"),
    });
    let vault = format!("vault: {{url: '{url}', auth: {{token: sdb://env/KEY}}}}\nenv: {{driver: env}}");
    let tree = with_sources(&format!(
        "{vault}\nv: {{driver: vault}}\ncopy: sdb://v/kv/web1/password\next_pillar: [vault: 'path=kv/{{minion}}']"
    ));
    let call =
        |key, arguments: &[&str]| Outcome::of(tree.command(&[&["call"], arguments].concat()).env("KEY", key));
    call("key", &["pillar.get", "password"]).succeeds().says("swordfish");
    call("key", &["config.get", "copy"]).succeeds().says("swordfish");
    call("key", &["vault.read_secret", "kv/web1", "password"]).succeeds().says("swordfish");
    call("key", &["vault.read", "kv/web1", "--out", "raw"]).says("{'data': {'password': 'swordfish'}}");
    call("key", &["vault.read_secret", "kv/web2", "default=spare"]).succeeds().says("spare");
    call("key", &["vault.read_secret", "kv/web1", "user"]).exits(1).says("with a field 'user'");
    call("wrong", &["test.ping"]).exits(64).says("status 403");
}

/// A real server in development mode, with TLS, on loopback.
struct Vault {
    server: Child,
    folder: Tree,
    url: String,
}

impl Vault {
    fn start() -> Option<Self> {
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let folder = Tree::new(&[]);
        let mut command = Command::new("vault");
        command.args([
            "server",
            "-dev-tls",
            "-dev-root-token-id=root",
            "-dev-no-store-token",
            "-dev-tls-cert-dir",
        ]);
        command.arg(folder.path()).arg(format!("-dev-listen-address={address}"));
        let server = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().ok()?;
        let mut vault = Self { server, folder, url: format!("https://{address}") };
        let mut said = BufReader::new(vault.server.stdout.as_mut().unwrap()).lines().map_while(Result::ok);
        assert!(said.any(|line| line.starts_with("Development mode should NOT")), "Vault did not start");
        Some(vault)
    }

    fn run(&self, line: &str) -> String {
        let mut command = Command::new("vault");
        command.envs([
            ("VAULT_ADDR", self.url.as_str()),
            ("VAULT_TOKEN", "root"),
            ("VAULT_CACERT", "vault-ca.pem"),
        ]);
        Outcome::of(command.current_dir(self.folder.path()).args(line.split(' '))).succeeds().stdout
    }
}

impl Drop for Vault {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}

#[test]
fn a_real_vault_gives_what_the_role_may_read() {
    let Some(vault) = installed(&["vault"]).map(|_| Vault::start().unwrap()) else { return };
    vault.folder.write(
        "policy",
        r#"path "secret/data/roles*" { capabilities = ["read"] } path "old/*" { capabilities = ["read"] }"#,
    );
    for line in [
        "secrets enable -path=old -version=1 kv",
        "kv put old/app legacy=yes",
        "kv put secret/roles/web tls=stale",
        "kv put secret/roles/web tls=fresh",
        "kv put secret/other key=barred",
        "policy write reader policy",
        "auth enable approle",
        "write auth/approle/role/brine token_policies=reader role_id=brine",
    ] {
        vault.run(line);
    }
    let secret_id = vault.run("write -f -field=secret_id auth/approle/role/brine/secret-id");
    let login = |verify: &str| {
        let auth = format!("{{method: approle, role_id: brine, secret_id: {secret_id}}}");
        format!(
            "vault: {{server: {{url: '{}', verify: {verify}}}, auth: {auth}}}\nv: {{driver: vault}}\n",
            vault.url
        )
    };
    let trusted = login(vault.folder.path().join("vault-ca.pem").to_str().unwrap());
    let sources = "ext_pillar:\n  - cmd_yaml: \"echo 'roles: [web, db]'\"\n  - vault: path=old/app\n  \
        - vault: {conf: 'path=secret/roles/{pillar[roles]}', nesting_key: secrets}";
    let tree = with_sources(&format!("{trusted}{sources}"));
    let expected = json!({"roles": ["web", "db"], "legacy": "yes", "secrets": {"tls": "fresh"}});
    assert_eq!(tree.value(&["pillar.items"]), expected);
    assert_eq!(tree.value(&["sdb.get", "sdb://v/secret/roles/web/tls"]), "fresh");
    assert_eq!(tree.value(&["sdb.get", "sdb://v/secret/roles/web"]), json!({"tls": "fresh"}));
    let refused = |settings: String| with_sources(&settings).brine(&["call", "pillar.items"]).exits(1);
    refused(format!("{trusted}ext_pillar: [vault: path=secret/other]")).says("status 403");
    refused(format!("{trusted}ext_pillar: [vault: path=old/none]")).says("no secret at old/none");
    refused(format!("{}{sources}", login("True"))).says("certificate");
}
