//! Reads and writes binary numbers of any width, and compares plain bytes.

use super::ByteOrder;

/// Up to 8 bytes as a little-endian number, in at most three loads that may overlap.
#[inline(always)]
pub fn load_short(bytes: &[u8]) -> u64 {
    let len = bytes.len();
    if let (Some(low), Some(high)) = (bytes.first_chunk(), bytes.last_chunk()) {
        let low = u64::from(u32::from_le_bytes(*low));
        return low | u64::from(u32::from_le_bytes(*high)) << (8 * (len - 4));
    }
    let at = |index: usize| u64::from(bytes[index]) << (8 * index);
    if len == 0 { 0 } else { at(0) | at(len / 2) | at(len - 1) }
}

/// An unsigned integer of 1 to 16 bytes.
#[inline(always)]
pub fn unsigned(bytes: &[u8], order: ByteOrder) -> u128 {
    let little = match (bytes.first_chunk(), bytes.last_chunk()) {
        (Some(low), Some(high)) => {
            let high = u128::from(u64::from_le_bytes(*high));
            u128::from(u64::from_le_bytes(*low)) | high << (8 * (bytes.len() - 8))
        }
        _ => load_short(bytes).into(),
    };
    match order {
        ByteOrder::Little => little,
        ByteOrder::Big => little.swap_bytes() >> (128 - 8 * bytes.len()),
    }
}

/// A two's complement integer of 1 to 16 bytes.
#[inline(always)]
pub fn signed(bytes: &[u8], order: ByteOrder) -> i128 {
    let unused = 128 - 8 * bytes.len();
    (unsigned(bytes, order) << unused).cast_signed() >> unused
}

/// A float of 2, 4 or 8 bytes.
pub fn float(bytes: &[u8], order: ByteOrder) -> f64 {
    let bits = unsigned(bytes, order);
    match bytes.len() {
        2 => from_half(bits as u16),
        4 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits as u64),
    }
}

/// Fills `out` with the low bytes of `bits`.
pub fn store(bits: u128, order: ByteOrder, out: &mut [u8]) {
    match order {
        ByteOrder::Little => out.copy_from_slice(&bits.to_le_bytes()[..out.len()]),
        ByteOrder::Big => out.copy_from_slice(&bits.to_be_bytes()[16 - out.len()..]),
    }
}

/// The largest unsigned integer of `size` bytes.
pub fn all_ones(size: usize) -> u128 {
    u128::MAX >> (128 - 8 * size)
}

/// The Morton code of the two `i32` in `bytes`: their bits in turn, with x's in the even places.
/// Sign bits are flipped, so that the curve runs on unbroken through zero.
#[inline(always)]
pub fn morton(bytes: [u8; 8], order: ByteOrder) -> u64 {
    const SIGNS: u64 = 1 << 63 | 1 << 31;
    let y_and_x = match order {
        ByteOrder::Little => u64::from_le_bytes(bytes),
        ByteOrder::Big => u64::from_be_bytes(bytes).rotate_left(32),
    };
    // A perfect shuffle: swap the two middle quarters of the word, then of each half, and so on.
    let swap = |bits: u64, distance: u32, lower: u64| {
        let changes = (bits ^ bits >> distance) & lower;
        bits ^ changes ^ changes << distance
    };
    let bits = swap(y_and_x ^ SIGNS, 16, 0x0000_0000_FFFF_0000);
    let bits = swap(bits, 8, 0x0000_FF00_0000_FF00);
    let bits = swap(bits, 4, 0x00F0_00F0_00F0_00F0);
    let bits = swap(bits, 2, 0x0C0C_0C0C_0C0C_0C0C);
    swap(bits, 1, 0x2222_2222_2222_2222)
}

pub fn from_half(bits: u16) -> f64 {
    let magnitude = match (i32::from(bits >> 10 & 31), f64::from(bits & 1023)) {
        (31, 0.0) => f64::INFINITY,
        (31, _) => f64::NAN,
        (0, fraction) => fraction * 2f64.powi(-24),
        (exponent, fraction) => (1024.0 + fraction) * 2f64.powi(exponent - 25),
    };
    if bits >> 15 == 1 { -magnitude } else { magnitude }
}

/// Rounds to the nearest, and ties to even.
pub fn to_half(value: f64) -> u16 {
    let exponent = ((value.abs().to_bits() >> 52) as i32 - 1023).max(-14);
    let magnitude = match exponent {
        _ if value.is_nan() => 0x7E00,
        16.. => 0x7C00,
        // A fraction that rounds up to the next power of two carries into the exponent.
        _ => {
            let steps = (value.abs() * 2f64.powi(10 - exponent)).round_ties_even();
            ((exponent + 14) << 10) as u16 + steps as u16
        }
    };
    u16::from(value < 0.0) << 15 | magnitude
}

/// The place of the first byte in which two slices of one length differ.
#[inline]
pub fn first_unequal_byte(a: &[u8], b: &[u8]) -> Option<usize> {
    /// The bytes, in whole blocks, that the slices start with alike. A block is compared without
    /// a branch, so that the compiler uses vectors.
    #[inline(always)]
    fn shared<const BLOCK: usize>(a: &[u8], b: &[u8]) -> usize {
        let blocks = a.as_chunks::<BLOCK>().0.iter().zip(b.as_chunks::<BLOCK>().0);
        let is_equal = |(x, y): &(&[u8; BLOCK], &[u8; BLOCK])| {
            x.iter().zip(*y).fold(0, |unequal, (x, y)| unequal | x ^ y) == 0
        };
        BLOCK * blocks.take_while(is_equal).count()
    }
    let mut place = shared::<64>(a, b);
    place += shared::<8>(&a[place..], &b[place..]);
    place += shared::<1>(&a[place..], &b[place..]);
    (place < a.len()).then_some(place)
}
