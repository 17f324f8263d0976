//! libFuzzer's way to [`tensorkem_fuzz::bound`].
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| tensorkem_fuzz::bound::check(bytes));
