//! Digests of what Saber's reference code gives: github.com/KULeuven-COSIC/SABER, commit f7f39e4d,
//! folder `Reference_Implementation_KEM`.

use tensorkem_device::saber::{FireSaber, LightSaber, Saber};

use crate::selftest::Answered;

impl Answered for LightSaber {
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

impl Answered for Saber {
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

impl Answered for FireSaber {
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
