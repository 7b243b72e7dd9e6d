//! Python's versions and version specifiers (PEP 440).

use crate::system::packages::runs::take_run;

/// A part of a local version. Numbers sort after words.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Local {
    Word(String),
    Number(u64),
}

#[derive(Clone, Debug)]
struct Version {
    epoch: u64,
    release: Vec<u64>,
    /// 0 for alpha, 1 for beta or 2 for a candidate, and its number.
    pre: Option<(u8, u64)>,
    post: Option<u64>,
    dev: Option<u64>,
    local: Vec<Local>,
}

const SEPARATORS: [char; 3] = ['.', '-', '_'];

/// Takes one of `labels` and its number, with the separators that may go before each.
fn labelled(rest: &mut &str, labels: &[&str]) -> Option<(usize, u64)> {
    let start = rest.strip_prefix(SEPARATORS).unwrap_or(rest);
    let (at, after) =
        labels.iter().enumerate().find_map(|(at, label)| Some((at, start.strip_prefix(label)?)))?;
    let digits = after
        .strip_prefix(SEPARATORS)
        .filter(|digits| digits.starts_with(|first: char| first.is_ascii_digit()));
    *rest = digits.unwrap_or(after);
    Some((at, take_run(rest, char::is_ascii_digit).parse().unwrap_or(0)))
}

impl Version {
    fn parse(text: &str) -> Option<Self> {
        let text = text.trim().to_lowercase();
        let (public, local) =
            text.trim_start_matches('v').split_once('+').unwrap_or((text.trim_start_matches('v'), ""));
        let (epoch, mut rest) = public.split_once('!').unwrap_or(("0", public));
        let release = take_run(&mut rest, |character| character.is_ascii_digit() || *character == '.');
        let release = release
            .trim_end_matches('.')
            .split('.')
            .map(|number| number.parse().ok())
            .collect::<Option<_>>()?;
        let pre = labelled(&mut rest, &["alpha", "a", "beta", "b", "rc", "c", "preview", "pre"]);
        let is_bare_post = rest
            .strip_prefix('-')
            .is_some_and(|digits| digits.starts_with(|first: char| first.is_ascii_digit()));
        let post = labelled(&mut rest, if is_bare_post { &[""] } else { &["post", "rev", "r"] });
        let dev = labelled(&mut rest, &["dev"]);
        let local = local.split(SEPARATORS).filter(|part| !part.is_empty());
        rest.is_empty().then_some(Self {
            epoch: epoch.parse().ok()?,
            release,
            pre: pre.map(|(at, number)| ((at / 2).min(2) as u8, number)),
            post: post.map(|(_, number)| number),
            dev: dev.map(|(_, number)| number),
            local: local
                .map(|part| part.parse().map_or_else(|_| Local::Word(part.into()), Local::Number))
                .collect(),
        })
    }

    fn base(&self) -> (u64, &[u64]) {
        let length = self.release.iter().rposition(|number| *number != 0).map_or(0, |last| last + 1);
        (self.epoch, &self.release[..length])
    }

    /// Sorts as versions do, leaving the local part out.
    fn public(&self) -> impl Ord + Copy {
        let stage = match self.pre {
            Some((kind, number)) => (kind + 1, number),
            None if self.post.is_none() && self.dev.is_some() => (0, 0),
            None => (u8::MAX, 0),
        };
        (self.base(), stage, self.post, self.dev.is_none(), self.dev)
    }

    fn is_preview(&self) -> bool {
        self.pre.is_some() || self.dev.is_some()
    }

    fn starts_with(&self, epoch: u64, prefix: &[u64]) -> bool {
        self.epoch == epoch
            && self.release.iter().chain(std::iter::repeat(&0)).zip(prefix).all(|(own, other)| own == other)
    }
}

fn clause_accepts(clause: &str, written: &str) -> Option<bool> {
    let mut bound = clause.trim();
    let operator = take_run(&mut bound, |character| "<>=!~".contains(*character));
    if operator == "===" {
        return Some(bound.trim().eq_ignore_ascii_case(written));
    }
    let (version, prefix) = (Version::parse(written)?, bound.strip_suffix(".*"));
    let bound = Version::parse(prefix.unwrap_or(bound))?;
    let (order, same_base) = (version.public().cmp(&bound.public()), version.base() == bound.base());
    let is_equal = match prefix {
        Some(_) => version.starts_with(bound.epoch, &bound.release),
        None => order.is_eq() && (bound.local.is_empty() || bound.local == version.local),
    };
    Some(match (operator, prefix) {
        ("==", _) => is_equal,
        ("!=", _) => !is_equal,
        (">=", None) => order.is_ge(),
        ("<=", None) => order.is_le(),
        ("<", None) => order.is_lt() && !(same_base && version.is_preview() && !bound.is_preview()),
        (">", None) => order.is_gt() && !(same_base && version.post.is_some() && bound.post.is_none()),
        ("~=", None) if bound.release.len() > 1 => {
            order.is_ge() && version.starts_with(bound.epoch, &bound.release[..bound.release.len() - 1])
        }
        _ => return None,
    })
}

/// Whether an installed version suits clauses such as `>=1.2, !=1.5.*`. `None` if either cannot be read.
pub(super) fn accepts(specifier: &str, version: &str) -> Option<bool> {
    let mut clauses = specifier.split(',').filter(|clause| !clause.trim().is_empty());
    clauses.try_fold(true, |all, clause| Some(clause_accepts(clause, version)? && all))
}
