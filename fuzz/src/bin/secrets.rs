#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| brine::fuzz::secrets(text));
