//! `cron.*`: users' crontabs.

use camino::Utf8PathBuf;

use super::table::{Job, Outcome, Schedule, Table, Wanted};
use crate::contract::{Reply, functions};
use crate::error::{Result, error};
use crate::system::{Reader, Writer};
use crate::value::{Map, Value, map};

functions! {
    /// A user's crontab, as text.
    "cron.raw_cron" RawCron {
        /// Whose crontab.
        user: String,
    } => raw_cron(given, host);

    /// A user's crontab, as `pre`, `crons`, `special` and `env`.
    "cron.list_tab" | "cron.ls" ListTab {
        /// Whose crontab.
        user: String,
    } => list_tab(given, host);

    /// One job, or `False`.
    "cron.get_entry" GetEntry {
        /// Whose crontab.
        user: String,
        /// The job's identifier.
        identifier: Option<String>,
        /// Its command, if no identifier is given.
        cmd: Option<String>,
    } => get_entry(given, host);

    /// Adds or updates a job, and returns `new`, `updated` or `present`.
    "cron.set_job" SetJob {
        /// Whose crontab.
        user: String,
        /// As in crontab(5), or `random`.
        minute: String,
        /// As `minute`.
        hour: String,
        /// The day of the month.
        daymonth: String,
        /// As `minute`.
        month: String,
        /// The day of the week.
        dayweek: String,
        /// The command.
        cmd: String,
        /// Keep the job in the table, but disabled.
        commented: bool = false,
        /// A comment above the job.
        comment: Option<String>,
        /// What finds the job again when its command changes.
        identifier: Option<String>,
    } => set_job(given, host);

    /// Adds or updates a job with a special time, and returns `new`, `updated` or `present`.
    "cron.set_special" SetSpecial {
        /// Whose crontab.
        user: String,
        /// A time such as `@reboot`.
        special: String,
        /// The command.
        cmd: String,
        /// Keep the job in the table, but disabled.
        commented: bool = false,
        /// A comment above the job.
        comment: Option<String>,
        /// What finds the job again when its command changes.
        identifier: Option<String>,
    } => set_special(given, host);

    /// Removes a job, and returns `removed` or `absent`.
    "cron.rm_job" | "cron.rm" RmJob {
        /// Whose crontab.
        user: String,
        /// The command.
        cmd: String,
        /// Only if the job has this minute.
        minute: Option<String>,
        /// Only if it has this hour.
        hour: Option<String>,
        /// Only if it has this day of the month.
        daymonth: Option<String>,
        /// Only if it has this month.
        month: Option<String>,
        /// Only if it has this day of the week.
        dayweek: Option<String>,
        /// The job's identifier.
        identifier: Option<String>,
    } => rm_job(given, host);

    /// Removes a job with a special time, and returns `removed` or `absent`.
    "cron.rm_special" RmSpecial {
        /// Whose crontab.
        user: String,
        /// The command.
        cmd: String,
        /// Only if the job has this time.
        special: Option<String>,
        /// The job's identifier.
        identifier: Option<String>,
    } => rm_special(given, host);

    /// Sets a variable, and returns `new`, `updated` or `present`.
    "cron.set_env" SetEnv {
        /// Whose crontab.
        user: String,
        /// The variable.
        name: String,
        /// Its value.
        value: String = "",
    } => set_env(given, host);

    /// Removes a variable, and returns `removed` or `absent`.
    "cron.rm_env" RmEnv {
        /// Whose crontab.
        user: String,
        /// The variable.
        name: String,
    } => rm_env(given, host);

    /// Replaces a user's whole crontab.
    "cron.write_cron_file" WriteCronFile {
        /// Whose crontab.
        user: String,
        /// A file on the host.
        path: Utf8PathBuf,
    } => write_cron_file(given, host);
}

fn raw_cron(raw: RawCron, host: &Reader) -> Result<impl Reply> {
    host.crontab(&raw.user)
}

fn list_tab(list: ListTab, host: &Reader) -> Result<impl Reply> {
    let table = Table::parse(&host.crontab(&list.user)?);
    let (special, timed): (Vec<_>, Vec<_>) =
        table.jobs.iter().map(describe).partition(|job| job.contains_key("spec"));
    let variables: Value =
        table.variables.iter().map(|(name, value)| map! { "name" => name, "value" => value }).collect();
    Ok(map! { "pre" => table.by_hand, "crons" => timed, "special" => special, "env" => variables })
}

fn get_entry(get: GetEntry, host: &Reader) -> Result<impl Reply> {
    let table = Table::parse(&host.crontab(&get.user)?);
    let found = table.jobs.iter().find(|job| match get.identifier {
        Some(_) => job.identifier == get.identifier,
        None => Some(&job.command) == get.cmd.as_ref(),
    });
    Ok(found.map_or(Value::Bool(false), |job| describe(job).into()))
}

fn set_job(set: SetJob, host: &Writer) -> Result<impl Reply> {
    let schedule = Schedule::Fields([set.minute, set.hour, set.daymonth, set.month, set.dayweek]);
    let job = Job {
        schedule,
        command: set.cmd,
        identifier: set.identifier,
        comment: set.comment,
        disabled: set.commented,
    };
    edit(host, &set.user, "present", |table| table.set_job(Wanted(job)))
}

fn set_special(set: SetSpecial, host: &Writer) -> Result<impl Reply> {
    let schedule = Schedule::Special(set.special);
    let job = Job {
        schedule,
        command: set.cmd,
        identifier: set.identifier,
        comment: set.comment,
        disabled: set.commented,
    };
    edit(host, &set.user, "present", |table| table.set_job(Wanted(job)))
}

fn rm_job(rm: RmJob, host: &Writer) -> Result<impl Reply> {
    let wanted = [&rm.minute, &rm.hour, &rm.daymonth, &rm.month, &rm.dayweek];
    let fits = |(field, wanted): (&String, &Option<String>)| {
        wanted.as_ref().is_none_or(|wanted| wanted == field || (wanted == "random" && field != "*"))
    };
    let on = |schedule: &Schedule| matches!(schedule, Schedule::Fields(fields) if fields.iter().zip(wanted).all(fits));
    edit(host, &rm.user, "absent", |table| Ok(table.remove_job(&rm.cmd, rm.identifier.as_deref(), on)))
}

fn rm_special(rm: RmSpecial, host: &Writer) -> Result<impl Reply> {
    let on = |schedule: &Schedule| matches!(schedule, Schedule::Special(word) if rm.special.as_ref().is_none_or(|it| it == word));
    edit(host, &rm.user, "absent", |table| Ok(table.remove_job(&rm.cmd, rm.identifier.as_deref(), on)))
}

fn set_env(set: SetEnv, host: &Writer) -> Result<impl Reply> {
    edit(host, &set.user, "present", |table| table.set_variable(&set.name, &set.value))
}

fn rm_env(rm: RmEnv, host: &Writer) -> Result<impl Reply> {
    edit(host, &rm.user, "absent", |table| Ok(table.remove_variable(&rm.name)))
}

fn write_cron_file(write: WriteCronFile, host: &Writer) -> Result<impl Reply> {
    let content = host.read(&write.path)?.ok_or_else(|| error!("there is no file {}", write.path))?;
    host.install_crontab(&write.user, &content).map(|()| true)
}

fn edit(
    host: &Writer,
    user: &str,
    unchanged: &'static str,
    change: impl FnOnce(&mut Table) -> Result<Outcome>,
) -> Result<&'static str> {
    let mut table = Table::parse(&host.crontab(user)?);
    let word = match change(&mut table)? {
        Outcome::Unchanged => return Ok(unchanged),
        Outcome::Added => "new",
        Outcome::Updated => "updated",
        Outcome::Removed => "removed",
    };
    host.install_table(user, &table).map(|()| word)
}

fn describe(job: &Job) -> Map {
    let mut entry: Map = match &job.schedule {
        Schedule::Fields(fields) => {
            ["minute", "hour", "daymonth", "month", "dayweek"].into_iter().zip(fields).collect()
        }
        Schedule::Special(word) => map! { "spec" => word },
    };
    entry.extend(map! {
        "identifier" => job.identifier.as_ref(),
        "cmd" => &job.command,
        "comment" => job.comment.as_ref(),
        "commented" => job.disabled,
    });
    entry
}
