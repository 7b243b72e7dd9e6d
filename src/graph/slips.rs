//! Near misses of the arguments that protect. Salt passes over them, and the state then runs unprotected.

use crate::arguments::Signature;
use crate::contract::GLOBAL_ARGUMENTS;
use crate::value::Value;

/// Those that decide whether any state runs.
const CONDITIONS: &[&str] = &[
    "unless",
    "onlyif",
    "onchanges",
    "onchanges_any",
    "onchanges_in",
    "onfail",
    "onfail_all",
    "onfail_any",
    "onfail_in",
    "prereq",
    "prereq_in",
    "check_cmd",
];

/// Those that hold a state back, or keep something from being lost or shown, where the state takes them.
const PROTECTIONS: &[&str] = &[
    "creates",
    "failhard",
    "runas",
    "test",
    "umask",
    "backup",
    "cwd",
    "dir_mode",
    "exclude",
    "exclude_pat",
    "file_mode",
    "group",
    "if_missing",
    "include_pat",
    "mode",
    "replace",
    "show_changes",
    "source_hash",
    "user",
];

/// Words in their own right, which a template may be given as variables.
const VARIABLES: &[&str] = &["backups", "excludes", "groups", "model", "modes", "tests", "users"];

fn is_near(typed: &str, meant: &str) -> bool {
    let allowed = if meant.len() > 8 { 2 } else { 1 };
    typed.len().abs_diff(meant.len()) <= allowed
        && typed.as_bytes().first().map(u8::to_ascii_lowercase).as_ref() == meant.as_bytes().first()
        && strsim::osa_distance(&typed.to_lowercase(), meant) <= allowed
}

/// A quick first look, which needs no state.
pub(super) fn may_be_slip(typed: &str) -> bool {
    let first = typed.bytes().next().map(|first| first.to_ascii_lowercase());
    let known = || CONDITIONS.iter().chain(PROTECTIONS).filter(move |name| name.bytes().next() == first);
    !["text", "unmask", "use"].contains(&typed)
        && !known().any(|name| *name == typed)
        && known().any(|name| is_near(typed, name))
}

/// Public trees have both: `creates` takes no flag, and 755 is what a directory gets anyway.
pub(super) fn is_harmless(meant: &str, value: &Value) -> bool {
    match meant {
        "creates" => matches!(value, Value::Bool(_)),
        "dir_mode" => value.to_string().trim_start_matches('0') == "755",
        _ => false,
    }
}

/// What `typed` was meant to be. `signature` is missing for a state that takes any argument.
pub(super) fn meant(typed: &str, signature: Option<&Signature>, is_templated: bool) -> Option<&'static str> {
    let takes = |name: &str| signature.is_some_and(|own| own.takes(name) || GLOBAL_ARGUMENTS.contains(&name));
    if takes(typed) || (is_templated && VARIABLES.contains(&typed)) {
        return None;
    }
    let candidates = CONDITIONS.iter().chain(PROTECTIONS.iter().filter(|name| takes(name)));
    candidates
        .filter(|name| is_near(typed, name))
        .min_by_key(|name| strsim::osa_distance(typed, name))
        .copied()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_close_to_a_protection_of_that_state_is_a_slip() {
        for (state, typed, expected) in [
            ("cmd.run", "unles", Some("unless")),
            ("cmd.run", "only_if", Some("onlyif")),
            ("cmd.run", "Unless", Some("unless")),
            ("cmd.run", "onchange", Some("onchanges")),
            ("cmd.run", "on_change", Some("onchanges")),
            ("cmd.run", "run_as", Some("runas")),
            ("file.directory", "exclude_pats", Some("exclude_pat")),
            ("file.managed", "replce", Some("replace")),
            ("file.managed", "mod", Some("mode")),
            ("file.managed", "create", None),
            ("file.managed", "node", None),
            ("file.managed", "use", None),
            ("service.dead", "unmask", None),
            ("service.running", "mod", None),
            ("user.present", "groups", None),
        ] {
            let signature = crate::states::find(state).unwrap().signature;
            assert_eq!(
                meant(typed, Some(signature), false).filter(|_| may_be_slip(typed)),
                expected,
                "{typed}"
            );
        }
        let managed = crate::states::find("file.managed").map(|state| state.signature);
        assert_eq!([false, true].map(|templated| meant("users", managed, templated)), [Some("user"), None]);
        assert_eq!([meant("unles", None, false), meant("mod", None, false)], [Some("unless"), None]);
        assert!(is_harmless("creates", &true.into()) && !is_harmless("creates", &"/srv/done".into()));
        assert!(is_harmless("dir_mode", &"0755".into()) && !is_harmless("dir_mode", &750.into()));
    }
}
