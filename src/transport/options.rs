//! OpenSSH's options: which ones brine acts on, and their values for one host.

use std::collections::HashMap;
use std::time::Duration;

use super::time::length_of_time;
use crate::error::{Error, Place, Result, error};

const ACTED_ON: &str = "AddressFamily BatchMode CanonicalDomains CanonicalizeFallbackLocal CanonicalizeHostname
    CanonicalizeMaxDots CanonicalizePermittedCNAMEs CertificateFile ChallengeResponseAuthentication Ciphers
    ClearAllForwardings ConnectionAttempts ConnectTimeout ForwardAgent GlobalKnownHostsFile HashKnownHosts
    HostKeyAlgorithms HostKeyAlias HostName IdentitiesOnly IdentityAgent IdentityFile
    KbdInteractiveAuthentication KexAlgorithms KnownHostsCommand MACs PasswordAuthentication Port PreferredAuthentications
    ProxyCommand ProxyJump PubkeyAuthentication RemoteForward SendEnv ServerAliveCountMax ServerAliveInterval
    SetEnv StrictHostKeyChecking User UserKnownHostsFile";

/// About ssh's own terminal, logging, sharing and tuning: the same login takes place without them.
const WITHOUT_EFFECT: &str = "AddKeysToAgent Compression ControlMaster ControlPath ControlPersist
    EnableEscapeCommandline EscapeChar ExitOnForwardFailure FingerprintHash ForwardX11Timeout ForwardX11Trusted
    IgnoreUnknown IPQoS LogLevel LogVerbose NumberOfPasswordPrompts ObscureKeystrokeTiming Protocol RekeyLimit
    RequestTTY SyslogFacility TCPKeepAlive UpdateHostKeys UseKeychain UseRoaming VisualHostKey WarnWeakCrypto
    XAuthLocation";

/// Refused in `ssh_options` unless turned off. In a file they are taken to be meant for ssh alone.
const LACKING: &str = "CASignatureAlgorithms CheckHostIP DynamicForward ForkAfterAuthentication ForwardX11
    GatewayPorts GSSAPIAuthentication GSSAPIDelegateCredentials GSSAPIKeyExchange HostbasedAuthentication
    LocalCommand LocalForward NoHostAuthenticationForLocalhost PermitLocalCommand PKCS11Provider
    PubkeyAcceptedAlgorithms PubkeyAcceptedKeyTypes RemoteCommand RequiredRSASize SecurityKeyProvider
    SessionType StdinNull Tunnel VerifyHostKeyDNS";

/// These decide which machine is reached or trusted, so they are refused even in a file meant for ssh.
const NEVER_PASSED_OVER: &str = "BindAddress BindInterface ProxyUseFdpass RevokedHostKeys";

fn is_among(keywords: &str, keyword: &str) -> bool {
    keywords.split_whitespace().any(|known| known.eq_ignore_ascii_case(keyword))
}

/// One line of a configuration file, or one `-o`.
#[derive(Clone, Debug)]
pub(super) struct Setting {
    pub keyword: String,
    /// All that follows the keyword, for the options that hold a command.
    pub text: String,
    pub words: Vec<String>,
    pub place: Option<Place>,
}

impl Setting {
    pub fn of(keyword: &str, value: &str) -> Self {
        Self { keyword: keyword.into(), text: value.into(), words: vec![value.into()], place: None }
    }

    pub fn parse(line: &str, place: Option<Place>) -> Result<Self> {
        let line = line.trim();
        let (keyword, rest) = line.split_at(line.find([' ', '\t', '=']).unwrap_or(line.len()));
        let rest = rest.trim_start();
        let text = rest.strip_prefix('=').unwrap_or(rest).trim_start();
        let setting = Self { keyword: keyword.into(), text: text.into(), words: Vec::new(), place };
        match words(text) {
            _ if text.is_empty() => Err(setting.error("a value is missing")),
            Some(words) => Ok(Self { words, ..setting }),
            None => Err(setting.error("a quote is not closed")),
        }
    }

    /// salt-ssh hands these to a shell, so rosters quote them whole, or quote a command's words together.
    pub fn from_ssh_options(option: &str) -> Result<Self> {
        let one_word =
            shlex::split(option).filter(|words| words.len() == 1).and_then(|mut words| words.pop());
        let holds_words = ["proxycommand", "knownhostscommand", "remoteforward"]
            .iter()
            .any(|name| option.to_lowercase().starts_with(name));
        let unquoted = one_word.filter(|_| holds_words || option.starts_with(['"', '\'']));
        Self::parse(unquoted.as_deref().unwrap_or(option), None)
    }

    /// Refuses what brine's own client would ignore.
    pub fn for_own_client(self) -> Result<Self> {
        let setting = self;
        let is_in = |keywords| is_among(keywords, &setting.keyword);
        let adds_key_types =
            is_in("PubkeyAcceptedAlgorithms PubkeyAcceptedKeyTypes") && setting.text.starts_with('+');
        if is_in(ACTED_ON) || is_in(WITHOUT_EFFECT) || adds_key_types {
            Ok(setting)
        } else if !is_in(LACKING) && !is_in(NEVER_PASSED_OVER) {
            Err(setting
                .error("brine knows no such option")
                .suggest(&setting.keyword, ACTED_ON.split_whitespace()))
        } else if setting.is_off() {
            Ok(setting)
        } else {
            Err(setting.lacking())
        }
    }

    /// What follows `ssh -o`.
    pub fn for_ssh(&self) -> String {
        let is_one_word = self.words == [self.text.clone()];
        match self.text.split(':').collect::<Vec<_>>()[..] {
            // The option, unlike `-R`, wants a space between the two ends.
            [ref listen @ .., host, port] if self.is("RemoteForward") && is_one_word => {
                format!("{}={} {host}:{port}", self.keyword, listen.join(":"))
            }
            _ if is_one_word && self.text.contains(' ') => format!("{}=\"{}\"", self.keyword, self.text),
            _ => format!("{}={}", self.keyword, self.text),
        }
    }

    /// Whether it could change the login.
    pub fn matters(&self) -> bool {
        is_among(ACTED_ON, &self.keyword) || is_among(NEVER_PASSED_OVER, &self.keyword)
    }

    pub fn is(&self, keyword: &str) -> bool {
        self.keyword.eq_ignore_ascii_case(keyword)
    }

    pub fn word(&self) -> &str {
        self.words.first().map_or("", String::as_str)
    }

    pub fn is_off(&self) -> bool {
        is_among("no false none", self.word())
    }

    pub fn error(&self, problem: impl std::fmt::Display) -> Error {
        let error = error!("SSH option {}: {problem}", self.keyword);
        match &self.place {
            Some(place) => error.at(place.clone()),
            None => error,
        }
    }

    pub fn lacking(&self) -> Error {
        self.error("brine does not act on it").hint("remove it for these hosts, or set `transport: openssh`")
    }
}

/// Splits as ssh does: quotes group, a backslash escapes only what is special, and `#` starts a comment.
fn words(text: &str) -> Option<Vec<String>> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<String>, None);
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        match (character, quote) {
            ('#', None) if word.is_none() => break,
            (' ' | '\t', None) => words.extend(word.take()),
            ('"' | '\'', None) => (quote, word) = (Some(character), Some(word.unwrap_or_default())),
            _ if quote == Some(character) => quote = None,
            ('\\', _) => {
                let escaped = characters.next_if(|next| "\\\"' ".contains(*next));
                word.get_or_insert_default().push(escaped.unwrap_or('\\'));
            }
            _ => word.get_or_insert_default().push(character),
        }
    }
    words.extend(word);
    quote.is_none().then_some(words)
}

/// Every setting that applies to a host, by keyword and in order.
#[derive(Default)]
pub(super) struct Options(HashMap<String, Vec<Setting>>);

impl Options {
    pub fn add(&mut self, setting: &Setting) {
        let keyword = match setting.keyword.to_lowercase().as_str() {
            // These two compete, and the first wins.
            "proxyjump" | "proxycommand" => "proxy".to_owned(),
            "challengeresponseauthentication" => "kbdinteractiveauthentication".to_owned(),
            other => other.to_owned(),
        };
        self.0.entry(keyword).or_default().push(setting.clone());
    }

    pub fn refuse_lacking(&self) -> Result<()> {
        let mut given = NEVER_PASSED_OVER.split_whitespace().filter_map(|keyword| self.first(keyword));
        given.find(|setting| !setting.is_off()).map_or(Ok(()), |setting| Err(setting.lacking()))
    }

    pub fn all(&self, keyword: &str) -> &[Setting] {
        self.0.get(&keyword.to_lowercase()).map_or(&[], Vec::as_slice)
    }

    pub fn first(&self, keyword: &str) -> Option<&Setting> {
        self.all(keyword).first()
    }

    pub fn word(&self, keyword: &str) -> Option<&str> {
        self.first(keyword).map(Setting::word)
    }

    /// The meaning of the option's value. `choices` pairs each meaning with its spellings.
    pub fn choice<T: Copy>(&self, keyword: &str, choices: &[(&str, T)]) -> Result<Option<T>> {
        let Some(setting) = self.first(keyword) else { return Ok(None) };
        let chosen = choices.iter().find(|(spellings, _)| is_among(spellings, setting.word()));
        chosen.map(|(_, meaning)| Some(*meaning)).ok_or_else(|| {
            let allowed: Vec<_> =
                choices.iter().filter_map(|(spellings, _)| spellings.split(' ').next()).collect();
            setting
                .error(format!("cannot be '{}'", setting.word()))
                .hint(format!("use {}", allowed.join(" or ")))
        })
    }

    pub fn flag(&self, keyword: &str, default: bool) -> Result<bool> {
        Ok(self.choice(keyword, &[("yes true", true), ("no false", false)])?.unwrap_or(default))
    }

    pub fn number(&self, keyword: &str, default: u16) -> Result<u16> {
        self.first(keyword).map_or(Ok(default), |setting| {
            let word = setting.word();
            word.parse()
                .map_err(|_| setting.error(format!("'{word}' is not a number from 0 to {}", u16::MAX)))
        })
    }

    /// Nothing if the option is missing or `none`.
    pub fn time(&self, keyword: &str) -> Result<Option<Duration>> {
        let given = self.first(keyword).filter(|setting| !setting.is_off());
        given.map(|setting| length_of_time(setting.word()).map_err(|error| setting.error(error))).transpose()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ssh_options_are_read_however_a_roster_quotes_them() {
        for option in ["ProxyCommand=nc %h %p", "ProxyCommand=\"nc %h %p\"", "'proxycommand nc %h %p'"] {
            assert_eq!(Setting::from_ssh_options(option).unwrap().text, "nc %h %p", "{option}");
        }
        let files = Setting::from_ssh_options(r#"UserKnownHostsFile = "a b" c\ d e\f # note"#).unwrap();
        assert_eq!(files.words, ["a b", "c d", "e\\f"]);
    }

    #[test]
    fn an_option_that_would_be_ignored_is_an_error() {
        let own = |option| Setting::from_ssh_options(option).and_then(Setting::for_own_client);
        let problem = |option| own(option).err().map(|error| error.to_string());
        assert!(problem("LocalForward=80 db:80").unwrap().contains("does not act on it"));
        assert!(problem("StrictHostKeyCheking=no").unwrap().contains("did you mean 'StrictHostKeyChecking'"));
        assert!(problem("Port").unwrap().contains("a value is missing"));
        for harmless in ["GSSAPIAuthentication=no", "ControlMaster=auto", "PubkeyAcceptedKeyTypes=+ssh-rsa"] {
            assert_eq!(problem(harmless), None);
        }
    }
}
