//! The steps that bring one thing in a server into line. States show them and take them; functions just take them.

use camino::Utf8Path;

use super::Run;
use crate::arguments::Arguments;
use crate::error::{Error, Result, error};
use crate::system::process::Command;
use crate::system::{Creation, Reader, Writer};
use crate::value::{Map, Value, map};

/// Arguments that say how something should be.
pub(crate) trait Planner: Arguments + Send + Sync + 'static {
    /// Only reads.
    fn plan(&self, host: &Reader, run: &dyn Run) -> Attempt<Plan>;
}

/// Why no plan can be made.
pub(crate) struct Obstacle {
    pub error: Error,
    /// What would remove it, if an earlier state were to make that.
    pub awaits: Option<Creation>,
}

pub(crate) type Attempt<T> = Result<T, Obstacle>;

impl Obstacle {
    pub fn lacking(creation: Creation, error: Error) -> Self {
        Self { error, awaits: Some(creation) }
    }

    /// For a program or server that does not answer, which a package or a service may mend.
    pub fn unanswered(error: Error) -> Self {
        Self::lacking(Creation::Server, error)
    }
}

impl From<Error> for Obstacle {
    fn from(error: Error) -> Self {
        Self { error, awaits: None }
    }
}

/// For a function, which cannot wait for other states.
pub(crate) trait OrError<T> {
    fn or_error(self) -> Result<T>;
}

impl<T> OrError<T> for Attempt<T> {
    fn or_error(self) -> Result<T> {
        self.map_err(|obstacle| obstacle.error)
    }
}

type Act = Box<dyn FnOnce(&Writer) -> Result<()>>;

struct Step {
    /// Completes "… would be" and "… was".
    deed: String,
    changes: Map,
    act: Act,
}

pub(crate) struct Plan {
    /// Such as `PostgreSQL database shop`.
    pub subject: String,
    pub creates: Vec<Creation>,
    /// Whether the same plan would be made again once it has been carried out.
    pub repeats: bool,
    /// Whether it goes beyond the journal, in a state that usually does not.
    pub is_lasting: bool,
    steps: Vec<Step>,
}

impl Plan {
    pub fn new(subject: impl Into<String>) -> Self {
        Self {
            subject: subject.into(),
            creates: Vec::new(),
            repeats: false,
            is_lasting: false,
            steps: Vec::new(),
        }
    }

    pub fn step(
        mut self,
        deed: impl Into<String>,
        changes: Map,
        act: impl FnOnce(&Writer) -> Result<()> + 'static,
    ) -> Self {
        self.steps.push(Step { deed: deed.into(), changes, act: Box::new(act) });
        self
    }

    pub fn running(self, deed: impl Into<String>, changes: Map, command: Command) -> Self {
        self.step(deed, changes, move |host| host.execute(&command)?.checked().map(drop))
    }

    /// Lets the later states of a dry run count on the subject.
    pub fn creating_it(mut self) -> Self {
        self.creates.push(in_server(self.subject.clone()));
        self
    }

    pub fn repeating(self, repeats: bool) -> Self {
        Self { repeats, ..self }
    }

    pub fn is_empty(&self) -> bool {
        self.steps.is_empty()
    }

    pub fn deeds(&self) -> String {
        Vec::from_iter(self.steps.iter().map(|step| step.deed.as_str())).join(" and ")
    }

    pub fn changes(&self) -> Map {
        self.steps.iter().flat_map(|step| &step.changes).collect()
    }

    /// Takes the steps, and adds the changes of each to `made` once it has succeeded.
    pub fn carry_out(self, host: &Writer, made: &mut Map) -> Result<()> {
        for Step { changes, act, .. } in self.steps {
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

/// One attribute's entry in `changes`.
pub(crate) fn old_and_new(old: impl Into<Value>, new: impl Into<Value>) -> Map {
    map! { "old" => old, "new" => new }
}

/// How a dry run knows the subject of a plan.
pub(crate) fn in_server(subject: String) -> Creation {
    Creation::Named("server object", subject)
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

/// A URI for `changes`, with `***` for its password.
pub(crate) fn without_password(uri: &str) -> String {
    let parts = uri.split_once("://").and_then(|(scheme, rest)| {
        let (login, place) = rest.rsplit_once('@')?;
        Some((scheme, login.split_once(':')?.0, place))
    });
    parts.map_or_else(|| uri.to_owned(), |(scheme, user, place)| format!("{scheme}://{user}:***@{place}"))
}
