//! Versioned frames: the only thing that crosses the wire.

mod frame;
pub(crate) mod launch;
mod orders;
mod steps;
mod supplies;

use std::time::Duration;

use serde::{Deserialize, Serialize};

#[cfg(unix)]
#[cfg(feature = "controller")]
pub(crate) use frame::body_length;
pub(crate) use frame::{FrameReader, write_frame};
pub(crate) use orders::*;
pub(crate) use steps::*;
pub(crate) use supplies::*;

use crate::arguments::Call;
use crate::error::{Error, Result};
use crate::value::{Map, Value};

/// The first thing a helper writes; whatever comes before it is a shell's noise. It ends in the
/// protocol's version.
pub(crate) const GREETING: &[u8] = b"\x01brine-helper-protocol-1\n";

pub(crate) const HEARTBEAT: Duration = Duration::from_secs(2);

/// Pairs a request with its reply. Each side counts its own.
pub(crate) type RequestId = u32;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum ToHelper {
    /// What the controller knows of the host. Sent before any request, and not answered.
    Introduce(Identity),
    /// Several requests may be open at once.
    Request(RequestId, Request),
    Answer(RequestId, Result<Answer>),
    /// Start no more states.
    Stop,
    /// This run will change nothing more.
    Unlock,
    /// The run is over, and nothing of it may be kept. The next begins with `Introduce`, and is sent `Grains`.
    Rest,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Request {
    /// Runs an execution function; ends with `Returned`.
    Call { function: String, call: Call, supplies: Supplies },
    /// Computes one of the costly grains; ends with `Returned`.
    Grain(String),
    /// Walks a graph: `Started` and `Finished` for each step, and then `Walked`.
    Walk(Walk),
    /// Undoes a run; ends with `Undone`.
    Rollback(Rollback),
    /// Forgets the run so far and begins another; ends with `Began`.
    Begin(Identity),
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum ToController {
    /// The first frame, sent unasked.
    Grains(Result<HostGrains>),
    About(RequestId, News),
    /// Sent every [`HEARTBEAT`], so that a long state can be told from a helper that has stopped.
    Alive,
}

/// What the helper has to say about an open request.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum News {
    /// The step with this index is about to run.
    Started(usize),
    Finished(StateResult),
    /// A line for the operator, such as whose run this one is waiting for.
    Notice(String),
    Ask(RequestId, Question),
    Returned(Returned),
    /// A tag and its data, for the reactor.
    Event(String, Value),
    /// The walk is over, or has paused for a reboot. Carries the host's stored grains.
    Walked(Map, Option<Reboot>),
    Undone(Vec<Undone>),
    Began(HostGrains),
    /// The request as a whole failed.
    Failed(Error),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct HostGrains {
    /// What the helper found out about the machine, without the costly grains.
    pub core: Map,
    /// The host's grains file.
    pub stored: Map,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Identity {
    /// The id, and grains from the roster and the configuration, which win over the host's own.
    pub grains: Map,
    /// Who started the run, for another run that has to wait for it.
    pub operator: String,
    /// The same on every host of the job.
    pub run: String,
    /// Of the tree.
    pub commit: Option<String>,
    /// How many journals the host keeps; with 0 this run leaves none.
    pub journals: usize,
}

/// What an execution function gave.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Returned {
    pub value: Value,
    /// False when the value reports a failure, such as a command's non-zero exit.
    pub succeeded: bool,
}

impl<T: Into<Value>> From<T> for Returned {
    fn from(value: T) -> Self {
        Self { value: value.into(), succeeded: true }
    }
}
