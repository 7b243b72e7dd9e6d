//! The arguments of `saltcheck.*`. Its runs are whole jobs, which `rollout` does.

use super::{Entry, entry, states};
use crate::arguments::{Arguments, Call, arguments};
use crate::error::{Result, error};
use crate::render::Renderer;
use crate::value::{Map, Value};

pub(super) const FUNCTIONS: &[Entry] = &[
    entry::<HighstateTests>("saltcheck.run_highstate_tests", refuse).closed(),
    entry::<StateTests>("saltcheck.run_state_tests", refuse).closed(),
    entry::<StateTests>("saltcheck.run_state_tests_ssh", refuse).closed(),
    entry::<OneTest>("saltcheck.run_test", refuse).closed(),
    entry::<MissingTests>("saltcheck.report_highstate_tests", refuse).closed(),
    entry::<StateApply>("saltcheck.state_apply", state_apply).closed(),
];

arguments! {
    /// Runs the `.tst` files of some SLS files, and of all that they include.
    pub(crate) struct StateTests {
        /// Their names, with commas. One that is no SLS names a test file.
        state: Vec<String>,
        /// The environment.
        _saltenv: Option<String>,
        /// Run every file in their folders of tests.
        check_all: bool = false,
        /// Leave out the tests that passed.
        only_fails: bool = false,
        /// Return JUnit XML.
        junit: bool = false,
    }
}

arguments! {
    /// Runs the `.tst` files of all that the top file gives the host.
    pub(crate) struct HighstateTests {
        /// The environment.
        _saltenv: Option<String>,
        /// Leave out the tests that passed.
        only_fails: bool = false,
        /// Return JUnit XML.
        junit: bool = false,
    }
}

arguments! {
    /// Runs one test.
    pub(crate) struct OneTest {
        /// As it would stand in a `.tst` file, without its name.
        test: Map,
    }
}

arguments! {
    /// Lists the SLS files of the top file that have no tests, and fails if there are any.
    pub(crate) struct MissingTests {
        /// The environment.
        _saltenv: Option<String>,
    }
}

arguments! {
    /// Applies an SLS, to prepare for tests or to clean up after them.
    struct StateApply {
        /// Its name.
        state_name: String,
        /// As for `state.apply`.
        .. options,
    }
}

fn refuse(_: Call, _: &Renderer) -> Result<Value> {
    Err(error!("saltcheck's tests are a job of their own").hint("start them from the command line"))
}

fn state_apply(call: Call, renderer: &Renderer) -> Result<Value> {
    let StateApply { state_name, options } = StateApply::bind(call)?;
    states::apply("state.apply", Call { named: options, ..Call::positional([state_name]) }, renderer)
}
