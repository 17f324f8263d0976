//! The parts of LAC that its digests hardly reach, each against a plain twin.

use rand::rngs::StdRng;
use rand::seq::index::sample;
use rand::{Rng, SeedableRng};
use sha2::{Digest, Sha256};
use tensorkem_device::hash::aes::{MOST_RUNS, RUN_BYTES};
use tensorkem_device::kem::lac::*;
use tensorkem_device::probes::Sha256Lengths;

use crate::runtime::{CommandList, Records};
use crate::schemes::lac::plans::CODE_BYTES;
use crate::schemes::lac::reference::key_stream;
use crate::schemes::lac::{Set, bch};
use crate::schemes::plain::pack;
use crate::tests::support::random;
use crate::tests::{halves, probe, transform};
use crate::{Backend, Engine};

/// The `bytes` of scratch space that `plan` returns for each record.
fn scratch(
    backend: Backend,
    input: (&[u8], usize),
    bytes: usize,
    plan: impl Fn(&mut CommandList, Records) -> Records,
) -> Vec<u8> {
    let engine = Engine::new(backend).unwrap();
    let copied = transform(engine.runtime().unwrap(), input, bytes, |commands, from, to| {
        let result = plan(commands, from);
        commands.copy(result, to, bytes);
    });
    copied.unwrap()
}

/// Code words, and the same with errors of every weight up to t: in the message, in the parity, and anywhere.
/// The bits that fill the last bytes are set at random too.
fn damaged<S: Params>(repeats: usize) -> (Vec<Vec<u8>>, Vec<Vec<u8>>) {
    let (mut rng, message_bits) = (StdRng::seed_from_u64(S::ERRORS as u64), 8 * S::MESSAGE_BYTES);
    let length = message_bits + S::PARITY_BITS;
    let cases = (0..=S::ERRORS)
        .flat_map(|weight| [0..message_bits, message_bits..length, 0..length].map(|bits| (weight, bits)));
    let damage = |(weight, bits): (usize, std::ops::Range<usize>)| {
        let mut code = bch::encode::<S>(&rng.random::<[u8; 32]>()[..S::MESSAGE_BYTES]).to_vec();
        code.resize(CODE_BYTES, 0);
        let filling: Vec<usize> = (length..8 * CODE_BYTES).filter(|_| rng.random()).collect();
        let mut received = code.clone();
        for bit in sample(&mut rng, bits.len(), weight).into_iter().map(|index| bits.start + index).chain(filling) {
            received[bit / 8] ^= 0x80 >> (bit % 8);
        }
        (code, received)
    };
    cases.flat_map(|case| std::iter::repeat_n(case, repeats)).map(damage).unzip()
}

fn check_decoder<S: Params>(backend: Backend) {
    let (codes, received) = damaged::<S>(if backend == Backend::Cuda { 300 } else { 20 });
    if backend == Backend::Cpu {
        for (code, received) in codes.iter().zip(&received) {
            assert_eq!(bch::decode::<S>(received)[..], code[..S::MESSAGE_BYTES]);
        }
        return;
    }
    let encoded = scratch(backend, (&received.concat(), CODE_BYTES), CODE_BYTES, |commands, codes| {
        let (set, messages) = (S::default(), commands.secret_scratch(32));
        commands.launch(Correct { codes, messages, set });
        // Any bytes will do for the keys, which only go into the seeds.
        let seeds = Set(set).seeds(commands, messages, codes);
        commands.launch(seeds);
        seeds.codes
    });
    assert!(encoded == codes.concat());
}

/// The shuffle as it is defined, and the passes that it takes.
fn plain_shuffle<S: Params>(seed: &[u8], draws: usize) -> (Vec<u16>, usize) {
    let (mut list, mut kept, mut passes, mut stream) = ((0..S::N as u16).collect::<Vec<_>>(), 0, 0, seed.to_vec());
    while kept < 2 * S::WEIGHT {
        (stream, passes) = (key_stream(&stream[..32], 2 * draws).to_vec(), passes + 1);
        for draw in halves(&stream).into_iter().map(|word| usize::from(word) % S::N) {
            if draw >= kept {
                list.swap(kept, draw);
                kept += 1;
            }
        }
    }
    (list[..2 * S::WEIGHT].to_vec(), passes)
}

/// With `borderline` draws, some seeds need a second pass and some do not.
fn check_shuffle<S: Params>(backend: Backend, borderline: usize) {
    let seeds = random("shuffles", 32 * 24);
    for (draws, fewest, most) in [(S::DRAWS, 1..2, 1..2), (borderline, 1..2, 2..3), (61, 5..10, 5..10)] {
        let (expected, passes): (Vec<_>, Vec<_>) = seeds.chunks(32).map(|seed| plain_shuffle::<S>(seed, draws)).unzip();
        assert!(
            fewest.contains(passes.iter().min().unwrap()) && most.contains(passes.iter().max().unwrap()),
            "{passes:?}"
        );
        let actual = match backend {
            Backend::Cpu => seeds.chunks(32).flat_map(|seed| Set::<S>::positions(seed, draws).to_vec()).collect(),
            _ => halves(&scratch(backend, (&seeds, 32), S::POSITIONS_BYTES, |commands, seeds| {
                Set(S::default()).plan_positions(commands, seeds, 1, draws)
            })),
        };
        assert!(actual == expected.concat(), "{} with {draws} draws", S::NAME);
    }
}

/// The keys put all their terms at one position, at two, and at random ones.
fn check_repeated_positions<S: Params>(backend: Backend) {
    let scattered: Vec<u16> =
        halves(&random("repeats", S::POSITIONS_BYTES)).iter().map(|word| word % 40 * 11).collect();
    let keys = [vec![5; 2 * S::WEIGHT], [vec![0; S::WEIGHT], vec![S::N as u16 - 1; S::WEIGHT]].concat(), scattered];
    let ciphertext: Vec<u8> = random("repeats", S::CIPHERTEXT_BYTES).iter().map(|byte| byte % 251).collect();
    let records = keys.each_ref().map(|key| {
        [&pack(key, 16)[..], &vec![0; S::PUBLIC_KEY_BYTES], &ciphertext, &[0; 8][..S::CIPHERTEXT_BYTES % 16]].concat()
    });
    let codes = scratch(backend, (&records.concat(), records[0].len()), CODE_BYTES, |commands, secret_keys| {
        let (codes, verdicts) = (commands.secret_scratch(CODE_BYTES), commands.verdicts());
        commands.launch(Decrypt {
            secret_keys,
            ciphertexts: secret_keys.field(S::SECRET_KEY_BYTES),
            codes,
            verdicts,
            set: S::default(),
        });
        codes
    });
    for (key, code) in keys.iter().zip(codes.chunks(CODE_BYTES)) {
        assert_eq!(code[..S::CODE_BYTES], Set::<S>::decrypt(&pack(key, 16), &ciphertext)[..]);
    }
}

on_backends! {
    [cpu, emulator, cuda]

    fn the_decoder_corrects_every_weight_up_to_t(backend) {
        check_decoder::<Lac128>(backend);
        check_decoder::<Lac192>(backend);
        check_decoder::<Lac256>(backend);
    }

    fn the_shuffle_is_right_in_one_pass_and_in_many(backend) {
        check_shuffle::<Lac128>(backend, 354);
        check_shuffle::<Lac192>(backend, 294);
        check_shuffle::<Lac256>(backend, 481);
    }
}

on_backends! {
    [emulator, cuda]

    /// The CPU's key stream is the `aes` crate's.
    fn aes_equals_the_aes_crate_on_every_counter(backend) {
        let (keys, bytes) = ([random("keys", 32 * 100), vec![0; 32], vec![0xff; 32]].concat(), MOST_RUNS * RUN_BYTES);
        let streams = scratch(backend, (&keys, 32), bytes, |commands, keys| Set(Lac128).streams(commands, keys, 1, bytes));
        assert!(streams == keys.chunks(32).flat_map(|key| key_stream(key, bytes).to_vec()).collect::<Vec<_>>());
    }

    /// Every whole number of words up to four blocks and a bit, which passes each place of the padding.
    fn sha256_equals_the_sha2_crate_at_every_length(backend) {
        const LENGTHS: usize = 70;
        let messages = random("sha256", LENGTHS * 4 * LENGTHS);
        let expected = messages.chunks(4 * LENGTHS).enumerate().flat_map(|(words, message)| Sha256::digest(&message[..4 * words]));
        assert_eq!(probe(backend, Sha256Lengths, (&messages, 4 * LENGTHS), 32), expected.collect::<Vec<_>>());
    }

    fn repeated_positions_add_up_as_on_the_cpu(backend) {
        check_repeated_positions::<Lac128>(backend);
        check_repeated_positions::<Lac256>(backend);
    }
}
