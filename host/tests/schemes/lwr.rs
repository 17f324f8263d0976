//! The building blocks of Saber's and Scabbard's kernels against plain twins, on the emulator and on the GPU.

use tensorkem_device::arch::Exported;
use tensorkem_device::kem::lwr::{Decrypt, Florete, Params};
use tensorkem_device::probes::module::*;
use tensorkem_device::ring::fixed::RECORDS;
use tensorkem_device::ring::module::Ring;

use crate::runtime::{Output, Place, Storage};
use crate::schemes::plain::pack;
use crate::tests::support::random;
use crate::tests::{halves, probe, run_plan, transform};
use crate::{Backend, Engine};

/// Random, all 2^16 − 1, all 2^15, and all 255.
fn matrices(case: usize) -> [Vec<u8>; 4] {
    let (ring, rows, columns) = CASES[case];
    let coefficients = rows * columns * ring.degree();
    let all = |value: u16| value.to_le_bytes().repeat(coefficients);
    [random("matrix", 2 * coefficients), all(0xffff), all(0x8000), all(0x00ff)]
}

/// All +127, all −127, alternating, the highest power alone, and then random ones.
fn vectors(case: usize, count: usize) -> Vec<Vec<u8>> {
    let (n, columns) = (CASES[case].0.degree(), CASES[case].2);
    let vector = |index: usize| {
        let random = random(&format!("vector {index}"), columns * n);
        let coefficient = |i: usize| match index {
            0 => 127,
            1 => -127,
            2 => [127, -127][i % 2],
            3 => i8::from(i % n == n - 1),
            _ => (random[i] as i8).max(-127),
        };
        (0..columns * n).map(|i| coefficient(i) as u8).collect()
    };
    (0..count).map(vector).collect()
}

/// Adds `value` · x^`power` to a reduced polynomial.
fn add_term(ring: Ring, sums: &mut [i64], power: usize, value: i64) {
    let Some(excess) = power.checked_sub(sums.len()) else { return sums[power] += value };
    sums[excess] -= value;
    if ring == Ring::Trinomial {
        add_term(ring, sums, excess + sums.len() / 2, value);
    }
}

fn schoolbook(case: usize, matrix: &[u8], vector: &[u8]) -> Vec<u16> {
    let (ring, rows, columns) = CASES[case];
    let n = ring.degree();
    let mut sums = vec![0i64; rows * n];
    for (entry, wide) in halves(matrix).chunks(n).enumerate() {
        let (sums, small) = (&mut sums[entry / columns * n..][..n], &vector[entry % columns * n..]);
        for (i, j) in (0..n).flat_map(|i| (0..n).map(move |j| (i, j))) {
            add_term(ring, sums, i + j, i64::from(wide[i]) * i64::from(small[j] as i8));
        }
    }
    sums.into_iter().map(|sum| sum as u16).collect()
}

fn check_each<const CASE: usize>(backend: Backend)
where
    EachProduct<CASE>: Exported,
{
    let (matrices, vectors) = (matrices(CASE), vectors(CASE, 6));
    let pairs: Vec<_> = matrices.iter().flat_map(|matrix| vectors.iter().map(move |vector| (matrix, vector))).collect();
    let records: Vec<u8> = pairs.iter().flat_map(|(matrix, vector)| [&matrix[..], vector].concat()).collect();
    let expected: Vec<u16> = pairs.iter().flat_map(|(matrix, vector)| schoolbook(CASE, matrix, vector)).collect();
    let [record_bytes, result_bytes] = [records.len(), 2 * expected.len()].map(|bytes| bytes / pairs.len());
    assert_eq!(halves(&probe(backend, EachProduct::<CASE>, (&records, record_bytes), result_bytes)), expected);
}

fn check_fixed<const CASE: usize>(backend: Backend)
where
    FixedTables<CASE>: Exported,
    FixedProduct<CASE>: Exported,
{
    let (engine, vectors, (ring, rows, columns)) =
        (Engine::new(backend).unwrap(), vectors(CASE, 2 * RECORDS), CASES[CASE]);
    let (runtime, n, record_bytes) = (engine.runtime().unwrap(), ring.degree(), ring.table_bytes());
    for matrix in matrices(CASE) {
        let mut tables = Storage::empty(Place::Device, false);
        let target = tables.resize(Some(runtime), rows * columns * record_bytes).unwrap();
        let outputs = &mut [Output { target, record_bytes, secret: false }];
        let prepared = run_plan(runtime, (&matrix, 2 * n), outputs, |commands, from, to| {
            commands.launch(FixedTables::<CASE>(from, to[0].get(0)));
        });
        prepared.unwrap();

        let tables = tables.source().on_device().unwrap();
        let results =
            transform(runtime, (&vectors.concat(), columns * n), rows * 2 * n, |commands, vectors, products| {
                commands.launch(FixedProduct::<CASE> { tables, vectors, products });
            });
        let expected: Vec<u16> = vectors.iter().flat_map(|vector| schoolbook(CASE, &matrix, vector)).collect();
        assert_eq!(halves(&results.unwrap()), expected);
    }
}

on_backends! {
    [emulator, cuda]

    fn sabers_products_match_schoolbook(backend) {
        check_each::<0>(backend);
        check_fixed::<0>(backend);
    }

    fn floretes_products_match_schoolbook(backend) {
        check_each::<1>(backend);
        check_fixed::<1>(backend);
    }

    /// The operands here exceed Espada's own worst case, 768 terms of (2^15 − 1) · 3, which FP32 would round.
    fn espadas_products_match_schoolbook(backend) {
        check_each::<2>(backend);
        check_fixed::<2>(backend);
    }

    /// Under a secret of zero, a coefficient of c that is 0 decrypts to 0, and one that is 8 to 1. Each bit of the message
    /// meets all eight votes.
    fn florete_takes_the_majority_of_three_copies(backend) {
        let votes = |record: usize, bit: usize| (record + bit + bit / 8) % 8;
        let record = |record: usize| {
            let masked: Vec<u16> = (0..768).map(|i| 8 * (votes(record, i % 256) >> (i / 256) & 1) as u16).collect();
            [&[0; Florete::SECRET_BYTES][..], &random("u", Florete::ROUNDED_BYTES), &pack(&masked, 4)].concat()
        };
        let (engine, records) = (Engine::new(backend).unwrap(), (0..8).flat_map(record).collect::<Vec<u8>>());
        let messages = transform(engine.runtime().unwrap(), (&records, records.len() / 8), 32, |commands, records, messages| {
            let (ciphertexts, verdicts) = (records.field(Florete::SECRET_BYTES), commands.verdicts());
            commands.launch(Decrypt { secret_keys: records, ciphertexts, messages, verdicts, set: Florete });
        });
        let expected: Vec<u16> = (0..8 * 256).map(|i| u16::from(votes(i / 256, i % 256).count_ones() >= 2)).collect();
        assert_eq!(messages.unwrap(), *pack(&expected, 1));
    }
}
