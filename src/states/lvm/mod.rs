//! `lvm.*`

mod functions;
mod volumes;

use crate::arguments::{NonEmpty, arguments, split_names};
use crate::contract::{Apply, Family, Inspect, State, StateEntry, Verdict, old_and_new, state};
use crate::creation::Creation;
use crate::error::{Result, error};
use crate::system::Reader;
use crate::value::{Map, Value, map};
use volumes::{EXTENT_KIB, EXTENTS, GROUP_NAME, Layer, NewVolume, parse_size, size_flags};

pub(super) static FAMILY: Family =
    Family { states: STATES, functions: &[functions::FUNCTIONS], ..Family::DEFAULT };

static STATES: &[StateEntry] = &[
    state::<LvAbsent>("lvm.lv_absent"),
    state::<LvPresent>("lvm.lv_present"),
    state::<PvAbsent>("lvm.pv_absent"),
    state::<PvPresent>("lvm.pv_present"),
    state::<VgAbsent>("lvm.vg_absent"),
    state::<VgPresent>("lvm.vg_present"),
];

/// In a dry run, a host that is yet to get LVM has no volumes.
fn find(host: &Reader, layer: Layer, name: &str) -> Result<Option<Map>> {
    let awaits_lvm = host.is_pending(&Creation::Unknown) && host.which("pvdisplay").is_none();
    if awaits_lvm { Ok(None) } else { host.volume(layer, name) }
}

fn require_device(host: &Reader, device: &str) -> Result<()> {
    if host.followed(device)?.is_some() || host.may_appear(&Creation::File(device.into())) {
        return Ok(());
    }
    Err(error!("there is no device {device}").hint("`disk.blkid` and lsblk list them"))
}

fn number(row: &Map, column: &str) -> Result<u32> {
    let number = row.text(column).and_then(|text| text.parse().ok());
    number.ok_or_else(|| error!("LVM gave no number for '{column}'").hint("see `lvm.lvdisplay`"))
}

fn create(
    layer: Layer,
    name: &str,
    [flags, operands]: [Vec<String>; 2],
    force: bool,
    on: &mut Apply,
) -> Result<String> {
    let done = on.host.change_volume(layer, "create", &flags, &operands, force);
    done.map_err(
        |cause| if force { cause } else { cause.hint("if it found old data, `force: True` wipes that") },
    )?;
    let missing = || error!("LVM succeeded, but does not list {name}").hint("check the filters in lvm.conf");
    on.changed("created", map! { name => on.host.volume(layer, name)?.ok_or_else(missing)? });
    Ok(format!("{name} was created"))
}

arguments! {
    /// Ensures that a device is a physical volume of LVM.
    struct PvPresent {
        /// The device.
        name: String,
        /// Wipe a file system that it holds. Salt does so by default.
        force: bool = false,
        /// Options of `pvcreate`, such as `dataalignment`.
        .. options,
    }
}

impl State for PvPresent {
    type Change = Vec<String>;

    fn check(&self, on: &Inspect) -> Result<Verdict<Vec<String>>> {
        let (name, flags) = (&self.name, Layer::Physical.flags(&self.options)?);
        if find(on.host, Layer::Physical, name)?.is_some() {
            return Ok(Verdict::in_place(format!("{name} is a physical volume")));
        }
        require_device(on.host, name)?;
        if !self.force
            && let Some(content) = on.host.content_of(name)?
        {
            return Err(error!("{name} holds {content}, which it would lose")
                .hint("check the device; `force: True` wipes it"));
        }
        let loss = if self.force { ", and lose what it holds" } else { "" };
        Ok(Verdict::change(
            flags,
            format!("{name} would become a physical volume{loss}"),
            map! { "created" => name },
        )
        .creating([Creation::named("physical volume", name)]))
    }

    fn apply(&self, flags: Vec<String>, on: &mut Apply) -> Result<String> {
        create(Layer::Physical, &self.name, [flags, vec![self.name.clone()]], self.force, on)
    }
}

arguments! {
    /// Ensures that a volume group exists, and has these devices among its own.
    struct VgPresent {
        /// The group.
        name: String,
        /// A list, or devices with commas between them.
        devices: Vec<String>,
        /// Wipe a file system that a new group's device holds.
        force: bool = false,
        /// Options of `vgcreate`, such as `physicalextentsize`.
        .. options,
    }
}

impl State for VgPresent {
    /// The devices that an existing group lacks.
    type Change = Option<Vec<String>>;

    fn check(&self, on: &Inspect) -> Result<Verdict<Self::Change>> {
        let name = &self.name;
        Layer::Group.flags(&self.options)?;
        let (exists, mut lacking) = (find(on.host, Layer::Group, name)?.is_some(), Vec::new());
        for device in split_names(&self.devices) {
            match find(on.host, Layer::Physical, &device)?.as_ref().and_then(|row| row.text(GROUP_NAME)) {
                Some(owner) if owner == name => continue,
                Some("" | "#orphans_lvm2") => {}
                Some(owner) => {
                    return Err(error!("{device} belongs to the group {owner}").hint("use another device"));
                }
                None if exists && !on.host.may_appear(&Creation::named("physical volume", &device)) => {
                    return Err(
                        error!("{device} is not a physical volume").hint("make it one with lvm.pv_present")
                    );
                }
                None => require_device(on.host, &device)?,
            }
            lacking.push(device);
        }
        Ok(match (exists, lacking.is_empty()) {
            (true, true) => Verdict::in_place(format!("Volume group {name} is as wanted")),
            (true, false) => {
                let changes = lacking.iter().map(|device| (device, format!("added to {name}"))).collect();
                Verdict::change(Some(lacking), format!("Volume group {name} would be extended"), changes)
            }
            (false, true) => return Err(error!("a new volume group needs `devices`").hint("add them")),
            (false, false) => {
                let changes = map! { "created" => map! { name => lacking } };
                Verdict::change(None, format!("Volume group {name} would be created"), changes)
                    .creating([Creation::named("volume group", name)])
            }
        })
    }

    fn apply(&self, lacking: Self::Change, on: &mut Apply) -> Result<String> {
        let name = &self.name;
        let Some(lacking) = lacking else {
            let operands = [vec![name.clone()], split_names(&self.devices)].concat();
            return create(
                Layer::Group,
                name,
                [Layer::Group.flags(&self.options)?, operands],
                self.force,
                on,
            );
        };
        for device in lacking {
            on.host.change_volume(Layer::Group, "extend", &[], &[name.clone(), device.clone()], false)?;
            on.changed(device, format!("added to {name}"));
        }
        Ok(format!("Volume group {name} was extended"))
    }
}

arguments! {
    /// Ensures that a logical volume exists, with this size.
    struct LvPresent {
        /// The volume; with `snapshot`, the one to take it of.
        name: String,
        /// Its group; `GROUP/POOL` for a thin volume.
        vgname: String,
        /// Such as `10G`. LVM rounds it up to whole extents.
        size: NonEmpty<String>,
        /// A number, in place of `size`. A share such as `100%FREE` counts only for a new volume.
        extents: NonEmpty<String>,
        /// The name of a snapshot to make, which is never resized.
        snapshot: NonEmpty<String>,
        /// The devices to put it on.
        pv: NonEmpty<String>,
        /// Make a thin volume.
        thinvolume: bool = false,
        /// Make a pool for thin volumes.
        thinpool: bool = false,
        /// Allow it to shrink, and wipe what an earlier volume left in a new one's place.
        force: bool = false,
        /// Resize its file system with it.
        resizefs: bool = false,
        /// Options of `lvcreate`, such as `stripes`.
        .. options,
    }
}

impl LvPresent {
    fn volume(&self) -> NewVolume<'_> {
        NewVolume {
            name: self.snapshot.0.as_ref().unwrap_or(&self.name),
            group: &self.vgname,
            size: self.size.0.as_deref(),
            extents: self.extents.0.as_deref(),
            origin: self.snapshot.0.as_ref().map(|_| self.name.as_str()),
            devices: self.pv.0.as_deref(),
            thin_volume: self.thinvolume,
            thin_pool: self.thinpool,
            options: &self.options,
        }
    }

    fn group(&self) -> &str {
        self.vgname.split('/').next().unwrap_or_default()
    }

    /// `None` if the size of an existing volume is not managed.
    fn wanted_extents(&self, host: &Reader) -> Result<Option<u32>> {
        let extents = match (&self.size.0, &self.extents.0) {
            _ if self.snapshot.0.is_some() => None,
            (Some(size), _) => {
                let group = host.volume(Layer::Group, self.group())?.unwrap_or_default();
                Some((parse_size(size)?.0 / f64::from(number(&group, EXTENT_KIB)?)).ceil() as u32)
            }
            (None, extents) => extents.as_ref().and_then(|extents| extents.parse().ok()),
        };
        let stripes = self.options.get("stripes").and_then(|stripes| stripes.to_string().parse().ok());
        Ok(extents.map(|extents| extents.checked_next_multiple_of(stripes.unwrap_or(1)).unwrap_or(extents)))
    }

    fn size_flags(&self) -> Result<[String; 2]> {
        size_flags(self.size.0.as_deref(), self.extents.0.as_deref(), false)
    }
}

impl State for LvPresent {
    /// The extents that it has, if it exists.
    type Change = Option<u32>;

    fn check(&self, on: &Inspect) -> Result<Verdict<Option<u32>>> {
        let (path, group) = (self.volume().path(), self.group());
        let Some(row) = find(on.host, Layer::Logical, &path)? else {
            self.volume().arguments()?;
            if find(on.host, Layer::Group, group)?.is_none()
                && !on.host.may_appear(&Creation::named("volume group", group))
            {
                return Err(error!("there is no volume group {group}").hint("make it with lvm.vg_present"));
            }
            let [group, name] = [group, self.volume().name].map(|part| part.replace('-', "--"));
            let devices = [path.clone(), format!("/dev/mapper/{group}-{name}")];
            let changes =
                map! { "created" => map! { &path => self.size.0.as_ref().or(self.extents.0.as_ref()) } };
            return Ok(Verdict::change(None, format!("{path} would be created"), changes)
                .creating(devices.map(|device| Creation::File(device.into()))));
        };
        let old = number(&row, EXTENTS)?;
        let Some(new) = self.wanted_extents(on.host)?.filter(|new| *new != old) else {
            return Ok(Verdict::in_place(format!("{path} is as wanted")));
        };
        self.size_flags()?;
        if new < old && !self.force {
            return Err(error!("{path} has {old} extents, and shrinking it to {new} may destroy data")
                .hint("raise its size, or set `force: True` and `resizefs: True`"));
        }
        let changes = map! { "resized" => map! { "extents" => old_and_new(old, new) } };
        Ok(Verdict::change(Some(old), format!("{path} would be resized"), changes))
    }

    fn apply(&self, old: Option<u32>, on: &mut Apply) -> Result<String> {
        let path = self.volume().path();
        let Some(old) = old else {
            return create(Layer::Logical, &path, self.volume().arguments()?, self.force, on);
        };
        // It may grow the volume and then fail on the file system.
        let outcome = on.host.resize_volume(&path, self.size_flags()?, self.resizefs, self.force);
        let new = number(&on.host.volume(Layer::Logical, &path)?.unwrap_or_default(), EXTENTS)?;
        if new == old {
            return outcome.and(Err(error!("{path} kept its size").hint("if it is striped, give `stripes`")));
        }
        on.changed("resized", map! { "extents" => old_and_new(old, new) });
        outcome.map(|_| format!("{path} was resized"))
    }
}

arguments! {
    /// Ensures that a device is not a physical volume.
    struct PvAbsent {
        /// The device.
        name: String,
    }
}

impl State for PvAbsent {
    type Change = String;

    fn check(&self, on: &Inspect) -> Result<Verdict<String>> {
        removal(on.host, Layer::Physical, self.name.clone())
    }

    fn apply(&self, name: String, on: &mut Apply) -> Result<String> {
        remove(Layer::Physical, &name, on)
    }
}

arguments! {
    /// Removes a volume group.
    struct VgAbsent {
        /// The group.
        name: String,
        /// Remove the logical volumes in it too, as Salt always does.
        force: bool = false,
    }
}

impl State for VgAbsent {
    type Change = String;

    fn check(&self, on: &Inspect) -> Result<Verdict<String>> {
        let name = &self.name;
        if !self.force && find(on.host, Layer::Group, name)?.is_some() {
            let volumes = on.host.volumes(Layer::Logical)?;
            let is_kept = |(path, row): &(&Value, &Value)| {
                row.get(GROUP_NAME).and_then(Value::as_str) == Some(name)
                    && !on.host.is_pending(&gone(&path.to_string()))
            };
            if let Some((volume, _)) = volumes.iter().find(is_kept) {
                return Err(error!("the group {name} still holds {volume}")
                    .hint("remove that with lvm.lv_absent, or set `force: True`"));
            }
        }
        removal(on.host, Layer::Group, name.clone())
    }

    fn apply(&self, name: String, on: &mut Apply) -> Result<String> {
        remove(Layer::Group, &name, on)
    }
}

arguments! {
    /// Removes a logical volume.
    struct LvAbsent {
        /// The volume.
        name: String,
        /// Its group.
        vgname: String,
    }
}

impl State for LvAbsent {
    type Change = String;

    fn check(&self, on: &Inspect) -> Result<Verdict<String>> {
        let path = format!("/dev/{}/{}", self.vgname, self.name);
        Ok(removal(on.host, Layer::Logical, path.clone())?.creating([gone(&path)]))
    }

    fn apply(&self, name: String, on: &mut Apply) -> Result<String> {
        remove(Layer::Logical, &name, on)
    }
}

fn gone(volume: &str) -> Creation {
    Creation::named("removal of a volume", volume)
}

fn removal(host: &Reader, layer: Layer, name: String) -> Result<Verdict<String>> {
    Ok(match find(host, layer, &name)? {
        None => Verdict::in_place(format!("LVM has no {name}")),
        Some(_) => {
            Verdict::change(name.clone(), format!("{name} would be removed"), map! { "removed" => name })
        }
    })
}

fn remove(layer: Layer, name: &str, on: &mut Apply) -> Result<String> {
    on.host.change_volume(layer, "remove", &[], &[name.into()], true)?;
    if on.host.volume(layer, name)?.is_some() {
        return Err(error!("LVM succeeded, but still lists {name}").hint("remove it by hand to see why"));
    }
    on.changed("removed", name);
    Ok(format!("{name} was removed"))
}
