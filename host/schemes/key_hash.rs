//! Holding the hash that a secret key stores against that of the public key in it. Both are public.

use tensorkem_device::kem::key_checks::{Column, CompareKeyHashes};

use crate::data::{ChunkKeys, KeyDefect};
use crate::runtime::{CommandList, Global, Records};

pub fn compare_key_hash(stored: &[u8], actual: &[u8]) -> Result<(), KeyDefect> {
    if stored == actual { Ok(()) } else { Err(KeyDefect::HashMismatch) }
}

/// Gives each secret key of a chunk its verdict. `hash` launches the hash of the `public_keys` in them. `check_rest`
/// launches the kernel that writes the verdicts on the rest of each key, to the place that it is given.
pub fn plan_key_hash_check(
    commands: &mut CommandList,
    public_keys: ChunkKeys,
    stored: Column,
    hash: impl FnOnce(&mut CommandList, Records) -> Records,
    check_rest: impl FnOnce(&mut CommandList, Global<u8>),
) {
    let verdicts = commands.verdicts();
    // A key that has been expanded has been checked too.
    if public_keys.expansion.is_some() {
        return check_rest(commands, verdicts);
    }
    let (actual, earlier_verdicts) = (hash(commands, public_keys.records), commands.public_scratch(1).get(0));
    check_rest(commands, earlier_verdicts);
    commands.launch(CompareKeyHashes { stored, actual, earlier_verdicts, verdicts });
}
