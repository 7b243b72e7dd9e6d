//! Salt's filters for text, patterns and paths.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use sha1::{Digest, Sha1};

use super::Table;
use crate::error::{OrFail, Result};
use crate::pattern::{self, Flags, Match, Regex};
use crate::render::jinja::args::{Arg, Args};
use crate::render::jinja::object::Object;
use crate::render::jinja::{limits, methods};
use crate::system::files::normalize_path;

pub(super) const FILTERS: Table = &[
    ("check_whitelist_blacklist", |_, it, args| {
        let [allowed, denied] = args.bind(["whitelist", "blacklist"])?;
        Ok((matches_any(it, &denied)? != Some(true) && matches_any(it, &allowed)? != Some(false)).into())
    }),
    ("contains_whitespace", |_, it, args| {
        args.none().and(it.text()).map(|text| text.contains(char::is_whitespace).into())
    }),
    ("path_join", |_, it, args| join_paths(it, args)),
    ("quote", |_, it, args| args.none().and_then(|()| shell_quote(it))),
    ("random_str", |_, it, args| args.none().and(it.int()).and_then(random_text)),
    ("regex_escape", |_, it, args| args.none().and(it.text()).map(|text| pattern::escape(text).into())),
    ("regex_match", |_, it, args| Ok(regex_from(args)?.match_start(it.text()?)?.map(groups).into())),
    ("regex_replace", |_, it, args| {
        let [pattern, replacement, ignore_case, multiline] =
            args.bind(["rgx", "val", "ignorecase", "multiline"])?;
        let (regex, replacement, text) =
            (regex(&pattern, &ignore_case, &multiline)?, replacement.text()?, it.text()?);
        // Counting the matches is worth it only where the result could be too large.
        if limits::text_size((text.len() + 1).saturating_mul(replacement.len())).is_err() {
            limits::text_size(regex.matches(text).count().saturating_mul(replacement.len()))?;
        }
        regex.sub(replacement, text, 0).map(Object::from)
    }),
    ("regex_search", |_, it, args| Ok(regex_from(args)?.search(it.text()?)?.map(groups).into())),
    (
        "to_bytes",
        |_, it, args| if let Object::Bytes(_) = it { Ok(it.clone()) } else { methods::encode(it, args) },
    ),
    ("to_camelcase", |_, it, args| {
        let ([upper], text) = (args.bind(["uppercamel"])?, it.text()?);
        let (kept, rest) =
            if upper.flag(false)? { ("", text) } else { text.split_once('_').unwrap_or((text, "")) };
        Ok((kept.to_owned() + &rest.split('_').map(methods::capitalize).collect::<String>()).into())
    }),
    ("to_snake_case", |_, it, args| args.none().and(it.text()).map(|text| snake_case(text).into())),
    ("uuid", |_, it, args| args.none().and(it.binary()).map(|name| named_uuid(name).into())),
];

/// Compiling costs far more than matching, and templates apply a few patterns many times.
fn regex(pattern: &Arg, ignore_case: &Arg, multiline: &Arg) -> Result<Rc<Regex>> {
    const KEPT: usize = 16;
    type Key = (String, bool, bool);
    thread_local! {
        static RECENT: RefCell<VecDeque<(Key, Rc<Regex>)>> = RefCell::default();
    }
    let key = (pattern.text()?.to_owned(), ignore_case.flag(false)?, multiline.flag(false)?);
    RECENT.with_borrow_mut(|recent| {
        if let Some((_, regex)) = recent.iter().find(|(known, _)| *known == key) {
            return Ok(regex.clone());
        }
        let regex =
            Rc::new(Regex::new(&key.0, Flags::IGNORECASE.when(key.1) | Flags::MULTILINE.when(key.2))?);
        recent.truncate(KEPT - 1);
        recent.push_front((key, regex.clone()));
        Ok(regex)
    })
}

/// The pattern that the arguments of `regex_search`, `regex_match` or the test `match` describe.
pub(in super::super) fn regex_from(args: Args) -> Result<Rc<Regex>> {
    let [pattern, ignore_case, multiline] = args.bind(["rgx", "ignorecase", "multiline"])?;
    regex(&pattern, &ignore_case, &multiline)
}

/// The groups, or the whole match if the pattern has none.
fn groups(found: Match) -> Object {
    let groups: Vec<Object> = found.groups().into_iter().map(Object::from).collect();
    if groups.is_empty() { Object::tuple([found.as_str().into()]) } else { Object::tuple(groups) }
}

/// Each pattern is tried as a wildcard and as a regular expression. `None` if there are no patterns.
fn matches_any(value: &Object, patterns: &Arg) -> Result<Option<bool>> {
    if !patterns.flag(false)? {
        return Ok(None);
    }
    let (text, patterns) = (value.text()?, patterns.get()?);
    for pattern in if patterns.as_str().is_some() { vec![patterns.clone()] } else { patterns.iterate()? } {
        let pattern = pattern.text()?;
        let as_regex =
            || Regex::new(&format!(r"\A{pattern}\Z"), Flags::NONE).map_or(Ok(false), |it| it.is_found(text));
        if pattern::wildcard(pattern, text) || as_regex()? {
            return Ok(Some(true));
        }
    }
    Ok(Some(false))
}

fn join_paths(first: &Object, mut args: Args) -> Result<Object> {
    args.take_named("use_posixpath");
    let mut path = normalize_path(first.text()?);
    for part in args.rest()? {
        path.push_str(if path.ends_with('/') { "" } else { "/" });
        path.push_str(normalize_path(part.text()?).trim_start_matches('/'));
        limits::text_size(path.len())?;
    }
    Ok(normalize_path(&path).into())
}

/// Spelt exactly as Python's `shlex.quote` spells it, since the result lands in managed files.
fn shell_quote(value: &Object) -> Result<Object> {
    let text = if value.is_true()? { value.text()? } else { "" };
    let is_plain =
        !text.is_empty() && text.chars().all(|it| it.is_ascii_alphanumeric() || "_@%+=:,./-".contains(it));
    Ok(if is_plain {
        value.clone()
    } else {
        format!("'{}'", methods::replace(text, "'", r#"'"'"'"#, usize::MAX)?).into()
    })
}

/// People make passwords with this, so it draws on the system's generator.
fn random_text(size: i64) -> Result<Object> {
    let size = usize::try_from(size).unwrap_or(0);
    limits::text_size(size)?;
    let mut bytes = vec![0; size];
    getrandom::fill(&mut bytes).or_fail(|| "cannot get random bytes")?;
    Ok(BASE64_STANDARD.encode(bytes).chars().take(size).collect::<String>().into())
}

fn snake_case(text: &str) -> String {
    let (mut out, mut previous) = (String::new(), None::<char>);
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        let next_is_lower = characters.peek().is_some_and(|next| next.is_lowercase());
        if character.is_uppercase()
            && previous.is_some_and(|previous| previous.is_lowercase() || next_is_lower)
        {
            out.push('_');
        }
        out.extend(character.to_lowercase());
        previous = Some(character);
    }
    out
}

/// A version 5 UUID in the namespace that Salt uses.
fn named_uuid(name: &[u8]) -> String {
    const NAMESPACE: u128 = 0x9163_3ebf_1c86_5e33_935a_2806_1f4b_480e;
    let digest = Sha1::new().chain_update(NAMESPACE.to_be_bytes()).chain_update(name).finalize();
    uuid::Builder::from_sha1_bytes(std::array::from_fn(|at| digest[at])).into_uuid().to_string()
}
