//! The jobs `state.request`, `run_request`, `check_request` and `clear_request`.

use super::{Job, Task};
use crate::arguments::{Arguments, Call, Signature, arguments};
use crate::error::{Result, error};
use crate::report::{Body, HostReport};
use crate::rollout::requests::{Requested, Requests, Role};
use crate::tree::Config;
use crate::value::{Map, Value};

arguments! {
    /// Makes a dry run, and keeps its arguments on the controller for `state.run_request`.
    struct Make {
        /// SLS names, joined by commas; by default the highstate.
        mods: Value = (),
        /// What to call the request.
        name: String = "default",
        /// The other arguments of `state.apply`, but not `pillar`.
        .. others,
    }
}

arguments! {
    /// Applies what was requested, from the tree as it is now, and clears the request. Other hosts are left alone.
    struct Run {
        /// The request.
        name: String = "default",
        /// More arguments of `state.apply`.
        .. others,
    }
}

arguments! {
    /// Shows or clears a host's requests.
    struct Select {
        /// Only this one.
        name: Option<String>,
    }
}

pub(super) const FUNCTIONS: [(&str, &Signature); 4] = [
    ("request", Make::SIGNATURE),
    ("run_request", Run::SIGNATURE),
    ("check_request", Select::SIGNATURE),
    ("clear_request", Select::SIGNATURE),
];

/// The request that a job of states makes or runs.
pub(super) struct Request {
    store: Requests,
    name: String,
    role: Role,
}

/// A job that only shows or clears requests.
pub(in crate::rollout) struct Lookup {
    store: Requests,
    name: Option<String>,
    clears: bool,
}

impl Lookup {
    pub fn answer(&self, host: &str) -> Result<Value> {
        let name = self.name.as_deref();
        if self.clears { self.store.clear(host, name).map(Value::from) } else { self.store.show(host, name) }
    }
}

impl Job {
    pub(super) fn for_request(function: &str, call: Call, config: &Config) -> Result<Self> {
        let store = Requests::open(config)?;
        let states = |function, Requested { mods, kwargs }| {
            Self::for_states(function, Call { positional: vec![mods], named: kwargs }, config)
        };
        let (job, name, role) = match function {
            "request" => {
                let Make { mods, name, others: mut kwargs } = Make::bind(call)?;
                kwargs.take("test");
                if kwargs.contains_key("pillar") {
                    return Err(error!("`pillar` would be stored in the clear")
                        .hint("give it to state.run_request, or use --save-plan"));
                }
                let requested = Requested { mods, kwargs };
                (states("test", requested.clone())?, name, Role::Makes(requested))
            }
            "run_request" => {
                let Run { name, others } = Run::bind(call)?;
                let (mut requested, hosts) = store.pending(&name)?;
                requested.kwargs.extend(others);
                (states("apply", requested)?, name, Role::Runs(hosts))
            }
            _ => {
                let (name, clears) = (Select::bind(call)?.name, function == "clear_request");
                return Ok(Self::of(Task::Requests(Lookup { store, name, clears })));
            }
        };
        Ok(Self { request: Some(Request { store, name, role }), ..job })
    }

    /// The answer of a host for which the request that this job runs was never made.
    pub(in crate::rollout) fn unrequested(&self, host: &str) -> Option<HostReport> {
        let Role::Runs(hosts) = &self.request.as_ref()?.role else { return None };
        (!hosts.contains(host)).then(|| HostReport::new(host, Body::Value(Map::new().into())))
    }

    /// Stores or clears a host's request, once its states have run. One that has failed can be run again.
    pub(in crate::rollout) fn settle_request(&self, report: &HostReport) -> Result<()> {
        match &self.request {
            _ if !matches!(report.body, Body::States(_)) || !report.errors.is_empty() => Ok(()),
            Some(Request { store, name, role: Role::Makes(requested) }) => {
                store.store(name, requested, report)
            }
            Some(Request { store, name, .. }) if !self.is_dry_run() && !report.has_failed() => {
                store.clear(&report.id, Some(name)).map(drop)
            }
            _ => Ok(()),
        }
    }
}
