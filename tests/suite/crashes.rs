//! A mixed tree, with a kill or a full disk at random points: every later run converges or fails.

use crate::harness::{Host, Kind, Outcome, Tree, brine};

const MAIN: &str = "/srv/out/conf: {file.managed: [source: /srv/in/1]}
/srv/out/copy: {file.copy: [source: /srv/in]}
/srv/out/unpacked: {archive.extracted: [source: /srv/in.tar, enforce_toplevel: false, if_missing: /srv/out/unpacked]}
/srv/out/moved: {file.rename: [source: /srv/origin]}
/srv/out/tree: {file.recurse: [source: salt://tree, clean: true]}
/srv/out/list: {file.append: [text: [one, two]]}
/srv/out/link: {file.symlink: [target: conf]}
load: {cmd.run: [name: cp /srv/out/conf /srv/out/loaded, onchanges: [file: /srv/out/conf]]}
index: {cmd.wait: [name: ls /srv/out/tree > /srv/out/index, listen: [file: /srv/out/tree]]}
count: {cmd.wait: [name: ls /srv/out/unpacked > /srv/out/count, watch: [archive: /srv/out/unpacked]]}
";

/// The journal and the debts share the small disk.
const RESET: &str = "cd /srv; umount -q /var/lib/brine disk out || :; rm -rf origin; cp -r in origin
    mkdir -p disk out /var/lib/brine; mount -t tmpfs -o size=32m none disk; mkdir disk/out disk/brine
    mount --bind disk/out out; mount --bind disk/brine /var/lib/brine; echo zero > out/list; echo old > out/conf";
const LOOK: &str = "cd /srv/out; find . -printf '%p %y %l\\n' | sort; find . -type f | sort | xargs md5sum; ls /srv | grep -c origin || :";

const ROUNDS: u64 = 40;

#[test]
fn after_any_kill_or_full_disk_success_means_the_whole_tree() {
    let tree = Tree::new(&[("salt/main.sls", MAIN)]);
    (0..20).for_each(|number| tree.write(&format!("salt/tree/{number}"), "x".repeat(number * 1000)));
    let host = Host::with_options(&tree, Kind::Plain, &["--packages=strace"]);
    host.sh(
        "cd /srv; mkdir in; for n in $(seq 12); do seq $((n * 1000)) > in/$n; done; tar -cf in.tar -C in .",
    );
    let apply = || host.call(&["state.apply", "main"]);
    host.sh(RESET);
    apply().succeeds();
    let (whole, needed) = (host.sh(LOOK), host.sh("df -k --output=used /srv/disk | tail -1"));
    let needed: u64 = needed.trim().parse().unwrap();

    let mut stopped = [0; 2];
    for seed in 0..ROUNDS {
        let mut random = fastrand::Rng::with_seed(seed);
        host.sh(RESET);
        for _ in 0..2 {
            let kills = seed % 2 == 0;
            let outcome = if kills {
                let (calls, most) = random
                    .choice([
                        ("renameat,renameat2,rename", 50),
                        ("write", 120),
                        ("mkdirat", 5),
                        ("unlinkat", 15),
                    ])
                    .unwrap();
                let inject = format!("inject={calls}:signal=KILL:when={}", random.u32(1..most));
                let mut traced = host.command("env");
                traced.args(["--chdir=/srv", "strace", "-fqqo/dev/null", "-e", &inject]).arg(brine());
                Outcome::of(traced.args(["call", "state.apply", "main"]))
            } else {
                let free = random.u64(0..needed);
                host.sh(&format!(
                    "cd /srv/disk; rm -f fill; cat /dev/zero > fill 2>/dev/null || truncate -s -{free}k fill"
                ));
                apply()
            };
            match outcome.code {
                Some(0) => assert_eq!(host.sh(LOOK), whole, "seed {seed}: a false success"),
                _ => stopped[usize::from(kills)] += 1,
            }
        }
        host.sh("rm -f /srv/disk/fill");
        let mut last = apply();
        if last.stdout.contains("a move was cut off") {
            host.sh("diff -r /srv/origin /srv/out/moved; rm -r /srv/origin");
            last = apply();
        }
        assert_eq!((last.code, host.sh(LOOK)), (Some(0), whole.clone()), "seed {seed}: {}", last.stdout);
    }
    assert!(stopped.iter().all(|count| *count > ROUNDS / 4), "too few runs were stopped: {stopped:?}");
}
