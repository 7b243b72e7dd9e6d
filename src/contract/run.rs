//! What a state or function may ask of the run it is part of.

use std::io::Read;
use std::sync::Arc;

use crate::arguments::Call;
use crate::error::{Result, error};
use crate::protocol::winrepo::{Definition, Index};
use crate::protocol::{Blob, Content, Ending, JobOrder, Order, Reboot, Returned, Step, Supplies};
use crate::system::Writer;
use crate::system::network::Url;
use crate::system::process::Listener;
use crate::value::{Map, Value};

/// Nothing here changes a host, so a `check` may use all of it.
pub(crate) trait Run: Sync {
    /// The host's grains as trees see them: core, then stored, then the roster's.
    fn grains(&self) -> Map {
        self.grains_with(self.stored_grains())
    }

    /// The same, as they would be with this grains file.
    fn grains_with(&self, stored: Map) -> Map;

    /// The host's grains file.
    fn stored_grains(&self) -> Map;

    /// The id of the current state, if it is one of brine's own.
    fn state_id(&self) -> &str;

    /// What the controller sent along for the current state or call.
    fn supplies(&self) -> &Supplies;

    /// The digest and size of `content`. A template that could not be rendered ahead is rendered now.
    fn resolve(&self, content: &Content) -> Result<Blob>;

    /// The bytes of a blob, fetched in bounded pieces and checked against its digest at the end.
    fn open(&self, blob: &Blob) -> Result<Box<dyn Read + '_>>;

    /// Has the controller fetch a web address that the current state names, for [`Self::open`].
    fn download(&self, url: &Url) -> Result<Blob> {
        Err(error!("there is no controller here to fetch {url}"))
    }

    /// The accumulators of the file that the current state names: a list of texts for each name.
    fn accumulators(&self) -> Map;

    /// The steps that the current one has as `Require` or `Watch` requisites, in any form.
    fn required(&self) -> Vec<&Step>;

    /// The steps of this walk that have the current one's name, itself included.
    fn namesakes(&self) -> Vec<&Step> {
        Vec::new()
    }

    /// Whether the operator has interrupted the run, for a state that waits.
    fn stop_requested(&self) -> bool {
        false
    }

    /// Whom to hand the output of the operator's own command, with `--stream`.
    fn listener(&self) -> Option<Listener> {
        None
    }

    /// Says with which status the command of a function has failed.
    fn note_exit(&self, _code: i64) {}

    /// A function that lives on the controller, such as `config.get`. It cannot change the host.
    fn ask_controller(&self, function: &str, _: Call) -> Result<Returned> {
        Err(error!("there is no controller here to run {function}"))
    }

    /// Asks the part of the current state's family that runs on the controller. It cannot change this host.
    fn delegate(&self, _asked: Value) -> Result<Value> {
        Err(error!("there is no controller here to do its part"))
    }

    /// Has the controller fetch files of this host.
    fn push(&self, _: crate::protocol::Pushed) -> Result<()> {
        Err(error!("there is no controller here to take a file"))
    }

    /// The packages that the winrepo definitions have for this host.
    fn winrepo(&self) -> Result<Arc<Index>> {
        Ok(Arc::default())
    }

    /// One version of a package that the current state names.
    fn winrepo_definition(&self, package: &str, _version: &str) -> Result<Definition> {
        Err(error!("there is no controller here to define {package}"))
    }

    /// From the settings, or else the grains, or else the pillar. `None` if none of them has it.
    fn setting(&self, _name: &str) -> Result<Value> {
        Ok(Value::None)
    }

    /// A [`Self::setting`] that is text, unless it is empty.
    fn text_setting(&self, name: &str) -> Result<Option<String>> {
        Ok(Some(self.setting(name)?).filter(Value::is_truthy).map(|value| value.to_string()))
    }

    /// Has the controller make a dry run of a job of an orchestration.
    fn rehearse_job(&self, _: JobOrder) -> Result<Vec<Ending>> {
        Err(error!("there is no controller here to reach other hosts"))
    }
}

/// The run as an `apply` or a function has it.
pub(crate) trait ActingRun: Run {
    /// Replaces the host's grains file, for this run and later ones.
    fn store_grains(&self, host: &Writer, stored: Map) -> Result<()>;

    /// Adds `texts` to the accumulator `name` of the template that manages `file`.
    fn accumulate(&self, file: &str, name: &str, texts: Vec<Value>);

    /// Sends an event to the controller.
    fn fire(&self, tag: &str, _data: Value) -> Result<()> {
        Err(error!("there is no controller here to hear of {tag}"))
    }

    /// Has the walk pause after this state, for the controller to restart the host.
    fn reboot(&self, _: Reboot) -> Result<()> {
        Err(error!("there is no controller here to wait for a reboot"))
    }

    /// Has the controller carry out a step of an orchestration.
    fn orchestrate(&self, _: Order) -> Result<Vec<Ending>> {
        Err(error!("there is no controller here to reach other hosts"))
    }

    /// Any execution function, on this host or on the controller.
    fn call(&self, host: &Writer, function: &str, call: Call) -> Result<Returned>;
}
