//! What a run and the keeper say to each other. They are the same build, except for [`STOP`].

use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::protocol::{FrameReader, HEARTBEAT, write_frame};
use crate::transport::endpoint::Endpoint;
use crate::transport::{Failure, Login};

// The first byte of a connection says what it is for.

/// Answered with four bytes, which count the connections to hosts. This holds for every version.
pub(super) const STOP: u8 = b'S';
/// Answered with a [`RunId`]. The connection stays open for as long as the run.
pub(super) const JOIN: u8 = b'J';
/// Followed by an [`Order`].
pub(super) const BORROW: u8 = b'B';

/// A helper that has missed this many heartbeats is not worth waiting for, as a new login may succeed.
pub(super) const LONGEST_SILENCE: Duration = HEARTBEAT.saturating_mul(3);

pub(super) type RunId = u64;

#[derive(Serialize, Deserialize)]
pub(super) struct Order {
    pub run: RunId,
    pub login: Login,
    pub endpoint: Endpoint,
    /// How long the helper may be idle afterwards.
    pub keep_for: Duration,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Reply {
    /// For the operator; answered with a `Result<String>`.
    Ask {
        question: String,
        echo: bool,
    },
    Log {
        level: String,
        text: String,
    },
    /// The keeper is closing, or does not know the run.
    Declined,
    Failed(Failure),
    /// From here on both sides send pieces. An empty one from the run hands the helper back, and one from
    /// the keeper comes before the [`Failure`] that ended it.
    Lent {
        was_kept: bool,
    },
}

pub(super) fn send(mut stream: &UnixStream, message: &impl Serialize) -> io::Result<()> {
    write_frame(&mut stream, message)
}

/// Reads nothing beyond the message.
pub(super) fn receive<T: DeserializeOwned>(stream: impl Read) -> io::Result<T> {
    FrameReader::new(stream, u64::MAX).read()
}

pub(super) fn send_piece(mut stream: &UnixStream, bytes: &[u8]) -> io::Result<()> {
    let length = u32::try_from(bytes.len()).map_err(io::Error::other)?;
    stream.write_all(&[&length.to_be_bytes(), bytes].concat())
}

pub(super) fn receive_number(mut stream: impl Read) -> io::Result<u32> {
    let mut bytes = [0; 4];
    stream.read_exact(&mut bytes).map(|()| u32::from_be_bytes(bytes))
}
