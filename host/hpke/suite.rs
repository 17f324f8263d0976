//! The algorithms of a cipher suite, with their names and their identifiers in IANA's registry for HPKE.

use std::fmt::{self, Display};
use std::str::FromStr;

use crate::data::{AnyScheme, Error, Result, Scheme, plain_name};
use crate::schemes::sets::{MlKem512, MlKem768, MlKem1024, XWing};

macro_rules! algorithms {
    ($(#[$doc:meta])* $what:literal $type:ident { $($(#[$about:meta])* $variant:ident = $id:literal, $name:literal;)+ }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $type {
            $($(#[$about])* $variant,)+
        }

        impl $type {
            /// Every one that the library offers.
            pub fn all() -> impl Iterator<Item = Self> {
                [$(Self::$variant),+].into_iter()
            }

            /// Its name on the command line.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)+
                }
            }

            /// Its identifier in HPKE.
            pub fn id(self) -> u16 {
                match self {
                    $(Self::$variant => $id,)+
                }
            }
        }

        impl Display for $type {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.pad(self.name())
            }
        }

        /// Letter case, hyphens and underscores do not matter.
        impl FromStr for $type {
            type Err = Error;

            fn from_str(name: &str) -> Result<Self> {
                let unknown = || Error::UnknownAlgorithm { what: $what, name: name.into(), known: vec![$($name),+] };
                Self::all().find(|known| plain_name(known.name()) == plain_name(name)).ok_or_else(unknown)
            }
        }
    };
}

algorithms! {
    /// The function that derives a message's key from the KEM's shared secret.
    "KDF" Kdf {
        /// HKDF with SHA-256.
        #[default]
        HkdfSha256 = 0x0001, "hkdf-sha256";
        /// HKDF with SHA-384.
        HkdfSha384 = 0x0002, "hkdf-sha384";
        /// SHAKE256, in the key schedule of one stage that draft-ietf-hpke-pq uses.
        Shake256 = 0x0011, "shake256";
    }
}

algorithms! {
    /// The cipher that encrypts and authenticates a message.
    "AEAD" Aead {
        /// AES-128 in Galois/Counter Mode.
        Aes128Gcm = 0x0001, "aes-128-gcm";
        /// AES-256 in Galois/Counter Mode.
        #[default]
        Aes256Gcm = 0x0002, "aes-256-gcm";
        /// ChaCha20 with Poly1305.
        ChaCha20Poly1305 = 0x0003, "chacha20-poly1305";
    }
}

/// Fails with [`Error::NoHpke`] unless `scheme` is one of HPKE's KEMs.
pub fn require_support(scheme: impl Scheme) -> Result {
    kem_id(scheme.any()).map(drop)
}

pub fn kem_id(scheme: AnyScheme) -> Result<u16> {
    let kems = [(MlKem512.any(), 0x0040), (MlKem768.any(), 0x0041), (MlKem1024.any(), 0x0042), (XWing.any(), 0x647a)];
    kems.into_iter().find(|&(kem, _)| kem == scheme).map(|(_, id)| id).ok_or(Error::NoHpke { scheme })
}
