//! Finds out what has kept the helper from starting on Windows.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use tokio::time::timeout;

use super::connection::Connection;
use super::remote::Remote;
use crate::error::{Error, error};

const SIGN: &str = "brine-start-error=";
const SIGNING: &str = "use a release whose helper is signed, and trust its publisher";

/// What is said when Windows gives no reason.
pub(super) const SUSPECTS: &str = "Smart App Control, Defender or AppLocker may have stopped it";

/// A shell tells the reason only in the host's language, so PowerShell tries again and gives Windows' number.
pub(super) async fn reason(connection: &Connection, path: &str) -> Option<Error> {
    let script = format!(
        "if (-not (Test-Path '{path}')) {{ '{SIGN}2' }} else {{ \
         try {{ & '{path}' a b c 2>$null }} catch {{ '{SIGN}' + $_.Exception.InnerException.NativeErrorCode }} }}"
    );
    let encoded = STANDARD.encode(Vec::from_iter(script.encode_utf16().flat_map(u16::to_le_bytes)));
    let line = format!("powershell -NoProfile -NonInteractive -EncodedCommand {encoded}");
    let asked = Remote::start(connection, line).await.ok()?;
    let said = timeout(connection.timeout, asked.finish(&[])).await.ok()?.ok()?.stdout;
    explain(said.split_once(SIGN)?.1.lines().next()?.trim().parse().ok()?, path)
}

fn explain(code: u32, path: &str) -> Option<Error> {
    let (stopper, remedy) = match code {
        2 => ("Defender or another virus scanner has removed", "restore it, and exclude its folder"),
        5 => (
            "An access list, or Defender's rule on programs that are not widespread, has stopped",
            "exclude its folder from that rule",
        ),
        225 | 226 => ("Defender or another virus scanner has stopped", "exclude its folder"),
        786 | 1260 => (
            "AppLocker or a software restriction policy has stopped",
            "set `thin_dir` to a folder that it allows",
        ),
        4550..=4559 | 4580..=4583 => {
            ("Smart App Control or App Control for Business has stopped", "allow its hash")
        }
        _ => return None,
    };
    Some(
        error!("{stopper} the helper {path} (Windows' error {code})").hint(format!("{remedy}; or {SIGNING}")),
    )
}

#[cfg(test)]
mod tests {
    use super::explain;

    #[test]
    fn each_guard_of_windows_is_named() {
        for (code, name) in [(4551, "Smart App Control"), (225, "Defender"), (1260, "AppLocker")] {
            assert!(explain(code, "a.exe").unwrap().message().contains(name));
        }
        assert!(explain(193, "a.exe").is_none());
    }
}
