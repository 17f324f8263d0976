//! Threads that change a table while others use it, directly and through a batcher.

use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use rand::prelude::*;
use tensorkem::*;

use super::tables::pick;
use crate::open;

const KEYS: u64 = 12;
const WRITERS: u64 = 2;
const READERS: u64 = 4;

/// What an index may lead to. A writer widens that before a change, and narrows it afterwards.
#[derive(Clone, Default)]
struct Allowed {
    /// Every key that it has had or is about to have, in order. `None` is its removal.
    keys: Vec<Option<u64>>,
    /// Those before this place are gone for certain.
    first_possible: usize,
}

struct Scene {
    table: SecretKeyTable<MlKem512>,
    batcher: Batcher<MlKem512>,
    seeds: Seeds<MlKem512>,
    secret: SecretKeys<MlKem512>,
    ciphertext: Ciphertexts<MlKem512>,
    /// What each key finds in the ciphertext, which tells the keys apart.
    secrets: SharedSecrets<MlKem512>,
    allowed: Mutex<HashMap<u64, Allowed>>,
    is_changing: AtomicBool,
}

impl Scene {
    fn write(&self, generator: &mut StdRng, changes: usize) -> Result {
        let mut own = Vec::new();
        for _ in 0..changes {
            let (keys, choice) = ([(); 2].map(|()| generator.random_range(0..KEYS)), generator.random_range(0..3));
            if own.len() < 3 || choice == 0 {
                let added = if generator.random() {
                    self.table.add(&pick(&self.seeds, &keys))?
                } else {
                    self.table.add(&pick(&self.secret, &keys))?
                };
                for (&index, key) in added.indices()?.iter().zip(keys) {
                    let earlier = self
                        .allowed
                        .lock()
                        .unwrap()
                        .insert(index, Allowed { keys: vec![Some(key)], first_possible: 0 });
                    assert!(earlier.is_none(), "index {index} was given out twice");
                    own.push(index);
                }
                continue;
            }
            let place = generator.random_range(0..own.len());
            let (index, key) = if choice == 1 { (own[place], Some(keys[0])) } else { (own.swap_remove(place), None) };
            self.allowed.lock().unwrap().get_mut(&index).unwrap().keys.push(key);
            key.map_or_else(
                || self.table.remove(&[index]),
                |key| self.table.replace(&[index], &pick(&self.secret, &[key])),
            )?;
            self.allowed.lock().unwrap().get_mut(&index).unwrap().first_possible += 1;
        }
        Ok(())
    }

    /// Returns how many records found a key, and how many found none.
    fn read(&self, generator: &mut StdRng) -> Result<[usize; 2]> {
        let before = self.allowed.lock().unwrap().clone();
        let mut known = Vec::from_iter(before.keys().copied());
        known.sort_unstable();
        let indices = Vec::from_iter((0..6).filter_map(|_| known.choose(generator).copied()));
        let ciphertexts = pick(&self.ciphertext, &vec![0; indices.len()]);
        let received = if generator.random() {
            self.table.decapsulate(&indices, &ciphertexts)?
        } else {
            self.batcher.decapsulate_many_indexed(&self.table, &indices, &ciphertexts).wait()?
        };
        let after = self.allowed.lock().unwrap().clone();
        for (record, index) in indices.iter().enumerate() {
            let found = received
                .get(record)
                .ok()
                .map(|secret| self.secrets.iter().position(|other| other == secret).expect("a whole key") as u64);
            assert!(
                after[index].keys[before[index].first_possible..].contains(&found),
                "index {index} led to {found:?}"
            );
        }
        Ok([received.valid_indices().count(), received.invalid_keys().len()])
    }
}

fn stress(backend: Backend, seed: u64, changes: usize) -> Result {
    let (engine, cpu) = (
        Engine::builder(backend).devices(if backend == Backend::Emulator { vec![0, 1] } else { vec![0] }).build()?,
        open(Backend::Cpu),
    );
    let seeds = Seeds::from_bytes(MlKem512, crate::support::random(&format!("table {seed}"), 64 * KEYS as usize))?;
    let (secret, ciphertext) = (cpu.keygen_from_seeds(&seeds)?.1, Batch::from_bytes(MlKem512, vec![7; 768])?);
    let scene = Scene {
        table: KeyTable::new(&engine, MlKem512),
        batcher: Batcher::builder(&engine, MlKem512).max_batch(16).in_flight(2).trickle(0).build()?,
        secrets: cpu.decapsulate(&secret, &pick(&ciphertext, &[0; KEYS as usize]))?.into_shared_secrets()?,
        seeds,
        secret,
        ciphertext,
        allowed: Mutex::default(),
        is_changing: AtomicBool::new(true),
    };
    let (scene, generator) = (&scene, |thread: u64| StdRng::seed_from_u64(seed << 8 | thread));
    let outcomes = std::thread::scope(|scope| {
        let read = |thread| {
            scope.spawn(move || {
                let mut generator = generator(thread);
                let rounds = std::iter::repeat_with(|| scene.read(&mut generator).unwrap());
                Vec::from_iter(rounds.take_while(|_| scene.is_changing.load(SeqCst)))
            })
        };
        let readers = Vec::from_iter((0..READERS).map(read));
        let write = |thread| scope.spawn(move || scene.write(&mut generator(READERS + thread), changes));
        let written = Vec::from_iter(Vec::from_iter((0..WRITERS).map(write)).into_iter().map(|writer| writer.join()));
        scene.is_changing.store(false, SeqCst);
        written.into_iter().for_each(|outcome| outcome.unwrap().unwrap());
        Vec::from_iter(readers.into_iter().flat_map(|reader| reader.join().unwrap()))
    });
    assert!([0, 1].iter().all(|&kind| outcomes.iter().any(|counts| counts[kind] > 0)), "the readers saw too little");
    let live = scene.allowed.lock().unwrap().values().filter(|allowed| allowed.keys.last() != Some(&None)).count();
    assert_eq!(scene.table.len(), live);
    Ok(())
}

on_backends! {
    [cpu, emulator, cuda]

    fn every_record_gets_a_key_that_its_index_had_during_the_call(backend) {
        stress(backend, 1, if backend == Backend::Emulator { 40 } else { 1000 }).unwrap();
    }
}
