//! An operand's bound, and a shape, as the flags of `bench-ring` spell them.

use std::str::FromStr;

use anyhow::{Context, Result};
use tensorkem::ring::Operand;

#[derive(Clone)]
pub struct Bound {
    pub text: String,
    pub operand: Operand,
}

impl FromStr for Bound {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.to_lowercase();
        let operand = match text.strip_prefix("product-form:") {
            Some(weights) => Operand::product_form(three_numbers(weights)?),
            None if text == "wide" => Operand::wide(),
            None => {
                Operand::small(text.parse().context("expected `wide`, a number up to 127 or `product-form:D1,D2,D3`")?)
            }
        };
        Ok(Self { text, operand })
    }
}

pub fn three_numbers(text: &str) -> Result<[usize; 3]> {
    let numbers = text.split(',').map(|number| number.trim().parse().ok()).collect::<Option<Vec<usize>>>();
    numbers.and_then(|numbers| numbers.try_into().ok()).context("expected three numbers with commas between them")
}
