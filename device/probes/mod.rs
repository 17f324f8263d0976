//! Kernels that only tests launch. Each probe exposes one building block, so that one test body can hold it against a
//! plain twin on the emulator and on the GPU.

pub mod canaries;

use crate::arch::constant_time::Mask;
use crate::arch::{self, Accumulator, FragmentA, FragmentB, Global, Kernel, Records, Shared, Vector, WARP};
use crate::arch::{block, export_kernels, lane, sync_warp};
use crate::codec::packing::{Octet, Packed};
use crate::codec::staging;
use crate::hash::sha256::sha256;
use crate::hash::{Hashing, HashingWarp, KeccakWord, SQUEEZE_BYTES, Sponge, Sponges};
use crate::math::sampling;

export_kernels! {
    "probes":
    Instructions, Sponges<Hashes>, Repack, Binomial, CompareAndSelect, Sha256Lengths,
}

/// Declares a probe that gives each record a block of one warp.
macro_rules! warp_probe {
    ($(#[$doc:meta])* $name:ident $(<$set:ident>)?, shared $shared_bytes:expr, |$input:ident, $output:ident| $body:block) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq)]
        #[repr(C)]
        pub struct $name$(<$set>)?(pub Records, pub Records $(, pub $set)?);

        impl$(<$set: Params>)? Kernel for $name$(<$set>)? {
            const THREADS: usize = WARP;
            const RECORDS_PER_BLOCK: usize = 1;
            const SHARED_BYTES: usize = $shared_bytes;
            const REGISTERS: usize = 255;

            fn run(self, _count: usize) {
                let ($input, $output) = (self.0.get::<u8>(block()), self.1.get::<u8>(block()));
                $body
            }
        }
    };
}

pub mod curve;
pub mod module;
pub mod ntru;
pub mod ntt;
pub mod packed;
pub mod spans;

warp_probe! {
    /// Each lane reads six words, and writes the 27 that the emulated instructions make of them.
    Instructions, shared 0, |input, output| {
        let [a, b, c, d, e, f] = input.cast::<u32>().at(6 * lane()).load_array();
        let mut sums = [Accumulator::default(); 2];
        sums[0].add_product(FragmentA::<i8>::new([a, b], [c, d]), FragmentB::<u8>::new([e, f]));
        sums[1].add_product(FragmentA::<u8>::new([a, b], [c, d]), FragmentB::<i8>::new([e, f]));
        let output = output.cast::<u32>().at(27 * lane());
        output.store_array(core::array::from_fn::<_, 8, _>(|i| sums[i / 4].get(i / 2 % 2, i % 2)));
        let from_1024 = |halves: u32| halves & 0x03ff_03ff | 0x6400_6400;
        output.at(8).store_array([
            arch::permute_bytes(a, b, c & 0xffff),
            arch::funnel_left(a, b, c),
            arch::funnel_right(a, b, c),
            arch::xor3(a, b, c),
            arch::xor_and_not(a, b, c),
            arch::or_across_warp(a & b & c & d & e & f),
            arch::add_across_warp(a),
            arch::dot2_low(a, b, c),
            arch::dot2_high(a, b, c),
            arch::dot4(a, b, c),
            arch::multiply_high(a, b),
            arch::multiply_high_signed(a, b),
            arch::multiply_add(a, b, c),
            arch::sign_extend_half(a),
            arch::declassify(a),
            arch::shuffle(a, b as usize % WARP),
            arch::halves_equal(from_1024(a & 0x0003_0003), from_1024(b & 0x0003_0003)),
            arch::halves_at_least(from_1024(a), from_1024(b)),
            arch::multiply_add_halves(from_1024(a), 0xbc00_bc00, from_1024(b)),
        ]);
    }
}

/// Record i is hashed to its first i bytes. Each of four outputs gets `output_bytes` of a function's sponge.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct Hashes {
    /// The messages.
    pub messages: Records,
    /// Output: SHA3-256, SHA3-512, SHAKE128 and SHAKE256.
    pub outputs: [Global<KeccakWord>; 4],
    /// Bytes for each record in each output: multiples of eight.
    pub output_bytes: [usize; 4],
}

impl Hashes {
    fn squeeze<const RATE: usize, const SUFFIX: u32>(
        self,
        warp: HashingWarp,
        index: usize,
        absorb: fn(HashingWarp, Global<KeccakWord>, usize) -> Sponge<RATE, SUFFIX>,
    ) {
        absorb(warp, self.messages.get(warp.record()), warp.record())
            .squeeze(self.outputs[index], self.output_bytes[index]);
    }
}

impl Hashing for Hashes {
    const SHARED_BYTES: usize = SQUEEZE_BYTES;
    // Message lengths that differ from lane to lane take more registers than any scheme's hash does.
    const REGISTERS: usize = 255;

    fn hash(self, warp: HashingWarp) {
        self.squeeze(warp, 0, crate::hash::Sha3_256::of_memory);
        self.squeeze(warp, 1, crate::hash::Sha3_512::of_memory);
        self.squeeze(warp, 2, crate::hash::Shake128::of_memory);
        self.squeeze(warp, 3, crate::hash::Shake256::of_memory);
    }
}

warp_probe! {
    /// Record i is hashed to its first i words, of which up to three go in through registers.
    Sha256Lengths, shared 0, |input, output| {
        let (words, head) = (input.cast::<u32>(), block().min(3));
        if lane() == 0 {
            output.cast().store_array(sha256(words.load_array(), head, words.at(head), block() - head));
        }
    }
}

/// The bytes of a polynomial with 16-bit coefficients.
pub const POLYNOMIAL_BYTES: usize = 512;

fn load_wide(polynomials: Global<u8>, octet: usize) -> Octet {
    polynomials.cast::<u16>().at(8 * octet).load_array().map(u32::from)
}

fn store_wide(polynomials: Global<u8>, octet: usize, values: Octet) {
    polynomials.cast().at(8 * octet).store_array(values.map(|value| value as u16));
}

warp_probe! {
    /// For each width from 1 to 16, two polynomials' worth of output: the input unpacked, and the input packed.
    Repack, shared POLYNOMIAL_BYTES, |input, output| {
        for width in 1..17 {
            let output = output.at(2 * (width - 1) * POLYNOMIAL_BYTES);
            store_wide(output, lane(), Packed::load(input.cast(), width, lane()).values());
            Shared::<Vector>::base().at(lane()).store([0; 4]);
            sync_warp();
            Packed::new(load_wide(input, lane()), width).store(Shared::base(), lane());
            sync_warp();
            staging::copy_out(Shared::base(), output.at(POLYNOMIAL_BYTES), POLYNOMIAL_BYTES);
        }
    }
}

warp_probe! {
    /// For each η from 1 to 8, the polynomial that the input encodes.
    Binomial, shared 0, |input, output| {
        for eta in 1..9 {
            store_wide(output, (eta - 1) * WARP + lane(), sampling::binomial(input.cast(), eta, lane()).values());
        }
    }
}

/// The length of the strings that [`CompareAndSelect`] compares: more than one round of the warp, and not a whole two.
pub const COMPARED_BYTES: usize = 528;

warp_probe! {
    /// Reads two strings. Writes 1 if they differ, and then 1 if the first's low half-word exceeds the second's.
    CompareAndSelect, shared COMPARED_BYTES, |input, output| {
        let (first, second) = (input.cast::<Vector>(), input.at(COMPARED_BYTES).cast::<Vector>());
        for index in (lane()..COMPARED_BYTES / 16).step_by(WARP) {
            Shared::base().at(index).store(first.at(index).load());
        }
        sync_warp();
        let differ = Mask::nonzero(staging::compare(Shared::base(), second.cast(), COMPARED_BYTES));
        let exceeds = Mask::exceeds(first.cast::<u16>().load().into(), second.cast::<u16>().load().into());
        if lane() == 0 {
            output.cast().store_array([differ.select(1, 0), exceeds.select(1, 0)]);
        }
    }
}
