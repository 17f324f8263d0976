//! The packing and conversion kernels of the stored methods, each alone. `half` is the oracle for FP16.

use half::f16;
use tensorkem_device::math::modular::{Divisor, Modulus, Radices};
use tensorkem_device::products::stored::*;
use tensorkem_device::products::{Band, ExpandProductForm, Limbs, Polynomials, Results, Sparse};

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

fn matrices(records: Records, format: Format, [rows, columns]: [usize; 2], tiled: bool) -> Matrices {
    Matrices { first: records.get(0), format, rows: rows as u32, across: columns as u32 / 16, tiled }
}

/// Makes one line of each limb from all of `from`, as it is.
fn conversion(from: Records, to: Records, length: usize, (q, limbs): (u32, Limbs), format: Format) -> Split {
    Split {
        source: Polynomials::new(from, 1, length, true),
        band: Band::identity(length),
        origin: 0,
        block: 0,
        weights: Weights::new(&[&[1]]),
        kept: [0, length as u32],
        length: length as u32,
        modulus: Modulus::new(q),
        limbs,
        stacked: false,
        units: Radices::new([1, 1, 1, length / 8]),
        target: matrices(to, format, [limbs.count as usize, length], false),
    }
}

fn convert<T: bytemuck::Pod>(backend: Backend, q: u32, limbs: Limbs, format: Format) -> Vec<T> {
    let all: Vec<u16> = (0..q.next_multiple_of(16)).map(|value| (value % q) as u16).collect();
    run(backend, bytemuck::cast_slice(&all), all.len() * limbs.count as usize, |commands, from, to| {
        let kernel = conversion(from, to, all.len(), (q, limbs), format);
        commands.launch_over(kernel.units.units(), kernel);
    })
}

/// Reduces `count` sums as they are.
fn gathering(from: Records, to: Records, count: usize, q: u32, format: Format) -> Gather<1, 8> {
    Gather {
        sums: from.get(0),
        format,
        strides: SumStrides { coefficient: [1, 0], ..SumStrides::default() },
        summed: count as u32,
        limbs: [Limbs::new(q, 1, 16); 2],
        fold: Band::identity(count),
        parts: 1,
        weights: Weights::new(&[&[1]]),
        block: count as u32,
        modulus: Modulus::new(q),
        factor: 1,
        excess: Divisor::new(1),
        units: Radices::new([1, 1, count.div_ceil(Gather::<1, 8>::SPAN)]),
        results: Results::new(Polynomials::new(to, 1, count, true), Modulus::new(q)),
    }
}

fn reduced(values: impl Iterator<Item = i64>, q: u32) -> Vec<u16> {
    values.map(|value| value.rem_euclid(q.into()) as u16).collect()
}

on_backends! {
    [emulator, cuda]

    fn every_integer_that_fp16_holds_converts_as_half_does(backend) {
        let expected = (0..=2048).chain(-2048..0).map(|value: i16| f16::from_f32(value.into()).to_bits());
        assert_eq!(convert::<u16>(backend, 4097, Limbs::new(4097, 1, 16), Format::Half)[..4097], expected.collect::<Vec<_>>());
    }

    fn the_digits_of_every_residue_are_in_range_and_add_up(backend) {
        for (q, count, bits, format) in [(8192, 2, 7, Format::Half), (65535, 4, 4, Format::Half), (251, 1, 8, Format::Byte), (65536, 2, 8, Format::Byte)] {
            let limbs = Limbs::new(q, count, bits);
            let digits: Vec<f32> = match format {
                Format::Half => convert(backend, q, limbs, format).into_iter().map(|bits| f16::from_bits(bits).to_f32()).collect(),
                _ => convert::<i8>(backend, q, limbs, format).into_iter().map(f32::from).collect(),
            };
            let range = limbs.digit_range(Limbs::centred(q));
            assert!(digits.iter().all(|&digit| digit.fract() == 0.0 && range.contains(&(digit as i32))), "q = {q}");
            let digit = |limb: u32, index: usize| (digits[limb as usize * digits.len() / count as usize + index] as i64) << (bits * limb);
            let joined = (0..q as usize).map(|index| (0..count).map(|limb| digit(limb, index)).sum());
            assert_eq!(reduced(joined, q), reduced(0..q.into(), q));
        }
    }

    /// The two-way split's X0 − X1 of a nega-cyclic matrix, with zeros on both sides.
    fn a_split_combines_blocks_of_diagonals_and_pads_them(backend) {
        let (n, q, a) = (20, 3329, residues(20, 3329));
        let line = run::<u16>(backend, bytemuck::cast_slice(&a), 32, |commands, from, to| {
            let plain = conversion(from, to, 32, (q, Limbs::new(q, 1, 16)), Format::Residue);
            let (source, band) = (Polynomials::new(from, 1, n, true), Band::new(0..n, &[(1, 0), (-1, n)]));
            commands.launch_over(4, Split { source, band, origin: -22, block: 10, weights: Weights::new(&[&[1, -1]]), kept: [3, 22], ..plain });
        });
        let diagonal = |d: i64| i64::from(a[d.rem_euclid(20) as usize]) * if d < 0 { -1 } else { 1 };
        assert_eq!(line, reduced((0..32).map(|x| if (3..22).contains(&x) { diagonal(x - 22) - diagonal(x - 12) } else { 0 }), q));
    }

    /// TensorCrypto's Toeplitz matrix, the restructured one, and the restructured vector's Hankel matrix.
    fn lines_are_arranged_as_matrices_in_tiles(backend) {
        for format in [Format::Half, Format::Byte] {
            let (line, size) = (random("line", 544 * format.bytes()), format.bytes());
            for (origin, skip, direction) in [(47, 1, -1), (47, 16, -1), (0, 1, 1)] {
                let tiles = run::<u8>(backend, &line, 32 * 48 * size, |commands, from, to| {
                    let (lines, target) = (matrices(from, format, [1, 544], false), matrices(to, format, [32, 48], true));
                    let (rows, units) = (Divisor::new(32), Radices::new([2, 1, 3]));
                    commands.launch_over(6, Arrange { lines, length: 544, origin, skip, direction, rows, units, target });
                });
                for (row, t) in (0..32).flat_map(|row| (0..48).map(move |t| (row, t))) {
                    let place = (row / 16 * 3 + t / 16) * 256 + row % 16 * 16 + t % 16;
                    let index = (origin + skip * row as u32).wrapping_add_signed(direction * t as i32) as usize;
                    assert_eq!(tiles[place * size..][..size], line[index * size..][..size], "row {row}, term {t}");
                }
            }
        }
    }

    fn sums_of_either_sign_convert_back_to_residues(backend) {
        let edges = |most: i32| [0, 1, 3328, 3329, 65535, 65536, most - 1, most].into_iter().flat_map(|sum| [sum, -sum]);
        for (format, most) in [(Format::Half, 1 << 24), (Format::Byte, i32::MAX)] {
            let sums: Vec<i32> = edges(most).chain(residues(300, 65536).into_iter().map(|value| 255 * (i32::from(value) - 32768))).collect();
            let words: Vec<u32> = sums.iter().map(|&sum| if format == Format::Half { (sum as f32).to_bits() } else { sum as u32 }).collect();
            for q in [2, 251, 3329, 65535, 65536] {
                let actual = run::<u16>(backend, bytemuck::cast_slice(&words), sums.len(), |commands, from, to| {
                    commands.launch_over(2, gathering(from, to, sums.len(), q, format));
                });
                assert_eq!(actual, reduced(sums.iter().map(|&sum| sum.into()), q), "q = {q}");
            }
        }
    }

    /// Two limbs of an unreduced product of length 11, folded into the lower half of x^6 − x^3 + 1.
    fn gathering_joins_limbs_and_folds(backend) {
        let (q, sums) = (1024, residues(22, 65536));
        let actual = run::<u16>(backend, bytemuck::cast_slice(&sums), 3, |commands, from, to| {
            let plain = gathering(from, to, 3, q, Format::Residue);
            let (strides, limbs) = (SumStrides { limb: [11, 0], ..plain.strides }, [Limbs::new(q, 2, 5), plain.limbs[1]]);
            commands.launch(Gather { strides, limbs, summed: 11, fold: Band::new(0..3, &[(1, 0), (-1, 6), (-1, 9)]), ..plain });
        });
        let p = |i: usize| if i < 11 { i64::from(sums[i]) + 32 * i64::from(sums[11 + i]) } else { 0 };
        assert_eq!(actual, reduced((0..3).map(|i| p(i) - p(i + 6) - p(i + 9)), q));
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
