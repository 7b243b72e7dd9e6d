//! SSH hosts inside this process, for `brine demo`.

use std::collections::HashMap;
use std::process::Stdio;
use std::sync::Arc;
use std::{env, fs, io};

use camino::{Utf8Path, Utf8PathBuf};
use russh::keys::key::safe_rng;
use russh::keys::ssh_key::LineEnding;
use russh::keys::{Algorithm, PrivateKey, PublicKey};
use russh::server::{self, Auth, ChannelOpenHandle, Msg, Session, VerifiedPublicKey};
use russh::{Channel, ChannelId};
use tokio::io::copy;
use tokio::net::TcpListener;
use tokio::process::{Child, Command};
use tokio::runtime::{Builder, Runtime};

use crate::error::{OrFail, Result};
use crate::value::{Map, map};

/// Set for a brine that is to serve as a host of the demo.
pub(crate) const AS_HOST: &str = "BRINE_DEMO_HOST";

/// Serves until it is dropped.
pub(crate) struct Hosts {
    /// A roster entry for each host, by name.
    pub roster: Map,
    _runtime: Runtime,
}

impl Hosts {
    /// Each host's home and working directory is `folder/NAME`; keys and `known_hosts` go in `folder`.
    pub fn start(folder: &Utf8Path, names: &[&str]) -> Result<Self> {
        Self::serve(folder, names).or_fail(|| format!("cannot start the demo's hosts in {folder}"))
    }

    fn serve(folder: &Utf8Path, names: &[&str]) -> Result<Self, Box<dyn std::error::Error>> {
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        let new_key = || PrivateKey::random(&mut safe_rng(), Algorithm::Ed25519);
        let (operator, key_file, known_hosts) = (new_key()?, folder.join("key"), folder.join("known_hosts"));
        operator.write_openssh_file(&key_file, LineEnding::LF)?;
        let (mut roster, mut known) = (Map::new(), String::new());
        for name in names {
            let (home, key) = (folder.join(name), new_key()?);
            fs::create_dir_all(&home)?;
            let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0"))?;
            let port = listener.local_addr()?.port();
            known += &format!("[127.0.0.1]:{port} {}\n", key.public_key().to_openssh()?);
            let entry = map! {
                "host" => "127.0.0.1",
                "port" => port,
                "user" => "demo",
                "priv" => &key_file,
                "thin_dir" => home.join(".cache"),
                "ssh_config_file" => "none",
                "ssh_options" => vec![format!("UserKnownHostsFile=\"{}\"", known_hosts.as_str().replace('%', "%%"))],
            };
            roster.set(*name, entry);
            runtime.spawn(listen(listener, key, home, operator.public_key().clone()));
        }
        fs::write(known_hosts, known)?;
        Ok(Self { roster, _runtime: runtime })
    }
}

async fn listen(
    listener: TcpListener,
    key: PrivateKey,
    home: Utf8PathBuf,
    operator: PublicKey,
) -> io::Result<()> {
    let config = Arc::new(server::Config { keys: vec![key], ..Default::default() });
    loop {
        let (stream, _) = listener.accept().await?;
        stream.set_nodelay(true)?;
        let host = Host { home: home.clone(), operator: operator.clone(), sessions: HashMap::new() };
        let config = config.clone();
        tokio::spawn(async move { server::run_stream(config, stream, host).await?.await });
    }
}

struct Host {
    home: Utf8PathBuf,
    /// Anyone on this machine can reach the port, so only this key is let in.
    operator: PublicKey,
    sessions: HashMap<ChannelId, Channel<Msg>>,
}

impl server::Handler for Host {
    type Error = russh::Error;

    async fn auth_publickey(&mut self, _: &str, key: VerifiedPublicKey<'_>) -> Result<Auth, Self::Error> {
        Ok(if key.public_key.key_data() == self.operator.key_data() { Auth::Accept } else { Auth::reject() })
    }

    async fn channel_open_session(
        &mut self,
        channel: Channel<Msg>,
        reply: ChannelOpenHandle,
        _: &mut Session,
    ) -> Result<(), Self::Error> {
        self.sessions.insert(channel.id(), channel);
        reply.accept().await;
        Ok(())
    }

    async fn exec_request(
        &mut self,
        id: ChannelId,
        line: &[u8],
        session: &mut Session,
    ) -> Result<(), Self::Error> {
        let channel = self.sessions.remove(&id).ok_or(russh::Error::WrongChannel)?;
        let child = shell(str::from_utf8(line)?)?
            .current_dir(&self.home)
            .envs(["PATH", "SystemRoot"].into_iter().filter_map(|name| Some((name, env::var_os(name)?))))
            .envs([("HOME", &self.home), ("TMPDIR", &self.home), ("BRINE_HOST_ROOT", &self.home)])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true)
            .spawn()?;
        tokio::spawn(attend(child, channel));
        session.channel_success(id)
    }
}

/// No helper is for macOS, and Windows has no `sh` to start one. There brine itself does the helper's work.
fn shell(line: &str) -> io::Result<Command> {
    let is_linux = cfg!(target_os = "linux");
    let mut shell = Command::new(if is_linux { "sh".into() } else { env::current_exe()? });
    shell.env_clear();
    match is_linux {
        true => shell.args(["-c", line]),
        false => shell.env(AS_HOST, "1"),
    };
    Ok(shell)
}

async fn attend(mut child: Child, channel: Channel<Msg>) -> Option<()> {
    let (mut stdin, mut stdout, mut stderr) =
        (child.stdin.take()?, child.stdout.take()?, child.stderr.take()?);
    let (mut from_client, to_client) = channel.split();
    tokio::spawn(async move { copy(&mut from_client.make_reader(), &mut stdin).await });
    let (_, _, status) =
        tokio::join!(to_client.data(&mut stdout), to_client.extended_data(1, &mut stderr), child.wait());
    to_client.exit_status(status.ok()?.code().map_or(u8::MAX.into(), i32::cast_unsigned)).await.ok()?;
    to_client.close().await.ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transport::{Login, Network};
    use crate::tree::{Config, ConfigKind};

    #[test]
    fn a_host_runs_commands_in_its_home_for_the_operators_key_alone() {
        let folder = tempfile::tempdir().unwrap();
        let folder = Utf8Path::from_path(folder.path()).unwrap();
        let hosts = Hosts::start(folder, &["web"]).unwrap();
        let config = Config::load(ConfigKind::Master, Some(folder)).unwrap();
        let mut entry = hosts.roster.get("web").unwrap().as_map().unwrap().clone();
        let run = |entry: &Map| {
            let login = Login::from_entry("web", entry, &config).unwrap();
            Network::new(None).unwrap().raw(&login, "echo $HOME; echo no >&2; exit 3", None)
        };
        let output = run(&entry).unwrap();
        assert_eq!(
            (output.code, output.stdout, output.stderr),
            (3, format!("{folder}/web\n"), "no\n".into())
        );

        let stranger = PrivateKey::random(&mut safe_rng(), Algorithm::Ed25519).unwrap();
        stranger.write_openssh_file(folder.join("key"), LineEnding::LF).unwrap();
        entry.set("identities_only", true);
        assert!(run(&entry).err().unwrap().error.message().contains("permission denied"));
    }
}
