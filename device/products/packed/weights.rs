//! The coefficients of a split.

/// A table of up to 7 × 7 small integers: each row is a linear combination of blocks, or of parts.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct Weights([u64; 7]);

/// One row of [`Weights`].
#[derive(Clone, Copy)]
pub(super) struct WeightRow(u64);

impl Weights {
    /// One part, which is the one block. Only its first row has a meaning.
    pub(super) const UNSPLIT: Self = Self([1; 7]);

    /// Missing entries are zero.
    pub fn new(rows: &[&[i8]]) -> Self {
        let pack = |row: &&[i8]| row.iter().rfold(0, |bits, &weight| bits << 8 | u64::from(weight as u8));
        Self(core::array::from_fn(|index| rows.get(index).map_or(0, pack)))
    }

    /// One entry, of a row that is a constant.
    pub(super) fn get(self, row: usize, column: u32) -> i32 {
        ((self.0[row] >> (8 * column)) as i8).into()
    }

    pub(super) fn row(self, row: u32) -> WeightRow {
        // A chain of choices, since a run-time index would put the table in local memory. For `UNSPLIT` it folds away.
        WeightRow((1..7).fold(self.0[0], |bits, index| {
            bits ^ (bits ^ self.0[index]) & u64::from(index as u32 == row).wrapping_neg()
        }))
    }
}

impl WeightRow {
    /// Calls `visit(column, weight)` for the entries that are not zero.
    pub fn for_each(self, mut visit: impl FnMut(u32, i32)) {
        let (Self(mut bits), mut column) = (self, 0);
        while bits != 0 {
            if bits as i8 != 0 {
                visit(column, (bits as i8).into());
            }
            (bits, column) = (bits >> 8, column + 1);
        }
    }
}
