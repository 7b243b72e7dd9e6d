//! One of several shares of a roster, for runs that a scheduler starts side by side.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::error::{Error, Result, error};

/// As many as an Indexed Job of Kubernetes may have.
const MOST_SHARDS: u32 = 100_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Shard {
    /// From 1.
    pub number: u32,
    pub count: u32,
}

impl Shard {
    pub fn is_valid(self) -> bool {
        (1..=self.count).contains(&self.number) && self.count <= MOST_SHARDS
    }

    /// Only the id decides, so that machines that see different rosters never take the same host.
    pub fn holds(self, id: &str) -> bool {
        let hash = u64::from_be_bytes(Sha256::digest(id).first_chunk().copied().unwrap_or_default());
        hash.checked_rem(self.count.into()).is_some_and(|rest| rest + 1 == u64::from(self.number))
    }
}

impl FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let read = |(number, count): (&str, &str)| {
            Some(Self { number: number.trim().parse().ok()?, count: count.trim().parse().ok()? })
        };
        text.split_once('/').and_then(read).filter(|shard| shard.is_valid()).ok_or_else(|| {
            error!("'{text}' is not a shard")
                .hint(format!("write K/N, with K from 1 to N and N up to {MOST_SHARDS}, as in 2/8"))
        })
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}/{}", self.number, self.count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_host_is_in_one_shard_and_the_shares_are_even() {
        let mut sizes = [0; 8];
        for id in (0..10_000).map(|number| format!("web{number}")) {
            let holders: Vec<_> = (1..=8).filter(|&number| Shard { number, count: 8 }.holds(&id)).collect();
            assert_eq!(holders.len(), 1);
            sizes[holders[0] as usize - 1] += 1;
        }
        assert!(sizes.iter().all(|size| (1125..1375).contains(size)), "{sizes:?}");
    }

    /// Machines with different versions of brine must agree. SHA-256 of `abc` starts with ba7816bf8f01cfea.
    #[test]
    fn the_rule_never_changes() {
        assert!(Shard { number: (0xba78_16bf_8f01_cfea_u64 % 1000) as u32 + 1, count: 1000 }.holds("abc"));
    }

    #[test]
    fn nonsense_is_refused() {
        for text in ["", "3", "0/3", "4/3", "1/0", "-1/3", "1/2/3", "a/b", "1/4000000000"] {
            assert!(text.parse::<Shard>().is_err(), "{text}");
        }
    }
}
