//! Secrets stay out of all that brine writes, reach the host whole, and leave the lines around them readable.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::harness::{Fleet, Kind, Outcome, Tree, installed};

const TOP: (&str, &str) = ("pillar/top.sls", "base: {'*': [data]}");

/// A run whose `stdout` is all that it wrote, anywhere.
fn everything(tree: &Tree, words: &[&str]) -> Outcome {
    let files = ["report", "junit", "events", "log-file", "prometheus"];
    let flags = files.map(|file| format!("--{file}={file}.out"));
    let mut outcome =
        tree.brine(&[&flags.each_ref().map(String::as_str)[..], &["-l", "debug", "*"], words].concat());
    for file in files.map(|file| tree.path().join(format!("{file}.out"))) {
        outcome.stdout += &fs::read_to_string(&file).unwrap();
        fs::remove_file(file).unwrap();
    }
    outcome
}

#[test]
fn secrets_are_masked_everywhere_but_where_they_are_asked_for() {
    let fleet = Fleet::new(1, Kind::Plain);
    let host = &fleet.hosts[0];
    host.sh(
        "for f in plain keyed templated edited; do echo x=old-secret > /srv/$f; done; echo a > /srv/open",
    );
    let sls = r#"
{% set secret = pillar['db']['password'] %}
/srv/plain: {file.managed: [contents: 'x={{ secret }}']}
/srv/keyed: {file.managed: [contents_pillar: 'db:password']}
/srv/templated: {file.managed: [source: salt://conf.jinja, template: jinja]}
/srv/edited: {file.replace: [pattern: 'old-.*', repl: {{ secret }}]}
/srv/open: {file.managed: [contents: {{ pillar['db']['user'] }}]}
echo {{ secret }}; echo {{ secret }} >&2; false: cmd.run
"#;
    let tree = fleet.tree(&[
        TOP,
        ("pillar/data.sls", "db: {user: postgres, password: new-secret, private_key: /srv/open}\n"),
        ("salt/main.sls", sls),
        ("salt/conf.jinja", "x={{ pillar['db']['password'] }}\n"),
        ("salt/broken.sls", "a: {test.nop: [require: [{{ pillar['db']['password'] }}]]}\n"),
    ]);
    let run = |more: &[&str]| everything(&tree, &[&["state.apply"], more].concat());
    run(&["main", "test=True", "--show-secrets"]).succeeds().says("-x=old-secret").says("echo new-secret");
    for out in ["--out=json", "--out=yaml", "--out=markdown"] {
        run(&["main", "test=True", out]).succeeds().never_says("old-secret").never_says("new-secret");
    }
    run(&["main"])
        .exits(20)
        .says("echo ********")
        .says("+postgres")
        .says("ID: /srv/open")
        .never_says("old-secret")
        .never_says("new-secret");
    run(&["broken"]).exits(20).never_says("new-secret");
    assert_eq!(host.sh("cat /srv/plain /srv/keyed /srv/templated /srv/edited | grep -c new-secret"), "4\n");
    for function in [&["cmd.run", "cat /srv/plain"][..], &["-r", "cat /srv/plain"]] {
        assert_eq!(everything(&tree, function).succeeds().stdout.matches("new-secret").count(), 1);
    }
    let asked = everything(&tree, &["pillar.get", "db:password"]).succeeds();
    assert_eq!(asked.stdout.matches("new-secret").count(), 1);
    everything(&tree, &["pillar.items", "--out=markdown"])
        .succeeds()
        .says("postgres")
        .never_says("new-secret");
}

#[test]
fn a_short_secret_is_hidden_where_it_went_and_nowhere_else() {
    let fleet = Fleet::new(1, Kind::Plain);
    fleet.hosts[0].sh("cd /srv; printf 'workers=2\\nlisten=80\\ncode=777\\nliteral=1\\n' > conf; echo 1 > port; echo 777 > lone");
    let conf = "workers=4\nlisten={{ pillar.port }}\ncode={{ pillar.pin }}\nliteral=421\n";
    let sls = "/srv/conf: {file.managed: [source: salt://conf, template: jinja]}
/srv/port: {file.managed: [contents: 'port 421']}
/srv/lone: {file.managed: [contents_pillar: pin]}
login: {cmd.run: [name: 'echo -p{{ pillar.pin }}; echo is {{ pillar.pin }}']}
";
    let tree = fleet.tree(&[
        TOP,
        ("pillar/data.sls", "{pin: 421, port: 421}"),
        ("salt/conf", conf),
        ("salt/main.sls", sls),
    ]);
    for words in [&["*", "state.apply", "main", "--save-plan=plan"][..], &["--plan=plan"]] {
        let shown = tree.brine(words).succeeds().says("-workers=2").says("+workers=4").says("+listen=421");
        let shown =
            shown.says("+literal=421").says("+port 421").says("+code=********").says("-code=********");
        shown
            .never_says("-777")
            .never_says("=777")
            .never_says("+421")
            .never_says("-p421")
            .never_says("is 421");
    }
}

#[test]
fn of_a_private_file_only_what_is_known_to_be_plain_shows() {
    let fleet = Fleet::new(1, Kind::Plain);
    fleet.hosts[0].sh(
        "cd /srv; umask 077; for f in whole edited ini; do printf 'workers=2\\ndsn=foreign\\n' > $f; done
        mkdir closed; install -m 644 whole closed/inside; ssh-keygen -qt ed25519 -N '' -f key; chmod 644 key",
    );
    let sls = "/srv/whole: {file.managed: [contents: [workers=4, dsn=none]]}
/srv/closed/inside: {file.managed: [contents: workers=4]}
/srv/edited: {file.append: [text: added]}
/srv/ini: {ini.options_present: [sections: {dsn: other}]}
/srv/key: {file.managed: [contents: gone]}
";
    let body = fleet.hosts[0].sh("grep -v -e ----- /srv/key");
    let shown = everything(&fleet.tree(&[("salt/main.sls", sls)]), &["state.apply", "main"]).succeeds();
    let shown = shown
        .says("-workers=2")
        .says("+workers=4")
        .says("-dsn=********")
        .says("+added")
        .never_says("foreign");
    body.lines().filter(|line| line.len() > 5).fold(shown, Outcome::never_says);
}

#[test]
fn an_error_quotes_no_secret_of_a_file_that_does_not_parse_nor_a_logins_password() {
    let fleet = Fleet::new(1, Kind::Plain);
    let tree = fleet.tree(&[TOP, ("salt/main.sls", "a: test.nop")]);
    for pillar in [
        "password: *Zebra7Quilt",
        "password: !Zebra7Quilt",
        "password: 'Zebra7Quilt{{x'",
        "db: {pass: Zebra7Quilt, port: [}",
        "passwords:\n  bob: *Zebra7Quilt",
        "{% set token = 'Zebra7Quilt' + 1 %}",
    ] {
        tree.write("pillar/data.sls", pillar);
        everything(&tree, &["state.apply", "main"]).exits(20).says("data.sls").never_says("Zebra7Quilt");
    }
    let password = fleet.hosts[0].password();
    tree.write("roster", fleet.sudo_roster());
    tree.write("pillar/data.sls", "");
    everything(&tree, &["state.single", "cmd.run", &format!("echo {password}")])
        .succeeds()
        .never_says(&password);
}

const FILTERS: &[&str] = &[
    "(X | tojson)",
    "(X | json)",
    "(X | yaml)",
    "(X | yaml_dquote)",
    "(X | yaml_squote)",
    "(X | urlencode)",
    "(X | quote)",
    "(X | e | string)",
    "(X | upper)",
    "(X | lower)",
    "(X | reverse)",
    "(X | base64_encode)",
    "(X | sha256)",
    "(X | regex_escape)",
    "(X | replace('a', '4'))",
    "X.swapcase()",
    "X[1:]",
    "X.encode().hex()",
    "('bob:' ~ X)",
    "(X + '@host')",
    "('%s!' % X)",
    "'<{}>'.format(X)",
    "(X | list | join('')) ",
    "([X, 'plain'] | map('upper') | join(','))",
    "({'k': X} | string)",
    "(({'k': X} | json | load_json).k)",
    "wrap(X)",
    "salt['hashutil.md5_digest'](X)",
    "salt['slsutil.serialize']('json', [X])",
    "salt['slsutil.merge']({'k': X}, {}).k",
];

/// `F` is the file, `V` the value in JSON, and `X` its expression.
const STATES: &[&str] = &[
    "file.managed: [name: F, contents: {{ ('a=1\\nb=' ~ X) | json }}]",
    "file.managed: [name: F, source: salt://line, template: jinja, context: {given: V}]",
    "file.managed: [name: F, contents: V, mode: '0600']",
    "file.append: [name: F, text: V, template: null]",
    "file.prepend: [name: F, text: V]",
    "file.replace: [name: F, pattern: '^b=.*', repl: {{ ('b=' ~ X | replace('\\\\', '\\\\\\\\')) | json }}, append_if_not_found: true]",
    "file.line: [name: F, mode: replace, match: '^b=', content: {{ ('b=' ~ X) | json }}]",
    "file.blockreplace: [name: F, content: V, append_if_not_found: true]",
    "file.keyvalue: [name: F, key: b, value: V, append_if_not_found: true]",
    "file.serialize: [name: F, dataset: {b: V}, serializer: json]",
    "file.serialize: [name: F, dataset: {b: [V]}, serializer: yaml]",
    "file.decode: [name: F, encoded_data: {{ X | base64_encode | json }}]",
    "ini.options_present: [name: F, sections: {b: V}]",
    "environ.setenv: [name: B, value: V]",
    "grains.present: [name: F, value: V]",
    "cron.present: [name: V, identifier: NAME]",
    "cmd.run: [name: cat, stdin: V]",
];

#[test]
fn no_chain_of_filters_gets_an_old_or_a_new_secret_through_any_editing_state() {
    const CASES: usize = 170;
    let fleet = Fleet::new(1, Kind::Plain);
    let mut random = fastrand::Rng::with_seed(std::env::var("SEED").map_or(1, |seed| seed.parse().unwrap()));
    let head = "{% macro wrap(text) %}[{{ text }}]{% endmacro %}\n";
    let (mut sls, mut probe) = (head.to_owned(), format!("{head}all:\n"));
    for case in 0..CASES {
        let chain = (0..random.usize(0..4)).map(|_| random.choice(FILTERS).unwrap());
        let expression = chain.fold(format!("(pillar.passwords[{case}] | string)"), |inner, filter| {
            filter.replace('X', &inner)
        });
        let state = STATES[case % STATES.len()]
            .replace("NAME", &format!("n{case}"))
            .replace(": F", &format!(": /srv/f{case}"));
        sls += &format!("s{case}: {{{} }}\n", state.replace('V', "{{ X | json }}").replace('X', &expression));
        probe += &format!("  - {{{{ {expression} | json }}}}\n");
    }
    let tree = fleet.tree(&[
        TOP,
        ("salt/main.sls", &sls),
        ("salt/probe.sls", &probe),
        ("salt/line", "a=1\nb={{ given }}\n"),
    ]);
    fleet.hosts[0].sh(&format!("for n in $(seq 0 {CASES}); do printf 'a=1\\nb=2\\n' > /srv/f$n; done"));

    let mut telling = Vec::new();
    for _ in 0..2 {
        let mut secret = || {
            let kind = random.u8(0..4);
            let mut word = |length| String::from_iter((0..length).map(|_| random.alphanumeric()));
            match kind {
                0 => json!(format!("Q{}7", word(12))),
                1 => json!(format!("{}'\"& {}\\{}", word(9), word(9), word(9))),
                2 => json!(format!("{}Жук#:{}", word(9), word(9))),
                _ => json!(random.u64(1_000_000_000..9_999_999_999)),
            }
        };
        tree.write(
            "pillar/data.sls",
            format!("#!json\n{}", json!({"passwords": Vec::from_iter((0..CASES).map(|_| secret()))})),
        );
        let made = tree.brine(&["*", "slsutil.renderer", "salt://probe.sls", "--out=json"]).succeeds().json();
        for (case, value) in made["host1"]["all"].as_array().unwrap().iter().map(Value::as_str).enumerate() {
            let words = value.unwrap().split(|letter: char| !letter.is_ascii_alphanumeric());
            telling.extend(
                words.filter(|word| word.len() >= 8).map(|word| (case, word[word.len() - 8..].to_owned())),
            );
        }
        let leaks = |more: &[&str]| {
            let run = everything(&tree, &[&["state.apply", "main"], more].concat()).succeeds();
            let all = run.stdout + &run.stderr;
            let leaked = telling.iter().filter(|(_, word)| all.contains(word));
            Vec::from_iter(
                leaked.map(|(case, word)| format!("{word} of {}", sls.lines().nth(case + 1).unwrap())),
            )
        };
        assert!(leaks(&["test=True", "--show-secrets"]).len() > CASES / 2, "the search has stopped working");
        assert_eq!([leaks(&["test=True"]), leaks(&[])].concat().join("\n"), "");
    }
}

/// With a key in `key`, and `pillar/FILE` encrypted for it. `None` where there is no sops.
fn encrypted(files: &[(&str, &str, &str)]) -> Option<Tree> {
    use age::secrecy::ExposeSecret;
    installed(&["sops"])?;
    #[expect(deprecated, reason = "`age-keygen` still makes X25519 keys by default")]
    let key = age::x25519::Identity::generate();
    let tree = Tree::new(&[("key", key.to_string().expose_secret()), ("roster", "web1: {}\nweb2: {}")]);
    for (file, format, text) in files {
        tree.write(file, text);
        let mut sops = Command::new("sops");
        sops.args([
            "--encrypt",
            "--in-place",
            "--input-type",
            format,
            "--output-type",
            format,
            "--age",
            &key.to_public().to_string(),
        ]);
        Outcome::of(sops.arg(tree.path().join(file))).succeeds();
    }
    Some(tree)
}

#[test]
fn files_of_sops_are_read_once_and_their_values_are_secret() {
    let Some(tree) = encrypted(&[
        (
            "pillar/data.sls",
            "yaml",
            "# a remark\ndb: {dsn: 'Zebra{{7Quilt', port: 54321876, host_unencrypted: db.example.com}\n",
        ),
        ("pillar/whole.sls", "binary", "word: Whole{{ 3 + 4 }}Secret\n"),
        ("salt/more.json", "json", r#"{"word": "Imported7"}"#),
    ]) else {
        return;
    };
    tree.write("pillar/top.sls", "base: {'*': [data, whole]}");
    let name = "{{ [pillar.db.dsn, pillar.db.port + 1, pillar.db.host_unencrypted, pillar.word, more.word] | join(' ') | json }}";
    tree.write(
        "salt/main.sls",
        format!("{{% import_json 'more.json' as more %}}\na: {{test.nop: [name: {name}]}}"),
    );
    tree.write("bin/sops", "#!/bin/sh\necho >> calls; PATH=${PATH#*:} exec sops \"$@\"\n");
    Outcome::of(Command::new("chmod").arg("+x").arg(tree.path().join("bin/sops"))).succeeds();
    let path = format!("{}/bin:{}", tree.path().display(), std::env::var("PATH").unwrap());
    let with_key =
        |words: &[&str]| Outcome::of(tree.command(words).env("SOPS_AGE_KEY_FILE", "key").env("PATH", &path));
    let calls = || fs::read_to_string(tree.path().join("calls")).unwrap().len();

    with_key(&["check", "*", "main"]).succeeds();
    assert_eq!(calls(), 3);
    let apply = ["call", "state.apply", "main", "test=True"];
    with_key(&apply).succeeds().says("******** ******** db.example.com ******** ********");
    let shown = with_key(&[&apply[..], &["--show-secrets"]].concat()).succeeds();
    shown.says("Zebra{{7Quilt 54321877 db.example.com Whole7Secret Imported7");

    Outcome::of(tree.command(&apply).env("PATH", &path))
        .exits(1)
        .says("sops cannot decrypt it")
        .says("pillar/data.sls");
    let before = calls();
    with_key(&["check", "--no-secrets", "*", "main"])
        .exits(20)
        .says("could not be decided without the secrets")
        .says("no state was checked");
    assert_eq!(calls(), before);
    let sealed = fs::read_to_string(tree.path().join("pillar/data.sls")).unwrap();
    tree.write("pillar/data.sls", format!("\u{feff}{}", sealed.replace('\n', "\r\n")));
    with_key(&apply).succeeds();
    tree.write("pillar/data.sls", sealed.replace("db.example.com", "evil.example.com"));
    with_key(&apply).exits(1).says("MAC mismatch");
    tree.write("pillar/data.sls", sealed.split("sops:").next().unwrap());
    with_key(&apply).exits(1).says("not the key `sops`");
}

#[test]
fn a_check_without_secrets_needs_no_key_and_still_finds_slips() {
    let block =
        "#!yaml|gpg\npassword: |\n  -----BEGIN PGP MESSAGE-----\n\n  hF4DAAAA\n  -----END PGP MESSAGE-----\n";
    let sls = "/srv/a: {file.managed: [contents: {{ pillar.password | base64_decode }}{{ salt['vault.read_secret']('kv/a', 'b') }}]}";
    let tree = Tree::new(&[
        TOP,
        ("pillar/data.sls", block),
        ("salt/main.sls", sls),
        ("salt/parsed.sls", "{{ (pillar.password | load_json).a }}: test.nop"),
        ("salt/slip.sls", "{{ pillar.pasword }}: test.nop"),
        ("master", "safe: {driver: vault}\nssh_passwd: sdb://safe/kv/login/password"),
        ("roster", "web1: {}"),
    ]);
    tree.write(
        "master",
        fs::read_to_string(tree.path().join("master")).unwrap()
            + "\nfile_roots: {base: [salt]}\npillar_roots: {base: [pillar]}",
    );
    tree.brine(&["check", "*", "main"]).exits(64).says("Vault's address is not set");
    tree.brine(&["check", "--no-secrets", "*", "main"]).succeeds().never_says("could not be decided");
    tree.brine(&["check", "--no-secrets", "*", "main,parsed"])
        .succeeds()
        .says("could not be decided without the secrets");
    tree.brine(&["check", "--no-secrets", "*", "slip"]).exits(20).says("did you mean 'password'");
    tree.brine(&["--no-secrets", "*", "state.apply", "main"]).exits(64);
}
