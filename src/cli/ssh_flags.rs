//! salt-ssh's connection flags, turned into defaults for every roster entry.

use std::time::Duration;

use crate::error::Result;
use crate::transport;
use crate::tree::{Config, expand_home};
use crate::value::{Map, Value};

#[derive(clap::Args, Debug, Default)]
#[command(next_help_heading = "SSH")]
pub(crate) struct SshFlags {
    /// Log in as this user [default: as in the SSH configuration, else root]
    #[arg(long)]
    user: Option<String>,
    /// Log in with this private key
    #[arg(long = "priv", value_name = "FILE")]
    private_key: Option<String>,
    /// The private key's passphrase
    #[arg(long, value_name = "PASSPHRASE")]
    priv_passwd: Option<String>,
    /// The password for login and sudo; BRINE_PASSWD keeps it out of the process list
    #[arg(long, value_name = "PASSWORD")]
    passwd: Option<String>,
    /// Ask for the password
    #[arg(long, conflicts_with = "passwd")]
    askpass: bool,
    /// Offer only the keys that are named, not the rest of the agent's
    #[arg(long)]
    identities_only: bool,
    /// After logging in with a password, authorise the key for next time
    #[arg(long)]
    key_deploy: bool,
    /// Work through sudo
    #[arg(long)]
    sudo: bool,
    /// Record the keys of new hosts, and still refuse a key that has changed
    #[arg(long, conflicts_with_all = ["ignore_host_keys", "no_host_keys"])]
    accept_new_host_keys: bool,
    /// Record the keys of new hosts, and let a changed one pass for key logins
    #[arg(short = 'i', long)]
    ignore_host_keys: bool,
    /// Neither check nor record host keys
    #[arg(long)]
    no_host_keys: bool,
    /// An option as for `ssh -o`; may be repeated
    #[arg(long, value_name = "NAME=VALUE")]
    ssh_option: Vec<String>,
    /// Forwardings as for `ssh -R`, separated by commas
    #[arg(long, value_name = "PORT:HOST:PORT")]
    remote_port_forwards: Option<String>,
    /// Never check whether a silent host is still there
    #[arg(long)]
    disable_keepalive: bool,
    /// Check on a silent host this often [default: 60]
    #[arg(long, value_name = "SECONDS")]
    keepalive_interval: Option<u32>,
    /// Give a host up after this many unanswered checks [default: 3]
    #[arg(long, value_name = "COUNT")]
    keepalive_count_max: Option<u32>,
    /// Keep trying to log in for this long, such as 90s or 5m
    #[arg(long, value_name = "TIME", value_parser = transport::length_of_time)]
    wait_ssh: Option<Duration>,
    /// Run each host's ssh_pre_flight script even if brine has been there before
    #[arg(long)]
    pre_flight: bool,
    /// Remove the helper from each host afterwards
    #[arg(short = 'w', long, short_alias = 'W', alias = "rand-thin-dir")]
    wipe: bool,
}

impl SshFlags {
    /// What a roster entry gets unless it or `roster_defaults` says otherwise: a flag, else a variable of
    /// the environment, else a key of the configuration.
    pub fn roster_defaults(&self, config: &Config) -> Result<Map> {
        let secret = |name: &str| std::env::var(name).ok().filter(|text| !text.is_empty());
        let switch = |on: bool| Value::from(on.then_some(true));
        let is_set = |key: &str| config.get(key).is_some_and(Value::is_truthy);
        let password = match self.askpass || (self.passwd.is_none() && is_set("ssh_askpass")) {
            true => Some(transport::ask_password()?),
            false => self.passwd.clone().or_else(|| secret("BRINE_PASSWD")),
        };
        let options = Some(self.ssh_option.clone()).filter(|options| !options.is_empty());
        let settings: [(&str, &str, Value); 25] = [
            ("user", "ssh_user", self.user.clone().into()),
            ("port", "ssh_port", Value::None),
            ("priv", "ssh_priv", self.private_key.clone().into()),
            ("priv_text", "ssh_priv_text", secret("BRINE_SSH_KEY").into()),
            ("priv_passwd", "ssh_priv_passwd", self.priv_passwd.clone().into()),
            ("passwd", "ssh_passwd", password.into()),
            ("identities_only", "ssh_identities_only", switch(self.identities_only)),
            ("key_deploy", "ssh_key_deploy", switch(self.key_deploy)),
            ("sudo", "ssh_sudo", switch(self.sudo)),
            ("become", "ssh_become", Value::None),
            ("transport", "ssh_transport", Value::None),
            ("sudo_user", "ssh_sudo_user", Value::None),
            ("sudo_passwd", "ssh_sudo_passwd", secret("BRINE_SUDO_PASSWD").into()),
            ("accept_new_host_keys", "accept_new_host_keys", switch(self.accept_new_host_keys)),
            ("ignore_host_keys", "ignore_host_keys", switch(self.ignore_host_keys)),
            ("no_host_keys", "no_host_keys", switch(self.no_host_keys)),
            ("ssh_options", "ssh_options", options.into()),
            ("remote_port_forwards", "ssh_remote_port_forwards", self.remote_port_forwards.clone().into()),
            ("timeout", "ssh_timeout", Value::None),
            ("keepalive", "ssh_keepalive", self.disable_keepalive.then_some(false).into()),
            ("keepalive_interval", "ssh_keepalive_interval", self.keepalive_interval.into()),
            ("keepalive_count_max", "ssh_keepalive_count_max", self.keepalive_count_max.into()),
            ("wait_ssh", "ssh_wait", self.wait_ssh.map(|time| time.as_secs()).into()),
            ("run_pre_flight", "ssh_run_pre_flight", switch(self.pre_flight)),
            ("wipe", "ssh_wipe", switch(self.wipe || is_set("rand_thin_dir"))),
        ];
        let mut defaults = Map::new();
        for (key, config_key, given) in settings {
            match (given, config.get(config_key)) {
                (Value::None, None) => {}
                (Value::None, Some(value)) => defaults.set(key, value),
                (given, _) => defaults.set(key, given),
            }
        }
        let home_key = expand_home("~/.ssh/id_rsa".into());
        if is_set("ssh_use_home_key") && !defaults.flag("priv") && home_key.is_file() {
            defaults.set("priv", home_key);
        }
        Ok(defaults)
    }
}
