//! What the parameter sets of every family have in common.

/// A parameter set: a type with no fields. Its numbers are the constants of its family's `Params` trait.
pub trait ParameterSet: Copy + Default + PartialEq + Send + Sync + 'static {
    /// The set's name, which is also that of its PTX module.
    const NAME: &'static str;
}

/// Declares a set's type. While its PTX module is being compiled, `Compiled` stands for it.
macro_rules! declare_set {
    ($(#[$doc:meta])* $set:ident = $name:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        pub struct $set;

        impl $crate::family::parameter_set::ParameterSet for $set {
            const NAME: &'static str = $name;
        }

        const _: () = assert!($name.len() <= 40, "the label of a call's coins has 40 bytes for the name");

        #[cfg(ptx_module = $name)]
        type Compiled = $set;
    };
}
pub(crate) use declare_set;
