//! Encapsulating between reading a ClientHello and starting its connection.

use std::fmt::{self, Debug};
use std::io::{self, Read};

use rustls::ServerConnection;
use rustls::server::{self, Accepted, AcceptedAlert, ClientHello};

use super::Alert;
use super::client_hello::ml_kem_key;
use super::groups::{MlKem, Ready, is_our_fault, to_rustls};
use crate::data::{OwnedRecord, kind};
use crate::schemes::sets::MlKem768;

/// Twice the longest ClientHello that rustls takes. A key beyond it is served by the blocking call.
const MOST_KEPT: usize = 1 << 17;

/// A [`rustls::server::Acceptor`] that also finds the client's key. [`Groups::acceptor`](super::Groups::acceptor)
/// makes one.
pub struct Acceptor {
    group: &'static MlKem,
    inner: server::Acceptor,
    records: Vec<u8>,
}

impl Acceptor {
    pub(super) fn new(group: &'static MlKem) -> Self {
        Self { group, inner: server::Acceptor::default(), records: Vec::new() }
    }

    /// Reads once from `socket`, and returns the number of bytes. Zero is the end of the stream.
    pub fn read_tls(&mut self, socket: &mut dyn Read) -> io::Result<usize> {
        self.inner.read_tls(&mut Tee { socket, kept: &mut self.records })
    }

    /// The ClientHello, if all of it has been read. After an error, send the alert and close the connection.
    pub fn accept(&mut self) -> Result<Option<Hello>, (rustls::Error, AcceptedAlert)> {
        Ok(self.inner.accept()?.map(|accepted| Hello {
            group: self.group,
            accepted,
            key: ml_kem_key(&std::mem::take(&mut self.records)),
        }))
    }
}

struct Tee<'a> {
    socket: &'a mut dyn Read,
    kept: &'a mut Vec<u8>,
}

impl Read for Tee<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.socket.read(buffer)?;
        self.kept.extend_from_slice(&buffer[..length.min(MOST_KEPT - self.kept.len())]);
        Ok(length)
    }
}

/// A ClientHello that has not been answered. Dropping it costs no encapsulation.
pub struct Hello {
    group: &'static MlKem,
    accepted: Accepted,
    key: Option<OwnedRecord<MlKem768, kind::PublicKey>>,
}

impl Hello {
    /// What the client asks for, such as the server's name.
    pub fn client_hello(&self) -> ClientHello<'_> {
        self.accepted.client_hello()
    }

    /// Encapsulates to the client's key without blocking, and then calls `start`, which must itself call
    /// [`Accepted::into_connection`]. The groups have the answer ready only during that call.
    ///
    /// After an error, send the alert and close the connection. If the handshake needed the batcher, and that is busy,
    /// failed or stopped, the alert is `internal_error`.
    pub async fn answer(
        self,
        start: impl FnOnce(Accepted) -> Result<ServerConnection, (rustls::Error, AcceptedAlert)>,
    ) -> Result<ServerConnection, (rustls::Error, Alert)> {
        let started = match self.key {
            None => start(self.accepted),
            Some(key) => {
                let outcome = self.group.0.encapsulate(&key).await.map_err(to_rustls);
                Ready { key, outcome }.offer_during(|| start(self.accepted))
            }
        };
        started.map_err(|(error, alert)| {
            let alert = if is_our_fault(&error) { Alert::internal_error() } else { alert.into() };
            (error, alert)
        })
    }
}

impl Debug for Acceptor {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Acceptor").finish_non_exhaustive()
    }
}

impl Debug for Hello {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Hello").field(&self.client_hello()).finish()
    }
}
