//! The states and functions of the basic helper. The linker leaves out whatever this table does not reach.

use super::{cmd, file, group, pkg, service, test, user};
use crate::contract::Family;

/// The rows of a table that have these names. A name that it lacks stops the build.
macro_rules! picked {
    ($table:expr, $($name:literal),+) => {
        &[$({
            let mut index = 0;
            while !$table[index].name.eq_ignore_ascii_case($name) {
                index += 1;
            }
            $table[index]
        }),+]
    };
}

pub(super) static FAMILIES: &[&Family] = &[
    &cmd::FAMILY,
    &Family {
        states: picked!(
            file::FAMILY.states,
            "file.absent",
            "file.append",
            "file.directory",
            "file.managed",
            "file.recurse",
            "file.replace",
            "file.symlink"
        ),
        functions: &[picked!(
            file::functions::inspect::FUNCTIONS,
            "file.directory_exists",
            "file.file_exists"
        )],
        ..file::FAMILY
    },
    &Family { functions: &[], ..group::FAMILY },
    &Family {
        states: picked!(pkg::FAMILY.states, "pkg.installed", "pkg.latest", "pkg.purged", "pkg.removed"),
        functions: &[],
        ..pkg::FAMILY
    },
    &service::FAMILY,
    &Family {
        functions: &[picked!(test::FAMILY.functions[0], "test.echo", "test.ping", "test.version")],
        ..test::FAMILY
    },
    &Family { functions: &[], ..user::FAMILY },
];

#[cfg(feature = "controller")]
pub(crate) fn has_state(name: &str) -> bool {
    FAMILIES.iter().flat_map(|family| family.states).any(|row| row.name == name)
}

#[cfg(feature = "controller")]
pub(crate) fn has_function(name: &str) -> bool {
    FAMILIES.iter().flat_map(|family| family.functions).copied().flatten().any(|row| row.name == name)
}
