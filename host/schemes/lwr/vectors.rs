//! Digests of what the reference code gives.
//!
//! Saber's is github.com/KULeuven-COSIC/SABER, commit f7f39e4d, folder `Reference_Implementation_KEM`. Scabbard's is
//! github.com/josebmera/scabbard, commit 4b2b5dee, folder `C`, with Espada's sampler corrected as in
//! github.com/Suparna-Kundu/Masked_Scabbard, commit 90e97d87.

use tensorkem_device::kem::lwr::{Espada, FireSaber, FireSable, Florete, LightSaber, LightSable, Saber, Sable};

use crate::data::HasVectors;

impl HasVectors for LightSaber {
    const DIGESTS: [&'static str; 10] = [
        "0cfc3c7fef32b121fa866e0f2f5c30a349443860f9ad8d21eaef87b1a0d79aaa",
        "3ac2c12c15b1a372758e6f42b24777eff02929146a633c66d9a13c1631ce0943",
        "b599968532c7231f24ae16d766ca1cceaaea2bb07128f31d8c833bc0bd894e64",
        "85a51e82d432230abce32fcacbccc829f00ba61331a33ea43c5648b624a685fd",
        "85a51e82d432230abce32fcacbccc829f00ba61331a33ea43c5648b624a685fd",
        "607a5508cf07cf7c9fd26660a4517eaa9adde169ebdd9970b9d7a47bfbea0928",
        "67f200a71055599f4f9abeac01b39566874fa2655fa0d5b3a404971ad0c21c70",
        "5dba48fcfa73395e43c4d8efc88dfcf90e93360d91f96f3758f45cdc3d501921",
        "935d280daa3ccf6f34455bdde47bd7bc6a452288a28458d17fc9379113420bd7",
        "935d280daa3ccf6f34455bdde47bd7bc6a452288a28458d17fc9379113420bd7",
    ];
}

impl HasVectors for Saber {
    const DIGESTS: [&'static str; 10] = [
        "c85b21a354e6b3ac5d7cc328644f52af0331e4af75287663933148dc5523dc5c",
        "cc13d72685d5cebcff29efee901004f3969940473934754ebc060086a6dbe3c5",
        "e151b3a554f42a2aec88eebf005e20cfd6ee4ad76c736a5122a9a69bece6e713",
        "ece218ecd346aa8a0e4145c108e76b7b7d53580e5be5d2f12317a273976e247b",
        "ece218ecd346aa8a0e4145c108e76b7b7d53580e5be5d2f12317a273976e247b",
        "cc3b78a0d5b66f9106ee662b514ec306f0664806d82d21be79bfc8349a6b8af0",
        "fe3ae524fe6c0d2e06d4ea8c67fb6fa88763469cd97450223bef703ad166a338",
        "d1c5a9c893069d4a7116e768a18f82c15f1134e1f96f91e2ed770dd6c8e3048a",
        "da281355b75ada7b80931db4df16e6ca996da77587063560ac49fc22afe7b597",
        "da281355b75ada7b80931db4df16e6ca996da77587063560ac49fc22afe7b597",
    ];
}

impl HasVectors for FireSaber {
    const DIGESTS: [&'static str; 10] = [
        "1eddfe1eb31e578959d56038131e08c42ec6696b4a7929cc95babe4a6ba425b4",
        "12398e80a9be5f7f4147735e79750100909ea6e7cbd478aa64bfa1e0b1ec8662",
        "f5eb0021753fefd2702d3b096c81bc3c566404c2a1511245cf972cf5e7c10836",
        "959c708aa4aa72b9842a55c4389cb882c80b77afd1cdc78a240d1761eeaa8157",
        "959c708aa4aa72b9842a55c4389cb882c80b77afd1cdc78a240d1761eeaa8157",
        "748624de3e338b42f4c64a97a6c52824f6bbbec8baacbab2ed3560edcae9ef25",
        "5c91b22cfa1041ddc290cc0f42784c428c9b97fff96a236d374bd918abe5f3ca",
        "47815daa1bde4016a12d0e5e86df5b0e306d0af151e00d95cb20d4f334cea6b3",
        "96fd2677ea18e275b928079564795aae2f927c7290791ff15c13c3bfcafa4407",
        "96fd2677ea18e275b928079564795aae2f927c7290791ff15c13c3bfcafa4407",
    ];
}

impl HasVectors for LightSable {
    const DIGESTS: [&'static str; 10] = [
        "570acdd2ed96b5f32015928c143b4d4dfff5d982ee6580c1e475c680b28bb9b4",
        "6075442be636eb448b94f88a9ee482f5eb3319fb901b9c10a4cdf050626a10d7",
        "7cfc26d10ac4789168b9c96504d104a221e4453577ff81304a3c014c271a727d",
        "a6b7a90cd5a504ba6ddc8c490ec4a0549c3df3016715e5bf12fdff141ce20285",
        "a6b7a90cd5a504ba6ddc8c490ec4a0549c3df3016715e5bf12fdff141ce20285",
        "a57f9cb0506ebfac8b7e65108813f75210c8cadaa38b85e2c3e97753d13b41ed",
        "d41c2ced3d9b89198d844f211ee7ce22d8a35080a85952bdec372fe9b9201a8e",
        "c4b130e474453645b16733ae5e1362f5c529a56429f4768af04b912463d9ee44",
        "2a962a57324ea1173176805018498202de765b6e075bf31bbc9b431303bf397c",
        "2a962a57324ea1173176805018498202de765b6e075bf31bbc9b431303bf397c",
    ];
}

impl HasVectors for Sable {
    const DIGESTS: [&'static str; 10] = [
        "b0d2b4181a3c32a19a67e5f50f82c769eb3620f2c6f1bde616b49620edbd12b1",
        "4f7fb7d86363ff4e4a1b9901469405a06b939aad6ffe67989ecf1d3eb79bbc8b",
        "534cd769a86319ce3cc9a9c713e0e8c7775aca55f0d6705958e390e8eb4a471e",
        "032e7b41d5600e2475409d5ea746e552ce3850193c6bb458e1bf3174785ed73f",
        "032e7b41d5600e2475409d5ea746e552ce3850193c6bb458e1bf3174785ed73f",
        "3369419fad2ce83751e9fc3b8cb519dc802ff2af83bd66955b349971285c2ec6",
        "c176b1542e06394cf97dcfc3fc357fd8793afa692e0d525a8c483273114685e9",
        "7add63634c719de6c826b0e5ab706774d66ff1cfb3ac71ddce3f7d805fd905c9",
        "0f65d3d0908a8ee73faad2ddc1ed4ff37bfaa366dd8b87db5b968f65c019aa7b",
        "0f65d3d0908a8ee73faad2ddc1ed4ff37bfaa366dd8b87db5b968f65c019aa7b",
    ];
}

impl HasVectors for FireSable {
    const DIGESTS: [&'static str; 10] = [
        "b731789a8835bd6f545043c2924b1c4a369b2c340b3f3b7406b73d6f9949616a",
        "cce63d79f3deb2705728276acd83b25242dab08aa900a939b3f867bf2c3a3866",
        "2ec98d9fb00acbcc4b6e794990a28c9fd4171148ce43e5e8bfd0f654e75e89ec",
        "26942e4a204c3018a67f618b6d3a6739a2915211c568c9ce6fae6baf3de28b1a",
        "26942e4a204c3018a67f618b6d3a6739a2915211c568c9ce6fae6baf3de28b1a",
        "0205bd7c2ea020cfb34aca9a4a33cf4cc29043a19209f74f62e5c68ea44733ca",
        "009e32905541fcdae1f38eedb972f9d055c8f5acdde923070ce23f1e6a0cbdef",
        "9824921c982f248612b73ef8f09ba03d6de535ab98acde9f05f6de38b8e1aadd",
        "2745911367c26467a4893c63b37d8d22b46e5cd7b203f314f55f7a4ee676f462",
        "2745911367c26467a4893c63b37d8d22b46e5cd7b203f314f55f7a4ee676f462",
    ];
}

impl HasVectors for Florete {
    const DIGESTS: [&'static str; 10] = [
        "9b2bbb63ac30f10bcb46bfd4827905dffb275b3edba06357be6f82c45d8d3db4",
        "e9fa550e9d88adf76f32f264b1f92a4a314a85ecf35f55abd8adfea8ab7964b9",
        "fbef641ce5c7cc439a3ffcea2a9c6924f803dd2597e687f16ea98dbd2a367bfc",
        "cee01713b87d6922861c0cd0995e4095d8cff132e8ce5af020ab1cd144782225",
        "cee01713b87d6922861c0cd0995e4095d8cff132e8ce5af020ab1cd144782225",
        "bb2bfa6b63380d7fc29f28d5c43ecf03138ddb8ed21bf0a8d792f2144dde3be8",
        "310d4cac56f7474bd8bcdd1fab4cbdc0b32051bea20f6749e97a6f3bcc19774c",
        "c7124528e7195bc582b750d3dd782dbd100fea087cc7e67962af1b6da78715b6",
        "d28d4daa9bd697961e40139f1d6d2092fa45f71c5c5bc8d168d04c490c520a97",
        "d28d4daa9bd697961e40139f1d6d2092fa45f71c5c5bc8d168d04c490c520a97",
    ];
}

impl HasVectors for Espada {
    const DIGESTS: [&'static str; 10] = [
        "e872301f642a68eab16f69677e9f81c3898733e256e47aec565dd7888c482496",
        "503aac05d260f302d43e15c00adaf594b299fba3db932e5dad044cb3bb7afe67",
        "243a2dc81fbcfd2efd13788dfbec5a8fd8ccf2489d7d5ee52bbba983939a06c5",
        "16f9dbbd1aa54e1366a884401b6081b1ddbfc25858fa5b0ff00ef2592dbee642",
        "16f9dbbd1aa54e1366a884401b6081b1ddbfc25858fa5b0ff00ef2592dbee642",
        "43c94bb9f122cb9a57227c35329af348ecd4aa2e7313e0a98aac98728d37c8c7",
        "82809bb3fb6f5c7c14ff2c6490365c295dcd73be56814c04068c79d122b16e78",
        "40f627fa892dbc599c9775f4cad494eb5cc6a7b302db482f8604c650cdaf57e1",
        "e6b90edd0cd431a6d0d1c02f4ba667eedc98261eb88b72cb07df9e762a149fde",
        "e6b90edd0cd431a6d0d1c02f4ba667eedc98261eb88b72cb07df9e762a149fde",
    ];
}
