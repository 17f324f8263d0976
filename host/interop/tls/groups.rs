//! The two groups. In the hybrid, ML-KEM's part comes first in both shares and in the secret.

use std::cell::RefCell;
use std::sync::Arc;

use rustls::crypto::{ActiveKeyExchange, CompletedKeyExchange, SharedSecret, SupportedKxGroup};
use rustls::ffdhe_groups::FfdheGroup;
use rustls::{Error, NamedGroup, OtherError, PeerMisbehaved, ProtocolVersion};

use super::client_hello::X25519_BYTES;
use crate::batcher::Batcher;
use crate::batcher::{Encapsulation, KeyPair};
use crate::data::{OwnedRecord, Record, kind};
use crate::schemes::sets::MlKem768;

/// An encapsulation that was made before rustls asked for it.
pub struct Ready {
    pub key: OwnedRecord<MlKem768, kind::PublicKey>,
    pub outcome: Result<Encapsulation<MlKem768>, Error>,
}

thread_local! {
    /// rustls tells a group nothing of the connection, but calls it on the thread that starts the connection.
    static READY: RefCell<Option<Ready>> = const { RefCell::new(None) };
}

impl Ready {
    /// Offers this to the groups while `work` runs, and wipes it afterwards if they did not take it.
    pub fn offer_during<T>(self, work: impl FnOnce() -> T) -> T {
        struct Withdraw;
        impl Drop for Withdraw {
            fn drop(&mut self) {
                READY.take();
            }
        }
        READY.set(Some(self));
        let _withdraw = Withdraw;
        work()
    }
}

#[derive(Debug)]
pub struct MlKem(pub Batcher<MlKem768>);

impl SupportedKxGroup for MlKem {
    fn start(&self) -> Result<Box<dyn ActiveKeyExchange>, Error> {
        Ok(Box::new(ActiveMlKem { batcher: self.0.clone(), pair: self.0.keygen().wait().map_err(to_rustls)? }))
    }

    fn start_and_complete(&self, share: &[u8]) -> Result<CompletedKeyExchange, Error> {
        let key = Record::from_slice(MlKem768, share).map_err(to_rustls)?;
        let ready = READY.with_borrow_mut(|ready| ready.take_if(|ready| ready.key.as_record() == key));
        let (ciphertext, secret) =
            ready.map_or_else(|| self.0.encapsulate(key).wait().map_err(to_rustls), |ready| ready.outcome)?;
        Ok(CompletedKeyExchange {
            group: self.name(),
            pub_key: ciphertext.as_bytes().to_vec(),
            secret: secret.as_bytes().into(),
        })
    }

    fn name(&self) -> NamedGroup {
        NamedGroup::MLKEM768
    }

    fn ffdhe_group(&self) -> Option<FfdheGroup<'static>> {
        None
    }

    fn usable_for_version(&self, version: ProtocolVersion) -> bool {
        version == ProtocolVersion::TLSv1_3
    }
}

/// A client's key pair, until the server answers.
struct ActiveMlKem {
    batcher: Batcher<MlKem768>,
    pair: KeyPair<MlKem768>,
}

impl ActiveKeyExchange for ActiveMlKem {
    fn complete(self: Box<Self>, share: &[u8]) -> Result<SharedSecret, Error> {
        let ciphertext = Record::from_slice(MlKem768, share).map_err(to_rustls)?;
        Ok(self.batcher.decapsulate(&self.pair.1, ciphertext).wait().map_err(to_rustls)?.as_bytes().into())
    }

    fn pub_key(&self) -> &[u8] {
        self.pair.0.as_bytes()
    }

    fn group(&self) -> NamedGroup {
        NamedGroup::MLKEM768
    }

    fn ffdhe_group(&self) -> Option<FfdheGroup<'static>> {
        None
    }
}

#[derive(Debug)]
pub struct Hybrid {
    pub ml_kem: MlKem,
    pub x25519: &'static dyn SupportedKxGroup,
}

impl SupportedKxGroup for Hybrid {
    fn start(&self) -> Result<Box<dyn ActiveKeyExchange>, Error> {
        let (ml_kem, x25519) = (self.ml_kem.start()?, self.x25519.start()?);
        Ok(Box::new(ActiveHybrid { share: [ml_kem.pub_key(), x25519.pub_key()].concat(), ml_kem, x25519 }))
    }

    fn start_and_complete(&self, share: &[u8]) -> Result<CompletedKeyExchange, Error> {
        let (key, point) = split(share)?;
        let (ml_kem, x25519) = (self.ml_kem.start_and_complete(key)?, self.x25519.start_and_complete(point)?);
        Ok(CompletedKeyExchange {
            group: self.name(),
            pub_key: [ml_kem.pub_key, x25519.pub_key].concat(),
            secret: join([ml_kem.secret, x25519.secret]),
        })
    }

    fn name(&self) -> NamedGroup {
        NamedGroup::X25519MLKEM768
    }

    fn ffdhe_group(&self) -> Option<FfdheGroup<'static>> {
        None
    }

    fn usable_for_version(&self, version: ProtocolVersion) -> bool {
        self.ml_kem.usable_for_version(version)
    }
}

struct ActiveHybrid {
    ml_kem: Box<dyn ActiveKeyExchange>,
    x25519: Box<dyn ActiveKeyExchange>,
    share: Vec<u8>,
}

impl ActiveKeyExchange for ActiveHybrid {
    fn complete(self: Box<Self>, share: &[u8]) -> Result<SharedSecret, Error> {
        let (ciphertext, point) = split(share)?;
        Ok(join([self.ml_kem.complete(ciphertext)?, self.x25519.complete(point)?]))
    }

    /// The client also offers its X25519 share alone, so a server without the hybrid needs no second round trip.
    fn hybrid_component(&self) -> Option<(NamedGroup, &[u8])> {
        Some((self.x25519.group(), self.x25519.pub_key()))
    }

    fn complete_hybrid_component(self: Box<Self>, share: &[u8]) -> Result<SharedSecret, Error> {
        self.x25519.complete(share)
    }

    fn pub_key(&self) -> &[u8] {
        &self.share
    }

    fn group(&self) -> NamedGroup {
        NamedGroup::X25519MLKEM768
    }

    fn ffdhe_group(&self) -> Option<FfdheGroup<'static>> {
        None
    }
}

fn split(share: &[u8]) -> Result<(&[u8], &[u8]), Error> {
    let (ml_kem, x25519) = share.split_last_chunk::<X25519_BYTES>().ok_or(PeerMisbehaved::InvalidKeyShare)?;
    Ok((ml_kem, x25519))
}

fn join(secrets: [SharedSecret; 2]) -> SharedSecret {
    secrets.each_ref().map(SharedSecret::secret_bytes).concat().into()
}

/// Whether a handshake failed because of the batcher, and not of the peer.
pub fn is_our_fault(error: &Error) -> bool {
    matches!(error, Error::Other(OtherError(cause)) if cause.is::<crate::data::Error>())
}

pub fn to_rustls(error: crate::data::Error) -> Error {
    match error {
        crate::data::Error::Length { .. } | crate::data::Error::InvalidKey(_) => PeerMisbehaved::InvalidKeyShare.into(),
        error => OtherError(Arc::new(error)).into(),
    }
}
