//! OpenSSH's file formats, for the fuzzer.

use super::endpoint::Forward;
use super::options::Setting;
use super::target::Target;
use super::{known_hosts, length_of_time, ssh_config};

pub(crate) fn read(text: &str) {
    known_hosts::fuzz(text);
    let _ = (Setting::from_ssh_options(text), Forward::parse(text), length_of_time(text));
    let mut target = Target::new("web1", "root".into(), &[]);
    if ssh_config::apply_text(text, &mut target).is_ok() {
        let _ = (target.port(), target.each_path("IdentityFile"), target.options.time("ConnectTimeout"));
    }
}
