//! The results of a batch, some of whose keys may have been refused.
//!
//! A refused key spoils only its own record. That record is zeroed, and no view shows it.

use std::ops::Range;

use super::call::Input;
use super::operations::{self, Describe};
use crate::data::memory::{Host, HostMemory, Memory, OwnedMemory};
use crate::data::{AnyScheme, Batch, Ciphertexts, InvalidKey, Record, Result, Scheme, SharedSecrets, kind};
use crate::engine::Engine;

/// The ciphertexts and shared secrets of a batch of encapsulations.
pub struct Encapsulated<S, M = Host> {
    pub(crate) ciphertexts: Ciphertexts<S, M>,
    pub(crate) shared_secrets: SharedSecrets<S, M>,
    invalid_keys: Vec<InvalidKey>,
}

/// The shared secrets of a batch of decapsulations.
///
/// A wrong ciphertext is no error: it gives the scheme's rejection secret, which looks like any other.
pub struct Decapsulated<S, M = Host> {
    pub(crate) shared_secrets: SharedSecrets<S, M>,
    invalid_keys: Vec<InvalidKey>,
}

macro_rules! outcome {
    ($name:ident { $($batch:ident: $type:ident),* } of $operation:path) => {
        impl<S: Scheme, M: OwnedMemory> $name<S, M> {
            /// An output with no records and no memory yet. It grows as needed and keeps its memory for reuse.
            pub fn empty(scheme: S) -> Self {
                Self { $($batch: Batch::empty(scheme),)* invalid_keys: Vec::new() }
            }

            /// An output that puts its records in these batches, such as [borrowed](Batch::borrow_output) ones. It clears
            /// them first.
            pub fn from_outputs($(mut $batch: $type<S, M>),*) -> Self {
                $($batch.clear();)*
                Self { $($batch,)* invalid_keys: Vec::new() }
            }

            /// The results that a batcher has gathered.
            pub(crate) fn from_results($($batch: $type<S, M>,)* invalid_keys: Vec<InvalidKey>) -> Self {
                Self { $($batch,)* invalid_keys }
            }

            /// Removes every record and keeps the memory.
            pub fn clear(&mut self) {
                $(self.$batch.clear();)*
                self.invalid_keys.clear();
            }

            /// Runs the operation on keys of `scheme` and its other input. If it fails, nothing is left.
            pub(crate) fn fill(&mut self, engine: &Engine, scheme: AnyScheme, inputs: [Input<'_>; 2]) -> Result {
                self.invalid_keys.clear();
                self.invalid_keys = engine.call($operation(inputs[0]), scheme, &inputs, vec![$(self.$batch.output()),*])?;
                Ok(())
            }
        }

        impl<S: Scheme, M: Memory> $name<S, M> {
            /// The number of records, valid or not.
            pub fn len(&self) -> usize {
                self.shared_secrets.len()
            }

            /// Whether there are no records.
            pub fn is_empty(&self) -> bool {
                self.len() == 0
            }

            /// The keys that were refused, in order.
            pub fn invalid_keys(&self) -> &[InvalidKey] {
                &self.invalid_keys
            }

            /// All the shared secrets, unless a key was refused.
            pub fn shared_secrets(&self) -> Result<&SharedSecrets<S, M>> {
                self.require_all_valid().map(|()| &self.shared_secrets)
            }

            fn require_all_valid(&self) -> Result {
                self.invalid_keys.first().map_or(Ok(()), |&invalid| Err(invalid.into()))
            }

            fn require_valid(&self, index: usize) -> Result {
                let found = self.invalid_keys.binary_search_by_key(&index, |invalid| invalid.index);
                found.map_or(Ok(()), |position| Err(self.invalid_keys[position].into()))
            }

            /// The indices of the records whose keys were not refused, in order.
            pub fn valid_indices(&self) -> impl Iterator<Item = usize> {
                valid_runs(&self.invalid_keys, self.len()).flatten()
            }

            /// A copy in memory `N` of the valid records alone, end to end, so that its whole-batch views succeed. Its
            /// records are those at [`valid_indices`](Self::valid_indices).
            pub fn copy_valid<N: OwnedMemory>(&self, engine: &Engine) -> Result<$name<S, N>> {
                let runs: Vec<_> = valid_runs(&self.invalid_keys, self.len()).collect();
                Ok($name { $($batch: engine.copy_runs(&self.$batch, &runs)?,)* invalid_keys: Vec::new() })
            }

            /// A copy in memory `N`, refused keys included.
            pub fn copy_with<N: OwnedMemory>(&self, engine: &Engine) -> Result<$name<S, N>> {
                Ok($name { $($batch: engine.copy(&self.$batch)?,)* invalid_keys: self.invalid_keys.clone() })
            }
        }

        impl<S: Scheme, M: Memory> std::fmt::Debug for $name<S, M> {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                formatter
                    .debug_struct(stringify!($name))
                    $(.field(stringify!($batch), &self.$batch))*
                    .field("invalid_keys", &self.invalid_keys)
                    .finish()
            }
        }
    };
}

outcome!(Encapsulated { ciphertexts: Ciphertexts, shared_secrets: SharedSecrets } of encapsulation_to);
outcome!(Decapsulated { shared_secrets: SharedSecrets } of decapsulation_with);

fn encapsulation_to(keys: Input<'_>) -> Describe {
    match keys {
        Input::Prepared(_) | Input::Table(..) => operations::encapsulate_to_rows,
        _ => operations::encapsulate,
    }
}

fn decapsulation_with(keys: Input<'_>) -> Describe {
    match keys {
        Input::Prepared(_) | Input::Table(..) => operations::decapsulate_with_rows,
        Input::Seeds(..) => operations::decapsulate_from_seeds,
        _ => operations::decapsulate,
    }
}

/// The stretches of a batch of `len` records that lie between its `invalid_keys`.
fn valid_runs(invalid_keys: &[InvalidKey], len: usize) -> impl Iterator<Item = Range<usize>> {
    let starts = std::iter::once(0).chain(invalid_keys.iter().map(|key| key.index + 1));
    let ends = invalid_keys.iter().map(|key| key.index).chain([len]);
    starts.zip(ends).map(|(start, end)| start..end).filter(|run| !run.is_empty())
}

impl<S: Scheme, M: Memory> Encapsulated<S, M> {
    /// All the ciphertexts, unless a key was refused.
    pub fn ciphertexts(&self) -> Result<&Ciphertexts<S, M>> {
        self.require_all_valid().map(|()| &self.ciphertexts)
    }

    /// The two batches themselves, unless a key was refused.
    pub fn into_parts(self) -> Result<(Ciphertexts<S, M>, SharedSecrets<S, M>)> {
        self.require_all_valid().map(|()| (self.ciphertexts, self.shared_secrets))
    }
}

impl<S: Scheme, M: HostMemory> Encapsulated<S, M> {
    /// One ciphertext and its shared secret, unless that record's key was refused.
    pub fn get(&self, index: usize) -> Result<(Record<'_, S, kind::Ciphertext>, Record<'_, S, kind::SharedSecret>)> {
        self.require_valid(index)?;
        Ok((self.ciphertexts.get(index)?, self.shared_secrets.get(index)?))
    }
}

impl<S: Scheme, M: Memory> Decapsulated<S, M> {
    /// The batch itself, unless a key was refused.
    pub fn into_shared_secrets(self) -> Result<SharedSecrets<S, M>> {
        self.require_all_valid().map(|()| self.shared_secrets)
    }
}

impl<S: Scheme, M: HostMemory> Decapsulated<S, M> {
    /// One shared secret, unless that record's key was refused.
    pub fn get(&self, index: usize) -> Result<Record<'_, S, kind::SharedSecret>> {
        self.require_valid(index)?;
        self.shared_secrets.get(index)
    }
}
