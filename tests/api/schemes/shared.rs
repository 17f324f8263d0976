//! Checks that several families share.

use tensorkem::*;

/// Records of `bytes` bytes, each of one repeated byte: zeros, ties in the sort, extreme digits and extreme sums.
pub fn degenerate(bytes: usize) -> Vec<u8> {
    [0x00, 0x01, 0x02, 0x80, 0xf2, 0xff].map(|byte| vec![byte; bytes]).concat()
}

/// The same for keys. One of zeros is refused, so the first has a single bit set.
pub fn degenerate_keys(bytes: usize) -> Vec<u8> {
    let mut keys = degenerate(bytes);
    keys[bytes - 1] = 1;
    keys
}

/// Every output for these inputs, with a key each and under the last key.
pub fn outputs(
    engine: &Engine,
    scheme: AnyScheme,
    [public, secret, coins, ciphertexts]: [&[u8]; 4],
) -> Result<Vec<Vec<u8>>> {
    let (public, secret) = (PublicKeys::from_slice(scheme, public)?, SecretKeys::from_slice(scheme, secret)?);
    let (ciphertexts, key) =
        (Ciphertexts::from_slice(scheme, ciphertexts)?, engine.prepare(secret.get(secret.len() - 1)?)?);
    let mut outputs = Vec::new();
    for sent in
        [derandomized::encapsulate(engine, &public, coins)?, derandomized::encapsulate_prepared(key.public(), coins)?]
    {
        outputs.extend([sent.ciphertexts()?.as_bytes().to_vec(), sent.shared_secrets()?.as_bytes().to_vec()]);
    }
    for received in [engine.decapsulate(&secret, &ciphertexts)?, key.decapsulate(&ciphertexts)?] {
        outputs.push(received.shared_secrets()?.as_bytes().to_vec());
    }
    Ok(outputs)
}

/// Flips a bit in every `step`th byte of a ciphertext. Each must give `rejection(secret key, ciphertext)`, with a key
/// each and under one key.
pub fn assert_flipped_bits_give(
    engine: &Engine,
    scheme: AnyScheme,
    step: usize,
    rejection: impl Fn(&[u8], &[u8]) -> Vec<u8>,
) {
    let (public, secret) = engine.keygen_for(scheme, 1).unwrap();
    let sent = engine.encapsulate(&public).unwrap();
    let size = scheme.sizes().ciphertext;
    let count = size.div_ceil(step);
    // The last record stays whole.
    let mut flipped = sent.ciphertexts().unwrap().as_bytes().repeat(count + 1);
    (0..count).for_each(|index| flipped[index * size + index * step] ^= 1 << (index % 8));

    let mut expected: Vec<u8> =
        flipped.chunks(size).take(count).flat_map(|sent| rejection(secret.as_bytes(), sent)).collect();
    expected.extend(sent.shared_secrets().unwrap().as_bytes());

    let flipped = Batch::from_bytes(scheme, flipped).unwrap();
    let each = engine.decapsulate(&Batch::from_bytes(scheme, secret.as_bytes().repeat(count + 1)).unwrap(), &flipped);
    for received in [each, engine.prepare(secret.get(0).unwrap()).unwrap().decapsulate(&flipped)] {
        assert!(received.unwrap().shared_secrets().unwrap().as_bytes() == expected, "{scheme}");
    }
}
