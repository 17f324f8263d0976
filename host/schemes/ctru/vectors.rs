//! Digests of what the reference code gives: github.com/CTRU-KEM/CTRU-CNTR, commit 145a05f, the portable builds in
//! `mixed-radix NTT+SHA3`, with its rejection mask corrected to cover whole bytes.

use tensorkem_device::kem::ctru::{Cntr768, Ctru768};

use crate::data::HasVectors;

impl HasVectors for Ctru768 {
    const DIGESTS: [&'static str; 10] = [
        "4591ee07e07ce276bd6a95cb20808845785ee26a2bc05a3d729af60cf85e5f45",
        "f887ce03c2be2949d7b0416530579a5e2eb1b73903c8ea9386efa8f9bdaf51d5",
        "bb25356cad244d1e90638c58017f20028675c604cec4137763fdac8ae9fcf2c9",
        "1edf186e19d5fa12b54fb51d686b8458ef520a069d628a4f42ba6fb77e837676",
        "1edf186e19d5fa12b54fb51d686b8458ef520a069d628a4f42ba6fb77e837676",
        "d9ec5542dbbcdf9f4f02a7c06580c878ffb86f9142f5b5158b430102df2ba1e0",
        "490f9dee1f7218291c3cbdc7fa1dee82d253f6e156a6ccc1a1449ae529be6e2d",
        "6459e413ca49b2a8bfb2cae7e141c19175059d85b8abb48b9cbfe1ad3ea8065b",
        "338503137553e67bb8e17ba20de28bc57575c629b72fda0714ea1f7429d6f9cc",
        "338503137553e67bb8e17ba20de28bc57575c629b72fda0714ea1f7429d6f9cc",
    ];
}

impl HasVectors for Cntr768 {
    const DIGESTS: [&'static str; 10] = [
        "f10083a71a7d8e9c001516b03e1fc765c1b000a19339e5a75bda743692b0e77c",
        "bd8dfee9d2e2eaa61a21739dd2da5093840ce3416027b635f009c794b10288c2",
        "75f9b14937a7bbe977083e95282e1f3b80f37358d84f1e063bbde247481f84df",
        "6f43a0039631a9441c36ecf781f193abe6d1a60fb066e17a115beadcc0d7f5a3",
        "6f43a0039631a9441c36ecf781f193abe6d1a60fb066e17a115beadcc0d7f5a3",
        "0e9794bec2cdced75d8adb6a21c6a0398cfed2ff3b3fe2e4347037b048a3e19c",
        "7d362e41eaff794567d7c20195f6d819650e890235e7a29140c7624141637a69",
        "d8e588c5ba83c0af39511b54e599c58135017580842c522ef8679671be474631",
        "648d7b9ca4a85d28e943b6b9c76c54064438f34c97e5b2f67a7447a4e3cdafaa",
        "648d7b9ca4a85d28e943b6b9c76c54064438f34c97e5b2f67a7447a4e3cdafaa",
    ];
}
