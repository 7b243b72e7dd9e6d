//! `apache.*`

use camino::Utf8PathBuf;

use super::config;
use super::switch::{CONF, MODULE, SITE, Switch};
use crate::contract::{Reply, functions};
use crate::error::{Result, error};
use crate::protocol::Returned;
use crate::system::files::Permissions;
use crate::system::process::Command;
use crate::system::{Reader, Writer};
use crate::value::{Map, Value, map};

functions! {
    /// The server's name and version.
    "apache.version" Version {} => version(host);

    /// The server's version and how it was built.
    "apache.fullversion" FullVersion {} => fullversion(host);

    /// The loaded modules, as `static` and `shared`.
    "apache.modules" Modules {} => modules(host);

    /// The modules that are compiled in.
    "apache.servermods" ServerModules {} => servermods(host);

    /// The directives, each with its description.
    "apache.directives" Directives {} => directives(host);

    /// The name-based virtual hosts, by address and name.
    "apache.vhosts" VirtualHosts {} => vhosts(host);

    /// Starts, stops or asks the server.
    "apache.signal" Signal {
        /// `start`, `stop`, `restart`, `graceful`, `graceful-stop`, `configtest`, `status` or `fullstatus`.
        signal: String,
    } => apache_signal(given, host);

    /// Gives the configuration that `apache.configfile` would write.
    "apache.config" Config {
        /// The file.
        name: Utf8PathBuf,
        /// As for `apache.configfile`.
        config: Vec<Map>,
        /// Write it too.
        edit: bool = true,
    } => apache_config(given, host);

    /// Whether a module is enabled.
    "apache.check_mod_enabled" IsModEnabled {
        /// Its name.
        r#mod: String,
    } => check_mod_enabled(given, host);

    /// Enables a module.
    "apache.a2enmod" EnableMod {
        /// Its name.
        r#mod: String,
    } => a2enmod(given, host);

    /// Disables a module.
    "apache.a2dismod" DisableMod {
        /// Its name.
        r#mod: String,
    } => a2dismod(given, host);

    /// Whether a site is enabled.
    "apache.check_site_enabled" IsSiteEnabled {
        /// Its name.
        site: String,
    } => check_site_enabled(given, host);

    /// Enables a site.
    "apache.a2ensite" EnableSite {
        /// Its name.
        site: String,
    } => a2ensite(given, host);

    /// Disables a site.
    "apache.a2dissite" DisableSite {
        /// Its name.
        site: String,
    } => a2dissite(given, host);

    /// Whether a piece of configuration is enabled.
    "apache.check_conf_enabled" IsConfEnabled {
        /// Its name.
        conf: String,
    } => check_conf_enabled(given, host);

    /// Enables a piece of configuration.
    "apache.a2enconf" EnableConf {
        /// Its name.
        conf: String,
    } => a2enconf(given, host);

    /// Disables a piece of configuration.
    "apache.a2disconf" DisableConf {
        /// Its name.
        conf: String,
    } => a2disconf(given, host);
}

fn version(host: &Reader) -> Result<impl Reply> {
    Ok(ask(host, "-v")?.lines().find_map(|line| line.strip_prefix("Server version: ")).map(String::from))
}

fn fullversion(host: &Reader) -> Result<impl Reply> {
    let printed = ask(host, "-V")?;
    let facts = printed.lines().filter_map(|line| line.split_once(": "));
    let mut facts: Map =
        facts.map(|(name, it)| (name.trim().to_lowercase().replace(' ', "_"), it.trim())).collect();
    facts.set(
        "compiled_with",
        printed.lines().filter_map(|line| line.strip_prefix(" -D ")).collect::<Value>(),
    );
    Ok(facts)
}

fn modules(host: &Reader) -> Result<impl Reply> {
    let printed = ask(host, "-M")?;
    let of =
        |kind: &str| printed.lines().filter_map(|line| line.trim().strip_suffix(kind)).collect::<Value>();
    Ok(map! { "static" => of(" (static)"), "shared" => of(" (shared)") })
}

fn servermods(host: &Reader) -> Result<impl Reply> {
    Ok(ask(host, "-l")?.lines().map(str::trim).filter(|line| line.ends_with(".c")).collect::<Value>())
}

fn directives(host: &Reader) -> Result<impl Reply> {
    let printed = ask(host, "-L")?.replace("\n\t", "\t");
    let entries = printed.lines().filter_map(|line| line.split_once('\t'));
    Ok(entries.map(|(name, text)| (name, text.replace('\t', "\n"))).collect::<Map>())
}

fn vhosts(host: &Reader) -> Result<impl Reply> {
    Ok(virtual_hosts(&ask(host, "-S")?))
}

fn apache_signal(given: Signal, host: &Writer) -> Result<impl Reply> {
    signal(host, &given.signal)
}

fn apache_config(given: Config, host: &Writer) -> Result<impl Reply> {
    let text = config::render(&given.config)?;
    if given.edit {
        let marked = format!("# This file is managed by Salt.\n{text}");
        host.replace_file(host.real_path(&given.name)?, marked.as_bytes(), Permissions::KEEP)?;
    }
    Ok(text)
}

fn check_mod_enabled(given: IsModEnabled, host: &Reader) -> Result<impl Reply> {
    MODULE.is_on(host, &given.r#mod)
}

fn a2enmod(given: EnableMod, host: &Writer) -> Result<impl Reply> {
    flip(MODULE, &given.r#mod, true, host)
}

fn a2dismod(given: DisableMod, host: &Writer) -> Result<impl Reply> {
    flip(MODULE, &given.r#mod, false, host)
}

fn check_site_enabled(given: IsSiteEnabled, host: &Reader) -> Result<impl Reply> {
    SITE.is_on(host, &given.site)
}

fn a2ensite(given: EnableSite, host: &Writer) -> Result<impl Reply> {
    flip(SITE, &given.site, true, host)
}

fn a2dissite(given: DisableSite, host: &Writer) -> Result<impl Reply> {
    flip(SITE, &given.site, false, host)
}

fn check_conf_enabled(given: IsConfEnabled, host: &Reader) -> Result<impl Reply> {
    CONF.is_on(host, &given.conf)
}

fn a2enconf(given: EnableConf, host: &Writer) -> Result<impl Reply> {
    flip(CONF, &given.conf, true, host)
}

fn a2disconf(given: DisableConf, host: &Writer) -> Result<impl Reply> {
    flip(CONF, &given.conf, false, host)
}

fn control(host: &Reader) -> Command {
    Command::new(if host.which("apache2ctl").is_some() { "apache2ctl" } else { "apachectl" })
}

fn ask(host: &Reader, option: &str) -> Result<String> {
    Ok(host.query(&control(host).arg(option))?.checked()?.stdout)
}

fn signal(host: &Writer, signal: &str) -> Result<Returned> {
    let command = match signal {
        "start" | "stop" | "restart" | "graceful" | "graceful-stop" => control(host).args(["-k", signal]),
        "configtest" | "status" | "fullstatus" => control(host).arg(signal),
        _ => return Err(error!("'{signal}' is not a signal").hint("`sys.doc apache.signal` lists them")),
    };
    let output = host.execute(&command)?;
    let said = [output.stderr.trim(), output.stdout.trim()].into_iter().find(|text| !text.is_empty());
    Ok(Returned { value: said.unwrap_or("Done").into(), succeeded: output.succeeded() })
}

fn flip(switch: Switch, name: &str, on: bool, host: &Writer) -> Result<Map> {
    switch.plan(host, name, on)?.perform(host)?;
    let (noun, verb) = (switch.noun, if on { "Enable" } else { "Disable" });
    let status = format!("{noun} {name} {}d", verb.to_lowercase());
    Ok(map! { "Name" => format!("Apache2 {verb} {noun}"), noun => name, "Status" => status })
}

fn virtual_hosts(printed: &str) -> Map {
    let mut addresses: Vec<(&str, Map)> = Vec::new();
    for line in printed.lines() {
        let facts =
            |name: &str, place: &str| map! { "vhost" => name, "conf" => place.trim_matches(['(', ')']) };
        match (&line.split_whitespace().collect::<Vec<_>>()[..], addresses.last_mut()) {
            ([address, "is", "a", "NameVirtualHost"], _) => addresses.push((address, Map::new())),
            (["default", "server", name, place], Some((_, hosts))) => {
                hosts.set("default", facts(name, place))
            }
            (["port", port, "namevhost", name, place], Some((_, hosts))) => {
                let mut facts = facts(name, place);
                facts.set("port", *port);
                hosts.set(*name, facts);
            }
            _ => {}
        }
    }
    addresses.into_iter().collect()
}
