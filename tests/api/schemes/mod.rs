//! Each family against its test vectors, its definition and other implementations.

#[cfg(feature = "ctru")]
pub mod ctru;
#[cfg(feature = "frodokem")]
pub mod frodo;
#[cfg(feature = "hybrid")]
pub mod hybrid;
#[cfg(feature = "lac")]
pub mod lac;
#[cfg(feature = "saber")]
pub mod lwr;
#[cfg(feature = "ml-kem")]
pub mod ml_kem;
#[cfg(feature = "ntru")]
pub mod ntru;
#[cfg(feature = "default")]
pub mod peers;
pub mod shared;
