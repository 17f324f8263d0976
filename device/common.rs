//! The module of the kernels that several families launch.

use crate::arch::export_kernels;
use crate::coins::ExpandCoins;
use crate::hash::Sponges;
use crate::key_checks::{CompareKeyHashes, RefuseZeros};
use crate::key_hash::HashPublicKey;

export_kernels!("common": Sponges<ExpandCoins>, Sponges<HashPublicKey>, RefuseZeros, CompareKeyHashes);
