//! Digests of what the crate `x-wing` gives, and of `x25519-dalek` beside our plain ML-KEM. A test works them out again.

use tensorkem_device::kem::hybrid::{X25519MlKem768, XWing};

use crate::data::HasVectors;

impl HasVectors for XWing {
    const DIGESTS: [&'static str; 10] = [
        "a700fd81d4b238223daf4a706241a84373e5453a9de97dad73f0f974cd7f51ee",
        "60e122854022a0a76380c94254df2c0cd9e7396fce09df65cff0211a7ca9cccd",
        "c30a4e5906f3d45e5df002f44e9e9de7b0bcb1bbe266608cd636ef35589f9ab2",
        "6bcc38105f2c427aa1f86f04509b1126523ee579bc2421b842e36bae2eba439d",
        "6bcc38105f2c427aa1f86f04509b1126523ee579bc2421b842e36bae2eba439d",
        "c07287f2d9d8225a1abb30329bc138ddf9da9203090b3e18113fd3571a235105",
        "6d6f25e9b2689d72c38ba1210de4252c55d138346ee9bcdf143396fe6f7e19ab",
        "5775e095e3ceff6020b8420fc2362dc7ee9054be0282b509a0a58f6b54730494",
        "9a1d8a9aa9348bd361cff9978b72de7cb3f5770e929916b83f23fb45f69f8c3e",
        "9a1d8a9aa9348bd361cff9978b72de7cb3f5770e929916b83f23fb45f69f8c3e",
    ];
}

impl HasVectors for X25519MlKem768 {
    const DIGESTS: [&'static str; 10] = [
        "c0114a152e0169cb4ea6ee55e3f803cfc05d3d8879a9bf8b3fb2ac3a0d36b90c",
        "1a1bc6f416b174778a457ed1b6043ed661cba6586afb428bd0550c14a36af954",
        "b5a2cc086ef4f0ebaf38bbd2aa025ab0bbc3de6752db587510963e10e810a757",
        "1204f05f65133691a2bccaa3ba6280235059f23def1df8b9e150b3ff29a3a229",
        "1204f05f65133691a2bccaa3ba6280235059f23def1df8b9e150b3ff29a3a229",
        "f5a1ecb90d3bca55c4b81fbc4e58c3679d80395f46e20d21922e96d6747eca7f",
        "1910c4c2d98e7b054805a4b21b5c20ccc80d7ea830747221b0932b05332fdea2",
        "8024626a139a85c708d01f868b7584094188600f6c5120f6b54e9ab10f9fbd61",
        "a6c9348b470c16d6b02f3d90f1fd76b356cb106c3f385d153ae25b2cefc42abc",
        "a6c9348b470c16d6b02f3d90f1fd76b356cb106c3f385d153ae25b2cefc42abc",
    ];
}
