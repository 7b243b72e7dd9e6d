//! Trees that live in git: `gitfs_remotes`, and the `git` source of pillar.

mod remote;
mod repository;

pub(super) use remote::{Remote, pillar_layers, winrepo_layers};
pub(super) use repository::{Checkout, Repositories};
