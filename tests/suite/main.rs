//! Tests of the whole program, linked as one binary. `tests/README.md` describes the harness.

#[allow(dead_code, unused_imports)]
mod harness;

mod configuration;
mod git;
mod hosts;
mod pillar;
mod command_line;
mod hosts;
mod other_hosts;
mod passes;
mod python;
mod renderers;
mod secrets;
mod kubernetes;
