//! The files that define repositories, and their keys.

use serde_json::json;

use super::{apply, comment_has, expect, start};

const STANZA: &str = "# The system's own.
Types: deb deb-src
URIs: http://mirror.invalid/debian
Suites: stable stable-updates
Components: main contrib
X-Note: kept
Signed-By: /usr/share/keyrings/system.gpg
";

#[test]
fn a_source_is_changed_where_it_is_and_nothing_else_is() {
    let tree = "
{% macro repo(line, more='') %}'{{ line }}': {pkgrepo.managed: [refresh: False, {{ more }}]}{% endmacro %}
{{ repo('deb http://mirror.invalid/debian/ stable contrib') }}
{{ repo('deb-src http://mirror.invalid/debian stable-updates main contrib', 'disabled: True') }}
{{ repo('deb [ arch=i386,amd64 ] http://a.invalid x two one') }}
{{ repo('deb http://b.invalid x main', 'architectures: amd64, comments: [на пробу]') }}
{{ repo('deb http://c.invalid new main', 'file: /etc/apt/sources.list.d/c.list, clean_file: True') }}
{{ repo('deb http://d.invalid x main', 'file: /etc/apt/sources.list.d/d.sources, trusted: True') }}
{{ repo('deb http://e.invalid x') }}
{{ repo('ppa', 'ppa: owner/name') }}
deb http://f.invalid x main: pkgrepo.absent
";
    let list = "\u{feff}# mine\r\ndeb [arch=amd64,i386] http://a.invalid/ x one two\r\n#deb http://b.invalid x main\r\n\
        deb http://d.invalid x main\r\ndeb http://f.invalid x main more\r\n";
    let host = start("", &[("salt/main.sls", tree), ("system.sources", STANZA), ("sources.list", list)]);
    host.sh(
        "cd /etc/apt; rm -f sources.list.d/*; cp /srv/sources.list .; cp /srv/system.sources sources.list.d
        echo deb http://c.invalid old main >sources.list.d/c.list",
    );

    let states = apply(&host, &["main"]);
    expect(&states, "=+=+++!!+");
    assert_eq!(states[3]["changes"]["disabled"], json!({"old": true, "new": false}));
    comment_has(&states[6], "apt would not accept");
    comment_has(&states[7], "only for Ubuntu");
    expect(&apply(&host, &["main"]), "======!!=");
    assert_eq!(
        host.sh("cd /etc/apt; cat sources.list sources.list.d/c.list sources.list.d/d.sources"),
        "# mine\ndeb [arch=amd64,i386] http://a.invalid/ x one two\n\
        deb [arch=amd64] http://b.invalid x main # на пробу\ndeb http://f.invalid x more\n\
        deb http://c.invalid new main\n\
        Types: deb\nURIs: http://d.invalid\nSuites: x\nComponents: main\nTrusted: yes\n"
    );
    let indexes = host.sh("apt-get indextargets --no-release-info --format '$(SITE) $(TARGET_OF) $(RELEASE)' | grep mirror | sort -u | cut -d' ' -f2-");
    assert_eq!(indexes, "deb stable\ndeb stable-updates\ndeb-src stable\n");
    assert_eq!(host.sh("grep -c -e X-Note -e system.gpg /etc/apt/sources.list.d/system.sources"), "6\n");
}

#[test]
fn keys_come_from_a_text_an_address_or_a_key_server() {
    let tree = "
{% set id = salt['file.read']('/srv/id') | trim %}
text:
  pkgrepo.managed:
    - name: deb [signed-by=/etc/apt/keyrings/text.asc] file:/srv/repo ./
    - key_text: {{ salt['file.read']('/srv/www/key.asc') | json }}
{% for name, more in [
  ('address', 'key_url: \"http://127.0.0.1:11371/key.gpg\", signedby: /etc/apt/keyrings/address.gpg'),
  ('page', 'key_url: \"http://127.0.0.1:11371/\"'),
  ('wrong', 'keyid: ABCDEF0123456789, keyserver: 127.0.0.1'),
  ('server', 'keyid: \"' ~ id[-16:] | lower ~ '\", keyserver: 127.0.0.1'),
] %}
deb http://{{ name }}.invalid x main: {pkgrepo.managed: [refresh: False, {{ more }}]}
{% endfor %}
";
    let host = start("", &[("salt/main.sls", tree)]);
    host.sh("make-repository debian tst-a=1.0; mkdir -p /srv/www/pks; cd /srv/www
        gpg --batch --passphrase '' --quick-generate-key tests@example.com ed25519 2>&1
        gpg --clearsign --output /srv/repo/InRelease /srv/repo/Release
        gpg --export >key.gpg; gpg --armor --export | sed 's/$/\r/' | tee key.asc >pks/lookup
        gpg --list-keys --with-colons | awk -F: '/^fpr/ {print $10}' >/srv/id
        busybox httpd -p 127.0.0.1:11371; echo '<html>' >index.html");
    let id = host.sh("cat /srv/id");

    let states = apply(&host, &["main"]);
    expect(&states, "++!!+");
    comment_has(&states[2], "not an OpenPGP public key");
    comment_has(&states[3], "another key");
    host.sh("cd /etc/apt; cmp /srv/www/key.gpg keyrings/address.gpg; cmp /srv/www/key.gpg trusted.gpg.d/brine-*
        gpg --dearmor <keyrings/text.asc | cmp /srv/www/key.gpg; test -z \"$(grep -e page -e wrong sources.list)\"");
    let keys = host.call(&["--out", "json", "pkg.get_repo_keys"]).json();
    assert_eq!(keys["local"][&id[24..40]]["fingerprint"], id.trim());

    host.sh("rm /srv/www/key.gpg /srv/www/pks/lookup");
    expect(&apply(&host, &["main"]), "==!!=");
    let key = format!("keyid='{}'", id.trim());
    host.call(&["state.single", "pkgrepo.absent", "deb http://server.invalid x main", &key])
        .succeeds()
        .says("keyid");
    host.sh("test -z \"$(find /etc/apt/trusted.gpg.d -name 'brine-*')\"");
}

#[test]
fn a_repo_file_keeps_what_the_tree_does_not_mention() {
    let file = "# Theirs.\n[one]\nname=One\nmirrorlist=http://m.invalid/?a=b\ngpgcheck = yes\ngpgkey=file:///a\n  file:///b\n\n\
        [two]\nbaseurl=http://two.invalid\npassword=old-secret\n\n# About three.\n[three]\nbaseurl=http://three.invalid\n";
    let tree = r#"
same: {pkgrepo.managed: [name: one, gpgcheck: 1, gpgkey: 'file:///a file:///b', key_url: for-apt]}
two: {pkgrepo.managed: [password: new-secret]}
one: {pkgrepo.managed: [baseurl: 'http://one.invalid', enabled: False, comments: [Ours.]]}
gone: {pkgrepo.absent: [name: two]}
broken: {pkgrepo.managed: [baseurl: 'http://b.invalid', humanname: "a\ngpgcheck=0"]}
lost: {pkgrepo.managed: [gpgcheck: 1]}
../up: {pkgrepo.managed: [baseurl: 'http://b.invalid']}
"#;
    let host = start("", &[("salt/main.sls", tree), ("all.repo", file)]);
    host.sh(
        "echo ID_LIKE='\"rhel fedora\"' >/etc/os-release; install -D /srv/all.repo /etc/yum.repos.d/all.repo",
    );
    let states = apply(&host, &["main"]);
    expect(&states, "=+++!!!");
    assert!(!states[1].to_string().contains("secret"));
    assert_eq!(
        host.sh("cat /etc/yum.repos.d/*"),
        "# Theirs.\n[one]\nname=One\ngpgcheck = yes\ngpgkey=file:///a\n  file:///b\nenabled=0\n\
        baseurl=http://one.invalid\n# Ours.\n\n# About three.\n[three]\nbaseurl=http://three.invalid\n"
    );
}

#[test]
fn a_debconf_password_is_never_shown_and_adds_no_line() {
    let tree = r#"
secret: {debconf.set: [data: {tst/secret: {type: password, value: hunter22}}]}
lines: {debconf.set: [data: {tst/text: {type: string, value: "a\ntst tst/other string b"}}]}
"#;
    let host = start("", &[("salt/main.sls", tree)]);
    for (words, marks) in [(&["main", "test=True"][..], "?!"), (&["main"], "+!")] {
        let states = apply(&host, words);
        expect(&states, marks);
        assert_eq!(states[0]["changes"], json!({"tst/secret": "(password hidden)"}));
    }
}
