//! Digests of what NTRU's reference code gives: github.com/jschanck/ntru, commit 6d96ed37.

use tensorkem_device::kem::ntru::{NtruHps2048509, NtruHps2048677, NtruHps4096821, NtruHrss701};

use crate::data::HasVectors;

impl HasVectors for NtruHps2048509 {
    const DIGESTS: [&'static str; 10] = [
        "6cb63f43307358f36b3cd2f912db7d025e46b27ebb6932966935dfc0a5aac07a",
        "64a344de138df1e5290aecd43213cab4b8a8d410aad9d96eb49f52960e7587f3",
        "1f9b7d871800798801bc341f26ad3afaed410b18163fca93c3b125292f03f238",
        "0656438e51ae01a5bb3999dccfb272ae9f0ca8787e63b208c84accc4b4f068a8",
        "0656438e51ae01a5bb3999dccfb272ae9f0ca8787e63b208c84accc4b4f068a8",
        "3687fc904de57ad282fd45c648ef2116d601fe37c0f4c27d917cbda768905bb8",
        "44bbbadc425693bbea2bca638f33da556299ffb8acea2cc7d8eee7ea27e8ab0c",
        "8724d8043a600e6f040ab112414bea4b1e28225db08e5622951a89657d63ff23",
        "0656438e51ae01a5bb3999dccfb272ae9f0ca8787e63b208c84accc4b4f068a8",
        "0656438e51ae01a5bb3999dccfb272ae9f0ca8787e63b208c84accc4b4f068a8",
    ];
}

impl HasVectors for NtruHps2048677 {
    const DIGESTS: [&'static str; 10] = [
        "998668423bdf00e5e61b481b12be760278b43e966a16de859258bb428bd7fdf6",
        "bea88ca15ee11c967f767937194c98eb126b5229331724e0ee3af061b58dec56",
        "b67384494adc6459e9a0f89241094ebaabd1546ee5653e6b85fa4ad0c0c4e922",
        "2f7b3717133a0978dfc6a82b83d9f81e166016aaa7559d2d67f7da47ba4cd6fe",
        "2f7b3717133a0978dfc6a82b83d9f81e166016aaa7559d2d67f7da47ba4cd6fe",
        "c875d0f5dd2f5a168ef6188deb7eb5b084cda9fc09429ae7836c157ec6afd748",
        "9a2b325060d8c210796518d849ea5f6138555b0a66678b27eb588ad50e4ec2d5",
        "1ee1b445471c0abfb61da19aef2d23113246cf37cfb21d11a40666ed50f40536",
        "2f7b3717133a0978dfc6a82b83d9f81e166016aaa7559d2d67f7da47ba4cd6fe",
        "2f7b3717133a0978dfc6a82b83d9f81e166016aaa7559d2d67f7da47ba4cd6fe",
    ];
}

impl HasVectors for NtruHps4096821 {
    const DIGESTS: [&'static str; 10] = [
        "4fbf919204985096c1ee2d1e1e0bac8c3e6df4d41132d64630866386f5345267",
        "21dc716efb8cbb8cfb385fb1b29479b4e22d58af18048eb23fa2ecd4f6ebab33",
        "332da30e852558eab3099e94781046971add3218e54628d57df25cb0c4b6583a",
        "0fb1d1bcef1f0ad2ded4f17303ff7aea320da11919238fe5f1ba3541455dedfd",
        "0fb1d1bcef1f0ad2ded4f17303ff7aea320da11919238fe5f1ba3541455dedfd",
        "c902a463465a4665878bd2790d5be6bb42c8cbe295429342f6677a8607810eb0",
        "eee900d68a16cf67ac329220ce7afe3d6f1bb3dd35fd29ab0497a9ce65a81191",
        "625822572da6855e119d5927c62485af9271d40adad837cd65086cef21221154",
        "0fb1d1bcef1f0ad2ded4f17303ff7aea320da11919238fe5f1ba3541455dedfd",
        "0fb1d1bcef1f0ad2ded4f17303ff7aea320da11919238fe5f1ba3541455dedfd",
    ];
}

impl HasVectors for NtruHrss701 {
    const DIGESTS: [&'static str; 10] = [
        "6d46d57e79dfe1ca11e1a77ec6264006ddfc69b76678a95115207d23f84f3328",
        "4083fee8de0131ff8aefbee426e0de2ed92970475cc2cfc40a9def63ff06b9fb",
        "1d8d28555e5e75d7561b089be622d8c4c274132fd929db0dd6e83f2a0d79ef78",
        "c2db948b06c9b0f4bffdbf62a4c3c50fad20fb8e30217fddc6452e7715d80df4",
        "c2db948b06c9b0f4bffdbf62a4c3c50fad20fb8e30217fddc6452e7715d80df4",
        "2268c19e77ae3902b2d7c7538f27a819fff35cb4b0bdec23a3ee48cc04925244",
        "b3dab6eed01b341ba20f4c10a57580c7c5a49534550f91f65876609556bdcfb2",
        "eba5d4c429baac55d8b2afe1f9cf2036383724f6614ce94a9e6c3418260cd7e9",
        "c2db948b06c9b0f4bffdbf62a4c3c50fad20fb8e30217fddc6452e7715d80df4",
        "c2db948b06c9b0f4bffdbf62a4c3c50fad20fb8e30217fddc6452e7715d80df4",
    ];
}
