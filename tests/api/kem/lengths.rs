//! Every length, index and count is either served exactly or refused with its numbers, for every scheme.

use std::fmt::Debug;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use tensorkem::kind::{self, Kind};
use tensorkem::memory::Host;
use tensorkem::{AnyScheme, Backend, Batch, Engine, Error, Record, Result, Seeds, derandomized, exchange};

use crate::open;
use crate::support::{is_heavy, random};

const EXCHANGE_COINS: usize = 64;

/// Runs `property` on the same cases every time.
fn check<S: Strategy>(scheme: AnyScheme, cases: u32, inputs: S, property: impl Fn(S::Value)) {
    let config = Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
    let outcome = TestRunner::new(config).run(&inputs, |input| {
        property(input);
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{scheme}: {failure}"));
}

/// Up to about three records: whole, one byte off, or anything.
fn lengths(record: usize) -> impl Strategy<Value = usize> {
    let rest = prop_oneof![2 => Just(0), 1 => Just(1), 1 => Just(record - 1), 1 => 0..record];
    (0..=3usize, rest).prop_map(move |(whole, rest)| whole * record + rest)
}

/// Small ones, and those whose offset in bytes would wrap around to a small one.
fn indices(record: usize) -> impl Strategy<Value = usize> {
    let wrapping = [usize::MAX / record, usize::MAX >> record.trailing_zeros(), usize::MAX - 2];
    prop_oneof![3 => 0..=5usize, 1 => (prop::sample::select(wrapping.to_vec()), 0..=2usize).prop_map(|(a, b)| a.saturating_add(b))]
}

#[track_caller]
fn assert_length_refused<T: Debug>(outcome: Result<T>, record: usize, length: usize) {
    let is_named =
        matches!(outcome, Err(Error::Length { expected, actual, .. }) if (expected, actual) == (record, length));
    assert!(is_named, "{length} bytes for records of {record}: {outcome:?}");
}

#[track_caller]
fn assert_counts_refused<T: Debug>(outcome: Result<T>, counts: (usize, usize)) {
    let named = match outcome {
        Err(Error::CountMismatch { keys, records, .. }) => (keys, records),
        Err(Error::ExchangeMismatch { exchanges, records, .. }) => (exchanges, records),
        _ => panic!("{counts:?} gave {outcome:?}"),
    };
    assert_eq!(named, counts);
}

macro_rules! for_every_scheme_and_kind {
    ($property:ident) => {
        for scheme in AnyScheme::all() {
            $property::<kind::PublicKey>(scheme, scheme.sizes().public_key);
            $property::<kind::SecretKey>(scheme, scheme.sizes().secret_key);
            $property::<kind::Ciphertext>(scheme, scheme.sizes().ciphertext);
            $property::<kind::SharedSecret>(scheme, scheme.sizes().shared_secret);
            $property::<kind::Seed>(scheme, scheme.sizes().keygen_coins);
            $property::<kind::Offer>(scheme, scheme.sizes().public_key);
            $property::<kind::Reply>(scheme, scheme.sizes().ciphertext);
        }
    };
}

#[test]
fn bytes_make_whole_records_or_are_refused() {
    fn property<K: Kind>(scheme: AnyScheme, record: usize) {
        let all = random(K::NAME, 4 * record);
        check(scheme, 48, lengths(record), |length| {
            let bytes = &all[..length];
            let (owned, viewed) =
                (Batch::<_, K>::from_bytes(scheme, bytes.into()), Batch::<_, K, _>::from_slice(scheme, bytes));
            if length.is_multiple_of(record) {
                let (owned, viewed) = (owned.unwrap(), viewed.unwrap());
                assert_eq!((owned.len(), owned.is_empty(), owned.as_bytes()), (length / record, length == 0, bytes));
                assert!(viewed == owned && viewed.iter().map(|one| one.as_bytes()).eq(bytes.chunks(record)));
            } else {
                assert_length_refused(owned, record, length);
                assert_length_refused(viewed, record, length);
            }
            match Record::<_, K>::from_slice(scheme, bytes) {
                one if length == record => assert_eq!(one.unwrap().as_bytes(), bytes),
                one => assert_length_refused(one, record, length),
            }
        });
    }
    for_every_scheme_and_kind!(property);
}

#[test]
fn a_batch_is_indexed_as_a_slice_of_records_is() {
    fn property<K: Kind>(scheme: AnyScheme, record: usize) {
        let all = random(K::NAME, 4 * record);
        check(scheme, 96, (0..=4usize, indices(record), indices(record)), |(count, start, end)| {
            let batch = Batch::<_, K, _>::from_slice(scheme, &all[..count * record]).unwrap();
            let records: Vec<&[u8]> = all.chunks(record).take(count).collect();
            let refused = |error| match error {
                Error::OutOfRange { range, len, .. } => (range.start, len),
                other => panic!("{other}"),
            };
            let one = batch.get(start).map(|one| one.as_bytes()).map_err(refused);
            assert_eq!(one, records.get(start).copied().ok_or((start, count)));
            let part = batch.slice(start..end).map(|part| part.as_bytes().to_vec()).map_err(refused);
            assert_eq!(part, records.get(start..end).map(<[_]>::concat).ok_or((start, count)));
        });
    }
    for_every_scheme_and_kind!(property);
}

#[test]
fn a_count_that_no_memory_holds_is_an_error() {
    let engine = open(Backend::Cpu);
    for scheme in AnyScheme::all() {
        let key = engine.prepare_public(engine.keygen_for(scheme, 1).unwrap().0.get(0).unwrap()).unwrap();
        // A power of two may wrap around to no bytes at all.
        let counts = prop_oneof![(usize::MAX >> 4).., (1..=4u32).prop_map(|shift| 1 << (usize::BITS - shift))];
        check(scheme, 16, counts, |count| {
            let outcomes = [
                engine.keygen_for(scheme, count).map(drop),
                engine.zeroed::<_, kind::SharedSecret, Host>(scheme, count).map(drop),
                Seeds::random(scheme, count).map(drop),
            ];
            // eFrodoKEM's limit under one key comes first.
            let under_one_key = scheme.most_ciphertexts().is_none().then(|| key.encapsulate(count).map(drop));
            let outcomes = Vec::from_iter(outcomes.into_iter().chain(under_one_key));
            assert!(outcomes.iter().all(|outcome| matches!(outcome, Err(Error::OutOfMemory { .. }))), "{outcomes:?}");
        });
    }
}

/// Lengths are checked before a back end is called, so the CPU's stands for all.
fn engine_and_cases(scheme: AnyScheme) -> (Engine, u32) {
    (open(Backend::Cpu), if is_heavy(scheme) { 6 } else { 32 })
}

#[test]
fn coins_give_a_key_pair_for_each_whole_record() {
    for scheme in AnyScheme::all() {
        let ((engine, cases), sizes) = (engine_and_cases(scheme), scheme.sizes());
        let (record, coins) = (sizes.keygen_coins, random("keygen", 4 * sizes.keygen_coins));
        let (public, secret) = derandomized::keygen(&engine, scheme, &coins[..3 * record]).unwrap();
        check(scheme, cases, lengths(record), |length| {
            let (outcome, records) = (derandomized::keygen(&engine, scheme, &coins[..length]), 0..length / record);
            if !length.is_multiple_of(record) {
                return assert_length_refused(outcome, record, length);
            }
            let keys = outcome.unwrap();
            assert!(keys.0 == public.slice(records.clone()).unwrap() && keys.1 == secret.slice(records).unwrap());
        });
    }
}

#[test]
fn keys_need_as_many_coins_and_ciphertexts_unless_one_is_prepared() {
    for scheme in AnyScheme::all() {
        let ((engine, cases), record) = (engine_and_cases(scheme), scheme.sizes().encaps_coins);
        let (public, secret) = engine.keygen_for(scheme, 1).unwrap();
        let (prepared, coins) = (engine.prepare(secret.get(0).unwrap()).unwrap(), random("encaps", 4 * record));
        let public = Batch::from_bytes(scheme, public.as_bytes().repeat(3)).unwrap();
        let secret = Batch::from_bytes(scheme, secret.as_bytes().repeat(3)).unwrap();
        check(scheme, cases, (0..=3usize, lengths(record)), |(keys, length)| {
            let (coins, records) = (&coins[..length], length / record);
            let to_each = derandomized::encapsulate(&engine, &public.slice(0..keys).unwrap(), coins);
            let to_one = derandomized::encapsulate_prepared(prepared.public(), coins);
            if !length.is_multiple_of(record) {
                assert_length_refused(to_each, record, length);
                return assert_length_refused(to_one, record, length);
            }
            let (ciphertexts, secrets) = to_one.unwrap().into_parts().unwrap();
            assert_eq!((ciphertexts.len(), secrets.len()), (records, records));
            let by_each = engine.decapsulate(&secret.slice(0..keys).unwrap(), &ciphertexts);
            if keys == records {
                assert_eq!(to_each.unwrap().ciphertexts().unwrap(), &ciphertexts);
                assert_eq!(by_each.unwrap().shared_secrets().unwrap(), &secrets);
            } else {
                assert_counts_refused(to_each, (keys, records));
                assert_counts_refused(by_each, (keys, records));
            }
            let by_one = prepared.decapsulate(&ciphertexts).unwrap();
            assert_eq!(by_one.shared_secrets().unwrap(), &secrets);
            assert!(matches!(by_one.get(records), Err(Error::OutOfRange { .. })));
        });
    }
}

#[test]
fn each_step_of_an_exchange_needs_a_record_for_each() {
    let coins = random("exchange", 4 * EXCHANGE_COINS);
    for scheme in AnyScheme::all().filter(|scheme| scheme.has_exchange()) {
        let (engine, cases) = engine_and_cases(scheme);
        check(scheme, 2 * cases, (0..=3usize, lengths(EXCHANGE_COINS)), |(count, length)| {
            let (offers, pending) = exchange::start(&engine, scheme, count).unwrap();
            let started = derandomized::start_exchange(&engine, scheme, &coins[..length]);
            let responded = derandomized::respond_to_exchange(&engine, &offers, &coins[..length]);
            if !length.is_multiple_of(EXCHANGE_COINS) {
                assert_length_refused(started, EXCHANGE_COINS, length);
                return assert_length_refused(responded, EXCHANGE_COINS, length);
            }
            let ((other_offers, other_pending), records) = (started.unwrap(), length / EXCHANGE_COINS);
            assert_eq!((other_offers.len(), other_pending.len()), (records, records));
            if count == records {
                let (replies, keys) = responded.unwrap();
                return assert_eq!(exchange::finish(&engine, pending, &replies).unwrap(), keys);
            }
            assert_counts_refused(responded, (count, records));
            let (replies, _) = exchange::respond(&engine, &other_offers).unwrap();
            assert_counts_refused(exchange::finish(&engine, pending, &replies).map_err(Error::from), (count, records));
        });
    }
}
