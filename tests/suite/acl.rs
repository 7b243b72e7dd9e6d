//! Access lists and the journal.

use crate::harness::{Host, Kind, Tree};

#[test]
fn a_rollback_puts_lists_and_modes_back() {
    let main = "/srv/out/made: {file.managed: [contents: x], acl.present: [acl_type: user, acl_name: bin, perms: rwx]}
/srv/out/tree: {acl.present: [acl_type: group, acl_name: adm, perms: rwX, recurse: True, force: True]}
inherited: {acl.present: [name: /srv/out/tree, acl_type: 'd:user', acl_name: bin, perms: r]}
/srv/out/tree/file: {file.managed: [contents: new, mode: '0600']}
";
    let host = Host::with_tree(&Tree::new(&[("salt/main.sls", main)]), Kind::Plain);
    host.sh("mkdir -p /srv/out/tree; echo old > /srv/out/tree/file");
    host.call(&["acl.modfacl", "user", "nobody", "r", "/srv/out/tree/file"]).succeeds();
    let look = || {
        host.call(&["acl.getfacl", "/srv/out", "recursive=True"]).succeeds().stdout.clone()
            + &host.sh("ls -lR --time-style=+ /srv/out; cat /srv/out/tree/file")
    };
    let before = look();
    host.call(&["state.apply", "main"]).succeeds();
    assert!(look().contains("adm") && !look().contains("nobody"));
    host.call(&["state.rollback"]).succeeds();
    assert_eq!(look(), before);
}

#[test]
fn a_source_without_entries_is_no_success() {
    let tree = Tree::new(&[("salt/entries", "# file: x\ruser:bin:r--\r")]);
    let host = Host::with_tree(&tree, Kind::Plain);
    host.call(&["state.single", "acl.present", "/srv", "source=salt://entries"])
        .exits(1)
        .says("holds no entry");
}
