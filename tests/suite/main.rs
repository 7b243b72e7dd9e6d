//! Tests of the whole program, linked as one binary. `tests/README.md` describes the harness.

mod harness;

mod administration;
mod arm;
mod batches;
mod command_line;
mod commands;
mod configuration;
mod containers;
mod files;
mod firewalls;
mod functions;
mod git;
mod hosts;
mod inspecting;
mod interruptions;
mod inventories;
mod kubernetes;
mod limits;
mod orchestration;
mod other_hosts;
mod packages;
mod passes;
mod pillar;
mod plans;
mod python;
mod renderers;
mod reports;
mod rollback;
mod secrets;
mod servers;
mod shards;
mod ssh;
mod terraform;
mod tutorial;
mod windows;
