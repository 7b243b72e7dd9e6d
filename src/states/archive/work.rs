//! What `archive.extracted` has decided to do.

use camino::Utf8PathBuf;

use super::formats::{Archive, Manner, Target};
use super::options::Options;
use super::receipt::Receipt;
use super::survey::misowned;
use crate::contract::Apply;
use crate::error::Result;
use crate::states::file::access::Access;
use crate::states::file::source::OnDisk;
use crate::system::files::{Location, Permissions};
use crate::value::Value;

pub(super) struct Opened {
    pub archive: Archive,
    pub _file: OnDisk,
}

pub(super) struct Unpacking {
    pub opened: Opened,
    pub options: Options,
    pub target: Target,
    pub removals: Vec<Location>,
    pub receipt: (Receipt, Utf8PathBuf),
    pub most_reported: usize,
}

pub(super) struct Work {
    pub top: Utf8PathBuf,
    pub unpacking: Option<Unpacking>,
    pub owner: Access,
    /// The paths that, with all they hold, are to have that owner.
    pub owned: Vec<Location>,
}

impl Work {
    pub fn perform(&self, on: &mut Apply) -> Result<String> {
        if let Some(unpacking) = &self.unpacking {
            self.unpack(unpacking, on)?;
        }
        for at in misowned(on.host, &self.owned, &self.owner)? {
            on.host.set_permissions(at, self.owner.permissions)?;
            on.changed("updated ownership", true);
        }
        Ok(match &self.unpacking {
            Some(Unpacking { most_reported, receipt: (receipt, _), .. })
                if *most_reported < receipt.listing.paths.len() =>
            {
                format!(
                    "The archive was extracted to {}. Output was trimmed to {most_reported} number of lines",
                    self.top
                )
            }
            Some(_) => format!("The archive was extracted to {}", self.top),
            None => format!("The owner of what is in {} was set", self.top),
        })
    }

    /// Whether new files get an owner that they would not have had anyway.
    pub fn gives_away(&self, own_ids: (u32, u32)) -> bool {
        !self.owned.is_empty() && !self.owner.differences_from(own_ids, None).is_empty()
    }

    fn unpack(&self, unpacking: &Unpacking, on: &mut Apply) -> Result<()> {
        let Unpacking { opened, options, target, removals, receipt: (receipt, place), most_reported } =
            unpacking;
        // An extraction that breaks off leaves the files of neither archive.
        on.host.remove(place)?;
        let mut removed = Vec::new();
        let cleared =
            removals.iter().try_for_each(|at| on.host.remove(at).map(|()| removed.push(at.to_string())));
        if !removed.is_empty() {
            on.changed("removed", removed);
        }
        cleared?;
        if !on.host.is_directory(&self.top) {
            on.host.make_dirs(&self.top, Permissions { gid: None, ..self.owner.permissions })?;
            on.changed("directories_created", vec![self.top.join("")]);
        }
        let owned: std::collections::HashSet<_> = self.owned.iter().map(Location::path).collect();
        let owner = |path: &str| {
            let is_owned = self.top.as_std_path().join(path).ancestors().any(|above| owned.contains(above));
            if is_owned { self.owner.permissions } else { Permissions::KEEP }
        };
        let manner = Manner { owner: &owner, ..options.manner };
        let mut paths = Vec::<Value>::new();
        let mut report = |path: &str| paths.extend((paths.len() < *most_reported).then(|| path.into()));
        let source = (&opened.archive, &options.selection);
        let extracted = on.host.extract(source, target, &manner, &mut report);
        if !paths.is_empty() {
            on.changed("extracted_files", paths);
            if self.gives_away(on.host.own_ids()) {
                on.changed("updated ownership", true);
            }
        }
        extracted.and_then(|()| receipt.save(on.host, place))
    }
}
