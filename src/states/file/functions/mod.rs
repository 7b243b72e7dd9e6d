//! The `file.*` functions.

pub(crate) mod backup;
pub(crate) mod change;
pub(crate) mod edit;
pub(crate) mod find;
pub(crate) mod inspect;
pub(crate) mod managed;
pub(crate) mod names;
pub(crate) mod node;
pub(crate) mod storage;
pub(crate) mod windows;
