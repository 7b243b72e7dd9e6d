//! A host's name and options, and the tokens, variables and `~` that options may hold.

use std::env;

use camino::Utf8PathBuf;

use super::options::{Options, Setting};
use crate::error::Result;

pub(super) fn expand_home(path: &str) -> Utf8PathBuf {
    crate::tree::expand_home(path.into())
}

pub(super) fn local_user() -> String {
    #[cfg(unix)]
    if let Ok(Some(user)) = nix::unistd::User::from_uid(nix::unistd::getuid()) {
        return user.name;
    }
    env::var("USER").or_else(|_| env::var("USERNAME")).unwrap_or_default()
}

/// A name as it was given, and the options gathered for it so far.
pub(super) struct Target {
    pub alias: String,
    pub options: Options,
    /// The full name that `CanonicalizeHostname` has found.
    pub settled_name: Option<String>,
    default_user: String,
}

impl Target {
    pub fn new(alias: &str, default_user: String, settings: &[Setting]) -> Self {
        let mut options = Options::default();
        settings.iter().for_each(|setting| options.add(setting));
        Self { alias: alias.to_owned(), options, settled_name: None, default_user }
    }

    pub fn hostname(&self) -> String {
        let name =
            self.options.word("HostName").map(|name| name.replace("%h", &self.alias).replace("%%", "%"));
        let name = self.settled_name.clone().or(name).unwrap_or_else(|| self.alias.clone());
        // The zone of an IPv6 address is the name of an interface.
        if name.contains('%') { name } else { name.to_lowercase() }
    }

    pub fn user(&self) -> &str {
        self.options.word("User").unwrap_or(&self.default_user)
    }

    pub fn port(&self) -> Result<u16> {
        self.options.number("Port", 22)
    }

    /// Fills in `%h` and its kin.
    pub fn expand(&self, setting: &Setting, text: &str) -> Result<String> {
        let mut expanded = String::new();
        let mut characters = text.chars();
        while let Some(character) = characters.next() {
            if character != '%' {
                expanded.push(character);
                continue;
            }
            expanded += &match characters.next() {
                Some('%') => "%".to_owned(),
                Some('d') => env::home_dir().map_or("~".into(), |home| home.to_string_lossy().into_owned()),
                Some('h') => self.hostname(),
                Some('k') => self.options.word("HostKeyAlias").unwrap_or(&self.alias).to_owned(),
                Some('n') => self.alias.clone(),
                Some('p') => self.port()?.to_string(),
                Some('r') => self.user().to_owned(),
                Some('u') => local_user(),
                other => {
                    let problem = format!("brine cannot fill in '%{}'", other.unwrap_or(' '));
                    return Err(setting.error(problem).hint("use %d, %h, %k, %n, %p, %r, %u or %%"));
                }
            };
        }
        Ok(expanded)
    }

    /// Names come from inventories, and must not become code on this machine.
    pub fn expand_command(&self, setting: &Setting, command: &str) -> Result<String> {
        let is_plain = |name: &&str| {
            !name.starts_with('-')
                && name.chars().all(|letter| letter.is_alphanumeric() || "-_.:@%/+".contains(letter))
        };
        match [self.alias.as_str(), self.user()].into_iter().find(|name| !is_plain(name)) {
            Some(name) => Err(setting.error(format!("{name:?} is not safe to put in a command"))),
            None => self.expand(setting, command),
        }
    }

    /// Fills in `${VARIABLE}`, `%h` and its kin, and `~`.
    pub fn path(&self, setting: &Setting, word: &str) -> Result<Utf8PathBuf> {
        let (mut path, mut rest) = (String::new(), word);
        while let Some((before, (name, after))) =
            rest.split_once("${").and_then(|(before, after)| Some((before, after.split_once('}')?)))
        {
            path += &self.expand(setting, before)?;
            path += &env::var(name).map_err(|_| setting.error(format!("${name} is not set")))?;
            rest = after;
        }
        Ok(expand_home(&(path + &self.expand(setting, rest)?)))
    }

    /// One path from each setting, for the options that add up.
    pub fn each_path(&self, keyword: &str) -> Result<Vec<Utf8PathBuf>> {
        let settings = self.options.all(keyword).iter().filter(|setting| !setting.is_off());
        settings.map(|setting| self.path(setting, setting.word())).collect()
    }

    pub fn path_list(&self, keyword: &str, defaults: [&str; 2]) -> Result<Vec<Utf8PathBuf>> {
        match self.options.first(keyword) {
            Some(setting) if setting.is_off() => Ok(Vec::new()),
            Some(setting) => setting.words.iter().map(|word| self.path(setting, word)).collect(),
            None => Ok(defaults.map(expand_home).into()),
        }
    }

    /// The socket that `IdentityAgent` or `ForwardAgent` names.
    pub fn agent_socket(&self, setting: &Setting) -> Result<Option<Utf8PathBuf>> {
        let variable = setting.word().strip_prefix('$').filter(|name| !name.starts_with('{'));
        Ok(match variable.or(Some(setting.word()).filter(|word| *word == "SSH_AUTH_SOCK")) {
            _ if setting.is_off() => None,
            Some(name) => env::var(name).ok().map(Into::into),
            None => Some(self.path(setting, setting.word())?),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_with_shell_syntax_never_reaches_a_command() {
        let setting = Setting::of("ProxyCommand", "nc %h %p");
        let expand = |host| Target::new(host, "root".into(), &[]).expand_command(&setting, &setting.text);
        assert_eq!(expand("Web-1.example.org").unwrap(), "nc web-1.example.org 22");
        assert!(expand("a;b").is_err() && expand("$(a)").is_err() && expand("-e").is_err());
    }
}
