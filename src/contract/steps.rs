//! A change that is a list of steps, for a thing in a server. A state shows and takes them; a function just takes them.

use camino::Utf8Path;

use super::{Apply, Inspect, Run, State, Verdict};
use crate::creation::Creation;
use crate::error::{Result, error};
use crate::protocol::Reboot;
use crate::system::machine::is_windows;
use crate::system::powershell::Cmdlets;
use crate::system::process::Command;
use crate::system::{Reader, Writer};
use crate::value::{Map, Value, map};

/// Windows finishes installing a feature while it starts.
const TIME_TO_RESTART: std::time::Duration = std::time::Duration::from_secs(3600);

pub(crate) type Act<T = ()> = Box<dyn FnOnce(&Writer) -> Result<T>>;

struct Deed {
    /// Completes "… would be" and "… was".
    words: String,
    changes: Map,
    act: Act,
}

pub(crate) struct Steps {
    /// Such as `PostgreSQL database shop`.
    pub subject: String,
    pub creates: Vec<Creation>,
    /// Whether the same steps would be found again once they have been taken.
    pub repeats: bool,
    /// Whether they go beyond the journal, in a state that usually does not.
    pub is_lasting: bool,
    /// Whether the host is restarted afterwards, if Windows asks for that.
    restarts: bool,
    deeds: Vec<Deed>,
}

impl Steps {
    pub fn new(subject: impl Into<String>) -> Self {
        Self {
            subject: subject.into(),
            creates: Vec::new(),
            repeats: false,
            is_lasting: false,
            restarts: false,
            deeds: Vec::new(),
        }
    }

    /// What a state would do, for a function that does the same work.
    pub fn of<S: State<Change = Self>>(state: &S, host: &Reader, run: &dyn Run) -> Result<Self> {
        Ok(match state.check(&Inspect { host, run })? {
            Verdict::Change(difference) => difference.change,
            _ => Self::new(""),
        })
    }

    pub fn step(
        mut self,
        words: impl Into<String>,
        changes: Map,
        act: impl FnOnce(&Writer) -> Result<()> + 'static,
    ) -> Self {
        self.deeds.push(Deed { words: words.into(), changes, act: Box::new(act) });
        self
    }

    pub fn running(self, words: impl Into<String>, changes: Map, command: Command) -> Self {
        self.step(words, changes, move |host| host.execute(&command)?.checked().map(drop))
    }

    pub fn with_cmdlets(self, words: impl Into<String>, changes: Map, cmdlets: Cmdlets) -> Self {
        self.step(words, changes, move |host| host.run_cmdlets(&cmdlets).map(drop))
    }

    pub fn restarting(self, restarts: bool) -> Self {
        Self { restarts, ..self }
    }

    /// Lets the later states of a dry run count on the subject.
    pub fn creating_it(mut self) -> Self {
        self.creates.push(in_server(&self.subject));
        self
    }

    pub fn repeating(self, repeats: bool) -> Self {
        Self { repeats, ..self }
    }

    pub fn is_empty(&self) -> bool {
        self.deeds.is_empty()
    }

    fn words(&self) -> String {
        Vec::from_iter(self.deeds.iter().map(|deed| deed.words.as_str())).join(" and ")
    }

    pub fn changes(&self) -> Map {
        self.deeds.iter().flat_map(|deed| &deed.changes).collect()
    }

    pub fn verdict(self) -> Result<Verdict<Self>> {
        if self.is_empty() {
            return Ok(Verdict::in_place(format!("{} needs no change", self.subject)));
        }
        let comment = format!("{} would be {}", self.subject, self.words());
        let (changes, creates, is_lasting) = (self.changes(), self.creates.clone(), self.is_lasting);
        Ok(Verdict::change(self, comment, changes).creating(creates).lasting(is_lasting))
    }

    /// Takes the steps and checks `state` again, so that a server cannot ignore a change unseen.
    pub fn apply(self, state: &impl State<Change = Self>, on: &mut Apply) -> Result<String> {
        let restarts = self.restarts;
        let comment = self.apply_until(on, &|on| Self::of(state, on.host, on.run))?;
        if !(is_windows() && restarts && on.host.was_asked_to_reboot()?) {
            return Ok(comment);
        }
        let arguments = map! { "timeout" => 0 };
        on.run.reboot(Reboot {
            boot_id: on.host.require_boot_id()?,
            arguments,
            patience: TIME_TO_RESTART,
        })?;
        Ok(format!("{comment}, and the host was rebooted"))
    }

    /// For a function that does the work of `state`, and checks it likewise.
    pub fn perform_checked(state: &impl State<Change = Self>, host: &Writer, run: &dyn Run) -> Result<bool> {
        let steps = Self::of(state, host, run)?;
        let repeats = steps.repeats;
        if steps.perform(host)? && !repeats && !Self::of(state, host, run)?.is_empty() {
            return Err(
                error!("the change was made, but did not take").hint("see whether a policy forbids it")
            );
        }
        Ok(true)
    }

    /// As [`Self::apply`], with the steps that are `left` afterwards.
    pub fn apply_until(self, on: &mut Apply, left: &dyn Fn(&Apply) -> Result<Self>) -> Result<String> {
        let (comment, repeats) = (format!("{} was {}", self.subject, self.words()), self.repeats);
        self.carry_out(on.host, &mut on.changes)?;
        if repeats {
            return Ok(comment);
        }
        let left = left(on).map_err(|cause| cause.during(format_args!("{comment}, but then")))?;
        if left.is_empty() {
            return Ok(comment);
        }
        Err(error!("{comment}, but it still differs: {}", Value::from(left.changes()).repr())
            .hint("write the arguments as the server reports them"))
    }

    /// Takes the steps, and adds the changes of each to `made` once it has succeeded.
    pub fn carry_out(self, host: &Writer, made: &mut Map) -> Result<()> {
        for Deed { changes, act, .. } in self.deeds {
            act(host)?;
            made.extend(changes);
        }
        Ok(())
    }

    /// Takes the steps, and says whether there were any.
    pub fn perform(self, host: &Writer) -> Result<bool> {
        let had_steps = !self.is_empty();
        self.carry_out(host, &mut Map::new()).map(|()| had_steps)
    }
}

/// Makes states of types whose method `steps` takes a [`Reader`].
macro_rules! by_steps {
    ($($state:ty),+) => {$(
        impl $crate::contract::State for $state {
            type Change = $crate::contract::steps::Steps;

            fn check(&self, on: &$crate::contract::Inspect) -> $crate::error::Result<$crate::contract::Verdict<Self::Change>> {
                self.steps(on.host)?.verdict()
            }

            fn apply(&self, steps: Self::Change, on: &mut $crate::contract::Apply) -> $crate::error::Result<String> {
                steps.apply(self, on)
            }
        }
    )+};
}
pub(crate) use by_steps;

/// How a dry run knows the subject of some steps.
pub(crate) fn in_server(subject: &str) -> Creation {
    Creation::named("server object", subject)
}

/// Fails unless a file can be put at `path`, or could in a real run.
pub(crate) fn require_folder_of(path: &Utf8Path, host: &Reader) -> Result<()> {
    let is_there = |folder: &&Utf8Path| {
        host.is_directory(*folder) || host.may_appear(&Creation::Directory(folder.to_path_buf()))
    };
    match path.parent().filter(|folder| !is_there(folder)) {
        Some(folder) => Err(error!("the directory {folder} does not exist").hint("create it first")),
        None => Ok(()),
    }
}
