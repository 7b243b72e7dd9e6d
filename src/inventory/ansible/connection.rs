//! A host's Ansible variables as roster keys.

use super::variables::is_encrypted;
use crate::arguments::FromValue;
use crate::error::{Result, error};
use crate::inventory::UNUSABLE;
use crate::value::{Map, Value};

const MAX_REFERENCES: usize = 32;
const LONGEST_VALUE: usize = 1 << 16;

/// Each roster key, with the variables that give it, less their `ansible_`. The first that is set wins.
const KEYS: [(&str, &str); 9] = [
    ("host", "ssh_host host"),
    ("port", "ssh_port port"),
    ("user", "ssh_user user"),
    ("passwd", "ssh_password ssh_pass password"),
    ("priv", "ssh_private_key_file private_key_file"),
    ("timeout", "ssh_timeout"),
    ("sudo", "become sudo"),
    ("sudo_user", "sudo_user become_user"),
    ("sudo_passwd", "sudo_pass become_pass become_password"),
];

/// ssh's flags that take a value, as options.
const FLAGS: [(&str, &str); 4] =
    [("-J", "ProxyJump"), ("-i", "IdentityFile"), ("-l", "User"), ("-p", "Port")];

/// `None` for the controller itself. As in Salt, the other variables become `minion_opts`.
pub(super) fn settings(name: &str, mut variables: Map) -> Option<Map> {
    if variables.text("ansible_connection") == Some("local") {
        log::warn!(
            "{name} has `ansible_connection: local`, and is left out; `brine call` works on this machine"
        );
        return None;
    }
    let mut settings = Variables { name, all: &variables }
        .login()
        .unwrap_or_else(|error| [(UNUSABLE, error.message())].into_iter().collect());
    variables.retain(|key, value| {
        !key.to_string().starts_with("ansible_") && !value.as_str().is_some_and(is_encrypted)
    });
    if !variables.is_empty() {
        settings.set("minion_opts", variables);
    }
    Some(settings)
}

struct Variables<'a> {
    name: &'a str,
    all: &'a Map,
}

impl Variables<'_> {
    fn login(&self) -> Result<Map> {
        let connection = self.first("connection")?.map(|kind| kind.to_string());
        let is_ssh = |kind: &String| {
            ["ssh", "smart", "paramiko", "paramiko_ssh"]
                .contains(&kind.trim_start_matches("ansible.builtin."))
        };
        if let Some(kind) = connection.filter(|kind| !is_ssh(kind)) {
            return Err(error!("`ansible_connection` is {kind}, and brine speaks only SSH"));
        }
        let mut settings = Map::new();
        for (key, spellings) in KEYS {
            settings.extend(self.first(spellings)?.map(|value| (key.into(), value)));
        }
        if settings.text("host") == Some("") {
            return Err(error!("`ansible_host` is empty"));
        }
        // Salt takes this variable as the wish for sudo.
        if self.all.flag("ansible_sudo_pass") {
            settings.entry("sudo".into()).or_insert(true.into());
        }
        if let Some(method) =
            self.first("become_method")?.filter(|method| !method.to_string().ends_with("sudo"))
            && bool::from_value(settings.get("sudo").into())?
        {
            match method.to_string().rsplit('.').next() {
                Some(name @ ("doas" | "su")) => settings.set("become", name),
                _ => {
                    return Err(error!(
                        "`ansible_become_method` is {method}, and brine has sudo, doas and su"
                    ));
                }
            }
        }
        for spelling in ["ssh_args", "ssh_common_args", "ssh_extra_args"] {
            if let Some(line) = self.first(spelling)? {
                add_ssh_flags(&line.to_string(), &mut settings)
                    .map_err(|error| error.during(format!("`ansible_{spelling}`")))?;
            }
        }
        Ok(settings)
    }

    fn first(&self, spellings: &str) -> Result<Option<Value>> {
        for name in spellings.split(' ').map(|spelling| format!("ansible_{spelling}")) {
            if let Some(value) = self.all.given(&name) {
                return self.filled(value).map(Some).map_err(|error| error.during(format!("`{name}`")));
            }
        }
        Ok(None)
    }

    /// Fills in `{{ NAME }}`. Anything more would need Ansible's filters and look-ups.
    fn filled(&self, value: &Value) -> Result<Value> {
        let Some(mut text) = value.as_str().map(String::from) else { return Ok(value.clone()) };
        for _ in 0..MAX_REFERENCES {
            if is_encrypted(&text) {
                return Err(error!("it is encrypted with Ansible Vault"));
            }
            let parts =
                text.split_once("{{").and_then(|(before, rest)| Some((before, rest.split_once("}}")?)));
            let Some((before, (name, after))) = parts else {
                return if text.contains("{%") {
                    Err(error!("brine fills in only plain variables"))
                } else {
                    Ok(text.into())
                };
            };
            let found = match name.trim() {
                "inventory_hostname" => Some(self.name.to_owned()),
                name => self.all.traverse(name, ".").map(Value::to_string),
            };
            let found = found
                .ok_or_else(|| error!("brine fills in only plain variables that the inventory defines"))?;
            text = format!("{before}{found}{after}");
            if text.len() > LONGEST_VALUE {
                break;
            }
        }
        Err(error!("its variables refer to one another without end"))
    }
}

fn add_ssh_flags(line: &str, settings: &mut Map) -> Result<()> {
    let mut options = Vec::<String>::from_value(settings.take("ssh_options").unwrap_or_default())?;
    let mut words = shlex::split(line).ok_or_else(|| error!("a quote is not closed"))?.into_iter();
    while let Some(word) = words.next() {
        let (flag, joined) = word.split_at_checked(2).unwrap_or((&word, ""));
        let mut value = || {
            let given = Some(joined.to_owned()).filter(|text| !text.is_empty()).or_else(|| words.next());
            given.ok_or_else(|| error!("{flag} needs a value"))
        };
        match (flag, FLAGS.iter().find(|(known, _)| *known == flag)) {
            (_, Some((_, keyword))) => options.push(format!("{keyword}={}", value()?)),
            ("-o", _) => options.push(value()?),
            ("-F", _) => settings.set("ssh_config_file", value()?),
            ("-A", _) => options.push("ForwardAgent=yes".into()),
            ("-C" | "-q", _) => {}
            _ => return Err(error!("brine does not act on {flag}")),
        }
    }
    settings.extend((!options.is_empty()).then(|| ("ssh_options".into(), options.into())));
    Ok(())
}
