//! The advanced audit policy: in force through `auditpol`, and kept in `audit.csv`, from which Windows sets it again.

use camino::Utf8PathBuf;

use super::pol::{self, Class};
use crate::error::{OrFail, Result};
use crate::system::files::Permissions;
use crate::system::process::Command;
use crate::system::text::decode_by_mark;
use crate::system::{Reader, Writer};

/// By their numbers.
pub(super) const SETTINGS: [&str; 4] = ["No Auditing", "Success", "Failure", "Success and Failure"];
const HEADING: &str = "Machine Name,Policy Target,Subcategory,Subcategory GUID,Inclusion Setting,Exclusion Setting,Setting Value";

fn guid(start: &str) -> String {
    format!("{{{start}-69AE-11D9-BED3-505054503030}}")
}

fn files(host: &Reader) -> [Utf8PathBuf; 2] {
    [
        pol::folder(host).join(r"Machine\Microsoft\Windows NT\Audit\audit.csv"),
        pol::windows_folder(host).join(r"security\audit\audit.csv"),
    ]
}

/// The system's own row comes before those for single users, and ends in the setting's number.
fn number_in(table: &str, subcategory: &str) -> Option<usize> {
    let row = table.lines().find(|row| row.to_uppercase().contains(&guid(subcategory)))?;
    row.rsplit(',').next()?.trim().parse().ok()
}

fn stored(host: &Reader) -> Result<String> {
    decode_by_mark(&host.read(&files(host)[0])?.unwrap_or_default())
}

pub(super) fn configured(host: &Reader, subcategory: &str) -> Result<Option<usize>> {
    Ok(number_in(&stored(host)?, subcategory))
}

pub(super) fn in_force(host: &Reader, subcategory: &str) -> Result<Option<usize>> {
    struct Backup(String);
    let backup = host.cached(|| {
        let scratch = host.scratch_directory()?;
        let file = scratch.path().join("audit.csv");
        host.query(&Command::new("auditpol").arg("/backup").arg(format!("/file:{}", file.display())))?
            .checked()?;
        // It is in the host's code page, and only its numbers are read.
        decode_by_mark(&std::fs::read(&file).or_fail(|| "auditpol has written no file")?).map(Backup)
    })?;
    Ok(number_in(&backup.0, subcategory))
}

/// `None` takes it out of the policy, which leaves no auditing.
pub(super) fn set(host: &Writer, subcategory: &str, label: &str, number: Option<usize>) -> Result<()> {
    let (old, guid) = (stored(host)?, guid(subcategory));
    let kept = old.lines().skip(1).filter(|row| !row.to_uppercase().contains(&guid)).map(String::from);
    let own = number.map(|it| format!(",System,{label},{},{},,{it}", guid.to_lowercase(), SETTINGS[it]));
    let table: String =
        [HEADING.to_owned()].into_iter().chain(kept).chain(own).map(|row| row + "\r\n").collect();
    let switch = |bit| if number.unwrap_or(0) & bit == 0 { "disable" } else { "enable" };
    let options = [
        format!("/subcategory:{guid}"),
        format!("/success:{}", switch(1)),
        format!("/failure:{}", switch(2)),
    ];
    host.execute(&Command::new("auditpol").arg("/set").args(options))?.checked()?;
    Class::Machine.announce(
        host,
        "{F3CCC681-B74C-4060-9F26-CD84525DCA2A}",
        "{0F3F3735-573D-9804-99E4-AB2A69BA5FD4}",
    )?;
    for file in files(host).iter().rev() {
        file.parent().map_or(Ok(()), |folder| host.make_dirs(folder, Permissions::KEEP))?;
        host.replace_file(
            file,
            crate::system::text::encode_losslessly(&table).as_slice(),
            Permissions::KEEP,
        )?;
    }
    Ok(())
}
