//! The environment variables that Windows keeps for later logins.

use std::collections::BTreeMap;
use std::ffi::OsString;

use super::{Data, Hive, Key};
use crate::error::{Result, error};
use crate::system::{Reader, Writer};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scope {
    Machine,
    User,
}

impl Scope {
    fn key(self) -> Key {
        match self {
            Self::Machine => {
                Key::new(Hive::LocalMachine, r"SYSTEM\CurrentControlSet\Control\Session Manager\Environment")
            }
            Self::User => Key::new(Hive::CurrentUser, "Environment"),
        }
    }
}

impl Reader {
    /// As it is stored, with any `%NAME%` in it.
    pub fn stored_variable(&self, scope: Scope, name: &str) -> Result<Option<String>> {
        let not_text = || error!("the value '{name}' of {} is not text", scope.key()).hint("remove it");
        self.registry_value(&scope.key(), name)?.map(|data| data.as_text().ok_or_else(not_text)).transpose()
    }

    /// What a new login would have as `Path`: the machine's folders, and then the user's.
    pub fn stored_search_path(&self) -> String {
        let stored =
            [Scope::Machine, Scope::User].map(|scope| self.stored_variable(scope, "Path").ok().flatten());
        self.expand_variables(&stored.into_iter().flatten().collect::<Vec<_>>().join(";"))
    }

    /// `path`, and then the stored folders that it lacks.
    pub fn with_stored_folders(&self, path: &str) -> String {
        joined(path, &self.stored_search_path())
    }

    /// As a new login would have them. Before 8.9, sshd passes on those that it started with itself.
    pub fn with_stored_variables(
        &self,
        mut all: BTreeMap<OsString, OsString>,
    ) -> BTreeMap<OsString, OsString> {
        // A default shell of PowerShell 7 has put its own modules in front, which version 5 cannot load.
        all.remove(&OsString::from("PSMODULEPATH"));
        for scope in [Scope::Machine, Scope::User] {
            let mut stored = self.registry_values(&scope.key()).unwrap_or_default();
            stored.sort_by_key(|(_, data)| data.kind == Data::EXPAND_SZ);
            for (name, data) in stored {
                let known =
                    |name: &str| Some(all.get(&OsString::from(name.to_uppercase()))?.to_str()?.to_owned());
                let (name, Some(mut text)) = (name.to_uppercase(), data.as_text()) else { continue };
                if data.kind == Data::EXPAND_SZ {
                    text = expanded(&text, &known);
                }
                match name.as_str() {
                    // The machine's is SYSTEM's.
                    "USERNAME" | "" => continue,
                    "PATH" | "PSMODULEPATH" => text = joined(&known(&name).unwrap_or_default(), &text),
                    _ => {}
                }
                all.insert(name.into(), text.into());
            }
        }
        all
    }

    /// Fills in each `%NAME%` that this run knows.
    pub fn expand_variables(&self, text: &str) -> String {
        let known = self.variables();
        expanded(text, &|name| Some(known.get(&OsString::from(name.to_uppercase()))?.to_str()?.to_owned()))
    }
}

fn expanded(text: &str, variable: &dyn Fn(&str) -> Option<String>) -> String {
    let (mut expanded, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once('%') {
        let known = after.split_once('%').and_then(|(name, tail)| Some((variable(name)?, tail)));
        let (value, tail) = known.unwrap_or(("%".into(), after));
        expanded.extend([before, &value]);
        rest = tail;
    }
    expanded + rest
}

/// The folders of both lists, each once.
fn joined(first: &str, second: &str) -> String {
    let mut seen = std::collections::HashSet::from([String::new()]);
    let all = first.split(';').chain(second.split(';'));
    Vec::from_iter(all.filter(|folder| seen.insert(folder.trim_end_matches('\\').to_lowercase()))).join(";")
}

impl Writer {
    /// `None` removes it. Windows expands a value that refers to other variables at each login.
    pub fn store_variable(&self, scope: Scope, name: &str, value: Option<&str>) -> Result<()> {
        let expands = self.registry_value(&scope.key(), name)?.is_some_and(|old| old.kind == Data::EXPAND_SZ);
        let data = value.map(|text| {
            Data::text(
                if expands || text.matches('%').count() > 1 { Data::EXPAND_SZ } else { Data::SZ },
                text,
            )
        });
        self.set_registry_value(&scope.key(), name, data.as_ref())
    }

    /// Has programs with a window in this session read the variables again. None of them need answer.
    pub fn announce_variables(&self) {
        #[cfg(windows)]
        {
            use windows_sys::Win32::UI::WindowsAndMessaging::{
                HWND_BROADCAST, SMTO_ABORTIFHUNG, SendMessageTimeoutW, WM_SETTINGCHANGE,
            };
            const PATIENCE_MS: u32 = 1000;
            let area = crate::system::machine::win32::wide("Environment");
            let (name, no_result) = (area.as_ptr() as isize, std::ptr::null_mut());
            // SAFETY: the name outlives the call.
            unsafe {
                SendMessageTimeoutW(
                    HWND_BROADCAST,
                    WM_SETTINGCHANGE,
                    0,
                    name,
                    SMTO_ABORTIFHUNG,
                    PATIENCE_MS,
                    no_result,
                )
            };
        }
    }
}
