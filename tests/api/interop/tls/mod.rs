//! Handshakes in memory between our groups and those of rustls.

mod on_tokio;

use std::sync::Arc;

use futures::executor::block_on;
use rustls::crypto::aws_lc_rs::{default_provider, kx_group};
use rustls::crypto::{CryptoProvider, SupportedKxGroup};
use rustls::{
    AlertDescription, ClientConfig, ClientConnection, Connection, HandshakeKind, NamedGroup, RootCertStore,
    ServerConfig,
};
use tensorkem::tls::{Groups, Hello};
use tensorkem::{Backend, Batcher, Method, MlKem768, X25519MlKem768};

use crate::open;

type Group = &'static dyn SupportedKxGroup;

/// rustls's own, which are the other side of every handshake.
fn stock_groups() -> [Group; 5] {
    use kx_group::*;
    [X25519MLKEM768, SECP256R1MLKEM768, SECP384R1MLKEM1024, MLKEM768, MLKEM1024]
}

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

    /// In the order of [`stock_groups`].
    fn ours(&self) -> [Group; 5] {
        let groups = self.groups;
        let [p256, p384] = [groups.secp256r1_mlkem768(), groups.secp384r1_mlkem1024()].map(Result::unwrap);
        [groups.x25519_mlkem768(), p256, p384, groups.mlkem768(), groups.mlkem1024().unwrap()]
    }

    fn client(&self, groups: &[Group], max_fragment_size: Option<usize>) -> Connection {
        let config = self.client_config(groups, max_fragment_size);
        ClientConnection::new(config, "localhost".try_into().unwrap()).unwrap().into()
    }

    fn client_config(&self, groups: &[Group], max_fragment_size: Option<usize>) -> Arc<ClientConfig> {
        let mut roots = RootCertStore::empty();
        roots.add(self.identity.cert.der().clone()).unwrap();
        let builder = ClientConfig::builder_with_provider(provider(groups)).with_safe_default_protocol_versions();
        let mut config = builder.unwrap().with_root_certificates(roots).with_no_client_auth();
        config.max_fragment_size = max_fragment_size;
        config.into()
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

    /// The same, with the bytes of any alert. The server offers all of our groups.
    fn answer_or_alert(&self, records: &[u8]) -> (Result<Connection, (rustls::Error, Vec<u8>)>, u64) {
        let mut provider = self.groups.install_in(default_provider());
        provider.kx_groups.extend(&self.ours()[1..]);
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
        for (group, fragments) in stock_groups().map(|group| (group, None)).into_iter().chain([(kx_group::X25519MLKEM768, Some(100))]) {
            let (mut client, before) = (fixture.client(&[group, kx_group::X25519], fragments), fixture.served());
            let (server, early) = fixture.answer(&output(&mut client));
            assert_eq!(finish([client, server.unwrap()]), (group.name(), HandshakeKind::Full));
            assert_eq!((early, fixture.served() - before), (1, 1));
        }
    }

    fn a_client_with_our_groups_meets_a_stock_server(backend) {
        let fixture = Fixture::new(backend);
        let (ours, classical) = (fixture.ours(), [kx_group::X25519, kx_group::SECP256R1]);
        for (ours, theirs) in ours.into_iter().zip(stock_groups()).chain(ours.into_iter().zip(classical)) {
            let server = rustls::ServerConnection::new(fixture.server_config(provider(&[theirs]))).unwrap();
            let offered = if theirs.name() == ours.name() { &[ours][..] } else { &[ours, theirs] };
            let client = fixture.client(offered, None);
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
fn without_tokio_a_share_that_comes_after_a_retry_is_served_by_the_blocking_call() {
    let fixture = Fixture::new(Backend::Cpu);
    let mut client = fixture.client(&[kx_group::X25519MLKEM768, kx_group::MLKEM768], None);
    let config = fixture.server_config(provider(&[fixture.groups.mlkem768()]));
    let server = block_on(fixture.hello(&output(&mut client)).answer(|accepted| accepted.into_connection(config)));
    let expected = (NamedGroup::MLKEM768, HandshakeKind::FullWithHelloRetryRequest);
    assert_eq!((finish([client, server.unwrap().into()]), fixture.served()), (expected, 1));
}

#[test]
fn an_answer_serves_only_its_own_key_and_only_once() {
    let fixture = Fixture::new(Backend::Cpu);
    let config = fixture.server_config(provider(&[fixture.groups.mlkem768()]));
    let mut clients = [(); 2].map(|()| fixture.client(&[kx_group::MLKEM768], None));
    let [first, second] = clients.each_mut().map(output);
    let start = |mut records: &[u8]| {
        let mut server = rustls::ServerConnection::new(config.clone()).unwrap();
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
    for (group, length) in fixture.ours().into_iter().zip([1216, 1249, 1665, 1184, 1568]) {
        for share in [vec![], vec![1; length - 1], vec![1; length + 1], vec![0xff; length], vec![0; length]] {
            assert_eq!(group.start_and_complete(&share).err(), invalid);
        }
        assert_eq!(group.start().unwrap().complete(&[1; 1000]).err(), invalid);
    }
    fixture.batcher.shutdown();
    for group in stock_groups() {
        let (server, _) = fixture.answer(&output(&mut fixture.client(&[group], None)));
        assert!(server.unwrap_err().to_string().contains("shut down"));
    }
}

#[test]
fn a_bad_point_is_refused_on_both_sides() {
    let (fixture, invalid) = (Fixture::new(Backend::Cpu), Some(rustls::PeerMisbehaved::InvalidKeyShare.into()));
    for (group, point) in fixture.ours().into_iter().zip([1184..1216, 1..65, 1..97]) {
        let client = group.start().unwrap();
        let mut shares = [client.pub_key().to_vec(), group.start_and_complete(client.pub_key()).unwrap().pub_key];
        shares[0][point.clone()].fill(0);
        shares[1][if point.start == 1 { point } else { 1088..1120 }].fill(0);
        assert_eq!(group.start_and_complete(&shares[0]).err(), invalid);
        assert_eq!(client.complete(&shares[1]).err(), invalid);
        for share in [&[0; 32][..], &[9; 31]] {
            assert_eq!(group.start().unwrap().complete_hybrid_component(share).err(), invalid);
        }
    }
}

#[test]
fn a_group_needs_its_curve_and_a_batcher_that_is_running() {
    let batcher = Batcher::new(&open(Backend::Cpu), X25519MlKem768).unwrap();
    let groups = Groups::new(batcher.clone(), &provider(&[kx_group::SECP256R1])).unwrap();
    assert!(groups.secp256r1_mlkem768().is_ok());
    assert!(groups.secp384r1_mlkem1024().unwrap_err().to_string().contains("no P-384"));
    batcher.shutdown();
    assert!(groups.mlkem1024().unwrap_err().to_string().contains("shut down"));
    let kept = groups.install_in((*provider(&[kx_group::MLKEM1024])).clone()).kx_groups[1];
    assert!(kept.start().is_ok(), "the provider's own group stays");
}

#[test]
fn a_batcher_of_ml_kem_serves_the_hybrid_though_that_lacks_its_method() {
    let batcher = Batcher::new(&open(Backend::Cpu).with_method(Method::Fused), MlKem768).unwrap();
    Groups::new(batcher.clone(), &default_provider()).unwrap().x25519_mlkem768().start().unwrap();
    assert_eq!(batcher.counters().on_cpu, 1);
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
fn another_group_is_offered_only_if_the_provider_offered_it() {
    let fixture = Fixture::new(Backend::Cpu);
    let installed = |theirs: &[Group]| fixture.groups.install_in((*provider(theirs)).clone()).kx_groups;
    let names = |groups: &[Group]| Vec::from_iter(groups.iter().map(|group| group.name()));
    assert_eq!(names(&installed(&[kx_group::X25519])), [NamedGroup::X25519MLKEM768, NamedGroup::X25519]);

    let groups = installed(&[kx_group::X25519, kx_group::MLKEM768, kx_group::X25519MLKEM768]);
    assert_eq!(names(&groups), [NamedGroup::X25519MLKEM768, NamedGroup::X25519, NamedGroup::MLKEM768]);
    groups.iter().for_each(|group| drop(group.start().unwrap()));
    assert_eq!(fixture.served(), 2, "both are ours");

    let groups = installed(&stock_groups());
    assert_eq!(names(&groups), names(&stock_groups()));
    groups.iter().for_each(|group| drop(group.start().unwrap()));
    assert_eq!(fixture.served(), 2 + 5);
}
