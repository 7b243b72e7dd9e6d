//! `strftime` and `date_format`.

use chrono::{DateTime, Days, Local, NaiveDate, NaiveDateTime, NaiveTime};

use super::Table;
use super::numbers::as_float;
use crate::error::{Result, error};
use crate::render::jinja::args::Args;
use crate::render::jinja::eval::Machine;
use crate::render::jinja::object::Object;
use crate::system::time::format_time;

pub(super) const FILTERS: Table = &[("date_format", format_date), ("strftime", format_date)];

fn format_date(_: &Machine, date: &Object, args: Args) -> Result<Object> {
    let [format] = args.bind(["format"])?;
    let time = read(date.defined()?).and_then(|time| time.and_local_timezone(Local).earliest()).ok_or_else(
        || {
            error!("cannot read {} as a date", date.repr().unwrap_or_default())
                .hint("use None for now, seconds since 1970, or 2025-12-31 23:59:59")
        },
    )?;
    format_time(time.fixed_offset(), format.text_or("%Y-%m-%d")?).map(Object::from)
}

fn read(date: &Object) -> Option<NaiveDateTime> {
    if let Object::None = date {
        return Some(Local::now().naive_local());
    }
    date.as_str().and_then(|text| read_words(text.trim())).or_else(|| {
        let microseconds = as_float(date).filter(|seconds| seconds.abs() < 1e11)? * 1e6;
        Some(
            DateTime::from_timestamp_micros(microseconds.round() as i64)?.with_timezone(&Local).naive_local(),
        )
    })
}

fn read_words(text: &str) -> Option<NaiveDateTime> {
    const DAYS: [&str; 6] = ["%Y-%m-%d", "%Y/%m/%d", "%m/%d/%Y", "%d.%m.%Y", "%d %B %Y", "%B %d, %Y"];
    const TIMES: [&str; 4] = [" %H:%M:%S%.f", "T%H:%M:%S%.f", " %H:%M", "T%H:%M"];
    let now = Local::now().naive_local();
    let midnight = now.date().and_time(NaiveTime::MIN);
    match text.to_lowercase().as_str() {
        "now" => return Some(now),
        "today" => return Some(midnight),
        "tomorrow" => return midnight.checked_add_days(Days::new(1)),
        "yesterday" => return midnight.checked_sub_days(Days::new(1)),
        _ => {}
    }
    if let Ok(zoned) = DateTime::parse_from_rfc3339(text) {
        return Some(zoned.naive_local());
    }
    if let Some(compact) = NaiveDate::parse_from_str(text, "%Y%m%d").ok().filter(|_| text.len() == 8) {
        return Some(compact.and_time(NaiveTime::MIN));
    }
    let (day, rest) = DAYS.iter().find_map(|format| NaiveDate::parse_and_remainder(text, format).ok())?;
    let time = TIMES.iter().find_map(|format| NaiveTime::parse_from_str(rest, format).ok());
    Some(day.and_time(time.or(rest.is_empty().then_some(NaiveTime::MIN))?))
}
