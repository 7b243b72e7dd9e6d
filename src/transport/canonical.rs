//! `CanonicalizeHostname`: finding a host's full name among the domains of `CanonicalDomains`.

use std::net::{IpAddr, ToSocketAddrs};

use super::target::Target;
use crate::error::Result;

impl Target {
    /// Says whether the option is on, which asks for a second reading of the configuration.
    pub(super) fn canonicalize(&mut self) -> Result<bool> {
        self.canonicalize_by(|name| (name, 0).to_socket_addrs().is_ok())
    }

    fn canonicalize_by(&mut self, resolves: impl Fn(&str) -> bool) -> Result<bool> {
        const KEYWORD: &str = "CanonicalizeHostname";
        let (options, name) = (&self.options, self.hostname());
        let choices = [("no false", None), ("yes true", Some(false)), ("always", Some(true))];
        let Some((is_always, setting)) =
            options.choice(KEYWORD, &choices)?.flatten().zip(options.first(KEYWORD))
        else {
            return Ok(false);
        };
        let is_proxied = options.first("Proxy").is_some_and(|proxy| !proxy.is_off());
        let is_address = name.parse::<IpAddr>().is_ok() || name.contains(['%', ':']);
        if is_address || (is_proxied && !is_always) {
            return Ok(true);
        }
        if let Some(rules) = options.first("CanonicalizePermittedCNAMEs").filter(|rules| !rules.is_off()) {
            return Err(rules.lacking());
        }
        let candidates = match name.strip_suffix('.') {
            Some(whole) => vec![whole.to_owned()],
            None if name.matches('.').count() > options.number("CanonicalizeMaxDots", 1)?.into() => {
                return Ok(true);
            }
            None => {
                let domains = options.first("CanonicalDomains").filter(|domains| !domains.is_off());
                let domains = domains.into_iter().flat_map(|domains| &domains.words);
                domains
                    .map(|domain| format!("{name}.{}", domain.trim_end_matches('.').to_lowercase()))
                    .collect()
            }
        };
        let found = candidates.into_iter().find(|candidate| resolves(&format!("{candidate}.")));
        if found.is_none() && !options.flag("CanonicalizeFallbackLocal", true)? {
            return Err(setting.error(format!("{name} is in none of the domains")).hint("check the name"));
        }
        self.settled_name = found;
        Ok(true)
    }
}

#[cfg(test)]
mod tests {
    use super::super::options::Setting;
    use super::*;

    #[test]
    fn a_short_name_gets_the_first_domain_that_has_it() {
        let name = |alias, more: &[&str]| {
            let usual = ["CanonicalizeHostname yes", "CanonicalDomains old.test Corp.test. lab.test"];
            let settings = more.iter().chain(&usual).map(|line| Setting::parse(line, None).unwrap());
            let mut target = Target::new(alias, "root".into(), &Vec::from_iter(settings));
            target
                .canonicalize_by(|name| !name.contains("old") && !name.starts_with("db"))
                .map(|_| target.hostname())
        };
        assert_eq!(name("Web", &[]).unwrap(), "web.corp.test");
        assert_eq!(name("web.eu", &[]).unwrap(), "web.eu.corp.test");
        assert_eq!(name("web.", &[]).unwrap(), "web");
        for kept in ["db", "web.eu.example", "10.0.0.1"] {
            assert_eq!(name(kept, &[]).unwrap(), kept);
        }
        assert_eq!(name("web", &["ProxyJump gate"]).unwrap(), "web");
        assert_eq!(name("web", &["ProxyJump gate", "CanonicalizeHostname always"]).unwrap(), "web.corp.test");
        assert!(name("db", &["CanonicalizeFallbackLocal no"]).is_err());
    }
}
