//! Where and how to connect, once the roster and the SSH configuration have both had their say.

use std::time::Duration;
use std::{env, fmt};

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

use super::algorithms::Algorithms;
use super::key_command::KeyCommand;
use super::known_hosts::{Policy, Strictness};
use super::login::{Credentials, Login};
use super::options::Setting;
use super::socket::Surroundings;
use super::ssh_config::{Files, patterns_match};
use super::target::{Target, expand_home, local_user};
use crate::error::Result;

const MAX_HOPS: usize = 8;
const USUAL_KEYS: [&str; 3] = ["~/.ssh/id_ed25519", "~/.ssh/id_ecdsa", "~/.ssh/id_rsa"];
/// Salt's default for both the time to connect and the time between keep-alives.
pub(super) const A_MINUTE: Duration = Duration::from_secs(60);

impl Target {
    fn host_key_policy(&self) -> Result<Policy> {
        let alias = self.options.word("HostKeyAlias");
        let strictness = [
            ("yes true", Strictness::Refuse),
            ("ask", Strictness::Ask),
            ("accept-new", Strictness::AcceptNew),
            ("no false off", Strictness::Off),
        ];
        Ok(Policy {
            host: alias.map_or_else(|| self.hostname(), str::to_lowercase),
            port: if alias.is_some() { 22 } else { self.port()? },
            own_files: self.path_list("UserKnownHostsFile", ["~/.ssh/known_hosts", "~/.ssh/known_hosts2"])?,
            system_files: self.path_list(
                "GlobalKnownHostsFile",
                ["/etc/ssh/ssh_known_hosts", "/etc/ssh/ssh_known_hosts2"],
            )?,
            strictness: self.options.choice("StrictHostKeyChecking", &strictness)?.unwrap_or(Strictness::Ask),
            command: KeyCommand::of(self)?,
            hash_names: self.options.flag("HashKnownHosts", false)?,
        })
    }

    fn methods(&self) -> Result<Methods> {
        let preferred = self.options.word("PreferredAuthentications");
        let listed = |method| preferred.map(|list| list.split(',').any(|name| name == method));
        let keys = [("yes true unbound host-bound", true), ("no false", false)];
        Ok(Methods {
            keys: self.options.choice("PubkeyAuthentication", &keys)?.unwrap_or(true)
                && listed("publickey").unwrap_or(true),
            password: self.options.flag("PasswordAuthentication", true)?
                && listed("password").unwrap_or(true),
            interactive: self.options.flag("KbdInteractiveAuthentication", true)?
                && listed("keyboard-interactive").unwrap_or(true),
            interactive_asked_for: listed("keyboard-interactive").unwrap_or(false),
        })
    }

    fn environment(&self) -> Vec<(String, String)> {
        let mut patterns: Vec<&str> = Vec::new();
        for word in self.options.all("SendEnv").iter().flat_map(|setting| &setting.words) {
            match word.strip_prefix('-') {
                Some(removed) => patterns.retain(|pattern| !patterns_match([removed], pattern)),
                None => patterns.push(word),
            }
        }
        let own =
            env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        let set = self.options.first("SetEnv").into_iter().flat_map(|setting| &setting.words);
        own.filter(|(name, _)| patterns_match(patterns.iter().copied(), name))
            .chain(
                set.filter_map(|pair| pair.split_once('=')).map(|(name, value)| (name.into(), value.into())),
            )
            .collect()
    }

    fn forwards(&self) -> Result<Vec<Forward>> {
        let mut forwards = Vec::new();
        if !self.options.flag("ClearAllForwardings", false)? {
            for setting in self.options.all("RemoteForward") {
                let forward = Forward::parse(&setting.words.join(":")).ok_or_else(|| {
                    setting.error("brine forwards only TCP ports").hint("write [ADDRESS:]PORT:HOST:PORT")
                })?;
                if !forwards.contains(&forward) {
                    forwards.push(forward);
                }
            }
        }
        Ok(forwards)
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Route {
    /// Through addresses of either family, or only IPv6 (`true`) or only IPv4.
    Direct {
        ipv6: Option<bool>,
    },
    /// With `None`, it runs in this process's own.
    Command(String, Option<Surroundings>),
    Jump(Box<Endpoint>),
}

/// The ways of logging in that may be tried.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Methods {
    pub keys: bool,
    pub password: bool,
    pub interactive: bool,
    pub interactive_asked_for: bool,
}

/// A port on the host that leads to one that the controller can reach.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Forward {
    pub listen: (String, u16),
    pub connect: (String, u16),
}

impl Forward {
    pub fn parse(text: &str) -> Option<Self> {
        let (rest, port) = text.rsplit_once(':')?;
        let (rest, host) = match rest.strip_suffix(']') {
            Some(bracketed) => bracketed.rsplit_once(":[")?,
            None => rest.rsplit_once(':')?,
        };
        let (address, listen_port) = rest.rsplit_once(':').unwrap_or(("localhost", rest));
        let address = address.trim_matches(['[', ']', '*']).to_owned();
        let listen_port = listen_port.parse().ok().filter(|port| *port != 0)?;
        Some(Self { listen: (address, listen_port), connect: (host.to_owned(), port.parse().ok()?) })
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Endpoint {
    pub hostname: String,
    pub port: u16,
    pub user: String,
    pub route: Route,
    pub timeout: Duration,
    pub attempts: u16,
    /// How often to check on a silent host, and how many checks it may miss.
    pub keepalive: Option<(Duration, u16)>,
    pub algorithms: Algorithms,
    pub host_keys: Policy,
    pub methods: Methods,
    pub credentials: Credentials,
    pub identity_files: Vec<Utf8PathBuf>,
    /// Those that ssh falls back on when it is given none.
    pub usual_keys: Vec<Utf8PathBuf>,
    pub certificate_files: Vec<Utf8PathBuf>,
    pub identities_only: bool,
    pub agent: Option<Utf8PathBuf>,
    pub may_ask: bool,
    pub forwarded_agent: Option<Utf8PathBuf>,
    pub forwards: Vec<Forward>,
    pub environment: Vec<(String, String)>,
}

impl Endpoint {
    pub fn of(login: &Login, files: &Files) -> Result<Self> {
        Self::resolve(Target::new(&login.host, "root".into(), &login.settings), login, files, 0)
    }

    /// `hops` counts the hosts beyond this one; with any, it is a bastion.
    fn resolve(mut target: Target, login: &Login, files: &Files, hops: usize) -> Result<Self> {
        files.apply(login.config_file.as_deref(), &mut target)?;
        let mut credentials = login.credentials.clone();
        if hops > 0 {
            // A bastion may borrow the host's keys and the way its key is checked, but never its password.
            credentials.password = None;
            let lent = ["StrictHostKeyChecking", "UserKnownHostsFile", "ConnectTimeout", "BatchMode"];
            let settings =
                login.settings.iter().filter(|setting| lent.iter().any(|keyword| setting.is(keyword)));
            settings.for_each(|setting| target.options.add(setting));
        }
        let options = &target.options;
        options.refuse_lacking()?;
        let agent = match options.first("IdentityAgent") {
            Some(setting) => target.agent_socket(setting)?,
            None => env::var("SSH_AUTH_SOCK").ok().map(Into::into).or_else(super::agent::usual_socket),
        };
        let forwarded_agent = match (options.first("ForwardAgent"), options.flag("ForwardAgent", false)) {
            (Some(setting), Err(_)) => target.agent_socket(setting)?,
            (_, wanted) => wanted?.then(|| agent.clone()).flatten(),
        };
        let interval = options.time("ServerAliveInterval")?.unwrap_or(A_MINUTE);
        let identity_files = target.each_path("IdentityFile")?;
        let names_no_key = credentials.key_file.is_none() && identity_files.is_empty();
        Ok(Self {
            hostname: target.hostname(),
            port: target.port()?,
            user: target.user().to_owned(),
            route: Self::route(&target, login, files, hops)?,
            timeout: options.time("ConnectTimeout")?.filter(|time| !time.is_zero()).unwrap_or(A_MINUTE),
            attempts: options.number("ConnectionAttempts", 1)?,
            keepalive: (!interval.is_zero()).then_some((interval, options.number("ServerAliveCountMax", 3)?)),
            algorithms: Algorithms::of(options)?,
            host_keys: target.host_key_policy()?,
            methods: target.methods()?,
            credentials,
            identity_files,
            usual_keys: if names_no_key { USUAL_KEYS.map(expand_home).into() } else { Vec::new() },
            certificate_files: target.each_path("CertificateFile")?,
            identities_only: options.flag("IdentitiesOnly", false)?,
            agent,
            may_ask: !options.flag("BatchMode", false)? && super::prompt::is_possible(),
            forwarded_agent: forwarded_agent.filter(|_| hops == 0),
            forwards: if hops == 0 { target.forwards()? } else { Vec::new() },
            environment: target.environment(),
        })
    }

    fn route(target: &Target, login: &Login, files: &Files, hops: usize) -> Result<Route> {
        let Some(proxy) =
            target.options.first("Proxy").filter(|proxy| !proxy.text.eq_ignore_ascii_case("none"))
        else {
            let families = [("any", None), ("inet", Some(false)), ("inet6", Some(true))];
            return Ok(Route::Direct { ipv6: target.options.choice("AddressFamily", &families)?.flatten() });
        };
        if proxy.is("ProxyCommand") {
            return Ok(Route::Command(target.expand_command(proxy, &proxy.text)?, None));
        }
        if hops == MAX_HOPS {
            return Err(proxy
                .error(format!("more than {MAX_HOPS} hops, or a loop"))
                .hint(format!("set `ProxyJump none` for {}", target.alias)));
        }
        let chain = target.expand(proxy, proxy.word())?;
        let (earlier, last) =
            chain.rsplit_once(',').map_or((None, &*chain), |(earlier, last)| (Some(earlier), last));
        let (user, host, port) = split_hop(last);
        let given = [("User", user), ("Port", port), ("ProxyJump", earlier)];
        let settings: Vec<_> =
            given.iter().filter_map(|(keyword, value)| Some(Setting::of(keyword, (*value)?))).collect();
        if host.is_empty() {
            return Err(proxy.error("a hop has no host").hint("write [USER@]HOST[:PORT],..."));
        }
        let bastion = Self::resolve(Target::new(host, local_user(), &settings), login, files, hops + 1)?;
        Ok(Route::Jump(Box::new(bastion)))
    }

    /// This one, and then each bastion on the way back to the controller.
    pub fn hops(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |hop| {
            if let Route::Jump(bastion) = &hop.route { Some(bastion) } else { None }
        })
    }

    #[cfg(unix)]
    pub fn bastion_mut(&mut self) -> Option<&mut Self> {
        if let Route::Jump(bastion) = &mut self.route { Some(bastion) } else { None }
    }

    /// Hosts share a bastion only if this is the same: another `ProxyCommand` may lead to another network,
    /// and a connection whose key went unchecked must not carry a host that wants it checked.
    pub fn sharing_key(&self) -> String {
        let of_hop = |hop: &Self| {
            let command = if let Route::Command(line, _) = &hop.route { line } else { "" };
            format!("{hop} {} {command}\n", hop.host_keys.strictness == Strictness::Off)
        };
        self.hops().map(of_hop).collect()
    }

    /// Names the server, whoever logs in to it. Private networks reuse addresses, so the route counts.
    pub fn server(&self) -> String {
        let address = match self.hostname.contains(':') {
            true => format!("[{}]:{}", self.hostname, self.port),
            false => format!("{}:{}", self.hostname, self.port),
        };
        match &self.route {
            Route::Jump(bastion) => format!("{address} via {bastion}"),
            _ => address,
        }
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}@{}", self.user, self.server())
    }
}

/// The parts of `[ssh://][USER@]HOST[:PORT]`.
fn split_hop(hop: &str) -> (Option<&str>, &str, Option<&str>) {
    let hop = hop.strip_prefix("ssh://").unwrap_or(hop);
    let (user, address) = hop.rsplit_once('@').map_or((None, hop), |(user, address)| (Some(user), address));
    let (host, port) = match address.rsplit_once(':') {
        Some((host, port)) if host.ends_with(']') || !host.contains(':') => (host, Some(port)),
        _ => (address, None),
    };
    (user, host.trim_matches(['[', ']']), port)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hops_and_forwards_may_hold_ipv6_addresses() {
        assert_eq!(split_hop("ssh://me@corp@[::1]:2200"), (Some("me@corp"), "::1", Some("2200")));
        assert_eq!(split_hop("[::1]"), (None, "::1", None));
        let forward = |listen: &str, connect: &str| Forward {
            listen: (listen.into(), 80),
            connect: (connect.into(), 81),
        };
        assert_eq!(Forward::parse("80:db:81"), Some(forward("localhost", "db")));
        assert_eq!(Forward::parse("[::]:80:[::1]:81"), Some(forward("::", "::1")));
        assert_eq!(Forward::parse("/run/a:/run/b"), None);
    }
}
