//! The one way out for all that brine writes. An [`Outlet`] takes only [`Masked`] text, and that can be made only here.
//!
//! Clippy forbids the standard streams everywhere else.

#![expect(clippy::disallowed_methods, reason = "this is the gate")]

use std::fs::File;
use std::io::{self, IsTerminal, Write};

use camino::Utf8Path;

use super::{Body, Format, HostReport, Style};
use crate::error::{Error, OrFail, Result};
use crate::secrets::{self, Scope};
use crate::tree::expand_home;
use crate::value::Value;

/// Data whose secrets can be hidden. That comes before any format escapes, cuts or folds them.
pub(crate) trait Mask {
    fn mask(&mut self);
}

pub(crate) struct Masked(String);

impl Masked {
    pub fn text(text: &str) -> Self {
        Self(secrets::mask(text).into_owned())
    }

    /// `render` is no closure, so that it has nothing to write but the masked data.
    pub fn render<T: Mask>(mut data: T, render: fn(&T) -> String) -> Self {
        data.mask();
        Self(render(&data))
    }

    pub(super) fn as_str(&self) -> &str {
        &self.0
    }
}

pub(crate) struct Outlet(Box<dyn Write + Send>);

impl Outlet {
    pub fn stdout() -> Self {
        Self(Box::new(io::stdout()))
    }

    pub(super) fn stderr() -> Self {
        Self(Box::new(io::stderr()))
    }

    /// A new file has at most the permissions `mode` on Unix.
    #[cfg_attr(not(unix), expect(unused_variables))]
    pub fn file(path: &Utf8Path, append: bool, mode: u32) -> Result<Self> {
        let (path, mut options) = (expand_home(path), File::options());
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, mode);
        let options = options.create(true).write(true).append(append).truncate(!append);
        let file = path.parent().map_or(Ok(()), std::fs::create_dir_all).and_then(|()| options.open(&path));
        let file = file.or_fail(|| format!("cannot write {path}"));
        Ok(Self(Box::new(file.map_err(|error| error.hint("name a file that you may write"))?)))
    }

    pub fn write(&mut self, text: &Masked) -> io::Result<()> {
        self.0.write_all(text.0.as_bytes()).and_then(|()| self.0.flush())
    }
}

pub(crate) fn is_stdout_terminal() -> bool {
    io::stdout().is_terminal()
}

pub(crate) fn is_stderr_terminal() -> bool {
    io::stderr().is_terminal()
}

/// Where results go. Here alone a function's value is clear, since it is what was asked for.
pub(super) struct Results(pub Outlet);

impl Results {
    pub fn reports(&mut self, mut reports: Vec<HostReport>, style: &Style) -> io::Result<()> {
        reports.iter_mut().for_each(|report| mask_unasked(report, style));
        self.0.write(&Masked(style.render(&reports)))
    }

    /// Lines of a command, which are masked already.
    pub fn lines(&mut self, text: &str) -> io::Result<()> {
        self.0.write(&Masked::text(text))
    }

    /// What a runner gave, and the reports that it was made of.
    pub fn finding(&mut self, mut data: Value, reports: &mut [HostReport], style: &Style) -> io::Result<()> {
        reports.iter_mut().for_each(|report| mask_unasked(report, style));
        if style.format == Format::Markdown {
            Scope::of_function().value(&mut data);
        }
        self.0.write(&Masked(style.finding(&data, reports)))
    }
}

/// Markdown is made to be posted.
fn mask_unasked(report: &mut HostReport, style: &Style) {
    if style.format == Format::Markdown { report.mask() } else { report.mask_all_but_value() }
}

impl Mask for Value {
    fn mask(&mut self) {
        secrets::mask_value(self);
    }
}

impl Mask for Error {
    fn mask(&mut self) {
        secrets::mask_error(self);
    }
}

impl Mask for Vec<HostReport> {
    fn mask(&mut self) {
        self.iter_mut().for_each(Mask::mask);
    }
}

impl Mask for HostReport {
    fn mask(&mut self) {
        self.mask_all_but_value();
        if let Body::Value(returned) = &mut self.body {
            Scope::of_function().value(&mut returned.value);
        }
    }
}

impl HostReport {
    pub fn mask_all_but_value(&mut self) {
        self.errors.iter_mut().chain(&mut self.warnings).for_each(Mask::mask);
        let mut texts: Vec<_> = self.passes.iter_mut().collect();
        for test in &mut self.tests {
            Scope::of_function().text(&mut test.result.comment);
            texts.extend([&mut test.id, &mut test.name, &mut test.result.name]);
        }
        match &mut self.body {
            Body::States(states) => {
                for state in states {
                    let result = &mut state.result;
                    Scope::default().map(&mut result.changes);
                    Scope::default().map(&mut result.new_files);
                    texts.extend([&mut state.id, &mut state.name, &mut result.name, &mut result.comment]);
                    texts.extend(&mut result.warnings);
                }
            }
            Body::Described { data, text } => {
                let scope = Scope { has_settings: false, ..Scope::of_function() };
                scope.value(data);
                scope.text(text);
            }
            Body::Skipped(why) => texts.push(why),
            Body::Nothing | Body::Unreachable | Body::Value(_) => {}
        }
        texts.into_iter().for_each(secrets::mask_text);
    }
}
