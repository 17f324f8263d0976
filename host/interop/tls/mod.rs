#![doc = include_str!("../../../docs/tls.md")]

mod acceptor;
mod alert;
mod client_hello;
mod groups;

use rustls::NamedGroup;
use rustls::crypto::{CryptoProvider, SupportedKxGroup};

pub use self::acceptor::{Acceptor, Hello};
pub use self::alert::Alert;
use self::groups::{Hybrid, MlKem};
use crate::batcher::Batcher;
use crate::schemes::sets::MlKem768;

/// The groups X25519MLKEM768 and MLKEM768, served by one batcher.
#[derive(Clone, Copy, Debug)]
pub struct Groups(&'static Hybrid);

impl Groups {
    /// Takes X25519 from `provider`, and fails if it has none.
    ///
    /// rustls needs groups that are never freed, so make these once. To end the batcher's threads, keep a clone of it
    /// and [shut that down](Batcher::shutdown).
    pub fn new(batcher: Batcher<MlKem768>, provider: &CryptoProvider) -> Result<Self, rustls::Error> {
        let x25519 = provider.kx_groups.iter().find(|group| group.name() == NamedGroup::X25519);
        let &x25519 = x25519.ok_or_else(|| rustls::Error::General("the provider has no X25519".to_owned()))?;
        Ok(Self(Box::leak(Box::new(Hybrid { ml_kem: MlKem(batcher), x25519 }))))
    }

    /// The hybrid group, which browsers offer.
    pub fn x25519_mlkem768(self) -> &'static dyn SupportedKxGroup {
        self.0
    }

    /// ML-KEM-768 alone. To offer it though the provider does not, add it to the provider's `kx_groups`.
    pub fn mlkem768(self) -> &'static dyn SupportedKxGroup {
        &self.0.ml_kem
    }

    /// `provider` with the hybrid as its first group, in place of any that it had. If it offers MLKEM768 alone, ours
    /// takes the place of that too.
    pub fn install_in(self, mut provider: CryptoProvider) -> CryptoProvider {
        provider.kx_groups.retain(|group| group.name() != NamedGroup::X25519MLKEM768);
        for group in provider.kx_groups.iter_mut().filter(|group| group.name() == NamedGroup::MLKEM768) {
            *group = self.mlkem768();
        }
        provider.kx_groups.insert(0, self.x25519_mlkem768());
        provider
    }

    /// An acceptor for one connection.
    pub fn acceptor(self) -> Acceptor {
        Acceptor::new(&self.0.ml_kem)
    }
}
