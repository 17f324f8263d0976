//! Saber on the CPU, step by step as in its round-3 specification.
//!
//! Coefficients wrap modulo 2^16, which both moduli divide. Everything that holds a secret is wiped when it is dropped.

use sha3::{Sha3_256, Sha3_512};
use shake::{ExtendableOutput, Shake128};
use subtle::{ConditionallySelectable, ConstantTimeEq};
use tensorkem_device::ring::DEGREE;
use tensorkem_device::saber::{H1, P_BITS, Params, Q_BITS, SEED_BYTES};
use zeroize::Zeroizing;

use super::Set;
use crate::schemes::Reference;
use crate::schemes::plain::{Bytes, Coefficients, hash, join, mask, pack, unpack};
use crate::{KeyDefect, Result};

impl<S: Params> Reference for Set<S> {
    fn keygen(&self, coins: &[u8], public_key: &mut [u8], secret_key: &mut [u8]) {
        let coin = |index: usize| &coins[index * SEED_BYTES..][..SEED_BYTES];
        let matrix_seed = expand(coin(0), SEED_BYTES);
        let secret = Self::noise(coin(1));
        let rounded = Self::rounded_product(&matrix_seed, &secret, |row, column| column * S::RANK + row);
        public_key.copy_from_slice(&join([&pack(&rounded, P_BITS), &matrix_seed]));
        secret_key.copy_from_slice(&join([
            &pack(&secret, Q_BITS),
            public_key,
            &hash::<Sha3_256>(&[public_key]),
            coin(2),
        ]));
    }

    fn encapsulate(&self, key: &[u8], coins: &[u8], ciphertext: &mut [u8], secret: &mut [u8]) -> Result<(), KeyDefect> {
        let message = hash::<Sha3_256>(&[coins]);
        let seeds = hash::<Sha3_512>(&[&message, &hash::<Sha3_256>(&[key])]);
        let (pre_key, noise_seed) = seeds.split_at(SEED_BYTES);
        ciphertext.copy_from_slice(&Self::encrypt(key, &message, noise_seed));
        secret.copy_from_slice(&shared_secret(pre_key, ciphertext));
        Ok(())
    }

    fn decapsulate(&self, key: &[u8], ciphertext: &[u8], secret: &mut [u8]) -> Result<(), KeyDefect> {
        self.check_secret_key(key)?;
        let message = Self::decrypt(&unpack(&key[..S::PUBLIC_KEY_AT], Q_BITS), ciphertext);
        let mut seeds = hash::<Sha3_512>(&[&message, &key[S::KEY_HASH_AT..S::REJECTION_KEY_AT]]);
        let (pre_key, noise_seed) = seeds.split_at_mut(SEED_BYTES);
        let rejected = Self::encrypt(&self.public_key_of(key), &message, noise_seed).ct_ne(ciphertext);
        for (byte, rejection_byte) in pre_key.iter_mut().zip(&key[S::REJECTION_KEY_AT..]) {
            byte.conditional_assign(rejection_byte, rejected);
        }
        secret.copy_from_slice(&shared_secret(pre_key, ciphertext));
        Ok(())
    }

    /// Any bytes of the right length are a public key.
    fn check_public_key(&self, _public_key: &[u8]) -> Result<(), KeyDefect> {
        Ok(())
    }

    fn check_secret_key(&self, secret_key: &[u8]) -> Result<(), KeyDefect> {
        let eta = S::ETA as u16;
        // Adding η maps exactly the valid coefficients to 0..=2η, and anything larger borrows from the top bit.
        let borrows = unpack(&secret_key[..S::PUBLIC_KEY_AT], Q_BITS)
            .iter()
            .fold(0, |borrows, value| borrows | (2 * eta).wrapping_sub(value.wrapping_add(eta) & mask(Q_BITS)));
        // Whether the key is valid is public from here on.
        if borrows >> 15 == 0 { Ok(()) } else { Err(KeyDefect::SecretOutOfRange) }
    }

    fn public_key_of(&self, secret_key: &[u8]) -> Vec<u8> {
        secret_key[S::PUBLIC_KEY_AT..S::KEY_HASH_AT].to_vec()
    }
}

impl<S: Params> Set<S> {
    fn encrypt(public_key: &[u8], message: &[u8], noise_seed: &[u8]) -> Bytes {
        let (public_vector, matrix_seed) = public_key.split_at(S::ROUNDED_BYTES);
        let secret = Self::noise(noise_seed);
        let rounded = Self::rounded_product(matrix_seed, &secret, |row, column| row * S::RANK + column);
        let mut masked = inner_product(unpack(public_vector, P_BITS).chunks(DEGREE), &secret);
        for (value, bit) in masked.iter_mut().zip(unpack(message, 1).iter()) {
            *value = value.wrapping_add(H1 as u16).wrapping_sub(bit << (P_BITS - 1)) >> (P_BITS - S::T_BITS);
        }
        join([&pack(&rounded, P_BITS), &pack(&masked, S::T_BITS)])
    }

    fn decrypt(secret: &[u16], ciphertext: &[u8]) -> Bytes {
        let (rounded, masked) = ciphertext.split_at(S::ROUNDED_BYTES);
        let mut bits = inner_product(unpack(rounded, P_BITS).chunks(DEGREE), secret);
        for (value, masked) in bits.iter_mut().zip(unpack(masked, S::T_BITS).iter()) {
            *value = value.wrapping_add(S::H2 as u16).wrapping_sub(masked << (P_BITS - S::T_BITS)) >> (P_BITS - 1);
        }
        pack(&bits, 1)
    }

    /// Round(M · secret), where M\[row\]\[column\] is polynomial number `entry(row, column)` of the seed's matrix.
    fn rounded_product(matrix_seed: &[u8], secret: &[u16], entry: impl Fn(usize, usize) -> usize) -> Coefficients {
        let matrix = unpack(&expand(matrix_seed, S::MATRIX_BYTES), Q_BITS);
        let mut rounded = Zeroizing::new(Vec::with_capacity(S::RANK * DEGREE));
        for row in 0..S::RANK {
            let sums =
                inner_product((0..S::RANK).map(|column| &matrix[entry(row, column) * DEGREE..][..DEGREE]), secret);
            rounded.extend(sums.iter().map(|sum| sum.wrapping_add(H1 as u16) >> (Q_BITS - P_BITS)));
        }
        rounded
    }

    /// A vector of centred binomial noise.
    fn noise(seed: &[u8]) -> Coefficients {
        let ones = |field: u16| (0..S::ETA).fold(0, |ones: u16, bit| ones.wrapping_add(field >> bit & 1));
        let fields = unpack(&expand(seed, S::NOISE_BYTES), S::ETA);
        Zeroizing::new(fields.chunks(2).map(|pair| ones(pair[0]).wrapping_sub(ones(pair[1]))).collect())
    }
}

/// Σ_j left\[j\] · right\[j\] modulo x^256 + 1.
fn inner_product<'a>(left: impl Iterator<Item = &'a [u16]>, right: &[u16]) -> Coefficients {
    let mut sums = Zeroizing::new(vec![0u16; DEGREE]);
    for (left, right) in left.zip(right.chunks(DEGREE)) {
        // x^i · left is a window into −left ‖ left, which is public.
        let extended: Vec<u16> = left.iter().map(|value| value.wrapping_neg()).chain(left.iter().copied()).collect();
        for (power, &factor) in right.iter().enumerate() {
            for (sum, term) in sums.iter_mut().zip(&extended[DEGREE - power..]) {
                *sum = sum.wrapping_add(term.wrapping_mul(factor));
            }
        }
    }
    sums
}

fn shared_secret(pre_key: &[u8], ciphertext: &[u8]) -> Bytes {
    hash::<Sha3_256>(&[pre_key, &hash::<Sha3_256>(&[ciphertext])])
}

fn expand(seed: &[u8], length: usize) -> Bytes {
    let mut bytes = Zeroizing::new(vec![0; length]);
    Shake128::digest_xof(seed, &mut bytes);
    bytes
}
