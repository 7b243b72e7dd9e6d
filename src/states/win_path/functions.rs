//! `win_path.*`: the folders of Windows' own `Path`.

use crate::contract::{Reply, functions};
use crate::error::{Result, error};
use crate::system::registry::Scope;
use crate::system::{Reader, Writer};

const VARIABLE: &str = "Path";

functions! {
    /// The folders of the machine's `Path`.
    "win_path.get_path" GetPath {} => get_path(host);

    /// Whether a folder is in the machine's `Path`.
    "win_path.exists" Exists {
        /// The folder.
        path: String,
    } => exists(given, host);

    /// Adds a folder to the machine's `Path`, or moves it.
    "win_path.add" Add {
        /// The folder.
        path: String,
        /// Its place, counted from 0, or from the end if negative.
        index: Option<i64>,
        /// No effect: running programs are always told.
        _rehash: bool = true,
    } => add(given, host);

    /// Removes a folder from the machine's `Path`.
    "win_path.remove" Remove {
        /// The folder.
        path: String,
        /// No effect: running programs are always told.
        _rehash: bool = true,
    } => remove(given, host);
}

fn get_path(host: &Reader) -> Result<impl Reply> {
    Ok(Vec::from_iter(stored(host)?.iter().map(|it| tidy(it))))
}

fn exists(given: Exists, host: &Reader) -> Result<impl Reply> {
    Ok(Folder::new(host, &given.path)?.position(&stored(host)?).is_some())
}

fn add(given: Add, host: &Writer) -> Result<impl Reply> {
    Folder::new(host, &given.path)?.add(host, given.index).map(|()| true)
}

fn remove(given: Remove, host: &Writer) -> Result<impl Reply> {
    Folder::new(host, &given.path)?.remove(host).map(|()| true)
}

/// As they are spelled in the registry.
pub(crate) fn stored(host: &Reader) -> Result<Vec<String>> {
    let path = host.stored_variable(Scope::Machine, VARIABLE)?.unwrap_or_default();
    Ok(path.split(';').filter(|folder| !folder.is_empty()).map(Into::into).collect())
}

fn tidy(folder: &str) -> String {
    let folder = folder.trim().trim_matches('"').replace('/', "\\");
    match folder.trim_end_matches('\\') {
        drive if drive.ends_with(':') => format!("{drive}\\"),
        trimmed => trimmed.to_owned(),
    }
}

/// A folder, which is the same one whatever its case, its slashes or the variables that spell it.
pub(crate) struct Folder<'a> {
    host: &'a Reader,
    pub name: String,
}

impl<'a> Folder<'a> {
    pub fn new(host: &'a Reader, name: &str) -> Result<Self> {
        let name = tidy(name);
        if ["", "."].contains(&name.as_str()) || name.contains([';', '\0', '\r', '\n']) {
            return Err(error!("'{name}' cannot be a folder of Path").hint("name one folder, with no ';'"));
        }
        Ok(Self { host, name })
    }

    fn is(&self, other: &str) -> bool {
        let meaning = |folder: &str| tidy(&self.host.expand_variables(folder)).to_lowercase();
        meaning(&self.name) == meaning(other)
    }

    pub fn position(&self, folders: &[String]) -> Option<usize> {
        folders.iter().position(|other| self.is(other))
    }

    /// `folders` with this one at `index` or as near as can be; with no index, where it is or at the end.
    pub fn placed(&self, mut folders: Vec<String>, index: Option<i64>) -> Vec<String> {
        let old = self.position(&folders);
        let spelling = old.map_or_else(|| self.name.clone(), |old| folders[old].clone());
        if index.is_none() && old.is_some() {
            return folders;
        }
        folders.retain(|other| !self.is(other));
        let (last, index) = (folders.len() as i64, index.unwrap_or(-1));
        let place = if index < 0 { last + 1 + index } else { index };
        folders.insert(place.clamp(0, last) as usize, spelling);
        folders
    }

    pub fn add(&self, host: &Writer, index: Option<i64>) -> Result<()> {
        edit(host, &|folders| self.placed(folders, index))
    }

    pub fn remove(&self, host: &Writer) -> Result<()> {
        edit(host, &|folders| folders.into_iter().filter(|other| !self.is(other)).collect())
    }
}

/// Changes both the stored `Path` and that of this run.
fn edit(host: &Writer, change: &dyn Fn(Vec<String>) -> Vec<String>) -> Result<()> {
    let old = stored(host)?;
    let new = change(old.clone());
    if new != old {
        host.store_variable(Scope::Machine, VARIABLE, Some(&new.join(";")))?;
        host.announce_variables();
    }
    host.set_variable(VARIABLE, Some(host.expand_variables(&change(host.search_path()).join(";"))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_is_moved_in_its_own_spelling() {
        let host = Reader::default();
        let placed = |name, index| {
            let folders = [r"C:\a", r"C:\Б\", r"C:\c"].map(String::from).into();
            Folder::new(&host, name).unwrap().placed(folders, index).join(";")
        };
        assert_eq!(placed("c:/б", None), r"C:\a;C:\Б\;C:\c");
        assert_eq!(placed("c:/б", Some(-1)), r"C:\a;C:\c;C:\Б\");
        assert_eq!(placed("c:/б", Some(i64::MIN)), r"C:\Б\;C:\a;C:\c");
        assert_eq!(placed("D:/", Some(-2)), r"C:\a;C:\Б\;D:\;C:\c");
        assert_eq!(placed("D:/x/", Some(9)), r"C:\a;C:\Б\;C:\c;D:\x");
    }
}
