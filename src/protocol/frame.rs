//! A frame is a four-byte header (length, and a bit for "deflated") and a MessagePack body.

use std::io::{self, Read, Write};

use flate2::Compression;
use flate2::read::{DeflateDecoder, DeflateEncoder};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::value::{Count, MAX_DEPTH, Value};

/// The most that one frame may hold, before and after compression.
const MAX_BYTES: usize = 64 << 20;
const DEFLATED: u32 = 1 << 31;
/// Smaller frames gain nothing, and larger ones are file chunks that a fast link moves sooner as they are.
const WORTH_DEFLATING: std::ops::Range<usize> = 1024..1 << 20;
/// The levels that messages add around the deepest value.
const ENVELOPE_DEPTH: usize = 16;

fn too_large() -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, format!("a message is larger than {} MiB", MAX_BYTES >> 20))
}

/// Writes and flushes one frame. An `InvalidData` error means that nothing was written.
pub(crate) fn write_frame(out: &mut dyn Write, message: &impl Serialize) -> io::Result<()> {
    let body = rmp_serde::to_vec(message).map_err(io::Error::other)?;
    if body.len() > MAX_BYTES {
        return Err(too_large());
    }
    // The other side could only hang up.
    if decode::<Count>(&body).is_err() {
        let refusal = format!("a value nests more than {MAX_DEPTH} levels deep");
        return Err(io::Error::new(io::ErrorKind::InvalidData, refusal));
    }
    let mut frame = vec![0; 4];
    let flag = if WORTH_DEFLATING.contains(&body.len()) {
        DeflateEncoder::new(&*body, Compression::fast()).read_to_end(&mut frame)?;
        DEFLATED
    } else {
        frame.extend(body);
        0
    };
    let header = (frame.len() - 4) as u32 | flag;
    frame[..4].copy_from_slice(&header.to_be_bytes());
    out.write_all(&frame)?;
    out.flush()
}

pub(crate) fn body_length(header: [u8; 4]) -> io::Result<usize> {
    Some((u32::from_be_bytes(header) & !DEFLATED) as usize)
        .filter(|length| *length <= MAX_BYTES)
        .ok_or_else(too_large)
}

fn decode<T: DeserializeOwned>(body: &[u8]) -> io::Result<T> {
    let mut decoder = rmp_serde::Deserializer::from_read_ref(body);
    decoder.set_max_depth(MAX_DEPTH + ENVELOPE_DEPTH);
    T::deserialize(&mut decoder).map_err(|cause| io::Error::new(io::ErrorKind::InvalidData, cause))
}

/// Reads frames until their bodies, and the values made of them, add up to a budget.
pub(crate) struct FrameReader<R> {
    input: R,
    budget: u64,
    budget_before: u64,
}

impl<R: Read> FrameReader<R> {
    pub fn new(input: R, budget: u64) -> Self {
        Self { input, budget, budget_before: budget }
    }

    /// Takes the last frame off the account, since it is passed on and not kept.
    #[cfg(feature = "controller")]
    pub fn refund(&mut self) {
        self.budget = self.budget_before;
    }

    /// The end of the input is an `UnexpectedEof` error.
    pub fn read<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        let body = self.body()?;
        let Count(values) = decode(&body)?;
        self.budget_before = self.budget;
        self.budget =
            (self.budget.checked_sub(body.len() as u64 + values as u64 * size_of::<Value>() as u64))
                .ok_or_else(|| io::Error::new(io::ErrorKind::InvalidData, "it sent more than a run may"))?;
        decode(&body)
    }

    fn body(&mut self) -> io::Result<Vec<u8>> {
        let mut header = [0; 4];
        self.input.read_exact(&mut header)?;
        let length = body_length(header)?;
        let mut body = Vec::new();
        if self.input.by_ref().take(length as u64).read_to_end(&mut body)? < length {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        if u32::from_be_bytes(header) & DEFLATED != 0 {
            let deflated = std::mem::take(&mut body);
            DeflateDecoder::new(&*deflated).take(WORTH_DEFLATING.end as u64).read_to_end(&mut body)?;
        }
        Ok(body)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::map;

    #[test]
    fn values_survive_the_wire_small_and_deflated() {
        for length in [1, 100_000] {
            let sent = map! { 1 => "я".repeat(length), "bytes" => Value::Bytes(vec![0xff]), () => 1.5 };
            let mut wire = Vec::new();
            write_frame(&mut wire, &sent).unwrap();
            assert!(wire.len() < 5000);
            assert_eq!(FrameReader::new(&*wire, 1 << 20).read::<Value>().unwrap(), sent.into());
            assert!(FrameReader::new(&*wire, 10).read::<Value>().is_err());
        }
    }

    #[test]
    fn small_values_count_for_the_memory_that_they_take() {
        let mut wire = Vec::new();
        write_frame(&mut wire, &vec![(); 100_000]).unwrap();
        let refusal = FrameReader::new(&*wire, 1 << 20).read::<Value>().unwrap_err();
        assert_eq!(refusal.to_string(), "it sent more than a run may");
    }

    #[test]
    fn what_is_too_deep_to_read_is_not_sent() {
        let nested = |depth| (0..depth).fold(Value::None, |inner, _| vec![inner].into());
        let mut wire = Vec::new();
        assert!(write_frame(&mut wire, &nested(200)).unwrap_err().to_string().contains("nests more than"));
        assert!(wire.is_empty());
        write_frame(&mut wire, &nested(MAX_DEPTH)).unwrap();
    }

    #[test]
    fn huge_deep_and_cut_frames_are_refused() {
        let kind = |wire: &[u8]| FrameReader::new(wire, u64::MAX).read::<Value>().unwrap_err().kind();
        assert_eq!(kind(b"garbage"), io::ErrorKind::InvalidData);
        assert_eq!(kind(&[0, 0, 0, 9, 1]), io::ErrorKind::UnexpectedEof);
        let nested_lists = [&100_000_u32.to_be_bytes()[..], &[0x91; 100_000]].concat();
        assert_eq!(kind(&nested_lists), io::ErrorKind::InvalidData);
    }
}
