//! `mount.*`: mounts, swap and fstab.

use camino::Utf8PathBuf;

use crate::arguments::NonEmpty;
use crate::contract::{Reply, functions};
use crate::error::{Result, error};
use crate::system::files::Permissions;
use crate::system::storage::escape;
use crate::system::storage::fstab::{Fstab, Line, Outcome};
use crate::system::storage::mounts::{Mount, Swap};
use crate::system::storage::options::Options;
use crate::system::{Reader, Writer};
use crate::value::{Map, Value, map};

functions! {
    /// What is mounted, by mount point.
    "mount.active" Active {
        /// Add the kernel's ids, and list the file system's own options apart.
        extended: bool = false,
    } => active(given, host);

    /// Whether something is mounted at a path.
    "mount.is_mounted" IsMounted {
        /// The mount point.
        name: String,
    } => is_mounted(given, host);

    /// The mount point that a path lies under.
    "mount.get_mount_from_path" MountOfPath {
        /// The path.
        path: String,
    } => get_mount_from_path(given, host);

    /// The device that a path lies on.
    "mount.get_device_from_path" DeviceOfPath {
        /// The path.
        path: String,
    } => get_device_from_path(given, host);

    /// The lines of fstab, by mount point.
    "mount.fstab" Table {
        /// The file.
        config: Utf8PathBuf = "/etc/fstab",
    } => fstab(given, host);

    /// Adds or changes a line of fstab, and returns `new`, `change` or `present`.
    "mount.set_fstab" SetLine {
        /// The mount point.
        name: String,
        /// The device.
        device: String,
        /// The file system's type.
        fstype: String,
        /// Its options.
        opts: Options = "defaults",
        /// The fifth field.
        dump: u32 = 0_u32,
        /// The sixth field: the order of checks at boot.
        pass_num: u32 = 0_u32,
        /// The file.
        config: Utf8PathBuf = "/etc/fstab",
        /// Only say what would happen.
        test: bool = false,
        /// The fields that tell which line is meant.
        match_on: Vec<String>,
        /// Leave a line that is already there as it is.
        not_change: bool = false,
    } => set_fstab(given, host);

    /// Removes a line of fstab.
    "mount.rm_fstab" RemoveLine {
        /// The mount point.
        name: String,
        /// The device.
        device: Option<String>,
        /// The file.
        config: Utf8PathBuf = "/etc/fstab",
    } => rm_fstab(given, host);

    /// Mounts a file system.
    "mount.mount" MountIt {
        /// The mount point.
        name: String,
        /// The device; by default as fstab says.
        device: NonEmpty<String>,
        /// Make the mount point if it is missing.
        mkmnt: bool = false,
        /// The file system's type.
        fstype: String = "",
        /// Its options.
        opts: Options = "defaults",
        /// The user to mount it as.
        user: NonEmpty<String>,
    } => mount(given, host);

    /// Gives a mounted file system new options, or mounts it.
    "mount.remount" Remount {
        /// The mount point.
        name: String,
        /// The device.
        device: String,
        /// Make the mount point if it is missing.
        mkmnt: bool = false,
        /// The file system's type.
        fstype: String = "",
        /// Its options.
        opts: Options = "defaults",
        /// The user to mount it as.
        user: NonEmpty<String>,
    } => remount(given, host);

    /// Unmounts a file system.
    "mount.umount" Unmount {
        /// The mount point.
        name: String,
        /// Fail unless this is the device that is mounted there.
        device: NonEmpty<String>,
        /// The user to unmount it as.
        user: NonEmpty<String>,
        /// Detach it even if it is in use.
        lazy: bool = false,
    } => umount(given, host);

    /// The swap areas in use.
    "mount.swaps" Swaps {} => swaps(host);

    /// Starts swapping to a device or file.
    "mount.swapon" SwapOn {
        /// The device or file.
        name: String,
        /// Higher is used first.
        priority: Option<i64>,
    } => swapon(given, host);

    /// Stops swapping to a device or file; `None` if it was not in use.
    "mount.swapoff" SwapOff {
        /// The device or file.
        name: String,
    } => swapoff(given, host);
}

fn active(given: Active, host: &Reader) -> Result<impl Reply> {
    let row = |mount: Mount| (escape(mount.point.as_str()), describe(mount, given.extended));
    Ok(host.mounts()?.into_iter().map(row).collect::<Map>())
}

fn is_mounted(given: IsMounted, host: &Reader) -> Result<impl Reply> {
    Ok(host.mount_at(&given.name)?.is_some())
}

fn get_mount_from_path(given: MountOfPath, host: &Reader) -> Result<impl Reply> {
    Ok(holding(host, &given.path)?.map(|mount| mount.point))
}

fn get_device_from_path(given: DeviceOfPath, host: &Reader) -> Result<impl Reply> {
    Ok(holding(host, &given.path)?.map(|mount| mount.source))
}

fn fstab(given: Table, host: &Reader) -> Result<impl Reply> {
    let mut all = Map::new();
    for line in Fstab::load(host, &given.config)?.lines() {
        let mut point = escape(&line.point);
        while all.contains_key(point.as_str()) {
            point.push('_');
        }
        all.set(
            point,
            map! {
                "device" => escape(&line.device),
                "fstype" => line.kind,
                "opts" => line.options.0,
                "dump" => line.dump.to_string(),
                "pass" => line.pass.to_string(),
            },
        );
    }
    Ok(all)
}

fn set_fstab(given: SetLine, host: &Writer) -> Result<impl Reply> {
    let line = Line::new(&given.device, &given.name, &given.fstype);
    let line = Line { options: given.opts, dump: given.dump, pass: given.pass_num, ..line };
    let mut fstab = Fstab::load(host, &given.config)?;
    let outcome = fstab.set(&line, &given.match_on, given.not_change)?;
    if !given.test {
        fstab.file.save_public(host)?;
    }
    Ok(match outcome {
        Outcome::Present => "present",
        Outcome::New => "new",
        Outcome::Changed(_) => "change",
    })
}

fn rm_fstab(given: RemoveLine, host: &Writer) -> Result<impl Reply> {
    let mut fstab = Fstab::load(host, &given.config)?;
    fstab.remove(&given.name, given.device.as_deref());
    fstab.file.save(host).and(Ok(true))
}

fn mount(given: MountIt, host: &Writer) -> Result<impl Reply> {
    let line = Line::new(&given.device.0.unwrap_or_default(), &given.name, &given.fstype);
    let line = Line { options: given.opts, ..line };
    if given.mkmnt {
        make_point(host, &line.point, given.user.0.as_deref())?;
    }
    host.mount(&line, &[], given.user.0.as_deref()).and(Ok(true))
}

fn remount(given: Remount, host: &Writer) -> Result<impl Reply> {
    if given.device.is_empty() {
        return Err(error!("`device` is empty").hint("name what is mounted"));
    }
    let line = Line { options: given.opts, ..Line::new(&given.device, &given.name, &given.fstype) };
    let again = Vec::from_iter(host.mount_at(&line.point)?.map(|_| "remount".to_owned()));
    if given.mkmnt {
        make_point(host, &line.point, given.user.0.as_deref())?;
    }
    host.mount(&line, &again, given.user.0.as_deref()).and(Ok(true))
}

fn umount(given: Unmount, host: &Writer) -> Result<impl Reply> {
    if mounted_from(host, &given.name, given.device.0.as_deref())?.is_none() {
        return Err(error!("that is not mounted at {}", given.name).hint("`mount.active` lists what is"));
    }
    host.unmount(&given.name, given.lazy, given.user.0.as_deref()).and(Ok(true))
}

fn swaps(host: &Reader) -> Result<impl Reply> {
    Ok(host.swaps()?.iter().map(|swap| (&swap.path, describe_swap(swap))).collect::<Map>())
}

fn swapon(given: SwapOn, host: &Writer) -> Result<impl Reply> {
    let old = host.swap_on(&given.name)?;
    let is_new = old.is_none();
    let swap = old.map_or_else(|| host.start_swap(&given.name, given.priority), Ok)?;
    Ok(map! { "stats" => describe_swap(&swap), "new" => is_new })
}

fn swapoff(given: SwapOff, host: &Writer) -> Result<impl Reply> {
    host.swap_on(&given.name)?.map(|_| host.stop_swap(&given.name).and(Ok(true))).transpose()
}

/// What is mounted at `point`, if it is `device` or none is named.
pub(crate) fn mounted_from(host: &Reader, point: &str, device: Option<&str>) -> Result<Option<Mount>> {
    let Some(mount) = host.mount_at(point)? else { return Ok(None) };
    let Some(device) = device else { return Ok(Some(mount)) };
    let line = Line::new(device, point, if mount.kind == device { device } else { "" });
    let bound = Line { options: "bind".into(), ..line.clone() };
    Ok((mount.is_of(host, &line)? || mount.is_of(host, &bound)?).then_some(mount))
}

pub(crate) fn make_point(host: &Writer, point: &str, user: Option<&str>) -> Result<()> {
    if host.followed(point)?.is_some() {
        return Ok(());
    }
    let owner = user.map(|name| host.user(name)).transpose()?.flatten();
    host.make_dirs(point, Permissions { uid: owner.map(|owner| owner.uid), ..Permissions::KEEP })
}

pub(crate) fn describe_swap(swap: &Swap) -> Map {
    ["type", "size", "used", "priority"].into_iter().zip(&swap.figures).collect()
}

fn holding(host: &Reader, path: &str) -> Result<Option<Mount>> {
    let path = host.real_path(path)?;
    let above = host.mounts()?.into_iter().filter(|mount| path.starts_with(&mount.point));
    Ok(above.max_by_key(|mount| mount.point.as_str().len()))
}

fn describe(mount: Mount, extended: bool) -> Map {
    let mut row = map! { "device" => &mount.source, "alt_device" => &mount.source, "fstype" => mount.kind };
    if !extended {
        let own = mount.super_options.0.into_iter().skip(1);
        row.set("opts", mount.options.0.into_iter().chain(own).collect::<Value>());
        return row;
    }
    let (major, minor) = mount.numbers.split_once(':').unwrap_or_default();
    row.extend(map! {
        "mountid" => mount.id,
        "parentid" => mount.parent,
        "major" => major,
        "minor" => minor,
        "root" => mount.root,
        "opts" => mount.options.0,
        "superopts" => mount.super_options.0,
    });
    row
}
