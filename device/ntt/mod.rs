//! The number-theoretic transform, after Li, Shen and Zhao.
//!
//! A [`Tree`] says how a ring's polynomial factors, layer by layer. [`Butterflies`] does several layers at a time on values
//! in one thread's registers. [`Transform`] joins three such passes into a whole transform by one warp, for the rings of
//! the schemes; `products::ntt` does the same for a ring chosen at run time.
//!
//! Values are signed and reduced lazily. Each step has a `const` twin that takes the greatest magnitude of its input to
//! that of its output and refuses one that could overflow, so every caller states its bounds to the compiler.

mod butterflies;
mod field;
mod poly;
mod transform;
mod transpose;
mod tree;

pub use butterflies::{Butterflies, Direction, Place};
pub use field::{Field, LongField, Prime, ShortField};
pub use poly::{Multiplicand, NttAccumulator, NttPoly};
pub use transform::Transform;
pub use transpose::{TransposeBuffer, for_each_octet, from_octets, workspace};
pub use tree::{Layer, RingKind, Tree};

/// x^256 + 1 modulo 3329, in 128 slots of degree 2, in the order of FIPS 203.
pub const ML_KEM: &Transform<8> = &Transform::new(Tree::new(RingKind::Negacyclic, 256, 7, 0), Prime(3329), 17);

/// x^768 − x^384 + 1 modulo 3457, in 384 slots of degree 2, in the order of CTRU's public keys.
pub const CTRU: &Transform<24> = &Transform::new(Tree::new(RingKind::Trinomial, 768, 6, 1), Prime(3457), 5);

/// The same polynomial modulo 7681, whose roots give 256 slots of degree 3.
pub const CTRU_SECOND: &Transform<24> = &Transform::new(Tree::new(RingKind::Trinomial, 768, 7, 0), Prime(7681), 20);
