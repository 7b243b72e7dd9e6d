//! A host's mine functions: where they are defined, and what they give.

use super::Peer;
use crate::arguments::Call;
use crate::error::{Result, error};
use crate::render::{Host, Renderer};
use crate::rollout::compile::CompileContext;
use crate::rollout::compile::view::{Calls, View};
use crate::sync::locked;
use crate::tree::flattened;
use crate::value::{Map, Value};

/// salt-ssh runs any function that is asked for. These tell no more than grains do, so a host may choose among them too.
const FACTS: [&str; 12] = [
    "grains.items",
    "network.fqdns",
    "network.get_fqdn",
    "network.get_hostname",
    "network.interfaces",
    "network.ip_addrs",
    "network.ip_addrs6",
    "network.ipaddrs",
    "network.ipaddrs6",
    "network.subnets",
    "network.subnets6",
    "test.ping",
];

/// Whether hosts are asked for `name` even if none of them defines it.
pub(super) fn is_always_there(name: &str) -> bool {
    FACTS.contains(&name)
}

/// What a name in `mine_functions` stands for.
pub(super) struct Definition {
    function: String,
    call: Call,
}

impl Definition {
    /// `mine_function` among the arguments names the function, if `name` is only an alias.
    pub fn new(name: &str, mut call: Call) -> Result<Self> {
        if call.named.contains_key("allow_tgt") {
            return Err(
                error!("brine does not support `allow_tgt` in the mine function {name}").hint("remove it")
            );
        }
        let function =
            call.named.take("mine_function").map_or_else(|| name.to_owned(), |alias| alias.to_string());
        Ok(Self { function, call })
    }

    /// Arguments are a dictionary, or a list whose one-entry dictionaries are named.
    pub fn read(name: &str, written: &Value) -> Result<Self> {
        let mut call = Call::default();
        for item in written.one_or_many() {
            match item {
                Value::Map(named) if named.len() == 1 || written.as_map().is_some() => {
                    call.named.extend(named.clone())
                }
                positional => call.positional.push(positional.clone()),
            }
        }
        Self::new(name, call)
    }

    /// What it gives on the renderer's host.
    pub fn run(self, name: &str, renderer: &Renderer) -> Result<Value> {
        let Self { function, call } = self;
        match renderer
            .call(&function, call)
            .map_err(|error| error.during(format!("the mine function {name}")))?
        {
            returned if returned.succeeded => Ok(returned.value),
            _ => Err(error!("the mine function {name} failed").hint(format!("try {function} on that host"))),
        }
    }
}

fn defined_in(settings: Option<&Value>) -> Map {
    settings.map(flattened).unwrap_or_default()
}

fn of_roster(context: &CompileContext) -> Map {
    let settings = &context.host.entry.settings;
    let mut defined = defined_in(settings.traverse("minion_opts:mine_functions", ":"));
    defined.extend(defined_in(settings.get("mine_functions")));
    defined
}

/// The roster's definitions win over the pillar's, and those over the configuration's.
pub(super) fn definitions(context: &CompileContext, pillar: &Map) -> Map {
    let mut defined = defined_in(context.run.tree.config.get("mine_functions"));
    defined.extend(defined_in(pillar.get("mine_functions")));
    defined.extend(of_roster(context));
    defined
}

/// What a host publishes under `name`, if anything.
pub(super) fn value(peer: &Peer, name: &str, needs_definition: bool) -> Result<Option<Value>> {
    let context = peer.context()?;
    if let Some(sent) = locked(&peer.fleet.sent).get(&(context.host.id.clone(), name.to_owned())) {
        return Ok(sent.clone());
    }
    let pillar = peer.shared_pillar()?;
    let written = definitions(context, pillar).take(name).or((!needs_definition).then(|| Map::new().into()));
    let Some(written) = written else { return Ok(None) };
    let view = View::new(context, Calls::OnHostOnce);
    let value = Definition::read(name, &written)?.run(name, &context.renderer(&view, pillar.clone()));
    peer.absorb(view.take_record());
    value.map(Some)
}

/// Runs this host's mine functions before its first change, since a template may ask for them after it.
pub(in crate::rollout) fn fill(context: &CompileContext, pillar: &Map) {
    let view = View::new(context, Calls::OnHostOnce);
    for (name, written) in definitions(context, pillar) {
        if let Ok(Definition { function, call }) = Definition::read(&name.to_string(), &written)
            && crate::states::find_function(&function).is_some()
        {
            // The outcome is kept, failure and all, for whoever asks.
            let _ = view.call(&function, call);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::map;

    #[test]
    fn a_definition_may_have_an_alias_but_no_allow_tgt() {
        let mut written = map! { "mine_function" => "test.arg" };
        assert_eq!(Definition::read("key", &written.clone().into()).unwrap().function, "test.arg");
        written.set("allow_tgt", "db*");
        assert!(Definition::read("key", &written.into()).is_err());
    }
}
