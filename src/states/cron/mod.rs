//! `cron.*`: jobs and variables in a user's crontab.

mod crontab;
mod functions;
pub(crate) mod table;

use crate::arguments::{Checksums, Engine, Source, arguments};
use crate::contract::{Apply, Family, Inspect, State, StateEntry, Verdict, undoable};
use crate::creation::Creation;
use crate::error::Result;
use crate::states::cmd::options::given;
use crate::states::cmd::script::fetch;
use crate::states::file::text;
use crate::system::Reader;
use crate::value::{Map, Value, map};
use table::{Job, Outcome, Schedule, Table, Wanted};

pub(super) static FAMILY: Family = Family {
    states: STATES,
    functions: &[functions::FUNCTIONS],
    is_private: true,
    journaled: &[&crontab::CRONTAB],
    #[cfg(feature = "controller")]
    claims: |step, _, _| {
        // With an identifier, the command may change and the job stay the same.
        let name = step.arguments.text("identifier").filter(|name| !name.is_empty()).unwrap_or(&step.name);
        let mut claim = crate::contract::Claim::new("cron.absent", name, true);
        claim.arguments.set("user", "root");
        let claim = claim.with_those_of(step, &["user", "identifier", "special"]);
        (step.function == "present").then_some(claim).into_iter().collect()
    },
    ..Family::DEFAULT
};

static STATES: &[StateEntry] = &[
    undoable::<Present>("cron.present"),
    undoable::<Absent>("cron.absent"),
    undoable::<EnvPresent>("cron.env_present"),
    undoable::<EnvAbsent>("cron.env_absent"),
    undoable::<File>("cron.file"),
];

/// In a dry run, the crontab of a user or a cron that earlier states would bring is empty.
fn current(host: &Reader, user: &str) -> Result<String> {
    let awaits_user = host.may_appear(&Creation::User(user.to_owned())) && host.user(user)?.is_none();
    let awaits_cron = host.is_pending(&Creation::Unknown) && host.which("crontab").is_none();
    if awaits_user || awaits_cron { Ok(String::new()) } else { host.crontab(user) }
}

/// A state that changes one line of a table.
trait Edit {
    /// The user, and the state's name.
    fn subject(&self) -> (&str, &str);

    fn edit(&self, table: &mut Table) -> Result<Outcome>;
}

struct Edited {
    table: Table,
    comment: String,
}

fn check(state: &impl Edit, noun: &str, removes: bool, host: &Reader) -> Result<Verdict<Edited>> {
    let (user, name) = state.subject();
    if removes && host.user(user)?.is_none() {
        return Ok(Verdict::in_place(format!("There is no user {user}")));
    }
    let mut table = Table::parse(&current(host, user)?);
    let done = match state.edit(&mut table)? {
        Outcome::Unchanged if removes => {
            return Ok(Verdict::in_place(format!("The crontab of {user} has no such {noun}")));
        }
        Outcome::Unchanged => return Ok(Verdict::in_place(format!("The crontab of {user} has this {noun}"))),
        Outcome::Added => "added to",
        Outcome::Updated => "updated in",
        Outcome::Removed => "removed from",
    };
    let sentence = |tense| format!("The {noun} {tense} {done} the crontab of {user}");
    Ok(Verdict::change(
        Edited { table, comment: sentence("was") },
        sentence("would be"),
        map! { user => name },
    ))
}

fn apply(state: &impl Edit, Edited { table, comment }: Edited, on: &mut Apply) -> Result<String> {
    let (user, name) = state.subject();
    on.host.install_table(user, &table)?;
    on.changed(user, name);
    Ok(comment)
}

fn identifier(given: &Value, command: &str) -> Option<String> {
    match given {
        Value::Bool(false) => Some(command.to_owned()),
        Value::None => None,
        other => Some(other.to_string()).filter(|text| !text.is_empty()),
    }
}

arguments! {
    /// Puts a job in a user's crontab.
    struct Present {
        /// The command.
        name: String,
        /// Whose crontab.
        user: String = "root",
        /// As in crontab(5); `random` or a range such as `'10:20'` picks a number once.
        minute: String = "*",
        /// As `minute`.
        hour: String = "*",
        /// The day of the month; as `minute`.
        daymonth: String = "*",
        /// As `minute`.
        month: String = "*",
        /// The day of the week; as `minute`.
        dayweek: String = "*",
        /// A comment above the job.
        comment: Option<String>,
        /// Keep the job in the table, but disabled.
        commented: bool = false,
        /// What finds the job again when its command changes; by default the command.
        identifier: Value = false,
        /// A time such as `'@reboot'`, in place of the five fields.
        special: Option<String>,
    }
}

impl Edit for Present {
    fn subject(&self) -> (&str, &str) {
        (&self.user, self.name.trim())
    }

    fn edit(&self, table: &mut Table) -> Result<Outcome> {
        let fields =
            [&self.minute, &self.hour, &self.daymonth, &self.month, &self.dayweek].map(String::clone);
        table.set_job(Wanted(Job {
            schedule: given(&self.special)
                .map_or(Schedule::Fields(fields), |word| Schedule::Special(word.into())),
            command: self.name.trim().to_owned(),
            identifier: identifier(&self.identifier, self.name.trim()),
            comment: self.comment.clone(),
            disabled: self.commented,
        }))
    }
}

impl State for Present {
    type Change = Edited;

    fn check(&self, on: &Inspect) -> Result<Verdict<Edited>> {
        check(self, "job", false, on.host)
    }

    fn apply(&self, edited: Edited, on: &mut Apply) -> Result<String> {
        apply(self, edited, on)
    }
}

arguments! {
    /// Takes a job out of a user's crontab.
    struct Absent {
        /// The command.
        name: String,
        /// Whose crontab.
        user: String = "root",
        /// The job's identifier; by default the command.
        identifier: Value = false,
        /// The job's special time, such as `'@reboot'`; without it, such jobs are left alone.
        special: Option<String>,
    }
}

impl Edit for Absent {
    fn subject(&self) -> (&str, &str) {
        (&self.user, self.name.trim())
    }

    fn edit(&self, table: &mut Table) -> Result<Outcome> {
        let command = self.name.trim();
        let identifier = identifier(&self.identifier, command);
        Ok(table.remove_job(command, identifier.as_deref(), |schedule| match schedule {
            Schedule::Fields(_) => given(&self.special).is_none(),
            Schedule::Special(word) => given(&self.special) == Some(word),
        }))
    }
}

impl State for Absent {
    type Change = Edited;

    fn check(&self, on: &Inspect) -> Result<Verdict<Edited>> {
        check(self, "job", true, on.host)
    }

    fn apply(&self, edited: Edited, on: &mut Apply) -> Result<String> {
        apply(self, edited, on)
    }
}

arguments! {
    /// Sets a variable in a user's crontab.
    struct EnvPresent {
        /// The variable.
        name: String,
        /// Its value.
        value: String = "",
        /// Whose crontab.
        user: String = "root",
    }
}

impl Edit for EnvPresent {
    fn subject(&self) -> (&str, &str) {
        (&self.user, &self.name)
    }

    fn edit(&self, table: &mut Table) -> Result<Outcome> {
        table.set_variable(&self.name, &self.value)
    }
}

impl State for EnvPresent {
    type Change = Edited;

    fn check(&self, on: &Inspect) -> Result<Verdict<Edited>> {
        check(self, "variable", false, on.host)
    }

    fn apply(&self, edited: Edited, on: &mut Apply) -> Result<String> {
        apply(self, edited, on)
    }
}

arguments! {
    /// Takes a variable out of a user's crontab.
    struct EnvAbsent {
        /// The variable.
        name: String,
        /// Whose crontab.
        user: String = "root",
    }
}

impl Edit for EnvAbsent {
    fn subject(&self) -> (&str, &str) {
        (&self.user, self.name.trim())
    }

    fn edit(&self, table: &mut Table) -> Result<Outcome> {
        Ok(table.remove_variable(self.name.trim()))
    }
}

impl State for EnvAbsent {
    type Change = Edited;

    fn check(&self, on: &Inspect) -> Result<Verdict<Edited>> {
        check(self, "variable", true, on.host)
    }

    fn apply(&self, edited: Edited, on: &mut Apply) -> Result<String> {
        apply(self, edited, on)
    }
}

arguments! {
    /// Replaces a user's whole crontab with a file.
    struct File {
        /// A `salt://` or web URL, or a path on the host.
        name: Source<String>,
        /// The digest that a download must have.
        source_hash: Checksums<Option<String>>,
        /// Whose crontab.
        user: String = "root",
        /// Render the file with this engine first.
        template: Engine,
        /// Variables for the template.
        _context: Option<Map>,
        /// Variables for the template, where `context` has none.
        _defaults: Option<Map>,
        /// Replace a crontab that is not empty.
        replace: bool = true,
    }
    lacks: source_hash_name, backup, source_hash_sig, signed_by_any, signed_by_all
}

impl State for File {
    type Change = (String, Map);

    fn check(&self, on: &Inspect) -> Result<Verdict<Self::Change>> {
        let old = current(on.host, &self.user)?;
        if !self.replace && !old.is_empty() {
            return Ok(Verdict::in_place(format!("{} already has a crontab", self.user)));
        }
        let hash = given(&self.source_hash);
        let mut new =
            fetch(&self.name, hash, self.template.is_on(), on.host, on.run)?.text(on.host, on.run)?;
        // cron refuses a last line with no end.
        if !new.is_empty() && !new.ends_with('\n') {
            new.push('\n');
        }
        if new == old {
            return Ok(Verdict::in_place(format!("The crontab of {} matches the file", self.user)));
        }
        let changes = map! { "diff" => text::diff(&old, &new) };
        Ok(Verdict::change(
            (new, changes.clone()),
            format!("The crontab of {} would be replaced", self.user),
            changes,
        ))
    }

    fn apply(&self, (content, changes): Self::Change, on: &mut Apply) -> Result<String> {
        on.host.install_crontab(&self.user, content.as_bytes())?;
        on.changes = changes;
        Ok(format!("The crontab of {} was replaced", self.user))
    }
}
