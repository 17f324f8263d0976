//! Naming a parameter set, at compile time or at run time.

use std::fmt::{self, Debug, Display};
use std::hash::{Hash, Hasher};
use std::str::FromStr;

use crate::method::plain_name;
use crate::relatives::why_not_offered;
use crate::schemes::{self, Family};
use crate::{Error, Method, Result};

/// A parameter set of a KEM: a type such as [`Saber`](crate::Saber), or an [`AnyScheme`] chosen at run time.
pub trait Scheme: Copy + Debug + Send + Sync + 'static + sealed::Sealed {
    /// The same scheme as a run-time value, which has its name and sizes.
    fn any(self) -> AnyScheme;
}

pub(crate) mod sealed {
    pub trait Sealed {}
}

/// A scheme chosen at run time. Mixing two is then an [`Error::SchemeMismatch`] instead of a compile error.
///
/// It parses from a name in any letter case, with or without hyphens and underscores.
#[derive(Clone, Copy)]
pub struct AnyScheme(pub(crate) &'static dyn Family);

impl AnyScheme {
    /// Every scheme in the library.
    pub fn all() -> impl Iterator<Item = Self> + Clone {
        schemes::ALL.iter().copied()
    }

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

    /// The method that runs when `method` is asked for, or an error if the scheme does not have it.
    pub fn resolve(self, method: Method) -> Result<Method> {
        match method {
            Method::Auto => Ok(self.methods()[0]),
            _ if self.methods().contains(&method) => Ok(method),
            _ => {
                let reason = format!("{self} does not have it");
                Err(Error::UnsuitableMethod { method, reason, suitable: self.methods().to_vec() })
            }
        }
    }

    pub(crate) fn require(self, other: impl Scheme) -> Result {
        if self == other.any() { Ok(()) } else { Err(Error::SchemeMismatch(self, other.any())) }
    }
}

impl sealed::Sealed for AnyScheme {}

impl Scheme for AnyScheme {
    fn any(self) -> AnyScheme {
        self
    }
}

impl FromStr for AnyScheme {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        const SUGGESTIONS: usize = 3;
        let wanted = plain_name(name);
        Self::all().find(|scheme| plain_name(scheme.name()) == wanted).ok_or_else(|| {
            if let Some(reason) = why_not_offered(&wanted) {
                return Error::NotOffered { name: name.to_owned(), reason };
            }
            let mut suggestions: Vec<Self> = Self::all().collect();
            suggestions.sort_by_cached_key(|scheme| {
                let name = plain_name(scheme.name());
                let mut letters = name.chars();
                let is_abbreviated = wanted.chars().all(|wanted| letters.any(|letter| letter == wanted));
                (!is_abbreviated, strsim::damerau_levenshtein(&name, &wanted))
            });
            suggestions.truncate(SUGGESTIONS);
            Error::UnknownScheme { name: name.to_owned(), suggestions }
        })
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

/// The lengths of a scheme's records, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Sizes {
    /// A public key.
    pub public_key: usize,
    /// A secret key.
    pub secret_key: usize,
    /// A ciphertext.
    pub ciphertext: usize,
    /// A shared secret.
    pub shared_secret: usize,
    /// The randomness that one key generation takes.
    pub keygen_coins: usize,
    /// The randomness that one encapsulation takes.
    pub encaps_coins: usize,
}

/// How far a scheme has been vetted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Standing {
    /// Published as a standard.
    Standard,
    /// A finalist of NIST's third round that was not standardised.
    NistFinalist,
    /// Published and studied, but not put forward for deployment.
    Research,
    /// For measurements only, and compatible with nothing else.
    Experimental,
    /// An alternate candidate of NIST's third round, kept in reserve and not standardised by NIST.
    NistAlternate,
}

impl Display for Standing {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Standard => "standard",
            Self::NistFinalist => "NIST finalist",
            Self::NistAlternate => "NIST alternate",
            Self::Research => "research",
            Self::Experimental => "experimental",
        })
    }
}
