//! A gateway on loopback refreshes the session keys of 10,000 sensors, all of which ask at once.
//!
//!     cargo run --release --features cuda --example gateway
//!
//! Sensors encapsulate to the gateway's one key, and then the gateway encapsulates to each sensor's. They share a few
//! connections, as they would behind concentrators. Their own KEM work is done outside the timing, since real sensors
//! would not do it on this machine. The messages show the batcher at work, and are not an authenticated protocol.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::Parser;
use sha3::{Digest, Sha3_256};
use tensorkem::batcher::{Decapsulation, Encapsulation, Request};
use tensorkem::{AnyScheme, Backend, Batcher, Ciphertexts, Engine, PreparedSecretKey, PublicKeys, Record, kind};

const CONNECTIONS: usize = 8;
const PROOF_BYTES: usize = 32;

/// A message is one of these bytes, the sensor's number and, after the first, a ciphertext.
const TO_GATEWAY: u8 = 0;
const TO_SENSOR: u8 = 1;

#[derive(Parser)]
struct Arguments {
    #[arg(long, default_value = "ml-kem-768")]
    scheme: AnyScheme,
    #[arg(long, default_value_t = 10_000, value_parser = clap::value_parser!(u32).range(1..))]
    sensors: u32,
    #[arg(long, default_value_t = 3)]
    rounds: usize,
}

/// Shows that the sender holds a session key.
fn proof(session_key: Record<'_, AnyScheme, kind::SharedSecret>) -> [u8; PROOF_BYTES] {
    Sha3_256::new_with_prefix("refreshed").chain_update(session_key.as_bytes()).finalize().into()
}

struct Gateway {
    batcher: Batcher<AnyScheme>,
    key: PreparedSecretKey<AnyScheme>,
    sensor_keys: PublicKeys<AnyScheme>,
}

enum Refresh {
    ToGateway(Request<AnyScheme, Decapsulation<AnyScheme>>),
    ToSensor(Request<AnyScheme, Encapsulation<AnyScheme>>),
}

impl Gateway {
    /// One thread submits each message as it comes, and another replies in order, so many requests are outstanding.
    fn serve(&self, socket: &TcpStream) -> Result<()> {
        let (pending, to_answer) = mpsc::channel();
        thread::scope(|scope| {
            scope
                .spawn(|| to_answer.into_iter().try_for_each(|refresh| Self::reply(socket, refresh)).expect("a reply"));
            let (mut messages, pending) = (BufReader::new(socket), pending);
            while !messages.fill_buf()?.is_empty() {
                pending.send(self.submit(&mut messages)?)?;
            }
            Ok(())
        })
    }

    fn submit(&self, messages: &mut impl Read) -> Result<Refresh> {
        let (scheme, mut header) = (self.batcher.scheme(), [0; 5]);
        messages.read_exact(&mut header)?;
        let [direction, sensor @ ..] = header;
        Ok(if direction == TO_SENSOR {
            Refresh::ToSensor(self.batcher.encapsulate(self.sensor_keys.get(u32::from_le_bytes(sensor) as usize)?))
        } else {
            let ciphertext = read_bytes(messages, scheme.sizes().ciphertext)?;
            Refresh::ToGateway(self.batcher.decapsulate_prepared(&self.key, Record::from_slice(scheme, &ciphertext)?))
        })
    }

    fn reply(mut socket: &TcpStream, refresh: Refresh) -> Result<()> {
        Ok(socket.write_all(&match refresh {
            Refresh::ToGateway(request) => proof(request.wait()?.as_record()).to_vec(),
            Refresh::ToSensor(request) => {
                let (ciphertext, session_key) = request.wait()?;
                [&proof(session_key.as_record()), ciphertext.as_bytes()].concat()
            }
        })?)
    }
}

fn read_bytes(stream: &mut impl Read, length: usize) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; length];
    stream.read_exact(&mut bytes).map(|()| bytes)
}

/// Sends one connection's messages while it reads their replies. Returns each reply and how long it took.
fn converse(mut link: &TcpStream, messages: &[Vec<u8>], reply_bytes: usize) -> Result<Vec<(Vec<u8>, Duration)>> {
    let (sent, send_times) = mpsc::channel();
    let mut replies = BufReader::new(link);
    thread::scope(|scope| {
        scope.spawn(move || {
            for message in messages {
                sent.send(Instant::now()).expect("a reader");
                link.write_all(message).expect("an open connection");
            }
        });
        send_times.iter().map(|time| Ok((read_bytes(&mut replies, reply_bytes)?, time.elapsed()))).collect()
    })
}

/// Sends every sensor's message, prints the rate and the latencies, and returns the replies.
fn refresh_all(name: &str, links: &[TcpStream], messages: &[Vec<u8>], reply_bytes: usize) -> Result<Vec<Vec<u8>>> {
    let start = Instant::now();
    let conversations = thread::scope(|scope| {
        let shares = links.iter().zip(messages.chunks(messages.len().div_ceil(links.len())));
        let threads: Vec<_> =
            shares.map(|(link, share)| scope.spawn(move || converse(link, share, reply_bytes))).collect();
        threads.into_iter().map(|thread| thread.join().expect("no panic")).collect::<Result<Vec<_>>>()
    })?;
    let rate = messages.len() as f64 / start.elapsed().as_secs_f64();
    let (replies, mut latencies): (Vec<_>, Vec<_>) = conversations.into_iter().flatten().unzip();
    latencies.sort();
    let [p50, p90, p99] = [50, 90, 99].map(|percent| latencies[latencies.len() * percent / 100]);
    println!("{name}: {rate:>8.0} keys a second; latency p50 {p50:.1?}, p90 {p90:.1?}, p99 {p99:.1?}");
    Ok(replies)
}

fn main() -> Result<()> {
    let Arguments { scheme, sensors, rounds } = Arguments::parse();
    let engine = Engine::new(Backend::Auto)?;
    let (sensor_keys, sensor_secrets) = engine.keygen_for(scheme, sensors as usize)?;
    let key = engine.prepare(engine.keygen_for(scheme, 1)?.1.get(0)?)?;
    let gateway = &Gateway { batcher: Batcher::new(&engine, scheme)?, key, sensor_keys };
    println!("{sensors} sensors, {scheme}, {}", engine.device_name());

    let listener = TcpListener::bind("127.0.0.1:0")?;
    let message = |direction: u8, sensor: u32, body: &[u8]| [&[direction][..], &sensor.to_le_bytes(), body].concat();
    thread::scope(|scope| {
        let mut links = Vec::new();
        for _ in 0..CONNECTIONS {
            let (link, (socket, _)) = (TcpStream::connect(listener.local_addr()?)?, listener.accept()?);
            link.set_nodelay(true).and(socket.set_nodelay(true))?;
            scope.spawn(move || gateway.serve(&socket).expect("the gateway to serve"));
            links.push(link);
        }
        for _ in 0..rounds {
            let (ciphertexts, session_keys) = gateway.key.public().encapsulate(sensors as usize)?.into_parts()?;
            let messages =
                Vec::from_iter((0..).zip(ciphertexts.iter()).map(|(n, sent)| message(TO_GATEWAY, n, sent.as_bytes())));
            let proofs = refresh_all("sensors to gateway", &links, &messages, PROOF_BYTES)?;
            ensure!(session_keys.iter().map(proof).eq(proofs.iter().map(Vec::as_slice)), "a session key differs");

            let messages = Vec::from_iter((0..sensors).map(|sensor| message(TO_SENSOR, sensor, &[])));
            let replies =
                refresh_all("gateway to sensors", &links, &messages, PROOF_BYTES + scheme.sizes().ciphertext)?;
            let (proofs, ciphertexts): (Vec<_>, Vec<_>) =
                replies.iter().map(|reply| reply.split_at(PROOF_BYTES)).unzip();
            let received =
                engine.decapsulate(&sensor_secrets, &Ciphertexts::from_bytes(scheme, ciphertexts.concat())?)?;
            ensure!(received.shared_secrets()?.iter().map(proof).eq(proofs), "a session key differs");
        }
        println!("Every key agrees. {}", gateway.batcher.counters());
        Ok(())
    })
}
