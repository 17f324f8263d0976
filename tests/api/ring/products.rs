//! Every method against the plain product.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use tensorkem::memory::{Device, Host, Pinned};
use tensorkem::ring::Reduction::*;
use tensorkem::ring::*;
use tensorkem::{Backend, Engine, Method};

use super::case::{Case, REDUCTIONS, WEIGHTS};
use crate::open;

const WIDE: Operand = Operand::wide();
const TERNARY: Operand = Operand::small(1);

fn product(reduction: Reduction, n: usize, q: u32, left: Operand, right: Operand) -> Product {
    Product::new(Ring::new(reduction, n, q).unwrap(), left, right).unwrap()
}

/// The moduli at which some method changes its digits, those of the schemes, and any other.
fn moduli() -> impl Strategy<Value = u32> {
    let notable =
        [2, 3, 120, 251, 255, 256, 257, 2048, 3329, 4096, 4097, 4591, 8192, 12289, 32768, 65279, 65521, 65535, 65536];
    prop_oneof![select(notable.to_vec()), 2..=65536u32]
}

fn operands() -> impl Strategy<Value = Operand> {
    let forms = prop_oneof![
        4 => Just(WIDE),
        2 => Just(TERNARY),
        2 => (0..=127u8).prop_map(Operand::small),
        1 => select(WEIGHTS.to_vec()).prop_map(Operand::product_form),
    ];
    (forms, prop::bool::weighted(0.3)).prop_map(|(operand, fixed)| if fixed { operand.fixed() } else { operand })
}

/// Checks `cases` products from the given ranges of n, of each side of the shape and of the batch size. The GPU gets
/// twenty times as many, which start with the same ones.
fn check_random(backend: Backend, cases: u32, n: impl Strategy<Value = usize>, shape: [usize; 3], most: usize) {
    let rings = (select(REDUCTIONS.to_vec()), n, moduli());
    let parts = (rings, [operands(), operands()], prop::option::of(operands()), shape.map(|side| 1..=side));
    let products =
        parts.prop_filter_map("not a product", |((reduction, n, q), [left, right], addend, [rows, inner, columns])| {
            let product = Product::new(Ring::new(reduction, n, q).ok()?, left, right)
                .ok()?
                .with_shape(rows, inner, columns)
                .ok()?;
            addend.map_or(Ok(product), |addend| product.plus(addend)).ok()
        });
    let cases = if backend == Backend::Cuda { 20 * cases } else { cases };
    let config = Config { cases, failure_persistence: None, max_shrink_iters: 64, ..Config::default() };
    let (engine, mut runner) =
        (open(backend), TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha)));
    let outcome = runner.run(&(products, 0..=most, prop::option::of(0..9usize)), |(product, count, offset)| {
        Case::random(product, count).check(&engine, offset);
        Ok(())
    });
    outcome.unwrap();
}

/// All q − 1, and then all at the centre, which has the largest digits, against the same and the opposite extremes.
fn check_extremes(engine: &Engine, product: Product) {
    let (q, length) = (product.ring().q() as i32, product.operand_length(Role::Right));
    for centred in [false, true] {
        let case = Case::new(product, 3, |role, index, least, most| {
            let extremes = if least < 0 {
                [most, least]
            } else if centred {
                [(q - 1) / 2, (q + 1) / 2 % q]
            } else {
                [most, 1]
            };
            extremes[if role == Role::Right { [0, 1, index % 2][index / length] } else { 0 }]
        });
        case.check(engine, None);
    }
}

on_backends! {
    [cpu, emulator, cuda]

    fn short_polynomials_in_batches(backend) {
        check_random(backend, 60, 1..=70usize, [1; 3], 40);
    }

    fn long_polynomials(backend) {
        check_random(backend, 6, prop_oneof![71..=2048usize, select(vec![256, 509, 512, 677, 768, 1171])], [1; 3], 3);
    }

    fn matrices_of_polynomials(backend) {
        check_random(backend, 30, prop_oneof![3 => 2..=40usize, 1 => 120..=140usize], [3, 3, 3], 5);
    }

    fn plain_matrices(backend) {
        check_random(backend, 12, Just(1), [135, 40, 70], 3);
        check_random(backend, 4, Just(1), [3, 700, 3], 2);
    }

    fn every_ring_at_the_least_and_the_greatest_length(backend) {
        for (reduction, q) in REDUCTIONS.into_iter().zip([2048, 65521, 3329, 4591, 8192]) {
            for ring in [1, 2, 3, 2048].into_iter().filter_map(|n| Ring::new(reduction, n, q).ok()) {
                let left = if q % 2 == 0 { WIDE.fixed() } else { WIDE };
                Case::random(Product::new(ring, left, TERNARY).unwrap(), 1).check(&open(backend), None);
            }
        }
    }

    fn extreme_operands(backend) {
        let engine = open(backend);
        for (reduction, q) in REDUCTIONS.into_iter().flat_map(|reduction| [251, 4096, 65535].map(|q| (reduction, q))) {
            for (left, right) in [(WIDE, TERNARY), (WIDE.fixed(), Operand::small(127)), (WIDE, WIDE)] {
                check_extremes(&engine, product(reduction, 38, q, left, right));
            }
        }
    }

    /// 2^15 terms of the largest digits, which a sum that is a bit too narrow does not survive.
    fn the_longest_sums(backend) {
        let engine = open(backend);
        let cases = [(4096, TERNARY), (65535, WIDE), (65536, WIDE), (8191, Operand::small(127)), (1024, TERNARY)];
        for (index, (q, right)) in cases.into_iter().enumerate() {
            for (n, left) in [(1, WIDE), (1, WIDE.fixed()), (32, WIDE), (32, WIDE.fixed())] {
                // The emulator takes seconds for each.
                if backend != Backend::Emulator || (index < 2 && n == 32 && left.is_fixed()) {
                    check_extremes(&engine, product(Cyclic, n, q, left, right).with_shape(1, (1 << 15) / n, 1).unwrap());
                }
            }
        }
    }

    /// Saber's ring has a kernel of its own for up to four rows, which needs aligned operands.
    fn module_products_in_sabers_ring(backend) {
        let engine = open(backend);
        for (rows, offset) in [(1, None), (2, Some(0)), (3, None), (4, Some(16)), (5, None), (1, Some(3))] {
            let small = Operand::small(127);
            let product = product(Negacyclic, 256, 1 << (11 + rows), WIDE, small).with_shape(rows, 2, 1).unwrap();
            let transposed = Product::new(product.ring(), small, WIDE).unwrap().with_shape(1, 2, rows).unwrap();
            for product in [product, transposed.plus(Operand::small(4)).unwrap()] {
                let case = Case::random(product, 18);
                assert_eq!(case.run(&engine, offset).unwrap(), case.plain(), "{product:?}");
            }
        }
    }

    /// A single product with no addend has its own kernel too. In a batch of 16,384 or more, records take turns on a warp.
    fn lone_products_in_sabers_ring(backend) {
        let (engine, product) = (open(backend).with_method(Method::Fused), product(Negacyclic, 256, 8192, WIDE, Operand::small(127)));
        for count in if backend == Backend::Cuda { &[1, 18, 16_387][..] } else { &[1, 18] } {
            let case = Case::random(product, *count);
            assert!(case.run(&engine, None).unwrap() == case.plain(), "{count}");
        }
    }

    /// The schemes' rings, then every kind of layer and of slot, then rings that only a longer one serves.
    fn transforms_of_every_kind(backend) {
        let engine = open(backend);
        let schemes = [(Negacyclic, 256, 3329), (Trinomial, 768, 3457), (Trinomial, 768, 7681)];
        let own = [(Cyclic, 2, 3), (Cyclic, 243, 487), (Cyclic, 864, 64513), (Negacyclic, 2048, 61441), (Negacyclic, 640, 12289), (Trinomial, 2, 7), (Trinomial, 648, 2917), (Trinomial, 1152, 3457)];
        let longer = [(Cyclic, 509, 12289), (NtruPrime, 761, 7681), (Unreduced, 2048, 40961), (Trinomial, 100, 257), (Negacyclic, 17, 65521)];
        for (reduction, n, q) in [&schemes[..], &own, &longer].concat() {
            let (plain, small) = (product(reduction, n, q, WIDE, WIDE), Operand::small(127));
            assert!(plain.methods().contains(&Method::Ntt), "{plain:?}");
            let matrices = product(reduction, n, q, small, WIDE.fixed()).with_shape(2, 3, 2).unwrap().plus(small).unwrap();
            let extreme = Case::new(plain.plus(WIDE).unwrap(), 1, |_, _, _, most| most);
            for (case, offset) in [(Case::random(plain, 5), Some(1)), (Case::random(matrices, 2), None), (extreme, None)] {
                assert!(case.run(&engine.with_method(Method::Ntt), offset).unwrap() == case.plain(), "{plain:?}");
            }
        }
    }

    fn sparse_operands_on_either_side(backend) {
        let engine = open(backend);
        for (reduction, n, q) in [(Cyclic, 263, 2048), (Negacyclic, 64, 65521), (Negacyclic, 1, 7)] {
            for sparse in [TERNARY, Operand::product_form(WEIGHTS[0]), Operand::product_form(WEIGHTS[1]).fixed()] {
                for product in [product(reduction, n, q, WIDE, sparse), product(reduction, n, q, sparse, TERNARY)] {
                    Case::random(product.plus(WIDE).unwrap(), 2).check(&engine, None);
                    // Every term at one place.
                    Case::new(product, 1, |_, _, _, most| most).check(&engine, None);
                }
            }
        }
    }

    /// Only in so large a batch do the splits put the records side by side.
    fn splits_of_a_matrix_that_many_records_share(backend) {
        let (engine, n) = (open(backend), if backend == Backend::Cuda { 600 } else { 9 });
        for (reduction, q, right) in [(Negacyclic, 8192, TERNARY), (Unreduced, 3329, WIDE)] {
            let case = Case::random(product(reduction, n, q, WIDE.fixed(), right).plus(TERNARY).unwrap(), 2051);
            let expected = case.plain();
            for method in [Method::Tmvp2, Method::Tmvp3, Method::Tmvp4] {
                for case in [&case, &case.prepared()] {
                    assert!(case.run(&engine.with_method(method), None).unwrap() == expected, "{method}, q = {q}");
                }
            }
        }
    }

    /// Only in so large a batch does the fused method pack a factor that was not prepared.
    fn a_fixed_factor_of_many_records(backend) {
        let case = Case::random(product(Cyclic, 5, 3329, TERNARY, WIDE.fixed()), 8200);
        assert!(case.run(&open(backend), Some(0)).unwrap() == case.plain());
    }

    /// They have a kernel of their own there, as long as their sums are exact. The bounds lie on each side of that.
    fn hafeezs_methods_in_sabers_ring(backend) {
        let engine = open(backend);
        for (q, bound, [rows, inner]) in [(2, 1, [1, 1]), (4096, 32, [1, 1]), (4096, 33, [1, 1]), (2048, 16, [3, 4]), (65536, 64, [4, 4]), (65536, 65, [1, 4])] {
            let product = product(Negacyclic, 256, q, WIDE, Operand::small(bound)).with_shape(rows, inner, 1).unwrap();
            let constant = |wide: i32| Case::new(product, 1, |_, _, least, most| if least < 0 { most } else { wide });
            for case in [Case::random(product.plus(WIDE).unwrap(), 2), constant(q as i32 - 1), constant(q as i32 / 2)] {
                let expected = case.plain();
                for method in [Method::Restructured, Method::Tmvp2, Method::Tmvp2Integer] {
                    assert!(case.run(&engine.with_method(method), None).unwrap() == expected, "{method} on {product:?}");
                }
            }
        }
    }

    fn a_batch_of_many_chunks(backend) {
        let engine = Engine::builder(backend).working_memory(160_000).build().unwrap();
        for left in [WIDE, WIDE.fixed()] {
            Case::random(product(Cyclic, 21, 3329, left, TERNARY).plus(WIDE).unwrap(), 450).check(&engine, None);
        }
    }

    fn results_in_any_memory_are_operands(backend) {
        let (engine, step) = (open(backend), product(Cyclic, 3, 100, WIDE, TERNARY.fixed()));
        let mut pinned = Coefficients::<u16, Pinned>::zeroed(&engine, 6).unwrap();
        pinned.as_mut_slice().copy_from_slice(&[1, 2, 3, 4, 5, 6]);
        let mut resident = Coefficients::<u16, Device>::empty();
        engine.multiply_into(&step, (&pinned, &[0i8, 1, 0]), &mut resident).unwrap();
        engine.multiply_into(&step, (&resident.slice(3..6).unwrap(), &[-1i8, 0, 0]), &mut pinned).unwrap();
        assert_eq!(resident.copy_with::<Host>(&engine).unwrap().as_slice(), [3, 1, 2, 6, 4, 5]);
        assert_eq!(pinned.as_slice(), [94, 96, 95]);
        assert_eq!(format!("{pinned:?}"), "Coefficients(3 × u16, redacted)");
    }
}

on_backends! {
    [cuda]

    /// Only in so large a batch does a warp serve several records in turn.
    fn sabers_ring_in_large_batches(backend) {
        let (engine, single) = (open(backend), product(Negacyclic, 256, 2048, WIDE, TERNARY));
        for product in [single, single.with_shape(2, 2, 1).unwrap().plus(TERNARY).unwrap()] {
            let mut case = Case::random(product, 50_003);
            let expected = case.run(&open(Backend::Cpu), None).unwrap();
            let engines = [Method::Fused, Method::Restructured, Method::Tmvp2, Method::Tmvp2Integer].map(|method| engine.with_method(method));
            assert!(engines.iter().all(|engine| case.run(engine, Some(0)).unwrap() == expected), "{product:?}");
            case.values[0][40_001 * product.operand_length(Role::Left) - 1] = 2048;
            for engine in &engines {
                assert!(case.run(engine, Some(0)).unwrap_err().to_string().contains("record 40000"), "{}", engine.method());
            }
        }
    }

    fn the_papers_rings_in_large_batches(backend) {
        let engine = open(backend);
        let rings = [(Cyclic, 509, 2048), (Cyclic, 677, 2048), (Cyclic, 1171, 2048), (Trinomial, 768, 1024), (Negacyclic, 256, 8192), (Negacyclic, 1024, 251)];
        for (reduction, n, q) in rings {
            for left in [WIDE, WIDE.fixed()] {
                Case::random(product(reduction, n, q, left, TERNARY), 301).check(&engine, Some(0));
                check_extremes(&engine, product(reduction, n, q, left, TERNARY));
            }
        }
        for reduction in REDUCTIONS {
            check_extremes(&engine, product(reduction, 2048, 65535, WIDE.fixed(), WIDE).with_shape(1, 16, 1).unwrap());
        }
    }
}

#[test]
fn auto_is_fused_but_for_some_plain_matrices() {
    let auto =
        |n, left, side| product(Cyclic, n, 2048, left, TERNARY).with_shape(side, 640, 8).unwrap().resolve(Method::Auto);
    assert_eq!(auto(1, WIDE, 8), Ok(Method::TensorCryptoInt8));
    assert_eq!([auto(1, WIDE, 9), auto(1, WIDE.fixed(), 8), auto(2, WIDE, 8)], [const { Ok(Method::Fused) }; 3]);

    assert_eq!([auto(1, WIDE.fixed(), 640), auto(1, WIDE, 640)], [Ok(Method::TensorCrypto), Ok(Method::Fused)]);
    let fixed_matrix = product(Cyclic, 1, 2048, WIDE.fixed(), TERNARY).with_shape(640, 640, 8).unwrap();
    let by_batch = [1023, 1024].map(|count| fixed_matrix.resolve_for_batch(Method::Auto, count));
    assert_eq!(by_batch, [Ok(Method::Fused), Ok(Method::TensorCrypto)]);
    let beyond_fp16 = product(Cyclic, 1, 32768, TERNARY, WIDE.fixed()).with_shape(8, 640, 640).unwrap();
    assert_eq!(beyond_fp16.resolve(Method::Auto), Ok(Method::Fused));
}

#[test]
fn the_support_table() {
    let sparse = [TERNARY, Operand::product_form(WEIGHTS[0])];
    // The moduli on each side of the four-way split's limit, for each set of the primes 2, 3 and 5 that divide them.
    let limits = [
        (65533, 0),
        (8192, 8194),
        (21843, 21849),
        (13105, 13115),
        (2724, 2736),
        (1630, 1640),
        (4365, 4395),
        (540, 570),
    ];
    let moduli = limits
        .into_iter()
        .flat_map(|(below, above)| [(below, true), (above, false)])
        .chain([(2, true), (65536, false)]);
    for ((q, four_way), reduction) in moduli.flat_map(|modulus| REDUCTIONS.map(|reduction| (modulus, reduction))) {
        for ring in [1, 2, 509, 2048].into_iter().filter_map(|n| Ring::new(reduction, n, q).ok()) {
            for (right, rows) in
                [WIDE, Operand::small(2), sparse[0], sparse[1]].into_iter().flat_map(|right| [(right, 1), (right, 2)])
            {
                let rotates = [Cyclic, Negacyclic].contains(&reduction);
                let Ok(product) = Product::new(ring, WIDE, right).and_then(|product| product.with_shape(rows, 1, 1))
                else {
                    assert!(right == sparse[1] && !rotates);
                    continue;
                };
                let accepts = |method: &Method| match method {
                    Method::Tmvp4 => four_way || ring.n() == 1,
                    // None of these moduli is an odd prime.
                    Method::Ntt => false,
                    Method::VariableTimeTernary => rotates && rows == 1 && right == sparse[0],
                    Method::VariableTimeProductForm => rows == 1 && right == sparse[1],
                    _ => true,
                };
                assert_eq!(product.methods(), Method::all().filter(accepts).collect::<Vec<_>>(), "{product:?}");
                assert!(Method::all().all(|method| product.resolve(method).ok() == accepts(&method).then_some(method)));
                assert!(product.resolve(Method::Auto).unwrap().is_constant_time());
            }
        }
    }
}

#[test]
fn a_transform_is_refused_with_the_reason() {
    for (reduction, n, q, reason) in [
        (Negacyclic, 256, 8192, "odd prime"),
        (Negacyclic, 256, 257 * 193, "odd prime"),
        (Negacyclic, 256, 251 * 251, "odd prime"),
        (Cyclic, 4, 2, "odd prime"),
        (Unreduced, 1, 3329, "nothing to transform"),
        (Negacyclic, 2048, 3329, "roots of unity"),
        (NtruPrime, 761, 4591, "roots of unity"),
    ] {
        let error = product(reduction, n, q, WIDE, WIDE).resolve(Method::Ntt).unwrap_err().to_string();
        assert!(error.contains(reason), "{error}");
    }
    assert!(product(Negacyclic, 1024, 3329, WIDE, WIDE).resolve(Method::Ntt).is_ok());
}

#[test]
fn auto_transforms_distinct_wide_factors_in_the_rings_of_the_schemes() {
    let auto = |n, q, right| product(Negacyclic, n, q, WIDE, right).resolve(Method::Auto).unwrap();
    assert_eq!(auto(256, 3329, WIDE), Method::Ntt);
    let others =
        [auto(256, 3329, TERNARY), auto(256, 3329, WIDE.fixed()), auto(512, 3329, WIDE), auto(256, 7681, WIDE)];
    assert_eq!(others, [Method::Fused; 4]);
}
