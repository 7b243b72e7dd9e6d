//! The flags that shape output and logs. Each is also a setting.

use camino::Utf8PathBuf;
use clap::ValueEnum;
use log::LevelFilter;

use crate::error::{Error, Result, error};
use crate::report::{self, Detail, Format, Outlet, Palette, RecordFiles, Reporter, Style};
use crate::secrets;
use crate::tree::{Config, expand_home};
use crate::value::{Map, Value, map};

#[derive(clap::Args, Default)]
#[command(next_help_heading = "Output")]
pub(super) struct OutputFlags {
    /// The format of results
    #[arg(long, alias = "output", value_name = "FORMAT", ignore_case = true)]
    pub out: Option<Format>,
    /// Indent JSON by this much; -1 puts each document on one line
    #[arg(long, alias = "output-indent", value_name = "N", allow_negative_numbers = true)]
    out_indent: Option<i64>,
    /// Write results to this file
    #[arg(long, alias = "output-file", value_name = "FILE")]
    out_file: Option<Utf8PathBuf>,
    /// Add to that file instead of replacing it
    #[arg(long, alias = "output-file-append")]
    out_file_append: bool,
    /// Also write every host's outcome and states to this JSON file, however the run ends
    #[arg(long, value_name = "FILE")]
    report: Option<Utf8PathBuf>,
    /// Also write them to this file as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<Utf8PathBuf>,
    /// Also write them to this file as one web page, with diffs, a timeline and the graph
    #[arg(long, value_name = "FILE")]
    html: Option<Utf8PathBuf>,
    /// Print each line of a command as it comes, behind its host's id
    #[arg(long)]
    stream: bool,
    /// Print one document for all hosts, at the end
    #[arg(short, long)]
    r#static: bool,
    /// full, terse, mixed, changes or filter, each also with _id
    #[arg(long, alias = "state_output", value_name = "DETAIL")]
    state_output: Option<String>,
    /// False leaves out the states and the hosts that had nothing to do
    #[arg(long, alias = "state_verbose", value_name = "BOOL")]
    state_verbose: Option<String>,
    /// Never use colour, as with NO_COLOR
    #[arg(long, alias = "no-colour")]
    no_color: bool,
    /// Use colour even without a terminal
    #[arg(long, alias = "force-colour")]
    force_color: bool,
    /// Mask no secrets, and show every diff
    #[arg(long)]
    show_secrets: bool,
    /// Show where the time went: phases, and the slowest states and templates
    #[arg(long, hide_short_help = true)]
    profile: bool,
    /// quiet, error, warning, info, debug or trace
    #[arg(short, long, value_name = "LEVEL")]
    log_level: Option<String>,
    /// Also log to this file
    #[arg(long, value_name = "FILE")]
    log_file: Option<Utf8PathBuf>,
    /// The level for that file
    #[arg(long, value_name = "LEVEL")]
    log_file_level: Option<String>,
}

impl OutputFlags {
    pub fn settings(&self) -> Map {
        let format =
            self.out.and_then(|format| format.to_possible_value()).map(|name| name.get_name().to_owned());
        map! {
            "output" => format,
            "output_indent" => self.out_indent,
            "output_file" => self.out_file.clone(),
            "output_file_append" => self.out_file_append.then_some(true),
            "report_file" => self.report.clone(),
            "junit_file" => self.junit.clone(),
            "html_file" => self.html.clone(),
            "stream" => self.stream.then_some(true),
            "static" => self.r#static.then_some(true),
            "state_output" => self.state_output.clone(),
            "state_verbose" => self.state_verbose.clone(),
            "no_color" => self.no_color.then_some(true),
            "force_color" => self.force_color.then_some(true),
            "show_secrets" => self.show_secrets.then_some(true),
            "show_profile" => self.profile.then_some(true),
            "log_level" => self.log_level.clone(),
            "ssh_log_file" => self.log_file.clone(),
            "log_level_logfile" => self.log_file_level.clone(),
        }
    }

    /// Tells whoever reads only a report why there was no run.
    pub fn record_refusal(&self, error: &Error) {
        if self.out == Some(Format::Markdown) {
            let _ = Outlet::stdout().write(&report::markdown_refusal(error));
        }
        record_files([
            self.report.clone(),
            self.junit.clone(),
            self.html.clone(),
            typed_path("--retry-failed"),
        ])
        .refused(error);
    }

    /// For an error that comes before the configuration is read.
    pub fn stderr_palette(&self) -> Palette {
        let forced = self.force_color.then_some(true).or(self.no_color.then_some(false));
        Palette::choose(report::is_stderr_terminal(), forced)
    }
}

/// As [`OutputFlags::record_refusal`], for a command line that could not be parsed.
pub(super) fn record_bad_usage(refusal: &clap::Error) {
    let text = refusal.to_string();
    let error = Error::new(text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: "));
    record_files(["--report", "--junit", "--html", "--retry-failed"].map(typed_path)).refused(&error);
}

fn typed_path(flag: &str) -> Option<Utf8PathBuf> {
    let words = std::env::args_os().map(|word| word.into_string().unwrap_or_default());
    let words: Vec<_> = words.take_while(|word| word != "--").collect();
    words.iter().enumerate().rev().find_map(|(at, word)| match word.strip_prefix(flag)? {
        "" => words.get(at + 1).filter(|next| !next.starts_with('-')).map(Into::into),
        joined => joined.strip_prefix('=').map(Into::into),
    })
}

fn record_files(paths: [Option<Utf8PathBuf>; 4]) -> RecordFiles {
    let [json, junit, html, retried] = paths.map(|path| path.map(|path| expand_home(&path)));
    let real = |path: &Option<Utf8PathBuf>| path.as_ref()?.canonicalize().ok();
    RecordFiles { is_retried: real(&json).is_some() && real(&json) == real(&retried), json, junit, html }
}

fn is_on(config: &Config, key: &str) -> Result<bool> {
    config.setting(key)
}

/// Not the same as unset.
fn is_off(config: &Config, key: &str) -> Result<bool> {
    Ok(config.setting::<Option<bool>>(key)? == Some(false))
}

/// Whether the operator has asked for a form of output.
pub(super) fn is_chosen(config: &Config) -> bool {
    config.opts().flag("output") || config.opts().text("state_output") != Some("full")
}

/// With `--state-output=filter`, Salt takes the results to shorten or leave out from among the function's arguments.
pub(super) fn take_filters(words: &[String], config: &mut Config) -> Vec<String> {
    let is_filtering =
        config.opts().text("state_output").is_some_and(|it| it.to_lowercase().starts_with("filter"));
    let is_results = |list: &str| list.split(',').all(|word| ["True", "None", "False", ""].contains(&word));
    let mut rest = Vec::new();
    for word in words {
        match word.split_once('=').filter(|(_, list)| is_filtering && is_results(list)) {
            Some(("terse", list)) => config.set("state_output_terse", list),
            Some(("exclude", list)) => config.set("state_output_exclude", list),
            _ => rest.push(word.clone()),
        }
    }
    rest
}

/// Whether the setting lists each result, in the order of `Status`.
fn listed_results(config: &Config, key: &str) -> [bool; 3] {
    let listed =
        Vec::from_iter(config.get(key).into_iter().flat_map(Value::one_or_many).map(Value::to_string));
    ["True", "None", "False"]
        .map(|result| listed.iter().flat_map(|it| it.split(',')).any(|it| it.trim() == result))
}

pub(super) fn format(config: &Config) -> Result<Format> {
    config.setting::<Option<String>>("output")?.map_or(Ok(Format::default()), |name| {
        Format::from_str(&name, true).map_err(|_| {
            config.blame(
                "output",
                error!("brine has no output format '{name}'").hint("use nested, json or yaml"),
            )
        })
    })
}

fn is_for_terminal(config: &Config) -> bool {
    report::is_stdout_terminal() && config.get("output_file").is_none_or(Value::is_none)
}

fn style(config: &Config, fleet: bool) -> Result<Style> {
    let format = format(config)?;
    if matches!(format, Format::Sarif | Format::Github) {
        return Err(
            crate::error::error!("only `brine check` has this form of output").hint("use json, or --junit")
        );
    }
    let mut detail = config
        .setting::<Option<String>>("state_output")?
        .map_or(Ok(Detail::default()), |text| text.parse())?;
    detail.verbose = !is_off(config, "state_verbose")? && !is_on(config, "state_output_diff")?;
    detail.filter = ["state_output_exclude", "state_output_terse"].map(|key| listed_results(config, key));
    let refused = is_on(config, "no_color")? || is_off(config, "color")?;
    let forced = is_on(config, "force_color")?.then_some(true).or(refused.then_some(false));

    let indent = config.get("output_indent").and_then(Value::as_int).unwrap_or(4);
    Ok(Style {
        format,
        detail,
        indent: usize::try_from(indent.min(64)).ok(),
        all_at_once: is_on(config, "static")? || format.needs_all_hosts(),
        groups_several: false,
        fleet,
        stdout: Palette::choose(is_for_terminal(config), forced),
        stderr: Palette::choose(report::is_stderr_terminal(), forced),
    })
}

pub(super) fn reporter(config: &Config, fleet: bool) -> Result<Reporter> {
    unrecorded_reporter(config, fleet)?.recorded()
}

/// A person who has asked for no format gets a dry run by change, and of a plan only its summary.
pub(super) fn reporter_of_job(config: &Config, is_dry_run: bool, saves_plan: bool) -> Result<Reporter> {
    let mut style = style(config, true)?;
    if is_dry_run && is_for_terminal(config) && !is_chosen(config) {
        style.groups_several = !saves_plan;
        style.format = if saves_plan { Format::Quiet } else { style.format };
    }
    in_style(config, style)?.recorded()
}

/// Leaves the files of `--report`, `--junit` and `--html` as they are.
pub(super) fn unrecorded_reporter(config: &Config, fleet: bool) -> Result<Reporter> {
    in_style(config, style(config, fleet)?)
}

fn in_style(config: &Config, style: Style) -> Result<Reporter> {
    let output = match config.setting::<Option<Utf8PathBuf>>("output_file")? {
        Some(path) => Outlet::file(&path, is_on(config, "output_file_append")?, 0o666)?,
        None => Outlet::stdout(),
    };
    Ok(Reporter::new(style, output))
}

/// Tells of results that are missing. Markdown is read where stderr is not.
pub(super) fn tell_of_gap(config: &Config, error: &Error) -> Result<()> {
    let style = style(config, true)?;
    report::print_error(error, style.stderr);
    if style.format == Format::Markdown {
        let _ = Outlet::stdout().write(&report::markdown_gap(error));
    }
    Ok(())
}

/// Sets up what all output of the process goes through: the report files, masking and the log.
pub(super) fn start(config: &Config) -> Result<()> {
    let [json, junit, html, retried] =
        ["report_file", "junit_file", "html_file", "retry_failed"].map(|key| config.setting(key));
    record_files([json?, junit?, html?, retried?]).keep();
    if is_on(config, "show_profile")? {
        crate::profile::start();
    }
    secrets::show(is_on(config, "show_secrets")?);
    secrets::stand_under(config.setting("secret_keys")?);
    let written = config.opts().iter().filter(|(key, _)| key.as_str() != Some("secret_keys"));
    secrets::learn_from(&written.collect());
    let console = level(config, "log_level")?.unwrap_or(LevelFilter::Warn);
    report::mute(console == LevelFilter::Off && format(config) == Ok(Format::Quiet));
    let file_level = level(config, "log_level_logfile")?.unwrap_or(console);
    let file = config
        .setting::<Option<Utf8PathBuf>>("ssh_log_file")?
        .map(|path| Outlet::file(&path, true, 0o666))
        .transpose()?;
    report::start_logging(console, file.map(|file| (file, file_level)));
    Ok(())
}

fn level(config: &Config, key: &str) -> Result<Option<LevelFilter>> {
    let Some(name) = config.setting::<Option<String>>(key)? else { return Ok(None) };
    Ok(Some(match name.to_lowercase().as_str() {
        "quiet" => LevelFilter::Off,
        "critical" | "error" => LevelFilter::Error,
        "warning" | "warn" => LevelFilter::Warn,
        "info" | "profile" => LevelFilter::Info,
        "debug" => LevelFilter::Debug,
        "trace" | "garbage" | "all" => LevelFilter::Trace,
        _ => {
            return Err(
                error!("'{name}' is not a log level").hint("use quiet, error, warning, info, debug or trace")
            );
        }
    }))
}
