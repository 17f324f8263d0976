//! CTRU's inner decryption, which a KEM's outputs show only for honest ciphertexts.

use sha3::{Digest, Sha3_256};
use tensorkem_device::kem::ctru::*;

use crate::schemes::ctru::{Set, reference};
use crate::schemes::plain::pack;
use crate::tests::support::random;
use crate::tests::{halves, transform};
use crate::{Backend, Engine, Method, Scheme, derandomized};

/// The messages of records of f and a ciphertext. Every method must give the same.
fn decrypt<S: Params>(backend: Backend, records: &[u8]) -> Vec<u8> {
    let (engine, record_bytes) = (Engine::new(backend).unwrap(), SECRET_BYTES + CIPHERTEXT_BYTES);
    let Some(runtime) = engine.runtime() else {
        return records
            .chunks(record_bytes)
            .flat_map(|record| Set::<S>::decrypt(record, &record[SECRET_BYTES..]).to_vec())
            .collect();
    };
    let [tensor, crt] = [Method::Fused, Method::Ntt].map(|method| {
        transform(runtime, (records, record_bytes), MESSAGE_BYTES, |commands, secret_keys, messages| {
            let ciphertexts = secret_keys.field(SECRET_BYTES);
            Set::plan_decrypt(commands, method, Decrypt { secret_keys, ciphertexts, messages, set: S::default() });
        })
    });
    assert!(tensor == crt);
    tensor.unwrap()
}

fn check_junk<S: Params + Scheme>(backend: Backend, expected: &str) {
    let secret = derandomized::keygen(&Engine::new(backend).unwrap(), S::default(), &[0; 64]).unwrap().1;
    let message = decrypt::<S>(backend, &[&secret.as_bytes()[..SECRET_BYTES], &random("", CIPHERTEXT_BYTES)].concat());
    assert_eq!(base16ct::lower::encode_string(&Sha3_256::digest(message)), expected);
}

/// Every octet of these values, which are as near to a 0 as to a 1, or to one another.
fn ties() -> impl Iterator<Item = [u16; 8]> {
    (0..5u32.pow(8))
        .map(|digits| std::array::from_fn(|i| [0, 255, 256, 767, 512][(digits / 5u32.pow(i as u32) % 5) as usize]))
}

#[test]
fn both_decoders_find_a_nearest_code_word_and_break_ties_alike() {
    let octets = halves(&random("octets", 16 * 100_000)).as_chunks().0.to_vec();
    for values in ties().chain(octets) {
        let cost = |nibble: u16| {
            let distances =
                values.iter().zip(reference::encode(nibble)).map(|(value, bit)| u32::from(value ^ (bit << 9)) % 1024);
            distances.map(|distance| distance.min(1024 - distance).pow(2)).sum::<u32>()
        };
        let decoded = reference::decode(&values);
        assert_eq!(Some(cost(decoded)), (0..16).map(cost).min(), "{values:?}");
        assert_eq!(e8::decode(values.map(u32::from)), u32::from(decoded), "{values:?}");
    }
}

on_backends! {
    [cpu, emulator, cuda]

    /// The digests are of what the reference code gives.
    fn junk_decrypts_as_in_the_reference(backend) {
        check_junk::<Ctru768>(backend, "d2883fa5e88794fdfe752e805dfe491d34c7abd0d556876c01589a0e350f06c7");
        check_junk::<Cntr768>(backend, "91ca6e836c415bf8f8244bd7197012a8dcab90b361f48ec9c48537a82d03d50c");
    }
}

on_backends! {
    [emulator, cuda]

    /// With f = 1, the decoder sees the ciphertext itself.
    fn ties_fall_as_on_the_cpu(backend) {
        let one = pack(&(0..N).map(|i| 5 - u16::from(i == 0)).collect::<Vec<_>>(), SECRET_BITS);
        let values: Vec<u16> = ties().step_by(if backend == Backend::Cuda { 1 } else { 31 }).flatten().collect();
        let records: Vec<u8> = values.chunks_exact(N).flat_map(|values| [&one[..], &pack(values, CIPHERTEXT_BITS)].concat()).collect();
        assert!(decrypt::<Ctru768>(backend, &records) == decrypt::<Ctru768>(Backend::Cpu, &records));
    }

    /// These reach the largest products of either sign, which the two primes must tell apart.
    fn extreme_products_equal_the_cpu(backend) {
        let halves_of = |bytes: usize| [[0, 0], [0, 0xff], [0xff, 0], [0xff, 0xff]].map(|pair| pair.map(|byte| vec![byte; bytes / 2]).concat());
        let mut ciphertexts = halves_of(CIPHERTEXT_BYTES).to_vec();
        ciphertexts.push(random("large", CIPHERTEXT_BYTES).into_iter().map(|byte| byte | 0xee).collect());
        let records: Vec<u8> = halves_of(SECRET_BYTES).iter().flat_map(|f| ciphertexts.iter().flat_map(|c| [&f[..], c].concat())).collect();
        assert_eq!(decrypt::<Ctru768>(backend, &records), decrypt::<Ctru768>(Backend::Cpu, &records));
        assert_eq!(decrypt::<Cntr768>(backend, &records), decrypt::<Cntr768>(Backend::Cpu, &records));
    }
}
