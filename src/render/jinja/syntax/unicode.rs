//! Inside tags Jinja2 takes any letter and any space, such as the no-break one. minijinja takes only ASCII.

use minijinja::machinery::{Token, tokenize};
use minijinja::syntax::SyntaxConfig;

/// Starts a name that is spelt in hexadecimal.
const ENCODED: &str = "hex__";

/// `source` with only ASCII names and spaces inside its tags.
pub(super) fn with_ascii_tags(source: String, syntax: &SyntaxConfig) -> String {
    if source.is_ascii() {
        return source;
    }
    // The tokens of the stand-in lie at the same offsets.
    let mut stand_in = String::with_capacity(source.len());
    for character in source.chars() {
        match character {
            _ if character.is_ascii() => stand_in.push(character),
            _ if character.is_whitespace() => stand_in.extend(std::iter::repeat_n(' ', character.len_utf8())),
            _ if character.is_alphanumeric() => {
                stand_in.extend(std::iter::repeat_n('x', character.len_utf8()))
            }
            _ => stand_in.push(character),
        }
    }
    let (mut out, mut copied, mut in_tag) = (String::new(), 0, false);
    for (token, span) in tokenize(&stand_in, false, syntax.clone()).map_while(Result::ok) {
        let (start, end) = (span.start_offset as usize, span.end_offset as usize);
        let gaps = if in_tag { &stand_in } else { &source };
        let (Some(gap), Some(written)) = (gaps.get(copied..start), source.get(start..end)) else { break };
        out.push_str(gap);
        match token {
            Token::Ident(_) if !written.is_ascii() => out.extend([ENCODED, &hex::encode(written)]),
            _ => out.push_str(written),
        }
        in_tag = !matches!(token, Token::TemplateData(_) | Token::BlockEnd | Token::VariableEnd);
        copied = end;
    }
    out + source.get(copied..).unwrap_or_default()
}

/// The name as its author wrote it, if it was changed.
pub(super) fn decoded(name: &str) -> Option<String> {
    String::from_utf8(hex::decode(name.strip_prefix(ENCODED)?).ok()?).ok().filter(|name| !name.is_ascii())
}
