//! The log of `-l` and `--log-file`, with secrets masked.

use std::sync::Mutex;
use std::time::Instant;

use log::{LevelFilter, Log, Metadata, Record};

use super::{Masked, Outlet, printable, progress};
use crate::sync::locked;

struct Logger {
    started: Instant,
    console: LevelFilter,
    file: Option<(Mutex<Outlet>, LevelFilter)>,
}

pub(crate) fn start_logging(console: LevelFilter, file: Option<(Outlet, LevelFilter)>) {
    let file = file.map(|(file, level)| (Mutex::new(file), level));
    log::set_max_level(file.as_ref().map_or(console, |(_, level)| console.max(*level)));
    // The first logger stays if a verb starts several runs.
    let _ = log::set_logger(Box::leak(Box::new(Logger { started: Instant::now(), console, file })));
}

impl Log for Logger {
    /// Libraries are left out, since they log packets and requests as they are.
    fn enabled(&self, about: &Metadata) -> bool {
        about.target().starts_with(env!("CARGO_CRATE_NAME"))
    }

    fn log(&self, record: &Record) {
        if !self.enabled(record.metadata()) {
            return;
        }
        let text = printable(Masked::text(&record.args().to_string()).as_str());
        if record.level() <= self.console {
            progress::say(&format!(
                "[{:<5} {:.3}s] {text}",
                record.level(),
                self.started.elapsed().as_secs_f64()
            ));
        }
        if let Some((file, _)) = self.file.as_ref().filter(|(_, level)| record.level() <= *level) {
            let line =
                format!("{} [{:<5}] {text}\n", chrono::Local::now().format("%F %T%.3f"), record.level());
            let _ = locked(file).write(&Masked::text(&line));
        }
    }

    fn flush(&self) {}
}
