//! Small families, and functions that no state shares.

use serde_json::{Value, json};

use crate::harness::{Fleet, Host, Kind, Tree};

fn value(host: &Host, words: &[&str]) -> Value {
    host.call(&[&["--out=json"], words].concat()).succeeds().json()["local"].take()
}

#[test]
fn a_disk_is_partitioned_and_keeps_its_partitions_unless_forced() {
    let host = Host::with_options(&Tree::new(&[]), Kind::Plain, &["--packages=parted"]);
    host.sh("truncate --size 64M /srv/disk");
    value(&host, &["partition.mklabel", "/srv/disk", "gpt"]);
    value(&host, &["partition.mkpart", "/srv/disk", "primary", "ext4", "1MiB", "33MiB"]);
    value(&host, &["partition.set", "/srv/disk", "1", "lvm", "on"]);
    let first = &value(&host, &["partition.list", "/srv/disk", "MiB"])["partitions"]["1"];
    assert_eq!([&first["size"], &first["flags"]], ["32.0MiB", "lvm"]);
    assert_eq!(value(&host, &["partition.align_check", "/srv/disk", "optimal", "1"]), json!(["1 aligned"]));
    host.call(&["partition.mklabel", "/srv/disk", "msdos"]).exits(1).says("force=True");
    host.call(&["partition.mkpart", "/srv/disk", "primary", "ext4", "40MiB", "50MiB rm 1"]).exits(1);
    host.call(&["partition.rm", "/srv/disk", "7"]).exits(1);
    host.sh("partx --show /srv/disk | grep 32M");
}

#[test]
fn no_job_is_scheduled_and_one_of_a_minions_is_not_called_absent() {
    let host = Host::with_tree(&Tree::new(&[]), Kind::Plain);
    host.call(&["state.single", "schedule.present", "nightly", "function=test.ping"])
        .exits(1)
        .says("cron.present");
    host.call(&["state.single", "schedule.absent", "nightly"]).succeeds();
    host.sh("mkdir -p /etc/salt/minion.d; echo 'schedule: {nightly: {hours: 24}}' >/etc/salt/minion.d/_schedule.conf");
    host.call(&["state.single", "schedule.absent", "nightly"]).exits(1).says("runs the job nightly");
    assert_eq!(value(&host, &["schedule.list"]), json!({"nightly": {"hours": 24}}));
}

#[test]
fn a_job_is_queued_on_a_change_and_no_slip_empties_the_queue() {
    let states = "
change: test.succeed_with_changes
echo reacted: {at.watch: [timespec: now + 1 day, watch: [change]]}
echo idle: {at.watch: [timespec: now + 1 day]}
";
    let host = Host::with_options(&Tree::new(&[("salt/main.sls", states)]), Kind::Plain, &["--packages=at"]);
    host.call(&["state.apply", "main"]).succeeds();
    host.call(&["state.single", "at.absent", "jobs", "tag=None"]).exits(1).says("which jobs");
    assert_eq!(host.sh("atq | cut -f1 | xargs at -c | grep '^echo '"), "echo reacted\n");
}

#[test]
fn npm_judges_a_range() {
    let host = Host::with_tree(&Tree::new(&[]), Kind::Plain);
    host.sh(r#"mkdir -p /srv/app/node_modules/left; echo '{"name": "left", "version": "1.2.3"}' >/srv/app/node_modules/left/package.json
        echo '{"dependencies": {"left": "*"}}' >/srv/app/package.json"#);
    let check = |wanted| host.call(&["state.single", "npm.installed", wanted, "dir=/srv/app", "test=True"]);
    check("left@^1.1").says("needs no change");
    check("left@^2").says("would be installed");
}

#[test]
fn a_changed_source_fails_its_signature() {
    let host = Host::with_tree(&Tree::new(&[]), Kind::Plain);
    host.sh("cd /srv; echo one >payload; openssl genpkey -algorithm ed25519 -out key; openssl pkey -in key -pubout -out pub
        openssl pkeyutl -sign -rawin -inkey key -in payload -out sig; echo two >payload");
    let signed =
        ["source=/srv/payload", "signature=/srv/sig", "sig_backend=asymmetric", "signed_by_any=/srv/pub"];
    host.call(&[&["state.single", "file.managed", "/srv/copy"], &signed[..]].concat())
        .exits(1)
        .says("not be verified");
    host.sh("test ! -e /srv/copy");
}

#[test]
fn data_outlasts_a_run() {
    let host = Host::with_tree(&Tree::new(&[]), Kind::Plain);
    value(&host, &["data.update", "port", "80"]);
    assert_eq!(value(&host, &["data.cas", "port", "443", "81"]), false);
    assert_eq!(value(&host, &["data.pop", "port"]), 80);
    assert_eq!(value(&host, &["data.items"]), json!({}));
}

#[test]
fn accounts_change_one_field_at_a_time() {
    let host = Host::with_tree(&Tree::new(&[]), Kind::Plain);
    host.sh("useradd --password secret ann");
    for words in
        [["user.chuid", "ann", "4321"], ["group.chgid", "ann", "4322"], ["user.chfullname", "ann", "Анна"]]
    {
        assert_eq!(value(&host, &words), true);
    }
    assert_eq!(value(&host, &["shadow.lock_password", "ann"]), true);
    assert_eq!(value(&host, &["shadow.set_maxdays", "ann", "9"]), true);
    let shown = host.sh("getent passwd ann | cut -d: -f3-5; getent shadow ann | cut -d: -f2,5");
    assert_eq!(shown, "4321:4322:Анна\n!secret:9\n");
}

#[test]
fn a_whitelist_narrows_a_highstate_and_an_empty_one_applies_nothing() {
    let tree = Tree::new(&[
        ("salt/top.sls", "base: {'*': [one, two]}"),
        ("salt/one.sls", "first: test.nop"),
        ("salt/two.sls", "second: test.nop"),
    ]);
    let apply = |whitelist| tree.brine(&["call", "state.highstate", whitelist, "test=True"]);
    apply("whitelist=two,three").succeeds().says("second").never_says("first");
    apply("whitelist=three").exits(1).says("nothing that `whitelist` names");
    apply("whitelist=").exits(64).says("is empty");
}

#[test]
fn a_key_of_gits_takes_several_values() {
    let host = Host::with_tree(&Tree::new(&[]), Kind::Plain);
    value(&host, &["git.config_set", "safe.directory", "multivar=[/a, /b]", "global=True"]);
    let found = value(&host, &["git.config_get_regexp", "^safe", "value_regex=b$", "global=True"]);
    assert_eq!(found, json!({"safe.directory": ["/b"]}));
}

#[test]
fn a_deleted_value_leaves_the_mine_for_the_run() {
    let ask = "{{ salt['mine.get']('*', 'test.ping') | length }}";
    let tree = Tree::new(&[
        ("minion", "mine_functions: {test.ping: []}"),
        ("salt/gone.sls", &format!("{{% do salt['mine.delete']('test.ping') %}}\nleft {ask}: test.nop")),
        ("salt/kept.sls", &format!("left {ask}: test.nop")),
    ]);
    tree.brine(&["call", "state.show_sls", "kept"]).says("left 1");
    tree.brine(&["call", "state.show_sls", "gone"]).says("left 0");
}

#[test]
fn one_good_key_of_several_is_enough_and_openssl_agrees_on_ed448() {
    let host = Host::with_tree(&Tree::new(&[]), Kind::Plain);
    let single = |words: &[&str]| host.call(&[&["state.single"], words].concat());
    single(&["x509.private_key_managed", "/srv/key", "algo=ed448", "--verify"]).succeeds();
    single(&["x509.certificate_managed", "/srv/cert", "signing_private_key=/srv/key", "CN=ca", "--verify"])
        .succeeds();
    host.sh("cd /srv; openssl verify -check_ss_sig -CAfile cert cert; openssl x509 -in cert -text | grep ED448
        echo one >payload; openssl pkey -in key -pubout -out pub; openssl pkeyutl -sign -rawin -inkey key -in payload -out sig");
    let copy = |keys| {
        single(&[
            "file.managed",
            "/srv/copy",
            "source=/srv/payload",
            "signature=/srv/sig",
            "sig_backend=asymmetric",
            keys,
        ])
    };
    copy("signed_by_all=[/srv/lost, /srv/pub]").exits(1);
    copy("signed_by_any=[/srv/lost]").exits(1);
    host.sh("test ! -e /srv/copy");
    copy("signed_by_any=[/srv/lost, /srv/pub]").succeeds();
}

#[test]
fn a_patch_that_does_not_fit_leaves_only_its_rejects() {
    let host = Host::with_tree(&Tree::new(&[]), Kind::Plain);
    host.sh(r"mkdir /srv/app; cd /srv/app; echo old >fits; echo other >misfit; echo old >doomed
        printf -- '--- a/%s\n+++ b/%s\n@@ -1 +1 @@\n-old\n+new\n' fits fits misfit misfit >/srv/fix
        printf -- '--- a/doomed\n+++ /dev/null\n@@ -1 +0,0 @@\n-old\n' >>/srv/fix");
    let patch =
        ["state.single", "file.patch", "/srv/app", "source=/srv/fix", "strip=1", "reject_file=/srv/rejects"];
    host.call(&[&patch[..], &["test=True"]].concat()).exits(1).says("does not fit");
    host.sh("test ! -e /srv/rejects");
    host.call(&patch).exits(1).says("/srv/rejects");
    assert_eq!(host.sh("cd /srv/app; grep . *"), "doomed:old\nfits:old\nmisfit:other\n");
    assert_eq!(host.sh("grep -c '^+new' /srv/rejects; stat -c %a /srv/rejects"), "1\n600\n");
}

#[test]
fn an_archive_whose_folder_is_gone_is_unpacked_again_although_its_files_are_not_looked_for() {
    let host = Host::with_tree(&Tree::new(&[]), Kind::Plain);
    let digest =
        host.sh("cd /srv; mkdir app; touch app/file; tar -cf app.tar app; sha256sum <app.tar | cut -c-64");
    let hash = format!("source_hash={}", digest.trim());
    let state = ["state.single", "archive.extracted", "/srv/out", "source=/srv/app.tar"];
    let unpack = || host.call(&[&state[..], &[&hash, "skip_files_list_verify=True"]].concat()).succeeds();
    unpack();
    unpack().says("not looked for");
    host.sh("rm -r /srv/out");
    unpack();
    host.sh("test -e /srv/out/app/file");
}

#[test]
fn the_tree_is_cached_whole_and_its_modules_are_listed() {
    let tree = Tree::new(&[("salt/a/b.txt", "text"), ("salt/_states/mine.py", "")]);
    let host = Host::with_tree(&tree, Kind::Plain);
    assert_eq!(value(&host, &["cp.cache_master"]).as_array().unwrap().len(), 2);
    assert_eq!(host.sh("cat /var/cache/brine/files/base/a/b.txt"), "text");
    assert_eq!(value(&host, &["saltutil.sync_states"]), json!(["states.mine"]));
    assert_eq!(value(&host, &["saltutil.sync_all"])["modules"], json!([]));
}

#[test]
fn a_list_for_the_shell_stays_words_and_a_missing_program_gives_127() {
    let host = Host::with_tree(&Tree::new(&[]), Kind::Plain);
    assert_eq!(value(&host, &["cmd.shell", "[echo, '$HOME; id', 'a  b']"]), "$HOME; id a  b");
    let missing = host.call(&["--out=json", "cmd.run_all", "['no such; true']"]).json();
    assert_eq!(missing["local"]["retcode"], 127);
}

#[test]
fn a_single_state_with_a_bad_umask_is_not_tried() {
    let outcome = Tree::new(&[]).brine(&["call", "--out=json", "state.single", "test.nop", "a", "umask=999"]);
    assert!(outcome.exits(1).json()["local"][0].as_str().unwrap().contains("not a umask"));
}

#[test]
fn over_ssh_an_sls_is_shown_with_its_extensions_worked_in() {
    let fleet = Fleet::new(1, Kind::Plain);
    let tree = fleet.tree(&[
        ("salt/base.sls", "first: {test.nop: [require: [elsewhere]]}"),
        ("salt/more.sls", "extend: {first: {test: [name: renamed]}}"),
    ]);
    tree.brine(&["*", "state.show_sls", "base,more"]).succeeds().says("renamed").never_says("__extend__");
    tree.brine(&["*", "state.show_sls", "more"]).exits(20).says("first");
    tree.brine(&["call", "state.show_sls", "more"]).succeeds().says("__extend__");
}

#[test]
fn openssl_reads_what_is_encoded_anew() {
    let host = Host::with_tree(&Tree::new(&[]), Kind::Plain);
    host.sh("cd /srv; openssl req -x509 -newkey ed25519 -nodes -keyout key -out cert -subj /CN=ca 2>&1
        openssl req -new -key key -subj /CN=web -out csr");
    value(&host, &["x509.create_crl", "/srv/key", "[]", "signing_cert=/srv/cert", "path=/srv/crl"]);
    for (words, reader, expected) in [
        (&["x509.encode_certificate", "/srv/cert", "der"][..], "x509 -inform der -subject", "CN = ca"),
        (&["x509.encode_csr", "/srv/csr", "der"], "req -inform der -subject", "CN = web"),
        (&["x509.encode_crl", "/srv/crl", "der"], "crl -inform der -issuer", "CN = ca"),
        (
            &["x509.encode_private_key", "/srv/key", "der", "pw"],
            "pkcs8 -inform der -passin pass:pw",
            "BEGIN PRIVATE",
        ),
        (
            &[
                "x509.encode_certificate",
                "/srv/cert",
                "pkcs12",
                "private_key=/srv/key",
                "pkcs12_passphrase=pw",
            ],
            "pkcs12 -nodes -passin pass:pw",
            "BEGIN PRIVATE",
        ),
    ] {
        let text = value(&host, words);
        let read = host.sh(&format!("echo {text} | base64 -d | openssl {reader}"));
        assert!(read.replace(" = ", "=").contains(&expected.replace(" = ", "=")), "{read}");
    }
}

#[test]
fn a_flag_is_set_listed_and_cleared() {
    let host = Host::with_tree(&Tree::new(&[]), Kind::Plain);
    host.sh("mkdir /srv/disk; mount -t tmpfs none /srv/disk; touch '/srv/disk/a file'");
    let change = |operator| value(&host, &["file.chattr", "/srv/disk/a file", operator, "attributes=i"]);
    assert_eq!(change("operator=add"), true);
    assert_eq!(value(&host, &["file.lsattr", "/srv/disk"]), json!({"/srv/disk/a file": ["i"]}));
    assert_eq!(change("operator=remove"), true);
    host.sh("rm '/srv/disk/a file'");
}

#[test]
fn neither_a_repository_nor_a_mount_is_removed_with_a_working_tree() {
    let host = Host::with_tree(&Tree::new(&[]), Kind::Plain);
    host.sh("git init -q /srv/repo; cd /srv/repo; git -c user.name=a -c user.email=a@example.com commit --allow-empty -m a
        git worktree add -q ../fix; mkdir ../fix/data; mount -t tmpfs none ../fix/data; touch ../fix/data/kept");
    host.call(&["git.worktree_rm", "/srv/repo"]).exits(1);
    host.call(&["git.worktree_rm", "/srv/fix"]).exits(1).says("mount");
    host.sh("test -d /srv/repo/.git; test -e /srv/fix/data/kept");
}

#[test]
fn unit_files_tell_whether_a_service_exists_where_systemd_does_not_answer() {
    let host = Host::with_tree(&Tree::new(&[]), Kind::Plain);
    host.sh(
        "mkdir -p /run/systemd/system /etc/systemd/system; echo '[Service]' >/etc/systemd/system/web.service",
    );
    assert_eq!(value(&host, &["service.available", "web"]), true);
    assert_eq!(value(&host, &["service.missing", "other"]), true);
    host.call(&["service.status", "web"]).exits(1);
    host.sh("touch /run/systemd/private");
    host.call(&["service.missing", "other"]).exits(1);
}

#[test]
fn a_formula_can_tell_that_it_runs_over_ssh() {
    let client = "{{ opts.__cli }} {{ opts.__role }} {{ opts.__master_opts__.__cli }}";
    let fleet = Fleet::new(1, Kind::Plain);
    let tree = fleet.tree(&[
        ("master", "own_secret: hunter2hunter2"),
        ("pillar/top.sls", "base: {'*': [client]}"),
        ("pillar/client.sls", &format!("client: {client}")),
        ("salt/main.sls", &format!("{client}, {{{{ pillar.client }}}}: test.nop")),
        (
            "salt/_modules/peek.py",
            "def opts():\n    return repr([__opts__, __salt__['config.get']('__master_opts__')])",
        ),
    ]);
    let shown = tree.brine(&["*", "state.show_low_sls", "main"]).succeeds();
    shown.says("salt-call minion salt-ssh, salt-ssh master salt-ssh");
    tree.brine(&["*", "peek.opts", "--show-secrets"]).succeeds().says("salt-ssh").never_says("hunter2");
}
