//! What a throw-away host is to be.

use camino::Utf8PathBuf;

use crate::error::{Result, error};
use crate::tree::expand_home;

const DEBIAN: &str = "http://deb.debian.org/debian";
const UBUNTU: &str = match cfg!(target_arch = "x86_64") {
    true => "http://archive.ubuntu.com/ubuntu",
    false => "http://ports.ubuntu.com/ubuntu-ports",
};

/// Its suite and its mirror, for debootstrap.
type Release = (&'static str, &'static str);

const KNOWN: &[(&str, &str, Option<Release>)] = &[
    ("debian-11", "docker.io/library/debian:11", Some(("bullseye", DEBIAN))),
    ("debian-12", "docker.io/library/debian:12", Some(("bookworm", DEBIAN))),
    ("debian-13", "docker.io/library/debian:13", Some(("trixie", DEBIAN))),
    ("ubuntu-22.04", "docker.io/library/ubuntu:22.04", Some(("jammy", UBUNTU))),
    ("ubuntu-24.04", "docker.io/library/ubuntu:24.04", Some(("noble", UBUNTU))),
    ("rocky-9", "docker.io/rockylinux/rockylinux:9", None),
    ("suse-15", "docker.io/opensuse/leap:15", None),
    ("alpine", "docker.io/library/alpine:3", None),
];

#[derive(Clone, Default)]
pub(crate) struct System {
    pub name: String,
    pub image: Option<String>,
    /// Shell lines that prepare the image.
    pub commands: Vec<String>,
    pub(super) folder: Option<Utf8PathBuf>,
}

/// Kitchen's platforms go on after the system, and drop its dot: `ubuntu-2404-master`.
fn starts_as(name: &str, system: &str) -> bool {
    let rest = name.to_lowercase().replace('.', "").strip_prefix(&system.replace('.', "")).map(String::from);
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('-'))
}

impl System {
    pub const USUAL: &str = "debian-12";

    /// A name of brine's, an image with a tag or a registry, or the path of a root folder.
    pub fn parse(typed: &str) -> Result<Self> {
        let typed = typed.trim();
        if typed.starts_with(['.', '/', '~']) {
            let folder = expand_home(typed.as_ref());
            return Ok(Self {
                name: folder.file_name().unwrap_or("root").into(),
                folder: Some(folder),
                ..Self::default()
            });
        }
        if typed.contains([':', '/']) {
            return Ok(Self { name: typed.into(), image: Some(typed.into()), ..Self::default() });
        }
        let names = Vec::from_iter(KNOWN.iter().map(|row| row.0));
        match names.iter().find(|name| name.eq_ignore_ascii_case(typed)) {
            Some(name) => Ok(Self::named(name)),
            None => Err(error!("brine cannot make a host of '{typed}'").hint(format!(
                "name one of {}, an image such as fedora:42, or a folder such as ./root",
                names.join(", ")
            ))),
        }
    }

    pub fn named(name: &str) -> Self {
        let image = KNOWN.iter().find(|row| starts_as(name, row.0)).map(|row| row.1.into());
        Self { name: name.into(), image, ..Self::default() }
    }

    /// Whether a platform of this name is such a system.
    pub fn is_like(&self, platform: &str) -> bool {
        starts_as(platform, &self.name)
    }

    pub fn release(&self) -> Option<Release> {
        KNOWN.iter().find(|row| starts_as(&self.name, row.0))?.2
    }
}
