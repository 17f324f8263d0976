"""Arrays in and out, in every layout and memory."""

import ctypes
import hashlib
import pickle

import numpy as np
import pytest

import tensorkem


class OnlyDLPack:
    """Another library's array, without the buffer protocol."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


class OldDLPack(OnlyDLPack):
    def __init__(self, array):
        super().__init__(array)
        self.__dlpack__ = lambda stream=None: array.__dlpack__(stream=stream)


FORMS = {
    "bytes": bytes,
    "bytearray": bytearray,
    "ctypes": lambda array: (ctypes.c_ubyte * array.size).from_buffer(array),
    "flat": np.ravel,
    "flat and strided": lambda array: np.repeat(array, 3)[::3],
    "list of bytes": lambda array: [bytes(row) for row in array],
    "columns first": np.asfortranarray,
    "padded rows": lambda array: np.pad(array, ((0, 0), (1, 2)))[:, 1:-2],
    "reversed rows": lambda array: array[::-1].copy()[::-1],
    "reversed columns": lambda array: array[:, ::-1].copy()[:, ::-1],
    "dlpack": OnlyDLPack,
    "old dlpack": OldDLPack,
    "strided dlpack": lambda array: OnlyDLPack(np.asfortranarray(array)),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_every_form_gives_the_same_result(fast_engine, form):
    kem = fast_engine.kem("ml-kem-512")
    public, secret = kem.keygen(5)
    ciphertexts, sent = kem.encapsulate(form(np.array(public)))
    assert kem.decapsulate(form(np.array(secret)), form(np.array(ciphertexts))) == sent


def test_a_broadcast_key_serves_every_record(kem):
    public, secret = kem.keygen(1)
    ciphertexts, sent = kem.encapsulate(np.broadcast_to(public, (3, 800)))
    assert kem.prepare(secret).decapsulate(ciphertexts) == sent


@pytest.mark.parametrize("memory", ["host", "pinned", "device"])
def test_an_empty_batch_gives_empty_results(kem, memory):
    public, secret = kem.keygen(0, memory=memory)
    for keys in (public, b"", [], np.empty((0, 800), np.uint8)):
        ciphertexts, sent = kem.encapsulate(keys)
        assert (
            kem.decapsulate(secret, ciphertexts, out=sent).shape == np.asarray(kem.engine.copy(sent)).shape == (0, 32)
        )


@pytest.mark.parametrize(
    ("keys", "error", "words"),
    [
        (np.ones((1, 800), np.int64), tensorkem.DTypeError, "`public_keys` must be uint8, and is int64"),
        (np.ones((1, 800), np.int8), tensorkem.DTypeError, "must be uint8, and is int8"),
        (OnlyDLPack(np.ones((1, 800), np.float32)), tensorkem.DTypeError, "must be uint8, and is float32"),
        (np.array([b"key"], object), tensorkem.DTypeError, "must be uint8"),
        (np.ones((800, 2), np.uint8), tensorkem.ShapeError, r"shape \(records, 800\) .* has \(800, 2\)"),
        (np.ones((1, 1, 800), np.uint8), tensorkem.ShapeError, r"has \(1, 1, 800\)"),
        (bytes(801), tensorkem.ShapeError, "of 800 bytes, and has 801"),
        ([bytes(800), bytes(799), bytes(801)], tensorkem.ShapeError, r"`public_keys\[1\]` must have 800"),
        (np.broadcast_to(np.uint8(1), (2**50, 800)), tensorkem.OutOfMemoryError, "cannot allocate"),
        ("00" * 800, TypeError, "not str"),
        (None, TypeError, "not NoneType"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 99 else "",
)
def test_a_wrong_array_names_what_was_expected(cpu_kem, keys, error, words):
    with pytest.raises(error, match=words):
        cpu_kem.encapsulate(keys)


def test_records_of_another_kind_or_scheme_are_refused(cpu):
    saber, sable = cpu.kem("saber"), cpu.kem("sable")
    public, secret = saber.keygen(1)
    with pytest.raises(tensorkem.KindError, match="a saber public key, not a saber secret key"):
        saber.encapsulate(secret)
    with pytest.raises(tensorkem.KindError, match="a sable public key, not a saber public key"):
        sable.encapsulate([public[0]])


def test_views_share_the_memory_and_keep_it_alive(cpu_kem):
    public, _ = cpu_kem.keygen(5)
    whole, copy = np.asarray(public), np.array(public)
    for index in (3, -1, slice(1, 3), slice(None, None, -2), slice(4, 99, 2**62)):
        for view in (np.asarray(public[index]), public[index].__array__()):
            assert np.shares_memory(view, whole)
            assert np.array_equal(view, copy[index])
        assert bytes(public[index]) == copy[index].tobytes()
    assert [bytes(record) for record in public] == [bytes(row) for row in copy]
    assert hashlib.sha256(public).digest() == hashlib.sha256(copy).digest()
    with pytest.raises(BufferError, match="not contiguous"):
        hashlib.sha256(public[::2])
    assert np.array_equal(np.from_dlpack(public[::2]), copy[::2])
    with pytest.raises(BufferError, match="reversed"):
        np.from_dlpack(public[::-1])
    with pytest.raises(IndexError):
        public[5]
    with pytest.raises(TypeError, match=r"numpy\.asarray"):
        public[0, 0]
    last = np.from_dlpack(public[4])
    del public, whole, view
    cpu_kem.keygen(5)
    assert np.array_equal(last, copy[4])


def test_equality_looks_at_the_shape_and_every_byte(cpu_kem):
    public, _ = cpu_kem.keygen(2)
    changed = np.array(public)
    assert public == changed
    assert public[1] == public[1:] == changed[1].tobytes()
    assert public == bytes(public)
    assert (public == changed.astype(int)).all()
    assert (public[0] == np.uint8(0)).shape == (800,)
    changed[-1, -1] ^= 1
    for other in (changed, public[:1], changed.tobytes(), np.asarray(public).reshape(4, 400), None, "key"):
        assert (public == other, public != other) == (False, True)


def test_public_records_pickle(kem):
    public, _ = kem.keygen(3, memory="device")
    restored = pickle.loads(pickle.dumps(public[::2]))
    assert (restored, restored.memory) == (public[::2], "host")
    with pytest.raises(tensorkem.KindError):
        kem.prepare(restored[0])


def test_out_is_filled_and_returned(kem):
    public, secret, ciphertexts, sent = (np.zeros((2, n), np.uint8) for n in (800, 1632, 768, 32))
    assert kem.keygen(2, out=(public, secret))[1] is secret
    kem.encapsulate(public, out=(OnlyDLPack(ciphertexts), sent))
    assert sent.any(axis=1).all()
    assert kem.decapsulate(secret, ciphertexts) == sent

    public[0] = 0
    with pytest.raises(tensorkem.InvalidKeyError) as raised:
        kem.encapsulate(public, out=(ciphertexts, sent))
    assert not sent[0].any()
    assert raised.value.results[1] == sent[1:]


def test_an_out_that_does_not_suit_is_left_alone(cpu_kem):
    public, secret = cpu_kem.keygen(2)
    ciphertexts, room = np.array(cpu_kem.encapsulate(public)[0]), np.full((2, 1600), 7, np.uint8)
    before, flat = ciphertexts.copy(), room.ravel()
    for out, error, words in [
        (flat[:64], tensorkem.ShapeError, r"shape \(2, 32\)"),
        (flat[:64].view(np.int8).reshape(2, 32), tensorkem.DTypeError, "uint8"),
        (room[:, :32], tensorkem.ArgumentError, "contiguous"),
        (np.frombuffer(bytes(64), np.uint8).reshape(2, 32), tensorkem.ArgumentError, "writable"),
        (ciphertexts.ravel()[-64:].reshape(2, 32), tensorkem.ArgumentError, "overlaps `ciphertexts`"),
        ((room, room), TypeError, "has 1"),
        (public, tensorkem.KindError, "shared secret"),
    ]:
        with pytest.raises(error, match=words):
            cpu_kem.decapsulate(secret, ciphertexts, out=out)
    with pytest.raises(tensorkem.ArgumentError, match="overlaps `out`"):
        cpu_kem.keygen(1, out=(flat[:800].reshape(1, -1), flat[799:2431].reshape(1, -1)))
    with pytest.raises(tensorkem.ShapeError, match="1 keys for 2"):
        cpu_kem.decapsulate(secret[:1], ciphertexts, out=flat[:64].reshape(2, 32))
    assert (room == 7).all()
    assert np.array_equal(ciphertexts, before)


def test_results_follow_their_inputs_to_the_device(gpu):
    kem = gpu.kem("ml-kem-512")
    public, secret = kem.keygen(3, memory="device")
    ciphertexts, sent = kem.encapsulate(OnlyDLPack(public[::2]))
    received = kem.decapsulate(gpu.copy(secret, "pinned")[::2], ciphertexts, memory="host")
    assert [each.memory for each in (public, ciphertexts, sent, received)] == ["device"] * 3 + ["host"]
    assert received == sent

    out = gpu.copy(np.zeros((2, 32), np.uint8), "device")
    kem.decapsulate(secret[::2], gpu.copy(ciphertexts), out=OnlyDLPack(out))
    assert out == received
    ciphertexts, sent = tensorkem.PublicKeyTable(kem, public).encapsulate(gpu.copy(np.array([2], np.uint16), "device"))
    assert (sent.memory, kem.prepare(secret[2]).decapsulate(ciphertexts)) == ("device", sent)


def test_a_device_array_is_refused_where_it_cannot_be_reached(gpu, cpu_kem):
    public, _ = gpu.kem("ml-kem-512").keygen(1, memory="device")
    for keys in (public, OnlyDLPack(public)):
        with pytest.raises(tensorkem.DeviceError, match=r"must be on the host.* is on GPU 0"):
            cpu_kem.encapsulate(keys)
    with pytest.raises(tensorkem.DeviceError, match=r"engine\.copy"):
        np.asarray(public)


def test_an_array_on_another_gpu_is_refused():
    first, second = (tensorkem.Engine("emulator", devices=[ordinal]).kem("ml-kem-512") for ordinal in (0, 1))
    with pytest.raises(tensorkem.DeviceError, match="on GPU 0, and is on GPU 1"):
        first.encapsulate(OnlyDLPack(second.keygen(1, memory="device")[0]))
