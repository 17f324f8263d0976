//! libFuzzer's way to [`tensorkem_fuzz::looks`].
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| tensorkem_fuzz::looks::check(bytes));
