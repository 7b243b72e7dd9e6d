//! Shell wildcards as Python's `fnmatch` reads them: `/` and a leading dot are ordinary characters.

pub(crate) fn has_wildcard(pattern: &str) -> bool {
    pattern.contains(['*', '?', '['])
}

/// Whether all of `text` matches `pattern`.
pub(crate) fn wildcard(pattern: &str, text: &str) -> bool {
    let (mut pattern, mut text) = (pattern, text.chars());
    // Only the latest star ever needs to take more, so the cost is never exponential.
    let mut star = None;
    loop {
        if let Some(rest) = pattern.strip_prefix('*') {
            pattern = rest;
            star = Some((rest, text.clone()));
            continue;
        }
        let Some(character) = text.next() else { return pattern.is_empty() };
        match (step(pattern, character), &mut star) {
            (Some(rest), _) => pattern = rest,
            (None, Some((after_star, taken))) => {
                taken.next();
                (pattern, text) = (*after_star, taken.clone());
            }
            (None, None) => return false,
        }
    }
}

/// The rest of `pattern`, if its first item matches `character`.
fn step(pattern: &str, character: char) -> Option<&str> {
    let mut rest = pattern.chars();
    let first = rest.next()?;
    match (first == '[').then(|| class(rest.as_str(), character)).flatten() {
        Some((matched, rest)) => matched.then_some(rest),
        None => (first == '?' || first == character).then_some(rest.as_str()),
    }
}

/// Whether the class that `pattern` starts inside holds `character`, and what follows; `None` if unclosed.
fn class(pattern: &str, character: char) -> Option<(bool, &str)> {
    let body = pattern.strip_prefix('!');
    let mut rest = body.unwrap_or(pattern).chars();
    let mut held = false;
    loop {
        let low = rest.next()?;
        let is_range = rest.as_str().starts_with('-') && !rest.as_str().starts_with("-]");
        let high = if is_range { rest.nth(1)? } else { low };
        held |= (low..=high).contains(&character);
        if let Some(after) = rest.as_str().strip_prefix(']') {
            return Some((held != body.is_some(), after));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::wildcard;

    #[test]
    fn wildcards_match_as_fnmatch_does() {
        let matching =
            [("*", ""), ("*.c", ".a/b.c"), ("w?b*1", "wяb11"), ("[!a-c]", "d"), ("[]-]", "-"), ("[a", "[a")];
        for (pattern, text) in matching {
            assert!(wildcard(pattern, text), "{pattern}");
        }
        for (pattern, text) in
            [("web", "Web"), ("?", ""), ("*a", "ab"), ("[^a]", "b"), (r"\*", "*"), ("[z-a]", "z")]
        {
            assert!(!wildcard(pattern, text), "{pattern}");
        }
        assert!(!wildcard(&format!("{}b", "*a".repeat(50)), &"a".repeat(200)));
    }
}
