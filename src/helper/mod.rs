//! The request loop and graph walker that run on a host.

mod walker;

pub(crate) fn main() -> std::process::ExitCode {
    std::process::ExitCode::FAILURE
}
