//! Block devices, mounts, swap and logical volumes.

pub(crate) mod devices;
pub(crate) mod fstab;
pub(crate) mod mounts;
pub(crate) mod options;

/// Reads the `\040` that stands for a space in fstab(5) and in the kernel's tables.
pub(crate) fn unescape(field: &str) -> String {
    [(r"\040", " "), (r"\011", "\t"), (r"\012", "\n"), (r"\043", "#"), (r"\ ", " "), (r"\134", r"\")]
        .into_iter()
        .fold(field.to_owned(), |field, (escape, letter)| field.replace(escape, letter))
}

pub(crate) fn escape(field: &str) -> String {
    field.replace(' ', r"\040").replace('\t', r"\011").replace('\n', r"\012")
}
