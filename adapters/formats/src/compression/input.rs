//! Makes each compressed input a stream of its contents.
//!
//! A format looks at the start of every input before any is read, and there may be thousands. So while
//! it looks, only the file that it saw last has a decoder. Each starts again when its turn comes.

use std::cell::{Cell, RefCell};
use std::io::{self, BufReader, Read};
use std::path::PathBuf;
use std::rc::Rc;

use extsort_core::{Error, LazyBytes, Result, Source};
use lzma_rust2::{Action, XzReader, XzStream};

use super::Decompressed;
use super::gzip::Members;
use crate::format::magic::Signature;
use crate::format::names;

/// The bytes that show how much memory a decoder needs.
const HEADER_REACH: u64 = 256;

/// The compressed bytes that a decoder is given at a time.
const BUFFER_SIZE: usize = 32 << 10;

/// What any decoder allocates besides its window, with the piece of its file that is being read.
const BASE_MEMORY: usize = 768 << 10;

/// The window of `xz` and of `zstd -19`. A later part of a file may have it, whatever its start has.
const USUAL_WINDOW: usize = 9 << 20;

#[derive(Clone, Copy)]
enum Codec {
    Gzip,
    Bzip2,
    Xz,
    #[cfg(feature = "zstd")]
    Zstd,
}

/// How one input is decompressed.
#[derive(Clone)]
struct Decoding {
    input: PathBuf,
    codec: Codec,
    codec_name: &'static str,
    /// The memory that its start asks for.
    window: usize,
}

impl Decoding {
    fn of(source: &mut Source<'_>) -> Result<Option<Self>> {
        let Some(Signature::Compressed(codec_name, _)) = Signature::of(source)? else {
            return refuse_stump(source).map(|()| None);
        };
        let start = source.peek(0..HEADER_REACH)?;
        let (codec, window) = match codec_name {
            "gzip" => (Codec::Gzip, Some(0)),
            // Its fourth byte counts the 100,000 bytes of a block, and each takes four to decode.
            "bzip2" => (Codec::Bzip2, Some(400_000 * usize::from(start[3] - b'0'))),
            "xz" => (Codec::Xz, xz_memory(&start)),
            #[cfg(feature = "zstd")]
            "zstd" => (Codec::Zstd, super::zstd::window_size(&start)),
            _ => return Ok(None),
        };
        Ok(Some(Self {
            input: source.name().into(),
            codec,
            codec_name,
            window: window.unwrap_or(0),
        }))
    }

    fn decode<'a>(&self, compressed: impl Read + 'a) -> Box<dyn Read + 'a> {
        let name = self.input.clone();
        let compressed = Explained(compressed, move |error| Error::io(&name, "read", error));
        let compressed = BufReader::with_capacity(BUFFER_SIZE, compressed);
        let most = self.window.max(USUAL_WINDOW);
        let decoder: Box<dyn Read> = match self.codec {
            Codec::Gzip => Box::new(Members::new(compressed)),
            Codec::Bzip2 => Box::new(bzip2::bufread::MultiBzDecoder::new(compressed)),
            Codec::Xz => Box::new(XzReader::new_mem_limit(compressed, true, (most >> 10) as u32)),
            #[cfg(feature = "zstd")]
            Codec::Zstd => match super::zstd::decoder(compressed, most) {
                Ok(decoder) => Box::new(decoder),
                Err(error) => Box::new(Failing(error)),
            },
        };
        let Self { input, codec_name, .. } = self.clone();
        Box::new(Explained(decoder, move |error: io::Error| {
            let is_too_large = error.kind() == io::ErrorKind::OutOfMemory
                || error.to_string().contains("too much memory");
            let cause = match is_too_large {
                true => format!(
                    "a later part of its {codec_name} needs more memory than its start; decompress it first"
                ),
                false => format!("its {codec_name} is cut off or damaged: {error}"),
            };
            Error::invalid_input(&input, cause)
        }))
    }
}

/// Refuses a file that is named as compressed, and ends before its signature does. A download that has
/// failed leaves such a file, and mostly an empty one.
fn refuse_stump(source: &mut Source<'_>) -> Result<()> {
    /// That of bzip2.
    const LONGEST_SIGNATURE: usize = 10;
    /// Those of gzip, zstd, xz and bzip2.
    const FIRST_BYTES: &[u8] = b"\x1F\x28\xFDB";
    if names::codec(source.name()).is_none() {
        return Ok(());
    }
    let start = source.peek(0..LONGEST_SIGNATURE as u64)?;
    let size = start.len();
    if size < LONGEST_SIGNATURE && start.first().is_none_or(|first| FIRST_BYTES.contains(first)) {
        let cause = format!("it is named as compressed, but is cut off after {size} bytes");
        return Err(Error::invalid_input(source.name(), cause));
    }
    Ok(())
}

/// What the first block of xz needs, if the `start` of a file shows it.
fn xz_memory(start: &[u8]) -> Option<usize> {
    // The limit stops it at the block's header, before it allocates.
    let mut stream = XzStream::new_mem_limit(true, 0);
    let _ = stream.process(start, &mut [0], Action::Run);
    stream.memory_usage().map(|kib| (kib as usize) << 10)
}

/// A reader whose errors are put in our words, unless they are already.
struct Explained<R, F>(R, F);

impl<R: Read, F: Fn(io::Error) -> Error> Read for Explained<R, F> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        loop {
            match self.0.read(out) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => {
                    return Err(io::Error::other(error.downcast().unwrap_or_else(&self.1)));
                }
                Ok(count) => return Ok(count),
            }
        }
    }
}

#[cfg(feature = "zstd")]
struct Failing(io::Error);

#[cfg(feature = "zstd")]
impl Read for Failing {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        Err(io::Error::new(self.0.kind(), self.0.to_string()))
    }
}

/// What the files of one sort share.
#[derive(Default)]
struct Turn {
    /// The decoder of the file that was looked at last, and the number of that file.
    decoder: RefCell<Option<(usize, Box<dyn Read>)>>,
    is_over: Cell<bool>,
}

/// The contents of a compressed file.
struct Contents {
    decoding: Decoding,
    file: LazyBytes,
    number: usize,
    turn: Rc<Turn>,
    decoder: Option<Box<dyn Read>>,
    /// The bytes that have been read.
    position: u64,
    has_ended: bool,
}

impl Read for Contents {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.has_ended || out.is_empty() {
            return Ok(0);
        }
        let shared = self.turn.decoder.take().filter(|(number, _)| *number == self.number);
        let mut decoder = match self.decoder.take().or(shared.map(|(_, decoder)| decoder)) {
            Some(decoder) => decoder,
            None => {
                let mut decoder = self.decoding.decode(self.file.reader());
                io::copy(&mut decoder.by_ref().take(self.position), &mut io::sink())?;
                decoder
            }
        };
        let count = decoder.read(out)?;
        self.position += count as u64;
        match (count, self.turn.is_over.get()) {
            (0, _) => self.has_ended = true,
            (_, true) => self.decoder = Some(decoder),
            (_, false) => drop(self.turn.decoder.replace(Some((self.number, decoder)))),
        }
        Ok(count)
    }
}

/// Decompresses those `sources` that it can, and has a format `open` them.
pub fn while_decompressed<'a, T>(
    sources: &mut [Source<'a>],
    open: impl FnOnce(&mut [Source<'a>]) -> Result<T>,
) -> Result<(T, Decompressed)> {
    let turn = Rc::new(Turn::default());
    let (mut inputs, mut largest_file, mut all_pipes) = (Vec::new(), 0, 0_usize);
    for (number, source) in sources.iter_mut().enumerate() {
        let Some(decoding) = Decoding::of(source)? else { continue };
        inputs.push((decoding.input.clone(), decoding.codec_name));
        let memory = decoding.window.saturating_add(BASE_MEMORY);
        if let Some(size) = source.size() {
            largest_file = memory.max(largest_file);
            let (file, turn) = (source.lazy_bytes(size, "its contents are")?, turn.clone());
            source.replace_with(Contents {
                decoding,
                file,
                number,
                turn,
                decoder: None,
                position: 0,
                has_ended: false,
            });
        } else {
            all_pipes = all_pipes.saturating_add(memory);
            source.filter(|compressed| decoding.decode(compressed));
        }
    }
    let opened = open(sources)?;
    turn.is_over.set(true);
    Ok((opened, Decompressed { inputs, memory: all_pipes.saturating_add(largest_file) }))
}
