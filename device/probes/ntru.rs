//! Probes of NTRU's building blocks. A polynomial goes in and out in 16 bits, with room for whole tiles.

use core::array::from_fn;

use super::{load_wide, store_wide};
use crate::arch::{Global, Kernel, Records, Shared, WARP, block, export_kernels, lane};
use crate::kem::ntru::{NtruHps2048509, NtruHps2048677, NtruHps4096821, NtruHrss701, Params, codec};
use crate::math::sort::{MAX_KEYS, sort};
use crate::ring::cyclic::{Polynomial, conjugate_products, inverse_modulo_three, lift_inverse};

/// The keys in a lane for each of [`Sorts`]'s four sorts.
pub const SORTED: [usize; 4] = [16, 24, 32, MAX_KEYS];

warp_probe! {
    /// Sorts the start of the input four times, each into a list with room for the most keys.
    Sorts, shared 0, |input, output| {
        for index in 0..SORTED.len() {
            let (count, output) = (SORTED[index], output.cast::<u32>().at(index * WARP * MAX_KEYS));
            let key = |i: usize| if i < count { input.cast::<u32>().at(i * WARP + lane()).load() as i32 } else { 0 };
            let sorted = sort(from_fn(key), count);
            for i in 0..MAX_KEYS {
                output.at(if i < count { lane() * count + i } else { i * WARP + lane() }).store(sorted[i] as u32);
            }
        }
    }
}

/// The room for a polynomial, packed or not.
pub const SLOT_BYTES: usize = 2048;

fn load<S: Params>(bytes: Global<u8>) -> Polynomial<S> {
    Polynomial::from_octets(|octet| load_wide(bytes, octet).map(|value| value as i16 as u32))
}

fn store<S: Params>(polynomial: Polynomial<S>, bytes: Global<u8>) {
    for tile in 0..SLOT_BYTES / 16 / WARP {
        if tile >= S::TILES {
            store_wide(bytes, tile * WARP + lane(), [0; 8]);
        }
    }
    polynomial.for_each_octet(|octet, values| store_wide(bytes, octet, values));
}

warp_probe! {
    /// Reads a ternary polynomial, and writes its inverses modulo 2, 3 and 2^16.
    Inverses<S>, shared S::WORKSPACE_BYTES, |input, output| {
        let (polynomial, workspace) = (load::<S>(input), Shared::base());
        let [modulo_two, conjugates] = conjugate_products([polynomial; 2], workspace);
        store(modulo_two, output);
        store(inverse_modulo_three(polynomial.bytes(), conjugates, workspace), output.at(SLOT_BYTES));
        store(lift_inverse(polynomial.wide(), modulo_two.bytes(), workspace), output.at(2 * SLOT_BYTES));
    }
}

warp_probe! {
    /// Reads a polynomial, and writes it packed modulo 3 and then modulo q.
    Pack<S>, shared S::WORKSPACE_BYTES, |input, output| {
        codec::pack_ternary(load::<S>(input), output, Shared::base());
        codec::pack_wide(load::<S>(input), output.at(S::TERNARY_BYTES), Shared::base());
    }
}

warp_probe! {
    /// Reads a packed polynomial, and writes it unpacked as ternary, as wide, and as balanced.
    Unpack<S>, shared S::WORKSPACE_BYTES, |input, output| {
        store(codec::unpack_ternary::<S>(input, Shared::base()), output);
        store(codec::unpack_wide::<S>(input), output.at(SLOT_BYTES));
        store(codec::unpack_balanced::<S>(input), output.at(2 * SLOT_BYTES));
    }
}

macro_rules! instances {
    ($($set:ident: $inverses:ident, $pack:ident, $unpack:ident;)*) => {$(
        type $inverses = Inverses<$set>;
        type $pack = Pack<$set>;
        type $unpack = Unpack<$set>;
        export_kernels!("probes": $inverses, $pack, $unpack);
    )*};
}

export_kernels!("probes": Sorts);

instances! {
    NtruHps2048509: Inverses509, Pack509, Unpack509;
    NtruHps2048677: Inverses677, Pack677, Unpack677;
    NtruHps4096821: Inverses821, Pack821, Unpack821;
    NtruHrss701: Inverses701, Pack701, Unpack701;
}
