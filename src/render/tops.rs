//! Top files are read once for all hosts, unless their templates ask about the host.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Mutex};

use super::renderer::Purpose;
use super::{Host, Renderer};
use crate::arguments::Call;
use crate::error::{Error, Result, error};
use crate::memo::Memo;
use crate::protocol::Returned;
use crate::sync::locked;
use crate::tree::TreeFile;
use crate::tree::top::{self, Table, Top};
use crate::value::{Map, Value};

#[derive(Default)]
pub(super) struct Tops {
    /// By all that a render depends on besides its host. `None` if it has asked about the host.
    shared: Memo<String, Option<Arc<Table>>>,
    /// What the other renders have come to, by hash, so that equal ones take the memory of one.
    seen: Mutex<HashMap<u64, Arc<Table>>>,
    hasher: RandomState,
}

pub(super) fn is_personal() -> Error {
    error!("this differs from host to host")
}

/// `opts` and the filters that draw lots reach a template without a call that could be refused.
pub(super) fn refuse_personal(file: &TreeFile) -> Result<()> {
    let mut words = file.text()?.split(|letter: char| !letter.is_ascii_alphanumeric());
    if words.any(|word| ["opts", "rand", "random"].contains(&word)) { Err(is_personal()) } else { Ok(()) }
}

/// Stands in for a host, and answers nothing.
struct AnyHost<'a>(&'a dyn Host);

impl Host for AnyHost<'_> {
    fn id(&self) -> &str {
        self.0.id()
    }

    fn grain(&self, _: &str) -> Result<Option<Value>> {
        Err(is_personal())
    }

    fn grains(&self) -> Result<Map> {
        Err(is_personal())
    }

    fn call(&self, _: &str, _: Call) -> Result<Returned> {
        Err(is_personal())
    }

    fn ask_fleet(&self, _: &str, _: Call) -> Result<Value> {
        Err(is_personal())
    }

    fn settings(&self) -> Map {
        let mut settings = self.0.settings();
        settings.take("grains");
        settings
    }
}

impl Renderer<'_> {
    /// The top files of states or of pillar, rendered, merged and matched against this host.
    ///
    /// `only` is the run's `saltenv` or `pillarenv`, and `file` replaces the setting `state_top`.
    pub fn top(&self, only: Option<&str>, file: Option<&str>) -> Result<Top> {
        let (tops, config, any_host) = (&self.tree.tops, &self.tree.config, AnyHost(self.host));
        let shared = self.impersonal(&any_host).and_then(|renderer| {
            let key = format!("{:?}", (self.purpose, only, file, &self.options, any_host.settings()));
            let read = || renderer.read_top(only, file).and_then(|written| Table::new(written, config));
            tops.shared.get(key, || read().ok().map(Arc::new))
        });
        let own = || {
            let written = self.read_top(only, file)?;
            let hash = tops.hasher.hash_one(&written.entries);
            let known = locked(&tops.seen).get(&hash).cloned();
            if let Some(known) = known.filter(|known| known.is_of(&written)) {
                return Ok(known);
            }
            let table = Arc::new(Table::new(written, config)?);
            locked(&tops.seen).insert(hash, Arc::clone(&table));
            Ok::<_, Error>(table)
        };
        Top::new(shared.map_or_else(own, Ok)?, self)
    }

    fn read_top(&self, only: Option<&str>, file: Option<&str>) -> Result<top::Written> {
        let purpose = match self.purpose {
            Purpose::States => top::Purpose::States,
            Purpose::Pillar => top::Purpose::Pillar { saltenv: self.options.saltenv.as_deref() },
        };
        let render = |file: &Arc<TreeFile>| {
            self.is_impersonal.then(|| refuse_personal(file)).transpose()?;
            Ok(self.sls(file, "", Map::new())?.into_top())
        };
        let request = top::Request { config: &self.tree.config, roots: self.roots(), purpose, only, file };
        top::read(request, &render)
    }
}
