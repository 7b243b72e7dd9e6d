//! Password, lockout and audit policy and user rights, through `secedit`, whose files are the same in every language.

use std::collections::HashMap;
use std::sync::Arc;

use crate::error::{OrFail, Result};
use crate::system::process::Command;
use crate::system::text::{Encoding, Errors, decode_by_mark};
use crate::system::{Reader, Writer};

/// By name in lower case. No name is in two sections.
pub(super) struct Settings(HashMap<String, String>);

impl Settings {
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(&name.to_lowercase()).map(|value| value.trim_matches('"'))
    }
}

pub(super) fn parse(text: &str) -> Settings {
    let pairs = text.lines().filter_map(|line| line.split_once('='));
    Settings(pairs.map(|(name, value)| (name.trim().to_lowercase(), value.trim().into())).collect())
}

pub(super) fn read(host: &Reader) -> Result<Arc<Settings>> {
    host.cached(|| {
        let scratch = host.scratch_directory()?;
        let file = scratch.path().join("policy.inf");
        let export = Command::new("secedit").args(["/export", "/cfg", &file.to_string_lossy(), "/quiet"]);
        host.query(&export)?.checked()?;
        Ok(parse(&decode_by_mark(&std::fs::read(&file).or_fail(|| "secedit has written no file")?)?))
    })
}

/// Each is a section, a name and a value. They go in together, since Windows checks one against another.
pub(super) fn write(host: &Writer, settings: &[(&str, &str, String)]) -> Result<()> {
    let mut text =
        "[Unicode]\r\nUnicode=yes\r\n[Version]\r\nsignature=\"$CHICAGO$\"\r\nRevision=1\r\n".to_owned();
    let mut sorted = settings.to_vec();
    sorted.sort();
    for section in sorted.chunk_by(|one, other| one.0 == other.0) {
        text += &format!("[{}]\r\n", section[0].0);
        text.extend(section.iter().map(|(_, name, value)| format!("{name} = {value}\r\n")));
    }
    let scratch = host.scratch_directory()?;
    let [file, database] = ["policy.inf", "policy.sdb"].map(|name| scratch.path().join(name));
    let bytes = Encoding::named("utf-16")?.encode(&text, Errors::Strict)?;
    std::fs::write(&file, bytes).or_fail(|| "cannot write the settings for secedit")?;
    let (database, file) = (database.to_string_lossy(), file.to_string_lossy());
    let configure = Command::new("secedit").args(["/configure", "/db", &database, "/cfg", &file, "/quiet"]);
    host.execute(&configure)?.checked().map(drop)
}
