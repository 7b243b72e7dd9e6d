//! The compressions that a tar archive may have.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};

use ruzstd::decoding::errors::{FrameDecoderError, ReadFrameHeaderError};
use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder};

/// Enough for `xz -9`, which needs 65 MiB.
const MOST_XZ_KIB: u32 = 256 << 10;

enum Compression {
    Gzip,
    Bzip2,
    Xz,
    Zstd,
}

fn recognise(start: &[u8]) -> Option<Compression> {
    match start {
        [0x1f, 0x8b, ..] => Some(Compression::Gzip),
        [b'B', b'Z', b'h', b'1'..=b'9', 0x31 | 0x17, ..] => Some(Compression::Bzip2),
        [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Some(Compression::Xz),
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Compression::Zstd),
        _ => None,
    }
}

pub(super) fn is_compressed(start: &[u8]) -> bool {
    recognise(start).is_some()
}

/// Parallel compressors write several streams in a row, so each decoder goes on to the file's end.
pub(super) fn decompressed(file: &File) -> io::Result<Box<dyn Read + '_>> {
    let mut input = BufReader::with_capacity(64 << 10, file);
    Ok(match recognise(input.fill_buf()?) {
        Some(Compression::Gzip) => Box::new(Gzip(Some(flate2::bufread::GzDecoder::new(input)))),
        Some(Compression::Bzip2) => Box::new(bzip2::bufread::MultiBzDecoder::new(input)),
        Some(Compression::Xz) => Box::new(lzma_rust2::XzReader::new_mem_limit(input, true, MOST_XZ_KIB)),
        Some(Compression::Zstd) => Box::new(Zstd { input, frame: FrameDecoder::new(), is_inside: false }),
        None => Box::new(input),
    })
}

/// Unlike the library's own reader of several streams, it allows the zeros with which bsdtar pads a file.
struct Gzip<'a>(Option<flate2::bufread::GzDecoder<BufReader<&'a File>>>);

impl Read for Gzip<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(stream) = &mut self.0 {
            let length = stream.read(buffer)?;
            if length > 0 || buffer.is_empty() {
                return Ok(length);
            }
            let has_more = stream.get_mut().fill_buf()?.first() == Some(&0x1f);
            self.0 = self
                .0
                .take()
                .filter(|_| has_more)
                .map(|done| flate2::bufread::GzDecoder::new(done.into_inner()));
        }
        Ok(0)
    }
}

struct Zstd<'a> {
    input: BufReader<&'a File>,
    frame: FrameDecoder,
    is_inside: bool,
}

impl Zstd<'_> {
    fn start_frame(&mut self) -> io::Result<()> {
        match self.frame.reset(&mut self.input) {
            Ok(()) => self.is_inside = true,
            Err(FrameDecoderError::ReadFrameHeaderError(ReadFrameHeaderError::SkipFrame {
                length, ..
            })) => {
                self.input.seek_relative(length.into())?;
            }
            Err(cause) => return Err(io::Error::other(cause)),
        }
        Ok(())
    }
}

impl Read for Zstd<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            if !self.is_inside {
                if self.input.fill_buf()?.is_empty() {
                    return Ok(0);
                }
                self.start_frame()?;
            } else if self.frame.can_collect() > 0 {
                return self.frame.read(buffer);
            } else if self.frame.is_finished() {
                let stored = self.frame.get_checksum_from_data();
                if stored.is_some() && stored != self.frame.get_calculated_checksum() {
                    return Err(io::Error::other("its checksum is wrong"));
                }
                self.is_inside = false;
            } else {
                let one_block = BlockDecodingStrategy::UptoBlocks(1);
                self.frame.decode_blocks(&mut self.input, one_block).map_err(io::Error::other)?;
            }
        }
    }
}
