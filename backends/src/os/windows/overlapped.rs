//! Positioned reads and writes that run side by side.
//!
//! Windows makes the requests on an ordinary handle one after the other. So files are opened with
//! `FILE_FLAG_OVERLAPPED`, and each request waits for an event of its own. std's `seek_read` would
//! abort on such a handle.

use std::fs::File;
use std::io;
use std::os::windows::io::{AsRawHandle, HandleOrNull, OwnedHandle};
use std::ptr::{null, null_mut};

use windows_sys::Win32::Foundation::{ERROR_HANDLE_EOF, ERROR_IO_PENDING, FALSE, TRUE};
use windows_sys::Win32::Storage::FileSystem::{ReadFile, WriteFile};
use windows_sys::Win32::System::IO::{DeviceIoControl, GetOverlappedResult, OVERLAPPED};
use windows_sys::Win32::System::Threading::CreateEventW;
use windows_sys::core::BOOL;

use super::{check, is_any_of};

/// The pages of a request are locked in memory while it runs, which fails for too many at once.
const MAX_REQUEST: usize = 16 << 20;

pub fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    let len = buffer.len().min(MAX_REQUEST) as u32;
    // SAFETY: `buffer` has `len` bytes, and stays borrowed until `request` has seen the read end.
    let start = |overlapped| unsafe {
        ReadFile(file.as_raw_handle(), buffer.as_mut_ptr(), len, null_mut(), overlapped)
    };
    match request(file, offset, start) {
        Err(error) if is_any_of(&error, &[ERROR_HANDLE_EOF]) => Ok(0),
        outcome => outcome,
    }
}

pub fn write_all_at(file: &File, mut buffer: &[u8], mut offset: u64) -> io::Result<()> {
    while !buffer.is_empty() {
        let len = buffer.len().min(MAX_REQUEST) as u32;
        // SAFETY: `buffer` has `len` bytes, and stays borrowed until `request` has seen the write end.
        let start = |overlapped| unsafe {
            WriteFile(file.as_raw_handle(), buffer.as_ptr(), len, null_mut(), overlapped)
        };
        let count = request(file, offset, start)?;
        if count == 0 {
            return Err(io::ErrorKind::WriteZero.into());
        }
        buffer = &buffer[count..];
        offset += count as u64;
    }
    Ok(())
}

/// Makes a request of the file system. `input` must be what `code` takes, and it gives no output.
pub fn control<T: Copy>(file: &File, code: u32, input: T) -> io::Result<()> {
    let (place, size) = ((&raw const input).cast(), size_of::<T>() as u32);
    // SAFETY: the call reads at most `size` bytes at `place`, until `request` has seen it end.
    let start = |overlapped| unsafe {
        DeviceIoControl(
            file.as_raw_handle(),
            code,
            place,
            size,
            null_mut(),
            0,
            null_mut(),
            overlapped,
        )
    };
    request(file, 0, start).map(drop)
}

/// Has `start` begin a request at `offset`, and waits for its end.
fn request(
    file: &File,
    offset: u64,
    start: impl FnOnce(*mut OVERLAPPED) -> BOOL,
) -> io::Result<usize> {
    let event = new_event()?;
    let mut overlapped = OVERLAPPED { hEvent: event.as_raw_handle(), ..OVERLAPPED::default() };
    overlapped.Anonymous.Anonymous.Offset = offset as u32;
    overlapped.Anonymous.Anonymous.OffsetHigh = (offset >> u32::BITS) as u32;
    let overlapped = &raw mut overlapped;
    match check(start(overlapped)) {
        Err(error) if !is_any_of(&error, &[ERROR_IO_PENDING]) => return Err(error),
        _ => {}
    }
    let mut count = 0;
    // SAFETY: `overlapped` and its event outlive the call, which returns once the request has ended.
    check(unsafe { GetOverlappedResult(file.as_raw_handle(), overlapped, &mut count, TRUE) })?;
    Ok(count as usize)
}

fn new_event() -> io::Result<OwnedHandle> {
    let (resets_manually, is_set) = (TRUE, FALSE);
    // SAFETY: the call takes null for the attributes and the name. It returns null, or a handle that
    // nothing else owns.
    let event = unsafe {
        HandleOrNull::from_raw_handle(CreateEventW(null(), resets_manually, is_set, null()))
    };
    OwnedHandle::try_from(event).map_err(|_| io::Error::last_os_error())
}
