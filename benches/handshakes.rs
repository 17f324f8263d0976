//! Stock rustls clients against our server and a stock one, on loopback, with every handshake of a round outstanding.
//!
//! It needs two file descriptors for each client: see `ulimit -n`.

#[path = "../examples/https_server/accept.rs"]
mod accept;
#[path = "../examples/https_server/certificate.rs"]
mod certificate;

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use rustls::client::Resumption;
use rustls::crypto::aws_lc_rs::default_provider;
use rustls::{ClientConfig, NamedGroup, RootCertStore};
use tensorkem::tls::Groups;
use tensorkem::{Backend, Batcher, Engine, MlKem768};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Runtime;
use tokio::task::JoinSet;
use tokio_rustls::{TlsAcceptor, TlsConnector};

#[derive(Parser)]
struct Arguments {
    #[arg(long, default_value_t = Backend::Auto)]
    backend: Backend,
    #[arg(long, default_value_t = 5000)]
    clients: usize,
    #[arg(long, default_value_t = 4)]
    rounds: usize,
    /// Cargo passes it.
    #[arg(long, hide = true)]
    bench: bool,
}

/// Handshakes a second. Connecting is not timed. A client counts once it has read a byte under the new keys.
async fn rate(groups: Option<Groups>, server: &Runtime, &Arguments { clients, rounds, .. }: &Arguments) -> Result<f64> {
    let provider = groups.map_or_else(default_provider, |groups| groups.install_in(default_provider()));
    let (mut config, certificate) = certificate::self_signed(provider)?;
    config.send_tls13_tickets = 0;
    let mut roots = RootCertStore::empty();
    roots.add(certificate)?;
    let client =
        ClientConfig::builder_with_provider(default_provider().into()).with_safe_default_protocol_versions()?;
    let mut client = client.with_root_certificates(roots).with_no_client_auth();
    client.resumption = Resumption::disabled();
    let (config, connector) = (Arc::new(config), TlsConnector::from(Arc::new(client)));

    let (listener, mut time) = (TcpListener::bind("127.0.0.1:0").await?, Duration::ZERO);
    for _ in 0..rounds {
        let (mut tasks, mut sockets) = (JoinSet::<Result<()>>::new(), Vec::new());
        for _ in 0..clients {
            sockets.push(TcpStream::connect(listener.local_addr()?).await.context("cannot connect; see `ulimit -n`")?);
            let (socket, config) = (listener.accept().await?.0.into_std()?, config.clone());
            let serve = async move {
                let socket = TcpStream::from_std(socket)?;
                socket.set_nodelay(true)?;
                let mut stream = match groups {
                    Some(groups) => accept::accept(groups, config, socket).await?,
                    None => TlsAcceptor::from(config).accept(socket).await?,
                };
                stream.write_u8(1).await?;
                Ok(stream.flush().await?)
            };
            tasks.spawn_on(serve, server.handle());
        }
        let start = Instant::now();
        for socket in sockets {
            let connector = connector.clone();
            tasks.spawn(async move {
                socket.set_nodelay(true)?;
                let mut stream = connector.connect("localhost".try_into()?, socket).await?;
                let group = stream.get_ref().1.negotiated_key_exchange_group().map(|group| group.name());
                ensure!(stream.read_u8().await? == 1 && group == Some(NamedGroup::X25519MLKEM768), "a wrong handshake");
                Ok(())
            });
        }
        tasks.join_all().await.into_iter().collect::<Result<()>>()?;
        time += start.elapsed();
    }
    Ok((clients * rounds) as f64 / time.as_secs_f64())
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let engine = Engine::new(arguments.backend)?;
    let batcher = Batcher::new(&engine, MlKem768)?;
    let groups = Groups::new(batcher.clone(), &default_provider())?;
    let (clients, server) = (Runtime::new()?, Runtime::new()?);
    println!("X25519MLKEM768 handshakes a second, {} outstanding, {}", arguments.clients, engine.device_name());
    for (name, groups) in [("stock rustls", None), ("tensorkem", Some(groups))].repeat(2) {
        println!("{name:<14} {:>8.0}", clients.block_on(rate(groups, &server, &arguments))?);
    }
    println!("All succeeded. {}", batcher.counters());
    Ok(())
}
