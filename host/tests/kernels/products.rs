//! Each step of the papers' methods, alone. `half` is the oracle for FP16.

use half::f16;
use tensorkem_device::arch::Precision;
use tensorkem_device::math::modular::{Divisor, Modulus, Radices};
use tensorkem_device::probes::packed::{Recombine, TileProduct, ToeplitzRows};
use tensorkem_device::products::packed::*;
use tensorkem_device::products::{Band, Bound, ExpandProductForm, Limbs, Polynomials, Results, Sparse};

use crate::runtime::{CommandList, Records};
use crate::tests::support::random;
use crate::tests::transform;
use crate::{Backend, Engine};

/// Runs a plan on one record.
fn run<T: bytemuck::Pod>(
    backend: Backend,
    input: &[u8],
    outputs: usize,
    plan: impl Fn(&mut CommandList, Records, Records),
) -> Vec<T> {
    let engine = Engine::new(backend).unwrap();
    let bytes = transform(engine.runtime().unwrap(), (input, input.len()), outputs * size_of::<T>(), plan).unwrap();
    bytemuck::pod_collect_to_vec(&bytes)
}

fn residues(count: usize, q: u32) -> Vec<u16> {
    let values: Vec<u32> = bytemuck::pod_collect_to_vec(&random("residues", 4 * count));
    values.into_iter().map(|value| (value % q) as u16).collect()
}

/// A line of each limb from all of `from`, as it is.
fn lines(from: Records, length: usize, q: u32, limbs: Limbs) -> Lines {
    Lines {
        source: Polynomials::new(from, 1, length, true),
        band: Band::identity(length),
        origin: 0,
        block: 0,
        weights: Weights::new(&[&[1]]),
        kept: [0, length as i32],
        modulus: Modulus::new(q),
        limbs,
        bound: Bound::none(),
    }
}

/// Writes `length` elements of each of the `lines`.
fn pack(commands: &mut CommandList, lines: Lines, length: usize, precision: Precision, to: Records) {
    let units = Radices::new([1, 1, 1, length / 8]);
    let kernel = PackLines { lines, precision, units, target: to.get(0) };
    commands.launch_over(kernel.octets(), kernel);
}

fn convert<T: bytemuck::Pod>(backend: Backend, q: u32, limbs: Limbs, precision: Precision) -> Vec<T> {
    let all: Vec<u16> = (0..q.next_multiple_of(16)).map(|value| (value % q) as u16).collect();
    run(backend, bytemuck::cast_slice(&all), all.len() * limbs.count as usize, |commands, from, to| {
        pack(commands, lines(from, all.len(), q, limbs), all.len(), precision, to);
    })
}

/// The first block that `recombination` makes of the `sums`, and then the others.
fn recombine(backend: Backend, recombination: Recombination, sums: &[i32]) -> Vec<u16> {
    let residues = run::<u32>(backend, bytemuck::cast_slice(sums), 4 * 256, |commands, from, to| {
        commands.launch(Recombine { recombination, sums: from.get(0), residues: to.get(0) });
    });
    residues.into_iter().map(|residue| residue.try_into().unwrap()).collect()
}

/// One part of one limb, as it is.
fn unsplit(q: u32) -> Recombination {
    let (limbs, weights) = ([Limbs::new(q, 1, 16); 2], Weights::new(&[&[1]]));
    Recombination { limbs, parts: 1, modulus: Modulus::new(q), weights, factor: 1, excess: Divisor::new(1) }
}

fn reduced(values: impl Iterator<Item = i64>, q: u32) -> Vec<u16> {
    values.map(|value| value.rem_euclid(q.into()) as u16).collect()
}

on_backends! {
    [emulator, cuda]

    fn every_integer_that_fp16_holds_converts_as_half_does(backend) {
        let expected = (0..=2048).chain(-2048..0).map(|value: i16| f16::from_f32(value.into()).to_bits());
        assert_eq!(convert::<u16>(backend, 4097, Limbs::new(4097, 1, 16), Precision::Half)[..4097], expected.collect::<Vec<_>>());
    }

    fn the_digits_of_every_residue_are_in_range_and_add_up(backend) {
        for (q, count, bits, precision) in [(8192, 2, 7, Precision::Half), (65535, 4, 4, Precision::Half), (251, 1, 8, Precision::Byte), (65536, 2, 8, Precision::Byte)] {
            let limbs = Limbs::new(q, count, bits);
            let digits: Vec<f32> = match precision {
                Precision::Half => convert(backend, q, limbs, precision).into_iter().map(|bits| f16::from_bits(bits).to_f32()).collect(),
                _ => convert::<i8>(backend, q, limbs, precision).into_iter().map(f32::from).collect(),
            };
            let range = limbs.digit_range(Limbs::centred(q));
            assert!(digits.iter().all(|&digit| digit.fract() == 0.0 && range.contains(&(digit as i32))), "q = {q}");
            let digit = |limb: u32, index: usize| (digits[limb as usize * digits.len() / count as usize + index] as i64) << (bits * limb);
            let joined = (0..q as usize).map(|index| (0..count).map(|limb| digit(limb, index)).sum());
            assert_eq!(reduced(joined, q), reduced(0..q.into(), q));
        }
    }

    /// The two-way split's X0 − X1 of a nega-cyclic matrix, with zeros after it.
    fn a_split_combines_blocks_of_diagonals_and_pads_them(backend) {
        let (n, q, a) = (20, 3329, residues(20, 3329));
        let line = run::<u16>(backend, bytemuck::cast_slice(&a), 32, |commands, from, to| {
            let (plain, band) = (lines(from, n, q, Limbs::new(q, 1, 16)), Band::new(0..n, &[(1, 0), (-1, n)]));
            let split = Lines { band, origin: -11, block: 10, weights: Weights::new(&[&[1, -1]]), kept: [-8, 11], ..plain };
            pack(commands, split, 32, Precision::Half, to);
        });
        let diagonal = |d: i64| i64::from(a[d.rem_euclid(20) as usize]) * if d < 0 { -1 } else { 1 };
        let expected = (-8..24).map(|x| if x < 11 { diagonal(x - 11) - diagonal(x - 1) } else { 0 });
        assert_eq!(reduced(line.into_iter().map(|bits| f16::from_bits(bits).to_f32() as i64), q), reduced(expected, q));
    }

    fn a_line_is_laid_out_as_a_toeplitz_matrix(backend) {
        for precision in [Precision::Half, Precision::Byte] {
            let (line, size) = (random("line", 64 * precision.bytes()), precision.bytes());
            let rows = run::<u8>(backend, &line, 16 * 48 * size, |commands, from, to| {
                commands.launch(ToeplitzRows { precision, line: from.get(0), rows: to.get(0) });
            });
            for (row, column) in (0..16).flat_map(|row| (0..48).map(move |column| (row, column))) {
                assert_eq!(rows[(48 * row + column) * size..][..size], line[(48 + row - column) * size..][..size], "{row}, {column}");
            }
        }
    }

    /// The first row and column have the largest sums that each type is used for.
    fn wmma_multiplies_tiles_exactly(backend) {
        for (precision, most) in [(Precision::Half, 1024), (Precision::Byte, 127)] {
            let mut values: Vec<i32> = residues(512, 2 * most as u32).into_iter().map(|value| i32::from(value) - most).collect();
            values[..16].fill(most - 1);
            values[256..][..16].fill(-most);
            let encode = |&value: &i32| if precision == Precision::Half { f16::from_f32(value as f32).to_le_bytes().to_vec() } else { vec![value as u8] };
            let operands: Vec<u8> = values.chunks(16).flat_map(|row| row.iter().flat_map(encode).chain([0xff; 32]).take(48)).collect();
            let sums = run::<i32>(backend, &operands, 256, |commands, from, to| match precision {
                Precision::Half => commands.launch(TileProduct::<true> { operands: from.get(0), sums: to.get(0) }),
                Precision::Byte => commands.launch(TileProduct::<false> { operands: from.get(0), sums: to.get(0) }),
            });
            let dot = |at: usize| (0..16).map(|t| values[at / 16 * 16 + t] * values[256 + at % 16 * 16 + t]).sum::<i32>();
            assert_eq!(sums, Vec::from_iter((0..256).map(dot)));
        }
    }

    fn sums_of_either_sign_convert_back_to_residues(backend) {
        let edges = [0, 1, 3328, 3329, 65535, 65536, 1 << 24, 1 << 30].into_iter().flat_map(|sum| [sum, -sum]);
        let sums: Vec<i32> = edges.chain(residues(240, 65536).into_iter().map(|value| 255 * (i32::from(value) - 32768))).collect();
        for q in [2, 251, 3329, 65535, 65536] {
            assert_eq!(recombine(backend, unsplit(q), &sums)[..256], reduced(sums.iter().map(|&sum| sum.into()), q), "q = {q}");
        }
    }

    /// Two parts of two limbs on each side, into their sum and their difference.
    fn limbs_are_joined_and_parts_combined(backend) {
        let sums: Vec<i32> = residues(8 * 256, 65536).into_iter().map(|value| i32::from(value) - 32768).collect();
        for q in [1024, 65521] {
            let (limbs, weights) = ([Limbs::new(q, 2, 5), Limbs::new(q, 2, 3)], Weights::new(&[&[1, 1], &[1, -1]]));
            let actual = recombine(backend, Recombination { limbs, parts: 2, weights, ..unsplit(q) }, &sums);
            let part = |part: usize, i: usize| (0..4).map(|pass| [1, 8, 32, 256][pass] * i64::from(sums[(4 * part + pass) * 256 + i])).sum::<i64>();
            assert_eq!(actual[..512], reduced((0..512).map(|i| part(0, i % 256) + [1, -1][i / 256] * part(1, i % 256)), q));
        }
    }

    /// (x^3 − x)(x^4 − 1) + x^2 − 1 = x^7 − x^5 − x^3 + x^2 + x − 1.
    fn a_product_form_is_written_out(backend) {
        for (wrap, expected) in [(1, [-2, 1, 2, -1, 0]), (-1, [0, 1, 0, -1, 0])] {
            let actual = run::<i8>(backend, bytemuck::cast_slice(&[3u16, 1, 4, 0, 2, 0]), 5, |commands, from, to| {
                let (sparse, results) = (Polynomials::new(from, 1, 6, true), Results::new(Polynomials::new(to, 1, 5, false), Modulus::new(7)));
                commands.launch(ExpandProductForm(Sparse { dense: sparse, sparse, results, n: 5, wrap, weights: [1; 3] }));
            });
            assert_eq!(actual, expected);
        }
    }
}

#[test]
fn every_modulus_reduces_the_extremes_of_each_range() {
    for q in 2..=1u32 << 16 {
        let (modulus, residue) = (Modulus::new(q), |value: i64| value.rem_euclid(q.into()) as u32);
        for value in [0, q - 1, q, u32::MAX / q * q - 1, u32::MAX / q * q, u32::MAX] {
            assert_eq!(modulus.reduce(value), value % q);
        }
        for sign in [1, -1] {
            let (sum, long, limb) =
                (sign * ((1 << 31) - (1 << 16) - 1), sign * ((1 << 62) - 1), sign * ((1 << 30) + (1 << 24)));
            assert_eq!([modulus.reduce_signed(sum as u32), modulus.reduce_long(long)], [sum, long].map(residue));
            assert_eq!(modulus.join_bytes(limb as u32, limb as u32), residue(257 * limb));
        }
    }
}

#[test]
fn a_divisor_is_exact_up_to_its_limit() {
    let last = i32::MAX as u32;
    for divisor in (1..5000).chain((13..31).flat_map(|bits| [(1 << bits) - 1, 1 << bits, (1 << bits) + 1])) {
        for dividend in [0, divisor - 1, divisor, last / divisor * divisor - 1, last] {
            assert_eq!(Divisor::new(divisor as usize).divide(dividend), (dividend / divisor, dividend % divisor));
        }
    }
}
