//! Encapsulating before rustls asks for it, since its call cannot be awaited.

use std::cell::RefCell;

use rustls::{Error, NamedGroup};

use super::client_hello::chosen_share;
use super::group::{Group, to_rustls};
use crate::batcher::Encapsulation;
use crate::data::{AnyScheme, OwnedRecord, Record, kind};

/// A group with ML-KEM that a server offers. rustls prefers these to all others, and takes the client's first among
/// them. If the client has sent no share for that one, rustls asks for it by a HelloRetryRequest.
#[derive(Clone, Copy, Debug)]
pub struct Offered {
    pub name: NamedGroup,
    /// `None` if it is not one of ours.
    pub ours: Option<&'static Group>,
}

impl Offered {
    /// `None` for a classical group.
    #[cfg(feature = "tokio")]
    pub fn of(group: &dyn rustls::crypto::SupportedKxGroup) -> Option<Self> {
        let has_ml_kem = matches!(group.name().into(), 0x0200u16..=0x0202 | 0x11eb..=0x11ed);
        has_ml_kem.then(|| Self { name: group.name(), ours: Group::behind(group) })
    }
}

impl From<&'static Group> for Offered {
    fn from(group: &'static Group) -> Self {
        Self { name: group.name, ours: Some(group) }
    }
}

/// An encapsulation that rustls is about to ask for.
pub struct Ready {
    key: OwnedRecord<AnyScheme, kind::PublicKey>,
    outcome: Result<Encapsulation<AnyScheme>, Error>,
}

thread_local! {
    /// rustls tells a group nothing of the connection, but calls it on the thread that processes the ClientHello.
    static READY: RefCell<Option<Ready>> = const { RefCell::new(None) };
}

impl Ready {
    /// Encapsulates to the share in `client_hello` that a server of the `offered` groups will choose, if that is ours.
    pub async fn for_hello(client_hello: &[u8], offered: &[Offered]) -> Option<Self> {
        let find = |id: u16| offered.iter().find(|group| u16::from(group.name) == id);
        let (id, share) = chosen_share(client_hello, |id| find(id).is_some())?;
        let group = find(id)?.ours?;
        let (_, key) = group.split(share).ok()?;
        let outcome = group.batcher.encapsulate(key).await.map_err(to_rustls);
        Some(Self { key: key.into(), outcome })
    }

    /// Offers `ready` to the groups while `work` runs, and wipes it afterwards if they did not take it.
    pub fn offer_during<T>(ready: Option<Self>, work: impl FnOnce() -> T) -> T {
        struct Withdraw;
        impl Drop for Withdraw {
            fn drop(&mut self) {
                READY.take();
            }
        }
        READY.set(ready);
        let _withdraw = Withdraw;
        work()
    }

    /// What is on offer, if it was made for this very `key`.
    pub fn take_for(key: Record<'_, AnyScheme, kind::PublicKey>) -> Option<Result<Encapsulation<AnyScheme>, Error>> {
        READY.with_borrow_mut(|ready| ready.take_if(|ready| ready.key.as_record() == key)).map(|ready| ready.outcome)
    }
}
