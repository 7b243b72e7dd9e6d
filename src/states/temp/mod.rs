//! `temp.*`: new files and directories that only their owner can read, and that nothing removes.

use camino::Utf8PathBuf;

use crate::arguments::NonEmpty;
use crate::contract::{Family, Platform, Reply, functions};
use crate::error::Result;
use crate::system::Writer;
use crate::system::files::Permissions;

pub(super) static FAMILY: Family =
    Family { functions: &[FUNCTIONS], platform: Platform::Both, ..Family::DEFAULT };

functions! {
    /// Makes an empty file, and returns its path.
    "temp.file" Name {
        /// The end of its name.
        suffix: String = "",
        /// The start of its name.
        prefix: String = "tmp",
        /// The directory to make it in.
        parent: NonEmpty<Utf8PathBuf>,
    } => file(given, host);

    /// Makes a directory, and returns its path.
    "temp.dir" Name => dir(given, host);
}

impl Name {
    /// One that nobody can guess.
    fn path(&self) -> Utf8PathBuf {
        let parent =
            self.parent.0.clone().unwrap_or_else(|| std::env::temp_dir().to_string_lossy().as_ref().into());
        parent.join(format!("{}{:032x}{}", self.prefix, rand::random::<u128>(), self.suffix))
    }
}

fn file(given: Name, host: &Writer) -> Result<impl Reply> {
    let path = given.path();
    host.replace_file(&path, std::io::empty(), Permissions::mode(0o600)).and(Ok(path))
}

fn dir(given: Name, host: &Writer) -> Result<impl Reply> {
    let path = given.path();
    host.make_dir(&path, Permissions::mode(0o700)).and(Ok(path))
}
