//! The packages that the states of a walk are going to ask for, so that a manager can prepare.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use super::apt::Excerpt;
use super::{Options, Wanted};
use crate::error::Result;
use crate::sync::locked;
use crate::system::{Reader, Writer};

/// What one state wants.
pub(crate) struct Expected {
    pub wanted: Vec<Wanted>,
    pub options: Options,
    /// Whether no guard or requisite may skip it.
    pub is_sure: bool,
}

#[derive(Default)]
pub(crate) struct PackageOutlook(pub(super) Mutex<Outlook>);

#[derive(Default)]
pub(super) struct Outlook {
    expected: Arc<Vec<Expected>>,
    pub names: HashSet<String>,
    pub excerpt: Option<Arc<Excerpt>>,
    /// Whether an excerpt could not be made, as on a full disk.
    pub is_hopeless: bool,
}

impl Outlook {
    pub fn forget_index(&mut self) {
        self.excerpt = None;
    }
}

/// What installing some packages may come to.
#[derive(Default)]
pub(crate) struct Reach {
    /// They themselves, and what they depend on.
    pub brought: HashSet<String>,
    /// Packages whose presence may change what the manager chooses.
    pub contested: HashSet<String>,
}

impl Reach {
    /// Whether one transaction for both may end otherwise than one after the other.
    pub fn bears_on(&self, other: &Self) -> bool {
        !(self.brought.is_disjoint(&other.contested) && other.brought.is_disjoint(&self.contested))
    }
}

impl Reader {
    pub fn expect_packages(&self, expected: Vec<Expected>) {
        let names = expected.iter().flat_map(|one| &one.wanted).map(|one| one.name.clone()).collect();
        *locked(&self.package_outlook.0) =
            Outlook { expected: Arc::new(expected), names, ..Outlook::default() };
    }

    pub(super) fn expected_packages(&self) -> Arc<Vec<Expected>> {
        Arc::clone(&locked(&self.package_outlook.0).expected)
    }
}

impl Writer {
    /// Does what the manager has put off until the end of a walk.
    pub fn finish_packages(&self) -> Result<()> {
        self.expect_packages(Vec::new());
        match self.package_manager() {
            Ok(manager) if !self.is_rehearsal => manager.finish(self),
            _ => Ok(()),
        }
    }
}
