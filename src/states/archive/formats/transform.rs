//! tar's `--transform`: a substitution in the words of sed.

use crate::error::{Result, error};
use crate::pattern::{Flags, Regex};

pub(crate) struct Transform {
    pattern: Regex,
    replacement: String,
    /// 0 for all.
    count: usize,
    /// Whether it is also for what symbolic links point to.
    pub follows_links: bool,
}

impl Transform {
    /// Reads expressions such as `s,^app-[^/]*,app,`, with semicolons between them.
    pub fn parse_all(text: &str) -> Result<Vec<Self>> {
        let refusal = || {
            error!("brine cannot read the transform '{text}'")
                .hint("write it as s/OLD/NEW/, with the flags g, i, x or S")
        };
        let (mut all, mut rest) = (Vec::new(), text);
        while !rest.is_empty() {
            let mut letters = rest.strip_prefix('s').ok_or_else(refusal)?.chars();
            let mark = letters.next().ok_or_else(refusal)?;
            let (pattern, after) = until(letters.as_str(), mark).ok_or_else(refusal)?;
            let (replacement, after) = until(after, mark).ok_or_else(refusal)?;
            let flags;
            (flags, rest) = after.split_once(';').unwrap_or((after, ""));
            if flags.contains(|flag| !"gixrsSh".contains(flag)) {
                return Err(refusal());
            }
            let pattern = if flags.contains('x') { pattern } else { extended(&pattern) };
            all.push(Self {
                pattern: Regex::new(&pattern, Flags::IGNORECASE.when(flags.contains('i')))?,
                replacement: template(&replacement),
                count: usize::from(!flags.contains('g')),
                follows_links: !flags.contains('S'),
            });
        }
        Ok(all)
    }

    pub fn apply(&self, name: &str) -> Result<String> {
        Ok(self.pattern.subn(&self.replacement, name, self.count)?.0)
    }
}

/// What comes before the first `mark` that is not escaped, and what follows it.
fn until(text: &str, mark: char) -> Option<(String, &str)> {
    let (mut part, mut letters) = (String::new(), text.chars());
    loop {
        match letters.next()? {
            letter if letter == mark => return Some((part, letters.as_str())),
            '\\' => letters
                .next()
                .into_iter()
                .for_each(|next| part.extend((next != mark).then_some('\\').into_iter().chain([next]))),
            letter => part.push(letter),
        }
    }
}

/// A basic expression has its groups and counts escaped, where an extended one has them bare.
fn extended(basic: &str) -> String {
    let (mut pattern, mut is_escaped) = (String::new(), false);
    for letter in basic.chars() {
        if letter != '\\' || is_escaped {
            pattern.extend((is_escaped != "(){}+?|".contains(letter)).then_some('\\'));
            pattern.push(letter);
        }
        is_escaped = letter == '\\' && !is_escaped;
    }
    pattern
}

/// sed's replacement as Python's.
fn template(replacement: &str) -> String {
    let parts = replacement.split(r"\&").map(|part| part.replace('&', r"\g<0>"));
    Vec::from_iter(parts).join("&")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn transformed(expressions: &str, name: &str) -> Result<String> {
        Transform::parse_all(expressions)?.iter().try_fold(name.to_owned(), |name, it| it.apply(&name))
    }

    #[test]
    fn names_change_as_under_gnu_tar() {
        for (expressions, name, result) in [
            ("s/app/new/", "app/app", "new/app"),
            (r"s,^\([a-z]*\)-[^/]*,\1,", "app-1.2/run", "app/run"),
            (r"s/a+/[&]/g;s|\[|\&|", "a+/aa", "&a+]/aa"),
            (r"s/(A)\//\1_/xi", "a/b", "a_b"),
        ] {
            assert_eq!(transformed(expressions, name).unwrap(), result, "{expressions}");
        }
    }

    #[test]
    fn any_expression_is_read_or_refused() {
        let (mut random, pieces) =
            (fastrand::Rng::with_seed(3), ["s/", "/", "\\", "(", "&", ";", "g", "я", "1"]);
        let texts = (0..3000)
            .map(|_| String::from_iter((0..random.usize(..7)).filter_map(|_| random.choice(pieces))));
        let read = texts.filter(|text| transformed(&format!("s/{text}"), "я(1").is_ok()).count();
        assert!((1..3000).contains(&read));
    }
}
