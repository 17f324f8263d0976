//! The Toeplitz matrix-vector splits of Hafeez et al., with the signs of their three-way and four-way formulas corrected.
//!
//! In a k-way split, block (i, j) of the matrix is X\[k − 1 + i − j\] and the vector's blocks are Y\[0\] to Y\[k − 1\]. Part p
//! is (Σ_b matrix\[p\]\[b\] · X\[b\]) · (Σ_b vector\[p\]\[b\] · Y\[b\]), and `scale` times block i of the result is
//! Σ_p result\[i\]\[p\] · part p.

pub type Table = &'static [&'static [i8]];

pub struct Split {
    pub matrix: Table,
    pub vector: Table,
    pub result: Table,
    scale: u32,
}

pub const WHOLE: Split = Split { matrix: &[&[1]], vector: &[&[1]], result: &[&[1]], scale: 1 };

pub const TWO_WAY: Split = Split {
    matrix: &[&[0, 1, 0], &[1, -1, 0], &[0, 1, -1]],
    vector: &[&[1, 1], &[0, 1], &[1, 0]],
    result: &[&[1, 1, 0], &[1, 0, -1]],
    scale: 1,
};

pub const THREE_WAY: Split = Split {
    matrix: &[
        &[1, 1, 1, 0, 0],
        &[0, 1, 1, 1, 0],
        &[0, 0, 1, 1, 1],
        &[0, 1, 0, 0, 0],
        &[0, 0, 1, 0, 0],
        &[0, 0, 0, 1, 0],
    ],
    vector: &[&[0, 0, 1], &[0, 1, 0], &[1, 0, 0], &[0, 1, -1], &[1, 0, -1], &[1, -1, 0]],
    result: &[&[1, 0, 0, 1, 1, 0], &[0, 1, 0, -1, 0, 1], &[0, 0, 1, 0, -1, -1]],
    scale: 1,
};

/// The vector is evaluated at 0, 1, −1, 2, −2, 3 and ∞. The parts' denominators are folded into `result`.
pub const FOUR_WAY: Split = Split {
    matrix: &[
        &[0, -1, 3, 5, -15, -4, 12],
        &[0, 1, -2, -7, 8, 12, 0],
        &[0, 1, -4, -1, 16, -12, 0],
        &[0, -1, 1, 7, -1, -6, 0],
        &[0, -1, 5, -5, -5, 6, 0],
        &[0, 1, 0, -5, 0, 4, 0],
        &[1, -3, -5, 15, 4, -12, 0],
    ],
    vector: &[
        &[1, 0, 0, 0],
        &[1, 1, 1, 1],
        &[1, -1, 1, -1],
        &[1, 2, 4, 8],
        &[1, -2, 4, -8],
        &[1, 3, 9, 27],
        &[0, 0, 0, 1],
    ],
    result: &[
        &[0, 10, -5, 40, -8, 27, 120],
        &[0, 10, 5, 20, 4, 9, 0],
        &[0, 10, -5, 10, -2, 3, 0],
        &[10, 10, 5, 5, 1, 1, 0],
    ],
    scale: 120,
};

impl Split {
    pub fn ways(&self) -> usize {
        self.result.len()
    }

    pub fn parts(&self) -> usize {
        self.matrix.len()
    }

    /// The part of the scale that has no inverse modulo `q`. The parts are worked out modulo `q` times this, and it is
    /// divided out last: for a power of two, those are the four-way split's three extra bits.
    pub fn excess(&self, q: u32) -> u32 {
        [(2, 8), (3, 3), (5, 5)]
            .into_iter()
            .filter(|&(prime, power)| q.is_multiple_of(prime) && self.scale.is_multiple_of(power))
            .map(|(_, power)| power)
            .product()
    }

    /// The inverse of the rest of the scale, modulo `q` times the excess.
    pub fn inverse(&self, q: u32) -> u32 {
        let (modulus, rest) = (q * self.excess(q), self.scale / self.excess(q));
        let multiple = (0..rest).map(|times| times * modulus + 1).find(|number| number.is_multiple_of(rest));
        multiple.expect("the rest is coprime to the modulus") / rest
    }
}

/// The most blocks that one row of `table` adds up.
pub fn growth(table: Table) -> u32 {
    table.iter().map(|row| row.iter().map(|weight| u32::from(weight.unsigned_abs())).sum()).fold(0, u32::max)
}
