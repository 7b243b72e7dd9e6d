use std::io::Write;

/// The first of these programs that is installed. Under CI, one must be.
#[expect(clippy::disallowed_methods, reason = "this is not brine's output")]
pub fn installed(names: &[&'static str]) -> Option<&'static str> {
    let path = std::env::var_os("PATH").unwrap();
    let found =
        names.iter().find(|name| std::env::split_paths(&path).any(|folder| folder.join(name).exists()));
    if found.is_none() {
        assert!(std::env::var_os("CI").is_none(), "CI must install one of {names:?}");
        // Written directly, since the test harness hides what `eprintln!` prints.
        let notice = format!("NOT RUN: a test needs one of {names:?} on PATH\n");
        std::io::stderr().write_all(notice.as_bytes()).unwrap();
    }
    found.copied()
}
