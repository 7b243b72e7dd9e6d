//! What is secret in this process, and how to hide it.
//!
//! A secret is known by its text, since it passes through YAML, Python and the host, where no mark would survive.
//! Whatever Jinja makes of one is learnt as a secret in turn. A short one could be anything else too, so it is hidden
//! only where it is known to have gone: in its line, and in the result of its state.

mod changes;
mod diff;
mod flow;
mod forms;
mod keys;
mod source;
pub(crate) mod stand_in;
mod store;
mod stream;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{LazyLock, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;
pub(crate) use changes::Scope;
pub(crate) use flow::{Inputs, learn_lines};
pub(crate) use keys::{is_secret_key, stand_under};
#[cfg(fuzzing)]
pub(crate) use source::learn_written;
pub(crate) use source::{mask_error, rendered_lines, source_line};
pub(crate) use store::Kept;
use store::Store;
pub(crate) use stream::Stream;

use crate::value::{Map, Value, str_repr};

pub(crate) const MASK: &str = "********";

static STORE: LazyLock<RwLock<Store>> = LazyLock::new(RwLock::default);
/// Most renders never meet a secret, and should not take the lock to find that out.
static HAS_ANY: AtomicBool = AtomicBool::new(false);
static IS_SHOWN: AtomicBool = AtomicBool::new(false);

fn store() -> RwLockReadGuard<'static, Store> {
    STORE.read().unwrap_or_else(PoisonError::into_inner)
}

fn store_mut() -> RwLockWriteGuard<'static, Store> {
    HAS_ANY.store(true, Ordering::Relaxed);
    STORE.write().unwrap_or_else(PoisonError::into_inner)
}

/// `--show-secrets`. Secrets are still learnt, since a plan must know them.
pub(crate) fn show(is_shown: bool) {
    IS_SHOWN.store(is_shown, Ordering::Relaxed);
}

pub(crate) fn is_shown() -> bool {
    IS_SHOWN.load(Ordering::Relaxed)
}

pub(crate) fn has_any() -> bool {
    HAS_ANY.load(Ordering::Relaxed)
}

/// Between two rounds, which read everything afresh.
pub(crate) fn forget() {
    *store_mut() = Store::default();
    HAS_ANY.store(false, Ordering::Relaxed);
}

/// A scalar as a template would print it. A flag or nothing gives too little away to be a secret.
fn text_of(value: &Value) -> Option<Cow<'_, str>> {
    match value {
        Value::Str(text) => Some(text.into()),
        Value::Bytes(bytes) => Some(String::from_utf8_lossy(bytes)),
        Value::Int(_) | Value::Float(_) => Some(value.to_string().into()),
        _ => None,
    }
}

/// Calls `visit` with each scalar, the key that it stands under, and whether that or an outer key is a secret's.
fn each_scalar(value: &Value, key: &str, is_secret: bool, visit: &mut dyn FnMut(&str, &str, bool)) {
    match value {
        Value::List(items) => items.iter().for_each(|item| each_scalar(item, key, is_secret, visit)),
        Value::Map(entries) => each_entry(entries, is_secret, visit),
        scalar => text_of(scalar).into_iter().for_each(|text| visit(&text, key, is_secret)),
    }
}

fn each_entry(entries: &Map, is_secret: bool, visit: &mut dyn FnMut(&str, &str, bool)) {
    for (key, value) in entries {
        let key = key.as_str().unwrap_or_default();
        each_scalar(value, key, is_secret || is_secret_key(key), visit);
    }
}

/// Takes all that `value` holds for secret, but for its keys.
pub(crate) fn learn(value: &Value) {
    each_scalar(value, "", true, &mut |text, _, _| learn_text(text));
}

pub(crate) fn learn_text(secret: &str) {
    let secret = secret.trim();
    if secret.is_empty() || store().knows(secret) {
        return;
    }
    let mut store = store_mut();
    secret.lines().filter(|line| !forms::is_armour(line)).for_each(|line| store.add(line));
    // As errors and comments quote it, and as programs on the host tend to.
    let unquoted = |quoted: String| quoted[1..quoted.len() - 1].to_owned();
    if !store::is_short(secret) && !secret.contains('\n') {
        store.add(&unquoted(str_repr(secret)));
        store.add(&unquoted(serde_json::Value::from(secret).to_string()));
        store.add(&BASE64_STANDARD_NO_PAD.encode(secret));
    }
}

/// Learns what stands under a secret's key, and private keys under any.
pub(crate) fn learn_from(data: &Map) {
    each_entry(data, false, &mut |text, _, is_secret| match is_secret {
        true if !forms::is_plain_value(text) => learn_text(text),
        _ => forms::private_keys(text).into_iter().for_each(|key| learn_text(&text[key])),
    });
    if has_any() && store().has_short() {
        each_entry(data, false, &mut |text, key, is_secret| {
            if !is_secret
                && is_short_secret(text)
                && !is_plain_under(key, text)
                && !store().is_from_source(text)
            {
                store_mut().add_plain(key, text);
            }
        });
    }
}

/// As [`learn`], for what was decrypted or fetched. That is secret under any key.
pub(crate) fn learn_decrypted(value: &Value) {
    learn(value);
    each_scalar(value, "", true, &mut |text, _, _| {
        if store::is_short(text.trim()) {
            store_mut().note_source(text.trim());
        }
    });
}

/// Whether a whole value is the same as a secret that is too short to be looked for in any text.
pub(crate) fn is_short_secret(text: &str) -> bool {
    store::is_short(text.trim()) && store().is_short_secret(text.trim())
}

/// Whether pillar has this value under this key too, where it is no secret.
pub(crate) fn is_plain_under(key: &str, text: &str) -> bool {
    store().is_plain_under(key, text.trim())
}

pub(crate) fn occur_in(text: &str) -> bool {
    has_any() && !store().find(text).is_empty()
}

pub(crate) fn occur_in_value(value: &Value) -> bool {
    let mut found = false;
    each_scalar(value, "", false, &mut |text, _, _| found = found || occur_in(text));
    found
}

/// What a plan must know, so as to hide the same: the secrets among these texts.
pub(crate) fn keep<'t>(texts: impl Iterator<Item = &'t str>) -> Kept {
    store().keep(texts)
}

pub(crate) fn restore(kept: &Kept) {
    store_mut().restore(kept);
}

/// Hides all that is secret wherever it stands.
pub(crate) fn mask(text: &str) -> Cow<'_, str> {
    mask_with(text, &[])
}

/// Hides these short secrets too, as whole words.
fn mask_with<'t>(text: &'t str, shorts: &[String]) -> Cow<'t, str> {
    if is_shown() {
        return text.into();
    }
    let mut spans = forms::in_any_text(text);
    spans.extend(if has_any() { store().find(text) } else { Vec::new() });
    spans.extend(shorts.iter().flat_map(|short| store::as_word(text, short)));
    cover(text, spans)
}

fn cover(text: &str, mut spans: Vec<Range<usize>>) -> Cow<'_, str> {
    if spans.is_empty() {
        return text.into();
    }
    spans.sort_by_key(|span| span.start);
    let (mut masked, mut copied) = (String::new(), None);
    for span in spans {
        if copied.is_none_or(|copied| span.start > copied) {
            masked += &text[copied.unwrap_or(0)..span.start];
            masked += MASK;
        }
        copied = copied.max(Some(span.end));
    }
    (masked + &text[copied.unwrap_or(0)..]).into()
}

pub(crate) fn mask_text(text: &mut String) {
    Scope::default().text(text);
}

pub(crate) fn mask_value(value: &mut Value) {
    Scope::default().value(value);
}
