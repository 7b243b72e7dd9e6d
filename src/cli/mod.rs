//! The command line: arguments in, exit code out.

pub(crate) fn main() -> std::process::ExitCode {
    std::process::ExitCode::FAILURE
}
