//! X25519 on the CPU, by `curve25519-dalek`, and its launch plans.

use std::sync::LazyLock;

use curve25519_dalek::MontgomeryPoint;
use tensorkem_device::curve::*;
use tensorkem_device::hash::ThreadsPerSponge;

use crate::runtime::{CommandList, Global, Records};

fn whole(record: &[u8]) -> [u8; BYTES] {
    record.try_into().expect("every record has its exact length")
}

/// X25519(`scalar`, 9).
pub fn public_key(scalar: &[u8]) -> [u8; BYTES] {
    MontgomeryPoint::mul_base_clamped(whole(scalar)).0
}

/// X25519(`scalar`, `point`).
pub fn shared_secret(scalar: &[u8], point: &[u8]) -> [u8; BYTES] {
    MontgomeryPoint(whole(point)).mul_clamped(whole(scalar)).0
}

/// Whether eight times `point` is the identity. Exactly those points give a shared secret of zero, with any scalar: a
/// clamped one is eight times a number below the prime orders of the curve and of its twist.
pub fn has_small_order(point: &[u8]) -> bool {
    MontgomeryPoint(whole(point)).mul_bits_be([true, false, false, false].into_iter()).0 == [0; BYTES]
}

/// What a plan multiplies its scalars by.
#[derive(Clone, Copy)]
pub enum Points {
    Base,
    Each(Records),
    /// One point for all, with what [`plan_table`] has made of it.
    Prepared(Records, Global<u8>),
}

/// Made by the kernels' own code, so that no constant has to be trusted.
static BASE_TABLE: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let (mut table, (point, _)) = (vec![0; TABLE_BYTES], Point::from_u(BASE_POINT));
    for index in 0..WINDOWS {
        window(point, index, |offset, entry| {
            let bytes = entry.into_iter().flat_map(|element| element.0).flat_map(u32::to_le_bytes);
            table[offset..].iter_mut().zip(bytes).for_each(|(place, byte)| *place = byte);
        });
    }
    table
});

pub fn plan_table(commands: &mut CommandList, point: Global<u8>, table: Global<u8>) {
    commands.launch_over(1, PrepareComb { point, table });
}

/// Multiplies the `scalars` by one or two columns of points, each with the place of its results.
pub fn plan<const N: usize>(commands: &mut CommandList, scalars: Records, columns: [(Points, Records); N]) {
    const { assert!(N == 1 || N == 2) };
    // Four threads for each point pay up to the batch at which two for each sponge do: 8,448 records on an H100.
    let threads = match commands.threads_per_sponge(commands.count()) {
        ThreadsPerSponge::One => ThreadsPerPoint::One,
        _ => ThreadsPerPoint::Four,
    };
    let fractions = commands.secret_scratch(N * FRACTION_BYTES);
    for (index, (points, _)) in columns.into_iter().enumerate() {
        let multiplication = Multiplication { scalars, fractions: fractions.field(index * FRACTION_BYTES), threads };
        match points {
            Points::Base => {
                let table = commands.constant(&BASE_TABLE);
                commands.launch(Comb { multiplication, table });
            }
            Points::Each(points) => commands.launch(Ladder { multiplication, points, table: Global::default() }),
            // Only the device knows whether the point lies on the twist, where the comb is of no use.
            Points::Prepared(points, table) => {
                commands.launch(Comb { multiplication, table });
                commands.launch(Ladder { multiplication, points, table });
            }
        }
    }
    let quotients = [columns[0].1, columns[N - 1].1];
    commands.launch_over(N * commands.count(), Divide { fractions: fractions.get(0), quotients, alternates: N == 2 });
}
