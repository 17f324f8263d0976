//! Holding each operand against its declared bound.

use tensorkem_device::modular::Radices;
use tensorkem_device::products::{CheckRange, Polynomials, Verdict};

use crate::ring::product::Form;
use crate::ring::{Product, Role};
use crate::runtime::{Global, Pass, Records};

const VERDICTS: [Verdict; 3] = [Verdict::Left, Verdict::Right, Verdict::Addend];

/// The first operand that a verdict other than zero finds fault with.
pub fn first_culprit(verdict: u8) -> Role {
    Role::ALL.into_iter().find(|&role| verdict & VERDICTS[role as usize] as u8 != 0).unwrap_or(Role::Left)
}

/// The checks that are still to be made. They follow the product, which is harmless for any values.
pub struct Checks {
    pending: [Option<CheckRange>; 3],
    /// Whether the factors go into the product as they were given.
    dense: bool,
    /// Whether a kernel has written every verdict.
    written: bool,
}

impl Checks {
    pub fn new(pass: &mut Pass, product: &Product, operands: [Records; 3]) -> Self {
        let check = |role: Role| {
            let (operand, length) = (product.operand(role)?, product.operand_length(role));
            let most = operand.allowed(product.ring()).end().unsigned_abs();
            (most < u16::MAX.into()).then(|| CheckRange {
                values: Polynomials::new(operands[role as usize], 1, length, !operand.is_small()),
                most,
                pieces: Radices::new([(length * operand.value_bytes()).div_ceil(CheckRange::PIECE)]),
                verdicts: pass.verdicts(),
                verdict: VERDICTS[role as usize],
            })
        };
        let dense = product.factors.iter().all(|factor| !matches!(factor.form, Form::Positions { .. }));
        Self { pending: Role::ALL.map(check), dense, written: false }
    }

    /// Leaves both factors to a kernel that checks them and writes every verdict, if that is enough.
    pub fn delegate_factors(&mut self, pass: &mut Pass) -> Option<Global<u8>> {
        if !self.dense {
            return None;
        }
        self.pending[..2].fill(None);
        if self.pending[Role::Addend as usize].is_some() {
            pass.clear_verdicts();
        }
        self.written = true;
        Some(pass.verdicts())
    }

    pub fn finish(self, pass: &mut Pass) {
        if !self.written && self.pending.iter().any(Option::is_some) {
            pass.clear_verdicts();
        }
        for check in self.pending.into_iter().flatten() {
            pass.launch_over(pass.distinct(check.values.records) * check.pieces.units(), check);
        }
    }
}
