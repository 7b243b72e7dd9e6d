//! Alternatives, through Debian's `update-alternatives` or Red Hat's `alternatives`.

use camino::{Utf8Path, Utf8PathBuf};

use crate::error::{Result, error};
use crate::system::process::{Command, Output};
use crate::system::settings::{check_line, check_word};
use crate::system::{Reader, Writer};

/// The programs that can fill one role.
#[derive(Default)]
pub(crate) struct Group {
    pub automatic: bool,
    /// The generic name, such as /usr/bin/editor.
    pub link: Option<String>,
    /// Each path with its priority.
    pub choices: Vec<(String, i64)>,
}

#[derive(Clone, Copy)]
pub(crate) enum Choice<'a> {
    Install { link: &'a str, path: &'a str, priority: i64 },
    Remove(&'a str),
    Set(&'a str),
    Auto,
}

impl Group {
    /// Both programs open with the mode, and start a line with each path.
    fn parse(display: &str, name: &str) -> Self {
        let heading = display.lines().next().unwrap_or_default();
        let choices = display.lines().filter(|line| line.starts_with('/')).filter_map(|line| {
            let (path, details) = line.rsplit_once(" - ")?;
            let priority = details.split_whitespace().skip_while(|word| *word != "priority").nth(1);
            Some((path.to_owned(), priority.and_then(|number| number.parse().ok()).unwrap_or_default()))
        });
        let link_is = format!("link {name} is ");
        Self {
            automatic: heading.ends_with("auto mode") || heading.ends_with("status is auto."),
            link: display.lines().find_map(|line| line.trim_start().strip_prefix(&link_is)).map(String::from),
            choices: choices.collect(),
        }
    }

    pub fn priority(&self, path: &str) -> Option<i64> {
        self.choices.iter().find(|(own, _)| Utf8Path::new(own) == path).map(|(_, priority)| *priority)
    }
}

impl Reader {
    pub fn alternatives_program(&self) -> Result<&'static str> {
        let found =
            ["alternatives", "update-alternatives"].into_iter().find(|name| self.which(name).is_some());
        found.ok_or_else(|| {
            error!("the host has no update-alternatives").hint("make the link with file.symlink")
        })
    }

    /// What the alternative `name` points at.
    pub fn alternative(&self, name: &str) -> Option<Utf8PathBuf> {
        self.entry(format!("/etc/alternatives/{name}")).ok()??.link_target().map(Utf8Path::to_owned)
    }

    pub fn display_alternatives(&self, name: &str) -> Result<Output> {
        check_word(name, "the name of an alternative")?;
        self.query(&Command::new(self.alternatives_program()?).args(["--display", name]))
    }

    /// `None` if nothing is registered under this name.
    pub fn alternatives(&self, name: &str) -> Result<Option<Group>> {
        let output = self.display_alternatives(name)?;
        let is_unknown =
            ["no alternatives for", "No such file"].iter().any(|words| output.stderr.contains(words));
        if output.code == 2 && (is_unknown || output.stderr.is_empty()) {
            return Ok(None);
        }
        let mut group = Group::parse(&output.checked()?.stdout, name);
        if group.link.is_none() {
            let record = self.read_text(format!("/var/lib/alternatives/{name}"))?;
            group.link = record.and_then(|record| record.lines().nth(1).map(String::from));
        }
        Ok(Some(group))
    }
}

impl Choice<'_> {
    pub fn arguments(self, name: &str) -> Result<Vec<String>> {
        let absolute = |path: &str| match path.starts_with('/') {
            true => check_line(path, "the path").map(|()| path.to_owned()),
            false => Err(error!("'{path}' is not an absolute path").hint("start it with `/`")),
        };
        check_word(name, "the name of an alternative")?;
        Ok(match self {
            Self::Install { link, path, priority } => {
                vec!["--install".into(), absolute(link)?, name.into(), absolute(path)?, priority.to_string()]
            }
            Self::Remove(path) => vec!["--remove".into(), name.into(), absolute(path)?],
            Self::Set(path) => vec!["--set".into(), name.into(), absolute(path)?],
            Self::Auto => vec!["--auto".into(), name.into()],
        })
    }
}

impl Writer {
    /// Returns what the program said.
    pub fn change_alternative(&self, name: &str, choice: Choice) -> Result<String> {
        let command = Command::new(self.alternatives_program()?).args(choice.arguments(name)?);
        Ok(self.execute(&command)?.checked()?.stdout.trim_end().to_owned())
    }
}
