//! The GPU kernels of tensorkem. This crate is internal and has no stable interface: depend on `tensorkem`.
//!
//! It is compiled twice. For the GPU, tensorkem's `build.rs` makes one PTX module for each `ptx_module` named below,
//! and one for each parameter set of each `ptx_family`. For the host, it supplies the parameter sets and the kernels'
//! argument types, and the emulator runs the same source.
//!
//! On the GPU every call is inlined and every loop of constant length is unrolled, so a width or a count passed as a
//! plain argument still ends up a constant. [`arch::rolled`] keeps a loop a loop.
#![no_std]
#![cfg_attr(target_arch = "nvptx64", feature(abi_ptx, asm_experimental_arch, stdarch_nvptx))]
#![warn(missing_docs, clippy::undocumented_unsafe_blocks)]
#![deny(unsafe_code)]
#![allow(clippy::needless_range_loop, reason = "an index here is a term of a formula, not only a position")]

#[cfg(any(not(target_arch = "nvptx64"), ptx_family = "lac"))]
pub mod aes;
#[allow(unsafe_code, reason = "the one layer that holds assembly")]
pub mod arch;
pub mod binary_field;
pub mod coins;
pub mod constant_time;
pub mod delivery;
#[cfg_attr(target_arch = "nvptx64", allow(unused, reason = "some PTX modules hash nothing"))]
pub mod hash;
pub mod key_checks;
pub mod modular;
#[cfg(any(
    not(target_arch = "nvptx64"),
    ptx_family = "ml_kem",
    ptx_family = "ctru",
    ptx_module = "ntt-products",
    ptx_module = "probes"
))]
pub mod ntt;
pub mod one_key;
pub mod packing;
#[cfg_attr(target_arch = "nvptx64", allow(unused, reason = "some PTX modules are no set's"))]
pub mod parameter_set;
pub mod ring;
pub mod sampling;
pub mod sort;
pub mod staging;
pub mod unaligned;
pub mod unfused;

#[cfg(any(not(target_arch = "nvptx64"), ptx_module = "common"))]
mod common;
#[cfg(any(not(target_arch = "nvptx64"), ptx_module = "copy"))]
pub mod copy;
#[cfg(any(not(target_arch = "nvptx64"), ptx_family = "ctru"))]
pub mod ctru;
#[cfg(any(not(target_arch = "nvptx64"), ptx_family = "frodo"))]
pub mod frodo;
#[cfg(any(not(target_arch = "nvptx64"), ptx_module = "common"))]
pub mod key_hash;
#[cfg(any(not(target_arch = "nvptx64"), ptx_family = "lac"))]
pub mod lac;
#[cfg(any(not(target_arch = "nvptx64"), ptx_family = "lwr"))]
pub mod lwr;
#[cfg(any(not(target_arch = "nvptx64"), ptx_family = "ml_kem"))]
pub mod ml_kem;
#[cfg(any(not(target_arch = "nvptx64"), ptx_family = "ntru", ptx_module = "ees1171ep1", ptx_module = "probes"))]
pub mod ntru;
#[cfg(any(not(target_arch = "nvptx64"), ptx_module = "probes"))]
pub mod probes;
#[cfg(any(
    not(target_arch = "nvptx64"),
    ptx_module = "fused-products",
    ptx_module = "integer-products",
    ptx_module = "ntt-products",
    ptx_module = "stored-products",
    ptx_module = "variable-time-products"
))]
pub mod products;
