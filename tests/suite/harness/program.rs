use std::path::PathBuf;

/// The program under test: `$BRINE`, or else the one that Cargo has just built.
pub fn brine() -> PathBuf {
    let path = std::env::var_os("BRINE").unwrap_or_else(|| env!("CARGO_BIN_EXE_brine").into());
    std::path::absolute(path).unwrap()
}
