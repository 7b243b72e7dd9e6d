//! `lxd_container.migrated`

use super::container::{status_of, subject};
use super::server::{Remote, Server, place};
use crate::arguments::{NonEmpty, arguments};
use crate::contract::steps::Steps;
use crate::contract::{Apply, Inspect, State, Verdict};
use crate::error::{Result, error};
use crate::system::Writer;
use crate::value::{Map, Value, map};

arguments! {
    /// Moves a container from another server, unless this one has it.
    pub(super) struct Migrated {
        /// The container.
        name: String,
        /// The server that has it, which this one must be able to reach.
        src_remote_addr: String,
        /// The client's certificate there; by default `cert`.
        src_cert: NonEmpty<String>,
        /// The client's key there; by default `key`.
        src_key: NonEmpty<String>,
        /// As `verify_cert`, for that server.
        src_verify_cert: Option<Value>,
        /// Stop it for the move and start it after. A running container needs this.
        stop_and_start: bool = false,
        connection: ..Remote,
    }
}

/// The source goes only once the copy is whole.
fn carry(host: &Writer, (from, to): (&Server, &Server), name: &str, mut container: Map) -> Result<()> {
    let (path, (address, certificate)) = (place("instances", name), from.public_address()?);
    let offer = from.begin(host, "POST", &path, map! { "migration" => true })?;
    let operation =
        address + &place("operations", &offer.get("id").map(Value::to_string).unwrap_or_default());
    let source = map! {
        "type" => "migration", "mode" => "pull", "operation" => operation,
        "certificate" => certificate, "secrets" => offer.get("metadata"),
    };
    container.set("source", source);
    to.change(host, "POST", "/1.0/instances", container)?;
    from.change(host, "DELETE", &path, ()).map(drop)
}

impl State for Migrated {
    type Change = Steps;

    fn check(&self, &Inspect { host, .. }: &Inspect) -> Result<Verdict<Steps>> {
        let (to, name, path) =
            (self.connection.server(host)?, self.name.clone(), place("instances", &self.name));
        let plan = Steps::new(subject(&name));
        if to.object(host, &path)?.is_some() {
            return plan.verdict();
        }
        let (certificate, key) = (
            self.src_cert.0.as_ref().or(self.connection.cert.0.as_ref()),
            self.src_key.0.as_ref().or(self.connection.key.0.as_ref()),
        );
        let login = [Some(&self.src_remote_addr), certificate, key].map(|it| it.map(String::as_str));
        let from =
            Server::find(host, login, self.src_verify_cert.as_ref().unwrap_or(&self.connection.verify_cert))?;
        let missing =
            || error!("neither server has a container {name}").hint("check the name and the addresses");
        let container = from.object(host, &path)?.ok_or_else(missing)?;
        let runs = status_of(&container) != "Stopped";
        if container.flag("ephemeral") || (runs && !self.stop_and_start) {
            return Err(error!("container {name} cannot be moved while it runs")
                .hint("set `stop_and_start: True`, for one that is not ephemeral"));
        }
        plan.creating_it()
            .step("moved here", map! { "migrated" => &self.src_remote_addr }, move |host| {
                if runs {
                    from.control(host, &name, "stop", false)?;
                }
                let carried = carry(host, (&from, &to), &name, container);
                let holder = if carried.is_ok() { &to } else { &from };
                carried.and(if runs { holder.control(host, &name, "start", false) } else { Ok(()) })
            })
            .verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}
