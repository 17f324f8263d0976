//! libFuzzer's way to [`tensorkem_fuzz::pem`].
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| tensorkem_fuzz::pem::check(bytes));
