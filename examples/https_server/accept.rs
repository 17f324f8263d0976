//! Accepting a TLS connection on tokio, with its encapsulation batched.

use std::io::{self, ErrorKind, Read};
use std::sync::Arc;

use rustls::ServerConfig;
use tensorkem::tls::{Alert, Groups, Hello};
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;

pub async fn accept(
    groups: Groups,
    config: Arc<ServerConfig>,
    mut socket: TcpStream,
) -> io::Result<TlsStream<TcpStream>> {
    let hello = read_hello(groups, &mut socket).await?;
    match hello.answer(|accepted| accepted.into_connection(config.clone())).await {
        // tokio-rustls takes a connection that has already started only in the place of a new one.
        Ok(started) => TlsAcceptor::from(config).accept_with(socket, |connection| *connection = started).await,
        Err((error, alert)) => Err(refuse(&mut socket, error, alert).await),
    }
}

/// Sends the alert, and gives the error to report. That is the same whether or not the client is still there.
async fn refuse(socket: &mut TcpStream, error: rustls::Error, mut alert: Alert) -> io::Error {
    let mut records = Vec::new();
    if alert.write_all(&mut records).is_ok() {
        let _ = socket.write_all(&records).await;
    }
    io::Error::new(ErrorKind::InvalidData, error)
}

async fn read_hello(groups: Groups, socket: &mut TcpStream) -> io::Result<Hello> {
    let mut acceptor = groups.acceptor();
    loop {
        socket.readable().await?;
        match acceptor.read_tls(&mut NonBlocking(socket)) {
            Ok(0) => return Err(ErrorKind::UnexpectedEof.into()),
            Err(error) if error.kind() != ErrorKind::WouldBlock => return Err(error),
            _ => {}
        }
        match acceptor.accept() {
            Ok(None) => {}
            Ok(Some(hello)) => return Ok(hello),
            Err((error, alert)) => return Err(refuse(socket, error, alert.into()).await),
        }
    }
}

struct NonBlocking<'a>(&'a TcpStream);

impl Read for NonBlocking<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.try_read(buffer)
    }
}
