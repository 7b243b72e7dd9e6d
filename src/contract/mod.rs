//! What a family of states and functions is written against, and all that the engine knows of one.

mod batching;
#[cfg(feature = "controller")]
mod claim;
#[cfg(feature = "controller")]
mod controller;
mod family;
mod function;
mod risk;
mod run;
mod state;
pub(crate) mod steps;
mod verdict;
mod wrappers;

pub(crate) use batching::{Batching, Joining, Joint, Share};
#[cfg(feature = "controller")]
pub(crate) use claim::{Claim, Claims};
#[cfg(feature = "controller")]
pub(crate) use controller::{Controller, OnController};
pub(crate) use family::{Family, Platform};
pub(crate) use function::{Body, FunctionEntry, Reply, functions, true_or_false};
pub(crate) use risk::Risk;
pub(crate) use run::{ActingRun, Run};
pub(crate) use state::*;
pub(crate) use verdict::*;
pub(crate) use wrappers::{CanWait, OnWindows, Waiting};
