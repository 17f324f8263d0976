"""The batch calls, with keys that come with them, are prepared, or are in a table."""

import numpy as np
import pytest

import tensorkem
from tensorkem import PublicKeyTable, SecretKeyTable, derandomized


@pytest.mark.parametrize("name", tensorkem.schemes())
def test_every_scheme_makes_a_round_trip(fast_engine, name):
    kem = fast_engine.kem(name)
    public, secret = kem.keygen(2)
    ciphertexts, sent = kem.encapsulate(public)
    assert kem.decapsulate(secret, ciphertexts) == sent
    assert sent[0] != sent[1]
    lengths = [kem.sizes.public_key, kem.sizes.secret_key, kem.sizes.ciphertext, kem.sizes.shared_secret]
    assert [np.asarray(each).shape for each in (public, secret, ciphertexts, sent)] == [(2, n) for n in lengths]


def test_the_default_engine_says_why_it_is_on_the_cpu():
    engine = tensorkem.Engine()
    assert (engine.backend, engine.fallback_reason is None) in [("cuda", True), ("cpu", False)]


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda _: tensorkem.Engine("gpu"), tensorkem.ArgumentError, "unknown back end"),
        (lambda _: tensorkem.Engine("cuda", devices=[999]), tensorkem.UnavailableError, "driver|no GPU|kernels"),
        (lambda kem: kem.engine.kem("ml-kem-769"), tensorkem.ArgumentError, "closest names are ml-kem-768"),
        (lambda kem: kem.engine.with_method("fast"), tensorkem.MethodError, "schoolbook"),
        (lambda kem: kem.engine.with_method("tmvp4").kem(kem.name), tensorkem.MethodError, "does not suit"),
        (lambda kem: kem.keygen(-1), tensorkem.ArgumentError, "got -1"),
        (lambda kem: kem.keygen(2.0), TypeError, "integer"),
        (lambda kem: kem.keygen(2**62), tensorkem.OutOfMemoryError, "cannot allocate"),
        (lambda kem: kem.keygen(1, memory="gpu"), tensorkem.ArgumentError, '"device"'),
        (lambda kem: kem.keygen_from_seeds(b"a password" * 32), tensorkem.ArgumentError, "text"),
        (lambda kem: kem.prepare(kem.keygen(2)[1]), tensorkem.ShapeError, "one secret key, and holds 2"),
    ],
)
def test_a_bad_argument_names_its_cause(cpu_kem, call, error, words):
    with pytest.raises(error, match=words):
        call(cpu_kem)


def test_every_method_gives_the_same_bytes(gpu, cpu):
    coins = np.random.default_rng(1).bytes(cpu.kem("lightsable").sizes.seed)
    methods = cpu.kem("lightsable").methods
    assert len(methods) > 1
    for method in methods[:3]:
        kem = gpu.with_method(method).kem("lightsable")
        assert kem.engine.method == method
        assert derandomized.keygen(kem, coins) == derandomized.keygen(cpu.kem("lightsable"), coins)


def test_the_same_coins_give_the_same_ciphertexts(kem, cpu_kem):
    (public, secret), coins = cpu_kem.keygen(2), b"\x01" * 2 * kem.sizes.encapsulation_coins
    ciphertexts, sent = derandomized.encapsulate(kem, public, coins)
    assert (ciphertexts, sent) == derandomized.encapsulate(cpu_kem, public, coins)
    assert kem.decapsulate(secret, ciphertexts) == sent


def test_the_selftest_passes(fast_engine):
    assert fast_engine.kem("ml-kem-512").selftest() is None


def test_a_seed_stands_for_its_key(kem):
    seeds = kem.random_seeds(3)
    public, secret = kem.keygen_from_seeds(bytes(seeds))
    ciphertexts, sent = kem.encapsulate(public)
    assert kem.decapsulate_from_seeds(seeds, ciphertexts) == kem.decapsulate(secret, ciphertexts) == sent
    np.asarray(seeds)[[0, 2]] = 0
    with pytest.raises(tensorkem.AllZerosError) as raised:
        kem.keygen_from_seeds(seeds)
    assert raised.value.indices == [0, 2]


def test_invalid_keys_spoil_only_their_own_records(kem):
    public, secret = kem.keygen(4)
    np.asarray(public)[[0, 2]] = [[0], [255]]
    with pytest.raises(tensorkem.InvalidKeyError, match=r"record 0 .* all zeros \(2 invalid") as raised:
        kem.encapsulate(public)
    assert (list(raised.value.reasons), raised.value.valid) == ([0, 2], [1, 3])
    assert "modulus" in raised.value.reasons[2]
    ciphertexts, sent = raised.value.results

    np.asarray(secret)[1, -40] ^= 1
    with pytest.raises(tensorkem.InvalidKeyError, match="hash") as raised:
        kem.decapsulate(secret[1::2], ciphertexts)
    assert (raised.value.valid, raised.value.results) == ([1], sent[1:])


def test_a_prepared_key_serves_a_batch(kem):
    public, secret = kem.keygen(1)
    server = kem.prepare(secret[0])
    assert server.public.record == public[0]
    ciphertexts, sent = kem.prepare_public(bytes(public)).encapsulate(3)
    assert server.decapsulate(ciphertexts) == sent == kem.decapsulate([secret[0]] * 3, ciphertexts)
    with pytest.raises(tensorkem.ShapeError, match=r"1 keys for 3 records.*prepare it"):
        kem.decapsulate(secret, ciphertexts)


def test_a_table_follows_its_changes(kem):
    seeds = kem.random_seeds(3)
    public, secret = kem.keygen_from_seeds(seeds)
    clients, server = PublicKeyTable(kem, public), SecretKeyTable.from_seeds(kem, seeds[:1])
    assert server.add(secret[1]) + server.add_seeds(seeds[2]) == [1, 2]
    ciphertexts, sent = clients.encapsulate([2, 0, 2])
    assert server.decapsulate([2, 0, 2], ciphertexts) == sent

    clients.replace([0], public[1])
    server.replace([1], secret[2])
    server.replace_seeds([0], seeds[1])
    assert server.decapsulate([1], ciphertexts[0]) == sent[:1]
    server.remove([2])
    clients.remove(range(1, 2))
    assert (len(clients), len(server)) == (2, 2)
    ciphertexts, sent = clients.encapsulate([0, 2])
    with pytest.raises(tensorkem.InvalidKeyError, match="no such key") as raised:
        server.decapsulate([0, 2], ciphertexts)
    assert raised.value.results == sent[:1]


def test_a_table_takes_the_valid_keys_of_a_batch(kem):
    (public, secret), table = kem.keygen(3), PublicKeyTable(kem)
    np.asarray(public)[0] = 0
    with pytest.raises(tensorkem.InvalidKeyError) as raised:
        table.add(public)
    assert (raised.value.valid, len(table)) == ([1, 2], 2)
    ciphertexts, sent = table.encapsulate(raised.value.results)
    assert kem.decapsulate(secret[1:], ciphertexts) == sent
    with pytest.raises(tensorkem.InvalidKeyError) as raised:
        PublicKeyTable(kem, public)
    assert raised.value.results is None


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16", "uint32", "int64", "uint64"])
def test_indices_may_have_any_integer_type(cpu_kem, dtype):
    public, secret = cpu_kem.keygen(256)
    table, indices = PublicKeyTable(cpu_kem, public), np.array([1, 9, 127, 9, 0], dtype)[::2]
    ciphertexts, sent = table.encapsulate(indices)
    assert cpu_kem.decapsulate(np.asarray(secret)[indices], ciphertexts) == sent
    if dtype.startswith("int"):
        with pytest.raises(tensorkem.InvalidKeyError, match="no such key"):
            table.encapsulate(np.array([-1], dtype))


@pytest.mark.parametrize(
    ("indices", "error"),
    [
        (np.zeros(1), tensorkem.DTypeError),
        (np.zeros(1, bool), tensorkem.DTypeError),
        (np.zeros(1, ">i4"), tensorkem.DTypeError),
        (np.zeros((1, 1), int), tensorkem.ShapeError),
        (np.int64(0), tensorkem.ShapeError),
        ([-1], tensorkem.ArgumentError),
        ([0.0], TypeError),
        (range(2**60), tensorkem.OutOfMemoryError),
    ],
)
def test_other_indices_are_refused(cpu_kem, indices, error):
    with pytest.raises(error):
        PublicKeyTable(cpu_kem, cpu_kem.keygen(1)[0]).encapsulate(indices)
