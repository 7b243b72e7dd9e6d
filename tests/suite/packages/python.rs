//! pip, with wheels and projects on the host.

use serde_json::json;

use super::{apply, comment_has, expect, start};

/// A build backend that needs nothing from an index.
const BACKEND: &str = "
import os, shutil
def build_wheel(folder, *_, **__):
    return os.path.basename(shutil.copy('/srv/wheels/' + open('wheel').read().strip(), folder))
build_editable = build_wheel
";

const PROJECT: &str = "[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']\n";

#[test]
fn specifiers_accept_what_pip_accepts() {
    let versions = "0.9 1.0.dev1 1.0a1 1.0rc1 1.0 1.0.0+local.1 1.0.post1 1.0-2 1.1.5 v1.10 2.0b1 1!0.1";
    let specifiers =
        "==1 ==1.0+local.1 ==1.1.* !=1.0.* ~=1.0 ~=1.1.2 <2 <1.0rc2 >1.0 >=1.0.0,<=1.1.5 >1.0.post1 ===1.0";
    let tree = format!(
        "{{% for version in '{versions}'.split() %}}{{% set outer = loop %}}{{% for specifier in '{specifiers}'.split() %}}
'{{{{ version }}}} {{{{ specifier }}}}': {{pip.installed: [name: 'p{{{{ outer.index }}}}{{{{ specifier }}}}', target: /srv/lib]}}
{{% endfor %}}{{% endfor %}}"
    );
    let oracle = "import os, sys
from pip._vendor.packaging.specifiers import SpecifierSet
for number, version in enumerate(sys.argv[1].split(), 1):
    os.makedirs(f'/srv/lib/p{number}.dist-info')
    open(f'/srv/lib/p{number}.dist-info/METADATA', 'w').write(f'Name: P{number}\\nVersion: {version}\\n')
    for specifier in sys.argv[2].split():
        print(end='=' if SpecifierSet(specifier).contains(version, prereleases=True) else '?')
";
    let host = start("", &[("salt/main.sls", &tree), ("oracle.py", oracle)]);
    let marks = host.sh(&format!("python3 /srv/oracle.py '{versions}' '{specifiers}'"));
    expect(&apply(&host, &["main", "test=True"]), &marks);
}

#[test]
fn a_user_installs_from_a_file_a_checkout_and_a_project() {
    let tree = "
/home/app/env:
  virtualenv.managed: [user: app, system_site_packages: True, venv_bin: /srv/python-bare]
everything:
  pip.installed:
    - bin_env: /home/app/env
    - user: app
    - no_index: True
    - find_links: /srv/wheels
    - extra_args: [--no-build-isolation]
    - requirements: salt://requirements.txt
    - editable: /home/app/local
    - pkgs: ['git+file:///home/app/remote@v1#egg=tst-remote']
";
    let host = start(
        "",
        &[
            ("salt/main.sls", tree),
            ("salt/requirements.txt", "\u{feff}# Нужное\r\n\r\nTST.a==1.0\r\n"),
            ("python-bare", "#!/bin/sh\nexec python3 \"$@\" --without-pip\n"),
            ("project/backend.py", BACKEND),
            ("project/pyproject.toml", PROJECT),
        ],
    );
    host.sh("chmod -R a+rx /srv; useradd -m app; make-wheel tst-a=1.0 tst-extra=1.0 tst-local=1.0 tst-remote=1.0
        cd /home/app
        for name in local remote; do cp -r /srv/project $name; echo tst_$name-1.0-py3-none-any.whl >$name/wheel; done
        cd remote; git init -q; git add .; git -c user.name=t -c user.email=t@example.com commit -qm first; git tag v1
        chown -R app /home/app");
    expect(&apply(&host, &["main", "test=True"]), "??");
    let states = apply(&host, &["main"]);
    expect(&states, "++");
    assert_eq!(states[1]["changes"], json!({"requirements": true, "editable": true}));
    assert_eq!(host.sh("find /home/app/env -name 'tst_*-info' -user app | wc -l"), "3\n");
    expect(&apply(&host, &["main"]), "==");

    host.sh("sed -i s/@v1/@v2/ /srv/salt/main.sls");
    assert_eq!(apply(&host, &["main", "test=True"])[1]["changes"]["tst-remote"]["old"], "1.0");

    // Only pip can say what an extra needs.
    let single = |name| {
        let words =
            ["--out", "json", "state.single", "pip.installed", name, "bin_env=/home/app/env", "test=True"];
        let more = ["no_index=True", "find_links=/srv/wheels"];
        super::in_order(&host.call(&[&words[..], &more].concat()).json()["local"]).remove(0)
    };
    assert_eq!(single("name=tst-a[more]")["changes"], json!({"tst-extra": {"old": "", "new": "1.0"}}));
    comment_has(&single("name=--pre"), "not a requirement");
}
