//! Kernels that are never launched. Tests read their PTX, to see that the compiler's known traps stay shut.

use crate::arch::{Global, Kernel, WARP, lane, sync_warp};
use crate::constant_time::Mask;

macro_rules! canary {
    ($(#[$doc:meta])* $name:ident, |$words:ident| $body:block) => {
        $(#[$doc])*
        #[derive(Clone, Copy)]
        #[repr(C)]
        pub struct $name(pub Global<u32>);

        impl Kernel for $name {
            const THREADS: usize = WARP;
            const RECORDS_PER_BLOCK: usize = WARP;

            fn run(self, _count: usize) {
                let $words = self.0;
                $body
            }
        }
    };
}

canary! {
    /// Must hold one barrier. Without `KEEP_WARPS_CONVERGED` in `build.rs` it holds one on each side of the branch.
    BarrierCanary, |words| {
        let value = if lane() < 7 { words.at(lane()).load() } else { 0 };
        sync_warp();
        if lane() < 7 {
            words.at(WARP + lane()).store(value);
        }
    }
}

canary! {
    /// Implicit rejection in small: no loaded word may reach an address or a branch.
    SelectCanary, |words| {
        let [difference, rejection_key, pre_key] = words.load_array();
        words.at(3).store(Mask::nonzero(difference).select(rejection_key, pre_key));
    }
}

canary! {
    /// What a select must never become. The check that passes [`SelectCanary`] has to fail on this.
    UnmaskedSelectCanary, |words| {
        words.at(3).store(words.at(if words.load() == 0 { 2 } else { 1 }).load());
    }
}
