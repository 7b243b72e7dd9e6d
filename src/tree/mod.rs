//! Configuration, file roots, `salt://` look-up and top files.

mod config;
mod file;
mod git;
mod listing;
mod matcher;
mod nested_match;
mod paths;
mod roots;
pub(crate) mod sdb;
pub(crate) mod top;
mod url;
mod vault;
pub(crate) mod web;

pub(crate) use config::{Config, ConfigKind, flattened, refuse_for_hosts};
#[cfg(test)]
pub(crate) use config::{LACKING, LACKING_ON_HOSTS};
pub(crate) use file::{MAX_TEXT_BYTES, TreeFile, read_bytes, read_text};
pub(crate) use listing::Listing;
pub(crate) use matcher::{Matcher, Subject};
pub(crate) use paths::{expand_glob, expand_home};
pub(crate) use roots::Roots;
pub(crate) use url::SaltUrl;
