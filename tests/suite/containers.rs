//! What the contract does not show of Docker and LXD: refusals, reactions and functions.

use serde_json::json;

use crate::harness::{Host, Kind, Tree};

pub const START_DOCKER: &str = r#"
mkdir -p /etc/docker /tmp/root/bin
echo '{"storage-driver": "vfs", "iptables": false, "ip-forward": false}' >/etc/docker/daemon.json
# Docker turns IPv6 off in a container. These settings are those of the host's own network.
mount --bind -o rw /proc/sys/net /proc/sys/net && mount -o remount,bind,rw /proc/sys/net
systemctl start docker
cp /bin/busybox /tmp/root/bin
tar -cC /tmp/root . | docker import - tiny
"#;

const WEB: &str = "
/srv/page: {file.managed: [contents: {{ pillar.get('page', 'one') }}]}
web:
  docker_container.running:
    - image: tiny
    - stop_signal: SIGKILL
    - command: {{ pillar.get('command', '/bin/busybox sleep 1000') }}
    - environment: {{ pillar.get('env', {}) | json }}
    - networks: {{ pillar.get('networks', []) | json }}
    - watch: [/srv/page]
";

#[test]
fn a_container_is_replaced_only_by_one_that_the_engine_accepts() {
    let once = "job: {docker_container.run: [image: tiny, command: /bin/busybox sh -c 'echo привет; exit 3', rm: True]}";
    let typo = "web: {docker_container.running: [image: tiny, prot_bindings: [80]]}";
    let tree = Tree::new(&[("salt/web.sls", WEB), ("salt/once.sls", once), ("salt/typo.sls", typo)]);
    let host = Host::with_options(&tree, Kind::Systemd, &["--packages=docker.io"]);
    host.call(&["state.apply", "web"]).exits(1).says("install and start Docker");
    host.sh(START_DOCKER);
    let apply = |pillar: &str| host.call(&["state.apply", "web", &format!("pillar={pillar}")]);
    let running = || host.sh("docker ps --all --format '{{.ID}} {{.Names}} {{.State}}'");

    apply("{}").succeeds();
    let first = running();
    apply("{networks: [nowhere]}").exits(1).says("nowhere");
    apply("{networks: [nowhere], env: {A: b}}").exits(1).says("nowhere");
    host.call(&["state.apply", "typo"]).exits(1).says("did you mean 'port_bindings'");
    assert_eq!(running(), first);

    apply("{page: two}").succeeds().says("forced");
    assert!(running() != first && running().ends_with(" web running\n"));
    apply("{page: two, env: {WORD: swordfish}}").succeeds().says("WORD").never_says("swordfish");
    apply("{page: two}").succeeds().says("WORD");
    assert_eq!(host.call(&["--out=json", "docker.state", "web"]).json()["local"], "running");

    host.call(&["state.apply", "once"]).exits(1).says("привет").says("ended with status 3");
    assert_eq!(
        host.call(&["--out=json", "docker.list_containers", "all=True"]).json()["local"],
        json!(["web"])
    );

    // The engine answers a start of what has started already with "not modified".
    host.call(&["docker.start", "web"]).succeeds();
    host.call(&["docker.stop", "web"]).succeeds().says("stopped");
}

const START_LXD: &str = r#"
systemctl start lxd
lxc storage create default dir
lxc profile device add default root disk path=/ pool=default
lxc profile set default security.privileged true
mkdir -p /tmp/image/rootfs/bin /tmp/image/rootfs/sbin /tmp/image/rootfs/etc
cd /tmp/image
cp /bin/busybox rootfs/bin
ln -s /bin/busybox rootfs/sbin/init
touch rootfs/etc/inittab
printf 'architecture: %s\ncreation_date: 1\n' "$(uname -m)" >metadata.yaml
tar -czf ../tiny.tar.gz *
lxc image import ../tiny.tar.gz --alias tiny
lxc launch tiny one
"#;

#[test]
fn lxd_functions_reach_into_a_container_in_place_of_a_trees_pylxd() {
    let script = "#!/bin/busybox sh\necho привет >/said; echo done; exit 4\n";
    let pylxd = "import pylxd\n\ndef container_execute(name, cmd):\n    pass\n";
    let tree = Tree::new(&[("salt/script", script), ("salt/_modules/lxd.py", pylxd)]);
    let host = Host::with_options(&tree, Kind::Systemd, &["--packages=lxd,lxd-client"]);
    host.sh(START_LXD);
    host.call(&["lxd.container_file_put", "one", "salt://script", "/моя программа", "mode=700"]).succeeds();
    let ran = host.call(&["--out=json", "lxd.container_execute", "one", "['/моя программа']"]).exits(1);
    assert_eq!(ran.json()["local"], json!({"exit_code": 4, "stdout": "done\n", "stderr": ""}));
    host.call(&["lxd.container_file_get", "one", "/said", "/srv/said"]).succeeds();
    assert_eq!(host.sh("cat /srv/said"), "привет\n");
    host.call(&["state.single", "lxd_container.absent", "one"]).exits(1).says("stop: True");
}
