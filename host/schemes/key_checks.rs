//! The checks of keys that several families share.

use tensorkem_device::kem::key_checks::{Column, CompareKeyHashes};

use crate::runtime::{Global, Pass, Records, is_all_zeros};
use crate::{AnyScheme, KeyDefect};

impl AnyScheme {
    /// All that is demanded of a public key, on the CPU.
    pub(crate) fn check_public_key(self, key: &[u8]) -> Result<(), KeyDefect> {
        if is_all_zeros(key) { Err(KeyDefect::AllZeros) } else { self.0.check_public_key(key) }
    }

    /// All that is demanded of a secret key, on the CPU.
    pub(crate) fn check_secret_key(self, key: &[u8]) -> Result<(), KeyDefect> {
        if is_all_zeros(key) { Err(KeyDefect::AllZeros) } else { self.0.check_secret_key(key) }
    }
}

/// Holds the hash that a secret key stores against that of its public key. Both are public.
pub fn compare_key_hash(stored: &[u8], actual: &[u8]) -> Result<(), KeyDefect> {
    if stored == actual { Ok(()) } else { Err(KeyDefect::HashMismatch) }
}

/// The same for a chunk of keys, with hashes of `bytes` bytes. `check_rest` launches the kernel that writes the
/// verdicts on the rest of each key, to the place that it is given.
pub fn plan_key_hash_check(
    pass: &mut Pass,
    [stored, actual]: [Records; 2],
    bytes: usize,
    check_rest: impl FnOnce(&mut Pass, Global<u8>),
) {
    let (earlier_verdicts, verdicts) = (pass.public_scratch(1).get(0), pass.verdicts());
    check_rest(pass, earlier_verdicts);
    pass.launch(CompareKeyHashes { stored: Column { records: stored, bytes }, actual, earlier_verdicts, verdicts });
}
