//! Temporary trees, throw-away hosts, and what a command printed.

mod host;
mod outcome;
mod program;
mod terminal;
mod tools;
mod tree;
mod windows;

pub use host::{Fleet, Host, Kind};
pub use outcome::Outcome;
pub use program::brine;
pub use terminal::Terminal;
pub use tools::installed;
pub use tree::Tree;
pub use windows::WindowsHost;
