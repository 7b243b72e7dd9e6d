//! The `file.*` functions for devices and named pipes.

use crate::arguments::{FromValue, arguments};
use crate::contract::{Platform, Reply, functions};
use crate::error::{Result, error};
use crate::states::file::access::{Access, Account};
use crate::states::file::path::{absolute, expand};
use crate::system::files::{Kind, Mode};
use crate::system::machine::require_unix;
use crate::system::{Reader, Writer};
use crate::value::{Value, map};

functions! {
    /// Whether a path leads to a named pipe.
    "file.is_fifo" IsFifo {
        /// The path.
        name: String,
    } => is_fifo(given, host);

    /// Whether a path leads to a block device.
    "file.is_blkdev" IsBlockDevice {
        /// The path.
        name: String,
    } => is_blkdev(given, host);

    /// Whether a path leads to a character device.
    "file.is_chrdev" IsCharacterDevice {
        /// The path.
        name: String,
    } => is_chrdev(given, host);

    /// A device's major and minor number; zeros for anything else.
    "file.get_devmm" DeviceNumbers {
        /// The path.
        name: String,
    } => get_devmm(given, host);

    /// Makes a device or a named pipe.
    "file.mknod" Mknod {
        /// Its absolute path.
        name: String,
        /// `c` for a character device, `b` for a block device or `p` for a pipe.
        ntype: NodeKind,
        /// The device's major number.
        major: u32 = 0_u32,
        /// Its minor number.
        minor: u32 = 0_u32,
        /// The owner.
        user: Account,
        /// The group.
        group: Account,
        /// Octal permissions.
        mode: Mode = Mode(0o600),
    } => mknod(given, host);

    /// Makes a character device.
    "file.mknod_chrdev" Device {
        /// Its absolute path.
        name: String,
        /// Its major number.
        major: u32,
        /// Its minor number.
        minor: u32,
        owner: ..NodeOwner,
    } => mknod_chrdev(given, host).on(Platform::Unix);

    /// Makes a block device.
    "file.mknod_blkdev" Device => mknod_blkdev(given, host).on(Platform::Unix);

    /// Makes a named pipe.
    "file.mknod_fifo" Pipe {
        /// Its absolute path.
        name: String,
        owner: ..NodeOwner,
    } => mknod_fifo(given, host).on(Platform::Unix);
}

arguments! {
    /// Whose a new node is.
    pub(crate) struct NodeOwner {
        /// The owner.
        user: Account,
        /// The group.
        group: Account,
        /// Octal permissions.
        mode: Mode = Mode(0o660),
    }
}

fn is_fifo(given: IsFifo, host: &Reader) -> Result<impl Reply> {
    is_kind(host, &given.name, &Kind::Pipe)
}

fn is_blkdev(given: IsBlockDevice, host: &Reader) -> Result<impl Reply> {
    is_kind(host, &given.name, &Kind::BlockDevice)
}

fn is_chrdev(given: IsCharacterDevice, host: &Reader) -> Result<impl Reply> {
    is_kind(host, &given.name, &Kind::CharacterDevice)
}

fn get_devmm(given: DeviceNumbers, host: &Reader) -> Result<impl Reply> {
    host.device_numbers(host.real_path(expand(host, &given.name)?)?).map(|(major, minor)| vec![major, minor])
}

fn mknod(given: Mknod, host: &Writer) -> Result<impl Reply> {
    let wanted = Access::new(host, &given.user, &given.group, Some(given.mode))?.permissions;
    host.make_node(absolute(host, &given.name)?, &given.ntype.0, (given.major, given.minor), wanted)?;
    Ok(
        map! { "name" => &given.name, "changes" => map! { "new" => &given.name }, "comment" => "", "result" => true },
    )
}

fn make(kind: Kind, given: Device, host: &Writer) -> Result<impl Reply> {
    let Device { name, major, minor, owner: NodeOwner { user, group, mode } } = given;
    mknod(Mknod { name, ntype: NodeKind(kind), major, minor, user, group, mode }, host)
}

fn mknod_chrdev(given: Device, host: &Writer) -> Result<impl Reply> {
    make(Kind::CharacterDevice, given, host)
}

fn mknod_blkdev(given: Device, host: &Writer) -> Result<impl Reply> {
    make(Kind::BlockDevice, given, host)
}

fn mknod_fifo(Pipe { name, owner }: Pipe, host: &Writer) -> Result<impl Reply> {
    make(Kind::Pipe, Device { name, major: 0, minor: 0, owner }, host)
}

pub(crate) struct NodeKind(pub Kind);

impl FromValue for NodeKind {
    fn from_value(value: Value) -> Result<Self> {
        require_unix("file.mknod")?;
        match value.as_str() {
            Some("c") => Ok(Self(Kind::CharacterDevice)),
            Some("b") => Ok(Self(Kind::BlockDevice)),
            Some("p") => Ok(Self(Kind::Pipe)),
            _ => Err(error!("there is no kind of node '{value}'").hint("use c, b or p")),
        }
    }
}

fn is_kind(host: &Reader, path: &str, kind: &Kind) -> Result<bool> {
    Ok(host.followed(expand(host, path)?)?.is_some_and(|entry| entry.kind == *kind))
}
