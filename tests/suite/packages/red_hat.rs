//! dnf 4 and dnf 5, where they would let a state succeed falsely or fail for nothing.

use super::{apply, comment_has, expect};
use crate::harness::{Host, Kind, Tree};

/// `rpm NAME VERSION LINE` builds an empty package with one more line in its header.
const SETUP: &str = r#"make-repository fedora tst-tool=1.0
    rpm() { printf 'Name: %s\nVersion: %s\nRelease: 1\nSummary: -\nLicense: -\nBuildArch: noarch\n%s\n%%description\n%%files\n' "$@" > /tmp/spec
        rpmbuild --quiet -bb --define '_rpmdir /srv/repo' --define '_rpmfilename %%{NAME}-%%{VERSION}.rpm' /tmp/spec; }
    rpm tst-full 1 'Provides: tst-alias'; rpm tst-old 1 ''; rpm tst-stuck 1 ''; rpm tst-hidden 1 ''; rpm kernel 1 ''
    rpm tst-new 1 'Obsoletes: tst-old'; rpm tst-stuck 2 'Requires: tst-nowhere'
    cd /srv/repo
    sed -i 's|</comps>|<environment><id>whole</id><name>Whole</name><grouplist><groupid>tools</groupid></grouplist></environment>&|' comps.xml
    createrepo_c --quiet --no-database --groupfile comps.xml .; mkdir -p /etc/yum.repos.d
    printf '[tests]\nbaseurl=file:///srv/repo\ngpgcheck=0\n' > /etc/yum.repos.d/tests.repo
    printf '[main]\nbest=False\nskip_if_unavailable=False\nexcludepkgs=tst-hidden\n' > /etc/dnf/dnf.conf"#;

fn holds_with(options: &[&str]) {
    let main = "
tst-alias: pkg.installed
tst-hidden: {pkg.installed: [disableexcludes: all]}
whole: pkg.group_installed
tst-none: pkg.latest";
    let files = [
        ("salt/main.sls", main),
        ("salt/all.sls", "all: {pkg.uptodate: [refresh: True]}"),
        ("salt/past.sls", "kernel: {pkg.installed: [disablerepo: dead]}"),
        ("salt/restart.sls", "restart: {system.reboot: [only_on_pending_reboot: True]}"),
    ];
    let host = Host::with_options(&Tree::new(&files), Kind::Plain, options);
    host.receive("tests/cases/bin", "/usr/local/bin");
    host.sh(SETUP);
    expect(&apply(&host, &["main"]), "+++!");
    let again = apply(&host, &["main"]);
    expect(&again, "===!");
    comment_has(&again[3], "tst-none");

    host.sh("rpm -i /srv/repo/tst-old-1.rpm");
    expect(&apply(&host, &["all"]), "+");
    host.sh("rpm -q tst-new; rpm -i /srv/repo/tst-stuck-1.rpm");
    let stuck = apply(&host, &["all"]);
    expect(&stuck, "!");
    comment_has(&stuck[0], "still waiting: tst-stuck");

    expect(&apply(&host, &["restart", "test=True"]), "=");
    host.sh("printf '[dead]\nbaseurl=file:///nowhere\n' > /etc/yum.repos.d/dead.repo");
    expect(&apply(&host, &["past"]), "+");
    expect(&apply(&host, &["restart", "test=True"]), "?");
    expect(&apply(&host, &["all"]), "!");
}

#[test]
fn dnf_4_is_taken_at_its_word_only_where_that_holds() {
    holds_with(&["--packages=dnf,dnf-plugins-core,rpm,createrepo-c"]);
}

#[test]
#[ignore = "it installs Debian sid"]
fn dnf_5_is_taken_at_its_word_only_where_that_holds() {
    holds_with(&["--release=sid", "--packages=dnf5,rpm,createrepo-c"]);
}
