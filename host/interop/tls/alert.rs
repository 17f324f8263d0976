//! The alert that ends a handshake.

use std::collections::VecDeque;
use std::io::{self, Write};

use rustls::server::AcceptedAlert;
use rustls::{AlertDescription, ContentType, Error};

use super::group::is_our_fault;

/// What to send to the client before closing the connection. It stands in for rustls's [`AcceptedAlert`], which
/// cannot say that the server is at fault.
#[derive(Debug)]
pub struct Alert(pub(super) VecDeque<u8>);

impl Alert {
    /// The `error`, with rustls's own `alert` unless the batcher is at fault.
    pub(super) fn blaming(error: Error, alert: Self) -> (Error, Self) {
        const FATAL: u8 = 2;
        // It is a plain record, as before a ServerHello (RFC 8446, sections 5.1 and 6).
        let internal_error = [ContentType::Alert.into(), 3, 3, 0, 2, FATAL, AlertDescription::InternalError.into()];
        let alert = if is_our_fault(&error) { Self(internal_error.into()) } else { alert };
        (error, alert)
    }

    /// Writes once to `socket`, and returns the number of bytes. Zero means that all have been written.
    pub fn write(&mut self, socket: &mut dyn Write) -> io::Result<usize> {
        let written = if self.0.is_empty() { 0 } else { socket.write(self.0.make_contiguous())? };
        Ok(self.0.drain(..written).len())
    }

    /// Writes all of it.
    pub fn write_all(&mut self, socket: &mut dyn Write) -> io::Result<()> {
        io::copy(&mut self.0, socket).map(drop)
    }
}

impl From<AcceptedAlert> for Alert {
    fn from(mut alert: AcceptedAlert) -> Self {
        let mut records = VecDeque::new();
        alert.write_all(&mut records).expect("a write to memory cannot fail");
        Self(records)
    }
}
