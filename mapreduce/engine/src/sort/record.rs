//! The layout of one record, in the buffer and in spills alike.
//!
//! It is the key's length, the value's length, the key and the value. A length below 255 is one byte; any other is
//! `ff` and four bytes, little-endian. So the key `ab` with the value `1` is `02 01 61 62 31`.

use std::ops::Range;

use minidfs_protocol::Result;

const LONG_LENGTH: u8 = 0xff;

/// Records in order, one at a time.
pub trait Records: Send {
    /// Moves to the next record, if there is one. At first there is no current record.
    fn advance(&mut self) -> Result<bool>;

    /// The key and value of the current record.
    fn record(&self) -> (&[u8], &[u8]);

    /// From 0 to 1.
    fn progress(&self) -> f32;
}

#[inline(always)]
pub fn append(out: &mut Vec<u8>, key: &[u8], value: &[u8]) {
    let lengths = [key.len(), value.len()];
    if key.len().max(value.len()) < usize::from(LONG_LENGTH) {
        out.extend_from_slice(&lengths.map(|length| length as u8));
    } else {
        append_long_lengths(out, lengths);
    }
    out.extend_from_slice(key);
    out.extend_from_slice(value);
}

#[cold]
fn append_long_lengths(out: &mut Vec<u8>, lengths: [usize; 2]) {
    for length in lengths {
        if length < usize::from(LONG_LENGTH) {
            out.push(length as u8);
        } else {
            out.push(LONG_LENGTH);
            out.extend_from_slice(&(length as u32).to_le_bytes());
        }
    }
}

/// Where a record's parts lie among the bytes that hold it.
#[derive(Clone, Copy, Default)]
pub struct Place {
    key_start: usize,
    value_start: usize,
    pub end: usize,
}

impl Place {
    #[inline(always)]
    pub fn of_record_at(bytes: &[u8], mut at: usize) -> Self {
        let mut length = || {
            at += 1;
            if bytes[at - 1] != LONG_LENGTH {
                return usize::from(bytes[at - 1]);
            }
            at += 4;
            u32::from_le_bytes(bytes[at - 4..at].try_into().expect("four bytes")) as usize
        };
        let (key_length, value_length) = (length(), length());
        Self { key_start: at, value_start: at + key_length, end: at + key_length + value_length }
    }

    #[inline]
    pub fn key(&self) -> Range<usize> {
        self.key_start..self.value_start
    }

    #[inline]
    pub fn split<'a>(&self, bytes: &'a [u8]) -> (&'a [u8], &'a [u8]) {
        bytes[self.key_start..self.end].split_at(self.value_start - self.key_start)
    }
}

/// A number that sorts as the key does, as far as its first `WIDTH` bytes can tell.
///
/// It is those bytes, padded with zeros, and then the key's length, up to `WIDTH + 1`. The length tells `a` from
/// `a\0`, and says whether two keys with the same prefix are the same key: see [`is_whole_key`].
#[inline]
pub fn key_prefix<const WIDTH: usize>(bytes: &[u8], key: Range<usize>) -> u128 {
    let kept = key.len().min(WIDTH);
    // Loading sixteen bytes and masking off what follows the key is much quicker than copying a few.
    let loaded = bytes[key.start..].first_chunk().copied().unwrap_or_else(|| {
        let mut padded = [0; 16];
        padded[..kept].copy_from_slice(&bytes[key.start..][..kept]);
        padded
    });
    let start = u128::from_be_bytes(loaded) & !(u128::MAX >> (8 * kept));
    start >> (8 * (15 - WIDTH)) | key.len().min(WIDTH + 1) as u128
}

#[inline]
pub fn is_whole_key<const WIDTH: usize>(prefix: u128) -> bool {
    usize::from(prefix as u8) <= WIDTH
}

/// Asks the processor to start loading memory that will be needed soon. Any address is harmless.
#[inline(always)]
pub fn prefetch<T>(address: *const T) {
    // SAFETY: a prefetch reads nothing into the program, and never faults.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    // SAFETY: as above.
    #[cfg(target_arch = "aarch64")]
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
    let _ = address;
}
