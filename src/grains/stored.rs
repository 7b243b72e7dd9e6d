//! The grains file: YAML, as a minion keeps it in /etc/salt/grains.

use camino::Utf8Path;

use crate::error::{Place, Result, error};
use crate::system::files::Permissions;
use crate::system::machine::is_windows;
use crate::system::{Reader, Writer};
use crate::value::{Map, Value};
use crate::yaml::{self, DumpOptions};

/// A missing file holds no grains. A broken one is an error, where Salt would go on without its grains.
pub(crate) fn load(host: &Reader, path: &Utf8Path) -> Result<Map> {
    if is_windows() {
        check_owners(host, path)?;
    }
    let text = host.read_text(path)?.unwrap_or_default();
    match yaml::load(&text, path.as_str())?.value {
        Value::Map(grains) => Ok(grains),
        Value::None => Ok(Map::new()),
        other => Err(error!("the grains file holds {}", other.kind())
            .at(Place::new(path.as_str(), 0))
            .hint("write each grain as `name: value`")),
    }
}

/// Any user of Windows may make folders in ProgramData, and could give the host a role that way.
fn check_owners(host: &Reader, path: &Utf8Path) -> Result<()> {
    if host.entry(path)?.is_none() {
        return Ok(());
    }
    for part in path.ancestors().filter(|part| part.file_name().is_some()) {
        if host.entry(part)?.is_some_and(|entry| !entry.is_trusted()) {
            return Err(error!("the grains file is not read, because another user owns {part}")
                .hint("check what it holds, and give it to Administrators"));
        }
    }
    Ok(())
}

pub(crate) fn save(host: &Writer, path: &Utf8Path, grains: &Map) -> Result<()> {
    let options = DumpOptions { flow_style: Some(false), ..DumpOptions::default() };
    let text = yaml::dump(&grains.clone().into(), &options);
    let path = host.real_path(path)?;
    host.require_utf8(&path)?;
    if let Some(directory) = path.parent() {
        host.make_dirs(directory, Permissions::default())?;
    }
    host.replace_file(&path, &mut text.as_bytes(), Permissions::default())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Written by a Salt 3008.4 minion.
    const SAMPLE: &str = include_str!("../../fixtures/grains/stored.yaml");

    #[test]
    fn a_minions_file_is_read_and_written_back_unchanged() {
        let (host, folder) = (Writer::default(), tempfile::tempdir().unwrap());
        let folder = Utf8Path::from_path(folder.path()).unwrap();
        let (theirs, ours) = (folder.join("grains"), folder.join("salt/grains"));
        assert!(load(&host, &theirs).unwrap().is_empty());

        std::fs::write(&theirs, format!("\u{feff}{}", SAMPLE.replace('\n', "\r\n"))).unwrap();
        let mut grains = load(&host, &theirs).unwrap();
        assert_eq!(grains.traverse("site:rack", ":"), Some(&12.into()));
        grains.reverse();
        save(&host, &ours, &grains).unwrap();
        assert_eq!(std::fs::read_to_string(ours).unwrap(), SAMPLE);

        std::fs::write(&theirs, "- web\n").unwrap();
        assert!(load(&host, &theirs).unwrap_err().to_string().contains("holds a list"));
    }

    #[test]
    fn a_file_that_is_not_utf8_is_not_rewritten() {
        let (host, folder) = (Writer::default(), tempfile::tempdir().unwrap());
        let file = Utf8Path::from_path(folder.path()).unwrap().join("grains");
        std::fs::write(&file, b"site: caf\xe9\n").unwrap();
        assert!(save(&host, &file, &Map::new()).is_err());
        assert_eq!(std::fs::read(file).unwrap(), b"site: caf\xe9\n");
    }
}
