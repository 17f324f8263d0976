//! Marks the places where the CPU back end makes public what it derived from a secret.
//!
//! `checks/memcheck` runs that back end under valgrind with every secret marked undefined, so that any branch or address
//! that depends on one is an error. A mark tells valgrind that its bytes are defined, and does nothing without it. It is
//! in every build, so that the code that is checked is the code that runs.

use super::valgrind::{MAKE_DEFINED, request};

/// From here on, a branch or an address may depend on `bytes`.
pub fn declassify(bytes: &mut [u8]) {
    request(MAKE_DEFINED, [bytes.as_mut_ptr().expose_provenance(), bytes.len()]);
}

/// Whether `bits` is zero, which is public from here on, while the bits themselves are not.
pub fn reveal_whether_zero(bits: u32) -> bool {
    let mut is_nonzero = [((bits | bits.wrapping_neg()) >> 31) as u8];
    declassify(&mut is_nonzero);
    is_nonzero == [0]
}

/// Takes the same time for any bytes. Only the answer is public.
pub fn is_all_zeros(bytes: &[u8]) -> bool {
    reveal_whether_zero(bytes.iter().fold(0, |bits, byte| bits | byte).into())
}
