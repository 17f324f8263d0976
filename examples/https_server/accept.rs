//! Accepting a TLS connection on tokio, with its encapsulation batched.

use std::io::{self, ErrorKind, Read};
use std::sync::Arc;

use rustls::ServerConfig;
use tensorkem::tls::{Groups, Hello};
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio_rustls::server::{StartHandshake, TlsStream};

pub async fn accept(
    groups: Groups,
    config: Arc<ServerConfig>,
    mut socket: TcpStream,
) -> io::Result<TlsStream<TcpStream>> {
    let hello = read_hello(groups, &mut socket).await?;
    let handshake = hello.answer(|accepted| StartHandshake::from_parts(accepted, socket).into_stream(config)).await;
    handshake.await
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
            Err((error, mut alert)) => {
                let mut records = Vec::new();
                alert.write_all(&mut records)?;
                socket.write_all(&records).await?;
                return Err(io::Error::new(ErrorKind::InvalidData, error));
            }
        }
    }
}

struct NonBlocking<'a>(&'a TcpStream);

impl Read for NonBlocking<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.try_read(buffer)
    }
}
