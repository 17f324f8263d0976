//! What the unit tests and the API tests share.

use shake::{ExtendableOutput, Shake128};

/// Makes a test of each function for each back end named. The GPU's is ignored unless asked for, and then fails if there
/// is no GPU, so it never passes without having run.
macro_rules! on_backends {
    (@each [$($which:ident),*] $name:ident) => {$(on_backends!(@one $which $name);)*};
    (@one cpu $name:ident) => {
        #[test]
        fn cpu() {
            super::$name(super::Backend::Cpu);
        }
    };
    (@one emulator $name:ident) => {
        #[test]
        fn emulator() {
            super::$name(super::Backend::Emulator);
        }
    };
    (@one cuda $name:ident) => {
        #[test]
        #[ignore = "needs a GPU"]
        fn cuda() {
            super::$name(super::Backend::Cuda);
        }
    };
    ($backends:tt $($(#[$doc:meta])* fn $name:ident($backend:ident) $body:block)*) => {$(
        $(#[$doc])*
        fn $name($backend: Backend) $body

        mod $name {
            on_backends!(@each $backends $name);
        }
    )*};
}

pub const QUICKEST_OF_EACH_FAMILY: [&str; 7] =
    ["ml-kem-512", "lightsaber", "ntruhps2048509", "ctru-768", "lac128", "tensorfro", "x-wing"];

/// Whether a scheme's records are as large as FrodoKEM's, whose operations take a hundred times as long as the others'.
pub fn is_heavy(scheme: super::AnyScheme) -> bool {
    scheme.sizes().ciphertext > 4096
}

/// Bytes that look random, and are the same for the same label.
pub fn random(label: &str, length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    Shake128::digest_xof(label, &mut bytes);
    bytes
}
