//! libFuzzer's way to [`tensorkem_fuzz::client_hello`].
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| tensorkem_fuzz::client_hello::check(bytes));
