//! Tests of the whole program, linked as one binary. `tests/README.md` describes the harness.

#[allow(dead_code, unused_imports)]
mod harness;

mod command_line;
mod configuration;
mod git;
mod commands;
mod hosts;
mod hosts;
mod kubernetes;
mod other_hosts;
mod passes;
mod pillar;
mod python;
mod renderers;
mod secrets;
mod ssh;
