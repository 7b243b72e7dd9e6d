//! `ini.*`: options and sections of an INI file.

use super::document::Ini;
use crate::contract::{Reply, functions};
use crate::error::Result;
use crate::states::file::path;
use crate::system::settings::ConfigFile;
use crate::system::{Reader, Writer};
use crate::value::Map;

/// A missing file is empty.
pub(crate) fn load(
    host: &Reader,
    name: &str,
    separator: &str,
    encoding: Option<&str>,
) -> Result<(ConfigFile, Ini)> {
    let path = path::through_link(host, &path::absolute(host, name)?)?;
    let file = ConfigFile::load_encoded(host, &path, encoding.filter(|name| !name.is_empty()))?;
    let ini = Ini::parse(&file.lines, separator)?;
    Ok((file, ini))
}

fn save_if(changed: bool, host: &Writer, mut file: ConfigFile, ini: &Ini) -> Result<()> {
    if changed {
        ini.write(&mut file);
    }
    file.save(host)
}

functions! {
    /// Sets options, and returns each that differed with `before` and `after`.
    "ini.set_option" SetOption {
        /// The file.
        file_name: String,
        /// For each section, its options. Any other value is an option before the first section.
        sections: Map = Map::new(),
        /// What stands between an option and its value.
        separator: String = "=",
        /// The file's encoding; by default UTF-8, or UTF-16 with a byte order mark.
        encoding: Option<String>,
        /// Write no spaces around the separator.
        no_spaces: bool = false,
    } => set_option(given, host);

    /// An option's value, or `None`.
    "ini.get_option" GetOption {
        /// The file.
        file_name: String,
        /// The section; `None` for what comes before the first.
        section: Option<String>,
        /// The option.
        option: String,
        /// What stands between an option and its value.
        separator: String = "=",
        /// The file's encoding.
        encoding: Option<String>,
    } => get_option(given, host);

    /// Removes an option, and returns its value.
    "ini.remove_option" RemoveOption {
        /// The file.
        file_name: String,
        /// The section; `None` for what comes before the first.
        section: Option<String>,
        /// The option.
        option: String,
        /// What stands between an option and its value.
        separator: String = "=",
        /// The file's encoding.
        encoding: Option<String>,
    } => remove_option(given, host);

    /// The options of a section.
    "ini.get_section" GetSection {
        /// The file.
        file_name: String,
        /// The section.
        section: String,
        /// What stands between an option and its value.
        separator: String = "=",
        /// The file's encoding.
        encoding: Option<String>,
    } => get_section(given, host);

    /// Removes a section, and returns its options.
    "ini.remove_section" RemoveSection {
        /// The file.
        file_name: String,
        /// The section.
        section: String,
        /// What stands between an option and its value.
        separator: String = "=",
        /// The file's encoding.
        encoding: Option<String>,
    } => remove_section(given, host);

    /// The whole file, as a dictionary.
    "ini.get_ini" GetIni {
        /// The file.
        file_name: String,
        /// What stands between an option and its value.
        separator: String = "=",
        /// The file's encoding.
        encoding: Option<String>,
    } => get_ini(given, host);
}

fn set_option(given: SetOption, host: &Writer) -> Result<impl Reply> {
    let (file, mut ini) = load(host, &given.file_name, &given.separator, given.encoding.as_deref())?;
    ini.no_spaces = given.no_spaces;
    let changes = ini.update(&given.sections)?;
    save_if(!changes.is_empty(), host, file, &ini).and(Ok(changes))
}

fn get_option(given: GetOption, host: &Reader) -> Result<impl Reply> {
    let (_, ini) = load(host, &given.file_name, &given.separator, given.encoding.as_deref())?;
    Ok(ini.section(&given.section.unwrap_or_default()).and_then(|mut options| options.take(&given.option)))
}

fn remove_option(given: RemoveOption, host: &Writer) -> Result<impl Reply> {
    let (file, mut ini) = load(host, &given.file_name, &given.separator, given.encoding.as_deref())?;
    let value = ini.remove(&given.section.unwrap_or_default(), &given.option);
    save_if(value.is_some(), host, file, &ini).and(Ok(value))
}

fn get_section(given: GetSection, host: &Reader) -> Result<impl Reply> {
    let (_, ini) = load(host, &given.file_name, &given.separator, given.encoding.as_deref())?;
    Ok(ini.section(&given.section).unwrap_or_default())
}

fn remove_section(given: RemoveSection, host: &Writer) -> Result<impl Reply> {
    let (file, mut ini) = load(host, &given.file_name, &given.separator, given.encoding.as_deref())?;
    let options = ini.remove_section(&given.section);
    save_if(options.is_some(), host, file, &ini).and(Ok(options))
}

fn get_ini(given: GetIni, host: &Reader) -> Result<impl Reply> {
    let (_, ini) = load(host, &given.file_name, &given.separator, given.encoding.as_deref())?;
    let mut all = ini.section("").unwrap_or_default();
    ini.section_names().iter().for_each(|name| all.set(name, ini.section(name)));
    Ok(all)
}
