//! Tests of the whole program, linked as one binary. `tests/README.md` describes the harness.

mod harness;

mod administration;
mod command_line;
mod commands;
mod configuration;
mod functions;
mod git;
mod hosts;
mod inspecting;
mod interruptions;
mod kubernetes;
mod limits;
mod other_hosts;
mod passes;
mod pillar;
mod python;
mod renderers;
mod secrets;
mod ssh;
