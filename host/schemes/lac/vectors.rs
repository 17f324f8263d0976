//! Digests of what the reference code gives: github.com/pqc-lac/lac-intel64, commit ba77f49f, folder `LAC-v3a/ref`, with
//! the ciphertext copied into the buffer that its rejection hashes.

use tensorkem_device::kem::lac::*;

use crate::data::HasVectors;

impl HasVectors for Lac128 {
    const DIGESTS: [&'static str; 10] = [
        "8395c3ffd1dab17d2a53cec3361796615146314b007abfb493f158b4edde6f6b",
        "06c0e02ce57c1cded2014ba8a1924966ef55c0d51951766fc2fba23122ffec97",
        "7bd9dba9c321b816a7d2e133ddf772b71fb168a93b3e004bb7eba00563ae869d",
        "e629830eec26d6cee0ed133e200285bd2bfb2bf492b5e419214c600e3e786516",
        "e629830eec26d6cee0ed133e200285bd2bfb2bf492b5e419214c600e3e786516",
        "875b23b307be6758584a675efce20db9038da11e14deba402108d7a737d2accc",
        "5d9213dec812ddc1c24bdb810610376c3051c5bd806752d82aed842bd8787f01",
        "7a83017c181c669da13bbdbffc8845d55d73fdf6839cb3c1a22c8eddbb514ba4",
        "e629830eec26d6cee0ed133e200285bd2bfb2bf492b5e419214c600e3e786516",
        "e629830eec26d6cee0ed133e200285bd2bfb2bf492b5e419214c600e3e786516",
    ];
}

impl HasVectors for Lac192 {
    const DIGESTS: [&'static str; 10] = [
        "2391018f4d483443dc56ca720a11e907a5e475287e79c0b297fd9d819290e55b",
        "70e66c4cac48f9e917c36d76ec8d2ed3f532a79510b318c6ad94ab5cfc1ee318",
        "4b509ab15dfdb3d3538de9b6225f0363e1d0d5846ec7be38a8e8831ad3515c2a",
        "65d487ee5d96891815ab6c86f29a8baece11ed88f02f5e65ccb0cdfdf0ebe06b",
        "65d487ee5d96891815ab6c86f29a8baece11ed88f02f5e65ccb0cdfdf0ebe06b",
        "08548a6bf9a5609564d5d6694e80fd1964427f51de858d764cbbbbd4f43e8795",
        "0bd433eb6ef18d997c9096e7be86a8381704fa342d2fec09f88a91967a37cc18",
        "93f5036890689be8771a74206bb6e84dc23a0eb0ae49993d0ffc01adda2503b4",
        "65d487ee5d96891815ab6c86f29a8baece11ed88f02f5e65ccb0cdfdf0ebe06b",
        "65d487ee5d96891815ab6c86f29a8baece11ed88f02f5e65ccb0cdfdf0ebe06b",
    ];
}

impl HasVectors for Lac256 {
    const DIGESTS: [&'static str; 10] = [
        "687f7ea09a75562b4e3b93e00350d31491ff73e19dc8fab033a62632326ad6a4",
        "6b2cc4a82753e9bb641d338e081e73552daacb0901b6c40047bd3027ec8f583e",
        "df1beb98407b823a678adcf06438d33a1e4a3b2d0e26c50fc22a3432d9e34d80",
        "65d487ee5d96891815ab6c86f29a8baece11ed88f02f5e65ccb0cdfdf0ebe06b",
        "65d487ee5d96891815ab6c86f29a8baece11ed88f02f5e65ccb0cdfdf0ebe06b",
        "2bb67d7ffa9e0b0fad0edc554451bdc186f2240d0a75f4e7e769d01079006f81",
        "a571f58035c6b04d9071a766913f9248733101f57a3015afe02ca9c7d88b7241",
        "a837817f3f1bc075936cd3afb461b940f00bacb798f34e8b27d60c36c8ae2942",
        "65d487ee5d96891815ab6c86f29a8baece11ed88f02f5e65ccb0cdfdf0ebe06b",
        "65d487ee5d96891815ab6c86f29a8baece11ed88f02f5e65ccb0cdfdf0ebe06b",
    ];
}
