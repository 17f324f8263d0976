//! Tables of keys.

use tensorkem::kind::Kind;
use tensorkem::memory::Device;
use tensorkem::*;

use crate::support::{is_heavy, random};
use crate::{assert_says, causes, open, schemes_for};

/// The records at `indices`, end to end.
pub fn pick<S: Scheme, K: Kind>(batch: &Batch<S, K>, indices: &[u64]) -> Batch<S, K> {
    let records = indices.iter().flat_map(|&index| batch.get(index as usize).unwrap().as_bytes());
    Batch::from_bytes(batch.scheme(), records.copied().collect()).unwrap()
}

/// Tables from all three kinds of record give what the CPU gives with a key each.
fn check_scheme(engine: &Engine, scheme: AnyScheme, indices: &[u64]) -> Result {
    let (cpu, seeds) = (open(Backend::Cpu), Seeds::random(scheme, 1 + *indices.iter().max().unwrap() as usize)?);
    let ((public, secret), coins) =
        (cpu.keygen_from_seeds(&seeds)?, random("tables", indices.len() * scheme.sizes().encaps_coins));
    let (mut ciphertexts, sent) =
        derandomized::encapsulate_indexed(&engine.prepare_table(&public)?, indices, &coins)?.into_parts()?;
    let expected = derandomized::encapsulate(&cpu, &pick(&public, indices), &coins)?;
    assert!(&ciphertexts == expected.ciphertexts()? && &sent == expected.shared_secrets()?, "{scheme}");

    ciphertexts.as_bytes_mut()[0] ^= 1;
    let expected = cpu.decapsulate(&pick(&secret, indices), &ciphertexts)?;
    for table in [engine.prepare_table(&engine.copy::<_, _, Device>(&secret)?)?, engine.prepare_table(&seeds)?] {
        assert!(table.decapsulate(indices, &ciphertexts)?.shared_secrets()? == expected.shared_secrets()?, "{scheme}");
    }
    Ok(())
}

fn check_changes(engine: &Engine) -> Result {
    let (public, secret) = open(Backend::Cpu).keygen::<MlKem512>(5)?;
    let (ciphertexts, sent) = open(Backend::Cpu).encapsulate(&public)?.into_parts()?;
    let table = engine.prepare_table(&secret.slice(0..3)?)?;
    // Which of the five keys each index leads to.
    let keys_at = |indices: &[u64]| -> Result<Vec<Option<usize>>> {
        let each_five_times = Vec::from_iter(indices.iter().flat_map(|&index| [index; 5]));
        let received = table.decapsulate(
            &each_five_times,
            &Batch::from_slice(MlKem512, &ciphertexts.as_bytes().repeat(indices.len()))?,
        )?;
        assert!(received.invalid_keys().iter().all(|key| key.defect == KeyDefect::NotInTable));
        Ok((0..indices.len()).map(|place| (0..5).find(|&key| received.get(5 * place + key) == sent.get(key))).collect())
    };
    assert_eq!(keys_at(&[2, 3, 0, u64::MAX, 1 << 32])?, [Some(2), None, Some(0), None, None]);

    table.remove(&[1, 1])?;
    let new = table.add(&secret.slice(3..4)?)?.indices()?[0];
    table.replace(&[0], &secret.slice(4..5)?)?;
    assert_eq!((keys_at(&[0, 1, 2, new])?, table.len()), (vec![Some(4), None, Some(2), Some(3)], 3));

    let mut damaged = pick(&secret, &[0, 1]);
    damaged.as_bytes_mut()[1632 + 800] ^= 1;
    assert_says(table.remove(&[0, 1]), &["at index 1", "no such key"]);
    assert_says(table.replace(&[2, 1], &secret.slice(0..2)?), &["at index 1", "no such key"]);
    assert_says(table.replace(&[0, 2], &damaged), &["at index 1", "hash"]);
    assert_eq!((keys_at(&[0, 2])?, table.len()), (vec![Some(4), Some(2)], 3));
    Ok(())
}

on_backends! {
    [cpu, emulator, cuda]

    fn a_table_gives_what_its_keys_give(backend) {
        for scheme in schemes_for(backend) {
            let count: u64 = if backend == Backend::Cuda { 70 } else if is_heavy(scheme) { 2 } else { 5 };
            let indices = Vec::from_iter((0..count).map(|record| (record * 7 + 1) % count.min(9).div_ceil(2).max(2)));
            for &method in if backend == Backend::Cuda || scheme == LightSaber.any() { scheme.methods() } else { &[Method::Auto] } {
                check_scheme(&open(backend).with_method(method), scheme, &indices).unwrap();
            }
        }
    }

    fn keys_are_added_replaced_and_removed_and_no_stale_index_reaches_another(backend) {
        // The limit gives several chunks.
        check_changes(&Engine::builder(backend).working_memory(100_000).build().unwrap()).unwrap();
    }

    fn a_table_refuses_the_keys_that_a_batch_refuses(backend) {
        let (engine, cpu) = (open(backend), open(Backend::Cpu));
        for scheme in schemes_for(backend) {
            fn damage<K: Kind>(mut keys: Batch<AnyScheme, K>) -> Batch<AnyScheme, K> {
                let bytes = K::bytes(keys.scheme().sizes());
                keys.as_bytes_mut()[..bytes].fill(0);
                keys.as_bytes_mut()[2 * bytes..].fill(0xff);
                keys
            }
            let (public, secret) = cpu.keygen_for(scheme, 3).unwrap();
            let ciphertexts = cpu.encapsulate(&public).unwrap().into_parts().unwrap().0;
            let (public, secret, table) = (damage(public), damage(secret), SecretKeyTable::new(&engine, scheme));
            let added = PublicKeyTable::new(&engine, scheme).add(&public).unwrap();
            assert_eq!(added.invalid_keys(), cpu.encapsulate(&public).unwrap().invalid_keys(), "{scheme}");
            let (added, expected) = (table.add(&secret).unwrap(), cpu.decapsulate(&secret, &ciphertexts).unwrap());
            assert_eq!(added.invalid_keys(), expected.invalid_keys(), "{scheme}");
            assert_eq!(Vec::from_iter(added.iter().take(2)), [Err(added.invalid_keys()[0]), Ok(1)]);
            assert_eq!(added.indices(), Err(added.invalid_keys()[0].into()));

            let received = table.decapsulate(&[0, 1], &ciphertexts.slice(0..2).unwrap()).unwrap();
            assert_eq!((causes(received.invalid_keys()), received.get(1)), (vec![(0, KeyDefect::NotInTable)], expected.get(1)));
        }
    }

    fn an_empty_table_and_an_empty_batch_are_no_errors(backend) {
        let (engine, none) = (open(backend), PublicKeys::<_>::empty(Saber));
        let table = engine.prepare_table(&none).unwrap();
        assert!(table.is_empty() && table.encapsulate(&[]).unwrap().is_empty());
        assert_eq!((table.replace(&[], &none), table.remove(&[])), (Ok(()), Ok(())));
        assert_eq!(causes(table.encapsulate(&[0]).unwrap().invalid_keys()), [(0, KeyDefect::NotInTable)]);
    }
}

on_backends! {
    [cpu, cuda]

    fn each_key_of_efrodokem_gets_255_ciphertexts(backend) {
        let engine = open(backend);
        let public = engine.keygen::<EFrodoKem640Shake>(3).unwrap().0;
        let table = engine.prepare_table(&public.slice(0..2).unwrap()).unwrap();
        assert!(table.encapsulate(&[0; 254]).unwrap().invalid_keys().is_empty());
        // The CPU's threads may take the two records for key 0 in either order.
        let refused = causes(table.encapsulate(&[0, 1, 0]).unwrap().invalid_keys());
        assert!(matches!(refused[..], [(0 | 2, KeyDefect::UsedUp)]), "{refused:?}");
        table.replace(&[0], &public.slice(2..3).unwrap()).unwrap();
        assert!(table.encapsulate(&[0]).unwrap().invalid_keys().is_empty());
    }
}

on_backends! {
    [cuda]

    fn a_table_of_a_million_keys_serves_each_of_them(backend) {
        const KEYS: u64 = 1_000_000;
        let (engine, seeds) = (open(backend), Seeds::random(MlKem768, KEYS as usize).unwrap());
        let (public, secret) = engine.keygen_from_seeds(&seeds).unwrap();
        let indices = Vec::from_iter((0..KEYS).map(|record| record * 999_983 % KEYS));
        let (ciphertexts, sent) = engine.prepare_table(&public).unwrap().encapsulate(&indices).unwrap().into_parts().unwrap();
        let by_table = engine.prepare_table(&seeds).unwrap().decapsulate(&indices, &ciphertexts).unwrap();
        let by_keys = engine.decapsulate(&pick(&secret, &indices), &ciphertexts).unwrap();
        assert!(by_table.shared_secrets() == Ok(&sent) && by_keys.shared_secrets() == Ok(&sent));
    }
}

#[test]
fn wrong_counts_and_mixed_schemes_are_named() -> Result {
    let engine = open(Backend::Cpu);
    let ((public, secret), (_, other)) = (engine.keygen_for(Saber.any(), 2)?, engine.keygen_for(Sable.any(), 1)?);
    let (table, sent) = (engine.prepare_table(&secret)?, engine.encapsulate(&public)?);
    assert_says(table.decapsulate(&[0], sent.ciphertexts()?), &["1 indices for 2 records"]);
    assert_says(table.replace(&[0], &secret), &["1 indices for 2 records"]);
    assert_says(table.add(&other), &["saber and sable"]);
    assert_eq!(format!("{table:?}"), "KeyTable(2 × saber secret key, redacted)");
    Ok(())
}

/// A rayon thread takes up other tasks while it waits for the engine, and those want the table too.
#[test]
fn rayon_tasks_may_change_and_use_one_table() -> Result {
    use rayon::prelude::*;
    let engine = open(Backend::Cpu);
    let (public, table) = (engine.keygen::<MlKem512>(200)?.0, PublicKeyTable::new(&engine, MlKem512));
    (0..200).into_par_iter().with_max_len(1).try_for_each(|key| {
        let added = table.add(&public.slice(key..key + 1)?)?;
        table.encapsulate(added.indices()?)?.into_parts()?;
        table.remove(added.indices()?)
    })
}
