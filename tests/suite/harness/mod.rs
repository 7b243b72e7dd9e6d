//! Temporary trees, throw-away hosts, and what a command printed.

mod host;
mod outcome;
mod program;
mod tools;
mod tree;
mod windows;

pub use host::{Fleet, Host, Kind};
pub use outcome::Outcome;
pub use program::brine;
pub use tools::installed;
pub use tree::Tree;
pub use windows::WindowsHost;
