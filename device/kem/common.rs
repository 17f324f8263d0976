//! The module of the kernels that several families launch.

use crate::arch::export_kernels;
use crate::hash::Sponges;
use crate::hash::coins::ExpandCoins;
use crate::kem::copy_rows::{CopyRows, GatherElements, ZeroRows};
use crate::kem::key_checks::{CompareKeyHashes, RefuseZeros};
use crate::kem::key_hash::HashPublicKey;

export_kernels! {
    "common":
    Sponges<ExpandCoins>, Sponges<HashPublicKey>, RefuseZeros, CompareKeyHashes, CopyRows, GatherElements, ZeroRows,
}
