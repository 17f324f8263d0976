//! Saber and Scabbard on the host.

mod answers;
mod exchange;
mod plans;
mod reference;

use tensorkem_device::lwr::*;

use super::{Exchange, Family};
use crate::Method::{self, *};
use crate::selftest::{Answered, KnownAnswers};
use crate::{Sizes, Standing};

pub struct Set<S>(pub S);

/// What the host knows of a set, and the kernels need not.
trait Member: Params + Answered {
    const STANDING: Standing;
    /// The default, schoolbook, and those that the papers measured.
    const METHODS: &'static [Method];
}

macro_rules! members {
    ($($($set:ident),+: $standing:ident, $methods:expr;)+) => {$($(
        impl Member for $set {
            const STANDING: Standing = Standing::$standing;
            const METHODS: &'static [Method] = &$methods;
        }
    )+)+};
}

members! {
    LightSaber, Saber, FireSaber: NistFinalist, [Fused, Schoolbook, Tmvp2, Tmvp2Integer];
    LightSable, Sable, FireSable: Research, [Fused, Schoolbook, Restructured, Tmvp2, Tmvp2Integer];
    Florete: Research, [Fused, Schoolbook, MultiplyThenReduce];
    Espada: Research, [Fused, Schoolbook];
}

impl<S: Member> Family for Set<S> {
    fn name(&self) -> &'static str {
        S::NAME
    }

    fn sizes(&self) -> Sizes {
        Sizes {
            public_key: S::PUBLIC_KEY_BYTES,
            secret_key: S::SECRET_KEY_BYTES,
            ciphertext: S::CIPHERTEXT_BYTES,
            shared_secret: SEED_BYTES,
            keygen_coins: 3 * SEED_BYTES,
            encaps_coins: SEED_BYTES,
        }
    }

    fn standing(&self) -> Standing {
        S::STANDING
    }

    fn known_answers(&self) -> KnownAnswers {
        KnownAnswers { count: 100, digests: S::DIGESTS }
    }

    fn exchange(&self) -> Option<&dyn Exchange> {
        Some(self)
    }
}
