//! Runs of digits and of letters, from which every manager builds its order of versions.

/// Digits of any length, as a key that sorts them by value.
pub(crate) type Number<'a> = (usize, &'a str);

pub(crate) fn number(digits: &str) -> Number<'_> {
    let digits = digits.trim_start_matches('0');
    (digits.len(), digits)
}

/// Takes from `rest` the characters at its start that are of one kind.
pub(crate) fn take_run<'a>(rest: &mut &'a str, is_kind: fn(&char) -> bool) -> &'a str {
    let (run, left) = rest.split_at(rest.find(|character| !is_kind(&character)).unwrap_or(rest.len()));
    *rest = left;
    run
}
