//! libFuzzer's way to [`tensorkem_fuzz::names`].
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| tensorkem_fuzz::names::check(bytes));
