//! Files, archives, downloads and git: what must never happen, and what only a controller or Windows can show.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use crate::harness::{Fleet, Host, Kind, Outcome, Tree, WindowsHost};

/// Returns the results of `main`, by state id.
fn apply(host: &Host) -> impl Fn(&str) -> serde_json::Value + use<> {
    by_id(&host.call(&["--out", "json", "state.apply", "main"]), "local")
}

fn by_id(outcome: &Outcome, host: &str) -> impl Fn(&str) -> serde_json::Value + use<> {
    let results = outcome.json()[host].take();
    move |id| {
        let found = results.as_object().and_then(|all| all.values().find(|result| result["__id__"] == id));
        found.unwrap_or_else(|| panic!("no state {id} in {results:#}")).clone()
    }
}

#[track_caller]
fn assert_failed(result: &serde_json::Value, reason: &str) {
    assert!(result["result"] == false && result["comment"].to_string().contains(reason), "{result:#}");
}

#[track_caller]
fn assert_clean(result: &serde_json::Value) {
    assert!(result["result"] == true && result["changes"] == serde_json::json!({}), "{result:#}");
}

const MAKE_ARCHIVES: &str = r#"
import io, tarfile, zipfile
def tar(name, *members):
    with tarfile.open(f"/srv/{name}", "w:gz") as archive:
        for path, kind, target in [("app/first", tarfile.REGTYPE, ""), *members]:
            info = tarfile.TarInfo(path)
            info.type, info.linkname, info.size = kind, target, 4 * (kind == tarfile.REGTYPE)
            archive.addfile(info, io.BytesIO(b"new\n"))
file = lambda path: (path, tarfile.REGTYPE, "")
tar("dots", file("app/../../../outside/file"))
tar("through-link", ("app/link", tarfile.SYMTYPE, "/srv/outside"), file("app/link/file"))
tar("hard-link", ("app/link", tarfile.LNKTYPE, "/srv/outside/file"), file("app/link"))
tar("hard-link-to-link", ("app/a", tarfile.SYMTYPE, "/srv/outside/file"), ("app/b", tarfile.LNKTYPE, "app/a"))
tar("first-step", ("app/data", tarfile.SYMTYPE, "/srv/outside"))
tar("long-header", file("app/" + "x" * 5_000_000))
tar("absolute", file("/srv/outside/file"))
tar("over-link", ("app/link", tarfile.SYMTYPE, "/srv/outside/file"), file("app/link"))
tar("planted", file("app/data/file"))
tar("cut-off", file("app/second"))
whole = open("/srv/cut-off", "rb").read()
open("/srv/cut-off", "wb").write(whole[:-6])
open("/srv/web-page", "w").write("<html>not found</html>")
with zipfile.ZipFile("/srv/zip-dots", "w") as archive:
    archive.writestr("../../outside/file", "new\n")
"#;

#[test]
fn an_archive_cannot_write_outside_its_target() {
    let refused = [
        ("dots", "would lead out of the target"),
        ("zip-dots", "would lead out of the target"),
        ("through-link", "would be written through a link"),
        ("hard-link", "not one of its files"),
        ("long-header", "headers are over 4 MiB"),
        ("cut-off", "not a whole tar or zip archive"),
        ("web-page", "not a whole tar or zip archive"),
    ];
    let names = refused.iter().map(|(name, _)| *name).chain([
        "absolute",
        "over-link",
        "planted",
        "hard-link-to-link",
        "first-step",
    ]);
    let state = |name| {
        format!("{name}:\n  archive.extracted: [name: /srv/out/{name}, source: /srv/{name}, force: True]\n")
    };
    let tree =
        Tree::new(&[("salt/main.sls", &names.map(state).collect::<String>()), ("make.py", MAKE_ARCHIVES)]);
    let host = Host::with_tree(&tree, Kind::Plain);
    host.sh("cd /srv; python3 make.py; mkdir -p outside out/planted/app; echo old > outside/file
        ln -s /srv/outside out/planted/app/data; chown -h nobody out/planted/app/data");
    let result = apply(&host);
    refused.iter().for_each(|(name, reason)| assert_failed(&result(name), reason));
    assert_failed(&result("planted"), "a symbolic link is in the way");
    host.sh("cp /srv/planted /srv/first-step");
    assert_failed(&apply(&host)("first-step"), "a symbolic link is in the way");
    assert_eq!(
        host.sh("cd /srv; ls out outside | xargs; cat outside/file out/absolute/srv/outside/file out/over-link/app/link"),
        "out: absolute first-step hard-link-to-link over-link planted outside: file\nold\nnew\nnew\n"
    );
}

#[test]
fn root_follows_no_link_that_a_user_left_in_a_directory() {
    let tree = Tree::new(&[(
        "salt/main.sls",
        "
cleaned: {file.directory: [name: /srv/home/cleaned, clean: True]}
tidied: {file.tidied: [name: /srv/home/tidied, rmdirs: True]}
absent: {file.absent: [name: /srv/home/absent]}
pruned: {file.pruned: [name: /srv/home/pruned, ignore_errors: True]}
thinned: {file.retention_schedule: [name: /srv/home/thinned, retain: {most_recent: 0}]}
owned: {archive.extracted: [name: /srv/home/owned, source: /srv/app.tar, user: daemon]}
whole: {archive.extracted: [name: /srv/home/link, source: /srv/app.tar, user: daemon]}
whole-tidied: {file.tidied: [name: /srv/home/link]}
whole-clone: {git.present: [name: /srv/home/link, force: True]}
",
    )]);
    let host = Host::with_tree(&tree, Kind::Plain);
    host.sh("cd /srv; mkdir -p app private/empty
        for d in cleaned tidied absent pruned thinned owned; do mkdir -p home/$d/app; done
        touch app/file private/file; tar -cf app.tar app; ln -s /srv/private home/link
        for d in home/*/app; do ln -s /srv/private $d/directory; ln -s /srv/private/file $d/key; done
        chown -hR daemon home; chown -h root home/owned/app/directory");
    let facts = || host.sh("find /srv/private -printf '%p %u %m %C@\n'");
    let (before, result) = (facts(), apply(&host));
    assert_eq!(facts(), before);
    for id in ["cleaned", "tidied", "absent", "pruned", "thinned", "owned"] {
        assert_eq!(result(id)["result"], true, "{:#}", result(id));
    }
    for id in ["whole", "whole-tidied", "whole-clone"] {
        assert_failed(&result(id), "which that user does not own");
    }
}

/// Serves `payload` at every path but `/gone`, and notes each path that is asked for.
fn serve(payload: Vec<u8>) -> (String, Arc<Mutex<Vec<String>>>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (site, asked) =
        (format!("http://{}", listener.local_addr().unwrap()), Arc::<Mutex<Vec<_>>>::default());
    let noted = Arc::clone(&asked);
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let head: Vec<_> = BufReader::new(&client)
                .lines()
                .map_while(Result::ok)
                .take_while(|line| !line.is_empty())
                .collect();
            let path = head[0].split(' ').nth(1).unwrap().to_owned();
            let status = if path == "/gone" { "404 Not Found" } else { "200 OK" };
            noted.lock().unwrap().push(path);
            let head = format!(
                "HTTP/1.1 {status}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n",
                payload.len()
            );
            let _ = client.write_all(&[head.as_bytes(), &payload].concat());
        }
    });
    (site, asked)
}

#[test]
fn the_controller_downloads_for_hosts_without_curl_and_only_what_their_states_name() {
    let (site, asked) = serve(b"payload\n".into());
    let states = format!(
        "
good: {{file.managed: [name: /srv/good, source: '{site}/good?token=sesame', source_hash: 249c850f62ea50feb918b095fc56d763]}}
second: {{file.managed: [name: /srv/second, source: ['{site}/gone', '{site}/second'], skip_verify: True]}}
wrong: {{file.managed: [name: /srv/new/wrong, makedirs: True, source: '{site}/wrong', source_hash: {}]}}
unnamed: {{file.managed: [name: /srv/unnamed, source: '__slot__:salt:file.read(/srv/address)', skip_verify: True]}}
",
        "a".repeat(64)
    );
    let fleet = Fleet::new(1, Kind::Plain);
    let host = &fleet.hosts[0];
    host.sh(&format!("rm -f $(which -a curl wget); printf {site}/unnamed > /srv/address"));
    let outcome =
        fleet.tree(&[("salt/main.sls", &states)]).brine(&["--out", "json", "*", "state.apply", "main"]);
    let result = by_id(&outcome.never_says("sesame"), "host1");
    assert_failed(&result("wrong"), "has the sha256 digest");
    assert_failed(&result("unnamed"), "only a state's own sources");
    assert_eq!(host.sh("cd /srv; cat good second; ls"), "payload\npayload\naddress\ngood\nsecond\n");
    assert_eq!(*asked.lock().unwrap(), ["/good?token=sesame", "/gone", "/second", "/wrong"]);
}

#[test]
fn a_secret_is_private_in_every_copy() {
    let tree = Tree::new(&[
        (
            "salt/main.sls",
            "
/srv/key:
  file.managed:
    - source: http://example.invalid/key
    - skip_verify: True
    - backup: minion
    - user: daemon
    - check_cmd: stat -c 'trial %a %U' >> /srv/seen
/srv/edited:
  file.replace: [pattern: old, repl: new]
/srv/unpacked:
  archive.extracted: [source: /srv/app.tar]
",
        ),
        (
            "curl",
            "while [ $1 != --output ]; do shift; done; stat -c 'download %a' $2 >> /srv/seen; echo new > $2",
        ),
    ]);
    let host = Host::with_tree(&tree, Kind::Plain);
    host.sh("cd /srv; (echo '#!/bin/sh'; cat curl) > /usr/local/bin/curl; chmod +x /usr/local/bin/curl
        (umask 77; mkdir app; echo old | tee key app/key edited edited.bak); chmod 666 edited.bak; tar -cf app.tar app");
    host.call(&["state.apply", "main"]).succeeds();
    let copies =
        "key edited edited.bak unpacked/app/key /var/cache/salt/minion/file_backup/srv/key_* unpacked/app";
    assert_eq!(
        host.sh(&format!("cd /srv; (cat seen; stat -c %a {copies}) | xargs")),
        "download 600 trial 600 daemon 600 600 600 600 600 700\n"
    );
    host.call(&["file.restore_backup", "/srv/key", "0"]).succeeds();
    assert_eq!(host.sh("stat -c %a /srv/key; cat /srv/key"), "600\nold\n");
}

#[test]
fn get_file_writes_through_a_link() {
    let host = Host::with_tree(&Tree::new(&[("salt/motd", "new\n")]), Kind::Plain);
    host.sh("echo old > /srv/real; ln -s real /srv/link");
    host.call(&["cp.get_file", "salt://motd", "/srv/link"]).succeeds();
    assert_eq!(host.sh("readlink /srv/link; cat /srv/real"), "real\nnew\n");
}

#[test]
fn a_large_file_streams_in_bounded_memory() {
    let fleet = Fleet::new(1, Kind::Plain);
    let tree = fleet.tree(&[(
        "salt/main.sls",
        "
/srv/large: {file.managed: [source: 'salt://large']}
peak: {cmd.run: [name: 'grep VmHWM /proc/$PPID/status']}
",
    )]);
    std::fs::File::create(tree.path().join("salt/large")).unwrap().set_len(120 << 20).unwrap();
    let mut timed = std::process::Command::new("python3");
    let peak = "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); \
        print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr)";
    let brine = tree.command(&["--out", "json", "*", "state.apply", "main"]);
    timed.args(["-c", peak]).arg(brine.get_program()).args(brine.get_args()).current_dir(tree.path());
    timed.env_clear().envs(brine.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let outcome = Outcome::of(&mut timed).succeeds();
    let helper = by_id(&outcome, "host1")("peak")["changes"]["stdout"].to_string();
    for printed in [&helper, outcome.stderr.lines().last().unwrap()] {
        let kibibytes: u32 = printed.matches(char::is_numeric).collect::<String>().parse().unwrap();
        assert!(kibibytes < 97_000, "{printed}");
    }
    assert_eq!(fleet.hosts[0].sh("stat -c %s /srv/large"), format!("{}\n", 120 << 20));
}

/// Serves /srv/www to those who log in as `me` with the password `p@ss sesame`.
const GIT_SERVER: &str = r#"
import base64, http.server, os
class Handler(http.server.SimpleHTTPRequestHandler):
    def do_GET(self):
        if self.headers["Authorization"] == "Basic " + base64.b64encode(b"me:p@ss sesame").decode():
            return super().do_GET()
        self.send_response(401)
        self.send_header("WWW-Authenticate", "Basic")
        self.end_headers()
os.chdir("/srv/www")
server = http.server.HTTPServer(("127.0.0.1", 8123), Handler)
if not os.fork():
    server.serve_forever()
"#;

#[test]
fn git_keeps_logins_out_of_argv_results_and_the_clone() {
    let tree = Tree::new(&[
        (
            "salt/main.sls",
            "
web: {git.latest: [name: 'http://me:p%40ss%20sesame@127.0.0.1:8123/app.git', target: /srv/out/web]}
denied: {git.latest: [name: 'http://me:not-sesame@127.0.0.1:8123/app.git', target: /srv/out/denied]}
plain: {git.latest: [name: 'http://127.0.0.1:8123/app.git', target: /srv/out/plain, https_user: me, https_pass: sesame]}
keyed: {git.latest: [name: 'server:/srv/www/app.git', target: /srv/out/keyed, identity: 'salt://key', user: daemon]}
option: {git.latest: [name: --upload-pack=false, target: /srv/out/option]}
",
        ),
        ("salt/key", "sesame"),
        ("server.py", GIT_SERVER),
        ("ssh", "#!/bin/sh\nwhile [ $1 != -i ]; do shift; done\nstat -c '%a %U' $2 > /srv/out/key\nfor last; do :; done\neval \"$last\"\n"),
    ]);
    let host = Host::with_tree(&tree, Kind::Plain);
    host.sh("cd /srv; install ssh /usr/local/bin; install -d -o daemon out; git config --system safe.directory '*'
        git init -q app; git -C app -c user.name=a -c user.email=a@example.com commit -qm one --allow-empty
        git clone -q --bare app www/app.git; git -C www/app.git update-server-info; python3 server.py >/dev/null 2>&1
        git config --system trace2.normalTarget /srv/argv; install -m 666 /dev/null argv
        git config --system credential.helper 'store --file /srv/out/stored'");
    let result = apply(&host);
    for id in ["web", "keyed"] {
        assert!(result(id)["changes"]["revision"]["new"].is_string(), "{:#}", result(id));
    }
    assert_failed(&result("denied"), "Authentication failed");
    assert_failed(&result("plain"), "would travel unencrypted");
    assert_failed(&result("option"), "does not start with a dash");
    for id in ["web", "denied", "plain"] {
        assert!(!format!("{} {}", result(id)["comment"], result(id)["changes"]).contains("sesame"));
    }
    assert_eq!(
        host.sh("cd /srv; grep -q ls-remote argv; cat out/key; grep -rl --exclude-dir='.tmp*' sesame argv out /tmp || true"),
        "600 daemon\n"
    );
}

#[test]
fn a_dry_run_waits_for_what_earlier_states_bring() {
    let tree = Tree::new(&[(
        "salt/main.sls",
        "
deploy: user.present
/srv/app.tgz: {file.managed: [contents: not yet]}
/srv/app: {archive.extracted: [source: /srv/app.tgz, user: deploy]}
/srv/app/file: {file.patch: [source: /srv/app/fix.patch]}
/srv/origin: {git.latest: [target: /srv/clone, user: deploy]}
/srv/clone/config: {file.managed: [contents: x]}
",
    )]);
    let outcome =
        Host::with_tree(&tree, Kind::Plain).call(&["--out", "json", "state.apply", "main", "test=True"]);
    let results = outcome.succeeds().json()["local"].take();
    assert!(results.as_object().unwrap().values().all(|result| result["result"].is_null()), "{results:#}");
}

#[test]
fn arguments_for_windows_fail_by_name_elsewhere() {
    let states = "
owner: {file.managed: [name: /srv/a, win_owner: root]}
perms: {file.directory: [name: /srv/b, win_perms: {root: {perms: read}}]}
shortcut: {file.shortcut: [name: /srv/c.lnk, target: /bin/sh]}
";
    let result = apply(&Host::with_tree(&Tree::new(&[("salt/main.sls", states)]), Kind::Plain));
    for (id, name) in [("owner", "`win_owner`"), ("perms", "`win_perms`"), ("shortcut", "file.shortcut")] {
        assert_failed(&result(id), &format!("{name} has no meaning outside Windows"));
    }
}

const ON_WINDOWS: &str = r"
{% set top = 'C:/brine-files/Каталог' %}
contents: {file.managed: [name: '{{ top }}/текст.txt', contents: [раз, два], makedirs: True]}
template: {file.managed: [name: '{{ top }}/template', source: 'salt://template', template: jinja]}
verbatim: {file.managed: [name: '{{ top }}/verbatim', source: 'salt://template']}
page: {file.managed: [name: '{{ top }}/page', contents: да, encoding: cp866]}
wide: {file.managed: [name: '{{ top }}/wide', contents: a=1, encoding: utf-16, replace: False]}
wide-edit: {file.keyvalue: [name: '{{ top }}/WIDE', key: a, value: я]}
local: {file.managed: [name: '{{ top }}/local', source: 'c:\brine-files\каталог\page']}
long: {file.managed: [name: '{{ top }}/{{ ('глубже' * 10 ~ '/') * 6 }}file', contents: x, makedirs: True]}
read-only: {file.managed: [name: 'C:\brine-files\read-only', contents: new]}
read-only-gone: {file.absent: [name: 'C:\brine-files\gone']}
cleaned: {file.recurse: [name: 'C:\brine-files\site', source: 'salt://site', clean: True]}
zip: {archive.extracted: [name: '{{ top }}/zip', source: 'SITE/app.zip', skip_verify: True]}
";

const REFUSED_ON_WINDOWS: &str = r"
mode: {file.managed: [name: 'C:\brine-files\no', mode: 644]}
group: {file.directory: [name: 'C:\brine-files\no', group: Users]}
no-drive: {file.managed: [name: /etc/motd]}
stream: {archive.extracted: [name: 'C:\brine-files\no', source: 'salt://stream.zip', enforce_toplevel: False]}
secret:
  file.managed:
    - name: C:\brine-files\secret
    - contents: sesame
    - win_inheritance: False
    - win_perms_reset: True
    - win_perms: {S-1-5-32-544: {perms: full_control}, S-1-5-32-545: {perms: [read_attributes]}}
";

fn zip_of(name: &str) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    archive.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
    archive.write_all(b"zipped").unwrap();
    archive.finish().unwrap().into_inner()
}

#[test]
fn files_on_windows() {
    let host = WindowsHost::start();
    let (site, _) = serve(zip_of("программа/файл"));
    let tree = host.tree(&[
        ("salt/main.sls", &ON_WINDOWS.replace("SITE", &site)),
        ("salt/refused.sls", REFUSED_ON_WINDOWS),
        ("salt/template", "a\n{{ 1 }}\n"),
        ("salt/site/index.html", "new"),
    ]);
    tree.write("salt/stream.zip", zip_of("file:stream"));
    host.cmd(r"mkdir C:\brine-files\gone C:\brine-files\site").succeeds();
    host.cmd(r"cd /d C:\brine-files & echo x> read-only & echo x> gone\file & echo x> site\INDEX.HTML & attrib +r read-only & attrib +r gone\file").succeeds();
    let brine = |words: &[&str]| tree.brine(&[&["--out", "json", "win1"], words].concat());
    brine(&["state.apply", "main"]).succeeds();
    let again = brine(&["state.apply", "main"]).succeeds().json();
    again["win1"].as_object().unwrap().values().for_each(assert_clean);

    let files = [
        ("Каталог/текст.txt", "раз\r\nдва\r\n".as_bytes()),
        ("Каталог/template", b"a\r\n1\r\n"),
        ("Каталог/verbatim", b"a\n{{ 1 }}\n"),
        ("Каталог/local", b"\xa4\xa0\r\n"),
        ("Каталог/wide", b"\xff\xfea\0=\0\x4f\x04\r\0\n\0"),
        ("Каталог/zip/программа/файл", b"zipped"),
        ("read-only", b"new\r\n"),
        ("site/index.html", b"new"),
    ];
    let has = |(name, bytes): (&str, &[u8])| {
        let digest = hex::encode(<sha2::Sha256 as sha2::Digest>::digest(bytes));
        format!(
            "{{% if not salt.file.check_hash('C:/brine-files/{name}', '{digest}') %}}{name}: test.fail_without_changes{{% endif %}}\n"
        )
    };
    let still_read_only =
        "{% if salt.file.get_attributes('C:/brine-files/read-only').readonly %}kept: test.nop{% endif %}";
    tree.write("salt/check.sls", files.map(has).concat() + still_read_only);
    brine(&["state.apply", "check"]).succeeds().says("kept");

    let result = by_id(&brine(&["state.apply", "refused"]), "win1");
    assert_failed(&result("mode"), "`mode` has no meaning on Windows");
    assert_failed(&result("group"), "`group` has no meaning on Windows");
    assert_failed(&result("no-drive"), "start it with a drive");
    assert_failed(&result("stream"), "would lead out of the target");
    if WindowsHost::is_real() {
        assert_eq!(result("secret")["changes"]["inheritance"], false);
        assert_clean(&by_id(&brine(&["state.sls_id", "secret", "refused"]), "win1")("secret"));
    } else {
        // Wine accepts an access list and keeps another.
        assert_failed(&result("secret"), "did not keep its new");
        host.cmd(r"if exist C:\brine-files\secret exit 1").succeeds();
    }
}
