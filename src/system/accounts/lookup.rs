//! Reads /etc/passwd and /etc/group. A static binary cannot load NSS modules, so other sources are
//! reached through `getent`, and only for what the files lack.

use std::collections::HashMap;
use std::io::ErrorKind;
use std::sync::{Arc, Mutex};

use super::{Group, User};
use crate::error::{OrFail, Result, error};
use crate::sync::locked;
use crate::system::Reader;

impl Reader {
    pub fn user(&self, name: &str) -> Result<Option<User>> {
        self.table()?.named(name)
    }

    pub fn user_by_id(&self, uid: u32) -> Result<Option<User>> {
        self.table()?.numbered(uid)
    }

    pub fn group(&self, name: &str) -> Result<Option<Group>> {
        self.table()?.named(name)
    }

    pub fn group_by_id(&self, gid: u32) -> Result<Option<Group>> {
        self.table()?.numbered(gid)
    }

    /// The user's primary group, if it exists, and then the others.
    pub fn groups_of(&self, user: &User) -> Result<Vec<Group>> {
        let table = self.table::<Group>()?;
        let mut groups: Vec<Group> = table.numbered(user.gid)?.into_iter().collect();
        let listed = table.local.iter().filter(|group| group.members.contains(&user.name));
        groups.extend(listed.filter(|group| group.gid != user.gid).cloned());
        // Most hosts name systemd as a source, and it knows memberships only of its own users.
        let is_local = self.table::<User>()?.by_name.contains_key(&user.name);
        if table.other_sources.iter().any(|source| source != "systemd" || !is_local) {
            let answer = getent("initgroups", Some(&user.name))?;
            for gid in answer.split_whitespace().skip(1).filter_map(|word| word.parse().ok()) {
                if groups.iter().all(|group| group.gid != gid) {
                    groups.extend(table.numbered(gid)?);
                }
            }
        }
        Ok(groups)
    }

    pub(super) fn users(&self) -> Result<Vec<User>> {
        self.table()?.all()
    }

    pub(super) fn groups(&self) -> Result<Vec<Group>> {
        self.table()?.all()
    }

    fn table<R: Record>(&self) -> Result<Arc<Table<R>>> {
        self.cached(|| {
            let sources = other_sources(&read_database("nsswitch.conf")?, R::DATABASE);
            Ok(Table::new(&read_database(R::DATABASE)?, sources))
        })
    }
}

trait Record: Clone + Send + Sync + 'static {
    const DATABASE: &'static str;

    fn parse(line: &str) -> Option<Self>;
    fn name(&self) -> &str;
    fn id(&self) -> u32;
}

impl Record for User {
    const DATABASE: &'static str = "passwd";

    fn parse(line: &str) -> Option<Self> {
        let mut fields = line.splitn(7, ':');
        Some(Self {
            name: fields.next()?.into(),
            password: fields.next()?.into(),
            uid: fields.next()?.parse().ok()?,
            gid: fields.next()?.parse().ok()?,
            gecos: fields.next().unwrap_or_default().into(),
            home: fields.next().unwrap_or_default().into(),
            shell: fields.next().unwrap_or_default().into(),
        })
    }

    fn name(&self) -> &str {
        &self.name
    }

    fn id(&self) -> u32 {
        self.uid
    }
}

impl Record for Group {
    const DATABASE: &'static str = "group";

    fn parse(line: &str) -> Option<Self> {
        let mut fields = line.splitn(4, ':');
        Some(Self {
            name: fields.next()?.into(),
            password: fields.next()?.into(),
            gid: fields.next()?.parse().ok()?,
            members: (fields.next().unwrap_or_default().split(',').map(str::trim))
                .filter(|member| !member.is_empty())
                .map(String::from)
                .collect(),
        })
    }

    fn name(&self) -> &str {
        &self.name
    }

    fn id(&self) -> u32 {
        self.gid
    }
}

struct Table<R> {
    local: Vec<R>,
    by_name: HashMap<String, usize>,
    by_id: HashMap<u32, usize>,
    other_sources: Vec<String>,
    /// What `getent` said for each key, misses included.
    asked: Mutex<HashMap<String, Option<R>>>,
}

impl<R: Record> Table<R> {
    fn new(text: &str, mut other_sources: Vec<String>) -> Self {
        // `compat` is the files, unless a `+` line pulls in a directory.
        if !text.lines().any(|line| line.starts_with('+')) {
            other_sources.retain(|source| source != "compat");
        }
        let local: Vec<R> = records(text).collect();
        // Backwards, so that the first of two entries wins, as it does in libc.
        let indexed = || local.iter().enumerate().rev();
        let by_name = indexed().map(|(index, record)| (record.name().to_owned(), index)).collect();
        let by_id = indexed().map(|(index, record)| (record.id(), index)).collect();
        Self { local, by_name, by_id, other_sources, asked: Mutex::default() }
    }

    fn named(&self, name: &str) -> Result<Option<R>> {
        match self.by_name.get(name) {
            Some(index) => Ok(self.local.get(*index).cloned()),
            // getent would take digits for an id.
            None if name.bytes().all(|byte| byte.is_ascii_digit()) => Ok(None),
            None => self.ask(name),
        }
    }

    fn numbered(&self, id: u32) -> Result<Option<R>> {
        match self.by_id.get(&id) {
            Some(index) => Ok(self.local.get(*index).cloned()),
            None => self.ask(&id.to_string()),
        }
    }

    fn ask(&self, key: &str) -> Result<Option<R>> {
        if self.other_sources.is_empty() {
            return Ok(None);
        }
        if let Some(answer) = locked(&self.asked).get(key) {
            return Ok(answer.clone());
        }
        let answer: Option<R> = records(&getent(R::DATABASE, Some(key))?).next();
        locked(&self.asked).insert(key.to_owned(), answer.clone());
        Ok(answer)
    }

    fn all(&self) -> Result<Vec<R>> {
        let mut all = self.local.clone();
        if !self.other_sources.is_empty() {
            let listing = getent(R::DATABASE, None)?;
            all.extend(records::<R>(&listing).filter(|record| !self.by_name.contains_key(record.name())));
        }
        Ok(all)
    }
}

fn records<R: Record>(text: &str) -> impl Iterator<Item = R> {
    text.lines().map(str::trim_start).filter(|line| !line.starts_with(['#', '+', '-'])).filter_map(R::parse)
}

/// A file in /etc. One that is missing is empty.
pub(super) fn read_database(name: &str) -> Result<String> {
    match std::fs::read(format!("/etc/{name}")) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(String::new()),
        read => Ok(String::from_utf8_lossy(&read.or_fail(|| format!("cannot read /etc/{name}"))?).into()),
    }
}

fn other_sources(nsswitch: &str, database: &str) -> Vec<String> {
    let settings = nsswitch.lines().filter_map(|line| line.split('#').next()?.split_once(':'));
    (settings.filter(|(name, _)| name.trim() == database).flat_map(|(_, sources)| sources.split_whitespace()))
        .filter(|word| *word != "files" && !word.contains(['[', ']', '=']))
        .map(String::from)
        .collect()
}

/// What `getent` prints; nothing if there is no such entry or no such program.
fn getent(database: &str, key: Option<&str>) -> Result<String> {
    // musl's getent knows no `--`, and no account's name starts with a dash.
    if key.is_some_and(|key| key.starts_with('-')) {
        return Ok(String::new());
    }
    let output = match std::process::Command::new("getent").arg(database).args(key).output() {
        Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(String::new()),
        output => output.or_fail(|| "cannot run getent")?,
    };
    match output.status.code() {
        // 2 is a missing key, and 3 a source that cannot be listed.
        Some(0 | 2 | 3) => Ok(String::from_utf8_lossy(&output.stdout).into()),
        // musl's has no such database, and musl asks no directory for memberships.
        Some(1) if database == "initgroups" => Ok(String::new()),
        _ => Err(error!("getent {database} failed: {}", String::from_utf8_lossy(&output.stderr).trim())
            .hint("check /etc/nsswitch.conf")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_entry_wins_and_broken_lines_are_skipped() {
        let text = "# note\nroot:x:0:0:root:/root:/bin/sh\n\nbroken\ntoor:x:0:0::/:\nroot:x:9:9:::\n";
        let table = Table::<User>::new(text, Vec::new());
        assert_eq!(table.numbered(0).unwrap().unwrap().name, "root");
        assert_eq!(table.named("root").unwrap().unwrap().home, "/root");
        assert_eq!(table.named("broken").unwrap(), None);
    }

    #[test]
    fn only_sources_beyond_the_files_count() {
        let nsswitch = "passwd: files [NOTFOUND=return] sss # ldap\ngroup: compat\n";
        assert_eq!(other_sources(nsswitch, "passwd"), ["sss"]);
        let sources = |text| Table::<Group>::new(text, other_sources(nsswitch, "group")).other_sources;
        assert!(sources("adm:x:4:\n").is_empty());
        assert_eq!(sources("adm:x:4:\n+:::\n"), ["compat"]);
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn a_miss_is_put_to_getent() {
        let table = Table::<User>::new("", vec!["sss".into()]);
        assert_eq!(table.named("root").unwrap().unwrap().uid, 0);
        assert_eq!(table.named("0").unwrap(), None);
        assert_eq!(table.named("--help").unwrap(), None);
    }
}
