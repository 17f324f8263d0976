//! A client's side of a key exchange, from its share until the server's.

use rustls::crypto::{ActiveKeyExchange, SharedSecret};
use rustls::ffdhe_groups::FfdheGroup;
use rustls::{Error, NamedGroup, PeerMisbehaved};
use tensorkem_device::curve::BYTES;

use super::group::{Group, to_rustls};
use crate::batcher::KeyPair;
use crate::data::{AnyScheme, OwnedRecord, kind};
use crate::runtime::on_wiped_stack;
use crate::schemes::hybrid::x25519;

pub struct Exchange {
    group: Group,
    secret_key: OwnedRecord<AnyScheme, kind::SecretKey>,
    curve: Option<Box<dyn ActiveKeyExchange>>,
    share: Vec<u8>,
}

impl Exchange {
    pub fn new(group: Group, pair: KeyPair<AnyScheme>, curve: Option<Box<dyn ActiveKeyExchange>>) -> Self {
        let (public_key, secret_key) = pair;
        let share = [curve.as_ref().map_or(&[][..], |curve| curve.pub_key()), public_key.as_bytes()].concat();
        Self { group, secret_key, curve, share }
    }
}

impl ActiveKeyExchange for Exchange {
    fn complete(self: Box<Self>, share: &[u8]) -> Result<SharedSecret, Error> {
        let (point, ciphertext) = self.group.split(share)?;
        let secret = self.group.batcher.decapsulate(&self.secret_key, ciphertext).wait().map_err(to_rustls)?;
        Ok(join(self.curve.map(|curve| curve.complete(point)).transpose()?, secret.as_bytes()))
    }

    /// The client also offers its classical share alone, so a server without the hybrid needs no second round trip.
    fn hybrid_component(&self) -> Option<(NamedGroup, &[u8])> {
        match &self.curve {
            Some(curve) => Some((curve.group(), curve.pub_key())),
            None if self.group.name == NamedGroup::X25519MLKEM768 => {
                Some((NamedGroup::X25519, x25519_part(&self.share)))
            }
            None => None,
        }
    }

    fn complete_hybrid_component(self: Box<Self>, share: &[u8]) -> Result<SharedSecret, Error> {
        match self.curve {
            Some(curve) => curve.complete(share),
            None if share.len() != BYTES || x25519::has_small_order(share) => {
                Err(PeerMisbehaved::InvalidKeyShare.into())
            }
            None => {
                let scalar = x25519_part(self.secret_key.as_bytes());
                Ok(on_wiped_stack(|| x25519::shared_secret(scalar, share)[..].into()))
            }
        }
    }

    fn pub_key(&self) -> &[u8] {
        &self.share
    }

    fn group(&self) -> NamedGroup {
        self.group.name
    }

    fn ffdhe_group(&self) -> Option<FfdheGroup<'static>> {
        None
    }
}

/// Of a key of `x25519mlkem768`.
fn x25519_part(key: &[u8]) -> &[u8] {
    &key[key.len() - BYTES..]
}

/// The secret of a handshake, from its curve's, if it has one, and its KEM's.
pub fn join(of_curve: Option<SharedSecret>, of_kem: &[u8]) -> SharedSecret {
    [of_curve.as_ref().map_or(&[][..], SharedSecret::secret_bytes), of_kem].concat().into()
}
