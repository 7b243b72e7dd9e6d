//! States that take the arguments of another.

use super::{Apply, Inspect, State, Verdict};
use crate::arguments::{Arguments, Call, Signature};
use crate::error::Result;

/// The arguments of `S`, for a state that does the work in another way on Windows.
pub(crate) struct OnWindows<S>(pub S);

impl<S: Arguments> Arguments for OnWindows<S> {
    const SIGNATURE: &'static Signature = S::SIGNATURE;

    fn take_from(call: &mut Call) -> Result<Self> {
        S::take_from(call).map(Self)
    }
}

pub(crate) trait CanWait: State {
    /// Describes the waiting form, as [`Signature::doc`] does.
    const WAITING_DOC: &'static str;
}

/// The same state, run only when something that it watches has changed.
pub(crate) struct Waiting<S>(S);

impl<S: CanWait> Arguments for Waiting<S> {
    const SIGNATURE: &'static Signature = &S::SIGNATURE.described(S::WAITING_DOC);

    fn take_from(call: &mut Call) -> Result<Self> {
        S::take_from(call).map(Self)
    }
}

impl<S: CanWait> State for Waiting<S> {
    type Change = S::Change;
    const REACTS: bool = true;

    fn check(&self, _: &Inspect) -> Result<Verdict<S::Change>> {
        Ok(Verdict::in_place("Nothing that it watches has changed"))
    }

    fn react(&self, on: &Inspect) -> Result<Verdict<S::Change>> {
        self.0.check(on)
    }

    fn apply(&self, action: S::Change, on: &mut Apply) -> Result<String> {
        self.0.apply(action, on)
    }
}
