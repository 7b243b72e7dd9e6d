//! The name and the description of a Windows machine.

use super::require_windows;
use crate::error::{OrFail, Result, error};
use crate::system::registry::{Data, Hive, Key};
use crate::system::{Reader, Writer};

const DESCRIPTION: &str = "srvcomment";

fn server_settings() -> Key {
    Key::new(Hive::LocalMachine, r"SYSTEM\CurrentControlSet\Services\LanmanServer\Parameters")
}

impl Reader {
    pub fn computer_description(&self) -> Result<String> {
        let stored = self.registry_value(&server_settings(), DESCRIPTION)?;
        Ok(stored.and_then(|data| data.as_text()).unwrap_or_default())
    }

    /// `None` unless it differs from the present name.
    pub fn pending_computer_name(&self) -> Result<Option<String>> {
        let key = Key::new(Hive::LocalMachine, r"SYSTEM\CurrentControlSet\Services\Tcpip\Parameters");
        let next = self.registry_value(&key, "NV Hostname")?.and_then(|data| data.as_text());
        Ok(next.filter(|next| next.to_lowercase() != self.kernel().hostname.to_lowercase()))
    }
}

impl Writer {
    /// The network shows it once the Server service has started again.
    pub fn describe_computer(&self, text: &str) -> Result<()> {
        self.set_registry_value(&server_settings(), DESCRIPTION, Some(&Data::text(Data::SZ, text)))
    }

    /// It takes effect at the next start.
    pub fn rename_computer(&self, name: &str) -> Result<()> {
        require_windows("renaming the computer")?;
        check_computer_name(name)?;
        #[cfg(windows)]
        let renamed = super::windows::rename(name);
        #[cfg(unix)]
        let renamed = Err(std::io::ErrorKind::Unsupported);
        renamed.or_fail(|| format!("cannot rename the computer to {name}"))
    }
}

pub(crate) fn check_computer_name(name: &str) -> Result<()> {
    let is_allowed = |letter: char| letter.is_alphanumeric() || "-_".contains(letter);
    if name.len() > 63 || !name.chars().all(is_allowed) || name.chars().all(|letter| letter.is_ascii_digit())
    {
        return Err(error!("'{name}' cannot be a computer's name")
            .hint("use up to 63 letters, digits and hyphens, and not digits alone"));
    }
    Ok(())
}
