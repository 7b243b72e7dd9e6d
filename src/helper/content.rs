//! Fetches file content from the controller, in few round trips and bounded memory.

use std::collections::{HashMap, HashSet};
use std::io::{self, Cursor, Read};
use std::sync::{Arc, Mutex};

use camino::Utf8PathBuf;
use sha2::{Digest, Sha256};

use super::controller::Controller;
use crate::error::{Result, error};
use crate::protocol::{Answer, Blob, CHUNK_BYTES, Question, RequestId, Step};
use crate::sync::locked;
use crate::system::Reader;

/// Blobs up to this size are fetched together and held in memory.
const SMALL_BYTES: u64 = 1 << 20;
const BATCH_BYTES: u64 = 8 << 20;

pub(super) struct Contents<'a> {
    controller: &'a Controller,
    request: RequestId,
    steps: &'a [Step],
    batch: Mutex<Batch>,
}

#[derive(Default)]
struct Batch {
    blobs: HashMap<Blob, Arc<[u8]>>,
    /// Those that a batch has weighed already, so that each destination is hashed once.
    considered: HashSet<(usize, Utf8PathBuf, Blob)>,
    /// Every step before this one has been weighed whole.
    next_step: usize,
}

impl<'a> Contents<'a> {
    pub fn new(controller: &'a Controller, request: RequestId, steps: &'a [Step]) -> Self {
        Self { controller, request, steps, batch: Mutex::default() }
    }

    /// The first miss also fetches what this and later steps are going to need.
    pub fn open(&self, blob: Blob, step: usize, machine: &Reader) -> Result<Box<dyn Read + '_>> {
        if blob.size > SMALL_BYTES {
            let chunk = Cursor::default();
            return Ok(Box::new(Stream { contents: self, blob, fetched: 0, chunk, digest: Sha256::new() }));
        }
        let mut batch = locked(&self.batch);
        if !batch.blobs.contains_key(&blob) {
            let mut wanted = self.foreseeable(&mut batch, step, machine);
            wanted.insert(blob);
            let wanted: Vec<_> = wanted.into_iter().collect();
            let fetched = self.fetch(Question::Blobs(wanted.clone()))?;
            if batch.blobs.keys().map(|held| held.size).sum::<u64>() > BATCH_BYTES {
                batch.blobs.clear();
            }
            let intact = wanted.into_iter().zip(fetched).filter(|(blob, bytes)| Blob::of(bytes) == *blob);
            batch.blobs.extend(intact.map(|(blob, bytes)| (blob, bytes.into())));
        }
        let bytes = batch.blobs.get(&blob).ok_or_else(changed_meanwhile)?;
        Ok(Box::new(Cursor::new(Arc::clone(bytes))))
    }

    /// Small blobs of `from` and later steps whose destinations differ, up to one batch.
    fn foreseeable(&self, batch: &mut Batch, from: usize, machine: &Reader) -> HashSet<Blob> {
        let (mut wanted, mut bytes) = (HashSet::new(), 0);
        for (index, step) in self.steps.iter().enumerate().skip(from.max(batch.next_step)) {
            for (destination, blob) in step.destinations().filter(|(_, blob)| blob.size <= SMALL_BYTES) {
                if bytes + blob.size > BATCH_BYTES {
                    return wanted;
                }
                let is_new = batch.considered.insert((index, destination.clone(), blob));
                if is_new && !machine.holds(&destination, &blob) && wanted.insert(blob) {
                    bytes += blob.size;
                }
            }
            batch.next_step = index + 1;
        }
        wanted
    }

    fn fetch(&self, question: Question) -> Result<Vec<Vec<u8>>> {
        match self.controller.ask(self.request, question)? {
            Answer::Bytes(pieces) => Ok(pieces.into_iter().map(serde_bytes::ByteBuf::into_vec).collect()),
            _ => Err(error!("the controller did not answer with content")),
        }
    }
}

fn changed_meanwhile() -> crate::error::Error {
    error!("the content that arrived does not match its digest")
        .hint("a source file changed during the run; run again")
}

/// A large blob, read one chunk at a time.
struct Stream<'a> {
    contents: &'a Contents<'a>,
    blob: Blob,
    fetched: u64,
    chunk: Cursor<Vec<u8>>,
    digest: Sha256,
}

impl Stream<'_> {
    fn next_chunk(&mut self) -> Result<()> {
        let question = Question::Chunk { blob: self.blob, offset: self.fetched };
        let chunk = self.contents.fetch(question)?.pop().unwrap_or_default();
        let whole = chunk.len() as u64 == CHUNK_BYTES.min(self.blob.size - self.fetched);
        self.fetched += chunk.len() as u64;
        self.digest.update(&chunk);
        if !whole || (self.fetched == self.blob.size && self.digest.finalize_reset()[..] != self.blob.sha256)
        {
            return Err(changed_meanwhile());
        }
        self.chunk = Cursor::new(chunk);
        Ok(())
    }
}

impl Read for Stream<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.chunk.position() == self.chunk.get_ref().len() as u64 && self.fetched < self.blob.size {
            self.next_chunk().map_err(io::Error::other)?;
        }
        self.chunk.read(buffer)
    }
}
