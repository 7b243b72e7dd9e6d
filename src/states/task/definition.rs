//! A task as Salt's arguments describe it, and as the Task Scheduler's XML does.

use chrono::{Local, NaiveDate, NaiveTime};
use roxmltree::Document;

use crate::arguments::{NonEmpty, arguments};
use crate::contract::old_and_new;
use crate::error::{Result, error};
use crate::system::Reader;
use crate::value::{Map, Value};

const DAYS: &str = "Sunday Monday Tuesday Wednesday Thursday Friday Saturday";
const MONTHS: &str = "January February March April May June July August September October November December";

/// What Windows leaves out of its XML, or adds to it.
const DEFAULTS: [(&str, &str); 14] = [
    ("Enabled", "true"),
    ("Hidden", "false"),
    ("RunOnlyIfIdle", "false"),
    ("DisallowStartIfOnBatteries", "true"),
    ("StopIfGoingOnBatteries", "true"),
    ("WakeToRun", "false"),
    ("RunOnlyIfNetworkAvailable", "false"),
    ("AllowStartOnDemand", "true"),
    ("StartWhenAvailable", "false"),
    ("AllowHardTerminate", "true"),
    ("MultipleInstancesPolicy", "IgnoreNew"),
    ("ExecutionTimeLimit", "PT72H"),
    ("StopAtDurationEnd", "false"),
    ("RunLevel", "LeastPrivilege"),
];

arguments! {
    pub(super) struct Definition {
        /// Only `Execute`: Windows no longer sends mail or shows messages.
        action_type: String = "Execute",
        /// The program.
        cmd: String,
        /// Its arguments, as one text.
        arguments: NonEmpty<String>,
        /// The folder that it starts in.
        start_in: NonEmpty<String>,
        /// `Once`, `Daily`, `Weekly`, `Monthly`, `MonthlyDay`, `OnBoot`, `OnLogon`, `OnIdle`, `OnTaskCreation`,
        /// `OnSessionChange` or `Event`.
        trigger_type: String,
        /// Whether the trigger is on.
        trigger_enabled: bool = true,
        /// Such as `2026-05-12`; by default the day on which the task is made.
        start_date: NonEmpty<String>,
        /// Such as `'03:00'`.
        start_time: NonEmpty<String>,
        /// When the trigger ends.
        end_date: NonEmpty<String>,
        /// At what time of that day.
        end_time: NonEmpty<String>,
        /// Start up to this much later, such as `30 minutes`.
        random_delay: NonEmpty<String>,
        /// Start this long after the boot, logon or event.
        delay: NonEmpty<String>,
        /// Run again at this interval, such as `2 hours`.
        repeat_interval: NonEmpty<String>,
        /// For this long; by default `Indefinitely`.
        repeat_duration: NonEmpty<String>,
        /// Stop the program when that is over.
        repeat_stop_at_duration_end: bool = false,
        /// `Daily`: every how many days.
        days_interval: u32 = 1_u32,
        /// `Weekly`: every how many weeks.
        weeks_interval: u32 = 1_u32,
        /// `Weekly` and `MonthlyDay`: such as `Sunday`.
        days_of_week: Vec<String>,
        /// `Monthly` and `MonthlyDay`: such as `January`.
        months_of_year: Vec<String>,
        /// `Monthly`: numbers.
        days_of_month: Vec<String>,
        /// `Monthly`: also on the last day.
        last_day_of_month: bool = false,
        /// `MonthlyDay`: `First`, `Second`, `Third` or `Fourth`.
        weeks_of_month: Vec<String>,
        /// `MonthlyDay`: also in the last week.
        last_week_of_month: bool = false,
        /// `Event`: the query, in XML.
        subscription: NonEmpty<String>,
        /// `OnSessionChange`: such as `SessionLock`.
        state_change: NonEmpty<String>,
        /// `OnSessionChange`: whose session.
        session_user_name: NonEmpty<String>,
        /// What the task is for.
        description: NonEmpty<String>,
        /// Whether the task is on.
        enabled: bool = true,
        /// Hide it in the Task Scheduler.
        hidden: bool = false,
        /// Run only when the machine is idle.
        run_if_idle: bool = false,
        /// How long it must have been idle.
        idle_duration: NonEmpty<String>,
        /// How long to wait for that.
        idle_wait_timeout: NonEmpty<String>,
        /// Do not start on batteries.
        ac_only: bool = true,
        /// Stop when the machine goes on batteries.
        stop_if_on_batteries: bool = true,
        /// Wake the machine for it.
        wake_to_run: bool = false,
        /// Run only with a network.
        run_if_network: bool = false,
        /// Let it be started by hand.
        allow_demand_start: bool = true,
        /// Make up for a start that was missed.
        start_when_available: bool = false,
        /// After a failure, start again this much later.
        restart_every: NonEmpty<String>,
        /// How often.
        restart_count: u32 = 3_u32,
        /// Stop it after this long; `False` for never.
        execution_time_limit: String = "3 days",
        /// End it by force if it does not stop.
        force_stop: bool = true,
        /// `Parallel`, `Queue`, `No New Instance` or `Stop Existing`.
        multiple_instances: String = "No New Instance",
    }
}

/// The leaves of the XML, each with its path below `Task`, in the schema's order.
#[derive(Default)]
pub(super) struct Settings {
    leaves: Vec<(String, String)>,
    /// Without `start_date`, any day will do.
    is_any_day: bool,
}

/// `2 hours` as `PT2H`.
fn duration(text: &str) -> Result<String> {
    let lowered = text.to_lowercase();
    let (count, unit) = lowered.split_once(' ').unwrap_or(("0", &lowered));
    match (count.parse::<u32>(), unit.trim_end_matches('s')) {
        (Ok(0), "immediately" | "indefinitely" | "false") => Ok("PT0S".into()),
        (Ok(count), "day") => Ok(format!("P{count}D")),
        (Ok(count), unit @ ("hour" | "minute" | "second")) => {
            Ok(format!("PT{count}{}", unit[..1].to_uppercase()))
        }
        _ => {
            Err(error!("'{text}' is no length of time")
                .hint("write it as `30 minutes`, `2 hours` or `1 day`"))
        }
    }
}

/// Windows may write a length of time in other units.
fn seconds(text: &str) -> Option<u64> {
    let parts = text.strip_prefix('P')?.replace('T', "");
    parts.split_inclusive(['D', 'H', 'M', 'S']).try_fold(0_u64, |sum, part| {
        let (count, unit) = part.split_at_checked(part.len() - 1)?;
        let unit = [1, 60, 3600, 86400]["SMHD".find(unit)?];
        sum.checked_add(count.parse::<u64>().ok()?.checked_mul(unit)?)
    })
}

fn moment(date: Option<&str>, time: Option<&str>) -> Result<String> {
    let day = |text: &str| {
        let forms = ["%m-%d-%y", "%m/%d/%y", "%Y-%m-%d", "%m-%d-%Y", "%m/%d/%Y", "%Y/%m/%d"];
        let found = forms.iter().find_map(|form| NaiveDate::parse_from_str(text, form).ok());
        found.ok_or_else(|| error!("'{text}' is no date").hint("write it as 2026-05-12"))
    };
    let hour = |text: &str| {
        let forms = ["%I:%M:%S %p", "%I:%M %p", "%H:%M:%S", "%H:%M"];
        let found = forms.iter().find_map(|form| NaiveTime::parse_from_str(text, form).ok());
        found.ok_or_else(|| error!("'{text}' is no time of day").hint("write it in quotes, as '13:30'"))
    };
    let day = date.map_or_else(|| Ok(Local::now().date_naive()), day)?;
    Ok(day.and_time(time.map_or(Ok(NaiveTime::MIN), hour)?).format("%Y-%m-%dT%H:%M:%S").to_string())
}

/// The places of `given` among `all`, in order.
fn chosen(argument: &str, given: &[String], all: &'static str) -> Result<Vec<(usize, &'static str)>> {
    let is_given = |name: &str| given.iter().any(|it| it.eq_ignore_ascii_case(name));
    if given.iter().any(|it| !all.split(' ').any(|name| name.eq_ignore_ascii_case(it))) {
        return Err(
            error!("`{argument}` has an unknown name").hint(format!("use {}", all.replace(' ', ", ")))
        );
    }
    Ok(all.split(' ').enumerate().filter(|(_, name)| is_given(name)).collect())
}

impl Settings {
    fn add(&mut self, path: impl Into<String>, value: impl ToString) {
        self.leaves.push((path.into(), value.to_string()));
    }

    fn add_given(&mut self, path: impl Into<String>, value: &NonEmpty<String>) {
        self.leaves.extend(value.0.clone().map(|value| (path.into(), value)));
    }

    fn add_duration(&mut self, path: impl Into<String>, value: &NonEmpty<String>) -> Result<()> {
        let length = value.0.as_deref().map(duration).transpose()?;
        self.add_given(path, &NonEmpty(length.filter(|length| length != "PT0S")));
        Ok(())
    }

    pub fn xml(&self) -> String {
        let mut xml = r#"<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">"#
            .to_owned();
        let mut open: Vec<&str> = Vec::new();
        for (path, value) in self.leaves.iter().map(|(path, value)| (&**path, &**value)).chain([("", "")]) {
            let tags = Vec::from_iter(path.split('/').filter(|tag| !tag.is_empty()));
            let shared = open.iter().zip(&tags).take_while(|(one, other)| one == other).count();
            let shared = shared.min(tags.len().saturating_sub(1));
            xml.extend(open.drain(shared..).rev().map(|tag| format!("</{tag}>")));
            xml.extend(tags[shared..].iter().map(|tag| format!("<{tag}>")));
            xml += &value.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
            open = tags;
        }
        xml + "</Task>"
    }

    /// What differs in the task that the host has, by the paths in its XML.
    pub fn differences(&self, host: &Reader, xml: &str) -> Result<Map> {
        let document = Document::parse(xml).map_err(|cause| error!("the task's XML is damaged: {cause}"))?;
        let leaves =
            document.descendants().filter(|node| node.is_element() && node.first_element_child().is_none());
        let found = Vec::from_iter(leaves.map(|leaf| {
            let mut tags =
                Vec::from_iter(leaf.ancestors().filter(|it| it.is_element()).map(|it| it.tag_name().name()));
            tags.pop();
            tags.reverse();
            (tags.join("/"), leaf.text().unwrap_or_default().trim().to_owned())
        }));
        // Windows adds settings of its own, but no trigger or action.
        let is_whole = |path: &&String| path.starts_with("Triggers/") || path.starts_with("Actions/");
        let paths = self
            .leaves
            .iter()
            .map(|(path, _)| path)
            .chain(found.iter().map(|(path, _)| path).filter(is_whole));
        let mut changes = Map::new();
        for path in paths {
            let [old, new] = [&found, &self.leaves].map(|leaves| values(leaves, path));
            if old.len() != new.len()
                || !old.iter().zip(&new).all(|(old, new)| self.is_same(host, path, old, new))
            {
                changes.set(path, old_and_new(Value::from(old.join(", ")), new.join(", ")));
            }
        }
        Ok(changes)
    }

    fn is_same(&self, host: &Reader, path: &str, old: &str, new: &str) -> bool {
        match path.rsplit('/').next().unwrap_or_default() {
            "UserId" => host.not_among(&[old.into()], &[new.into()]).is_empty(),
            "StartBoundary" if self.is_any_day => old.get(10..19) == new.get(10..19),
            "StartBoundary" | "EndBoundary" => old.get(..19) == new.get(..19),
            _ => old == new.trim() || seconds(old).is_some_and(|old| Some(old) == seconds(new)),
        }
    }
}

fn values<'a>(leaves: &'a [(String, String)], path: &str) -> Vec<&'a str> {
    let given = Vec::from_iter(leaves.iter().filter(|(own, _)| own == path).map(|(_, value)| value.as_str()));
    let default = DEFAULTS.iter().find(|(name, _)| path.rsplit('/').next() == Some(name));
    if given.is_empty() { default.map(|(_, value)| *value).into_iter().collect() } else { given }
}

impl Definition {
    pub fn settings(&self, user: &str, has_password: bool) -> Result<Settings> {
        if !self.action_type.eq_ignore_ascii_case("Execute") {
            return Err(error!("Windows no longer has actions of the type '{}'", self.action_type)
                .hint("use Execute"));
        }
        let mut task = Settings { is_any_day: self.start_date.0.is_none(), ..Settings::default() };
        task.add_given("RegistrationInfo/Description", &self.description);
        self.add_trigger(&mut task)?;
        let services = [("system", "S-1-5-18"), ("localservice", "S-1-5-19"), ("networkservice", "S-1-5-20")];
        let plain = user.to_lowercase().replace(' ', "");
        let service = services.iter().find(|(name, _)| *name == plain.trim_start_matches(r"ntauthority\"));
        task.add("Principals/Principal/UserId", service.map_or(user, |(_, sid)| sid));
        if service.is_none() {
            task.add(
                "Principals/Principal/LogonType",
                if has_password { "Password" } else { "InteractiveToken" },
            );
        }
        task.add("Principals/Principal/RunLevel", "HighestAvailable");
        self.add_settings(&mut task)?;
        task.add("Actions/Exec/Command", &self.cmd);
        task.add_given("Actions/Exec/Arguments", &self.arguments);
        task.add_given("Actions/Exec/WorkingDirectory", &self.start_in);
        Ok(task)
    }

    fn add_settings(&self, task: &mut Settings) -> Result<()> {
        for (name, flag) in [
            ("Enabled", self.enabled),
            ("Hidden", self.hidden),
            ("RunOnlyIfIdle", self.run_if_idle),
            ("DisallowStartIfOnBatteries", self.ac_only),
            ("StopIfGoingOnBatteries", self.stop_if_on_batteries),
            ("WakeToRun", self.wake_to_run),
            ("RunOnlyIfNetworkAvailable", self.run_if_network),
            ("AllowStartOnDemand", self.allow_demand_start),
            ("StartWhenAvailable", self.start_when_available),
            ("AllowHardTerminate", self.force_stop),
        ] {
            task.add(format!("Settings/{name}"), flag);
        }
        let policy = match self.multiple_instances.to_lowercase().as_str() {
            "parallel" => "Parallel",
            "queue" => "Queue",
            "no new instance" => "IgnoreNew",
            "stop existing" => "StopExisting",
            other => {
                return Err(error!("`multiple_instances` cannot be '{other}'")
                    .hint("use Parallel, Queue, No New Instance or Stop Existing"));
            }
        };
        task.add("Settings/MultipleInstancesPolicy", policy);
        task.add("Settings/ExecutionTimeLimit", duration(&self.execution_time_limit)?);
        task.add_duration("Settings/IdleSettings/Duration", &self.idle_duration)?;
        task.add_duration("Settings/IdleSettings/WaitTimeout", &self.idle_wait_timeout)?;
        if self.restart_every.0.as_ref().is_some_and(|every| every != "False") {
            task.add_duration("Settings/RestartOnFailure/Interval", &self.restart_every)?;
            task.add("Settings/RestartOnFailure/Count", self.restart_count);
        }
        Ok(())
    }

    fn add_trigger(&self, task: &mut Settings) -> Result<()> {
        let kind = self.trigger_type.to_lowercase();
        let tag = match kind.as_str() {
            "once" => "Time",
            "daily" | "weekly" | "monthly" | "monthlyday" => "Calendar",
            "onboot" => "Boot",
            "onlogon" => "Logon",
            "onidle" => "Idle",
            "ontaskcreation" => "Registration",
            "onsessionchange" => "SessionStateChange",
            "event" => "Event",
            _ => {
                return Err(error!("there is no trigger '{}'", self.trigger_type)
                    .hint("see sys.state_doc task.present"));
            }
        };
        let at = |name: &str| format!("Triggers/{tag}Trigger/{name}");
        task.add(at("Enabled"), self.trigger_enabled);
        task.add(at("StartBoundary"), moment(self.start_date.0.as_deref(), self.start_time.0.as_deref())?);
        if self.end_date.0.is_some() {
            task.add(at("EndBoundary"), moment(self.end_date.0.as_deref(), self.end_time.0.as_deref())?);
        }
        if self.repeat_interval.0.is_some() {
            task.add_duration(at("Repetition/Interval"), &self.repeat_interval)?;
            task.add_duration(at("Repetition/Duration"), &self.repeat_duration)?;
            task.add(at("Repetition/StopAtDurationEnd"), self.repeat_stop_at_duration_end);
        }
        task.add_duration(at("RandomDelay"), &self.random_delay)?;
        task.add_given(at("Subscription"), &self.subscription);
        task.add_given(at("UserId"), &self.session_user_name);
        task.add_duration(at("Delay"), &self.delay)?;
        task.add_given(at("StateChange"), &self.state_change);
        let schedule = match kind.as_str() {
            "daily" => "ScheduleByDay",
            "weekly" => "ScheduleByWeek",
            "monthly" => "ScheduleByMonth",
            "monthlyday" => "ScheduleByMonthDayOfWeek",
            _ => return Ok(()),
        };
        self.add_schedule(task, &kind, &|name| at(&format!("{schedule}/{name}")))
    }

    fn add_schedule(&self, task: &mut Settings, kind: &str, at: &dyn Fn(&str) -> String) -> Result<()> {
        let require = |argument: &str, is_given: bool| match is_given {
            true => Ok(()),
            false => Err(error!("a {} trigger needs `{argument}`", self.trigger_type).hint("add it")),
        };
        match kind {
            "daily" => task.add(at("DaysInterval"), self.days_interval),
            "weekly" => task.add(at("WeeksInterval"), self.weeks_interval),
            "monthly" => {
                require("days_of_month", !self.days_of_month.is_empty() || self.last_day_of_month)?;
                let mut days = self.days_of_month.clone();
                days.sort_by_key(|day| day.parse::<u8>().ok());
                days.extend(self.last_day_of_month.then(|| "Last".into()));
                days.iter().for_each(|day| task.add(at("DaysOfMonth/Day"), day));
            }
            _ => {
                require("weeks_of_month", !self.weeks_of_month.is_empty() || self.last_week_of_month)?;
                let weeks = chosen("weeks_of_month", &self.weeks_of_month, "First Second Third Fourth")?;
                let weeks = weeks.iter().map(|(index, _)| (index + 1).to_string());
                weeks
                    .chain(self.last_week_of_month.then(|| "Last".into()))
                    .for_each(|it| task.add(at("Weeks/Week"), it));
            }
        }
        let lists = [
            (["weekly", "monthlyday"], "days_of_week", &self.days_of_week, DAYS, "DaysOfWeek"),
            (["monthly", "monthlyday"], "months_of_year", &self.months_of_year, MONTHS, "Months"),
        ];
        for (_, argument, given, all, tag) in lists.into_iter().filter(|(kinds, ..)| kinds.contains(&kind)) {
            require(argument, !given.is_empty())?;
            chosen(argument, given, all)?
                .iter()
                .for_each(|(_, name)| task.add(at(&format!("{tag}/{name}")), ""));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::arguments::{Arguments, Call};
    use crate::value::map;

    /// As Windows gives a task back: in its own order and units, with additions, and without its defaults.
    const EXPORTED: &str = r#"<?xml version="1.0" encoding="UTF-16"?>
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <RegistrationInfo><URI>\Backup</URI></RegistrationInfo>
  <Principals><Principal id="Author"><UserId>S-1-5-18</UserId><RunLevel>HighestAvailable</RunLevel></Principal></Principals>
  <Settings>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries><ExecutionTimeLimit>PT24H</ExecutionTimeLimit>
    <IdleSettings><StopOnIdleEnd>true</StopOnIdleEnd></IdleSettings>
  </Settings>
  <Triggers><CalendarTrigger>
    <StartBoundary>2021-05-23T03:00:00+02:00</StartBoundary>
    <ScheduleByWeek><WeeksInterval>1</WeeksInterval><DaysOfWeek><Sunday /></DaysOfWeek></ScheduleByWeek>
  </CalendarTrigger></Triggers>
  <Actions Context="Author"><Exec><Command>cmd</Command><Arguments>/c a &amp; b</Arguments></Exec></Actions>
</Task>"#;

    #[test]
    fn a_task_is_compared_by_its_meaning() {
        let differing = |day: &str, xml: Option<&str>| {
            let given = map! {
                "cmd" => "cmd", "arguments" => "/c a & b", "trigger_type" => "Weekly", "start_time" => "03:00",
                "days_of_week" => vec![day], "execution_time_limit" => "1 day", "ac_only" => false,
            };
            let task = Definition::bind(Call::named(given)).unwrap().settings("System", false).unwrap();
            let changes = task.differences(&Reader::default(), xml.unwrap_or(&task.xml())).unwrap();
            Vec::from_iter(changes.keys().map(|path| path.to_string().rsplit('/').next().unwrap().to_owned()))
        };
        assert_eq!(differing("sunday", None), [""; 0]);
        assert_eq!(differing("sunday", Some(EXPORTED)), [""; 0]);
        assert_eq!(differing("Monday", Some(EXPORTED)), ["Monday", "Sunday"]);
    }
}
