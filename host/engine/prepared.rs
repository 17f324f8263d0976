//! A key that stays on an engine's devices, to serve whole batches.

use std::sync::Arc;

use super::handle::Engine;
use crate::data::Result;
use crate::runtime::{Argument, CommandList, Global, Table};

/// Operations do not check it, so whoever makes one has.
pub struct PreparedKey {
    pub engine: Engine,
    key: Arc<Table>,
    /// The public key, with what its scheme worked out from it. In a public key it is the same table as `key`.
    expanded: Arc<Table>,
}

impl PreparedKey {
    /// Puts a public key on each device, and has `expand` work out `expansion_bytes` from it there.
    pub fn public(
        engine: &Engine,
        key: &[u8],
        expansion_bytes: usize,
        expand: impl Fn(&mut CommandList, Global<u8>, Global<u8>),
    ) -> Result<Self> {
        let key = Arc::new(Table::with_expansion(engine.runtime(), key, expansion_bytes, expand)?);
        Ok(Self { engine: engine.clone(), expanded: key.clone(), key })
    }

    /// Puts the secret key that belongs to this public one beside it.
    pub fn with_secret(&self, key: &[u8]) -> Result<Self> {
        let key = Arc::new(Table::new(self.engine.runtime(), key, key.len(), true)?);
        Ok(Self { engine: self.engine.clone(), key, expanded: self.expanded.clone() })
    }

    /// The key in its scheme's standard bytes.
    pub fn bytes(&self) -> &[u8] {
        self.key.bytes()
    }

    /// For an operation on the CPU, or on this key's engine or a clone of it.
    pub fn argument(&self) -> Argument<'_> {
        Argument::Prepared { key: &self.key, expanded: &self.expanded }
    }
}
