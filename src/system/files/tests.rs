use std::fs;
use std::io::{self, Read};
use std::path::Path;

use camino::Utf8PathBuf;

use super::{Location, Mode, Permissions};
use crate::system::Writer;

fn sandbox() -> (tempfile::TempDir, Utf8PathBuf, Writer) {
    let guard = tempfile::tempdir().unwrap();
    let host = Writer::default();
    let top = host.real_path(guard.path()).unwrap();
    (guard, top, host)
}

/// Content that runs a check while it is being written, and then breaks off.
struct Interrupted<F>(F);

impl<F: FnMut()> Read for Interrupted<F> {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        self.0();
        Err(io::Error::other("cut off"))
    }
}

#[test]
fn a_replaced_file_keeps_its_mode_and_extended_attributes() {
    let (_guard, top, host) = sandbox();
    let path = top.join("file");
    host.replace_file(&path, &b"old"[..], Permissions::mode(0o2750)).unwrap();
    let has_attributes = xattr::set(&path, "user.note", b"kept").is_ok();
    host.replace_file(&path, &b"new"[..], Permissions::KEEP).unwrap();
    assert_eq!(host.read(&path).unwrap().unwrap(), b"new");
    assert_eq!(host.entry(&path).unwrap().unwrap().mode, Mode(0o2750));
    if has_attributes {
        assert_eq!(xattr::get(&path, "user.note").unwrap().unwrap(), b"kept");
    } else {
        eprintln!("not tested: {top} has no extended attributes");
    }
}

#[test]
fn a_draft_is_private_and_a_failed_write_leaves_no_trace() {
    let (_guard, top, host) = sandbox();
    let path = top.join("file");
    fs::write(&path, "old").unwrap();
    let mut drafts = Vec::new();
    let look = || drafts = host.walk(&top, |_| true).unwrap();
    assert!(host.replace_file(&path, Interrupted(look), Permissions::mode(0o644)).is_err());
    assert_eq!((drafts.len(), drafts[0].1.mode), (2, Mode(0o600)));
    assert_eq!(host.list(&top).unwrap(), [Path::new("file")]);
    assert_eq!(host.read(&path).unwrap().unwrap(), b"old");
}

#[test]
fn links_below_a_named_directory_are_never_followed() {
    let (_guard, top, host) = sandbox();
    host.make_dirs(top.join("outside"), Permissions::KEEP).unwrap();
    host.make_dirs(top.join("tree"), Permissions::KEEP).unwrap();
    host.replace_file(top.join("outside/file"), &b"safe"[..], Permissions::mode(0o600)).unwrap();
    host.replace_with_link(top.join("tree/dir"), "../outside".into()).unwrap();
    host.replace_with_link(top.join("tree/file"), "../outside/file".into()).unwrap();

    let tree = Location::from(top.join("tree"));
    assert!(host.replace_file(tree.child("dir/file"), &b"lost"[..], Permissions::KEEP).is_err());
    assert!(host.set_permissions(tree.child("dir/file"), Permissions::mode(0o666)).is_err());
    assert!(host.open(tree.child("file")).is_err());
    assert!(host.open(tree.child("../outside/file")).is_err());
    host.set_permissions(tree.child("file"), Permissions::mode(0o666)).unwrap();
    host.remove(format!("{top}/tree/dir/")).unwrap();
    host.remove(&tree).unwrap();

    assert_eq!(host.entry(&tree).unwrap(), None);
    assert_eq!(host.read(top.join("outside/file")).unwrap().unwrap(), b"safe");
    assert_eq!(host.entry(top.join("outside/file")).unwrap().unwrap().mode, Mode(0o600));
}

#[test]
fn real_paths_resolve_broken_links_and_refuse_loops() {
    let (_guard, top, host) = sandbox();
    host.replace_with_link(top.join("broken"), "missing/../file".into()).unwrap();
    host.replace_with_link(top.join("loop"), "loop".into()).unwrap();
    assert_eq!(host.real_path(top.join("broken")).unwrap(), top.join("file"));
    assert!(host.real_path(top.join("loop")).is_err());
}

#[test]
fn a_directory_is_not_moved_into_itself() {
    let (_guard, top, host) = sandbox();
    host.make_dirs(top.join("data/mounted"), Permissions::KEEP).unwrap();
    fs::write(top.join("data/file"), "kept").unwrap();
    let move_to = |to: &str| host.move_by_copying(&top.join("data").into(), &top.join(to).into());
    assert!(move_to("data/mounted/data").is_err());
    move_to("database").unwrap();
    assert_eq!(host.list(&top).unwrap(), [Path::new("database")]);
    assert_eq!(host.read(top.join("database/file")).unwrap().unwrap(), b"kept");
}
