//! Naming a parameter set, at compile time or at run time.

use std::fmt::{self, Debug, Display};
use std::hash::{Hash, Hasher};

use super::family::{Family, Sizes, Standing};
use super::method::Method;

/// A parameter set of a KEM: a type such as [`Saber`](crate::Saber), or an [`AnyScheme`] chosen at run time.
pub trait Scheme: Copy + Debug + Send + Sync + 'static + sealed::Sealed {
    /// The same scheme as a run-time value, which has its name and sizes.
    fn any(self) -> AnyScheme;
}

pub(crate) mod sealed {
    pub trait Sealed {}
}

/// A scheme chosen at run time. Mixing two is then an [`Error::SchemeMismatch`](crate::Error::SchemeMismatch)
/// instead of a compile error.
///
/// It parses from a name in any letter case, with or without hyphens and underscores.
#[derive(Clone, Copy)]
pub struct AnyScheme(pub(crate) &'static dyn Family);

impl AnyScheme {
    /// The name, in lower case.
    pub fn name(self) -> &'static str {
        self.0.name()
    }

    /// The length of each kind of record.
    pub fn sizes(self) -> Sizes {
        self.0.sizes()
    }

    /// How far the scheme has been vetted.
    pub fn standing(self) -> Standing {
        self.0.standing()
    }

    /// The ways in which the GPU can multiply for this scheme, the default first.
    pub fn methods(self) -> &'static [Method] {
        self.0.methods()
    }

    /// Those of its [`methods`](Self::methods) that key generation has too. Under any other, it takes the first of these.
    pub fn keygen_methods(self) -> &'static [Method] {
        self.0.keygen_methods()
    }

    /// Whether it has the ephemeral [key exchange](crate::exchange).
    pub fn has_exchange(self) -> bool {
        self.0.exchange().is_some()
    }

    /// The most ciphertexts that one key may get, if the specification sets a limit. eFrodoKEM's is 255, and a
    /// [prepared key](crate::PreparedPublicKey) keeps to it.
    pub fn most_ciphertexts(self) -> Option<usize> {
        self.0.salted_set().map(|_| 255)
    }
}

impl sealed::Sealed for AnyScheme {}

impl Scheme for AnyScheme {
    fn any(self) -> AnyScheme {
        self
    }
}

impl PartialEq for AnyScheme {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name()
    }
}

impl Eq for AnyScheme {}

impl Hash for AnyScheme {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name().hash(state);
    }
}

impl Display for AnyScheme {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl Debug for AnyScheme {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(self, formatter)
    }
}
