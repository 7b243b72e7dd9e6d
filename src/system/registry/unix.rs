//! There is no registry here.

use super::{Data, Descriptor, Key};
use crate::error::Result;
use crate::system::machine::meaningless;

fn absent<T>() -> Result<T> {
    Err(meaningless("the registry"))
}

pub(super) fn exists(_: &Key) -> Result<bool> {
    absent()
}

pub(super) fn value(_: &Key, _: &str) -> Result<Option<Data>> {
    absent()
}

pub(super) fn values(_: &Key) -> Result<Vec<(String, Data)>> {
    absent()
}

pub(super) fn subkeys(_: &Key) -> Result<Vec<String>> {
    absent()
}

pub(super) fn set_value(_: &Key, _: &str, _: Option<&Data>) -> Result<()> {
    absent()
}

pub(super) fn make_volatile(_: &Key) -> Result<()> {
    absent()
}

pub(super) fn descriptor(_: &Key) -> Result<Descriptor> {
    absent()
}

pub(super) fn set_descriptor(_: &Key, _: &Descriptor) -> Result<()> {
    absent()
}

pub(super) fn set_key(_: &Key, _: bool) -> Result<()> {
    absent()
}
