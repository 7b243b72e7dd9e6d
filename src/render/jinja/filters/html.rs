//! Jinja's filters for HTML and URLs.

use std::sync::LazyLock;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};

use super::Table;
use crate::error::{Result, error};
use crate::pattern::{Flags, Regex};
use crate::render::jinja::args::Args;
use crate::render::jinja::eval::Machine;
use crate::render::jinja::object::{Object, escape_html};
use crate::render::jinja::{limits, methods};

pub(super) const FILTERS: Table = &[
    ("e", escape),
    ("escape", escape),
    ("forceescape", |machine, it, args| escape(machine, &it.to_text()?.as_ref().into(), args)),
    ("safe", |_, it, args| args.none().and(it.to_text()).map(Object::markup)),
    ("striptags", |_, it, args| args.none().and(it.to_text()).map(|text| strip_tags(&text).into())),
    ("urlencode", |_, it, args| args.none().and_then(|()| url_encode(it))),
    ("urlize", |machine, it, args| make_links(it, args).map(|text| as_html(machine, text))),
    ("xmlattr", |machine, it, args| attributes(it, args).map(|text| as_html(machine, text))),
];

fn escape(_: &Machine, value: &Object, args: Args) -> Result<Object> {
    args.none().and(escape_html(value)).map(Object::markup)
}

fn as_html(machine: &Machine, text: String) -> Object {
    if machine.autoescape.get() { Object::markup(text) } else { text.into() }
}

fn without_spans(mut text: &str, open: &str, close: &str) -> String {
    let mut out = String::new();
    while let Some((before, inside)) = text.split_once(open)
        && let Some((_, after)) = inside.split_once(close)
    {
        out.push_str(before);
        text = after;
    }
    out + text
}

pub(in super::super) fn strip_tags(text: &str) -> String {
    let bare = without_spans(&without_spans(text, "<!--", "-->"), "<", ">");
    unescape_html(&bare.split_whitespace().collect::<Vec<_>>().join(" "))
}

/// Decodes numbered entities and the common named ones.
pub(in super::super) fn unescape_html(text: &str) -> String {
    const NAMES: &str = "amp lt gt quot apos nbsp copy reg laquo raquo ndash mdash hellip euro";
    const CHARACTERS: &str = "&<>\"'\u{a0}©®«»–—…€";
    let decode = |name: &str| match name.strip_prefix('#') {
        Some(number) => {
            let code =
                number.strip_prefix(['x', 'X']).map_or(number.parse(), |hex| u32::from_str_radix(hex, 16));
            char::from_u32(code.ok()?)
        }
        None => CHARACTERS.chars().nth(NAMES.split(' ').position(|known| known == name)?),
    };
    let mut parts = text.split('&');
    let mut out = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let decoded = part.split_once(';').and_then(|(name, after)| Some((decode(name)?, after)));
        let (character, after) = decoded.unwrap_or(('&', part));
        out.push(character);
        out.push_str(after);
    }
    out
}

fn url_encode(value: &Object) -> Result<Object> {
    const IN_QUERY: &AsciiSet = &NON_ALPHANUMERIC.remove(b'_').remove(b'.').remove(b'-').remove(b'~');
    const IN_PATH: &AsciiSet = &IN_QUERY.remove(b'/');
    let quote = |value: &Object, reserved| -> Result<String> {
        Ok(match value {
            Object::Bytes(bytes) => percent_encode(bytes, reserved).to_string(),
            _ => percent_encode(value.to_text()?.as_bytes(), reserved).to_string(),
        })
    };
    if matches!(value, Object::Bytes(_)) || !super::is_collection(value)? {
        return quote(value, IN_PATH).map(Object::from);
    }
    let mut query = String::new();
    for pair in if let Object::Dict(_) = value { methods::pairs_of(value)? } else { value.iterate()? } {
        let (key, value) = pair.pair()?;
        query.extend([
            if query.is_empty() { "" } else { "&" },
            &quote(&key, IN_QUERY)?,
            "=",
            &quote(&value, IN_QUERY)?,
        ]);
        limits::text_size(query.len())?;
    }
    Ok(query.replace("%20", "+").into())
}

fn attributes(value: &Object, args: Args) -> Result<String> {
    let [leading_space] = args.bind(["autospace"])?;
    let mut out = String::new();
    for (name, value) in value.mapping()?.pairs() {
        if matches!(value, Object::None | Object::Undefined(_)) {
            continue;
        }
        if name
            .text()?
            .contains(|character: char| character.is_ascii_whitespace() || "/>=".contains(character))
        {
            return Err(error!("{} cannot be the name of an attribute", name.repr()?));
        }
        let space = if out.is_empty() && !leading_space.flag(true)? { "" } else { " " };
        out += &format!("{space}{}=\"{}\"", escape_html(&name)?, escape_html(&value)?);
        limits::text_size(out.len())?;
    }
    Ok(out)
}

fn make_links(value: &Object, args: Args) -> Result<String> {
    const HOSTS: [&str; 3] = [
        r"(https?://|www\.)([\w%-]+\.)*([a-z]{2,63}|xn--[\w%]{2,59})",
        r"([\w%-]{2,63}\.)+(com|net|int|edu|gov|org|info|mil)",
        r"https?://(\d{1,3}(\.\d{1,3}){3}|\[[\da-f:]+\])",
    ];
    static PATTERNS: LazyLock<Result<(Regex, Regex)>> = LazyLock::new(|| {
        let web =
            Regex::new(&format!(r"^({})(:\d{{1,5}})?([/?#]\S*)?$", HOSTS.join("|")), Flags::IGNORECASE)?;
        let mail = Regex::new(r"^(mailto:)?(?!www\.)[^\s:@][^\s:]*@\w[\w.-]*\.\w+$", Flags::NONE)?;
        Ok((web, mail))
    });
    let [longest, no_follow, target, relation, schemes] =
        args.bind(["trim_url_limit", "nofollow", "target", "rel", "extra_schemes"])?;
    let (web, mail) = PATTERNS.as_ref().map_err(Clone::clone)?;
    let mut relations: std::collections::BTreeSet<_> = relation.text_or("")?.split_whitespace().collect();
    relations.extend(["noopener"].into_iter().chain(no_follow.flag(false)?.then_some("nofollow")));
    let mut extras = format!(" rel=\"{}\"", escape_html(&Vec::from_iter(relations).join(" ").into())?);
    if let Some(target) = target.given() {
        extras += &format!(" target=\"{}\"", escape_html(target)?);
    }
    let schemes = schemes.given().map(Object::iterate).transpose()?.unwrap_or_default();
    let longest = longest.size_or(usize::MAX)?;
    let mut out = String::new();
    for piece in escape_html(value)?.split_inclusive(char::is_whitespace) {
        let (before, word, after) = without_punctuation(piece);
        let has_scheme = |scheme: &str| word.len() > scheme.len() && word.starts_with(scheme);
        let link = if web.is_found(word)? {
            let scheme = if has_scheme("http://") || has_scheme("https://") { "" } else { "https://" };
            let shown = word
                .char_indices()
                .nth(longest)
                .map_or(word.to_owned(), |(at, _)| format!("{}...", &word[..at]));
            format!("<a href=\"{scheme}{word}\"{extras}>{shown}</a>")
        } else if mail.is_found(word)? {
            format!("<a href=\"mailto:{0}\">{0}</a>", word.trim_start_matches("mailto:"))
        } else if schemes.iter().filter_map(Object::as_str).any(has_scheme) {
            format!("<a href=\"{word}\"{extras}>{word}</a>")
        } else {
            word.to_owned()
        };
        out.extend([before, &link, after]);
        limits::text_size(out.len())?;
    }
    Ok(out)
}

/// Splits off what surrounds a link in a sentence. Brackets that the link itself opens stay with it.
fn without_punctuation(piece: &str) -> (&str, &str, &str) {
    let mut rest = piece;
    while let Some(shorter) = ["(", "&lt;"].iter().find_map(|mark| rest.strip_prefix(mark)) {
        rest = shorter;
    }
    let mut word = rest.trim_end();
    while let Some(shorter) = [")", ".", ",", "&gt;"].iter().find_map(|mark| word.strip_suffix(mark)) {
        word = shorter;
    }
    let unclosed = word.matches('(').count().saturating_sub(word.matches(')').count());
    let closing = rest[word.len()..].match_indices(')').take(unclosed).last().map_or(0, |(at, _)| at + 1);
    let (word, after) = rest.split_at(word.len() + closing);
    (&piece[..piece.len() - rest.len()], word, after)
}
