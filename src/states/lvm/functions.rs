//! `lvm.*`

use super::volumes::{Layer, NewVolume, size_flags};
use crate::arguments::{NonEmpty, split_names};
use crate::contract::{Reply, functions};
use crate::error::Result;
use crate::system::{Reader, Writer};
use crate::value::{Map, map};

functions! {
    /// The physical volumes.
    "lvm.pvdisplay" PvDisplay {
        /// Only this device.
        pvname: String = "",
        /// No effect: a link to the device finds it too.
        _real: bool = false,
        /// No effect: a missing one is no error.
        _quiet: bool = false,
    } => pvdisplay(given, host);

    /// The volume groups.
    "lvm.vgdisplay" VgDisplay {
        /// Only this group.
        vgname: String = "",
        /// No effect: a missing one is no error.
        _quiet: bool = false,
    } => vgdisplay(given, host);

    /// The logical volumes.
    "lvm.lvdisplay" LvDisplay {
        /// Only this one, as `/dev/GROUP/NAME`.
        lvname: String = "",
        /// No effect: a missing one is no error.
        _quiet: bool = false,
    } => lvdisplay(given, host);

    /// Makes physical volumes of the devices that are not yet.
    "lvm.pvcreate" PvCreate {
        /// A list, or devices with commas between them.
        devices: Vec<String>,
        /// Wipe what they hold.
        force: bool = false,
        /// Options of `pvcreate`, such as `dataalignment`.
        .. options,
    } => pvcreate(given, host);

    /// Takes LVM's label off devices.
    "lvm.pvremove" PvRemove {
        /// A list, or devices with commas between them.
        devices: Vec<String>,
        /// Answer its questions with yes.
        force: bool = true,
    } => pvremove(given, host);

    /// Makes physical volumes as large as their devices.
    "lvm.pvresize" PvResize {
        /// A list, or devices with commas between them.
        devices: Vec<String>,
        /// Answer its questions with yes.
        force: bool = true,
    } => pvresize(given, host);

    /// Makes a volume group.
    "lvm.vgcreate" VgCreate {
        /// The group.
        vgname: String,
        /// A list, or devices with commas between them.
        devices: Vec<String>,
        /// Wipe what they hold.
        force: bool = false,
        /// Options of `vgcreate`, such as `physicalextentsize`.
        .. options,
    } => vgcreate(given, host);

    /// Adds devices to a volume group.
    "lvm.vgextend" VgExtend {
        /// The group.
        vgname: String,
        /// A list, or devices with commas between them.
        devices: Vec<String>,
        /// Wipe what they hold.
        force: bool = false,
    } => vgextend(given, host);

    /// Removes a volume group.
    "lvm.vgremove" VgRemove {
        /// The group.
        vgname: String,
        /// Remove its logical volumes too.
        force: bool = true,
    } => vgremove(given, host);

    /// Makes a logical volume.
    "lvm.lvcreate" LvCreate {
        /// The volume.
        lvname: String,
        /// Its group; `GROUP/POOL` for a thin volume.
        vgname: String,
        /// Such as `10G`.
        size: NonEmpty<String>,
        /// A number, or such as `100%FREE`, in place of `size`.
        extents: NonEmpty<String>,
        /// The volume that it is a snapshot of.
        snapshot: NonEmpty<String>,
        /// The devices to put it on.
        pv: NonEmpty<String>,
        /// Make a thin volume.
        thinvolume: bool = false,
        /// Make a pool for thin volumes.
        thinpool: bool = false,
        /// Wipe what an earlier volume left in its place.
        force: bool = false,
        /// Options of `lvcreate`, such as `stripes`.
        .. options,
    } => lvcreate(given, host);

    /// Removes a logical volume.
    "lvm.lvremove" LvRemove {
        /// The volume.
        lvname: String,
        /// Its group.
        vgname: String,
        /// Remove it even if it is active.
        force: bool = true,
    } => lvremove(given, host);

    /// Resizes a logical volume.
    "lvm.lvresize" LvResize {
        /// Such as `10G`, or `+2G`.
        size: NonEmpty<String>,
        /// The volume, as `/dev/GROUP/NAME`.
        lvpath: String,
        /// A number, or such as `+100%FREE`, in place of `size`.
        extents: NonEmpty<String>,
        /// Allow it to shrink.
        force: bool = false,
        /// Resize its file system too.
        resizefs: bool = false,
    } => lvresize(given, host);
}

fn pvdisplay(given: PvDisplay, host: &Reader) -> Result<impl Reply> {
    display(host, Layer::Physical, &given.pvname)
}

fn vgdisplay(given: VgDisplay, host: &Reader) -> Result<impl Reply> {
    display(host, Layer::Group, &given.vgname)
}

fn lvdisplay(given: LvDisplay, host: &Reader) -> Result<impl Reply> {
    display(host, Layer::Logical, &given.lvname)
}

fn pvcreate(given: PvCreate, host: &Writer) -> Result<impl Reply> {
    each_device(host, "create", &given.devices, &given.options, given.force)
}

fn pvremove(given: PvRemove, host: &Writer) -> Result<impl Reply> {
    each_device(host, "remove", &given.devices, &Map::new(), given.force)
}

fn pvresize(given: PvResize, host: &Writer) -> Result<impl Reply> {
    host.change_volume(Layer::Physical, "resize", &[], &split_names(&given.devices), given.force)
        .and(Ok(true))
}

fn vgcreate(given: VgCreate, host: &Writer) -> Result<impl Reply> {
    let operands = [vec![given.vgname.clone()], split_names(&given.devices)].concat();
    let said = host.change_volume(
        Layer::Group,
        "create",
        &Layer::Group.flags(&given.options)?,
        &operands,
        given.force,
    )?;
    reported(host, Layer::Group, &given.vgname, "Output from vgcreate", said)
}

fn vgextend(given: VgExtend, host: &Writer) -> Result<impl Reply> {
    let operands = [vec![given.vgname], split_names(&given.devices)].concat();
    Ok(
        map! { "Output from vgextend" => host.change_volume(Layer::Group, "extend", &[], &operands, given.force)? },
    )
}

fn vgremove(given: VgRemove, host: &Writer) -> Result<impl Reply> {
    host.change_volume(Layer::Group, "remove", &[], &[given.vgname], given.force)
}

fn lvcreate(given: LvCreate, host: &Writer) -> Result<impl Reply> {
    let new = NewVolume {
        name: &given.lvname,
        group: &given.vgname,
        size: given.size.0.as_deref(),
        extents: given.extents.0.as_deref(),
        origin: given.snapshot.0.as_deref(),
        devices: given.pv.0.as_deref(),
        thin_volume: given.thinvolume,
        thin_pool: given.thinpool,
        options: &given.options,
    };
    let [flags, operands] = new.arguments()?;
    let said = host.change_volume(Layer::Logical, "create", &flags, &operands, given.force)?;
    reported(host, Layer::Logical, &new.path(), "Output from lvcreate", said)
}

fn lvremove(given: LvRemove, host: &Writer) -> Result<impl Reply> {
    host.change_volume(
        Layer::Logical,
        "remove",
        &[],
        &[format!("{}/{}", given.vgname, given.lvname)],
        given.force,
    )
}

fn lvresize(given: LvResize, host: &Writer) -> Result<impl Reply> {
    let size = given.size.0.as_deref();
    let amount = size.map(|size| size.trim_start_matches(['+', '-']));
    let [flag, plain] = size_flags(amount, given.extents.0.as_deref(), false)?;
    let sign = size.and_then(|size| size.strip_suffix(amount?)).unwrap_or_default();
    let said =
        host.resize_volume(&given.lvpath, [flag, format!("{sign}{plain}")], given.resizefs, given.force)?;
    Ok(map! { "Output from lvresize" => said })
}

fn display(host: &Reader, layer: Layer, name: &str) -> Result<Map> {
    if name.is_empty() {
        return host.volumes(layer);
    }
    Ok(host.volume(layer, name)?.map(|row| (name, row)).into_iter().collect())
}

fn reported(host: &Reader, layer: Layer, name: &str, key: &str, said: String) -> Result<Map> {
    let mut report = display(host, layer, name)?;
    report.set(key, said);
    Ok(report)
}

fn each_device(host: &Writer, verb: &str, devices: &[String], options: &Map, force: bool) -> Result<bool> {
    let flags = Layer::Physical.flags(options)?;
    for device in split_names(devices) {
        if host.volume(Layer::Physical, &device)?.is_some() != (verb == "create") {
            host.change_volume(Layer::Physical, verb, &flags, &[device], force)?;
        }
    }
    Ok(true)
}
