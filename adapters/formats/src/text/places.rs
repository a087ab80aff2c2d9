//! Finds every place of a few bytes, where those are too close together for a search for each.

/// The bytes that are looked at together.
pub const BLOCK: usize = 32;
const VECTOR: usize = 16;

/// The places in some bytes that `find` marks, in order.
pub struct Places<'a, F> {
    bytes: &'a [u8],
    size: usize,
    find: F,
    /// Where the next block starts.
    next_block: usize,
    /// The places in the block before it that are left, the first in the lowest bit.
    mask: u32,
}

impl<'a, F: Fn(&[u8; BLOCK]) -> u32> Places<'a, F> {
    /// The places in the first `size` of `bytes`. Any that follow only make it faster.
    #[inline(always)]
    pub fn new(bytes: &'a [u8], size: usize, find: F) -> Self {
        Self { bytes, size, find, next_block: 0, mask: 0 }
    }
}

impl<F: Fn(&[u8; BLOCK]) -> u32> Iterator for Places<'_, F> {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        while self.mask == 0 {
            if self.next_block >= self.size {
                return None;
            }
            let rest = &self.bytes[self.next_block..];
            self.mask = match rest.first_chunk() {
                Some(block) => (self.find)(block),
                None => (self.find)(&padded(rest)),
            };
            self.next_block += BLOCK;
        }
        let place = self.next_block - BLOCK + self.mask.trailing_zeros() as usize;
        self.mask &= self.mask - 1;
        (place < self.size).then_some(place)
    }
}

#[cold]
fn padded(bytes: &[u8]) -> [u8; BLOCK] {
    let mut block = [0; BLOCK];
    block[..bytes.len()].copy_from_slice(bytes);
    block
}

/// A bit for each byte of `block` that is one of the `sought`.
#[inline(always)]
pub fn find_either(block: &[u8; BLOCK], sought: [u8; 3]) -> u32 {
    let [low, high]: [[u8; VECTOR]; 2] = bytemuck::cast(*block);
    in_vector(low, sought) | in_vector(high, sought) << VECTOR
}

#[cfg(target_feature = "sse2")]
#[inline(always)]
fn in_vector(bytes: [u8; VECTOR], sought: [u8; 3]) -> u32 {
    use safe_arch::{cmp_eq_mask_i8_m128i, m128i, move_mask_i8_m128i};
    let mask = |byte: u8| {
        move_mask_i8_m128i(cmp_eq_mask_i8_m128i(bytes.into(), m128i::from([byte; VECTOR])))
    };
    // Masks are joined as numbers. Joined as vectors, LLVM has taken them apart bit by bit.
    (mask(sought[0]) | mask(sought[1]) | mask(sought[2])).cast_unsigned()
}

#[cfg(not(target_feature = "sse2"))]
#[inline(always)]
fn in_vector(bytes: [u8; VECTOR], sought: [u8; 3]) -> u32 {
    use wide::u8x16;
    let [a, b, c] = sought.map(|byte| u8x16::from(bytes).simd_eq(u8x16::splat(byte)));
    (a | b | c).to_bitmask()
}
