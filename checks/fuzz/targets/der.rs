//! libFuzzer's way to [`tensorkem_fuzz::der`].
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| tensorkem_fuzz::der::check(bytes));
