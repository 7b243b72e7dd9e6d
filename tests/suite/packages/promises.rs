//! What every package manager is held to.

use super::{apply, comment_has, expect, start};

struct Manager {
    distribution: &'static str,
    packages: &'static str,
    program: &'static str,
    /// The arguments of `pkgrepo.managed`.
    repository: &'static str,
    /// The words by which it is asked to refresh and to install.
    verbs: [&'static str; 2],
    /// Python that takes its lock.
    lock: &'static str,
}

/// Logs each run of the manager. The first installation runs while another program has the lock.
const WRAPPER: &str = r#"#!/bin/sh
echo " $* " >>/tmp/log
case " $* " in *" INSTALL "*) mkdir /tmp/once 2>/dev/null && exec python3 -IS /srv/holder.py REAL "$@" ;; esac
exec REAL "$@"
"#;

const HOLDER: &str = "import fcntl, os, subprocess, sys
LOCK
status = subprocess.call(sys.argv[1:])
os.remove(lock.name)
sys.exit(status)
";

const TREE: &str = "
tests:
  pkgrepo.managed: REPOSITORY
both:
  pkg.installed: [pkgs: [tst-app, tst-tool], refresh: True]
tst-app:
  pkg.latest: [refresh: True]
absent:
  pkg.installed: [name: tst-none]
";

fn keeps_its_promises(manager: &Manager) {
    let Manager { distribution, program, verbs: [refresh, install], .. } = manager;
    let host = start(
        manager.packages,
        &[
            ("salt/main.sls", &TREE.replace("REPOSITORY", manager.repository)),
            ("wrapper", &WRAPPER.replace("INSTALL", install).replace("REAL", &format!("/usr/bin/{program}"))),
            ("holder.py", &HOLDER.replace("LOCK", manager.lock)),
        ],
    );
    host.receive("tests/stand-ins", "/srv/stand-ins");
    host.sh(&format!(
        "cp /srv/stand-ins/apk /usr/bin
        make-repository {distribution} tst-app=1.0 tst-lib=1.0 tst-tool=1.0
        install /srv/wrapper /usr/local/bin/{program}; touch /tmp/log"
    ));
    let runs = |verb: &str| {
        host.sh("cat /tmp/log")
            .lines()
            .filter(|line| line.contains(&format!(" {verb} ")))
            .map(String::from)
            .collect::<Vec<_>>()
    };

    expect(&apply(&host, &["main", "test=True"]), "????");
    assert!(runs(install).is_empty() && runs(refresh).is_empty());

    // Standard input is empty, so a question about the dependency would have ended the installation.
    let states = apply(&host, &["main"]);
    expect(&states, "++=!");
    assert_eq!(states[1]["changes"]["tst-lib"]["old"], "");
    comment_has(&states[3], "tst-none");
    assert_eq!(runs(refresh).len(), 1);
    let tries: Vec<_> = runs(install).into_iter().filter(|line| !line.contains("tst-none")).collect();
    assert_eq!(tries.len(), 2, "one try is refused, and the next is the only transaction: {tries:?}");
    assert!(tries.iter().all(|line| line.contains("tst-app tst-tool")), "{tries:?}");
}

#[test]
fn apt_waits_refreshes_once_and_installs_together() {
    keeps_its_promises(&Manager {
        distribution: "debian",
        packages: "",
        program: "apt-get",
        repository: "[name: 'deb [trusted=yes] file:/srv/repo ./']",
        verbs: ["update", "install"],
        lock: "lock = open('/var/lib/dpkg/lock-frontend', 'w'); fcntl.lockf(lock, fcntl.LOCK_EX)",
    });
}

#[test]
fn dnf_waits_refreshes_once_and_installs_together() {
    keeps_its_promises(&Manager {
        distribution: "fedora",
        packages: "dnf,dnf-plugins-core,rpm,createrepo-c",
        program: "dnf",
        repository: "[baseurl: 'file:///srv/repo', gpgcheck: 0]",
        verbs: ["expire-cache", "install"],
        lock: "lock = open('/var/lib/rpm/.rpm.lock', 'w'); fcntl.lockf(lock, fcntl.LOCK_EX)",
    });
}

#[test]
fn zypper_waits_refreshes_once_and_installs_together() {
    keeps_its_promises(&Manager {
        distribution: "opensuse",
        packages: "createrepo-c,rpm,zypper",
        program: "zypper",
        repository: "[baseurl: 'dir:/srv/repo', gpgcheck: False]",
        verbs: ["refresh", "install"],
        lock: "lock = open('/run/zypp.pid', 'w'); print(os.getpid(), file=lock, flush=True)",
    });
}

#[test]
fn pacman_waits_refreshes_once_and_installs_together() {
    keeps_its_promises(&Manager {
        distribution: "arch",
        packages: "libarchive-tools,makepkg,pacman-package-manager",
        program: "pacman",
        repository: "[baseurl: 'file:///srv/repo', siglevel: Never]",
        verbs: ["-Sy", "-S"],
        lock: "lock = open('/var/lib/pacman/db.lck', 'x')",
    });
}

#[test]
fn apk_waits_refreshes_once_and_installs_together() {
    keeps_its_promises(&Manager {
        distribution: "alpine",
        packages: "",
        program: "apk",
        repository: "[name: /srv/repo]",
        verbs: ["update", "add"],
        lock: "lock = open('/lib/apk/db/lock', 'w'); fcntl.flock(lock, fcntl.LOCK_EX)",
    });
}

/// Compares every pair of some versions, as brine and as a shell line that is given `$a` and `$b`.
fn sorts_as(distribution: &str, packages: &str, oracle: &str) {
    let versions = "1 1.0 1.00 1.0a 1.0.a 1.0.1 1.0~rc1 1.0^git1 1_0 1.10 1.9-2 1.9-10 1.9 1:0.1 1.0rc";
    let template =
        "{% for a in v %}{% for b in v %}{{ salt['pkg.version_cmp'](a, b) }}\n{% endfor %}{% endfor %}";
    let host = start(packages, &[("order", &format!("{{% set v = '{versions}'.split() %}}{template}"))]);
    let expected = host.sh(&format!("echo ID={distribution} >/etc/os-release; v='{versions}'; {oracle}"));
    let found =
        host.call(&["--out", "json", "slsutil.renderer", "/srv/order", "default_renderer=jinja"]).json();
    assert_eq!(found["local"].as_str().unwrap().trim(), expected.trim());
}

#[test]
fn versions_sort_as_rpm_and_pacman_sort_them() {
    sorts_as(
        "fedora",
        "dnf,dnf-plugins-core,rpm,createrepo-c",
        r#"python3 -c 'import rpm, sys
def parts(text, other):
    epoch, _, rest = text.rpartition(":")
    return epoch or "0", rest.split("-")[0], rest.partition("-")[2] if "-" in text and "-" in other else "1"
for a in sys.argv[1:]:
    for b in sys.argv[1:]: print(rpm.labelCompare(parts(a, b), parts(b, a)))' $v"#,
    );
    let pairs = "for a in $v; do for b in $v; do vercmp $a $b; done; done";
    sorts_as("arch", "libarchive-tools,makepkg,pacman-package-manager", pairs);
}
