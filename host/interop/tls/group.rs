//! One group: a KEM that the batcher runs, with or without one of the provider's curves.
//!
//! By draft-ietf-tls-ecdhe-mlkem, such a curve's part comes first in both shares and in the secret. X25519 is no such
//! curve here, because it is part of the KEM `x25519mlkem768`.

use std::sync::{Arc, Mutex};

use rustls::crypto::{ActiveKeyExchange, CompletedKeyExchange, SupportedKxGroup};
use rustls::ffdhe_groups::FfdheGroup;
use rustls::{Error, NamedGroup, OtherError, PeerMisbehaved, ProtocolVersion};

use super::exchange::{Exchange, join};
use super::ready::Ready;
use crate::batcher::Batcher;
use crate::data::{self, AnyScheme, Record, kind};
use crate::runtime::lock;

/// Every group that has been made. rustls holds them as trait objects, which only their addresses lead back from.
static GROUPS: Mutex<Vec<&'static Group>> = Mutex::new(Vec::new());

#[derive(Clone, Debug)]
pub struct Group {
    pub name: NamedGroup,
    pub batcher: Batcher<AnyScheme>,
    curve: Option<Curve>,
}

#[derive(Clone, Copy, Debug)]
pub struct Curve {
    pub group: &'static dyn SupportedKxGroup,
    /// The length of an uncompressed point.
    pub point_bytes: usize,
}

impl Group {
    pub fn leak(name: NamedGroup, batcher: Batcher<AnyScheme>, curve: Option<Curve>) -> &'static Self {
        let group = Box::leak(Box::new(Self { name, batcher, curve }));
        lock(&GROUPS).push(group);
        group
    }

    /// The group that `offered` is, if it is ours.
    #[cfg(feature = "tokio")]
    pub fn behind(offered: &dyn SupportedKxGroup) -> Option<&'static Self> {
        lock(&GROUPS).iter().copied().find(|&ours| std::ptr::addr_eq(ours, offered))
    }

    /// The curve's part of a share, which is empty if there is no curve, and the KEM's part.
    pub fn split<'a, K: kind::Kind>(&self, share: &'a [u8]) -> Result<(&'a [u8], Record<'a, AnyScheme, K>), Error> {
        let parts = share.split_at_checked(self.curve.map_or(0, |curve| curve.point_bytes));
        let (point, record) = parts.ok_or(PeerMisbehaved::InvalidKeyShare)?;
        Ok((point, Record::from_slice(self.batcher.scheme(), record).map_err(to_rustls)?))
    }
}

impl SupportedKxGroup for Group {
    fn start(&self) -> Result<Box<dyn ActiveKeyExchange>, Error> {
        let pair = self.batcher.keygen().wait().map_err(to_rustls)?;
        let curve = self.curve.map(|curve| curve.group.start()).transpose()?;
        Ok(Box::new(Exchange::new(self.clone(), pair, curve)))
    }

    fn start_and_complete(&self, share: &[u8]) -> Result<CompletedKeyExchange, Error> {
        let (point, key) = self.split(share)?;
        let (ciphertext, secret) = match Ready::take_for(key) {
            Some(outcome) => outcome?,
            None => self.batcher.encapsulate(key).wait().map_err(to_rustls)?,
        };
        let curve = self.curve.map(|curve| curve.group.start_and_complete(point)).transpose()?;
        let (point, curve_secret) = curve.map(|curve| (curve.pub_key, curve.secret)).unzip();
        Ok(CompletedKeyExchange {
            group: self.name,
            pub_key: [&point.unwrap_or_default(), ciphertext.as_bytes()].concat(),
            secret: join(curve_secret, secret.as_bytes()),
        })
    }

    fn name(&self) -> NamedGroup {
        self.name
    }

    fn ffdhe_group(&self) -> Option<FfdheGroup<'static>> {
        None
    }

    fn usable_for_version(&self, version: ProtocolVersion) -> bool {
        version == ProtocolVersion::TLSv1_3
    }
}

/// Whether a handshake failed because of the batcher, and not of the peer.
pub fn is_our_fault(error: &Error) -> bool {
    matches!(error, Error::Other(OtherError(cause)) if cause.is::<data::Error>())
}

pub fn to_rustls(error: data::Error) -> Error {
    match error {
        data::Error::Length { .. } | data::Error::InvalidKey(_) => PeerMisbehaved::InvalidKeyShare.into(),
        error => OtherError(Arc::new(error)).into(),
    }
}
