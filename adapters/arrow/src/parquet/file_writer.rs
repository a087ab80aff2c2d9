//! Puts finished row groups into the file, and hands its bytes to the engine in pieces.
//!
//! arrow-rs writes a whole row group in one call. So a thread makes that call, and waits for the engine to
//! take each piece. Meanwhile the pool encodes the next row group.

use std::io::{self, Write};
use std::sync::mpsc::{Receiver, SyncSender, TryRecvError, sync_channel};
use std::thread::{self, JoinHandle};

use parquet::arrow::arrow_writer::ArrowColumnChunk;
use parquet::file::writer::SerializedFileWriter;

use super::column_orders;
use crate::failure::Fallible;

const PIECE_SIZE: usize = 256 << 10;
const PIECES_AHEAD: usize = 4;

/// Those that wait, those that the engine has, and a page on its way.
pub const MEMORY: usize = (2 * PIECES_AHEAD + 4) * PIECE_SIZE;

pub type File = SerializedFileWriter<Pieces>;

pub struct FileWriter(State);

#[derive(Default)]
enum State {
    Idle(Box<File>),
    /// The thread gives the file back, unless it has finished it.
    Copying(Receiver<Vec<u8>>, JoinHandle<Fallible<Option<Box<File>>>>),
    #[default]
    Finished,
}

impl FileWriter {
    pub fn new(file: File) -> Self {
        Self(State::Idle(Box::new(file)))
    }

    pub fn is_finished(&self) -> bool {
        matches!(self.0, State::Finished)
    }

    /// Starts to copy a row group, and after the last one the footer. The one before must be in the file.
    pub fn start(&mut self, chunks: Vec<ArrowColumnChunk>, is_last: bool) -> Fallible<()> {
        let State::Idle(mut file) = std::mem::take(&mut self.0) else {
            unreachable!("the last row group has been copied");
        };
        let (sender, receiver) = sync_channel(PIECES_AHEAD);
        file.inner_mut().sender = Some(sender);
        let copy = move || {
            if !chunks.is_empty() {
                let mut group = file.next_row_group()?;
                chunks.into_iter().try_for_each(|chunk| chunk.append_to_row_group(&mut group))?;
                group.close()?;
            }
            if is_last {
                write_footer(&mut file)?;
            }
            file.flush()?;
            file.inner_mut().sender = None;
            Ok((!is_last).then_some(file))
        };
        let thread = thread::Builder::new().name("extsort-parquet".into()).spawn(copy)?;
        self.0 = State::Copying(receiver, thread);
        Ok(())
    }

    /// Adds the pieces that are ready to `out`. If it `waits`, it adds none only once all is in the file.
    pub fn take_pieces(&mut self, out: &mut Vec<u8>, waits: bool) -> Fallible<()> {
        let State::Copying(pieces, _) = &self.0 else { return Ok(()) };
        let first = match waits {
            true => pieces.recv().map_err(TryRecvError::from),
            false => pieces.try_recv(),
        };
        if let Ok(first) = first {
            let ready = [first].into_iter().chain(pieces.try_iter()).take(PIECES_AHEAD);
            ready.for_each(|piece| out.extend(piece));
        } else if first == Err(TryRecvError::Disconnected)
            && let State::Copying(_, thread) = std::mem::take(&mut self.0)
        {
            let file = thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
            self.0 = file.map_or(State::Finished, State::Idle);
        }
        Ok(())
    }
}

impl Drop for FileWriter {
    fn drop(&mut self) {
        // The thread fails once no one takes its pieces, and closes the scratch file as it ends.
        if let State::Copying(pieces, thread) = std::mem::take(&mut self.0) {
            drop(pieces);
            let _ = thread.join();
        }
    }
}

fn write_footer(file: &mut File) -> Fallible<()> {
    file.inner_mut().held_back = column_orders::tail_size(file.schema_descr().num_columns());
    file.finish()?;
    column_orders::make_usual(&mut file.inner_mut().piece);
    file.inner_mut().held_back = 0;
    Ok(())
}

/// Sends the bytes of the file in pieces.
#[derive(Default)]
pub struct Pieces {
    piece: Vec<u8>,
    /// Without one, bytes wait. Those are only the few that start the file.
    sender: Option<SyncSender<Vec<u8>>>,
    /// So many of the last bytes wait in any case.
    held_back: usize,
}

impl Write for Pieces {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.piece.len() >= PIECE_SIZE + self.held_back {
            self.flush()?;
        }
        let size = bytes.len().min(PIECE_SIZE + self.held_back - self.piece.len());
        self.piece.extend_from_slice(&bytes[..size]);
        Ok(size)
    }

    fn flush(&mut self) -> io::Result<()> {
        let size = self.piece.len().saturating_sub(self.held_back);
        let Some(sender) = self.sender.as_ref().filter(|_| size > 0) else { return Ok(()) };
        let rest = self.piece.split_off(size);
        let piece = std::mem::replace(&mut self.piece, rest);
        sender.send(piece).map_err(|_| io::ErrorKind::BrokenPipe.into())
    }
}
