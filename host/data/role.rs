//! The operands of a ring product, as errors name them.

use std::fmt::{self, Display};

/// An operand's place in left · right + addend.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    /// A matrix of rows × inner polynomials.
    Left,
    /// A matrix of inner × columns polynomials.
    Right,
    /// A matrix of rows × columns polynomials, like the result.
    Addend,
}

impl Role {
    /// All three, in order.
    pub const ALL: [Self; 3] = [Self::Left, Self::Right, Self::Addend];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Left => "left operand",
            Self::Right => "right operand",
            Self::Addend => "addend",
        }
    }
}

impl Display for Role {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}
