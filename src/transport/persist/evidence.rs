//! Whether a kept connection is the one that a new login would make.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use sha2::{Digest, Sha256};

use super::messages::Order;
use crate::error::{OrFail, Result};
use crate::sync::locked;
use crate::transport::endpoint::Endpoint;
use crate::transport::{Network, agent};

pub(super) type Fingerprint = [u8; 32];

const AGENT_PATIENCE: Duration = Duration::from_secs(5);

fn fingerprint(of: &impl serde::Serialize) -> Result<Fingerprint> {
    Ok(Sha256::digest(rmp_serde::to_vec(of).or_fail(|| "cannot describe the login")?).into())
}

/// All that the roster, the flags and the SSH configuration say, except how hard to try.
pub(super) fn of_settings(order: &Order) -> Result<Fingerprint> {
    let (mut login, mut endpoint) = (order.login.clone(), order.endpoint.clone());
    login.wait = Duration::ZERO;
    let mut next = Some(&mut endpoint);
    while let Some(hop) = next {
        hop.may_ask = false;
        hop.environment.sort_by(|(a, _), (b, _)| a.cmp(b));
        next = hop.bastion_mut();
    }
    fingerprint(&(login, endpoint))
}

/// The files and agents that a login draws on, each asked once in a run.
#[derive(Default)]
pub(super) struct Sources {
    files: Mutex<HashMap<Utf8PathBuf, Option<Fingerprint>>>,
    agents: Mutex<HashMap<Utf8PathBuf, Vec<String>>>,
}

impl Sources {
    /// The keys that could be offered to the host and its bastions, and what `known_hosts` says of them.
    pub fn of_keys(&self, endpoint: &Endpoint, network: &Network) -> Result<Fingerprint> {
        let of_hop = |hop: &Endpoint| {
            let given = hop.credentials.key_file.iter().chain(&hop.credentials.salts_key);
            let keys = given.chain(&hop.identity_files).chain(&hop.usual_keys);
            let with_kin = |key| ["", ".pub", "-cert.pub"].map(|ending| format!("{key}{ending}").into());
            let files = keys.flat_map(with_kin).chain(hop.certificate_files.iter().cloned());
            Ok((
                files.map(|path| self.file(path)).collect::<Vec<_>>(),
                hop.agent.as_ref().map(|socket| self.agent(socket, network)),
                network.dialer.known_hosts.lookup(&hop.host_keys, None)?.statements(),
            ))
        };
        fingerprint(&endpoint.hops().map(of_hop).collect::<Result<Vec<_>>>()?)
    }

    fn file(&self, path: Utf8PathBuf) -> Option<Fingerprint> {
        // A pipe must be left for the login to read.
        let read = |path: &Utf8PathBuf| path.is_file().then(|| std::fs::read(path).ok())?;
        *locked(&self.files).entry(path).or_insert_with_key(|path| Some(Sha256::digest(read(path)?).into()))
    }

    fn agent(&self, socket: &Utf8Path, network: &Network) -> Vec<String> {
        let list = async { agent::open(socket, None, false).await?.request_identities().await.ok() };
        let ask = || {
            let listed = network.runtime.block_on(async { tokio::time::timeout(AGENT_PATIENCE, list).await });
            let identities = listed.ok().flatten().unwrap_or_default();
            identities.iter().filter_map(|identity| identity.public_key().to_openssh().ok()).collect()
        };
        locked(&self.agents).entry(socket.to_owned()).or_insert_with(ask).clone()
    }
}
