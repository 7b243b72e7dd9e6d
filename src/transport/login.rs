//! A roster entry, checked and typed.

use std::time::Duration;

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

use super::options::Setting;
use super::target::expand_home;
use crate::arguments::FromValue;
use crate::error::{Result, error};
use crate::protocol::launch::{Become, Launch};
use crate::tree::Config;
use crate::value::{Map, Value};

/// The roster key that holds what is different about the login after this run.
pub(crate) const NEXT_LOGIN: &str = "next_login";

/// The roster keys that hold a secret, whatever `secret_keys` says.
pub(crate) const LOGIN_SECRETS: &[&str] = &["passwd", "sudo_passwd", "priv_passwd", "priv_text"];

/// How to log in to one host. What its `Endpoint` has taken in is not serialised.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Login {
    pub(super) id: String,
    /// An address, or an alias of the SSH configuration.
    pub(super) host: String,
    /// The entry's keys as SSH options, then its `ssh_options`. The first of a kind wins.
    #[serde(skip)]
    pub(super) settings: Vec<Setting>,
    /// Read instead of the user's and the system's.
    #[serde(skip)]
    pub(super) config_file: Option<Utf8PathBuf>,
    #[serde(skip)]
    pub(super) credentials: Credentials,
    pub(super) transport: Transport,
    pub(super) wait: Duration,
    pub(super) key_deploy: bool,
    pub(super) pre_hook: Option<String>,
    pub(super) pre_flight: Option<PreFlight>,
    /// `None` leaves it to be found out.
    pub(super) platform: Option<Platform>,
    pub(super) thin_dir: Option<String>,
    pub(super) wipe: bool,
    /// Whether the basic helper will do.
    pub(super) takes_basic: bool,
    pub(super) launch: Launch,
    pub(super) sudo_password: Option<String>,
}

/// What makes the connection.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Transport {
    Own,
    OpenSsh,
    /// A command that takes the program to run after its own words.
    Exec(Vec<String>),
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Platform {
    Unix,
    Windows,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Credentials {
    pub key_text: Option<String>,
    pub key_file: Option<Utf8PathBuf>,
    /// The key that salt-ssh makes for itself, if it has and the entry names none.
    pub salts_key: Option<Utf8PathBuf>,
    pub passphrase: Option<String>,
    pub password: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct PreFlight {
    pub script: Utf8PathBuf,
    pub arguments: Vec<String>,
    /// Even where the helper has been before.
    pub always: bool,
}

struct Entry<'a>(&'a Map);

impl Entry<'_> {
    /// As in Salt, an empty string means that the key is not set.
    fn get<T: FromValue>(&self, key: &str) -> Result<Option<T>> {
        let given = self.0.given(key).filter(|value| value.as_str() != Some(""));
        given
            .map(|value| T::from_value(value.clone()).map_err(|error| error.during(format!("`{key}`"))))
            .transpose()
    }

    fn text(&self, key: &str) -> Result<Option<String>> {
        self.get(key)
    }

    fn flag(&self, key: &str) -> Result<bool> {
        Ok(self.get(key)?.unwrap_or(false))
    }
}

impl Login {
    pub fn from_entry(id: &str, entry: &Map, config: &Config) -> Result<Self> {
        Self::read(id, &Entry(entry), config).map_err(|error| error.during(format!("roster entry '{id}'")))
    }

    pub fn for_full_helper(self) -> Self {
        Self { takes_basic: false, ..self }
    }

    /// Whether a later login would make up for closing its connection.
    pub fn is_repeatable(&self) -> bool {
        !self.wipe && self.pre_hook.is_none() && self.transport == Transport::Own
    }

    /// The entry with some keys changed.
    pub fn after(id: &str, entry: &Map, changes: Map, config: &Config) -> Result<Self> {
        let mut entry = entry.clone();
        // One user's password is not to be tried on another.
        if changes.get("user").is_some_and(|user| entry.get("user") != Some(user)) {
            entry.retain(|key, _| !matches!(key.as_str(), Some("passwd" | "sudo_passwd")));
        }
        if changes.contains_key("priv") {
            entry.take("priv_text");
        }
        entry.extend(changes);
        Self::read(id, &Entry(&entry), config)
    }

    fn read(id: &str, entry: &Entry, config: &Config) -> Result<Self> {
        if let Some(reason) = entry.text("unusable")? {
            return Err(error!("{reason}").hint("mend the inventory, or leave the host out of the target"));
        }
        if entry.flag("winrm")? {
            return Err(error!("brine does not speak WinRM")
                .hint("turn on the host's OpenSSH server, and remove `winrm`"));
        }
        let configured = |key: &str| config.get(key).and_then(Value::as_str).filter(|text| !text.is_empty());
        let host = entry.text("host")?.unwrap_or_else(|| id.to_owned());
        let password = entry.text("passwd")?;
        let (method, transport) =
            (entry.text("become")?.as_deref().map(method).transpose()?, transport(entry)?);
        // su asks for the other user's password.
        let own_password = password.clone().filter(|_| method != Some(Become::Su));
        let sudo_password = entry.text("sudo_passwd")?.or(own_password);
        let sudo = entry.get("sudo")?.unwrap_or(method.is_some());
        if sudo && sudo_password.as_ref().is_some_and(|password| password.contains(['\n', '\r'])) {
            return Err(error!("the password for sudo has a line break in it").hint("remove it"));
        }
        let key = entry.text("priv")?;
        let salts_key = configured("pki_dir").map(|folder| expand_home(folder).join("ssh/salt-ssh.rsa"));
        let config_file = entry.text("ssh_config_file")?;
        let wipe = entry.flag("wipe")? && !entry.flag("disable_wipe")?;
        Ok(Self {
            id: id.to_owned(),
            host: host.trim().trim_start_matches('[').trim_end_matches(']').to_owned(),
            settings: settings(entry, configured("known_hosts_file"), &transport)?,
            config_file: config_file.as_deref().or(configured("ssh_config_file")).map(expand_home),
            credentials: Credentials {
                key_text: entry.text("priv_text")?,
                salts_key: salts_key.filter(|path| key.is_none() && path.exists()),
                key_file: key.as_deref().filter(|key| *key != "agent-forwarding").map(expand_home),
                passphrase: entry.text("priv_passwd")?,
                password,
            },
            wait: entry
                .get::<u32>("wait_ssh")?
                .map_or(Duration::ZERO, |seconds| Duration::from_secs(seconds.into())),
            key_deploy: entry.flag("key_deploy")?,
            pre_hook: entry.text("ssh_pre_hook")?,
            pre_flight: pre_flight(entry)?,
            platform: entry.text("platform")?.as_deref().map(platform).transpose()?,
            thin_dir: entry.text("thin_dir")?,
            wipe,
            // A second helper would not be wiped or may ask the operator again, and a kept one is to serve any job.
            takes_basic: !wipe && transport == Transport::Own && super::persistence(config)?.is_none(),
            transport,
            launch: Launch {
                method: method.unwrap_or_default(),
                sudo_user: Some(entry.text("sudo_user")?.unwrap_or_else(|| "root".into())).filter(|_| sudo),
                path: entry.text("set_path")?,
                umask: entry.get("cmd_umask")?.as_ref().map(umask).transpose()?,
                ..Launch::default()
            },
            sudo_password,
        })
    }
}

fn method(name: &str) -> Result<Become> {
    let known = [Become::Sudo, Become::Doas, Become::Su];
    (known.into_iter().find(|method| method.program().eq_ignore_ascii_case(name.trim())))
        .ok_or_else(|| error!("`become` cannot be '{name}'").hint("write sudo, doas or su"))
}

fn transport(entry: &Entry) -> Result<Transport> {
    // Even an empty one: the host's name must not be tried over SSH instead.
    if let Some(command) = entry.0.get("exec") {
        return match command {
            Value::List(words) if words.first().is_some_and(Value::is_truthy) => {
                Ok(Transport::Exec(entry.get("exec")?.unwrap_or_default()))
            }
            _ => Err(error!("`exec` must be a list of words").hint("write it like [docker, exec, -i, web1]")),
        };
    }
    match entry.text("transport")?.unwrap_or_default().trim().to_lowercase().as_str() {
        "" | "builtin" => Ok(Transport::Own),
        "openssh" => {
            let mut keys = ["passwd", "priv_passwd", "priv_text", "key_deploy"].into_iter();
            keys.find(|key| entry.0.flag(key)).map_or(Ok(Transport::OpenSsh), |key| {
                Err(error!("`{key}` cannot be given to ssh, which asks for what it needs")
                    .hint("remove it, or `transport: openssh`"))
            })
        }
        other => Err(error!("`transport` cannot be '{other}'").hint("write openssh or builtin")),
    }
}

fn settings(entry: &Entry, known_hosts_file: Option<&str>, transport: &Transport) -> Result<Vec<Setting>> {
    let mut settings = Vec::new();
    let mut set = |keyword: &str, value: &str| settings.push(Setting::of(keyword, value));
    if !entry.get("keepalive")?.unwrap_or(true) {
        set("ServerAliveInterval", "0");
    }
    for (key, keyword) in [
        ("user", "User"),
        ("port", "Port"),
        ("timeout", "ConnectTimeout"),
        ("keepalive_interval", "ServerAliveInterval"),
        ("keepalive_count_max", "ServerAliveCountMax"),
    ] {
        entry.text(key)?.inspect(|value| set(keyword, value.trim()));
    }
    for (key, keyword, value) in [
        ("identities_only", "IdentitiesOnly", "yes"),
        ("no_host_keys", "UserKnownHostsFile", "none"),
        ("no_host_keys", "GlobalKnownHostsFile", "none"),
        ("no_host_keys", "StrictHostKeyChecking", "no"),
        ("ignore_host_keys", "StrictHostKeyChecking", "no"),
        ("accept_new_host_keys", "StrictHostKeyChecking", "accept-new"),
    ] {
        if entry.flag(key)? {
            set(keyword, value);
        }
    }
    for forwards in entry.get::<Vec<String>>("remote_port_forwards")?.unwrap_or_default() {
        forwards.split(',').for_each(|forward| set("RemoteForward", forward.trim()));
    }
    for option in entry.get::<Vec<String>>("ssh_options")?.unwrap_or_default() {
        let setting = Setting::from_ssh_options(&option)?;
        settings.push(if *transport == Transport::Own { setting.for_own_client()? } else { setting });
    }
    settings.extend(known_hosts_file.map(|path| Setting::of("UserKnownHostsFile", path)));
    Ok(settings)
}

fn platform(name: &str) -> Result<Platform> {
    match name.trim().to_lowercase().as_str() {
        "windows" => Ok(Platform::Windows),
        "linux" => Ok(Platform::Unix),
        _ => Err(error!("`platform`: brine knows no platform '{name}'")
            .hint("write windows or linux, or remove it")),
    }
}

fn pre_flight(entry: &Entry) -> Result<Option<PreFlight>> {
    let Some(script) = entry.text("ssh_pre_flight")? else { return Ok(None) };
    let arguments = match entry.get::<Value>("ssh_pre_flight_args")? {
        Some(Value::Str(line)) => line.split_whitespace().map(String::from).collect(),
        _ => entry.get("ssh_pre_flight_args")?.unwrap_or_default(),
    };
    Ok(Some(PreFlight { script: expand_home(&script), arguments, always: entry.flag("run_pre_flight")? }))
}

/// Salt's YAML drops the leading zero of `0077`, and its manual also allows the decimal `63`. So a number
/// is octal unless it cannot be, or is the decimal form of 027 or 077.
fn umask(value: &Value) -> Result<u32> {
    let digits = value.to_string();
    let octal = u32::from_str_radix(digits.trim().trim_start_matches("0o"), 8).ok();
    let mask = match value {
        Value::Int(number) if octal.is_none() || [0o027, 0o077].contains(number) => {
            u32::try_from(*number).ok()
        }
        _ => octal,
    };
    mask.filter(|mask| *mask <= 0o777)
        .ok_or_else(|| error!("`cmd_umask`: {digits} is not a umask").hint("write it like '0027'"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_umask_may_be_octal_or_a_usual_one_in_decimal() {
        for (value, mask) in [(77.into(), 0o77), (63.into(), 0o77), (18.into(), 0o22), ("0063".into(), 0o63)]
        {
            assert_eq!(umask(&value).unwrap(), mask, "{value}");
        }
        assert!(umask(&"089".into()).is_err() && umask(&1777.into()).is_err());
    }
}
