//! The `*.wait` form of a state.

use super::{Apply, Inspect, State, Verdict};
use crate::arguments::{Arguments, Call, Signature, documented};
use crate::error::Result;

pub(super) trait CanWait: State {
    /// Describes the waiting form, as [`Signature::doc`] does.
    const WAITING_DOC: &'static str;
}

/// The same state, run only when something that it watches has changed.
pub(super) struct Waiting<S>(S);

impl<S: CanWait> Arguments for Waiting<S> {
    const SIGNATURE: &'static Signature = &Signature { doc: documented(S::WAITING_DOC), ..*S::SIGNATURE };

    fn take_from(call: &mut Call) -> Result<Self> {
        S::take_from(call).map(Self)
    }
}

impl<S: CanWait> State for Waiting<S> {
    type Action = S::Action;
    const REACTS: bool = true;

    fn check(&self, _: &Inspect) -> Result<Verdict<S::Action>> {
        Ok(Verdict::in_place("Nothing that it watches has changed"))
    }

    fn react(&self, on: &Inspect) -> Result<Verdict<S::Action>> {
        self.0.check(on)
    }

    fn apply(&self, action: S::Action, on: &mut Apply) -> Result<String> {
        self.0.apply(action, on)
    }
}
