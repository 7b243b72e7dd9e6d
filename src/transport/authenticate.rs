//! Proving who we are, in as few requests as can be: sshd allows six failures.

use std::collections::HashSet;
use std::sync::Arc;

use russh::MethodKind;
use russh::client::{AuthResult, Handle, KeyboardInteractiveAuthResponse as Challenge};
use russh::keys::agent::AgentIdentity;
use russh::keys::ssh_key::public::KeyData;
use russh::keys::{Algorithm, HashAlg, PrivateKey, PrivateKeyWithHashAlg};
use tokio::time::timeout;

use super::agent::{self, Agent};
use super::client::Client;
use super::endpoint::Endpoint;
use super::keys::{Key, Keyring, read_certificate};
use super::prompt;
use super::remote::excerpt;
use super::ssh_connection::{Refusal, Setback};
use crate::error::error;

/// How many proofs a server may demand in a row, and how many sets of questions it may put.
const MAX_STEPS: usize = 8;

/// Why no more credentials are to be tried.
enum Stop {
    Accepted,
    /// The server wants a further proof.
    PartlyAccepted,
    Disconnected,
    TimedOut,
}

/// `Ok` means that the server refused, and the next credential may be tried.
type Step<T = ()> = Result<T, Stop>;

struct Attempt<'a> {
    handle: &'a mut Handle<Client>,
    endpoint: &'a Endpoint,
    keyring: &'a Keyring,
    /// Whether the host has proved who it is, and so may be told secrets.
    trusted: bool,
    /// Unknown until the server first refuses.
    allowed: Option<Vec<MethodKind>>,
    agent: Option<Option<(Agent, Vec<AgentIdentity>)>>,
    offered: HashSet<KeyData>,
    tried: Vec<String>,
    unusable: Vec<String>,
    sent_password: bool,
}

/// Logs in, and says whether that took the password.
pub(super) async fn authenticate(
    handle: &mut Handle<Client>,
    endpoint: &Endpoint,
    keyring: &Keyring,
    trusted: bool,
) -> Result<bool, Refusal> {
    let mut attempt = Attempt {
        handle,
        endpoint,
        keyring,
        trusted,
        allowed: None,
        agent: None,
        offered: HashSet::new(),
        tried: Vec::new(),
        unusable: Vec::new(),
        sent_password: false,
    };
    for step in 0..MAX_STEPS {
        match attempt.try_everything(step > 0).await {
            Err(Stop::Accepted) => return Ok(attempt.sent_password),
            Err(Stop::PartlyAccepted) => attempt.offered.clear(),
            Err(Stop::TimedOut) => {
                let error = error!("no answer while logging in as {endpoint}").hint("raise `timeout`");
                return Err(Setback::NotUp.because(error));
            }
            Err(Stop::Disconnected) => return Err(attempt.denial(true)),
            Ok(()) => break,
        }
    }
    Err(attempt.denial(false))
}

async fn answer<T, E>(endpoint: &Endpoint, request: impl Future<Output = Result<T, E>>) -> Step<T> {
    timeout(endpoint.timeout, request).await.map_err(|_| Stop::TimedOut)?.map_err(|_| Stop::Disconnected)
}

impl Attempt<'_> {
    /// What was given for this host comes before what merely lies around.
    async fn try_everything(&mut self, is_further_proof: bool) -> Step {
        let endpoint = self.endpoint;
        let mut keys = self.keyring.named(endpoint);
        for key in &keys {
            self.try_key(key).await?;
        }
        if let Some(password) = endpoint.credentials.password.as_deref() {
            self.try_password(password).await?;
        }
        if !endpoint.identities_only {
            self.try_agent(None).await?;
        }
        for key in self.keyring.usual(endpoint) {
            self.try_key(&key).await?;
            keys.push(key);
        }
        for key in keys.iter().filter(|_| endpoint.may_ask) {
            let offered = key.public.as_ref().is_some_and(|public| self.offered.contains(public.key_data()));
            if self.may_offer_keys()
                && !offered
                && let Some(private) = key.unlock_by_hand()
            {
                self.try_private(key, private).await?;
            }
        }
        if self.allowed.is_none() {
            let result = answer(endpoint, self.handle.authenticate_none(&endpoint.user)).await?;
            self.hear(result)?;
        }
        let only_way = self.allowed.as_deref() == Some(&[MethodKind::KeyboardInteractive]);
        if endpoint.may_ask && (is_further_proof || only_way || endpoint.methods.interactive_asked_for) {
            self.try_questions(None).await?;
        }
        Ok(())
    }

    fn allows(&self, method: MethodKind) -> bool {
        self.allowed.as_ref().is_none_or(|allowed| allowed.contains(&method))
    }

    fn may_offer_keys(&self) -> bool {
        self.endpoint.methods.keys && self.allows(MethodKind::PublicKey)
    }

    fn hear(&mut self, result: AuthResult) -> Step {
        let AuthResult::Failure { remaining_methods, partial_success } = result else {
            return Err(Stop::Accepted);
        };
        if remaining_methods.is_empty() {
            return Err(Stop::Disconnected);
        }
        self.allowed = Some(remaining_methods.to_vec());
        if partial_success {
            return Err(Stop::PartlyAccepted);
        }
        Ok(())
    }

    async fn hash_for(&self, algorithm: Algorithm) -> Step<Option<HashAlg>> {
        match algorithm {
            Algorithm::Rsa { .. } => {
                Ok(answer(self.endpoint, self.handle.best_supported_rsa_hash()).await?.flatten())
            }
            _ => Ok(None),
        }
    }

    async fn try_key(&mut self, key: &Key) -> Step {
        match &key.private {
            Ok(private) => self.try_private(key, private.clone()).await,
            Err(problem) => {
                let public = key.public.as_ref().map(|public| public.key_data());
                if public.is_some() {
                    self.try_agent(public).await?;
                }
                if !public.is_some_and(|public| self.offered.contains(public)) {
                    self.unusable.push(problem.to_string());
                }
                Ok(())
            }
        }
    }

    async fn try_private(&mut self, key: &Key, private: Arc<PrivateKey>) -> Step {
        let (endpoint, public) = (self.endpoint, private.public_key().key_data().clone());
        if !self.may_offer_keys() || !self.offered.insert(public.clone()) {
            return Ok(());
        }
        self.tried.push(key.name.clone());
        let hash = self.hash_for(private.algorithm()).await?;
        let signer = PrivateKeyWithHashAlg::new(private, hash);
        let named = endpoint.certificate_files.iter().filter_map(|path| read_certificate(path));
        for certificate in named.chain(key.certificate.clone()).filter(|it| *it.public_key() == public) {
            let request = self.handle.authenticate_openssh_cert(&endpoint.user, signer.clone(), certificate);
            let result = answer(endpoint, request).await?;
            self.hear(result)?;
        }
        // Signing at once saves the round trip that asks whether the key would do.
        let result =
            answer(endpoint, self.handle.authenticate_publickey_direct(&endpoint.user, signer)).await?;
        self.hear(result)
    }

    /// Offers the agent's keys, or only one of them.
    async fn try_agent(&mut self, only: Option<&KeyData>) -> Step {
        if !self.may_offer_keys() {
            return Ok(());
        }
        if self.agent.is_none() {
            let list = async {
                let socket = self.endpoint.agent.as_ref()?;
                let mut agent = agent::open(socket, self.handle.agent_session_binding(), false).await?;
                let identities = agent.request_identities().await.ok()?;
                Some((agent, identities))
            };
            self.agent = Some(timeout(self.endpoint.timeout, list).await.ok().flatten());
        }
        let identities = self.agent.iter().flatten().flat_map(|(_, identities)| identities.clone());
        for identity in identities.collect::<Vec<_>>() {
            let public = identity.public_key().key_data().clone();
            let is_certificate = matches!(identity, AgentIdentity::Certificate { .. });
            if only.is_none_or(|only| *only == public) && (is_certificate || self.offered.insert(public)) {
                self.try_identity(identity).await?;
            }
        }
        Ok(())
    }

    async fn try_identity(&mut self, identity: AgentIdentity) -> Step {
        let (endpoint, public) = (self.endpoint, identity.public_key().into_owned());
        let hash = self.hash_for(public.algorithm()).await?;
        let name = format!("the agent's key '{}'", excerpt(identity.comment().as_bytes()));
        let Some(Some((agent, _))) = &mut self.agent else { return Ok(()) };
        let request = async {
            match identity {
                AgentIdentity::Certificate { certificate, .. } => {
                    self.handle.authenticate_certificate_with(&endpoint.user, certificate, hash, agent).await
                }
                AgentIdentity::PublicKey { .. } => {
                    self.handle.authenticate_publickey_with(&endpoint.user, public, hash, agent).await
                }
            }
        };
        match timeout(endpoint.timeout, request).await.map_err(|_| Stop::TimedOut)? {
            Ok(result) => {
                self.tried.push(name);
                self.hear(result)
            }
            Err(cause) => {
                self.unusable.push(format!("{name} would not sign: {cause}"));
                Ok(())
            }
        }
    }

    async fn try_password(&mut self, password: &str) -> Step {
        let endpoint = self.endpoint;
        if !self.trusted {
            self.unusable.push("the password was held back because the host key has changed".into());
            return Ok(());
        }
        if endpoint.methods.password && self.allows(MethodKind::Password) {
            self.tried.push("the password".into());
            self.sent_password = true;
            let result =
                answer(endpoint, self.handle.authenticate_password(&endpoint.user, password)).await?;
            self.hear(result)?;
            // A wrong password is not repeated: accounts lock.
            if self.allows(MethodKind::Password) {
                return Ok(());
            }
        }
        self.try_questions(Some(password)).await
    }

    /// Keyboard-interactive. The password answers the first hidden question, and the operator the rest.
    async fn try_questions(&mut self, mut password: Option<&str>) -> Step {
        let endpoint = self.endpoint;
        if !(self.trusted && endpoint.methods.interactive && self.allows(MethodKind::KeyboardInteractive)) {
            return Ok(());
        }
        self.tried.push("keyboard-interactive".into());
        let start = self.handle.authenticate_keyboard_interactive_start(&endpoint.user, None);
        let mut challenge = answer(endpoint, start).await?;
        for _ in 0..MAX_STEPS {
            let (instructions, questions) = match challenge {
                Challenge::Success => return Err(Stop::Accepted),
                Challenge::Failure { remaining_methods, partial_success } => {
                    return self.hear(AuthResult::Failure { remaining_methods, partial_success });
                }
                Challenge::InfoRequest { instructions, prompts, .. } => (instructions, prompts),
            };
            let mut answers = Vec::new();
            for question in questions {
                let text = excerpt(format!("{instructions}\n{}", question.prompt).as_bytes());
                let known = password.take_if(|_| !question.echo).map(String::from);
                self.sent_password |= known.is_some();
                let ask = || prompt::ask(&format!("({endpoint}) {text} "), question.echo).ok();
                let Some(reply) = known.or_else(|| endpoint.may_ask.then(ask)?) else {
                    self.unusable.push(format!("no terminal to answer '{text}' on"));
                    return Err(Stop::Disconnected);
                };
                answers.push(reply);
            }
            challenge =
                answer(endpoint, self.handle.authenticate_keyboard_interactive_respond(answers)).await?;
        }
        Err(Stop::Disconnected)
    }

    fn denial(mut self, disconnected: bool) -> Refusal {
        let hint = match self.tried.len() {
            3.. if disconnected => "name the right key with `priv` and set `identities_only`",
            _ => "check `user`, and give `priv` or `passwd` in the roster, or --priv or --askpass",
        };
        let mut details = vec![match self.tried.is_empty() {
            true => "there was no key or password to try".to_owned(),
            false => format!("tried {}", self.tried.join(", ")),
        }];
        self.unusable.dedup();
        details.append(&mut self.unusable);
        if let Some(allowed) = self.allowed {
            details.push(format!(
                "the server takes {}",
                allowed.iter().map(<&str>::from).collect::<Vec<_>>().join(", ")
            ));
        }
        Setback::Denied
            .because(error!("permission denied for {}: {}", self.endpoint, details.join("; ")).hint(hint))
    }
}
