//! What block devices hold, as blkid(8) reads it.

use camino::Utf8PathBuf;
use indexmap::IndexMap;

use crate::error::{Result, error};
use crate::system::Reader;
use crate::system::process::Command;

pub(crate) struct BlockDevice {
    pub path: String,
    pub tags: IndexMap<String, String>,
}

/// The two parts of `UUID=…`, `LABEL=…` and the like.
pub(crate) fn split_tag(source: &str) -> Option<(String, &str)> {
    let (name, value) =
        source.split_once('=').filter(|(name, _)| name.chars().all(|it| it.is_ascii_alphabetic()))?;
    Some((name.to_uppercase(), value.trim_matches('"')))
}

impl BlockDevice {
    fn parse(line: &str) -> Option<Self> {
        let (path, tags) = line.split_once(": ")?;
        let pair = |word: String| word.split_once('=').map(|(name, value)| (name.into(), value.into()));
        Some(Self { path: path.into(), tags: shlex::split(tags)?.into_iter().filter_map(pair).collect() })
    }

    pub fn has_tag(&self, token: &str) -> bool {
        split_tag(token).is_some_and(|(name, value)| {
            let fits =
                |own: &String| own == value || (name.ends_with("UUID") && own.eq_ignore_ascii_case(value));
            self.tags.get(&name).is_some_and(fits)
        })
    }
}

impl Reader {
    pub fn block_devices(&self, only: Option<&str>) -> Result<Vec<BlockDevice>> {
        if let Some(device) = only.filter(|device| !device.starts_with('/')) {
            return Err(error!("'{device}' is not the path of a device").hint("start it with `/`"));
        }
        let output = self.query(&Command::new("blkid").args(only))?;
        // 2 means that nothing was found.
        let output = if output.code == 2 { output } else { output.checked()? };
        Ok(output.stdout.lines().filter_map(BlockDevice::parse).collect())
    }

    /// The kind of file system or partition table on a device. Without blkid, LVM's own question has to find it.
    pub fn content_of(&self, device: &str) -> Result<Option<String>> {
        let Some(blkid) = self.which("blkid") else { return Ok(None) };
        let probed = self.query(&Command::new(blkid).args(["-p", "--", device]))?.stdout;
        let mut tags =
            probed.lines().find_map(BlockDevice::parse).map(|found| found.tags).unwrap_or_default();
        Ok(tags.swap_remove("TYPE").or(tags.swap_remove("PTTYPE")))
    }

    /// The real paths of the devices that a path or a tag names.
    pub fn devices_named(&self, source: &str) -> Result<Vec<Utf8PathBuf>> {
        if split_tag(source).is_none() {
            return Ok(vec![self.real_path(source)?]);
        }
        let tagged = self.block_devices(None)?.into_iter().filter(|device| device.has_tag(source));
        tagged.map(|device| self.real_path(device.path)).collect()
    }

    /// A device as `UUID=…`, `LABEL=…`, `PARTUUID=…`, `PARTLABEL=…` or a path, as `by` says.
    pub fn device_by(&self, source: &str, by: &str) -> Result<Option<String>> {
        let tag = by.to_uppercase();
        if !["DEVICE", "UUID", "LABEL", "PARTUUID", "PARTLABEL"].contains(&tag.as_str()) {
            return Err(
                error!("`mount_by` cannot be '{by}'").hint("use device, uuid, label, partuuid or partlabel")
            );
        }
        if split_tag(source).map_or(tag == "DEVICE", |(name, _)| name == tag) {
            return Ok(Some(source.into()));
        }
        let Some(path) = self.devices_named(source)?.pop() else { return Ok(None) };
        if tag == "DEVICE" {
            return Ok(Some(path.into()));
        }
        let device = self.block_devices(Some(path.as_str()))?.pop();
        Ok(device.and_then(|device| device.tags.get(&tag).map(|value| format!("{tag}={value}"))))
    }
}
