//! libFuzzer's way to [`tensorkem_fuzz::hex`].
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| tensorkem_fuzz::hex::check(bytes));
