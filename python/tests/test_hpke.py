"""HPKE, and its agreement with pyca/cryptography."""

import hashlib
import itertools

import pytest
from cryptography.hazmat.primitives import hpke
from cryptography.hazmat.primitives.asymmetric import mlkem, x25519

import tensorkem

MESSAGES = [b"", b"a", bytes(range(256)) * 20]
KDFS = {"hkdf-sha256": hpke.KDF.HKDF_SHA256, "hkdf-sha384": hpke.KDF.HKDF_SHA384, "shake256": hpke.KDF.SHAKE256}
AEADS = {
    "aes-128-gcm": hpke.AEAD.AES_128_GCM,
    "aes-256-gcm": hpke.AEAD.AES_256_GCM,
    "chacha20-poly1305": hpke.AEAD.CHACHA20_POLY1305,
}


def their_x_wing_key(seed):
    expanded = hashlib.shake_256(seed).digest(96)
    return hpke.MLKEM768X25519PrivateKey(
        mlkem.MLKEM768PrivateKey.from_seed_bytes(expanded[:64]),
        x25519.X25519PrivateKey.from_private_bytes(expanded[64:]),
    )


KEMS = {
    "x-wing": (hpke.KEM.MLKEM768_X25519, their_x_wing_key),
    "ml-kem-768": (hpke.KEM.MLKEM768, mlkem.MLKEM768PrivateKey.from_seed_bytes),
    "ml-kem-1024": (hpke.KEM.MLKEM1024, mlkem.MLKEM1024PrivateKey.from_seed_bytes),
}


@pytest.mark.parametrize("name", KEMS)
def test_messages_pass_in_both_directions_in_every_suite(fast_engine, name):
    kem, (their_kem, their_key_from) = fast_engine.kem(name), KEMS[name]
    seeds = kem.random_seeds(1)
    our_key, their_key = kem.prepare(kem.keygen_from_seeds(seeds)[1]), their_key_from(bytes(seeds))
    for kdf, aead in itertools.product(KDFS, AEADS):
        ours, theirs = tensorkem.Hpke(kem, kdf, aead, info=b"a test"), hpke.Suite(their_kem, KDFS[kdf], AEADS[aead])
        sealed = ours.seal(our_key.public, MESSAGES)
        assert [theirs.decrypt(record, their_key, info=b"a test") for record in sealed] == MESSAGES
        sealed = [theirs.encrypt(message, their_key.public_key(), info=b"a test") for message in MESSAGES]
        assert ours.open(our_key, sealed) == MESSAGES


def test_keys_come_with_the_messages_or_from_a_table(kem):
    suite, (public, secret) = tensorkem.Hpke(kem), kem.keygen(3)
    sealed = suite.seal(public, MESSAGES, aad=[b"x", b"x", b"x"])
    assert suite.open(tensorkem.SecretKeyTable(kem, secret[::-1]), sealed, indices=[2, 1, 0], aad=b"x") == MESSAGES
    sealed = suite.seal(tensorkem.PublicKeyTable(kem, public), MESSAGES, indices=range(3))
    assert suite.open(secret, sealed) == MESSAGES


def test_a_failure_carries_the_other_messages(cpu_kem):
    suite, key = tensorkem.Hpke(cpu_kem), cpu_kem.prepare(cpu_kem.keygen(1)[1])
    first, second, _ = suite.seal(key.public, MESSAGES)
    with pytest.raises(tensorkem.InvalidRecordError, match=r"index 0.*forged.*2 such records") as raised:
        suite.open(key, [first + b"x", second, b"short"])
    assert (list(raised.value.reasons), raised.value.valid, raised.value.results) == ([0, 2], [1], [b"a"])


def test_a_wrong_argument_names_its_cause(cpu, cpu_kem):
    suite, (public, secret) = tensorkem.Hpke(cpu_kem), cpu_kem.keygen(2)
    x_wing = cpu.kem("x-wing")
    for error, cause, call in [
        (tensorkem.ArgumentError, "no identifier in HPKE", lambda: tensorkem.Hpke(cpu.kem("saber"))),
        (tensorkem.ArgumentError, "unknown AEAD `des`", lambda: tensorkem.Hpke(cpu_kem, aead="des")),
        (tensorkem.ShapeError, "2 keys for 3 records", lambda: suite.seal(public, MESSAGES)),
        (tensorkem.ShapeError, "associated data for 1", lambda: suite.seal(public, [b"", b""], aad=[b""])),
        (tensorkem.KindError, "secret key", lambda: suite.seal(secret, [b"", b""])),
        (tensorkem.KindError, "two schemes", lambda: suite.open(x_wing.prepare(x_wing.keygen(1)[1]), [b""])),
        (TypeError, "indices", lambda: suite.seal(public, [b"", b""], indices=[0, 1])),
        (TypeError, "indices", lambda: suite.seal(tensorkem.PublicKeyTable(cpu_kem, public), [b""])),
        (TypeError, "str", lambda: suite.seal(public, ["some", "text"])),
    ]:
        with pytest.raises(error, match=cause):
            call()
