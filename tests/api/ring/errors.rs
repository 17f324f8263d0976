//! What is refused, and what the message says.

use tensorkem::memory::Device;
use tensorkem::ring::Reduction::*;
use tensorkem::ring::*;
use tensorkem::{Backend, Engine, Error, Method, Saber};

use super::case::{Case, WEIGHTS};
use crate::{assert_says, open};

const WIDE: Operand = Operand::wide();

fn ring(n: usize, q: u32) -> Ring {
    Ring::new(Negacyclic, n, q).unwrap()
}

on_backends! {
    [cpu, emulator, cuda]

    /// Small chunks, so that indices must be carried across them. n = 256 has a kernel that makes its own checks.
    fn a_value_out_of_bounds_names_its_operand_and_record(backend) {
        let engine = Engine::builder(backend).working_memory(40_000).build().unwrap();
        for (n, q, flipped) in [(256, 8192, false), (256, 8192, true), (515, 3329, false)] {
            let [left, right] = if flipped { [Operand::small(4), WIDE] } else { [WIDE, Operand::small(4)] };
            let product = Product::new(ring(n, q), left, right).unwrap().plus(Operand::small(127)).unwrap();
            for role in Role::ALL {
                let allowed = product.operand(role).unwrap().allowed(product.ring());
                let (least, most) = allowed.clone().into_inner();
                for (record, place, value) in [(0, 0, most + 1), (7, n - 1, least - 1), (8, 130, if least < 0 { -128 } else { 32768 })] {
                    let mut case = Case::random(product, 10);
                    case.values[role as usize][record * n + place] = value;
                    case.values[Role::Addend as usize][9 * n] = -128;
                    let error = case.run(&engine, None).unwrap_err();
                    assert_eq!(error.to_string(), format!("the {role} of record {record} has a value outside {allowed:?}"));
                }
            }
        }
    }

    /// The kernel that multiplies also checks the other factor: under a prepared one, sixteen columns at a time.
    fn a_value_out_of_bounds_is_found_under_a_fixed_factor(backend) {
        let engine = open(backend);
        for operand in [WIDE, Operand::small(1)] {
            let product = Product::new(ring(141, 3329), WIDE.fixed(), operand).unwrap().with_shape(1, 2, 3).unwrap();
            let length = product.operand_length(Role::Right);
            for index in (0..7 * length).step_by(467).chain([length - 1, length, 7 * length - 1]) {
                let case = Case::new(product, 7, |role, at, _, most| most + i32::from((role, at) == (Role::Right, index)));
                for outcome in [&case, &case.prepared()].map(|case| case.run(&engine, Some(index % 5))) {
                    assert!(matches!(outcome, Err(Error::OperandOutOfBounds { record, .. }) if record == Some(index / length)), "{index}: {outcome:?}");
                }
            }
        }
    }

    /// Records of an odd length start at every alignment, and the check reads their ends and their middles differently.
    fn a_value_out_of_bounds_is_found_at_every_place(backend) {
        let engine = open(backend);
        for (operand, n) in [(WIDE, 45), (Operand::small(1), 45), (WIDE, 1031)] {
            let product = Product::new(Ring::integers(7).unwrap(), Operand::small(0).fixed(), operand).unwrap().with_shape(1, n, 1).unwrap();
            for index in (0..3 * n).filter(|index| n < 100 || (n - 24..n + 3).contains(index)) {
                let case = Case::new(product, 3, |role, at, _, most| most + i32::from((role, at) == (Role::Right, index)));
                let outcome = case.run(&engine, Some(index % 5));
                assert!(matches!(outcome, Err(Error::OperandOutOfBounds { record, .. }) if record == Some(index / n)), "{index}: {outcome:?}");
            }
        }
    }

    fn every_method_survives_any_values_and_reports_them(backend) {
        let engine = open(backend);
        for right in [Operand::small(1), Operand::product_form(WEIGHTS[0]), Operand::small(1).fixed(), WIDE] {
            let product = Product::new(ring(37, 3329), WIDE, right).unwrap();
            let case = Case::new(product, 2, |role, _, _, _| if role == Role::Right { 0xff80 } else { 3328 });
            for method in product.methods() {
                let outcome = case.run(&engine.with_method(method), None);
                assert_says(outcome, &[if right.is_fixed() { "the fixed right operand has" } else { "the right operand of record 0" }]);
            }
        }
    }

    fn hafeezs_methods_find_a_value_out_of_bounds_in_any_row(backend) {
        let (engine, product) = (open(backend), Product::new(ring(256, 2048), WIDE, Operand::small(1)).unwrap().with_shape(3, 2, 1).unwrap());
        for (role, index) in [(Role::Left, 1536), (Role::Left, 3071), (Role::Right, 1023)] {
            let case = Case::new(product, 2, |own, at, _, most| most + i32::from((own, at) == (role, index)));
            for method in [Method::Restructured, Method::Tmvp2, Method::Tmvp2Integer] {
                assert_says(case.run(&engine.with_method(method), None), &[&format!("the {role} of record 1")]);
            }
        }
    }

    fn only_one_fixed_factor_within_its_bound_is_prepared(backend) {
        let (engine, small) = (open(backend), Operand::small(1));
        let prepare = |left, right, values: &[i8]| engine.prepare_operand(&Product::new(ring(2, 7), left, right).unwrap(), values);
        assert_says(prepare(WIDE, small, &[1, 0]), &["one factor must be fixed", "neither"]);
        assert_says(prepare(WIDE.fixed(), small.fixed(), &[1, 0]), &["both"]);
        assert_says(prepare(WIDE.fixed(), small, &[1, 0]), &["left operand", "must be u16"]);
        assert_says(prepare(WIDE, small.fixed(), &[1, 0, 0]), &["right operand", "2 values, and has 3"]);
        assert_says(prepare(WIDE, small.fixed(), &[1, -2]), &["the fixed right operand has a value outside -1..=1"]);

        let times_x = prepare(WIDE, small.fixed(), &[0, 1]).unwrap();
        assert!(format!("{times_x:?}").ends_with("redacted)"));
        assert_says(times_x.multiply((&[1u16, 2], &[0i8, 0])), &["addend", "has none"]);
        assert_says(times_x.multiply(&[1u16, 2, 3, 7]), &["left operand of record 1"]);
        drop(engine);
        assert_eq!(times_x.clone().multiply(&[1u16, 2, 3, 4]).unwrap().as_slice(), [5, 1, 3, 3]);
        assert!(times_x.multiply(&[0u16; 0]).unwrap().is_empty());
    }

    fn a_failed_call_leaves_no_results(backend) {
        let (engine, product) = (open(backend), Product::new(ring(2, 7), WIDE, WIDE).unwrap());
        let mut results = engine.multiply(&product, (&[1u16, 2], &[3u16, 4])).unwrap();
        assert_eq!(results.as_slice(), [2, 3]);
        assert!(engine.multiply_into(&product, (&[1u16, 2], &[3u16, 7]), &mut results).is_err());
        assert!(results.is_empty());
    }

    fn an_unsuitable_method_gives_its_reason_and_those_that_work(backend) {
        let product = Product::new(ring(2, 16384), WIDE, Operand::small(2)).unwrap();
        let run = |method| open(backend).with_method(method).multiply(&product, (&[1u16, 2], &[1i8, 2]));
        assert_says(run(Method::Tmvp4), &["tmvp4", "8 · 16384", "fused, schoolbook", "tmvp3"]);
        assert_says(run(Method::VariableTimeTernary), &["bound 1", "tensorcrypto"]);
        assert_says(run(Method::VariableTimeProductForm), &["product form"]);
        assert_says(open(backend).with_method(Method::Tmvp3).keygen::<Saber>(1), &["tmvp3", "saber", "fused, schoolbook, tmvp2"]);
    }
}

#[test]
fn rings_and_shapes_beyond_the_limits_are_refused() {
    assert_says(Ring::new(Cyclic, 0, 7), &["n is 0", "2048"]);
    assert_says(Ring::new(Cyclic, 2049, 7), &["n is 2049"]);
    assert_says(Ring::new(Cyclic, 8, 1), &["q is 1"]);
    assert_says(Ring::integers(65537), &["q is 65537"]);
    assert_says(Ring::new(Trinomial, 7, 7), &["even"]);
    assert_says(Ring::new(NtruPrime, 1, 7), &["n is 1"]);
    assert_says(Product::new(ring(8, 7), WIDE, Operand::small(128)), &["right operand", "127"]);
    assert_says(
        Product::new(ring(8, 7), Operand::product_form([1, 0, usize::MAX]), WIDE),
        &["left operand", "weights"],
    );
    assert_says(
        Product::new(Ring::new(NtruPrime, 8, 7).unwrap(), Operand::product_form([1; 3]), WIDE),
        &["product form"],
    );
    let product = Product::new(ring(256, 7), WIDE, WIDE).unwrap();
    assert_says(product.plus(Operand::product_form([1; 3])), &["addend", "product form"]);
    assert_says(product.with_shape(1, 0, 1), &["empty"]);
    assert_says(product.with_shape(1, 129, 1), &["129 · 256", "at most 32768"]);
    assert_says(product.with_shape(usize::MAX, 128, usize::MAX), &["2^26"]);
}

#[test]
fn operands_that_do_not_match_the_product_are_refused() {
    let (engine, small) = (open(Backend::Cpu), Operand::small(1));
    let product = Product::new(ring(2, 7), WIDE, small).unwrap();
    assert_says(engine.multiply(&product, (&[0i8; 2], &[0i8; 2])), &["left operand", "must be u16"]);
    assert_says(engine.multiply(&product, (&[0u16; 2], &[0i8; 3])), &["right operand", "3 values", "records of 2"]);
    assert_says(engine.multiply(&product, (&[0u16; 2], &[0i8; 4])), &["2 records", "left operand has 1", "fixed"]);
    assert_says(engine.multiply(&product, (&[0u16; 2], &[0i8; 2], &[0i8; 2])), &["addend", "none"]);
    let product = product.plus(small.fixed()).unwrap();
    assert_says(engine.multiply(&product, (&[0u16; 2], &[0i8; 2])), &["addend", "none was given"]);
    assert_says(engine.multiply(&product, (&[0u16; 4], &[0i8; 4], &[0i8; 4])), &["addend", "fixed", "2 values"]);

    let foreign = Coefficients::from_slice(&[0i8; 2]).copy_with::<Device>(&open(Backend::Emulator)).unwrap();
    for engine in [engine, open(Backend::Emulator)] {
        assert_eq!(engine.multiply(&product, (&[0u16; 2], &[0i8; 2], &foreign)).unwrap_err(), Error::ForeignBatch);
    }
}

#[test]
fn methods_parse_from_their_names() {
    for method in Method::all().chain([Method::Auto]) {
        assert_eq!(method.to_string().to_uppercase().replace('-', "_").parse(), Ok(method));
        assert_eq!(method.is_constant_time(), !method.to_string().starts_with("variable-time"));
    }
    assert_says("karatsuba".parse::<Method>(), &["`karatsuba`", "auto, fused", "tmvp2-integer"]);
}
