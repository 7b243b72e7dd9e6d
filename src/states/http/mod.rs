//! `http.*`: a web request whose answer must be as expected. A dry run sends none, since any request may act.

mod functions;

use std::time::{Duration, Instant};

use crate::arguments::{Arguments, Call, Signature, arguments};
use crate::contract::{Apply, Family, Inspect, Platform, State, StateEntry, Verdict, state};
use crate::error::{Result, error};
use crate::pattern::{Flags, Regex};
use crate::value::{Map, Value};

pub(super) static FAMILY: Family = Family {
    states: STATES,
    functions: &[functions::FUNCTIONS],
    platform: Platform::Both,
    ..Family::DEFAULT
};

static STATES: &[StateEntry] =
    &[state::<Query>("http.query"), state::<Patient>("http.wait_for_successful_query")];

const USUAL_PATIENCE: Duration = Duration::from_secs(300);

arguments! {
    /// Makes a web request from the host, and fails unless the answer is as expected.
    struct Query {
        /// The URL.
        name: String,
        /// Text that the body must hold.
        r#match: Option<String>,
        /// `string`, or `pcre` for a regular expression.
        match_type: String = "string",
        /// The status code, or a list of those that will do.
        status: Vec<String>,
        /// `string`, `list`, or `pcre` for a regular expression.
        status_type: String = "string",
        /// Seconds to keep trying for.
        wait_for: Option<Duration>,
        /// Seconds between tries.
        request_interval: Duration = Duration::from_secs(1),
        /// Arguments of the function `http.query`, such as `method`, `data` and `header_dict`.
        .. request,
    }
    lacks: test_url
}

/// What the answer is searched for.
struct Expected {
    body: Option<Regex>,
    status: Option<Regex>,
}

/// A pattern that finds any of `wanted`. Plain text is escaped, and set between the two `fences`.
fn pattern(wanted: &[String], kind: &str, fences: [&str; 2]) -> Result<Option<Regex>> {
    let either = |each: fn(&str) -> String| Vec::from_iter(wanted.iter().map(|text| each(text))).join("|");
    let pattern = match kind {
        "pcre" => either(str::to_owned),
        "string" | "list" => format!("{}(?:{}){}", fences[0], either(crate::pattern::escape), fences[1]),
        other => return Err(error!("'{other}' is not a kind of match").hint("use string or pcre")),
    };
    (!wanted.is_empty()).then(|| Regex::new(&pattern, Flags::default())).transpose()
}

impl Query {
    /// Makes the request once, and says what is wrong with the answer.
    fn faults(&self, expected: &Expected, on: &Apply) -> Result<Vec<String>> {
        let mut named = self.request.clone();
        named.set("url", &self.name);
        named.set("status", true);
        named.set("text", true);
        let answer = on.run.call(on.host, "http.query", Call::named(named))?.value;
        let part = |name| answer.get(name).map(Value::to_string);
        let status = part("status").unwrap_or_default();
        if status == "0" {
            return Ok(vec![part("error").unwrap_or_default()]);
        }
        let mut faults = Vec::new();
        if let Some(wanted) = &expected.status
            && !wanted.is_found(&status)?
        {
            faults.push(format!("the status is {status}, not {}", self.status.join(" or ")));
        }
        if let (Some(wanted), Some(spelled)) = (&expected.body, &self.r#match) {
            match part("text") {
                Some(body) if wanted.is_found(&body)? => {}
                Some(_) => faults.push(format!("the body does not match '{spelled}'")),
                None => faults.push(format!("the body of an answer with status {status} is not searched")),
            }
        }
        Ok(faults)
    }
}

impl State for Query {
    type Change = Expected;

    fn check(&self, _: &Inspect) -> Result<Verdict<Expected>> {
        let expected = Expected {
            body: pattern(self.r#match.as_slice(), &self.match_type, ["", ""])?,
            status: pattern(&self.status, &self.status_type, ["^", "$"])?,
        };
        if expected.body.is_none() && expected.status.is_none() {
            return Err(error!("nothing is expected of the answer").hint("give `match` or `status`"));
        }
        Ok(Verdict::change(expected, "The request would be made", Map::new()))
    }

    fn apply(&self, expected: Expected, on: &mut Apply) -> Result<String> {
        let clock = Instant::now();
        loop {
            let faults = self.faults(&expected, on)?.join("; ");
            if faults.is_empty() {
                return Ok("The answer is as expected".into());
            }
            let Some(patience) = self.wait_for else { return Err(error!("{faults}")) };
            match patience.checked_sub(clock.elapsed()) {
                Some(_) if on.run.stop_requested() => return Err(error!("interrupted while {faults}")),
                Some(left) => std::thread::sleep(left.min(self.request_interval)),
                None => return Err(error!("after {} seconds, {faults}", patience.as_secs_f64())),
            }
        }
    }
}

struct Patient(Query);

impl Arguments for Patient {
    const SIGNATURE: &'static Signature = &Query::SIGNATURE.described(
        " Repeats a web request until the answer is as expected, for 300 seconds unless told otherwise.\n",
    );

    fn take_from(call: &mut Call) -> Result<Self> {
        let query = Query::take_from(call)?;
        Ok(Self(Query { wait_for: query.wait_for.or(Some(USUAL_PATIENCE)), ..query }))
    }
}

impl State for Patient {
    type Change = Expected;

    fn check(&self, on: &Inspect) -> Result<Verdict<Expected>> {
        self.0.check(on)
    }

    fn apply(&self, expected: Expected, on: &mut Apply) -> Result<String> {
        self.0.apply(expected, on)
    }
}
