//! Why a record of a batch has no result.

use crate::data::{Error, InvalidKey, KeyDefect, Result, Role};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Refusal {
    Key(KeyDefect),
    /// A record of this name, which is no key, is all zeros.
    Zeros(&'static str),
    /// An operand of a ring product has a value outside `least..=most`.
    OutOfBounds {
        operand: Role,
        is_fixed: bool,
        least: i32,
        most: i32,
    },
}

impl Refusal {
    /// The error for a refused record at `index`.
    pub fn at(self, index: usize) -> Error {
        match self {
            Self::Key(defect) => InvalidKey { index, defect }.into(),
            Self::Zeros(what) => Error::AllZeros { what, indices: vec![index] },
            Self::OutOfBounds { operand, is_fixed, least, most } => {
                Error::OperandOutOfBounds { operand, record: (!is_fixed).then_some(index), allowed: least..=most }
            }
        }
    }
}

/// The refused records of a batch, by rising index. Their outputs are zeros.
#[derive(Debug, Default, PartialEq)]
#[must_use]
pub struct Refusals(pub Vec<(usize, Refusal)>);

impl Refusals {
    pub fn of(&self, index: usize) -> Option<Refusal> {
        self.0.binary_search_by_key(&index, |&(index, _)| index).ok().map(|place| self.0[place].1)
    }

    /// Fails for the first of them. Records of zeros are all listed.
    pub fn require_none(&self) -> Result {
        match self.0.first() {
            None => Ok(()),
            Some(&(_, first @ Refusal::Zeros(what))) => {
                let alike = self.0.iter().filter(|&&(_, refusal)| refusal == first);
                Err(Error::AllZeros { what, indices: alike.map(|&(index, _)| index).collect() })
            }
            Some(&(index, refusal)) => Err(refusal.at(index)),
        }
    }

    /// The refused keys, for a call that reports them beside the other results. Any other refusal fails the call.
    pub fn into_invalid_keys(self) -> Result<Vec<InvalidKey>> {
        let key = |&(index, refusal): &(usize, Refusal)| match refusal {
            Refusal::Key(defect) => Some(InvalidKey { index, defect }),
            _ => None,
        };
        match self.0.iter().map(key).collect() {
            Some(keys) => Ok(keys),
            None => self.require_none().map(|()| Vec::new()),
        }
    }
}
