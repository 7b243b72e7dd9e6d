//! Host patterns: `web[01:20].example.com:2222`.

use crate::error::{Result, error};
use crate::inventory::{MAX_HOSTS, inline};

const LETTERS: &str = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
const LONGEST: usize = 255;

/// The names, and the port.
pub(super) fn expand(pattern: &str) -> Result<(Vec<String>, Option<u16>)> {
    if pattern.is_empty() || pattern.len() > LONGEST || pattern.contains(['=', ' ']) {
        return Err(
            error!("that is not a host's name").hint("put variables after the name, or in a vars section")
        );
    }
    let is_bracketed_ipv6 = pattern.starts_with('[')
        && pattern
            .split(']')
            .next()
            .is_some_and(|inside| inside.contains("::") || inside.matches(':').count() > 2);
    let mut names = if is_bracketed_ipv6 { vec![pattern.to_owned()] } else { ranges_filled(pattern)? };
    let mut port = None;
    for name in &mut names {
        let (bare, own_port) =
            inline::split_port(name).map_err(|error| error.hint("write NAME or NAME:PORT"))?;
        (port, *name) = (own_port, bare.to_owned());
    }
    Ok((names, port))
}

fn ranges_filled(pattern: &str) -> Result<Vec<String>> {
    let (mut names, mut rest) = (vec![String::new()], pattern);
    while let Some((before, after)) = rest.split_once('[') {
        let bad = || error!("it has a malformed range").hint("write it like [01:20], [a:f] or [0:8:2]");
        let (range, after) = after.split_once(']').ok_or_else(bad)?;
        let items = items(range).ok_or_else(bad)?;
        if names.len() * items.len() > MAX_HOSTS {
            return Err(error!("it stands for over {MAX_HOSTS} hosts").hint("narrow the range"));
        }
        names = names
            .iter()
            .flat_map(|name| items.iter().map(move |item| format!("{name}{before}{item}")))
            .collect();
        rest = after;
    }
    Ok(names.into_iter().map(|name| name + rest).collect())
}

fn items(range: &str) -> Option<Vec<String>> {
    let (first, last, step) = match range.split(':').collect::<Vec<_>>()[..] {
        [first, last] => (first, last, 1),
        [first, last, step] => (first, last, step.parse().ok().filter(|step| *step > 0)?),
        _ => return None,
    };
    let letter = |text: &str| LETTERS.find(text).filter(|_| text.len() == 1);
    let items: Vec<String> = match (letter(first), letter(last)) {
        (Some(first), Some(last)) => {
            LETTERS.get(first..=last)?.chars().step_by(step).map(String::from).collect()
        }
        _ => {
            let width = if first.starts_with('0') { first.len() } else { 0 };
            if width > 1 && last.len() != width {
                return None;
            }
            let first: u64 = if first.is_empty() { 0 } else { first.parse().ok()? };
            let numbers = (first..=last.parse().ok()?).step_by(step).take(MAX_HOSTS + 1);
            numbers.map(|number| format!("{number:0width$}")).collect()
        }
    };
    Some(items).filter(|items| !items.is_empty())
}
