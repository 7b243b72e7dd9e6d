//! `lxd_image.*`

use super::server::{Remote, Server, place};
use super::settings::set_field;
use crate::arguments::{Sources, arguments};
use crate::contract::steps::Steps;
use crate::contract::{Apply, Inspect, Run, State, Verdict, old_and_new};
use crate::error::{Result, error};
use crate::states::file::source::Payload;
use crate::system::{Reader, Writer};
use crate::value::{Map, Value, map};

/// By an alias, or by enough of its fingerprint.
fn find(server: &Server, host: &Reader, name: &str) -> Result<Option<Map>> {
    let alias = server.object(host, &place("images/aliases", name))?;
    let is_fingerprint = name.len() >= 12 && name.bytes().all(|it| it.is_ascii_hexdigit());
    let fingerprint =
        alias.as_ref().and_then(|alias| alias.text("target")).or(is_fingerprint.then_some(name));
    fingerprint.map_or(Ok(None), |fingerprint| server.object(host, &place("images", fingerprint)))
}

fn fingerprint(image: &Value) -> String {
    image.get("fingerprint").map(Value::to_string).unwrap_or_default()
}

fn aliases_of(image: &Map) -> Vec<String> {
    let aliases = image.get("aliases").and_then(Value::as_list).unwrap_or_default();
    aliases.iter().filter_map(|alias| alias.get("name")).map(Value::to_string).collect()
}

/// Puts an image on the server, and returns its fingerprint.
type Import = Box<dyn FnOnce(&Writer, &Server) -> Result<String>>;

arguments! {
    /// Ensures that an image is on the server, with exactly these aliases.
    pub(super) struct Present {
        /// Its first alias.
        name: String,
        /// Its `type`: `simplestreams` with `server` and `name`, `lxd` with `remote_addr` and `name`, `url` with `url`, or `file` with `filename`.
        source: Sources<Map>,
        /// More aliases.
        aliases: Vec<String>,
        /// Whether anyone may download it.
        public: Option<bool>,
        /// Whether the server keeps it up to date.
        auto_update: Option<bool>,
        connection: ..Remote,
    }
}

impl Present {
    fn import(&self, host: &Reader, run: &dyn Run) -> Result<Import> {
        let need =
            |key: &str| self.source.text(key).ok_or_else(|| error!("`source` lacks `{key}`").hint("add it"));
        let pull = |host: &Writer, server: &Server, mut source: Map| {
            source.set("mode", "pull");
            server
                .change(host, "POST", "/1.0/images", map! { "source" => source })
                .map(|image| fingerprint(&image))
        };
        let source = match need("type")? {
            "simplestreams" => {
                map! { "type" => "image", "protocol" => "simplestreams", "server" => need("server")?, "alias" => need("name")? }
            }
            "url" => map! { "type" => "url", "url" => need("url")? },
            "file" => {
                let file = Payload::at(host, run, need("filename")?, None)?.on_disk(host, run, "")?;
                return Ok(Box::new(move |host, server| {
                    Ok(fingerprint(&server.upload(host, "/1.0/images", &[], file.path())?))
                }));
            }
            "lxd" => {
                let login = ["remote_addr", "cert", "key"].map(|key| self.source.text(key));
                let (other, name) = (
                    Server::find(host, login, self.source.get("verify_cert").unwrap_or(&true.into()))?,
                    need("name")?,
                );
                let image = find(&other, host, name)?
                    .ok_or_else(|| error!("the source has no image {name}").hint("check its name"))?;
                let (wanted, (address, certificate)) = (fingerprint(&image.into()), other.public_address()?);
                return Ok(Box::new(move |host, server| {
                    let token = other.begin(host, "POST", &(place("images", &wanted) + "/secret"), ())?;
                    let source = map! {
                        "type" => "image", "protocol" => if other.is_incus() { "incus" } else { "lxd" },
                        "server" => address, "certificate" => certificate, "fingerprint" => wanted,
                        "secret" => token.get("metadata").and_then(|it| it.get("secret")),
                    };
                    pull(host, server, source)
                }));
            }
            other => {
                return Err(
                    error!("'{other}' is not a type of source").hint("use simplestreams, lxd, url or file")
                );
            }
        };
        Ok(Box::new(move |host, server| pull(host, server, source)))
    }

    fn wanted(&self) -> Wanted {
        let aliases =
            [&self.name].into_iter().chain(&self.aliases).cloned().collect::<indexmap::IndexSet<_>>();
        Wanted {
            aliases: aliases.into_iter().collect(),
            flags: [("public", self.public), ("auto_update", self.auto_update)],
        }
    }
}

struct Wanted {
    aliases: Vec<String>,
    flags: [(&'static str, Option<bool>); 2],
}

impl Wanted {
    /// Adds the steps for an image that is there.
    fn adjust(&self, mut plan: Steps, server: &Server, mut image: Map) -> Steps {
        let (held, target) = (aliases_of(&image), image.text("fingerprint").unwrap_or_default().to_owned());
        let lacking = |all: &[String], some: &[String]| {
            Vec::from_iter(all.iter().filter(|it| !some.contains(it)).cloned())
        };
        let (added, dropped) = (lacking(&self.aliases, &held), lacking(&held, &self.aliases));
        let mut changes = Map::new();
        for (key, flag) in self.flags.into_iter().filter_map(|(key, flag)| Some((key, flag?))) {
            set_field(&mut image, &mut changes, key, flag.into());
        }
        if !changes.is_empty() {
            let (server, path) = (server.clone(), place("images", &target));
            plan =
                plan.step("changed", changes, move |host| server.change(host, "PUT", &path, image).map(drop));
        }
        if added.is_empty() && dropped.is_empty() {
            return plan;
        }
        let server = server.clone();
        plan.step(
            "given its aliases",
            map! { "aliases" => old_and_new(held, self.aliases.clone()) },
            move |host| {
                for name in added {
                    server.change(
                        host,
                        "POST",
                        "/1.0/images/aliases",
                        map! { "name" => name, "target" => &target },
                    )?;
                }
                dropped.iter().try_for_each(|name| {
                    server.change(host, "DELETE", &place("images/aliases", name), ()).map(drop)
                })
            },
        )
    }
}

impl State for Present {
    type Change = Steps;

    fn check(&self, &Inspect { host, run }: &Inspect) -> Result<Verdict<Steps>> {
        let (server, wanted) = (self.connection.server(host)?, self.wanted());
        let plan = Steps::new(format!("LXD image {}", self.name));
        if let Some(image) = find(&server, host, &self.name)? {
            return wanted.adjust(plan, &server, image).verdict();
        }
        let import = self.import(host, run)?;
        plan.step("imported", map! { "created" => &self.name }, move |host| {
            let image = server.object(host, &place("images", &import(host, &server)?))?.unwrap_or_default();
            wanted.adjust(Steps::new(""), &server, image).perform(host).map(drop)
        })
        .verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}

arguments! {
    /// Ensures that an image is not on the server.
    pub(super) struct Absent {
        /// An alias, or its fingerprint.
        name: String,
        connection: ..Remote,
    }
}

impl State for Absent {
    type Change = Steps;

    fn check(&self, &Inspect { host, .. }: &Inspect) -> Result<Verdict<Steps>> {
        let (server, plan) = (self.connection.server(host)?, Steps::new(format!("LXD image {}", self.name)));
        let Some(image) = find(&server, host, &self.name)? else { return plan.verdict() };
        let path = place("images", &fingerprint(&image.into()));
        plan.step("removed", map! { "removed" => &self.name }, move |host| {
            server.change(host, "DELETE", &path, ()).map(drop)
        })
        .verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}
