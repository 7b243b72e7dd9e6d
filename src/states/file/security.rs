//! The owner and access list that a tree asks for on Windows.

use crate::arguments::{Arguments, Call, FromValue, arguments};
use crate::creation::Creation;
use crate::error::{Result, error};
use crate::system::files::Location;
use crate::system::files::descriptor::{
    Ace, Descriptor, Effect, FOR_DIRECTORIES, FOR_FILES, FULL_CONTROL, INHERITED, ONLY_FOR_CHILDREN,
    READ_AND_EXECUTE, Sid,
};
use crate::system::machine::require_windows;
use crate::system::{Reader, Writer};
use crate::value::{Map, Value, map};

/// The names that a tree has for the rights on one kind of object, and for how far they reach.
pub(crate) struct Vocabulary {
    pub rights: &'static [(&'static str, u32)],
    /// The first is the default.
    pub scopes: &'static [(&'static str, u8)],
}

static FILES: Vocabulary = Vocabulary { rights: &RIGHTS, scopes: &SCOPES };

const RIGHTS: [(&str, u32); 22] = [
    ("full_control", FULL_CONTROL),
    ("modify", 0x13_01bf),
    ("read_execute", READ_AND_EXECUTE),
    ("read", 0x12_0089),
    ("write", 0x10_0116),
    ("list_folder", 0x1),
    ("read_data", 0x1),
    ("create_files", 0x2),
    ("write_data", 0x2),
    ("create_folders", 0x4),
    ("append_data", 0x4),
    ("read_ea", 0x8),
    ("write_ea", 0x10),
    ("traverse_folder", 0x20),
    ("execute_file", 0x20),
    ("delete_subfolders_files", 0x40),
    ("read_attributes", 0x80),
    ("write_attributes", 0x100),
    ("delete", 0x1_0000),
    ("read_permissions", 0x2_0000),
    ("change_permissions", 0x4_0000),
    ("take_ownership", 0x8_0000),
];

const SCOPES: [(&str, u8); 7] = [
    ("this_folder_subfolders_files", FOR_FILES | FOR_DIRECTORIES),
    ("this_folder_only", 0),
    ("this_folder_files", FOR_FILES),
    ("this_folder_subfolders", FOR_DIRECTORIES),
    ("files_only", ONLY_FOR_CHILDREN | FOR_FILES),
    ("subfolders_only", ONLY_FOR_CHILDREN | FOR_DIRECTORIES),
    ("subfolders_files", ONLY_FOR_CHILDREN | FOR_FILES | FOR_DIRECTORIES),
];

fn look_up<T: Copy>(table: &[(&str, T)], noun: &str, name: &str) -> Result<T> {
    let names = || table.iter().map(|(known, _)| *known);
    let found = table.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, value)| *value);
    found.ok_or_else(|| {
        error!("there is no {noun} '{name}'")
            .suggest(name, names())
            .hint(format!("use one of {}", names().collect::<Vec<_>>().join(", ")))
    })
}

arguments! {
    /// What `win_perms` has for one account.
    struct Allowance {
        perms: Value,
        applies_to: Option<String>,
    }
}

arguments! {
    /// The `win_*` arguments of a state.
    pub(crate) struct WindowsAccess {
        /// On Windows, the owner.
        win_owner: Option<String>,
        /// On Windows, the `perms` to grant each account and, for a directory or a key, what that `applies_to`.
        win_perms: Option<Map>,
        /// The same, to deny.
        win_deny_perms: Option<Map>,
        /// On Windows, whether to take entries from the directory or key above too; by default that stays as it is.
        win_inheritance: Option<bool>,
    }
}

impl WindowsAccess {
    pub fn asked(&self, reset: bool) -> Asked<'_> {
        Asked {
            owner: self.win_owner.as_deref().filter(|name| !name.is_empty()),
            grants: self.win_perms.as_ref(),
            denials: self.win_deny_perms.as_ref(),
            inheritance: self.win_inheritance,
            reset,
            vocabulary: None,
        }
    }
}

/// The `win_*` arguments, as they were written.
#[derive(Default)]
pub(crate) struct Asked<'a> {
    pub owner: Option<&'a str>,
    pub grants: Option<&'a Map>,
    pub denials: Option<&'a Map>,
    pub inheritance: Option<bool>,
    pub reset: bool,
    /// By default that of files.
    pub vocabulary: Option<&'static Vocabulary>,
}

/// Without its identifier if only an earlier state of a dry run would make it.
#[derive(Clone, Debug)]
struct Trustee {
    name: String,
    sid: Option<Sid>,
}

#[derive(Clone, Debug)]
struct Rule {
    effect: Effect,
    trustee: Trustee,
    rights: u32,
    scope: u8,
    reported: Map,
}

/// What is left out is left as it is.
#[derive(Clone, Debug, Default)]
pub(crate) struct Security {
    owner: Option<Trustee>,
    rules: Vec<Rule>,
    inheritance: Option<bool>,
    /// Remove every entry of its own that no rule asks for.
    reset: bool,
    rights: &'static [(&'static str, u32)],
}

impl Security {
    pub fn new(host: &Reader, asked: &Asked) -> Result<Self> {
        let given = [
            ("`win_owner`", asked.owner.is_some_and(|name| !name.is_empty())),
            ("`win_perms`", asked.grants.is_some_and(|rules| !rules.is_empty())),
            ("`win_deny_perms`", asked.denials.is_some_and(|rules| !rules.is_empty())),
            ("`win_inheritance`", asked.inheritance.is_some()),
            ("`win_perms_reset`", asked.reset),
        ];
        given.iter().filter(|(_, is_given)| *is_given).try_for_each(|(name, _)| require_windows(name))?;
        Self::resolve(asked, &|name| {
            let may_appear =
                [Creation::User, Creation::Group].iter().any(|kind| host.may_appear(&kind(name.into())));
            match host.sid_of(name) {
                None if !may_appear => {
                    Err(error!("there is no user or group '{name}'").hint("make it first"))
                }
                sid => Ok(sid),
            }
        })
    }

    fn resolve(asked: &Asked, identify: &dyn Fn(&str) -> Result<Option<Sid>>) -> Result<Self> {
        let trustee = |name: &str| identify(name).map(|sid| Trustee { name: name.to_owned(), sid });
        let (mut rules, known) = (Vec::<Rule>::new(), asked.vocabulary.unwrap_or(&FILES));
        for (effect, entries) in [(Effect::Deny, asked.denials), (Effect::Grant, asked.grants)] {
            for (name, value) in entries.into_iter().flatten() {
                let written = value.as_map().cloned().unwrap_or_else(|| map! { "perms" => value });
                let Allowance { perms, applies_to } = Allowance::bind(Call::named(written))?;
                let names = Vec::<String>::from_value(perms.clone())?;
                let rights = names.iter().try_fold(0, |sum, name| {
                    look_up(known.rights, "permission", name).map(|bits| sum | bits)
                })?;
                let scope = look_up(
                    known.scopes,
                    "`applies_to`",
                    applies_to.as_deref().unwrap_or(known.scopes[0].0),
                )?;
                let trustee = trustee(&name.to_string())?;
                let is_repeated = |rule: &Rule| {
                    rule.effect == effect && rule.trustee.sid.is_some() && rule.trustee.sid == trustee.sid
                };
                if rights == 0 || rules.iter().any(is_repeated) {
                    return Err(error!("'{name}' has no `perms`, or is listed twice")
                        .hint("list it once, with `perms`"));
                }
                let mut reported = map! { "permissions" => perms };
                reported.extend(applies_to.map(|scope| ("applies_to".into(), scope.into())));
                rules.push(Rule { effect, trustee, rights, scope, reported });
            }
        }
        let owner = asked.owner.filter(|name| !name.is_empty()).map(trustee).transpose()?;
        Ok(Self { owner, rules, inheritance: asked.inheritance, reset: asked.reset, rights: known.rights })
    }

    pub fn is_empty(&self) -> bool {
        self.owner.is_none() && self.rules.is_empty() && self.inheritance.is_none() && !self.reset
    }

    pub fn only_owner(&self) -> Self {
        Self { owner: self.owner.clone(), ..Self::default() }
    }

    /// The parts of `now` that must be set and what they become, with the changes to report.
    pub fn amend(
        &self,
        now: &Descriptor,
        is_directory: bool,
        name_of: &dyn Fn(&Sid) -> String,
    ) -> (Descriptor, Map) {
        let protected = self.inheritance.map_or(now.protected, |inherits| !inherits);
        let (mut new, mut changes) = (Descriptor { protected, ..Descriptor::default() }, Map::new());
        if protected != now.protected {
            changes.set("inheritance", !protected);
        }
        // What was inherited becomes its own when inheritance ends.
        let kept = now.list.iter().flatten().filter(|ace| protected || !ace.is_inherited());
        let mut list: Vec<_> = kept.cloned().collect();
        list.iter_mut().for_each(|ace| ace.flags &= !INHERITED);
        let mut report = |heading: &str, name: &str, what: Map| {
            if let Value::Map(entries) = changes.entry(heading.into()).or_insert(Map::new().into()) {
                entries.set(name, what);
            }
        };
        let subject = |rule: &Rule| rule.trustee.sid.clone().map(|sid| (rule.effect, sid));
        let is_ruled = |ace: &Ace| {
            ace.subject().is_some() && self.rules.iter().any(|rule| subject(rule) == ace.subject())
        };
        for ace in list.extract_if(.., |ace| self.reset && !is_ruled(ace)) {
            let name = ace.subject().map_or("(conditional)".into(), |(_, sid)| name_of(&sid));
            let right = self.rights.iter().find(|(_, bits)| *bits == ace.rights);
            let rights = right.map_or(format!("{:#x}", ace.rights), |(name, _)| (*name).into());
            report("remove_perms", &name, map! { if ace.rank() == 0 { "deny" } else { "grant" } => rights });
        }
        for rule in &self.rules {
            let scope = if is_directory { rule.scope } else { 0 };
            let wanted = rule.trustee.sid.as_ref().map(|sid| Ace::new(rule.effect, sid, rule.rights, scope));
            let is_about = |ace: &Ace| wanted.is_some() && ace.subject() == subject(rule);
            if wanted.is_none() || !list.iter().filter(|ace| is_about(ace)).eq(&wanted) {
                list.retain(|ace| !is_about(ace));
                list.extend(wanted);
                let heading = if rule.effect == Effect::Grant { "grant_perms" } else { "deny_perms" };
                report(heading, &rule.trustee.name, rule.reported.clone());
            }
        }
        list.sort_by_key(Ace::rank);
        new.list = (!changes.is_empty()).then_some(list);
        if let Some(owner) = self.owner.as_ref().filter(|owner| owner.sid.is_none() || owner.sid != now.owner)
        {
            new.owner = owner.sid.clone();
            changes.set("owner", &owner.name);
        }
        (new, changes)
    }

    fn compare(&self, host: &Reader, at: &Location) -> Result<(Descriptor, Map)> {
        if self.is_empty() {
            return Ok(Default::default());
        }
        Ok(self.amend(&host.descriptor(at)?, host.is_directory(at), &|sid| host.sid_name(sid)))
    }

    pub fn differences(&self, host: &Reader, at: &Location) -> Result<Map> {
        self.compare(host, at).map(|(_, changes)| changes)
    }

    /// What a dry run can say of something that does not exist yet.
    pub fn differences_of_new(&self) -> Map {
        self.amend(&Descriptor::default(), false, &Sid::to_string).1
    }

    /// Returns the changes. Some file systems accept a list and keep another, so it is read back.
    pub fn enforce(&self, host: &Writer, at: &Location) -> Result<Map> {
        let (wanted, changes) = self.compare(host, at)?;
        if !changes.is_empty() {
            host.set_descriptor(at, &wanted)?;
            if let Some((attribute, _)) = self.differences(host, at)?.first() {
                return Err(error!("{at} did not keep its new `{attribute}`")
                    .hint("see whether its file system has access lists, as NTFS does"));
            }
        }
        Ok(changes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const USERS: &str = "S-1-5-32-545";

    fn ace(effect: Effect, account: &str, rights: u32, flags: u8) -> Ace {
        Ace::new(effect, &Sid::parse(account).unwrap(), rights, flags)
    }

    /// The new list and the headings of the changes, after checking that a second run would change nothing.
    fn amended(asked: &Asked, list: Vec<Ace>, is_directory: bool) -> (Vec<Ace>, Vec<String>) {
        let security = Security::resolve(asked, &|name| Ok(Sid::parse(name))).unwrap();
        let now = Descriptor { list: Some(list), ..Descriptor::default() };
        let (new, changes) = security.amend(&now, is_directory, &Sid::to_string);
        assert_eq!(security.amend(&new, is_directory, &Sid::to_string).1, Map::new());
        (new.list.unwrap(), changes.keys().map(ToString::to_string).collect())
    }

    #[test]
    fn a_rule_replaces_its_accounts_entry_and_denials_go_first() {
        let grants = map! { USERS => map! { "perms" => "read", "applies_to" => "files_only" } };
        let denials = map! { "S-1-1-0" => map! { "perms" => vec!["delete", "write_data"] } };
        let asked = Asked { grants: Some(&grants), denials: Some(&denials), ..Asked::default() };
        let other = ace(Effect::Grant, "S-1-5-18", FULL_CONTROL, 0);
        let old = vec![
            ace(Effect::Grant, USERS, FULL_CONTROL, 3),
            other.clone(),
            ace(Effect::Grant, USERS, 1, INHERITED),
        ];
        let (list, headings) = amended(&asked, old, true);
        assert_eq!(
            list,
            [ace(Effect::Deny, "S-1-1-0", 0x1_0002, 3), other, ace(Effect::Grant, USERS, 0x12_0089, 9)]
        );
        assert_eq!(headings, ["deny_perms", "grant_perms"]);
    }

    #[test]
    fn ending_inheritance_keeps_the_entries_unless_they_are_reset() {
        let grants = map! { "S-1-5-18" => "full_control" };
        let mut asked =
            Asked { owner: Some(USERS), grants: Some(&grants), inheritance: Some(false), ..Asked::default() };
        let (old, system) =
            (vec![ace(Effect::Grant, USERS, 1, INHERITED)], ace(Effect::Grant, "S-1-5-18", FULL_CONTROL, 0));
        assert_eq!(amended(&asked, old.clone(), false).0, [ace(Effect::Grant, USERS, 1, 0), system.clone()]);
        asked.reset = true;
        let (list, headings) = amended(&asked, old, false);
        assert_eq!(list, [system]);
        assert_eq!(headings, ["inheritance", "remove_perms", "grant_perms", "owner"]);
    }

    #[test]
    fn a_misspelt_permission_is_refused() {
        let grants = map! { USERS => map! { "perms" => "full_controll" } };
        let refusal = Security::resolve(&Asked { grants: Some(&grants), ..Asked::default() }, &|_| Ok(None));
        assert!(refusal.unwrap_err().to_string().contains("did you mean 'full_control'?"));
    }
}
