//! The GPU kernels of tensorkem. This crate is internal and has no stable interface: depend on `tensorkem`.
//!
//! It is compiled twice. For the GPU, tensorkem's `build.rs` makes one PTX module for each `ptx_module` named below.
//! For the host, it supplies the parameter sets and the kernels' argument types, and the emulator runs the same source.
//!
//! On the GPU every call is inlined and every loop of constant length is unrolled, so a width or a count passed as a
//! plain argument still ends up a constant. [`arch::rolled`] keeps a loop a loop.
#![no_std]
#![cfg_attr(target_arch = "nvptx64", feature(abi_ptx, asm_experimental_arch, stdarch_nvptx))]
#![warn(missing_docs, clippy::undocumented_unsafe_blocks)]
#![deny(unsafe_code)]
#![allow(clippy::needless_range_loop, reason = "an index here is a term of a formula, not only a position")]

#[cfg(any(not(target_arch = "nvptx64"), ptx_module = "lac128", ptx_module = "lac192", ptx_module = "lac256"))]
pub mod aes;
#[allow(unsafe_code, reason = "the one layer that holds assembly")]
pub mod arch;
pub mod binary_field;
pub mod constant_time;
pub mod delivery;
#[cfg_attr(target_arch = "nvptx64", allow(unused, reason = "some PTX modules hash nothing"))]
pub mod hash;
pub mod modular;
#[cfg(any(
    not(target_arch = "nvptx64"),
    ptx_module = "ml-kem-512",
    ptx_module = "ml-kem-768",
    ptx_module = "ml-kem-1024",
    ptx_module = "ctru-768",
    ptx_module = "cntr-768",
    ptx_module = "ntt-products",
    ptx_module = "probes"
))]
pub mod ntt;
pub mod one_key;
pub mod packing;
pub mod ring;
pub mod sampling;
pub mod sort;
pub mod staging;
pub mod unaligned;
pub mod unfused;

#[cfg(any(not(target_arch = "nvptx64"), ptx_module = "common"))]
pub mod coins;
#[cfg(any(not(target_arch = "nvptx64"), ptx_module = "ctru-768", ptx_module = "cntr-768"))]
pub mod ctru;
#[cfg(any(
    not(target_arch = "nvptx64"),
    ptx_module = "frodokem-640-shake",
    ptx_module = "frodokem-976-shake",
    ptx_module = "frodokem-1344-shake",
    ptx_module = "efrodokem-640-shake",
    ptx_module = "efrodokem-976-shake",
    ptx_module = "efrodokem-1344-shake",
    ptx_module = "frodo-ii",
    ptx_module = "tensorfro"
))]
pub mod frodo;
#[cfg(any(not(target_arch = "nvptx64"), ptx_module = "common"))]
pub mod key_hash;
#[cfg(any(not(target_arch = "nvptx64"), ptx_module = "lac128", ptx_module = "lac192", ptx_module = "lac256"))]
pub mod lac;
#[cfg(any(
    not(target_arch = "nvptx64"),
    ptx_module = "lightsaber",
    ptx_module = "saber",
    ptx_module = "firesaber",
    ptx_module = "lightsable",
    ptx_module = "sable",
    ptx_module = "firesable",
    ptx_module = "florete",
    ptx_module = "espada"
))]
pub mod lwr;
#[cfg(any(
    not(target_arch = "nvptx64"),
    ptx_module = "ml-kem-512",
    ptx_module = "ml-kem-768",
    ptx_module = "ml-kem-1024"
))]
pub mod ml_kem;
#[cfg(any(
    not(target_arch = "nvptx64"),
    ptx_module = "ntruhps2048509",
    ptx_module = "ntruhps2048677",
    ptx_module = "ntruhps4096821",
    ptx_module = "ntruhrss701",
    ptx_module = "ees1171ep1",
    ptx_module = "probes"
))]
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
