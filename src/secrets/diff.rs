//! A unified diff with its secrets hidden line by line, the old ones too.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use super::{MASK, Scope, cover, forms, is_short_secret, mask_with};

struct Line<'t> {
    /// `+`, `-`, a space, or nothing for a heading.
    sign: &'t str,
    text: &'t str,
    masked: Cow<'t, str>,
    /// Lines that are changed together have the same.
    block: usize,
}

impl Line<'_> {
    fn is_secret(&self) -> bool {
        self.masked != self.text
    }

    fn key(&self) -> Option<&str> {
        forms::key_of(self.text).map(|(key, _)| &self.text[key])
    }
}

pub(super) fn is_diff(text: &str) -> bool {
    text.starts_with("@@ ") || text.contains("\n@@ ")
}

/// A line of a key's body. A hunk may well begin after the line that says what it is.
fn is_base64(text: &str) -> bool {
    let is_digit = |byte: u8| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte);
    text.len() >= 60
        && text.bytes().all(is_digit)
        && text.bytes().any(|byte| byte.is_ascii_uppercase())
        && text.bytes().any(|byte| byte.is_ascii_lowercase())
}

fn is_token(text: &str) -> bool {
    let text = text.trim();
    let is_setting =
        forms::key_of(text).is_some_and(|(_, value)| !text[value..].trim_matches('=').is_empty());
    !is_setting && !text.contains(char::is_whitespace) && !text.starts_with(['[', '#', '<', '/'])
}

/// A setting's value that is too small to be a secret where its new one is none.
pub(super) fn is_trifle(word: &str) -> bool {
    const LEVELS: &[&str] = &["debug", "info", "notice", "warn", "warning", "error", "auto"];
    let number = word.trim_end_matches(|unit: char| "kKmMgGsh".contains(unit));
    forms::is_plain_word(word)
        || LEVELS.contains(&word)
        || (number.len() <= 5 && number.parse::<u32>().is_ok())
}

impl Scope {
    fn read<'t>(&self, diff: &'t str) -> Vec<Line<'t>> {
        let (mut lines, mut block, mut has_begun) = (Vec::new(), 0, false);
        // For the old side and the new: whether a PEM block is open, and whether that is a private key's.
        let mut open = [None::<bool>; 2];
        for whole in diff.split('\n') {
            has_begun |= whole.starts_with("@@ ");
            let (sign, text) = whole.split_at(usize::from(has_begun && whole.starts_with(['+', '-', ' '])));
            let sides = match sign {
                "-" => &mut open[..1],
                "+" => &mut open[1..],
                _ => &mut open[..],
            };
            block += usize::from(!matches!(sign, "+" | "-") && !text.starts_with('\\'));
            let is_in_key = sides.contains(&Some(true)) || (sides.contains(&None) && is_base64(text.trim()));
            let masked = match sign {
                "" => mask_with(text, &[]),
                _ if forms::is_armour(text) => text.into(),
                _ if is_in_key || (self.holds_secret && is_short_secret(text)) => MASK.into(),
                _ => match mask_with(text, &self.shorts) {
                    Cow::Borrowed(text) => cover(text, forms::assigned(text)),
                    Cow::Owned(text) => cover(&text, forms::assigned(&text)).into_owned().into(),
                },
            };
            if text.contains("-----END ") || text.starts_with("Private-MAC: ") {
                // The last line of a key's body is short, and may be the only one in the hunk.
                if let Some(last @ Line { sign: "+" | "-" | " ", .. }) =
                    lines.last_mut().filter(|_| text.contains("PRIVATE KEY"))
                    && !forms::is_armour(last.text)
                {
                    last.masked = MASK.into();
                }
                sides.fill(None);
            } else if text.contains("-----BEGIN ") || text.starts_with("Private-Lines: ") {
                sides.fill(Some(text.contains("PRIVATE KEY") || text.starts_with("Private-")));
            } else if text.starts_with("@@ ") && sign.is_empty() {
                sides.iter_mut().for_each(|side| *side = side.filter(|is_private| *is_private));
            }
            lines.push(Line { sign, text, masked, block });
        }
        lines
    }

    pub(super) fn diff(&self, diff: &str) -> String {
        let lines = self.read(diff);
        let new = New::of(&lines, self.gives_content);
        let shown = lines.iter().map(|line| {
            let is_unknown = match line.sign {
                // A private file that is one word on a line of its own may well be a token.
                "+" => self.is_new_file && self.is_private && is_token(line.text),
                "-" => new.may_replace_secret(line) || (self.is_private && !new.vouches_for(line)),
                // An edit that adds a secret leaves the one before it in the file.
                " " if !self.gives_content => {
                    (self.is_private && !line.is_secret()) || new.may_replace_secret(line)
                }
                _ => false,
            };
            let is_bare = !line.text.contains(char::is_alphanumeric) && line.text.trim().len() < 4;
            let is_same = line.sign == "-" && new.plain.contains(line.text.trim());
            match is_unknown && !is_bare && !is_same && !forms::is_armour(line.text) {
                true => format!("{}{}{MASK}", line.sign, new.known_start(line)),
                false => format!("{}{}", line.sign, line.masked),
            }
        });
        Vec::from_iter(shown).join("\n")
    }
}

/// What the new side of a diff tells about the old.
#[derive(Default)]
struct New<'l> {
    plain: HashSet<&'l str>,
    /// The plain lines by their keys, and the keys of the secret ones.
    by_key: HashMap<&'l str, &'l str>,
    secret_keys: HashSet<&'l str>,
    /// The blocks with a secret line, and whether each of those has an old line with its key.
    secret_blocks: HashMap<usize, bool>,
    has_bare_secret: bool,
}

impl<'l> New<'l> {
    fn of(lines: &'l [Line], gives_content: bool) -> Self {
        let old_keys: HashSet<_> = lines
            .iter()
            .filter(|line| line.sign == "-")
            .filter_map(|line| Some((line.block, line.key()?)))
            .collect();
        let mut new = Self::default();
        for line in lines.iter().filter(|line| line.sign == "+" || (line.sign == " " && gives_content)) {
            // A key that is part of the secret is none.
            let key = line.key().filter(|key| line.masked.contains(key));
            if !line.is_secret() {
                new.plain.insert(line.text.trim());
                new.by_key.extend(key.map(|key| (key, line.text)));
            } else if line.sign == "+" {
                new.secret_keys.extend(key);
                new.has_bare_secret |= key.is_none();
                *new.secret_blocks.entry(line.block).or_insert(true) &=
                    key.is_some_and(|key| old_keys.contains(&(line.block, key)));
            }
        }
        new
    }

    fn may_replace_secret(&self, old: &Line) -> bool {
        let is_trifling = || {
            forms::key_of(old.text).is_some_and(|(key, value)| {
                let is_name =
                    old.text[key].chars().all(|letter| letter.is_ascii_lowercase() || "_.-".contains(letter));
                is_name && is_trifle(old.text[value..].trim())
            })
        };
        match (old.key(), self.secret_blocks.get(&old.block).filter(|_| old.sign == "-")) {
            (Some(key), _) if self.secret_keys.contains(key) => true,
            (Some(_), Some(is_paired)) => !is_paired && !self.vouches_for(old),
            // A secret with a space or a colon in it looks like a setting.
            (Some(_), None) => self.has_bare_secret && !is_trifling(),
            (None, in_block) => in_block.is_some() || self.has_bare_secret,
        }
    }

    /// Whether an old line differs from a plain new one only in numbers and flags.
    fn vouches_for(&self, old: &Line) -> bool {
        let words =
            |text| str::split(text, |letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty());
        old.key().and_then(|key| self.by_key.get(key)).is_some_and(|new| {
            let known: HashSet<_> = words(new).collect();
            words(old.text).all(|word| known.contains(word) || is_trifle(word))
        })
    }

    /// The line up to its value, if the new side has that key in the open.
    fn known_start<'t>(&self, old: &Line<'t>) -> &'t str {
        let is_known =
            old.key().is_some_and(|key| self.by_key.contains_key(key) || self.secret_keys.contains(key));
        forms::key_of(old.text).filter(|_| is_known).map_or("", |(_, value)| &old.text[..value])
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::states::file::text::diff;

    #[test]
    fn plain_lines_show_and_old_secrets_do_not() {
        crate::secrets::learn_text("new-Secret-1");
        for (is_private, old, new, expected) in [
            (false, "n=2\ndsn=old\nx=y\n", "n=4\ndsn=new-Secret-1\n", "-n=2|-dsn=*|-x=y|+n=4|+dsn=*"),
            (false, "url=old\nn=2\n", "dsn=new-Secret-1\nn=4\n", "-*|-n=2|+dsn=*|+n=4"),
            (false, "dsn=old\na\nb\n", "a\nb\ndsn=new-Secret-1\n", "-dsn=*| a| b|+dsn=*"),
            (false, "old words\n", "new-Secret-1\n", "-*|+*"),
            (false, "a=1\npassword: old\n", "a=1\n", " a=1|-password: *"),
            (true, "n=2\ndsn=old\nx=y\n", "n=4\ndsn=sqlite\n", "-n=2|-dsn=*|-*|+n=4|+dsn=sqlite"),
        ] {
            let scope = Scope { is_private, gives_content: true, ..Scope::default() };
            let shown = scope.diff(&diff(old, new)).replace(MASK, "*");
            assert_eq!(Vec::from_iter(shown.lines().skip(3)).join("|"), expected);
        }
        let edit = Scope { is_private: true, ..Scope::default() };
        assert!(edit.diff(&diff("unknown\n", "unknown\nadded\n")).ends_with(" ********\n+added\n"));
    }
}
