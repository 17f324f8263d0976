//! An HTTPS server whose key exchanges are batched. Every page shows the key exchange and the batcher's counters.
//!
//!     cargo run --release --features cuda,tokio --example https_server
//!     curl --insecure https://127.0.0.1:8443

mod certificate;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::Parser;
use rustls::crypto::aws_lc_rs::default_provider;
use tensorkem::batcher::Routing;
use tensorkem::tls::{Groups, TlsAcceptor};
use tensorkem::{Backend, Batcher, Engine, X25519MlKem768};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::server::TlsStream;

const PATIENCE: Duration = Duration::from_secs(10);
const LONGEST_REQUEST: u64 = 1 << 14;

#[derive(Parser)]
struct Arguments {
    /// The address to listen on; port 0 takes any free one
    #[arg(default_value = "127.0.0.1:8443")]
    address: SocketAddr,
}

#[tokio::main]
async fn main() -> Result<()> {
    let Arguments { address } = Arguments::parse();
    let batcher = Batcher::builder(&Engine::new(Backend::Auto)?, X25519MlKem768).routing(Routing::Failover).build()?;
    let groups = Groups::new(batcher.clone(), &default_provider())?;
    let mut provider = groups.install_in(default_provider());
    // The default provider leaves these off. This server is for trying clients against, so it asks for them.
    provider.kx_groups.extend([groups.secp256r1_mlkem768()?, groups.secp384r1_mlkem1024()?]);
    provider.kx_groups.extend([groups.mlkem768(), groups.mlkem1024()?]);
    let acceptor = TlsAcceptor::from(Arc::new(certificate::self_signed(provider)?.0));

    let listener = TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"))?;
    println!("https://{} with {batcher:?}", listener.local_addr()?);
    loop {
        let Ok((socket, peer)) = listener.accept().await.inspect_err(|error| eprintln!("cannot accept: {error}"))
        else {
            // Out of file descriptors, most likely, which the open connections will give back.
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        let (handshake, batcher) = (acceptor.accept(socket), batcher.clone());
        let serve = async move { respond(handshake.await?, &batcher).await };
        tokio::spawn(async move {
            if let Err(error) = tokio::time::timeout(PATIENCE, serve).await.unwrap_or_else(|late| Err(late.into())) {
                eprintln!("{peer}: {error}");
            }
        });
    }
}

async fn respond(mut stream: TlsStream<TcpStream>, batcher: &Batcher<X25519MlKem768>) -> Result<()> {
    let mut request = BufReader::new((&mut stream).take(LONGEST_REQUEST)).lines();
    while request.next_line().await?.is_some_and(|header| !header.is_empty()) {}

    let group = stream.get_ref().1.negotiated_key_exchange_group().map(|group| group.name());
    let group = group.and_then(|name| name.as_str()).unwrap_or("none");
    let page = format!("Key exchange: {group}\nBatcher: {}\n", batcher.counters());
    let headers =
        format!("Content-Type: text/plain; charset=utf-8\r\nContent-Length: {}\r\nConnection: close", page.len());
    stream.write_all(format!("HTTP/1.1 200 OK\r\n{headers}\r\n\r\n{page}").as_bytes()).await?;
    Ok(stream.shutdown().await?)
}
