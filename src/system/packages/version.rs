//! Which versions of a package will do.

use std::cmp::Ordering;
use std::fmt;

use super::PackageManager;
use crate::error::{Result, error};
use crate::pattern::wildcard;

/// Conditions such as `1.2*` or `>=1.0, <2`, all of which must hold.
#[derive(Clone, Debug)]
pub(crate) struct Requirement {
    written: String,
    conditions: Vec<(&'static [Ordering], String)>,
    /// By default the epoch is ignored when testing for equality with a version that has none.
    pub ignore_epoch: Option<bool>,
}

const EXACTLY: &[Ordering] = &[Ordering::Equal];
const AT_LEAST: &[Ordering] = &[Ordering::Equal, Ordering::Greater];
const OTHER_THAN: &[Ordering] = &[Ordering::Less, Ordering::Greater];

impl Requirement {
    pub fn parse(written: &str) -> Result<Self> {
        let condition = |text: &str| {
            let version = text.trim().trim_start_matches(['<', '>', '=', '!']);
            let accepted = match text.trim().strip_suffix(version).filter(|_| !version.is_empty()) {
                Some("" | "=" | "==") => EXACTLY,
                Some(">=") => AT_LEAST,
                Some("!=") => OTHER_THAN,
                Some(">") => &[Ordering::Greater],
                Some("<") => &[Ordering::Less],
                Some("<=") => &[Ordering::Less, Ordering::Equal],
                _ => {
                    return Err(
                        error!("'{written}' is not a version").hint("write 1.2-3, 1.2* or '>=1.2, <2'")
                    );
                }
            };
            Ok((accepted, version.trim().to_owned()))
        };
        let conditions = written.split(',').map(condition).collect::<Result<_>>()?;
        Ok(Self { written: written.to_owned(), conditions, ignore_epoch: None })
    }

    pub fn accepts(&self, manager: &dyn PackageManager, version: &str) -> bool {
        self.conditions
            .iter()
            .all(|(accepted, bound)| accepted.contains(&self.order(manager, version, accepted, bound)))
    }

    /// Whether this names one version, and `version` is later.
    pub fn is_surpassed_by(&self, manager: &dyn PackageManager, version: &str) -> bool {
        matches!(&self.conditions[..], [(accepted, bound)] if *accepted == EXACTLY
            && self.order(manager, version, AT_LEAST, bound).is_gt())
    }

    fn order(
        &self,
        manager: &dyn PackageManager,
        version: &str,
        accepted: &[Ordering],
        bound: &str,
    ) -> Ordering {
        fn without_epoch(version: &str) -> &str {
            version.split_once(':').map_or(version, |(_, rest)| rest)
        }
        let is_equality = accepted == EXACTLY || accepted == OTHER_THAN;
        let ignore_epoch = self.ignore_epoch.unwrap_or(is_equality && !bound.contains(':'));
        let (version, bound) =
            if ignore_epoch { (without_epoch(version), without_epoch(bound)) } else { (version, bound) };
        if is_equality && wildcard(bound, version) {
            Ordering::Equal
        } else {
            manager.compare(version, bound)
        }
    }
}

impl fmt::Display for Requirement {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.written)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::system::packages::apt::Apt;

    #[test]
    fn conditions_combine_and_the_epoch_counts_only_for_order() {
        let accepts = |written, version| Requirement::parse(written).unwrap().accepts(&Apt, version);
        assert!(accepts("1.2*", "3:1.2.9-1") && !accepts("1.2*", "1.3"));
        assert!(accepts(">= 1.0, <2, !=1.5", "1.10") && !accepts(">=1.0, <2, !=1.5", "1.5"));
        assert!(accepts("1.0", "2:1.0") && !accepts("1:1.0", "2:1.0") && !accepts("<2", "1:1.0"));
        assert!(["=>1", ">=", "1,"].iter().all(|written| Requirement::parse(written).is_err()));
    }
}
