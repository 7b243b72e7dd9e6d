//! An edit keeps all that it was not asked about, and settles.

use crate::harness::{Host, Kind, Tree};

/// Applies `main` twice after `setup`. The second run must change nothing.
fn settled(setup: &str, main: &str) -> Host {
    let host = Host::with_tree(&Tree::new(&[("salt/main.sls", main)]), Kind::Plain);
    host.sh(&format!("mkdir /srv/out; cd /srv/out; {setup}"));
    host.call(&["state.apply", "main"]).succeeds();
    let again = host.call(&["--out=json", "state.apply", "main"]).json();
    let changed = again["local"]
        .as_object()
        .unwrap()
        .values()
        .filter(|state| state["changes"] != serde_json::json!({}));
    assert_eq!(Vec::from_iter(changed), [&serde_json::Value::Null; 0]);
    host
}

fn shown(host: &Host, script: &str) -> String {
    Vec::from_iter(host.sh(&format!("cd /srv/out; {script}")).lines()).join("|")
}

#[test]
fn other_names_and_open_writers_keep_their_file_and_a_rollback_reaches_them() {
    let host = settled(
        "echo a > conf; ln conf twin; echo a > log; mkfifo go
        (exec 3>>log; touch ready; read -r _ <go; echo c >&3; touch done) >/dev/null 2>&1 &
        until [ -e ready ]; do sleep 0.05; done",
        "/srv/out/conf: {file.replace: [pattern: ^a, repl: b, backup: false]}
/srv/out/log: {file.replace: [pattern: ^a, repl: b, backup: false]}
more: {file.append: [name: /srv/out/conf, text: z]}",
    );
    assert_eq!(shown(&host, "echo >go; until [ -e done ]; do sleep 0.05; done; cat twin log"), "b|z|b|c");
    host.call(&["state.rollback", "force=True"]).succeeds();
    assert_eq!(shown(&host, "cat twin"), "a");
}

#[test]
fn a_users_hard_link_to_roots_file_is_not_written_through() {
    let host = settled(
        "echo root > secret; install -d -o nobody home; ln secret home/rc",
        "/srv/out/home/rc: {file.append: [text: added]}",
    );
    assert_eq!(shown(&host, "cat secret home/rc"), "root|root|added");
}

#[test]
fn bytes_indentation_and_set_id_bits_stay() {
    let host = settled(
        r"printf '# Zo\353\n\tlength =  8\r\n' > kv; printf '; Zo\353\n[s]\r\na = 1\n' > ini
        touch roots planted; chown nobody planted; chmod 6755 roots planted",
        "/srv/out/kv: {file.keyvalue: [key: length, value: 14]}
/srv/out/ini: {ini.options_present: [sections: {s: {b: 2}}]}
/srv/out/roots: {file.managed: [user: bin, group: bin, contents: x]}
/srv/out/planted: {file.managed: [user: root, replace: false]}",
    );
    assert_eq!(shown(&host, "cat -v kv ini"), "# ZoM-k|\tlength =  14|; ZoM-k||[s]^M|a = 1|b = 2");
    assert_eq!(shown(&host, "stat -c %a roots planted"), "6755|2755");
    host.call(&["state.single", "file.append", "/srv/out/kv", "text=ё"]).says("only ASCII");
}

#[test]
fn lines_that_want_one_place_settle() {
    let host = settled(
        r"printf 'rules\nend\nother\nlast\n' > f",
        r#"a: {file.line: [name: /srv/out/f, mode: ensure, after: rules, content: rules one]}
b: {file.line: [name: /srv/out/f, mode: ensure, after: rules, content: "two\nthree"]}
c: {file.line: [name: /srv/out/f, mode: ensure, before: ^end, content: last]}
d: {file.line: [name: /srv/out/f, mode: insert, location: end, content: x]}
e: {file.append: [name: /srv/out/f, text: y]}
f: {file.line: [name: /srv/out/f, mode: replace, match: other, content: "other 1\nother 2"]}"#,
    );
    assert_eq!(shown(&host, "cat f"), "rules|two|three|rules one|last|end|other 1|other 2|last|x|y");
}

#[test]
fn merging_keeps_comments_in_toml_and_ini() {
    let host = settled(
        r"printf '# why\n[s]\nOld = 1\n' | tee a.toml > a.ini",
        "/srv/out/a.toml: {file.serialize: [serializer: toml, merge_if_exists: true, dataset: {s: {new: 2}}]}
/srv/out/a.ini: {file.serialize: [serializer: configparser, merge_if_exists: true, dataset: {s: {old: 3}}]}",
    );
    assert_eq!(shown(&host, "cat a.toml a.ini"), "# why|[s]|Old = 1|new = 2|# why||[s]|Old = 3");
}

#[test]
fn templates_leave_pictures_and_byte_order_marks_alone() {
    let host = settled(
        r"mkdir ../salt/www; printf '\211PNG\0{{' > ../salt/www/logo; printf '\357\273\277{{ 1 }}' > ../salt/www/t",
        "/srv/out/www: {file.recurse: [source: 'salt://www', template: jinja]}",
    );
    assert_eq!(shown(&host, "cat -v www/logo www/t"), "M-^IPNG^@{{M-oM-;M-?1");
}

#[test]
fn an_archive_unpacks_as_under_gnu_tar() {
    let options = "--transform s/app/new/ --no-anch --exclude=skip --owner=bin";
    let host = settled(
        &format!(
            r"mkdir -p app/man ours/new ours/real tars/new tars/real; ln -s ../real ours/new/man; ln -s ../real tars/new/man
            mkfifo app/pipe; touch app/man/page app/skip $(printf 'app/Zo\353'); ln -s pipe app/link
            tar -cf a.tar app/man/page app/pipe app/skip app/Zo* app/link; tar -C tars -xf a.tar {options}"
        ),
        &format!("/srv/out/ours: {{archive.extracted: [source: /srv/out/a.tar, options: '{options}']}}"),
    );
    let look = |folder| shown(&host, &format!("cd {folder}; find . -printf '%p %y %l %u\n' | sort | cat -v"));
    assert_eq!(look("ours"), look("tars"));
    assert!(look("ours").contains("./real/page f"));
}

#[test]
fn git_follows_its_branch_whatever_becomes_of_others() {
    let git = "git() { command git -C /srv/out/up -c user.name=a -c user.email=a@example.com \"$@\"; }";
    let host = settled(
        &format!(
            "{git}; mkdir up; git init -qb main; git commit -qm 1 --allow-empty; git branch side; git branch a"
        ),
        "/srv/out/up: {git.latest: [target: /srv/out/app, rev: main, branch: main]}",
    );
    host.sh(&format!(
        "{git}; git commit -qm 2 --allow-empty; git branch -qD a; git branch a/b
        git branch -f side $(git commit-tree -m other 'HEAD^{{tree}}')"
    ));
    host.call(&["state.apply", "main"]).succeeds();
    host.sh(&format!("{git}; git commit -qm 3 --allow-empty --amend"));
    host.call(&["state.apply", "main"]).says("force_fetch");
    assert_eq!(shown(&host, "git -C app log -1 --format=%s"), "2");
}

#[test]
fn a_job_may_be_switched_off_by_its_minute_beside_latin_1() {
    let host = settled(
        r"printf '# Zo\353\n' | crontab -",
        "sweep: {cron.present: [identifier: s, minute: '#5']}\nmop: {cron.present: [identifier: m, minute: '#5']}",
    );
    assert_eq!(shown(&host, "crontab -l | cat -v | grep -c '^#5 \\|ZoM-k'"), "3");
}

#[test]
fn a_prereq_foresees_a_reaction_and_a_function_may_answer_false() {
    let host = settled(
        "true",
        "first: {cmd.run: [name: echo first >> /srv/out/order, prereq: [cmd: then]]}
then: {cmd.wait: [name: echo {{ salt['group.add']('root') }} >> /srv/out/order, watch: [file: /srv/out/conf]]}
/srv/out/conf: {file.managed: [contents: new, onlyif: [{}]]}",
    );
    assert_eq!(shown(&host, "cat order"), "first|False");
    host.call(&["group.add", "root"]).says("already exists");
}
