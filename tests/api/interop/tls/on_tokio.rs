//! tokio's acceptor against stock clients. Each test has one thread, so a call that blocked it would never return.

use std::io::{self, ErrorKind};
use std::time::Duration;

use futures::future::{join, join_all};
use rustls::crypto::aws_lc_rs::{default_provider, kx_group};
use rustls::{AlertDescription, HandshakeKind, NamedGroup};
use tensorkem::tls::{Groups, TlsAcceptor};
use tensorkem::{Backend, Batcher, X25519MlKem768};
use tokio::io::{AsyncReadExt, AsyncWriteExt, duplex};
use tokio_rustls::TlsConnector;

use super::{Fixture, Group, output, provider, stock_groups};
use crate::open;

/// A client sends a share only for its first group with ML-KEM, so a server of the hybrid alone must ask this one again.
static NEEDS_A_RETRY: [Group; 2] = [kx_group::MLKEM768, kx_group::X25519MLKEM768];

impl Fixture {
    fn acceptor(&self, groups: &[Group]) -> TlsAcceptor {
        self.server_config(provider(groups)).into()
    }

    /// A handshake and one byte, through a pipe that holds so many bytes. Returns the outcome on each side.
    async fn connect(
        &self,
        acceptor: &TlsAcceptor,
        groups: &[Group],
        pipe_bytes: usize,
    ) -> (io::Result<(NamedGroup, HandshakeKind)>, io::Result<()>) {
        let (near, far) = duplex(pipe_bytes);
        let client = async {
            let connector = TlsConnector::from(self.client_config(groups, Some(500)));
            let mut stream = connector.connect("localhost".try_into().unwrap(), near).await?;
            assert_eq!(stream.read_u8().await?, 7);
            let connection = stream.get_ref().1;
            Ok((connection.negotiated_key_exchange_group().unwrap().name(), connection.handshake_kind().unwrap()))
        };
        let server = async {
            let mut stream = acceptor.accept(far).await?;
            stream.write_u8(7).await?;
            stream.flush().await
        };
        join(client, server).await
    }
}

#[tokio::main(flavor = "current_thread")]
async fn shake_hands_in_pairs(backend: Backend) {
    // A batch leaves only with two requests, and both come from this one thread.
    let builder = Batcher::builder(&open(backend), X25519MlKem768).trickle(0).max_batch(2).max_wait(Duration::MAX);
    let fixture = Fixture::new(Backend::Cpu);
    let batcher = builder.build().unwrap();
    let fixture = Fixture { groups: Groups::new(batcher.clone(), &default_provider()).unwrap(), ..fixture };
    for (ours, theirs) in fixture.ours().into_iter().zip(stock_groups()) {
        let acceptor = fixture.acceptor(&[ours, kx_group::X25519]);
        let unwanted = NEEDS_A_RETRY.into_iter().find(|group| group.name() != ours.name()).unwrap();
        // The server passes over the client's X25519 share for a later group with ML-KEM.
        for groups in [&[theirs][..], &[kx_group::X25519, theirs], &[kx_group::X25519, unwanted, theirs]] {
            let pair = [64, 1 << 16].map(|pipe_bytes| fixture.connect(&acceptor, groups, pipe_bytes));
            for (client, server) in join_all(pair).await {
                let ((group, kind), ()) = (client.unwrap(), server.unwrap());
                assert_eq!(group, ours.name());
                assert!(groups.len() < 3 || kind == HandshakeKind::FullWithHelloRetryRequest);
            }
        }
    }
    assert_eq!(batcher.counters().batch_sizes.sum(), 5 * 3 * 2);
}

on_backends! {
    [cpu, cuda]

    fn no_share_blocks_the_executor_even_after_a_retry(backend) {
        shake_hands_in_pairs(backend);
    }
}

#[tokio::test]
async fn only_the_share_that_rustls_chooses_is_encapsulated_to() {
    let fixture = Fixture::new(Backend::Cpu);
    let acceptor = fixture.acceptor(&[kx_group::X25519, kx_group::MLKEM768, fixture.groups.mlkem1024().unwrap()]);
    fixture.ours();
    for (groups, chosen, served) in [
        ([kx_group::X25519MLKEM768, kx_group::X25519], NamedGroup::X25519, 0),
        ([kx_group::MLKEM768, kx_group::MLKEM1024], NamedGroup::MLKEM768, 0),
        ([kx_group::X25519MLKEM768, kx_group::MLKEM1024], NamedGroup::MLKEM1024, 1),
    ] {
        let (client, _) = fixture.connect(&acceptor, &groups, 1 << 16).await;
        assert_eq!((client.unwrap().0, fixture.served()), (chosen, served));
    }
}

#[tokio::test]
async fn a_stopped_batcher_is_an_internal_error_even_after_a_retry() {
    let fixture = Fixture::new(Backend::Cpu);
    let acceptor = fixture.acceptor(&[fixture.groups.x25519_mlkem768()]);
    fixture.batcher.shutdown();
    for groups in [&[kx_group::X25519MLKEM768][..], &NEEDS_A_RETRY] {
        let (client, server) = fixture.connect(&acceptor, groups, 1 << 16).await;
        let received = client.unwrap_err().downcast::<rustls::Error>().unwrap();
        assert_eq!(received, rustls::Error::AlertReceived(AlertDescription::InternalError));
        assert!(server.unwrap_err().to_string().contains("shut down"));
    }
}

/// The clock is simulated, and jumps whenever every task waits.
#[tokio::test(start_paused = true)]
async fn a_client_that_stalls_leaves_or_sends_garbage_is_an_error() {
    let fixture = Fixture::new(Backend::Cpu);
    let acceptor = fixture.acceptor(&[fixture.groups.x25519_mlkem768()]);
    let needs_retry = output(&mut fixture.client(&NEEDS_A_RETRY, None));
    let hurried = acceptor.clone().with_hello_timeout(Duration::from_secs(2));
    for sent in [&[][..], &needs_retry[..100], &needs_retry] {
        for (acceptor, seconds) in [(&acceptor, 10), (&hurried, 2)] {
            let ((mut near, far), start) = (duplex(1 << 16), tokio::time::Instant::now());
            near.write_all(sent).await.unwrap();
            assert_eq!(acceptor.accept(far).await.unwrap_err().kind(), ErrorKind::TimedOut);
            assert_eq!(start.elapsed().as_secs(), seconds);
        }
        let (mut near, far) = duplex(1 << 16);
        near.write_all(sent).await.unwrap();
        near.shutdown().await.unwrap();
        assert_eq!(acceptor.accept(far).await.unwrap_err().kind(), ErrorKind::UnexpectedEof);
    }
    // A second hello like the first still lacks the share that the server asked for.
    for sent in [&b"GET / HTTP/1.1\r\n\r\n"[..], &needs_retry.repeat(2)] {
        let ((mut near, far), mut reply) = (duplex(1 << 16), Vec::new());
        near.write_all(sent).await.unwrap();
        assert_eq!(acceptor.accept(far).await.unwrap_err().kind(), ErrorKind::InvalidData);
        near.read_to_end(&mut reply).await.unwrap();
        assert_eq!(reply[reply.len() - 7..][..6], [21, 3, 3, 0, 2, 2], "it ends with a fatal alert");
    }
}
