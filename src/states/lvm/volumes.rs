//! LVM, through its own programs. What they report goes by Salt's names for the columns of `--colon`.

use crate::error::{Result, error};
use crate::system::process::Command;
use crate::system::settings::check_word;
use crate::system::{Reader, Writer};
use crate::value::{Map, Value};

pub(crate) const GROUP_NAME: &str = "Volume Group Name";
pub(crate) const EXTENT_KIB: &str = "Physical Extent Size (kB)";
pub(crate) const EXTENTS: &str = "Current Logical Extents Associated";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Layer {
    Physical,
    Group,
    Logical,
}

impl Layer {
    fn program(self, verb: &str) -> Command {
        Command::new([["pv", "vg", "lv"][self as usize], verb].concat())
    }

    fn columns(self) -> &'static str {
        match self {
            Self::Physical => {
                "Physical Volume Device:Volume Group Name:Physical Volume Size (kB):\
                Internal Physical Volume Number:Physical Volume Status:Physical Volume (not) Allocatable:\
                Current Logical Volumes Here:Physical Extent Size (kB):Total Physical Extents:\
                Free Physical Extents:Allocated Physical Extents"
            }
            Self::Group => {
                "Volume Group Name:Volume Group Access:Volume Group Status:Internal Volume Group Number:\
                Maximum Logical Volumes:Current Logical Volumes:Open Logical Volumes:Maximum Logical Volume Size:\
                Maximum Physical Volumes:Current Physical Volumes:Actual Physical Volumes:Volume Group Size (kB):\
                Physical Extent Size (kB):Total Physical Extents:Allocated Physical Extents:\
                Free Physical Extents:UUID"
            }
            Self::Logical => {
                "Logical Volume Name:Volume Group Name:Logical Volume Access:Logical Volume Status:\
                Internal Logical Volume Number:Open Logical Volumes:Logical Volume Size:\
                Current Logical Extents Associated:Allocated Logical Extents:Allocation Policy:\
                Read Ahead Sectors:Major Device Number:Minor Device Number"
            }
        }
    }

    /// The options of the layer's `create` that a tree may give, and then those of them that take no value.
    fn options(self) -> [&'static str; 2] {
        match self {
            Self::Physical => [
                "metadatasize dataalignment dataalignmentoffset pvmetadatacopies metadatacopies metadataignore \
                restorefile labelsector setphysicalvolumesize",
                "norestorefile",
            ],
            Self::Group => [
                "addtag alloc autobackup clustered maxlogicalvolumes maxphysicalvolumes metadatatype \
                vgmetadatacopies metadatacopies physicalextentsize zero",
                "",
            ],
            Self::Logical => [
                "activate chunksize contiguous discards stripes stripesize minor persistent mirrors monitor \
                permission poolmetadatasize readahead regionsize type virtualsize zero",
                "nosync noudevsync ignoremonitoring thin",
            ],
        }
    }

    pub fn flags(self, given: &Map) -> Result<Vec<String>> {
        let [valued, switches] = self.options().map(str::split_whitespace);
        let mut flags = Vec::new();
        for (name, value) in given.iter().filter(|(_, value)| !value.is_none()) {
            let name = name.to_string();
            if switches.clone().any(|known| known == name) {
                flags.extend(value.is_truthy().then(|| format!("--{name}")));
            } else if valued.clone().any(|known| known == name) {
                // YAML makes booleans of `yes` and `no`.
                let text = if let Value::Bool(flag) = value {
                    ["n", "y"][usize::from(*flag)].into()
                } else {
                    value.to_string()
                };
                flags.extend([format!("--{name}"), text]);
            } else {
                let known = valued.clone().chain(switches.clone());
                return Err(error!("unknown argument `{name}`").suggest(&name, known).hint("remove it"));
            }
        }
        Ok(flags)
    }
}

/// `10G`, `1.5t`, `512MB` or a number of MiB, in KiB and as LVM takes it.
pub(crate) fn parse_size(size: &str) -> Result<(f64, String)> {
    let lower = size.trim().to_lowercase();
    let number = lower.trim_end_matches(char::is_alphabetic);
    let unit = match &lower[number.len()..] {
        "" => "m",
        unit => unit.trim_end_matches('b').trim_end_matches('i'),
    };
    let power = ["k", "m", "g", "t", "p"].into_iter().zip(0..).find(|(known, _)| *known == unit);
    let scale = if unit == "s" { Some(0.5) } else { power.map(|(_, power)| 1024_f64.powi(power)) };
    let amount = number.parse::<f64>().ok().filter(|amount| *amount > 0.0 && !number.starts_with('+'));
    let refusal = || error!("'{size}' is not a size").hint("give one such as 512M or 10G");
    amount.zip(scale).map(|(amount, scale)| (amount * scale, format!("{number}{unit}"))).ok_or_else(refusal)
}

/// How large a logical volume is to be.
pub(crate) fn size_flags(size: Option<&str>, extents: Option<&str>, is_thin: bool) -> Result<[String; 2]> {
    match (size, extents) {
        (Some(size), None) => Ok([if is_thin { "-V" } else { "-L" }.into(), parse_size(size)?.1]),
        (None, Some(extents)) if !is_thin => {
            check_word(extents, "a number of extents").map(|()| ["-l".into(), extents.into()])
        }
        _ => Err(error!("a logical volume needs one of `size` and `extents`")
            .hint("keep one; a thin volume takes `size`")),
    }
}

/// What `lvcreate` is to make.
pub(crate) struct NewVolume<'a> {
    pub name: &'a str,
    /// `group/pool` for a thin volume.
    pub group: &'a str,
    pub size: Option<&'a str>,
    pub extents: Option<&'a str>,
    /// The volume that it is a snapshot of.
    pub origin: Option<&'a str>,
    pub devices: Option<&'a str>,
    pub thin_volume: bool,
    pub thin_pool: bool,
    pub options: &'a Map,
}

impl NewVolume<'_> {
    pub fn path(&self) -> String {
        format!("/dev/{}/{}", self.group.split('/').next().unwrap_or_default(), self.name)
    }

    /// Its flags and its operands.
    pub fn arguments(&self) -> Result<[Vec<String>; 2]> {
        check_word(self.name, "the name of a volume")?;
        let naming: &[&str] = match (self.thin_volume, self.thin_pool) {
            (true, true) => return Err(error!("`thinvolume` and `thinpool` are both set").hint("keep one")),
            (true, false) => &["--thin", "-n"],
            (false, true) => &["--thinpool"],
            (false, false) => &["-n"],
        };
        let mut flags = Vec::from_iter(
            naming.iter().copied().chain([self.name]).chain(self.origin.and(Some("-s"))).map(String::from),
        );
        flags.extend(size_flags(self.size, self.extents, self.thin_volume)?);
        flags.extend(Layer::Logical.flags(self.options)?);
        let place =
            self.origin.map_or_else(|| self.group.into(), |origin| format!("{}/{origin}", self.group));
        let devices = self.devices.unwrap_or_default().split([' ', ',']).filter(|device| !device.is_empty());
        Ok([flags, [place].into_iter().chain(devices.map(String::from)).collect()])
    }
}

impl Reader {
    /// Everything of a layer, by its name or path. All are asked for, so that a failure is never taken for absence.
    pub fn volumes(&self, layer: Layer) -> Result<Map> {
        let output = self.query(&layer.program("display").arg("-c"));
        let output = output.map_err(|cause| cause.hint("install the package lvm2"))?.checked()?;
        let rows = output.stdout.lines().map(|line| Vec::from_iter(line.trim().split(':')));
        let columns = layer.columns().split(':');
        let rows = rows.filter(|row| row.len() >= columns.clone().count());
        Ok(rows.map(|row| (row[0], Map::from_iter(columns.clone().zip(row)))).collect())
    }

    pub fn volume(&self, layer: Layer, name: &str) -> Result<Option<Map>> {
        let real = self.real_path(name)?;
        let is_it = |own: &str| {
            own == name || (layer == Layer::Physical && self.real_path(own).is_ok_and(|own| own == real))
        };
        let found = self.volumes(layer)?.into_iter().find(|(own, _)| own.as_str().is_some_and(is_it));
        Ok(found.and_then(|(_, row)| row.as_map().cloned()))
    }
}

impl Writer {
    /// Runs a program such as `lvcreate`. With `force` its questions are answered yes, and otherwise no.
    pub fn change_volume(
        &self,
        layer: Layer,
        verb: &str,
        flags: &[String],
        operands: &[String],
        force: bool,
    ) -> Result<String> {
        operands.iter().try_for_each(|operand| check_word(operand, "a device, group or volume"))?;
        let command = layer.program(verb).args(flags).args(force.then_some("--yes")).args(operands);
        Ok(self.execute(&command)?.checked()?.stdout.trim().to_owned())
    }

    pub fn resize_volume(
        &self,
        path: &str,
        size: [String; 2],
        file_system: bool,
        force: bool,
    ) -> Result<String> {
        let switches = [file_system.then_some("--resizefs"), force.then_some("--force")];
        let flags: Vec<_> =
            size.into_iter().chain(switches.into_iter().flatten().map(String::from)).collect();
        self.change_volume(Layer::Logical, "resize", &flags, &[path.into()], force)
    }
}
