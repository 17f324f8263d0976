//! What ML-KEM's outputs hide: the inner decryption of a ciphertext that is rejected, the coins that its own
//! kernels draw, and the records of refused keys.

use tensorkem_device::kem::ml_kem::*;

use crate::kem::call::Input;
use crate::schemes::ml_kem::Set;
use crate::tests::support::random;
use crate::tests::transform;
use crate::{Backend, Batch, Encapsulated, Engine, PublicKeys, Scheme, SecretKeys};

fn check_decryption<S: Params>(backend: Backend) {
    let strings = |bytes: usize| [vec![0; bytes], vec![0xff; bytes], random("full size", bytes)];
    let ciphertexts = strings(S::CIPHERTEXT_BYTES);
    let pairs: Vec<_> = strings(S::VECTOR_BYTES)
        .into_iter()
        .flat_map(|key| ciphertexts.clone().map(|sent| [key.clone(), sent]))
        .collect();
    let (engine, records) = (Engine::new(backend).unwrap(), pairs.as_flattened().concat());
    let messages = transform(
        engine.runtime().unwrap(),
        (&records, records.len() / pairs.len()),
        32,
        |commands, secret_keys, messages| {
            commands.launch(Decrypt {
                secret_keys,
                ciphertexts: secret_keys.field(S::VECTOR_BYTES),
                messages,
                set: S::default(),
            });
        },
    );
    assert_eq!(
        messages.unwrap(),
        pairs.iter().flat_map(|[key, sent]| Set::<S>::decrypt(key, sent).to_vec()).collect::<Vec<_>>()
    );
}

/// Key pairs, an encapsulation to each, and as many to the first once it is prepared, from the coins of fixed seeds.
fn from_fixed_seeds(engine: &Engine, count: usize) -> Vec<Vec<u8>> {
    let coins = |byte| Input::RepeatableCoins(count, [byte; 64]);
    let (mut public, mut secret): (PublicKeys<_>, SecretKeys<_>) = (Batch::empty(MlKem512), Batch::empty(MlKem512));
    let [mut to_each, mut to_one]: [Encapsulated<_>; 2] = [MlKem512; 2].map(Encapsulated::empty);
    engine.keygen_with(coins(1), &mut public, &mut secret).unwrap();
    to_each.fill(engine, MlKem512.any(), [public.input(), coins(2)]).unwrap();
    engine.prepare_public(public.get(0).unwrap()).unwrap().encapsulate_with(coins(3), &mut to_one).unwrap();
    let sent = [&to_each, &to_one].map(|sent| [sent.ciphertexts.as_bytes(), sent.shared_secrets.as_bytes()]);
    [public.as_bytes(), secret.as_bytes()].iter().chain(sent.as_flattened()).map(|bytes| bytes.to_vec()).collect()
}

on_backends! {
    [emulator, cuda]

    /// The limit makes several chunks, each of which must go on counting where the last stopped.
    fn the_kernels_draw_the_same_fresh_coins_as_the_cpu(backend) {
        let expected = from_fixed_seeds(&Engine::new(Backend::Cpu).unwrap(), 20);
        for engine in Engine::builder(backend).working_memory(50_000).build().unwrap().with_each_keccak() {
            assert!(from_fixed_seeds(&engine, 20) == expected);
        }
    }

    fn a_secret_of_full_size_decrypts_as_on_the_cpu(backend) {
        check_decryption::<MlKem512>(backend);
        check_decryption::<MlKem768>(backend);
        check_decryption::<MlKem1024>(backend);
    }
}

on_backends! {
    [cpu, emulator, cuda]

    fn a_refused_key_leaves_only_zeros(backend) {
        let engine = Engine::new(backend).unwrap();
        let (mut public, mut secret) = engine.keygen::<MlKem768>(2).unwrap();
        // Outputs that are reused hold something to overwrite.
        let mut sent = engine.encapsulate(&public).unwrap();
        let ciphertexts = Batch::from_bytes(MlKem768, sent.ciphertexts.as_bytes().to_vec()).unwrap();
        let mut received = engine.decapsulate(&secret, &ciphertexts).unwrap();
        public.as_bytes_mut()[..3].fill(0xff);
        secret.as_bytes_mut()[MlKem768::KEY_HASH_AT] ^= 1;
        engine.encapsulate_into(&public, &mut sent).unwrap();
        engine.decapsulate_into(&secret, &ciphertexts, &mut received).unwrap();
        for pair in [sent.ciphertexts.as_bytes(), sent.shared_secrets.as_bytes(), received.shared_secrets.as_bytes()] {
            let (refused, served) = pair.split_at(pair.len() / 2);
            assert_eq!([refused, served].map(|record| record.iter().all(|&byte| byte == 0)), [true, false]);
        }
    }
}

#[test]
fn the_cpus_butterflies_equal_the_definition() {
    use crate::schemes::ml_kem::transform::{back, forward, inner_product};
    let definition =
        crate::schemes::matrix_ntt::Domain::<3329>::new(17, (0..128u8).map(|i| u32::from(i.reverse_bits()) + 1));
    let noise = crate::tests::halves(&crate::tests::support::random("butterflies", 2 * 1024));
    let below = |bound: u16| Vec::from_iter(noise.iter().map(|value| value % bound));
    for list in [below(3329), vec![3328; 1024], vec![3328u16.wrapping_neg(); 1024], vec![0; 1024]] {
        assert_eq!(forward(&list), definition.forward(&list));
    }
    for slots in [below(3329), vec![3328; 256]] {
        assert_eq!(back(slots.clone().into()), definition.back(&slots));
    }
    for (left, right) in [(below(4096), below(4001)), (vec![4095; 1024], vec![4095; 1024])] {
        assert_eq!(inner_product(&left, &right), definition.inner_product(&left, &right));
    }
}
