//! Kernels by which tests see that the compiler's known traps stay shut, and that each check for leaks can fail.

use crate::arch::constant_time::Mask;
use crate::arch::{Global, Kernel, Records, Shared, WARP, export_kernels, lane, rolled, sync_warp};

macro_rules! canaries {
    ($($(#[$doc:meta])* $name:ident, shared $shared_bytes:expr, |$input:ident, $output:ident| $body:block)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq)]
        #[repr(C)]
        pub struct $name(pub Records, pub Records);

        impl Kernel for $name {
            const THREADS: usize = WARP;
            const RECORDS_PER_BLOCK: usize = 1;
            const SHARED_BYTES: usize = $shared_bytes;

            fn run(self, _count: usize) {
                let ($input, $output): (Global<u32>, Global<u32>) = (self.0.get(0), self.1.get(0).at(lane()));
                $body
            }
        }

        export_kernels!("probes": $name);
    )*};
}

/// The words that a canary may read. It writes one for each lane.
pub const CANARY_WORDS: usize = WARP * WARP;

/// The words that [`SpillCanary`] holds.
const SPILLED_WORDS: usize = 160;

/// The words that [`StackCanary`] holds. A thread has at most 255 registers.
const STACK_WORDS: usize = 512;

canaries! {
    /// Must hold one barrier. Without `KEEP_WARPS_CONVERGED` in `build.rs` it holds one on each side of the branch.
    BarrierCanary, shared 0, |input, output| {
        let value = if lane() < 7 { input.at(lane()).load() } else { 0 };
        sync_warp();
        if lane() < 7 {
            output.store(value);
        }
    }

    /// Implicit rejection in small: no loaded word may reach an address or a branch.
    SelectCanary, shared 0, |input, output| {
        let [difference, rejection_key, pre_key] = input.load_array();
        output.store(Mask::nonzero(difference).select(rejection_key, pre_key));
    }

    /// What a select must never become. Both addresses lie in one sector, so no counter of the GPU's tells them apart.
    UnmaskedSelectCanary, shared 0, |input, output| {
        output.store(input.at(if input.load() == 0 { 2 } else { 1 }).load());
    }

    /// Loops as often as a secret says.
    SecretBranchCanary, shared 0, |input, output| {
        output.store(rolled(input.at(lane()).load() as usize % 8).fold(0, |sum, index| sum ^ input.at(index).load()));
    }

    /// Looks a secret up in a table.
    SecretAddressCanary, shared 0, |input, output| {
        output.store(input.at(input.at(lane()).load() as usize % CANARY_WORDS).load());
    }

    /// Lets a secret choose a bank of shared memory.
    SecretBankCanary, shared CANARY_WORDS * size_of::<u32>(), |input, output| {
        let word = Shared::base().at(lane() * WARP + input.at(lane()).load() as usize % WARP);
        word.store(lane() as u32);
        sync_warp();
        output.store(word.load());
    }

    /// Divides by a secret.
    SecretDivisorCanary, shared 0, |input, output| {
        output.store(u32::MAX / (input.load() | 1));
    }

    /// Needs local memory under any limit on registers, since it indexes an array that is larger than all of them.
    StackCanary, shared 0, |input, output| {
        let mut words = [input.load(); STACK_WORDS];
        words[input.at(1).load() as usize % STACK_WORDS] = 0;
        output.store(words[input.at(2).load() as usize % STACK_WORDS]);
    }

    /// Holds more words at once than its 128 registers can, and fewer than a thread may have.
    SpillCanary, shared 0, |input, output| {
        let mut words: [u32; SPILLED_WORDS] = input.at(lane()).load_array();
        for _ in rolled(2) {
            (0..SPILLED_WORDS).for_each(|i| words[i] = words[i].wrapping_mul(words[(i + 1) % SPILLED_WORDS] | 1));
        }
        output.store(words.into_iter().fold(0, |sum, word| sum ^ word));
    }

    /// Faults, by writing to no allocation.
    StrayCanary, shared 0, |input, output| {
        Global::new(0).at(lane()).store(input.load());
        output.store(0);
    }
}
