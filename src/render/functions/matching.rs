//! `match.*`: whether this host is in a target.

use super::{Entry, Function, entry, lookup, open};
use crate::arguments::{Arguments, Call, arguments};
use crate::error::{Result, error};
use crate::render::Renderer;
use crate::tree::{Matcher, Subject};
use crate::value::{Map, Value};

pub(super) const FUNCTIONS: &[Entry] = &[
    entry::<ById>("match.compound", |call, on| by_id("compound", call, on)),
    open::<FilterBy>("match.filter_by"),
    entry::<ById>("match.glob", |call, on| by_id("glob", call, on)),
    entry::<ByData>("match.grain", |call, on| by_data("grain", call, on)),
    entry::<ByData>("match.grain_pcre", |call, on| by_data("grain_pcre", call, on)),
    open::<IfElse>("match.ifelse"),
    entry::<ById>("match.ipcidr", |call, on| by_id("ipcidr", call, on)),
    entry::<ById>("match.list", |call, on| by_id("list", call, on)),
    entry::<ById>("match.pcre", |call, on| by_id("pcre", call, on)),
    entry::<ByData>("match.pillar", |call, on| by_data("pillar", call, on)),
    entry::<ByData>("match.pillar_pcre", |call, on| by_data("pillar_pcre", call, on)),
    open::<SearchBy>("match.search_by"),
];

/// This host, perhaps under another id.
struct Candidate<'a> {
    renderer: &'a Renderer<'a>,
    id: Option<&'a str>,
}

impl Subject for Candidate<'_> {
    fn id(&self) -> &str {
        self.id.unwrap_or(self.renderer.host.id())
    }

    fn grain(&self, name: &str) -> Result<Option<Value>> {
        self.renderer.host.grain(name)
    }

    fn grains(&self) -> Result<Map> {
        self.renderer.host.grains()
    }

    fn pillar(&self) -> Result<&Map> {
        Subject::pillar(self.renderer)
    }
}

impl Candidate<'_> {
    fn is_in(&self, target: &Value, kind: &str) -> Result<bool> {
        // It could otherwise work out the fleet's nodegroups, id by id.
        if !self.renderer.is_trusted() && self.id() != self.renderer.host.id() {
            return Err(error!("a host may not ask about another host's id").hint("leave out `minion_id`"));
        }
        let kind = kind.trim_end_matches('_');
        let words: Vec<_> = target.one_or_many().iter().map(Value::to_string).collect();
        let expression = words.join(if kind == "list" { "," } else { " " });
        Matcher::parse(&expression, kind, &self.renderer.tree.config)?.matches(self)
    }
}

arguments! {
    /// Says whether this host matches a target of the kind that the function is named after.
    struct ById {
        /// The target.
        tgt: Value,
        /// An id to test instead of the host's.
        minion_id: Option<String>,
    }
}

fn by_id(kind: &str, call: Call, renderer: &Renderer) -> Result<Value> {
    let ById { tgt, minion_id } = ById::bind(call)?;
    Ok(Candidate { renderer, id: minion_id.as_deref() }.is_in(&tgt, kind)?.into())
}

arguments! {
    /// Says whether a grain or a pillar value of this host matches.
    struct ByData {
        /// The key and then the pattern, as in `roles:web*`.
        tgt: String,
        /// What separates the parts.
        delimiter: String = ":",
    }
}

fn by_data(kind: &str, call: Call, renderer: &Renderer) -> Result<Value> {
    let ByData { tgt, delimiter } = ByData::bind(call)?;
    Ok(Matcher::parse_delimited(&tgt, kind, &delimiter, &renderer.tree.config)?.matches(renderer)?.into())
}

arguments! {
    /// Gives the entry of the first target that this host matches.
    struct FilterBy {
        /// Entries by target.
        lookup: Map,
        /// The kind of the targets.
        tgt_type: String = "compound",
        /// An id to test instead of the host's.
        minion_id: Option<String>,
        /// A dictionary to lay over the chosen entry.
        merge: Option<Value>,
        /// Join lists instead of replacing them.
        merge_lists: bool = false,
        /// The key to use if none matches.
        default: Value = "default",
    }
}

impl Function for FilterBy {
    fn call(self, renderer: &Renderer) -> Result<Value> {
        let candidate = Candidate { renderer, id: self.minion_id.as_deref() };
        for (target, entry) in &self.lookup {
            if candidate.is_in(target, &self.tgt_type)? {
                return lookup::with_overrides(entry.clone(), self.merge, self.merge_lists);
            }
        }
        Ok(self.lookup.get(&self.default).into())
    }
}

arguments! {
    /// Lists the keys whose targets this host matches, or gives None.
    struct SearchBy {
        /// Lists of targets by key.
        lookup: Map,
        /// The kind of the targets.
        tgt_type: String = "compound",
        /// An id to test instead of the host's.
        minion_id: Option<String>,
    }
}

impl Function for SearchBy {
    fn call(self, renderer: &Renderer) -> Result<Value> {
        let candidate = Candidate { renderer, id: self.minion_id.as_deref() };
        let mut found = Vec::new();
        for (key, targets) in &self.lookup {
            for target in targets.one_or_many() {
                if candidate.is_in(target, &self.tgt_type)? {
                    found.push(key);
                }
            }
        }
        Ok(Some(found).filter(|keys| !keys.is_empty()).into())
    }
}

arguments! {
    /// Gives the value after the first target that this host matches, or else the last value.
    struct IfElse {
        /// A target (or True or False) and its value, any number of times, and then the fallback.
        * choices,
        /// `tgt_type`, `minion_id`, `merge` and `merge_lists`, as for `match.filter_by`.
        .. options,
    }
}

impl Function for IfElse {
    fn call(self, renderer: &Renderer) -> Result<Value> {
        let (pairs, [fallback]) = self.choices.as_chunks() else {
            return Err(
                error!("the fallback is missing").hint("end with the value for hosts that match nothing")
            );
        };
        let options = FilterBy::bind(Call { positional: vec![Value::None], named: self.options })?;
        let candidate = Candidate { renderer, id: options.minion_id.as_deref() };
        for [target, value] in pairs {
            let chosen = match target {
                Value::Bool(decided) => *decided,
                target => candidate.is_in(target, &options.tgt_type)?,
            };
            if chosen {
                return lookup::with_overrides(value.clone(), options.merge, options.merge_lists);
            }
        }
        Ok(fallback.clone())
    }
}
