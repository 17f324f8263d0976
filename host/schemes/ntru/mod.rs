//! NTRU on the host.

mod answers;
mod plans;
pub mod polynomial;
mod reference;

use tensorkem_device::kem::ntru::{Params, SEED_BYTES};

use super::Family;
use crate::selftest::{Answered, KnownAnswers};
use crate::{Sizes, Standing};

pub struct Set<S>(pub S);

impl<S: Params + Answered> Family for Set<S> {
    fn name(&self) -> &'static str {
        S::NAME
    }

    fn sizes(&self) -> Sizes {
        Sizes {
            public_key: S::WIDE_BYTES,
            secret_key: S::SECRET_KEY_BYTES,
            ciphertext: S::WIDE_BYTES,
            shared_secret: SEED_BYTES,
            keygen_coins: S::COIN_BYTES + SEED_BYTES,
            encaps_coins: S::COIN_BYTES,
        }
    }

    fn public_part_at(&self) -> usize {
        S::PAIR_BYTES
    }

    fn standing(&self) -> Standing {
        Standing::NistFinalist
    }

    fn known_answers(&self) -> Option<KnownAnswers> {
        Some(KnownAnswers { count: 100, digests: S::DIGESTS })
    }
}
