//! Hosts' ids as people order and abbreviate them.

/// Sorts the numbers inside names by their value, so that rack2 comes before rack10.
pub(crate) fn natural(name: &str) -> (Vec<(String, u128)>, String) {
    let (mut rest, mut parts) = (name, Vec::new());
    while !rest.is_empty() {
        let (word, tail) = rest.split_at(rest.find(|c: char| c.is_ascii_digit()).unwrap_or(rest.len()));
        let (digits, tail) = tail.split_at(tail.find(|c: char| !c.is_ascii_digit()).unwrap_or(tail.len()));
        parts.push((word.to_owned(), digits.parse().unwrap_or_default()));
        rest = tail;
    }
    (parts, name.to_owned())
}

/// Around its last number.
fn split(name: &str) -> Option<(&str, &str, &str)> {
    let (start, after) = name.split_at(name.rfind(|c: char| c.is_ascii_digit())? + 1);
    let (before, digits) = start.split_at(start.trim_end_matches(|c: char| c.is_ascii_digit()).len());
    Some((before, digits, after))
}

fn is_next(name: &str, next: &str) -> bool {
    split(name).is_some_and(|(before, digits, after)| {
        let following = digits.parse::<u64>().ok().and_then(|number| number.checked_add(1));
        following
            .is_some_and(|number| next == format!("{before}{number:0width$}{after}", width = digits.len()))
    })
}

/// Such as `db1, web[1-20]`. Beyond `most` parts, the rest are counted.
pub(super) fn folded(hosts: &[impl AsRef<str>], most: usize) -> String {
    let mut hosts: Vec<_> = hosts.iter().map(AsRef::as_ref).collect();
    hosts.sort_by_cached_key(|host| natural(host));
    hosts.dedup();
    let (mut parts, mut more) = (Vec::new(), 0);
    for run in hosts.chunk_by(|name, next| is_next(name, next)) {
        match split(run[0]).zip(split(run[run.len() - 1])) {
            _ if parts.len() >= most => more += run.len(),
            Some(((before, first, after), (_, last, _))) if run.len() > 2 => {
                parts.push(format!("{before}[{first}-{last}]{after}"))
            }
            _ => parts.extend(run.iter().map(ToString::to_string)),
        }
    }
    parts.join(", ") + &if more == 0 { String::new() } else { format!(" and {more} more") }
}

#[cfg(test)]
mod tests {
    use super::folded;

    #[test]
    fn only_unbroken_runs_are_folded() {
        let hosts = ["web10", "web9", "web8", "web12", "db", "n08.a", "n09.a", "n10.a", "n11.b", "я1", "я2"];
        assert_eq!(folded(&hosts, 9), "db, n[08-10].a, n11.b, web[8-10], web12, я1, я2");
        assert_eq!(folded(&hosts, 2), "db, n[08-10].a and 7 more");
    }
}
