//! The command line: arguments in, exit code out.

mod ssh_flags;

pub(crate) fn main() -> std::process::ExitCode {
    std::process::ExitCode::FAILURE
}
