//! `os`, `os_family`, `osrelease` and their kin, from the files in which a distribution describes itself.

use std::collections::HashMap;

use super::{known, version_parts};
use crate::system::machine::ReleaseFiles;
use crate::value::{Map, map};

/// Salt's `os`, by the first ten letters of the name without "Linux", where the two differ.
const SHORT_NAMES: &[(&str, &str)] = &[
    ("alibabaclo", "Alinux"),
    ("almalinuxk", "AlmaLinux"),
    ("amazonami", "Amazon"),
    ("archarm", "Arch ARM"),
    ("linuxmint", "Mint"),
    ("manjarolin", "Manjaro"),
    ("neon", "KDE neon"),
    ("oracleserv", "OEL"),
    ("pop!_os", "Pop"),
    ("redhatente", "RedHat"),
    ("scientific", "ScientificLinux"),
    ("sles", "SUSE"),
    ("vmwarephot", "VMware Photon OS"),
];

/// Salt's `os_family`, by the distribution's `ID` or one that it is like.
const FAMILIES: &[(&str, &[&str])] = &[
    ("Debian", &["debian", "ubuntu"]),
    ("RedHat", &["rhel", "fedora", "centos", "amzn", "altlinux", "openEuler", "photon"]),
    ("Suse", &["suse", "opensuse", "sles", "sled", "sles_sap"]),
    ("Arch", &["arch"]),
    ("Gentoo", &["gentoo"]),
];

fn settings(text: &str) -> HashMap<&str, String> {
    let pairs = text.lines().filter_map(|line| line.trim().split_once('='));
    let unquote = |value: &str| shlex::split(value).map_or_else(|| value.to_owned(), |words| words.join(" "));
    pairs.map(|(key, value)| (key, unquote(value))).collect()
}

fn in_brackets(text: &str) -> Option<&str> {
    Some(text.split_once('(')?.1.split_once(')')?.0)
}

fn os_name(full_name: &str) -> String {
    let is_linux = |word: &str| ["linux", "gnu/linux"].contains(&word.to_lowercase().as_str());
    let words = full_name.split_whitespace().enumerate().filter(|(at, word)| *at == 0 || !is_linux(word));
    let name = words.map(|(_, word)| word).collect::<Vec<_>>().join(" ");
    let key: String = name.to_lowercase().chars().filter(|letter| *letter != ' ').take(10).collect();
    SHORT_NAMES.iter().find(|(short, _)| *short == key).map_or(name, |(_, os)| (*os).to_owned())
}

pub(crate) fn grains(files: &ReleaseFiles, kernel: &str) -> Map {
    let (release, lsb) = (settings(&files.os_release), settings(&files.lsb_release));
    let field = |key: &str| release.get(key).map(String::as_str);
    let filled = |key: &str| field(key).filter(|value| !value.is_empty());
    let lsb_field = |key: &str| lsb.get(format!("DISTRIB_{key}").as_str()).map(String::as_str);

    let name = filled("NAME").or(lsb_field("ID")).unwrap_or(kernel);
    let ids = || filled("ID").into_iter().chain(field("ID_LIKE").unwrap_or_default().split_whitespace());
    let family = ids().find_map(|id| FAMILIES.iter().find(|(_, members)| members.contains(&id)));
    let family = family.map(|(family, _)| *family);
    let os = if family == Some("Suse") { "SUSE".to_owned() } else { os_name(name) };
    let full_name = if name == "openSUSE Leap" { "Leap" } else { name };

    let (lsb_id, mut lsb_release, mut lsb_codename) = match lsb_field("ID") {
        Some(id) => (Some(id), lsb_field("RELEASE"), lsb_field("CODENAME")),
        None => (filled("NAME"), field("VERSION_ID"), field("VERSION_CODENAME").or(field("PRETTY_NAME"))),
    };
    let mut version = lsb_release.or(field("VERSION_ID")).unwrap_or_default();
    if name == "CentOS Linux" {
        // Its os-release has only the major version.
        let exact = files
            .redhat_release
            .split(' ')
            .find(|word| word.starts_with(|first: char| first.is_ascii_digit()));
        (version, lsb_release) = (exact.unwrap_or(version), None);
    }
    if matches!(os.as_str(), "Rocky" | "AlmaLinux") {
        lsb_codename = lsb_codename.map(|pretty| in_brackets(pretty).unwrap_or(pretty));
    }
    let codename = lsb_codename.filter(|codename| !codename.is_empty() && !codename.contains("Red Hat"));
    let codename = codename.or(field("VERSION_CODENAME")).or_else(|| in_brackets(field("VERSION")?));

    let mut grains = map! {
        "os" => &os,
        "os_family" => family.unwrap_or(&os),
        "osfullname" => full_name,
        "osrelease" => version,
        "oscodename" => codename.unwrap_or_default(),
        "lsb_distrib_id" => lsb_id,
        "lsb_distrib_release" => lsb_release,
        "lsb_distrib_codename" => lsb_codename,
        "lsb_distrib_description" => lsb_field("DESCRIPTION"),
    };
    let parts = version_parts(version);
    if let Some(major) = parts.first().filter(|_| !version.is_empty()) {
        let brand = if matches!(os.as_str(), "Debian" | "Raspbian" | "AlmaLinux") { &os } else { full_name };
        let by_whole_version = matches!(os.as_str(), "Ubuntu" | "Pop" | "NixOS");
        let number = if by_whole_version { version.to_owned() } else { major.to_string() };
        grains.set("osfinger", format!("{brand}-{number}"));
        grains.set("osmajorrelease", major.as_int());
        grains.set("osrelease_info", parts.clone());
    }
    known(grains)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_old_sles_for_sap_is_suse_although_it_is_like_nothing() {
        let os_release = "NAME=\"SLES_SAP\"\nVERSION_ID=\"12.1.0.1\"\nID=\"sles_sap\"".into();
        let grains = grains(&ReleaseFiles { os_release, ..ReleaseFiles::default() }, "Linux");
        assert_eq!([grains.text("os"), grains.text("os_family")], [Some("SUSE"), Some("Suse")]);
    }
}
