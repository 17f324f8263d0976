//! The registry of parameter sets, and what each must supply.

pub(crate) mod ctru;
pub(crate) mod frodo;
mod key_checks;
pub(crate) mod lac;
pub(crate) mod lwr;
pub(crate) mod ml_kem;
pub(crate) mod ntru;
pub(crate) mod plain;
pub(crate) mod prime_field;
pub(crate) mod slots;
mod unfused;

use crate::runtime::{Global, Pass, Records};
use crate::selftest::KnownAnswers;
use crate::{AnyScheme, KeyDefect, Method, Result, Scheme, Sizes, Standing};

macro_rules! registry {
    ($($family:ident: $($set:ident),+;)+) => {
        pub mod sets {
            $(pub use tensorkem_device::kem::$family::{$($set),+};)+
        }

        // A constant, or an inlined `any`, would have every crate that uses one compile all its kernels again.
        pub static ALL: &[AnyScheme] = &[$($(AnyScheme(&$family::Set(sets::$set)),)+)+];

        $($(
            impl crate::scheme::sealed::Sealed for sets::$set {}

            impl Scheme for sets::$set {
                #[inline(never)]
                fn any(self) -> AnyScheme {
                    AnyScheme(&$family::Set(sets::$set))
                }
            }
        )+)+
    };
}

registry! {
    lwr: LightSaber, Saber, FireSaber, LightSable, Sable, FireSable, Florete, Espada;
    ntru: NtruHps2048509, NtruHps2048677, NtruHps4096821, NtruHrss701;
    ctru: Ctru768, Cntr768;
    ml_kem: MlKem512, MlKem768, MlKem1024;
    frodo: FrodoKem640Shake, FrodoKem976Shake, FrodoKem1344Shake,
        EFrodoKem640Shake, EFrodoKem976Shake, EFrodoKem1344Shake, FrodoII, TensorFro;
    lac: Lac128, Lac192, Lac256;
}

/// A parameter set of some family.
pub(crate) trait Family: Reference + Plans + Sync {
    fn name(&self) -> &'static str;
    fn sizes(&self) -> Sizes;
    fn standing(&self) -> Standing;
    fn known_answers(&self) -> Option<KnownAnswers>;
    /// Where a secret key holds its public key or, in NTRU, that key's inverse.
    fn public_part_at(&self) -> usize;
    /// For a set whose specification limits the ciphertexts under one key, the set that has no such limit.
    fn salted_set(&self) -> Option<&'static str> {
        None
    }
    fn exchange(&self) -> Option<&dyn Exchange> {
        None
    }
}

/// The scheme on the CPU, one record at a time and in constant time. It shares no code with the kernels, so that each
/// checks the other. Every slice has its record's exact length, and every key has passed its check.
pub(crate) trait Reference {
    fn keygen(&self, coins: &[u8], public_key: &mut [u8], secret_key: &mut [u8]);
    fn encapsulate(&self, key: &[u8], coins: &[u8], ciphertext: &mut [u8], secret: &mut [u8]);
    fn decapsulate(&self, key: &[u8], ciphertext: &[u8], secret: &mut [u8]);
    /// The scheme's own checks, if it has any. [`AnyScheme::check_public_key`] adds those of every scheme.
    fn check_public_key(&self, _public_key: &[u8]) -> Result<(), KeyDefect> {
        Ok(())
    }
    /// The same for [`AnyScheme::check_secret_key`].
    fn check_secret_key(&self, _secret_key: &[u8]) -> Result<(), KeyDefect> {
        Ok(())
    }
    fn public_key_of(&self, secret_key: &[u8]) -> Vec<u8>;
}

/// The keys of one chunk.
#[derive(Clone, Copy)]
pub(crate) struct ChunkKeys {
    /// Under one key, they repeat one record.
    pub records: Records,
    /// Under one key, what [`Plans::plan_expansion`] made of its public key.
    pub expansion: Option<Global<u8>>,
}

/// The scheme on the GPU: which kernels to launch on one chunk, and the scratch space between them.
///
/// A plan is given one of the scheme's `methods`, and zeroes the outputs of every record whose key it refuses.
pub(crate) trait Plans {
    fn methods(&self) -> &'static [Method];
    /// Those that change key generation too.
    fn keygen_methods(&self) -> &'static [Method] {
        self.methods()
    }
    fn plan_keygen(&self, pass: &mut Pass, method: Method, coins: Records, public_keys: Records, secret_keys: Records);
    fn plan_encapsulate(
        &self,
        pass: &mut Pass,
        method: Method,
        public_keys: ChunkKeys,
        coins: Records,
        ciphertexts: Records,
        shared_secrets: Records,
    );
    fn plan_decapsulate(
        &self,
        pass: &mut Pass,
        method: Method,
        secret_keys: ChunkKeys,
        ciphertexts: Records,
        shared_secrets: Records,
    );
    /// The length of what is worked out once from a prepared public key.
    fn expansion_bytes(&self) -> usize {
        0
    }
    fn plan_expansion(&self, _pass: &mut Pass, _public_key: Global<u8>, _expansion: Global<u8>) {}
    /// The meaning of a non-zero byte that a kernel wrote to [`Pass::verdicts`].
    fn defect(&self, _verdict: u8) -> Option<KeyDefect> {
        None
    }
}

/// The three steps of an [`exchange`](crate::exchange), as in [`Reference`] and in [`Plans`].
pub(crate) trait Exchange: Sync {
    fn secret_bytes(&self) -> usize;
    fn start(&self, coins: &[u8], offer_and_secret: [&mut [u8]; 2]);
    fn respond(&self, offer_and_coins: [&[u8]; 2], reply_and_key: [&mut [u8]; 2]);
    fn finish(&self, secret_and_reply: [&[u8]; 2], key: &mut [u8]);
    fn plan_start(&self, pass: &mut Pass, method: Method, coins: Records, offers_and_secrets: [Records; 2]);
    fn plan_respond(
        &self,
        pass: &mut Pass,
        method: Method,
        offers_and_coins: [Records; 2],
        replies_and_keys: [Records; 2],
    );
    fn plan_finish(&self, pass: &mut Pass, method: Method, secrets_and_replies: [Records; 2], keys: Records);
}
