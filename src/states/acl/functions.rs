//! `acl.*`: reading and changing access lists.

use camino::Utf8PathBuf;

use super::files::{Edit, File};
use super::list::{EXECUTE, Holder, List, READ, WRITE};
use super::rule::Rule;
use crate::arguments::FromValue;
use crate::contract::{Reply, functions};
use crate::error::{Result, error};
use crate::system::{Reader, Writer};
use crate::value::{Map, Value, map};

functions! {
    /// The access lists of files, by path. Each entry has what the mask leaves of it.
    "acl.getfacl" Getfacl {
        /// The paths.
        * args,
        /// `recursive=True` includes all below them.
        .. options,
    } => getfacl(given, host);

    /// Sets an entry.
    "acl.modfacl" Modfacl {
        /// As for `acl.present`.
        acl_type: String,
        /// The user or group.
        acl_name: String = "",
        /// Such as `rwX`.
        perms: String = "",
        /// The paths.
        * args,
        /// `recursive=True` includes all below them.
        .. options,
    } => modfacl(given, host);

    /// Removes an entry.
    "acl.delfacl" Delfacl {
        /// As for `acl.present`.
        acl_type: String,
        /// The user or group.
        acl_name: String = "",
        /// The paths.
        * args,
        /// `recursive=True` includes all below them.
        .. options,
    } => delfacl(given, host);

    /// Removes every entry that the mode does not show, and the default list.
    "acl.wipefacls" Wipefacls {
        /// The paths.
        * args,
        /// `recursive=True` includes all below them.
        .. options,
    } => wipefacls(given, host);
}

/// For each path, its files.
fn chosen(host: &Reader, paths: Vec<Value>, mut options: Map) -> Result<Vec<(Utf8PathBuf, Vec<File>)>> {
    let recurse = bool::from_value(options.take("recursive").unwrap_or(false.into()))?;
    // Every failure is an error.
    options.take("raise_err");
    if let Some(name) = options.keys().next() {
        return Err(error!("unknown argument `{name}`").hint("remove it"));
    }
    if paths.is_empty() {
        return Err(error!("no file is named").hint("give at least one path"));
    }
    let paths = Vec::<Utf8PathBuf>::from_value(paths.into())?;
    paths.into_iter().map(|path| File::all(host, &path, recurse).map(|files| (path, files))).collect()
}

fn change(host: &Writer, paths: Vec<Value>, options: Map, rules: &[Rule], wipe: bool) -> Result<bool> {
    for (_, files) in chosen(host, paths, options)? {
        Edit::of(files, rules, wipe)?.save(host, || ())?;
    }
    Ok(true)
}

fn modfacl(given: Modfacl, host: &Writer) -> Result<impl Reply> {
    let rule = Rule::setting(host, &given.acl_type, &given.acl_name, &given.perms)?;
    change(host, given.args, given.options, &[rule], false)
}

fn delfacl(given: Delfacl, host: &Writer) -> Result<impl Reply> {
    let rule = Rule::removing(host, &given.acl_type, &given.acl_name)?;
    change(host, given.args, given.options, rule.as_slice(), false)
}

fn wipefacls(given: Wipefacls, host: &Writer) -> Result<impl Reply> {
    change(host, given.args, given.options, &[], true)
}

fn getfacl(given: Getfacl, host: &Reader) -> Result<impl Reply> {
    let mut all = Map::new();
    for (path, files) in chosen(host, given.args, given.options)? {
        for file in files {
            let below = file.at.below().to_string_lossy();
            let name = if below.is_empty() { path.to_string() } else { path.join(&*below).into() };
            all.set(&name, describe(host, &name, &file)?);
        }
    }
    Ok(all)
}

fn user_name(host: &Reader, uid: u32) -> Result<String> {
    Ok(host.user_by_id(uid)?.map_or_else(|| uid.to_string(), |user| user.name))
}

fn group_name(host: &Reader, gid: u32) -> Result<String> {
    Ok(host.group_by_id(gid)?.map_or_else(|| gid.to_string(), |group| group.name))
}

fn describe(host: &Reader, name: &str, file: &File) -> Result<Map> {
    let (owner, group) = (user_name(host, file.entry.uid)?, group_name(host, file.entry.gid)?);
    let mut comment = map! { "file" => name, "owner" => owner, "group" => group };
    let mut described = entries(host, file, &file.lists.access)?;
    let mut flags = String::new();
    for (bit, letter, key) in [(0o4000, 's', "suid"), (0o2000, 's', "sgid"), (0o1000, 't', "sticky")] {
        let is_set = file.entry.mode.0 & bit != 0;
        flags.push(if is_set { letter } else { '-' });
        described.extend(is_set.then(|| (Value::from(key), Value::from(true))));
    }
    if flags != "---" {
        comment.set("flags", flags);
    }
    described.set("comment", comment);
    if !file.lists.default.0.is_empty() {
        described.set("defaults", entries(host, file, &file.lists.default)?);
    }
    Ok(described)
}

fn entries(host: &Reader, file: &File, list: &List) -> Result<Map> {
    let mut by_kind = indexmap::IndexMap::<_, Vec<Value>>::new();
    for holder in list.0.keys() {
        let (kind, name) = match *holder {
            Holder::Owner => ("user", user_name(host, file.entry.uid)?),
            Holder::User(uid) => ("user", user_name(host, uid)?),
            Holder::OwningGroup => ("group", group_name(host, file.entry.gid)?),
            Holder::Group(gid) => ("group", group_name(host, gid)?),
            Holder::Mask => ("mask", String::new()),
            Holder::Other => ("other", String::new()),
        };
        let rights = list.effective(*holder).unwrap_or_default();
        let has = |right| rights & right != 0;
        let permissions = map! { "read" => has(READ), "write" => has(WRITE), "execute" => has(EXECUTE) };
        let entry = map! { "permissions" => permissions, "octal" => u32::from(rights) };
        by_kind.entry(kind).or_default().push(map! { name => entry }.into());
    }
    Ok(by_kind.into_iter().collect())
}
