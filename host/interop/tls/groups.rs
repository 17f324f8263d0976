//! The groups that one batcher serves.

use std::sync::OnceLock;

use rustls::NamedGroup;
use rustls::crypto::{CryptoProvider, SupportedKxGroup};

use super::acceptor::Acceptor;
use super::group::{Curve, Group, to_rustls};
use crate::batcher::Batcher;
use crate::data::{AnyScheme, Scheme};
use crate::schemes::sets::{MlKem768, MlKem1024, X25519MlKem768};

/// rustls 0.23.32 has no name for it.
const SECP384R1_MLKEM1024: u16 = 0x11ed;

/// The key-exchange groups with ML-KEM, served by one batcher.
#[derive(Clone, Copy, Debug)]
pub struct Groups(&'static Shared);

#[derive(Debug)]
struct Shared {
    /// The caller's.
    batcher: Batcher<AnyScheme>,
    /// Those of X25519MLKEM768 and MLKEM768, which start at once so that asking for these groups cannot fail.
    started: [Batcher<AnyScheme>; 2],
    x25519_mlkem768: Recipe,
    mlkem768: Recipe,
    mlkem1024: Recipe,
    /// `None` if the provider lacks the curve.
    secp256r1_mlkem768: Option<Recipe>,
    secp384r1_mlkem1024: Option<Recipe>,
}

/// A group is made when it is first asked for. Until then no server offers it, and its scheme may need no threads.
#[derive(Debug)]
struct Recipe {
    name: NamedGroup,
    scheme: AnyScheme,
    curve: Option<Curve>,
    made: OnceLock<&'static Group>,
}

impl Groups {
    /// Takes P-256 and P-384 from `provider`. The `batcher` is one of [`X25519MlKem768`] or [`MlKem768`]. Each other
    /// scheme that a group needs gets threads of its own with the same settings, which count in the batcher's
    /// [counters](Batcher::counters) and end with it.
    ///
    /// rustls needs groups that are never freed, so make these once. To end the threads, keep a clone of the batcher and
    /// [shut that down](Batcher::shutdown).
    pub fn new(batcher: Batcher<impl Scheme>, provider: &CryptoProvider) -> Result<Self, rustls::Error> {
        let start = |scheme: AnyScheme| batcher.sibling(scheme).map_err(to_rustls);
        let recipe = |name, scheme, curve| Recipe { name, scheme, curve, made: OnceLock::new() };
        let with_curve = |name, scheme, curve_name, point_bytes| {
            let &group = provider.kx_groups.iter().find(|group| group.name() == curve_name)?;
            Some(recipe(name, scheme, Some(Curve { group, point_bytes })))
        };
        Ok(Self(Box::leak(Box::new(Shared {
            batcher: start(batcher.scheme().any())?,
            started: [start(X25519MlKem768.any())?, start(MlKem768.any())?],
            x25519_mlkem768: recipe(NamedGroup::X25519MLKEM768, X25519MlKem768.any(), None),
            mlkem768: recipe(NamedGroup::MLKEM768, MlKem768.any(), None),
            mlkem1024: recipe(NamedGroup::MLKEM1024, MlKem1024.any(), None),
            secp256r1_mlkem768: with_curve(NamedGroup::secp256r1MLKEM768, MlKem768.any(), NamedGroup::secp256r1, 65),
            secp384r1_mlkem1024: with_curve(SECP384R1_MLKEM1024.into(), MlKem1024.any(), NamedGroup::secp384r1, 97),
        }))))
    }

    /// X25519MLKEM768, which browsers offer. Both of its halves run in the batcher.
    pub fn x25519_mlkem768(self) -> &'static dyn SupportedKxGroup {
        self.0.x25519_mlkem768.make(&self.0.started[0])
    }

    /// ML-KEM-768 alone. To offer it though the provider does not, add it to the provider's `kx_groups`.
    pub fn mlkem768(self) -> &'static dyn SupportedKxGroup {
        self.0.mlkem768.make(&self.0.started[1])
    }

    /// ML-KEM-1024 alone. It fails if that scheme's threads cannot start.
    pub fn mlkem1024(self) -> Result<&'static dyn SupportedKxGroup, rustls::Error> {
        self.start(&self.0.mlkem1024)
    }

    /// SecP256r1MLKEM768. It fails if the provider has no P-256.
    pub fn secp256r1_mlkem768(self) -> Result<&'static dyn SupportedKxGroup, rustls::Error> {
        self.start(self.0.secp256r1_mlkem768.as_ref().ok_or_else(|| no_curve("P-256"))?)
    }

    /// SecP384r1MLKEM1024. It fails if the provider has no P-384, or if ML-KEM-1024's threads cannot start.
    pub fn secp384r1_mlkem1024(self) -> Result<&'static dyn SupportedKxGroup, rustls::Error> {
        self.start(self.0.secp384r1_mlkem1024.as_ref().ok_or_else(|| no_curve("P-384"))?)
    }

    /// `provider` with X25519MLKEM768 as its first group, in place of any that it had. Ours also take the places of
    /// those of the other four that it offers. If one of ours cannot start, the provider's stays.
    pub fn install_in(self, mut provider: CryptoProvider) -> CryptoProvider {
        provider.kx_groups.retain(|group| group.name() != NamedGroup::X25519MLKEM768);
        for group in &mut provider.kx_groups {
            match self.recipes().find(|recipe| recipe.name == group.name()).map(|recipe| self.start(recipe)) {
                Some(Ok(ours)) => *group = ours,
                Some(Err(error)) => {
                    tracing::warn!(%error, group = ?group.name(), "a TLS group stays with the provider")
                }
                None => {}
            }
        }
        provider.kx_groups.insert(0, self.x25519_mlkem768());
        provider
    }

    /// An acceptor for one connection, for a server that drives rustls itself.
    pub fn acceptor(self) -> Acceptor {
        Acceptor::new(self.recipes().filter_map(|recipe| recipe.made.get()).map(|&group| group.into()).collect())
    }

    fn recipes(self) -> impl Iterator<Item = &'static Recipe> {
        let Shared { x25519_mlkem768, mlkem768, mlkem1024, secp256r1_mlkem768, secp384r1_mlkem1024, .. } = self.0;
        [x25519_mlkem768, mlkem768, mlkem1024].into_iter().chain(secp256r1_mlkem768).chain(secp384r1_mlkem1024)
    }

    fn start(self, recipe: &Recipe) -> Result<&'static dyn SupportedKxGroup, rustls::Error> {
        Ok(recipe.make(&self.0.batcher.sibling(recipe.scheme).map_err(to_rustls)?))
    }
}

impl Recipe {
    fn make(&self, batcher: &Batcher<AnyScheme>) -> &'static dyn SupportedKxGroup {
        *self.made.get_or_init(|| Group::leak(self.name, batcher.clone(), self.curve))
    }
}

fn no_curve(curve: &str) -> rustls::Error {
    rustls::Error::General(format!("the provider has no {curve}"))
}
