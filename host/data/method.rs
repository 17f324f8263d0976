//! The ways to multiply.

use std::fmt::{self, Display};

#[cfg(feature = "ring-products")]
use tensorkem_device::ring::module::methods::{self as module, Task};

macro_rules! methods {
    ($($(#[$doc:meta])* $variant:ident = $name:literal,)*) => {
        /// A way to multiply polynomials on the GPU. Every method that accepts a task gives the same bytes.
        ///
        /// [`Engine::with_method`](crate::Engine::with_method) chooses one. It parses from its name in any letter case,
        /// with or without hyphens and underscores.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Method {
            /// `auto`: the constant-time method that measured fastest for such a task.
            #[default]
            Auto,
            $(#[doc = concat!("`", $name, "`:")] $(#[$doc])* $variant,)*
        }

        impl Method {
            /// Every method but [`Auto`](Self::Auto).
            pub fn all() -> impl Iterator<Item = Self> + Clone {
                [$(Self::$variant),*].into_iter()
            }

            pub(super) fn name(self) -> &'static str {
                match self {
                    Self::Auto => "auto",
                    $(Self::$variant => $name,)*
                }
            }
        }
    };
}

methods! {
    /// INT8 tensor-core products that store no matrix. In a KEM, one kernel also samples, rounds and packs.
    Fused = "fused",
    /// 32-bit integer multiplications, from shared memory.
    Schoolbook = "schoolbook",
    /// schoolbook with `dp4a` if q is at most 256, and else with `dp2a`.
    DotProduct = "dot-product",
    /// Lee et al.'s whole Toeplitz matrix, padded to whole tiles, in FP16.
    TensorCrypto = "tensorcrypto",
    /// the same in INT8.
    TensorCryptoInt8 = "tensorcrypto-int8",
    /// whole FP16 tiles with no padding, and the remainder on the integer units.
    TensorCryptoHybrid = "tensorcrypto-hybrid",
    /// Hafeez et al.'s packing, which fills FP16 tiles from a single pair of operands.
    Restructured = "restructured",
    /// the unreduced product by that packing, and then the ring's reduction.
    MultiplyThenReduce = "multiply-then-reduce",
    /// the two-way Toeplitz split, with three products of half the size in FP16.
    Tmvp2 = "tmvp2",
    /// the same split, with schoolbook products.
    Tmvp2Integer = "tmvp2-integer",
    /// the three-way split, with six products in FP16.
    Tmvp3 = "tmvp3",
    /// the four-way split, with seven products in FP16.
    Tmvp4 = "tmvp4",
    /// the number-theoretic transform of Li et al., for a prime q with enough roots of unity.
    Ntt = "ntt",
    /// Hermans et al.'s bit-packed convolution. **Its timing reveals the ternary operand.**
    VariableTimeTernary = "variable-time-ternary",
    /// their three sparse convolutions. **Its timing reveals the product-form operand.**
    VariableTimeProductForm = "variable-time-product-form",
}

impl Method {
    /// Whether no branch or address depends on an operand.
    pub fn is_constant_time(self) -> bool {
        !matches!(self, Self::VariableTimeTernary | Self::VariableTimeProductForm)
    }

    /// Its form for the rings of the module schemes, if it has one that suits `task`.
    #[cfg(feature = "ring-products")]
    pub(crate) fn for_task(self, task: Task) -> Option<module::Method> {
        let method = match self {
            Self::Schoolbook => module::Method::Schoolbook,
            Self::Tmvp2Integer => module::Method::Tmvp2Integer,
            Self::Tmvp2 => module::Method::Tmvp2,
            Self::Restructured => module::Method::Restructured,
            Self::MultiplyThenReduce => module::Method::MultiplyThenReduce,
            _ => return None,
        };
        task.suits(method).then_some(method)
    }
}

impl Display for Method {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}
