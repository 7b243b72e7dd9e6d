//! The helper for aarch64, under qemu-user.

use crate::harness::{Host, Kind, Tree};

/// The sessions of this sshd run aarch64 programs through a binfmt_misc table of their own, which takes Linux 6.7.
const BECOME_ARM: &str = r#"
mkdir /opt/arm
printf '#!/bin/sh\necho Linux aarch64\n' >/opt/arm/uname
cat >/opt/arm/session <<'END'
#!/bin/sh -e
mount -t binfmt_misc arm /mnt
cat /usr/lib/binfmt.d/qemu-aarch64.conf >/mnt/register
PATH=/opt/arm:$PATH exec sh -c "$SSH_ORIGINAL_COMMAND"
END
chmod +x /opt/arm/*
sed -i 's|^|command="exec unshare --map-root-user --mount /opt/arm/session" |' /etc/ssh/authorized_keys
"#;

#[test]
fn the_aarch64_helper_applies_the_example_tree() {
    let host = Host::with_sshd("web1", Kind::Plain);
    host.sh(BECOME_ARM);
    let tree = Tree::new(&[]);
    tree.copy("examples/demo");
    let settings = format!("user: root, priv: {}, grains: {{shop_home: /srv/shop}}", host.key().display());
    tree.write("roster", host.roster_entry(&settings));

    tree.brine(&["--version"]).succeeds().says("aarch64-unknown-linux-musl");
    tree.brine(&["web1", "state.apply"]).succeeds().says("1 changed");
    assert!(host.sh("cat /srv/shop/shop.conf").contains("peers = web1"));
    tree.brine(&["web1", "state.apply"]).succeeds().says("0 changed");
    assert_eq!(tree.brine(&["--out=json", "web1", "grains.get", "cpuarch"]).json()["web1"], "aarch64");

    host.sh("sed -i s/aarch64/riscv64/ /opt/arm/uname");
    tree.brine(&["web1", "test.ping"]).exits(20).says("has no helper for Linux riscv64");
}
