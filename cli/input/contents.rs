//! What a file can hold, and how messages describe it.

use tensorkem::{AnyScheme, Sizes};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Contents {
    PublicKeys,
    SecretKeys,
    Ciphertexts,
    Seeds,
    KeygenCoins,
    EncapsCoins,
}

impl Contents {
    pub fn plural(self) -> &'static str {
        match self {
            Self::PublicKeys => "public keys",
            Self::SecretKeys => "secret keys",
            Self::Ciphertexts => "ciphertexts",
            Self::Seeds => "seeds",
            Self::KeygenCoins | Self::EncapsCoins => "records of coins",
        }
    }

    pub fn record_bytes(self, sizes: Sizes) -> usize {
        match self {
            Self::PublicKeys => sizes.public_key,
            Self::SecretKeys => sizes.secret_key,
            Self::Ciphertexts => sizes.ciphertext,
            Self::Seeds | Self::KeygenCoins => sizes.keygen_coins,
            Self::EncapsCoins => sizes.encaps_coins,
        }
    }

    pub fn is_keys(self) -> bool {
        matches!(self, Self::PublicKeys | Self::SecretKeys)
    }

    /// Most bytes of the right length pass for these, so only a look at them keeps hex from being misread as raw. Coins
    /// are a test's to choose.
    pub fn is_never_text(self) -> bool {
        !matches!(self, Self::KeygenCoins | Self::EncapsCoins)
    }
}

/// The records that a file should hold.
#[derive(Clone, Copy)]
pub struct Expected {
    pub scheme: AnyScheme,
    pub contents: Contents,
}

impl Expected {
    pub fn record_bytes(self) -> usize {
        self.contents.record_bytes(self.scheme.sizes())
    }

    /// What else the file could be: other contents for this scheme, or these contents for another.
    pub fn fitting(self, fits: impl Fn(usize) -> bool) -> String {
        let other_contents = [Contents::PublicKeys, Contents::SecretKeys, Contents::Ciphertexts];
        let names: Vec<String> = (other_contents.into_iter().map(|contents| Self { contents, ..self }))
            .chain(AnyScheme::all().map(|scheme| Self { scheme, ..self }))
            .filter(|other| fits(other.record_bytes()))
            .map(|other| format!("{} {}", other.scheme, other.contents.plural()))
            .collect();
        if names.is_empty() { "no scheme".to_owned() } else { names.join(" or ") }
    }
}

impl std::fmt::Display for Expected {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{} {} of {} bytes each", self.scheme, self.contents.plural(), self.record_bytes())
    }
}
