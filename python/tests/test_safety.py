"""Secrets, signals, the GIL and forks."""

import copy
import ctypes
import math
import multiprocessing
import os
import pickle
import signal
import sys
import threading
import time

import numpy as np
import pytest

import tensorkem
from tensorkem import key_files
from tensorkem.ring import Operand, Product, Ring


def secrets_of(engine):
    kem = engine.kem("ml-kem-512")
    (public, secret), seeds = kem.keygen(1), kem.random_seeds(1)
    pairs, one = key_files.KeyPairs.from_seeds(kem, seeds), np.ones((1, 1), np.uint16)
    with tensorkem.Batcher(kem) as batcher:
        yield batcher.keygen().wait()[1]
    yield from (secret, secret[0], secret[0][:8], engine.copy(secret), engine.copy(np.array(secret)), seeds)
    yield from (kem.encapsulate(public)[1], kem.prepare(secret), tensorkem.SecretKeyTable(kem, secret))
    yield from (pairs, pairs.encode(), tensorkem.KeyExchange(engine.kem("lightsaber")).start(1)[1])
    yield engine.multiply(Product(Ring.integers(7), Operand.wide(), Operand.wide()), one, one)


def test_secrets_print_as_redacted_and_do_not_pickle(cpu):
    for secret in secrets_of(cpu):
        assert all("redacted" in text and len(text) < 120 for text in (repr(secret), str(secret), f"{secret}"))
        for protocol in range(pickle.HIGHEST_PROTOCOL + 1):
            with pytest.raises(TypeError, match="pickle"):
                pickle.dumps(secret, protocol)
        with pytest.raises(TypeError, match="pickle"):
            copy.deepcopy(secret)


def test_an_exception_pickles_without_its_results(cpu_kem):
    public, _ = cpu_kem.keygen(2)
    np.asarray(public)[0] = 0
    with pytest.raises(tensorkem.InvalidKeyError) as raised:
        cpu_kem.encapsulate(public)
    restored = pickle.loads(pickle.dumps(raised.value))
    assert (str(restored), restored.reasons, restored.results) == (str(raised.value), {0: "it is all zeros"}, None)
    assert pickle.loads(pickle.dumps(tensorkem.AllZerosError("zeros", [3]))).indices == [3]


def test_secrets_are_wiped_with_their_last_view():
    # The engine keeps the memory of large results mapped for reuse, so it can be read after they are freed.
    kem = tensorkem.Engine("cpu").kem("ml-kem-512")
    public, secret = map(np.asarray, kem.keygen(100))
    places = [(array.ctypes.data, array.nbytes) for array in (public, secret)]
    before, last = [ctypes.string_at(*place) for place in places], secret[-1]
    del public, secret
    assert [ctypes.string_at(*place) for place in places] == before
    del last
    assert [ctypes.string_at(*place) for place in places] == [before[0], bytes(len(before[1]))]


class LongCall:
    """A call of about a second. Another thread sends SIGINT as soon as it sees the first results."""

    def __init__(self, engine):
        self.kem = engine.kem("frodokem-640-shake")
        count = 400_000 if engine.backend == "cuda" else 200 * os.cpu_count()
        seed = self.kem.random_seeds(1)
        ciphertext, self.sent = self.kem.encapsulate(self.kem.keygen_from_seeds(seed)[0])
        self.arguments = [engine.copy(np.tile(record, (count, 1)), "device") for record in (seed, ciphertext)]
        self.out = np.zeros((count, self.kem.sizes.shared_secret), np.uint8)

    def run(self, handler):
        def press_ctrl_c():
            while not self.out[0].any() and not self.out[-1].any():
                time.sleep(0.001)
            os.kill(os.getpid(), signal.SIGINT)

        def handle(*arguments):
            self.was_running = not self.out.any(axis=1).all()
            handler(*arguments)

        previous = signal.signal(signal.SIGINT, handle)
        try:
            threading.Thread(target=press_ctrl_c, daemon=True).start()
            self.kem.decapsulate_from_seeds(*self.arguments, out=self.out)
        finally:
            signal.signal(signal.SIGINT, previous)


def test_ctrl_c_ends_a_long_call(fast_engine):
    call = LongCall(fast_engine)
    with pytest.raises(KeyboardInterrupt):
        call.run(signal.default_int_handler)
    # Only a call that was ended early zeroes its results.
    assert not call.out.any()


def test_a_handler_may_use_the_engine_and_let_the_call_finish(fast_engine):
    call = LongCall(fast_engine)
    call.run(lambda *_: call.kem.keygen(1))
    assert call.was_running
    assert (call.out == np.asarray(call.sent)).all()


def test_ctrl_c_ends_the_wait_for_a_request(cpu_kem):
    with tensorkem.Batcher(cpu_kem, max_wait=math.inf, trickle=0) as batcher:
        request, timer = batcher.keygen(), threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT))
        timer.start()
        with pytest.raises(KeyboardInterrupt):
            request.wait()
    assert len(request.wait()) == 2


def test_a_short_call_releases_the_gil_too(cpu):
    kem, ran = cpu.kem("frodokem-1344-shake"), threading.Event()
    go, interval = threading.Lock(), sys.getswitchinterval()
    go.acquire()
    threading.Thread(target=lambda: go.acquire() and ran.set()).start()
    sys.setswitchinterval(1000)
    try:
        go.release()
        assert any(kem.keygen(1) and ran.is_set() for _ in range(100))
    finally:
        sys.setswitchinterval(interval)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_gets_a_clear_error_and_can_start_afresh(kem):
    public, secret = kem.keygen(2)
    ciphertexts, sent = kem.encapsulate(public)
    inherited = {"on device": kem.engine.copy(secret, "device"), "batcher": tensorkem.Batcher(kem)}
    inherited |= {"key": kem.prepare(secret[0]), "table": tensorkem.PublicKeyTable(kem, public)}

    _, pending = tensorkem.KeyExchange(kem.engine.kem("lightsable")).start(1)

    def child():
        for call in (
            lambda: kem.keygen(1),
            lambda: kem.keygen(100_000),
            lambda: kem.decapsulate(inherited["on device"], ciphertexts),
            lambda: inherited["key"].decapsulate(ciphertexts),
            lambda: inherited["table"].encapsulate([0]),
            lambda: inherited["batcher"].keygen(),
            lambda: tensorkem.PendingExchanges.gather([pending]),
        ):
            with pytest.raises(tensorkem.ForkError, match="forked"):
                call()
        inherited.clear()
        assert tensorkem.Engine("cpu").kem(kem.name).decapsulate(secret, ciphertexts) == sent

    process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
    process.start()
    process.join(120)
    assert process.exitcode == 0
    assert kem.decapsulate(inherited["on device"], ciphertexts) == sent
