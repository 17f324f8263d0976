//! The columns that no KEM has yet, records of varying length and indices into a table, through many chunks.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use tensorkem_device::codec::span::CopySpans;

use crate::batcher::job::{Input, Job};
use crate::batcher::staging::StagingBuffers;
use crate::engine::{Column, Operation, Refusal, Refusals};
use crate::runtime::{self, Argument, Place, Purpose, Source, Storage, Table, VaryingRecords};
use crate::tests::engine_on;
use crate::tests::rigged::Rigged;
use crate::tests::support::random;
use crate::{Backend, Engine, Error, KeyDefect};

const KEY_BYTES: usize = 50;
const LONGEST: usize = 3000;
const SMALL_LIMIT: usize = 200_000;
const KEY_OF_ZEROS: Refusal = Refusal::Key(KeyDefect::AllZeros);

/// Shaped like signing: it copies a key, and pads a message with zeros. It counts the chunks that it is run on.
fn copy_and_pad(chunks: &Arc<AtomicUsize>) -> Operation {
    let chunks = chunks.clone();
    Operation::new(
        Purpose { scheme: "test", operation: "pad" },
        [Column::secret("key", KEY_BYTES).refusing_zeros(None, KEY_OF_ZEROS), Column::varying("message")],
        [Column::secret("copy", KEY_BYTES), Column::secret("padded message", LONGEST)],
        move |commands, [keys, spans], [copies, records]| {
            chunks.fetch_add(commands.count().min(1), Relaxed);
            commands.copy(keys, copies, KEY_BYTES);
            commands.launch(CopySpans { spans, records, record_bytes: LONGEST });
        },
        |[key, message], [copy, padded]| {
            copy.copy_from_slice(key);
            padded.fill(0);
            padded[..message.len()].copy_from_slice(message);
        },
    )
}

/// Mostly short ones, with empty ones among them, and a run of the longest that fills a chunk's space early.
fn messages(count: usize) -> Vec<Vec<u8>> {
    let length = |index: usize| if (40..50).contains(&index) { LONGEST } else { index * 37 % 101 * (index % 7).min(1) };
    (0..count).map(|index| random(&format!("message {index}"), length(index))).collect()
}

fn padded(message: &[u8]) -> Vec<u8> {
    [message, &vec![0; LONGEST - message.len()]].concat()
}

/// Runs `copy_and_pad` with the messages in `place`, and holds every record against its definition.
fn check(engine: &Engine, place: Place, messages: &[Vec<u8>]) -> usize {
    const ROWS: usize = 7;
    let rows = random("rows", ROWS * KEY_BYTES);
    let table = Table::new(engine.runtime(), &rows, KEY_BYTES, true).unwrap();
    let indices: Vec<u32> = (0..messages.len() as u32).map(|i| if i == 33 { u32::MAX } else { i * 5 % 8 }).collect();
    let offsets: Vec<usize> = (0..=messages.len()).map(|end| messages[..end].iter().map(Vec::len).sum()).collect();
    let mut stored = Storage::empty(place, true);
    engine.copy_records(Source::Ordinary(&messages.concat()), 1, true, &mut stored).unwrap();

    let (chunks, mut outputs) = (Arc::default(), [(); 2].map(|()| Storage::empty(Place::Host, true)));
    let arguments = [
        Argument::Indexed { table: &table, indices: &indices },
        Argument::Varying(VaryingRecords::new(stored.source(), &offsets).unwrap()),
    ];
    let refusals = engine.run(&copy_and_pad(&chunks), messages.len(), &arguments, &mut outputs.each_mut()).unwrap();

    let missing = (0..).zip(&indices).filter(|&(_, &row)| row as usize >= ROWS);
    assert_eq!(refusals, Refusals(missing.map(|(index, _)| (index, KEY_OF_ZEROS)).collect()));
    for (index, message) in messages.iter().enumerate() {
        let expected = match rows.chunks(KEY_BYTES).nth(indices[index] as usize) {
            Some(row) => [row.to_vec(), padded(message)],
            None => [vec![0; KEY_BYTES], vec![0; LONGEST]],
        };
        for (output, expected) in outputs.iter().zip(expected) {
            assert!(
                output.host_bytes().chunks(expected.len()).nth(index) == Some(&expected),
                "record {index} in {place}"
            );
        }
    }
    chunks.load(Relaxed)
}

on_backends! {
    [cpu, emulator, cuda]

    fn varying_records_and_indices_reach_their_own_results(backend) {
        let engine = Engine::builder(backend).working_memory(SMALL_LIMIT).build().unwrap();
        for place in [Place::Host, Place::Pinned, Place::Device] {
            let chunks = check(&engine, place, &messages(200));
            assert!(backend == Backend::Cpu || chunks > 8, "{chunks} chunks");
            check(&engine, place, &[vec![], vec![], vec![]]);
            check(&engine, place, &[]);
        }
    }

    fn a_batcher_gathers_varying_records(backend) {
        let (engine, operations) = (Engine::new(backend).unwrap(), [copy_and_pad(&Arc::default())]);
        let (messages, key) = (messages(60), |index: usize| vec![index as u8; KEY_BYTES]);
        let own = |bytes: Vec<u8>| Input::Own(Storage::from_vec(bytes, true));
        let job = |index: usize| Job::new(&operations, 0, [key(index), messages[index].clone()].into_iter().map(own).collect());
        let [mut gathered, mut alone] = [(); 2].map(|()| (0..messages.len()).map(job).collect::<Vec<_>>());

        let mut buffers = StagingBuffers::new(&engine, &operations, messages.len()).unwrap();
        let results = buffers.run(&operations[0], &gathered.iter().collect::<Vec<_>>()).unwrap();
        for (index, (gathered, alone)) in gathered.iter_mut().zip(&mut alone).enumerate() {
            for (outcome, job) in [(results.deliver(index, gathered), gathered), (alone.run_here(&operations), alone)] {
                let outputs = outcome.map(|()| job.outputs.iter().map(|output| output.host_bytes().to_vec()).collect());
                assert_eq!(outputs, if index == 0 { Err(KEY_OF_ZEROS.at(0)) } else { Ok(vec![key(index), padded(&messages[index])]) });
            }
        }
    }
}

#[test]
fn a_table_serves_every_device() {
    let devices = (0..3).map(|_| runtime::open_emulator().unwrap()).collect();
    assert!(check(&engine_on(devices, SMALL_LIMIT), Place::Host, &messages(200)) > 12);
}

#[test]
fn no_key_or_message_is_left_in_working_memory() {
    let device = Rigged::audited(Backend::Emulator);
    let messages = messages(60);
    check(&device.engine(SMALL_LIMIT), Place::Host, &messages);
    let secrets = [&random("rows", 8)[..], &messages[1][..8], &messages[45][2000..2008]];
    let remains = device.remains();
    assert!(
        !remains.is_empty()
            && !remains.iter().flat_map(|memory| memory.windows(8)).any(|bytes| secrets.contains(&bytes))
    );
}

#[test]
fn a_record_that_no_chunk_can_hold_names_the_limit_that_would() {
    let (message, mut outputs) = (vec![1; 1 << 20], [(); 2].map(|()| Storage::empty(Place::Host, true)));
    let offsets = [0, message.len()];
    let arguments = [
        Argument::Each(Source::Ordinary(&[1; KEY_BYTES])),
        Argument::Varying(VaryingRecords::new(Source::Ordinary(&message), &offsets).unwrap()),
    ];
    let outcome =
        Rigged::with_engine(SMALL_LIMIT).1.run(&copy_and_pad(&Arc::default()), 1, &arguments, &mut outputs.each_mut());
    assert!(matches!(outcome, Err(Error::WorkingMemory { needed, .. }) if needed > message.len()), "{outcome:?}");
}

#[test]
fn offsets_must_rise_and_stay_within_the_bytes() {
    let is_valid = |offsets: &[usize]| VaryingRecords::new(Source::Ordinary(&[0; 5]), offsets).is_some();
    assert_eq!([&[0, 0, 2, 5][..], &[0], &[], &[0, 3, 2], &[0, 6]].map(is_valid), [true, true, false, false, false]);
}
