//! `publisher_acl` and `publisher_acl_blacklist`: which local user may run what, and where.

use crate::arguments::{Call, FromValue};
use crate::error::{Error, Result, error};
use crate::pattern::{Flags, Regex, wildcard};
use crate::render::Host;
use crate::rollout::{ControllerHost, Rollout};
use crate::tree::{Config, Matcher};
use crate::value::{Map, Value};

const ACL: &str = "publisher_acl";
const BLACKLIST: &str = "publisher_acl_blacklist";

/// What the user who started this command may do.
pub(crate) struct Permit<'a> {
    config: &'a Config,
    user: String,
    /// `None` for a user whom the list does not limit.
    grants: Option<Vec<Value>>,
    banned_functions: Vec<String>,
}

/// As in Salt, a name, a wildcard or a regular expression for the whole name.
fn names(pattern: &str, name: &str) -> bool {
    let whole = Regex::new(&format!("(?:{pattern})\\Z"), Flags::default());
    wildcard(pattern, name)
        || whole.is_ok_and(|whole| whole.match_start(name).is_ok_and(|found| found.is_some()))
}

impl<'a> Permit<'a> {
    pub fn read(config: &'a Config, controller: &ControllerHost) -> Result<Self> {
        let setting = |key| config.setting::<Option<Map>>(key).map(Option::unwrap_or_default);
        let (acl, blacklist) = (setting(ACL)?, setting(BLACKLIST)?);
        let mut permit = Self { config, user: String::new(), grants: None, banned_functions: Vec::new() };
        if acl.is_empty() && blacklist.is_empty() {
            return Ok(permit);
        }
        let own = controller.grain("username")?.unwrap_or_default().to_string();
        let is_keeper = |user: &str| user == "root" || config.opts().text("user") == Some(user);
        // Anyone can set the variable, so it counts only where sudo has given this process more than they have.
        permit.user = std::env::var("SUDO_USER").ok().filter(|_| is_keeper(&own)).unwrap_or(own);
        let user = permit.user.as_str();
        let is_user = |pattern: &str| names(pattern, user) || pattern.strip_prefix("sudo_") == Some(user);

        let listed = |key| Vec::<String>::from_value(blacklist.get(key).cloned().unwrap_or_default());
        let listed = |key| listed(key).map_err(|cause| config.blame(BLACKLIST, cause));
        if listed("users")?.iter().any(|pattern| is_user(pattern)) {
            return Err(permit.refusal(BLACKLIST, "run anything"));
        }
        let own_entries: Vec<_> = acl.iter().filter(|(pattern, _)| is_user(&pattern.to_string())).collect();
        let is_free = acl.is_empty() || (own_entries.is_empty() && is_keeper(user));
        let grants = (!is_free)
            .then(|| own_entries.iter().flat_map(|(_, grants)| grants.one_or_many()).cloned().collect());
        Ok(Self { grants, banned_functions: listed("modules")?, ..permit })
    }

    /// Before any host is connected to.
    pub fn allow_somewhere(&self, function: &str, call: &Call) -> Result<()> {
        self.targets_for(function, call).map(drop)
    }

    /// `USER@HOST:PORT` would take the keeper's keys to an account or an address that the roster does not name.
    pub fn allow_login_target(&self) -> Result<()> {
        if self.grants.is_some() {
            return Err(self.refusal(ACL, "give a user or an address in a target"));
        }
        Ok(())
    }

    /// Once the hosts are chosen.
    pub fn allow_on_targeted(&self, function: &str, call: &Call, rollout: &Rollout) -> Result<()> {
        let Some(targets) = self.targets_for(function, call)? else { return Ok(()) };
        let matcher = |target: &String| Matcher::parse(target, "compound", self.config);
        let matchers: Vec<_> = targets
            .iter()
            .map(matcher)
            .collect::<Result<_>>()
            .map_err(|cause| self.config.blame(ACL, cause))?;
        match rollout.first_targeted_outside(&matchers) {
            Some(host) => Err(self.refusal(ACL, &format!("run {function} on {host}"))),
            None => Ok(()),
        }
    }

    pub fn allow_runner(&self, runner: &str, call: &Call) -> Result<()> {
        self.refuse_banned(runner)?;
        let module = format!("@{}", runner.split('.').next().unwrap_or_default());
        let is_key =
            |key: &Value| key.as_str().is_some_and(|key| ["@runner", "@runners", &module].contains(&key));
        let allows = |grant: &Value| match grant {
            Value::Map(scoped) => {
                scoped.iter().any(|(key, functions)| is_key(key) && any_allows(functions, runner, call))
            }
            key => is_key(key),
        };
        match &self.grants {
            Some(grants) if !grants.iter().any(allows) => {
                Err(self.refusal(ACL, &format!("call the runner {runner}")))
            }
            _ => Ok(()),
        }
    }

    /// `None` if it may run on every host.
    fn targets_for(&self, function: &str, call: &Call) -> Result<Option<Vec<String>>> {
        self.refuse_banned(function)?;
        let Some(grants) = &self.grants else { return Ok(None) };
        let mut targets = Vec::new();
        for grant in grants {
            let Value::Map(scoped) = grant else {
                if allows(grant, function, call) {
                    return Ok(None);
                }
                continue;
            };
            let allowing = scoped.iter().filter(|(_, functions)| any_allows(functions, function, call));
            targets.extend(
                allowing.map(|(target, _)| target.to_string()).filter(|target| !target.starts_with('@')),
            );
        }
        if targets.is_empty() {
            Err(self.refusal(ACL, &format!("run {function}")))
        } else {
            Ok(Some(targets))
        }
    }

    fn refuse_banned(&self, function: &str) -> Result<()> {
        // Salt's own example bans `cmd`, and means the whole module.
        let module = function.split('.').next().unwrap_or_default();
        match self.banned_functions.iter().any(|pattern| names(pattern, function) || pattern == module) {
            true => Err(self.refusal(BLACKLIST, &format!("run {function}"))),
            false => Ok(()),
        }
    }

    fn refusal(&self, setting: &str, what: &str) -> Error {
        self.config.blame(
            setting,
            error!("the user {} may not {what}", self.user).hint("ask whoever keeps this configuration"),
        )
    }
}

fn any_allows(functions: &Value, function: &str, call: &Call) -> bool {
    functions.one_or_many().iter().any(|grant| allows(grant, function, call))
}

/// A function's name, or that with patterns for its `args` and `kwargs`.
fn allows(grant: &Value, function: &str, call: &Call) -> bool {
    let Value::Map(conditional) = grant else { return names(&grant.to_string(), function) };
    let fits = |pattern: &Value, given: Option<&Value>| {
        pattern.is_none() || given.is_some_and(|given| names(&pattern.to_string(), &given.to_string()))
    };
    conditional.iter().filter(|(pattern, _)| names(&pattern.to_string(), function)).any(|(_, conditions)| {
        let mut by_position = conditions.get("args").into_iter().flat_map(Value::one_or_many).enumerate();
        let mut by_name = conditions.get("kwargs").and_then(Value::as_map).into_iter().flatten();
        by_position.all(|(at, pattern)| fits(pattern, call.positional.get(at)))
            && by_name.all(|(name, pattern)| fits(pattern, call.named.get(name)))
    })
}
