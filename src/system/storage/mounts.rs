//! What is mounted and what is swapped to, now.

use camino::{Utf8Path, Utf8PathBuf};

use super::devices::split_tag;
use super::fstab::Line;
use super::options::{Options, is_password};
use super::unescape;
use crate::error::{Result, error};
use crate::system::process::Command;
use crate::system::{Reader, Writer};

/// A line of /proc/self/mountinfo.
pub(crate) struct Mount {
    pub id: String,
    pub parent: String,
    /// `major:minor`.
    pub numbers: String,
    pub root: String,
    pub point: Utf8PathBuf,
    pub options: Options,
    pub kind: String,
    pub source: String,
    pub super_options: Options,
}

/// A line of /proc/swaps.
pub(crate) struct Swap {
    pub path: String,
    /// Its type, size, use and priority.
    pub figures: Vec<String>,
}

impl Mount {
    fn parse(line: &str) -> Option<Self> {
        let (own, shared) = line.split_once(" - ")?;
        let (mut own, mut shared) = (own.split(' '), shared.split(' '));
        Some(Self {
            id: own.next()?.into(),
            parent: own.next()?.into(),
            numbers: own.next()?.into(),
            root: unescape(own.next()?),
            point: unescape(own.next()?).into(),
            options: own.next()?.into(),
            kind: shared.next()?.into(),
            source: unescape(shared.next()?),
            super_options: shared.next()?.into(),
        })
    }

    /// Whether it is of the device that `wanted` names, under any of that device's names.
    pub fn is_of(&self, host: &Reader, wanted: &Line) -> Result<bool> {
        let device = wanted.device.as_str();
        if wanted.options.binds() {
            let identity = |path: &str| host.followed(path).map(|entry| entry.map(|entry| entry.identity));
            return Ok(identity(device)? == identity(self.point.as_str())?);
        }
        if split_tag(device).is_some() || (device.starts_with('/') && !device.starts_with("//")) {
            let block = host.real_path(format!("/sys/dev/block/{}", self.numbers))?;
            let backing = host.read_text(block.join("loop/backing_file"))?;
            // The kernel may call the root's device /dev/root, and knows an image by its loop device.
            let own = [
                Some(host.real_path(Utf8Path::new("/").join(&self.source))?),
                block.file_name().map(|name| Utf8Path::new("/dev").join(name)),
                backing.map(|path| path.trim_end().into()),
            ];
            return Ok(host
                .devices_named(device)?
                .iter()
                .any(|path| own.iter().flatten().any(|own| own == path)));
        }
        if !device.contains([':', '/', '#']) {
            // What a file system with no device is mounted "from" is only a label.
            return Ok(
                self.source == device || (self.kind == wanted.kind && !self.source.contains([':', '/']))
            );
        }
        let plain = |remote: &str| {
            remote.rsplit('#').next().unwrap_or(remote).trim_end_matches('/').replace(":/", ":")
        };
        Ok(plain(&self.source) == plain(device))
    }

    /// Whether other options need an unmount first.
    pub fn cannot_remount(&self) -> bool {
        ["nfs", "fuse", "cvfs"].iter().any(|start| self.kind.starts_with(start))
    }
}

impl Reader {
    pub fn mounts(&self) -> Result<Vec<Mount>> {
        let missing = || error!("the host does not tell what is mounted").hint("check that /proc is mounted");
        Ok(self
            .read_text("/proc/self/mountinfo")?
            .ok_or_else(missing)?
            .lines()
            .filter_map(Mount::parse)
            .collect())
    }

    /// The uppermost file system at a mount point. An automounter's trigger is none.
    pub fn mount_at(&self, point: &str) -> Result<Option<Mount>> {
        let point = self.real_path(unescape(point))?;
        Ok(self.mounts()?.into_iter().rfind(|mount| mount.point == point && mount.kind != "autofs"))
    }

    /// Whether there is what a line mounts. That of a remote or virtual file system is taken on trust.
    pub fn has_source(&self, line: &Line) -> Result<bool> {
        if split_tag(&line.device).is_some() {
            return Ok(!self.devices_named(&line.device)?.is_empty());
        }
        let is_path = line.device.starts_with('/') && !line.device.starts_with("//");
        Ok(!is_path || self.followed(&line.device)?.is_some())
    }

    pub fn swaps(&self) -> Result<Vec<Swap>> {
        let row = |line: &str| {
            let mut words = line.split_whitespace();
            Some(Swap { path: unescape(words.next()?), figures: words.map(String::from).collect() })
        };
        Ok(self.read_text("/proc/swaps")?.unwrap_or_default().lines().skip(1).filter_map(row).collect())
    }

    pub fn swap_on(&self, source: &str) -> Result<Option<Swap>> {
        let devices = self.devices_named(source)?;
        let is_it = |swap: &Swap| self.real_path(&swap.path).is_ok_and(|path| devices.contains(&path));
        Ok(self.swaps()?.into_iter().find(is_it))
    }
}

impl Writer {
    /// Without a device, /etc/fstab supplies the rest. `more` are options for this once, such as `remount`.
    pub fn mount(&self, line: &Line, more: &[String], user: Option<&str>) -> Result<()> {
        let mut command = Command::new("mount").maybe(user, Command::user);
        if line.device.is_empty() {
            return self.execute(&command.args(["--", &line.point]))?.checked().map(drop);
        }
        let mut options = Options([more, &line.options.0].concat());
        // mount.cifs reads a password from there, where other users cannot see it.
        for option in
            options.0.extract_if(.., |option| is_password(option) && ["cifs", "smb3"].contains(&&*line.kind))
        {
            command = command.env("PASSWD", option.split_once('=').unwrap_or_default().1);
        }
        let kind = Some(["-t", &line.kind]).filter(|_| !line.kind.is_empty());
        let command = command.args(["-o", &options.text()]).args(kind.into_iter().flatten());
        self.execute(&command.args(["--", &line.device, &line.point]))?.checked().map(drop)
    }

    pub fn unmount(&self, point: &str, lazy: bool, user: Option<&str>) -> Result<()> {
        let command = Command::new("umount").args(lazy.then_some("-l")).args(["--", &unescape(point)]);
        self.execute(&command.maybe(user, Command::user))?.checked().map(drop)
    }

    pub fn start_swap(&self, source: &str, priority: Option<i64>) -> Result<Swap> {
        let command =
            Command::new("swapon").maybe(priority, |it, number| it.args(["-p", &number.to_string()]));
        self.execute(&command.args(["--", source]))?.checked()?;
        self.swap_on(source)?
            .ok_or_else(|| error!("swapon succeeded, but {source} is not in use").hint("see dmesg"))
    }

    pub fn stop_swap(&self, source: &str) -> Result<()> {
        self.execute(&Command::new("swapoff").args(["--", source]))?.checked().map(drop)
    }
}
