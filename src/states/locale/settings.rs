//! The locales that are compiled, and the system's default one.

use camino::{Utf8Path, Utf8PathBuf};

use crate::error::{Result, error};
use crate::system::process::Command;
use crate::system::settings::{ConfigFile, check_word};
use crate::system::{Reader, Writer};

pub(crate) const SOURCES: &str = "/usr/share/i18n/locales";

/// `language_TERRITORY.codeset@modifier`, perhaps with the character map that /etc/locale.gen puts after it.
pub(crate) struct Locale<'a> {
    pub name: &'a str,
    base: &'a str,
    codeset: &'a str,
    modifier: &'a str,
    character_map: Option<&'a str>,
}

impl<'a> Locale<'a> {
    fn split(text: &'a str) -> Self {
        let mut words = text.split_whitespace();
        let name = words.next().unwrap_or_default();
        let (rest, modifier) = name.split_at(name.find('@').unwrap_or(name.len()));
        let (base, codeset) = rest.split_once('.').unwrap_or((rest, ""));
        Self { name, base, codeset, modifier, character_map: words.next() }
    }

    pub fn parse(text: &'a str) -> Result<Self> {
        let locale = Self::split(text);
        let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "_.@- ".contains(letter);
        if !text.chars().all(is_plain) || locale.base.is_empty() || text.split_whitespace().count() > 2 {
            return Err(
                error!("'{}' is not a locale", text.escape_debug()).hint("give one such as en_US.UTF-8")
            );
        }
        text.split_whitespace().try_for_each(|word| check_word(word, "a locale"))?;
        Ok(locale)
    }

    /// As for libc, `UTF-8` and `utf8` are one codeset.
    pub fn is(&self, other: &str) -> bool {
        let plain = |it: &Locale| {
            format!("{}.{}{}", it.base, it.codeset.to_lowercase().replace('-', ""), it.modifier)
        };
        plain(self) == plain(&Locale::split(other))
    }

    /// Where its definition is.
    pub fn source(&self) -> Utf8PathBuf {
        Utf8Path::new(SOURCES).join([self.base, self.modifier].concat())
    }
}

fn language(line: &str) -> Option<&str> {
    let value = line.trim().trim_start_matches("export ").strip_prefix("LANG=")?;
    Some(value.split_whitespace().next().unwrap_or_default().trim_matches(['"', '\'']))
}

impl Reader {
    pub fn locales(&self) -> Result<Vec<String>> {
        Ok(self
            .query(&Command::new("locale").arg("-a"))?
            .checked()?
            .stdout
            .lines()
            .map(String::from)
            .collect())
    }

    pub fn has_locale(&self, locale: &Locale) -> Result<bool> {
        Ok(self.which("locale").is_some() && self.locales()?.iter().any(|name| locale.is(name)))
    }

    fn locale_settings(&self) -> Result<ConfigFile> {
        if self.is_file("/etc/debian_version") {
            ConfigFile::load(self, "/etc/default/locale")
        } else if self.is_file("/etc/locale.conf") || self.which("systemctl").is_some() {
            ConfigFile::load(self, "/etc/locale.conf")
        } else {
            Err(error!("the host reads neither /etc/default/locale nor /etc/locale.conf")
                .hint("set LANG in a file of /etc/profile.d, with file.managed"))
        }
    }

    /// `LANG`, or nothing.
    pub fn system_locale(&self) -> Result<String> {
        Ok(self
            .locale_settings()?
            .lines
            .iter()
            .rev()
            .find_map(|line| language(line))
            .unwrap_or_default()
            .into())
    }

    /// The line of /etc/locale.gen for a locale: its name as glibc lists it, and its character map.
    pub fn locale_recipe(&self, locale: &Locale) -> Result<(String, String)> {
        if !self.is_file(locale.source()) {
            return Err(error!("the host has no definition of the locale {}", locale.name)
                .hint("check its name, or install the package locales or glibc-locale-source"));
        }
        let supported = self.read_text("/usr/share/i18n/SUPPORTED")?.unwrap_or_default();
        let listed = supported.lines().find(|line| locale.is(line)).map(Locale::split);
        let character_map = locale.character_map.or(listed.as_ref().and_then(|listed| listed.character_map));
        let character_map = match (character_map, locale.codeset) {
            (Some(name), _) => name,
            (None, "") => {
                return Err(error!("the locale {} needs a codeset", locale.name).hint("add `.UTF-8` to it"));
            }
            (None, "utf8" | "utf-8" | "UTF8") => "UTF-8",
            (None, codeset) => codeset,
        };
        Ok((listed.map_or(locale.name, |listed| listed.name).into(), character_map.into()))
    }
}

impl Writer {
    pub fn set_system_locale(&self, locale: &Locale) -> Result<()> {
        let mut file = self.locale_settings()?;
        file.set_line(&|line| language(line).is_some(), format!("LANG={}", locale.name));
        file.save_public(self)
    }

    /// Compiles this locale alone, and lists it for `locale-gen`, which would otherwise drop it at an upgrade.
    pub fn generate_locale(&self, locale: &Locale) -> Result<()> {
        let (name, character_map) = self.locale_recipe(locale)?;
        let aliases = Some("/usr/share/locale/locale.alias").filter(|path| self.is_file(*path));
        let command = Command::new("localedef")
            .args(["-c", "-i", locale.source().as_str(), "-f", &character_map])
            .args(aliases.into_iter().flat_map(|path| ["-A", path]));
        // Its status is 1 after mere warnings.
        let output = self.execute(&command.arg(&name))?;
        if !self.has_locale(locale)? {
            return Err(output.failure().during(format_args!("the locale {name} is still missing")));
        }
        let mut list = ConfigFile::load(self, "/etc/locale.gen")?;
        let is_entry = |line: &str| line.split_whitespace().eq([name.as_str(), &character_map]);
        if list.exists && !list.lines.iter().any(|line| is_entry(line)) {
            list.set_line(&|line| is_entry(line.trim_start_matches('#')), format!("{name} {character_map}"));
        }
        list.save(self)
    }
}
