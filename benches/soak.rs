//! Many threads on one engine, with mixed schemes, batch sizes and memories. Every round trip is checked, and a sample
//! against the CPU back end. It fails unless all are right, no sampled secret repeats, and no memory leaks.
//!
//! An engine's pools grow whenever a call needs more than any before it, which can happen at any time. So memory is
//! compared with the pools emptied, at half time and at the end, and must otherwise stay within their limits.

use std::collections::HashSet;
use std::process::Command;
use std::sync::Mutex;
use std::thread;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use tensorkem::kind::Kind;
use tensorkem::memory::{Device, Host, Memory, OwnedMemory, Pinned};
use tensorkem::sign::{Options, Signed};
use tensorkem::{
    AnyScheme, Backend, Batch, Decapsulated, Encapsulated, Engine, Keys, PublicKeys, SecretKeys, SharedSecrets,
};

/// The threads stop after each, and memory is measured with every batch freed.
const PHASES: usize = 10;

/// What the host's allocator may keep or give back between phases.
const SLACK_MIB: usize = 64;

/// The default limits of the GPU engine's pools, on the host and on the GPU.
const POOLS_MIB: [usize; 2] = [(2 + 4) << 10, 2 << 10];

/// One shared secret in this many joins the search for repeats. The CPU checks one record of every batch.
const SAMPLING: usize = 1024;

#[derive(Parser)]
struct Arguments {
    #[arg(long, default_value_t = Backend::Auto)]
    backend: Backend,
    #[arg(long, default_value_t = 16)]
    threads: usize,
    #[arg(long, default_value_t = 300.0)]
    seconds: f64,
    /// Cargo passes it.
    #[arg(long, hide = true)]
    bench: bool,
}

struct Soak {
    engine: Engine,
    cpu: Engine,
    tally: Mutex<Tally>,
}

#[derive(Default)]
struct Tally {
    operations: usize,
    batches: usize,
    schemes: HashSet<AnyScheme>,
    /// The first 16 bytes of each sampled secret.
    secrets: Vec<u128>,
}

impl Soak {
    fn work(&self, mut rng: StdRng, keeps_going: impl Fn() -> bool) -> Result<()> {
        let schemes: Vec<AnyScheme> = AnyScheme::all().chain(AnyScheme::signature_schemes()).collect();
        while keeps_going() {
            let scheme = *schemes.choose(&mut rng).expect("there are schemes");
            // FrodoKEM's records are tens of times as large as the others', and take hundreds of times as long.
            let most_bits = match scheme.sizes() {
                sizes if sizes.ciphertext > 4096 => 9,
                sizes if sizes.signature > 0 => 15,
                _ => 18,
            };
            let mut count = |bits: u32| {
                let scale = rng.random_range(0..=bits).max(rng.random_range(0..=bits));
                rng.random_range(1..=1 << if self.engine.backend() == Backend::Cuda { scale } else { scale / 4 })
            };
            let counts = [count(most_bits), count(most_bits.min(15))];
            match rng.random_range(0..4) {
                0 => self.round_trips::<Host>(scheme, counts[1], &mut rng),
                1 => self.round_trips::<Pinned>(scheme, counts[1], &mut rng),
                _ => self.round_trips::<Device>(scheme, counts[0], &mut rng),
            }
            .with_context(|| format!("in {scheme}"))?;
        }
        Ok(())
    }

    /// A few rounds in the same memory, by turns with a key each and under one key.
    fn round_trips<M: OwnedMemory>(&self, scheme: AnyScheme, count: usize, rng: &mut StdRng) -> Result<()> {
        if scheme.is_signature_scheme() {
            return self.signatures::<M>(scheme, count, rng);
        }
        let (mut public, mut secret) = (PublicKeys::<_, M>::empty(scheme), SecretKeys::<_, M>::empty(scheme));
        let (mut sent, mut received) = (Encapsulated::<_, M>::empty(scheme), Decapsulated::<_, M>::empty(scheme));
        let is_too_many_for_one_key = scheme.most_ciphertexts().is_some_and(|most| count > most);
        for has_own_keys in [true, is_too_many_for_one_key].repeat(2) {
            if has_own_keys {
                self.engine.keygen_into(count, &mut public, &mut secret)?;
            }
            let index = rng.random_range(0..count);
            let key = self.record(&secret, index)?;
            if has_own_keys {
                self.engine.encapsulate_into(&public, &mut sent)?;
                self.engine.decapsulate_into(&secret, sent.ciphertexts()?, &mut received)?;
            } else {
                let prepared = self.engine.prepare(key.get(0)?)?;
                prepared.public().encapsulate_into(count, &mut sent)?;
                prepared.decapsulate_into(sent.ciphertexts()?, &mut received)?;
            }
            let [ours, theirs]: [SharedSecrets<_>; 2] =
                [self.engine.copy(sent.shared_secrets()?)?, self.engine.copy(received.shared_secrets()?)?];
            ensure!(ours.len() == count && ours.as_bytes() == theirs.as_bytes(), "a round trip failed");
            let on_cpu = self.cpu.decapsulate(&key, &self.record(sent.ciphertexts()?, index)?)?;
            ensure!(on_cpu.get(0)? == ours.get(index)?, "the CPU back end disagrees");

            let mut tally = self.tally.lock().expect("no thread panics");
            tally.operations += count * if has_own_keys { 3 } else { 2 };
            tally.batches += 1;
            tally.schemes.insert(scheme);
            let starts = ours.iter().step_by(SAMPLING).filter_map(|secret| secret.as_bytes().first_chunk().copied());
            tally.secrets.extend(starts.map(u128::from_le_bytes));
        }
        Ok(())
    }

    /// Signs with a key each and with a table. All the signatures must pass but one, whose message is then changed.
    fn signatures<M: OwnedMemory>(&self, scheme: AnyScheme, count: usize, rng: &mut StdRng) -> Result<()> {
        let (mut public, mut secret) = (PublicKeys::<_, M>::empty(scheme), SecretKeys::<_, M>::empty(scheme));
        self.engine.keygen_into(count, &mut public, &mut secret)?;
        let (table, options) = (self.engine.prepare_table(&secret.slice(0..count.min(64))?)?, Options::default());
        let (verifiers, mut signed) =
            (self.engine.prepare_table(&public.slice(0..table.len())?)?, Signed::<_, M>::empty(scheme));
        let indices = Vec::from_iter((0..count).map(|_| rng.random_range(0..table.len() as u64)));
        for has_own_keys in [true, false] {
            let mut messages = Vec::from_iter((0..count).map(|_| vec![rng.random::<u8>(); rng.random_range(0..300)]));
            let (signing, verifying): (Keys<'_, _>, Keys<'_, _>) = match has_own_keys {
                true => ((&self.engine, &secret).into(), (&self.engine, &public).into()),
                false => ((&table, &indices).into(), (&verifiers, &indices).into()),
            };
            options.sign_into(signing, &messages, &mut signed)?;
            let index = rng.random_range(0..count);
            let key = self.record(&public, if has_own_keys { index } else { indices[index] as usize })?;
            self.cpu.verify(&key, &messages[index..=index], &self.record(signed.signatures()?, index)?)?;
            messages[index].push(0);
            let verdicts = options.verify_each(verifying, &messages, signed.signatures()?)?;
            ensure!(verdicts.failures().iter().map(|failure| failure.index).eq([index]), "a verdict is wrong");

            let mut tally = self.tally.lock().expect("no thread panics");
            tally.operations += count * if has_own_keys { 3 } else { 2 };
            tally.batches += 1;
            tally.schemes.insert(scheme);
        }
        Ok(())
    }

    fn record<K: Kind>(&self, batch: &Batch<AnyScheme, K, impl Memory>, index: usize) -> Result<Batch<AnyScheme, K>> {
        Ok(self.engine.copy(&batch.slice(index..index + 1)?)?)
    }

    /// The MiB that the process holds on the host, less the sample, and that are in use on the GPU.
    fn memory(&self) -> Result<[usize; 2]> {
        let first_number =
            |text: &str| text.split_whitespace().next().context("no number")?.parse::<usize>().context("no number");
        // glibc keeps what was freed until it is asked to give it back, and that is no leak.
        #[cfg(target_env = "gnu")]
        #[allow(unsafe_code, reason = "it calls the allocator")]
        // SAFETY: takes no pointer.
        unsafe {
            libc::malloc_trim(0)
        };
        let status = std::fs::read_to_string("/proc/self/status")?;
        let resident = first_number(status.split_once("VmRSS:").context("no resident size")?.1)? << 10;
        let host = (resident - size_of_val(&self.tally.lock().expect("no thread panics").secrets[..])) >> 20;
        if self.engine.backend() != Backend::Cuda {
            return Ok([host, 0]);
        }
        let query = ["--id=0", "--query-gpu=memory.used", "--format=csv,noheader"];
        Ok([host, first_number(&String::from_utf8(Command::new("nvidia-smi").args(query).output()?.stdout)?)?])
    }
}

fn main() -> Result<()> {
    let Arguments { backend, threads, seconds, .. } = Arguments::parse();
    let soak = Soak { engine: Engine::new(backend)?, cpu: Engine::new(Backend::Cpu)?, tally: Mutex::default() };
    println!("{threads} threads for {seconds} s on {}", soak.engine.device_name());
    let (start, mut levels, mut emptied) = (Instant::now(), Vec::new(), Vec::new());
    for phase in 1..=PHASES {
        let keeps_going = || start.elapsed().as_secs_f64() < seconds * phase as f64 / PHASES as f64;
        thread::scope(|scope| {
            let soak = &soak;
            let spawn = |index: usize| {
                scope.spawn(move || soak.work(StdRng::seed_from_u64((phase * threads + index) as u64), keeps_going))
            };
            let workers: Vec<_> = (0..threads).map(spawn).collect();
            workers.into_iter().try_for_each(|worker| worker.join().expect("no thread panics"))
        })?;
        let ([host, gpu], operations) = (soak.memory()?, soak.tally.lock().expect("no thread panics").operations);
        println!(
            "{:>4.0} s: {operations:>12} operations; {host} MiB on the host, {gpu} MiB on the GPU",
            start.elapsed().as_secs_f64()
        );
        levels.push([host, gpu]);
        // By half time every module is loaded.
        if phase % (PHASES / 2) == 0 {
            soak.engine.release_memory().and(soak.cpu.release_memory())?;
            let [host, gpu] = soak.memory()?;
            println!("with the pools emptied, {host} MiB on the host, {gpu} MiB on the GPU");
            emptied.push([host, gpu]);
        }
    }

    let Tally { operations, batches, schemes, mut secrets } = soak.tally.into_inner()?;
    secrets.sort_unstable();
    ensure!(secrets.windows(2).all(|pair| pair[0] != pair[1]), "a shared secret came twice");
    for (memory, name) in ["host", "GPU"].into_iter().enumerate() {
        let most = emptied[0][memory] + SLACK_MIB;
        ensure!(emptied[1][memory] <= most, "memory leaks on the {name}");
        let peak = levels[PHASES / 2..].iter().map(|level| level[memory]).max();
        ensure!(peak <= Some(most + POOLS_MIB[memory]), "the pools on the {name} have passed their limits");
    }
    println!(
        "{operations} operations of {} sets, every round trip right. The CPU agrees on one record of each of {batches} \
         batches, and no two of {} sampled secrets are equal.",
        schemes.len(),
        secrets.len()
    );
    Ok(())
}
