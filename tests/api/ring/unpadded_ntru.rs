//! NTRUEncrypt's unpadded primitive against its definition.

use std::collections::HashSet;

use tensorkem::insecure_unpadded_ntru::*;
use tensorkem::memory::{Borrowed, Device, Host};
use tensorkem::ring::{Coefficient, Coefficients};
use tensorkem::{Backend, Engine, Method};

use crate::open;
use crate::support::random;

fn view<T: Coefficient>(values: &[T]) -> Coefficients<T, Borrowed<'_>> {
    Coefficients::from_slice(values)
}

fn widen<T: Copy + Into<i32>>(values: &[T]) -> Vec<i32> {
    values.iter().map(|&value| value.into()).collect()
}

/// a · b + c, from 1 − q/2 to q/2.
fn multiply_add(a: &[i32], b: &[i32], c: &[i32]) -> Vec<i32> {
    let sum = |k: usize| c[k] + (0..N).map(|i| a[i] * b[(N + k - i) % N]).sum::<i32>();
    (0..N).map(|k| (sum(k) + 1023).rem_euclid(2048) - 1023).collect()
}

/// f · `other`, where f = 1 + 3F.
fn times_f(secret: &[i8], other: &[u16]) -> Vec<i32> {
    multiply_add(&secret.iter().map(|&value| 3 * i32::from(value)).collect::<Vec<_>>(), &widen(other), &widen(other))
}

fn counts(values: &[i32], unit: i32) -> [usize; 3] {
    [unit, -unit, 0].map(|wanted| values.iter().filter(|&&value| value == wanted).count())
}

fn messages(count: usize) -> Vec<i8> {
    random("messages", count * N).into_iter().map(|byte| (byte % 3) as i8 - 1).collect()
}

on_backends! {
    [cpu, emulator, cuda]

    fn keys_and_blinding_have_their_weights_and_all_differ(backend) {
        let engine = open(backend);
        let ((public, secret), blinding) = (keygen(&engine, 5).unwrap(), random_blinding(&engine, 5).unwrap());
        let sparse: HashSet<_> = secret.as_slice().chunks(N).chain(blinding.as_slice().chunks(N)).collect();
        assert_eq!(sparse.len(), 10);
        assert!(sparse.into_iter().all(|polynomial| counts(&widen(polynomial), 1) == [106, 106, 959]));
        for (h, secret) in public.as_slice().chunks(N).zip(secret.as_slice().chunks(N)) {
            assert_eq!(counts(&times_f(secret, h), 3), [390, 390, 391]);
        }
    }

    fn messages_come_back_for_both_forms_of_r_and_both_key_modes(backend) {
        let (engine, messages) = (open(backend), messages(3));
        let (public, secret) = keygen(&open(Backend::Cpu), 3).unwrap();
        let ordinary = random_blinding(&engine, 3).unwrap();
        let positions: Vec<u16> = (0..90).map(|index| index * 397 % N as u16).collect();
        for keys in [1, 3] {
            let (public, secret) = (public.slice(0..keys * N).unwrap(), secret.slice(0..keys * N).unwrap());
            let ciphertexts = encrypt(&engine, &public, Blinding::ordinary(&ordinary), &view(&messages)).unwrap();
            let last = multiply_add(&widen(&ordinary.as_slice()[2 * N..]), &widen(&public.as_slice()[(keys - 1) * N..]), &widen(&messages[2 * N..]));
            assert_eq!(widen(&ciphertexts.as_slice()[2 * N..]), last.iter().map(|value| value.rem_euclid(2048)).collect::<Vec<_>>());
            let in_product_form = |engine: &Engine| encrypt(engine, &public, Blinding::product_form(&view(&positions)), &view(&messages)).unwrap();
            let by_the_paper = in_product_form(&engine.with_method(Method::VariableTimeProductForm));
            assert_eq!(in_product_form(&engine).as_slice(), by_the_paper.as_slice());
            for ciphertexts in [ciphertexts, by_the_paper] {
                assert_eq!(decrypt(&engine, &secret, &ciphertexts).unwrap().as_slice(), messages);
            }
        }
    }

    /// With F = −1, a is −2 times the ciphertext, and with F = x it takes odd values too. So a reaches q/2.
    fn any_ciphertext_is_centred_and_reduced(backend) {
        let ciphertexts: Vec<u16> = (0..2 * N as u16).map(|index| index % 2048).collect();
        let monomial = |place: usize, value: i8| (0..N).map(|index| if index == place { value } else { 0 }).collect();
        for secret in [monomial(0, -1), monomial(1, 1), messages(1)] {
            let expected: Vec<i8> = ciphertexts.chunks(N).flat_map(|e| times_f(&secret, e)).map(|a| (a + 1).rem_euclid(3) as i8 - 1).collect();
            assert_eq!(decrypt(&open(backend), &view(&secret), &view(&ciphertexts)).unwrap().as_slice(), expected);
        }
    }

    /// A chunk holds a few records, so most start at odd addresses.
    fn a_batch_of_many_chunks_in_device_memory(backend) {
        let (engine, messages) = (Engine::builder(backend).working_memory(240_000).build().unwrap(), messages(23));
        let ((public, secret), blinding) = (keygen(&open(Backend::Cpu), 1).unwrap(), random_blinding(&engine, 23).unwrap());
        let (mut ciphertexts, mut decrypted) = (Coefficients::<_, Device>::empty(), Coefficients::<_, Device>::empty());
        encrypt_into(&engine, &public, Blinding::ordinary(&blinding), &view(&messages), &mut ciphertexts).unwrap();
        decrypt_into(&engine, &secret, &ciphertexts, &mut decrypted).unwrap();
        assert_eq!(decrypted.copy_with::<Host>(&engine).unwrap().as_slice(), messages);
    }

    fn an_error_names_the_input(backend) {
        let (engine, mut messages) = (open(backend), messages(2));
        messages[N + 5] = 2;
        let encrypting = |blinding: Blinding<'_>| encrypt(&engine, &view(&[1; N]), blinding, &view(&messages)).unwrap_err().to_string();
        assert_eq!(encrypting(Blinding::ordinary(&view(&[0; 2 * N]))), "invalid messages: the one at index 1 has a value outside -1..=1");
        assert_eq!(encrypting(Blinding::product_form(&view(&[0; 30]))), "invalid blinding polynomials: there are 1 for 2 messages");
        let decrypting = |keys: &[i8], ciphertexts: &[u16]| decrypt(&engine, &view(keys), &view(ciphertexts)).unwrap_err().to_string();
        assert_eq!(decrypting(&[1; N], &[2048; N]), "invalid ciphertexts: the one at index 0 has a value outside 0..=2047");
        assert_eq!(decrypting(&[0; 2 * N], &[0; 3 * N]), "invalid secret keys: there are 2 for 3 ciphertexts");
        assert_eq!(decrypting(&[0; N - 1], &[0; N]), "invalid secret keys: each has 1171 values, and 1170 were given");
    }
}
