//! An operand's bound, and a shape, as the flags of `bench-ring` spell them.

use std::str::FromStr;

use anyhow::{Context, Result};
use tensorkem::ring::Operand;

#[derive(Clone)]
pub struct Bound {
    pub text: String,
    pub operand: Operand,
    /// The coefficients of each sign in a polynomial, unless every value is uniform.
    pub weight: Option<usize>,
}

impl FromStr for Bound {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.to_lowercase();
        const EXPECTED: &str = "expected `wide`, a number up to 127, `ternary:D` or `product-form:D1,D2,D3`";
        let (operand, weight) = match text.split_once(':') {
            Some(("product-form", weights)) => (Operand::product_form(three_numbers(weights)?), None),
            Some(("ternary", weight)) => (Operand::small(1), Some(weight.parse().context(EXPECTED)?)),
            _ if text == "wide" => (Operand::wide(), None),
            _ => (Operand::small(text.parse().context(EXPECTED)?), None),
        };
        Ok(Self { text, operand, weight })
    }
}

pub fn three_numbers(text: &str) -> Result<[usize; 3]> {
    let numbers = text.split(',').map(|number| number.trim().parse().ok()).collect::<Option<Vec<usize>>>();
    numbers.and_then(|numbers| numbers.try_into().ok()).context("expected three numbers with commas between them")
}
