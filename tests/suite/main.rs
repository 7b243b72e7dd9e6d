//! Tests of the whole program, linked as one binary. `tests/README.md` describes the harness.

#[allow(dead_code, unused_imports)]
mod harness;

mod hosts;
mod python;
mod renderers;
