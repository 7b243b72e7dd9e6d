//! `lxd.*`

use camino::Utf8PathBuf;

use super::server::{Remote, Server};
use super::settings::text;
use crate::arguments::{NonEmpty, arguments};
use crate::contract::steps::Steps;
use crate::contract::{Apply, Inspect, State, Verdict, old_and_new};
use crate::error::Result;
use crate::system::Reader;
use crate::system::files::Permissions;
use crate::system::process::Command;
use crate::value::{Value, map};

const PASSWORD: &str = "core.trust_password";

fn local(host: &Reader) -> Result<Server> {
    Server::find(host, [None; 3], &Value::None)
}

arguments! {
    /// Sets a new server up, once.
    pub(super) struct Init {
        /// Only a label.
        _name: String,
        /// `dir`, `zfs`, `btrfs` or `lvm`.
        storage_backend: String = "dir",
        /// The password with which clients become trusted. LXD 5.21 and Incus have none.
        trust_password: NonEmpty<String>,
        /// The address to listen on.
        network_address: NonEmpty<String>,
        /// The port to listen on.
        network_port: NonEmpty<String>,
        /// A block device for the storage pool.
        storage_create_device: NonEmpty<String>,
        /// The size in GB of a file for the storage pool.
        storage_create_loop: NonEmpty<String>,
        /// The name of the backend's own pool.
        storage_pool: NonEmpty<String>,
        /// A file that says this has been done.
        done_file: String = "%SALT_CONFIG_DIR%/lxd_initialized",
    }
}

impl State for Init {
    type Change = Steps;

    fn check(&self, &Inspect { host, .. }: &Inspect) -> Result<Verdict<Steps>> {
        let done = Utf8PathBuf::from(self.done_file.replace("%SALT_CONFIG_DIR%", "/etc/salt"));
        let plan = Steps::new("LXD");
        if host.is_file(done.as_path()) {
            return plan.verdict();
        }
        let server = local(host)?;
        let options = [
            ("network-address", &self.network_address),
            ("network-port", &self.network_port),
            ("storage-create-device", &self.storage_create_device),
            ("storage-create-loop", &self.storage_create_loop),
            ("storage-pool", &self.storage_pool),
        ];
        let init = if server.is_incus() { Command::new("incus").arg("admin") } else { Command::new("lxd") }
            .args(["init", "--auto", &format!("--storage-backend={}", self.storage_backend)])
            .args(
                options
                    .iter()
                    .filter_map(|(option, value)| Some(format!("--{option}={}", value.0.as_ref()?))),
            );
        let password = self.trust_password.0.clone();
        plan.step("initialised", map! { "storage_backend" => &self.storage_backend }, move |host| {
            host.execute(&init)?.checked()?;
            // Through the API, which keeps it out of argv.
            password.map_or(Ok(()), |password| server.configure(host, PASSWORD, &password))?;
            host.make_dirs(done.parent().unwrap_or(&done), Permissions::mode(0o755))?;
            host.replace_file(&done, &b""[..], Permissions::KEEP)
        })
        .verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}

arguments! {
    /// Ensures that one of the server's settings has this value.
    pub(super) struct Setting {
        /// The setting, such as `core.https_address`.
        name: String,
        /// Its value.
        value: Value,
        /// Set `core.trust_password`, which cannot be read, on every run.
        force_password: bool = false,
    }
}

impl State for Setting {
    type Change = Steps;

    fn check(&self, &Inspect { host, .. }: &Inspect) -> Result<Verdict<Steps>> {
        let (server, name, new) = (local(host)?, self.name.clone(), text(&self.value));
        let old = server.about.get("config").and_then(|all| all.get(&name)).map(text).unwrap_or_default();
        let is_password = name == PASSWORD;
        let plan = Steps::new(format!("LXD's {name}")).repeating(is_password && self.force_password);
        let changes = match is_password {
            true if self.force_password || old.is_empty() != new.is_empty() => map! { &name => "changed" },
            false if old != new => map! { &name => old_and_new(old, &new) },
            _ => return plan.verdict(),
        };
        plan.step("set", changes, move |host| server.configure(host, &name, &new)).verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}

arguments! {
    /// Ensures that a remote server trusts this client's certificate.
    pub(super) struct Authenticate {
        /// Only a label.
        _name: String,
        /// The server's trust password, or a token that it made.
        password: String,
        connection: ..Remote,
    }
}

impl State for Authenticate {
    type Change = Steps;

    fn check(&self, &Inspect { host, .. }: &Inspect) -> Result<Verdict<Steps>> {
        let (server, plan) = (self.connection.server(host)?, Steps::new("This client"));
        if server.about.text("auth") == Some("trusted") {
            return plan.verdict();
        }
        let mut request = map! { "type" => "client", "password" => &self.password };
        // LXD before 6.1 also takes a password, which it would refuse as a token. A token is JSON in base64.
        if server.is_incus() || self.password.starts_with("eyJ") {
            request.set("trust_token", &self.password);
        }
        plan.step("made trusted", map! { "trusted" => self.connection.remote_addr.0.clone() }, move |host| {
            server.change(host, "POST", "/1.0/certificates", request).map(drop)
        })
        .verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}
