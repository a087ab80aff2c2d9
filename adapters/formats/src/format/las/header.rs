//! The public header block of a LAS file. Its bytes are kept, and read and changed in place.

use std::marker::PhantomData;

use bytemuck::Pod;

/// The header's least size in versions 1.0 to 1.5.
pub const SIZES: [usize; 6] = [227, 227, 227, 235, 375, 393];

/// The place of a little-endian number, or of the first of several.
#[derive(Clone, Copy)]
pub struct Place<T>(usize, PhantomData<T>);

const fn at<T>(offset: usize) -> Place<T> {
    Place(offset, PhantomData)
}

impl<T> Place<T> {
    /// The place of the number with this index, among several.
    pub fn nth(self, index: usize) -> Self {
        at(self.0 + index * size_of::<T>())
    }
}

pub const GLOBAL_ENCODING: Place<u16> = at(6);
pub const HEADER_SIZE: Place<u16> = at(94);
pub const POINTS_START: Place<u32> = at(96);
pub const VLR_COUNT: Place<u32> = at(100);
pub const POINT_FORMAT: Place<u8> = at(104);
pub const POINT_SIZE: Place<u16> = at(105);
pub const NARROW_COUNT: Place<u32> = at(107);
/// For return numbers 1 to 5.
pub const NARROW_COUNTS_BY_RETURN: Place<u32> = at(111);
/// For x, y and z.
pub const SCALES: Place<f64> = at(131);
pub const OFFSETS: Place<f64> = at(155);
/// The greatest x and the least, and then the same for y and z.
pub const BOUNDS: Place<f64> = at(179);

// From version 1.3 on.
pub const WAVEFORMS_START: Place<u64> = at(227);

// From version 1.4 on.
pub const EXTENDED_START: Place<u64> = at(235);
pub const EXTENDED_COUNT: Place<u32> = at(243);
pub const WIDE_COUNT: Place<u64> = at(247);
/// For return numbers 1 to 15.
pub const WIDE_COUNTS_BY_RETURN: Place<u64> = at(255);

// From version 1.5 on.
pub const LATEST_TIME: Place<f64> = at(375);
pub const EARLIEST_TIME: Place<f64> = at(383);
pub const TIME_OFFSET: Place<u16> = at(391);

/// Where the major version is. The minor one follows.
pub const VERSION_AT: usize = 24;

/// The bytes that the header's version defines.
#[derive(Clone)]
pub struct Header(pub Vec<u8>);

impl Header {
    pub fn version(&self) -> String {
        format!("{}.{}", self.0[VERSION_AT], self.0[VERSION_AT + 1])
    }

    /// Whether this version has such a number.
    pub fn has<T>(&self, place: Place<T>) -> bool {
        place.0 < self.0.len()
    }

    /// The number, or 0 if this version has none.
    pub fn get<T: Pod>(&self, place: Place<T>) -> T {
        let mut number = T::zeroed();
        if self.has(place) {
            let bytes = bytemuck::bytes_of_mut(&mut number);
            bytes.copy_from_slice(&self.0[place.0..][..size_of::<T>()]);
            swap_if_big_endian(bytes);
        }
        number
    }

    /// Changes the number, if this version has it.
    pub fn set<T: Pod>(&mut self, place: Place<T>, number: T) {
        if self.has(place) {
            let bytes = &mut self.0[place.0..][..size_of::<T>()];
            bytes.copy_from_slice(bytemuck::bytes_of(&number));
            swap_if_big_endian(bytes);
        }
    }
}

fn swap_if_big_endian(bytes: &mut [u8]) {
    if cfg!(target_endian = "big") {
        bytes.reverse();
    }
}
