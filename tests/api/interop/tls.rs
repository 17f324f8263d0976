//! Handshakes in memory between our groups and those of rustls.

use std::sync::Arc;

use futures::executor::block_on;
use rustls::crypto::aws_lc_rs::{default_provider, kx_group};
use rustls::crypto::{CryptoProvider, SupportedKxGroup};
use rustls::{
    AlertDescription, ClientConfig, ClientConnection, Connection, HandshakeKind, NamedGroup, RootCertStore,
    ServerConfig,
};
use tensorkem::tls::{Groups, Hello};
use tensorkem::{Backend, Batcher, MlKem768};

use crate::open;

type Group = &'static dyn SupportedKxGroup;

struct Fixture {
    batcher: Batcher<MlKem768>,
    groups: Groups,
    identity: rcgen::CertifiedKey<rcgen::KeyPair>,
}

impl Fixture {
    fn new(backend: Backend) -> Self {
        let batcher = Batcher::builder(&open(backend), MlKem768).trickle(0).build().unwrap();
        let groups = Groups::new(batcher.clone(), &default_provider()).unwrap();
        Self { batcher, groups, identity: rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap() }
    }

    fn served(&self) -> u64 {
        self.batcher.counters().batch_sizes.sum()
    }

    fn client(&self, groups: &[Group], max_fragment_size: Option<usize>) -> Connection {
        let mut roots = RootCertStore::empty();
        roots.add(self.identity.cert.der().clone()).unwrap();
        let builder = ClientConfig::builder_with_provider(provider(groups)).with_safe_default_protocol_versions();
        let mut config = builder.unwrap().with_root_certificates(roots).with_no_client_auth();
        config.max_fragment_size = max_fragment_size;
        ClientConnection::new(Arc::new(config), "localhost".try_into().unwrap()).unwrap().into()
    }

    fn server_config(&self, provider: Arc<CryptoProvider>) -> Arc<ServerConfig> {
        let builder = ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions().unwrap();
        let key = self.identity.signing_key.serialize_der().try_into().unwrap();
        Arc::new(builder.with_no_client_auth().with_single_cert(vec![self.identity.cert.der().clone()], key).unwrap())
    }

    /// Gives the acceptor one byte at a time.
    fn hello(&self, records: &[u8]) -> Hello {
        let mut acceptor = self.groups.acceptor();
        let mut outcomes = records.chunks(1).map(|mut byte| {
            acceptor.read_tls(&mut byte).unwrap();
            acceptor.accept().unwrap()
        });
        outcomes.find_map(|hello| hello).unwrap()
    }

    /// The server's side, and the encapsulations made before rustls started it.
    fn answer(&self, records: &[u8]) -> (Result<Connection, rustls::Error>, u64) {
        let (outcome, early) = self.answer_or_alert(records);
        (outcome.map_err(|(error, _)| error), early)
    }

    /// The same, with the bytes of any alert. The server offers both of our groups.
    fn answer_or_alert(&self, records: &[u8]) -> (Result<Connection, (rustls::Error, Vec<u8>)>, u64) {
        let mut provider = self.groups.install_in(default_provider());
        provider.kx_groups.push(self.groups.mlkem768());
        let (config, before, mut early) = (self.server_config(provider.into()), self.served(), 0);
        let outcome = block_on(self.hello(records).answer(|accepted| {
            early = self.served() - before;
            accepted.into_connection(config)
        }));
        let outcome = outcome.map(Connection::from).map_err(|(error, mut alert)| {
            let mut records = Vec::new();
            alert.write_all(&mut records).unwrap();
            (error, records)
        });
        (outcome, early)
    }
}

fn provider(groups: &[Group]) -> Arc<CryptoProvider> {
    Arc::new(CryptoProvider { kx_groups: groups.to_vec(), ..default_provider() })
}

fn output(connection: &mut Connection) -> Vec<u8> {
    let mut records = Vec::new();
    while connection.wants_write() {
        connection.write_tls(&mut records).unwrap();
    }
    records
}

/// Finishes the handshake, and checks that both sides have the same keys.
fn finish(mut sides: [Connection; 2]) -> (NamedGroup, HandshakeKind) {
    for turn in 0..6 {
        let records = &mut &output(&mut sides[turn % 2])[..];
        while !records.is_empty() {
            sides[1 - turn % 2].read_tls(records).unwrap();
            sides[1 - turn % 2].process_new_packets().unwrap();
        }
    }
    let [ours, theirs] = sides.each_ref().map(|side| side.export_keying_material([0; 32], b"test", None).unwrap());
    assert_eq!(ours, theirs);
    (sides[0].negotiated_key_exchange_group().unwrap().name(), sides[0].handshake_kind().unwrap())
}

on_backends! {
    [cpu, emulator, cuda]

    fn the_answer_is_ready_before_rustls_asks(backend) {
        let fixture = Fixture::new(backend);
        for (group, fragments) in [(kx_group::X25519MLKEM768, None), (kx_group::X25519MLKEM768, Some(100)), (kx_group::MLKEM768, None)] {
            let (mut client, before) = (fixture.client(&[group, kx_group::X25519], fragments), fixture.served());
            let (server, early) = fixture.answer(&output(&mut client));
            assert_eq!(finish([client, server.unwrap()]), (group.name(), HandshakeKind::Full));
            assert_eq!((early, fixture.served() - before), (1, 1));
        }
    }

    fn a_client_with_our_groups_meets_a_stock_server(backend) {
        let fixture = Fixture::new(backend);
        let (hybrid, pure) = (fixture.groups.x25519_mlkem768(), fixture.groups.mlkem768());
        for (ours, theirs) in [(hybrid, kx_group::X25519MLKEM768), (pure, kx_group::MLKEM768), (hybrid, kx_group::X25519)] {
            let server = rustls::ServerConnection::new(fixture.server_config(provider(&[theirs]))).unwrap();
            let client = fixture.client(&[ours, kx_group::X25519], None);
            assert_eq!(finish([client, server.into()]), (theirs.name(), HandshakeKind::Full));
        }
    }
}

#[test]
fn a_classical_client_costs_no_encapsulation() {
    let fixture = Fixture::new(Backend::Cpu);
    let mut client = fixture.client(&[kx_group::X25519], None);
    let (server, _) = fixture.answer(&output(&mut client));
    assert_eq!((finish([client, server.unwrap()]).0, fixture.served()), (NamedGroup::X25519, 0));
}

#[test]
fn a_share_that_comes_after_a_retry_is_served_by_the_blocking_call() {
    let fixture = Fixture::new(Backend::Cpu);
    let mut client = fixture.client(&[kx_group::X25519MLKEM768, kx_group::MLKEM768], None);
    let config = fixture.server_config(provider(&[fixture.groups.mlkem768()]));
    let server = block_on(fixture.hello(&output(&mut client)).answer(|accepted| accepted.into_connection(config)));
    let expected = (NamedGroup::MLKEM768, HandshakeKind::FullWithHelloRetryRequest);
    assert_eq!((finish([client, server.unwrap().into()]), fixture.served()), (expected, 2));
}

#[test]
fn an_answer_serves_only_its_own_key_and_only_once() {
    let fixture = Fixture::new(Backend::Cpu);
    let mut clients = [(); 2].map(|()| fixture.client(&[kx_group::MLKEM768], None));
    let [first, second] = clients.each_mut().map(output);
    let start = |mut records: &[u8]| {
        let config = fixture.server_config(provider(&[fixture.groups.mlkem768()]));
        let mut server = rustls::ServerConnection::new(config).unwrap();
        server.read_tls(&mut records).unwrap();
        server.process_new_packets().unwrap();
        server
    };
    let other = block_on(fixture.hello(&first).answer(|_| Ok(start(&second)))).unwrap();
    assert_eq!(fixture.served(), 2);
    let [first_client, second_client] = clients;
    finish([second_client, other.into()]);
    finish([first_client, start(&first).into()]);
    assert_eq!(fixture.served(), 3, "an answer that was not taken is gone");
    block_on(fixture.hello(&first).answer(|_| Ok([start(&first), start(&first)].into_iter().next().unwrap()))).unwrap();
    assert_eq!(fixture.served(), 5);
}

#[test]
fn a_bad_share_blames_the_peer_and_a_stopped_batcher_does_not() {
    let fixture = Fixture::new(Backend::Cpu);
    let invalid = Some(rustls::Error::from(rustls::PeerMisbehaved::InvalidKeyShare));
    for (group, length) in [(fixture.groups.x25519_mlkem768(), 1216), (fixture.groups.mlkem768(), 1184)] {
        for share in [vec![], vec![1; length - 1], vec![1; length + 1], vec![0xff; length], vec![0; length]] {
            assert_eq!(group.start_and_complete(&share).err(), invalid);
        }
        assert_eq!(group.start().unwrap().complete(&[1; 1000]).err(), invalid);
    }
    fixture.batcher.shutdown();
    let (server, _) = fixture.answer(&output(&mut fixture.client(&[kx_group::MLKEM768], None)));
    assert!(server.unwrap_err().to_string().contains("shut down"));
    assert!(Groups::new(fixture.batcher, &provider(&[kx_group::SECP256R1])).is_err());
}

/// What the client makes of the server's refusal of its ClientHello, once `change` has had its way with that.
fn alert_for(fixture: &Fixture, groups: &[Group], change: impl FnOnce(&mut [u8])) -> rustls::Error {
    let mut client = fixture.client(groups, None);
    let mut hello = output(&mut client);
    change(&mut hello);
    let (_, alert) = fixture.answer_or_alert(&hello).0.unwrap_err();
    client.read_tls(&mut &alert[..]).unwrap();
    client.process_new_packets().unwrap_err()
}

#[test]
fn the_alert_says_whose_fault_it_is() {
    let fixture = Fixture::new(Backend::Cpu);
    let spoil_the_key = |hello: &mut [u8]| {
        let share = hello.windows(4).position(|header| header == [0x11, 0xec, 0x04, 0xc0]).unwrap();
        hello[share + 4..][..3].fill(0xff);
    };
    let alert = alert_for(&fixture, &[kx_group::X25519MLKEM768], spoil_the_key);
    assert_eq!(alert, rustls::Error::AlertReceived(AlertDescription::IllegalParameter));

    fixture.batcher.shutdown();
    for group in [kx_group::X25519MLKEM768, kx_group::MLKEM768] {
        let alert = alert_for(&fixture, &[group, kx_group::X25519], |_| {});
        assert_eq!(alert, rustls::Error::AlertReceived(AlertDescription::InternalError));
    }
}

/// The client's first share is for MLKEM768, which the server does not offer.
#[test]
fn a_stopped_batcher_fails_only_the_handshakes_that_need_it() {
    let fixture = Fixture::new(Backend::Cpu);
    fixture.batcher.shutdown();
    let mut client = fixture.client(&[kx_group::MLKEM768, kx_group::X25519], None);
    let config = fixture.server_config(fixture.groups.install_in(default_provider()).into());
    let server = block_on(fixture.hello(&output(&mut client)).answer(|accepted| accepted.into_connection(config)));
    assert_eq!(finish([client, server.unwrap().into()]).0, NamedGroup::X25519);
}

#[test]
fn mlkem768_alone_is_offered_only_if_the_provider_offered_it() {
    let fixture = Fixture::new(Backend::Cpu);
    let installed = |theirs: &[Group]| fixture.groups.install_in((*provider(theirs)).clone()).kx_groups;
    let names = |groups: &[Group]| Vec::from_iter(groups.iter().map(|group| group.name()));
    assert!(!names(&installed(&default_provider().kx_groups)).contains(&NamedGroup::MLKEM768));

    let groups = installed(&[kx_group::X25519, kx_group::MLKEM768, kx_group::X25519MLKEM768]);
    assert_eq!(names(&groups), [NamedGroup::X25519MLKEM768, NamedGroup::X25519, NamedGroup::MLKEM768]);
    groups.iter().for_each(|group| drop(group.start().unwrap()));
    assert_eq!(fixture.served(), 2, "both are ours");
}
