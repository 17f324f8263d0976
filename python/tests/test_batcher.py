"""Single requests, from threads and from asyncio."""

import asyncio
import gc
import math
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tensorkem
from tensorkem import Batcher, PublicKeyTable, SecretKeyTable


@pytest.fixture
def kem(fast_engine):
    return fast_engine.kem("ml-kem-512")


@pytest.fixture
def pairs_only(cpu_kem):
    """A batcher whose batches leave only when they have two requests."""
    with Batcher(cpu_kem, max_batch=2, max_wait=math.inf, trickle=0) as batcher:
        yield batcher


def test_each_thread_gets_its_own_answer(kem):
    def client(_):
        public, secret = batcher.keygen().wait()
        ciphertext, sent = batcher.encapsulate(bytes(public)).wait()
        assert batcher.decapsulate(secret, ciphertext).wait() == sent
        return bytes(sent)

    with Batcher(kem) as batcher, ThreadPoolExecutor(8) as threads:
        assert len(set(threads.map(client, range(200)))) == 200
    counters = batcher.counters()
    assert (counters.on_cpu + counters.on_gpu, counters.failed) == (600, 0)
    with pytest.raises(tensorkem.ClosedError):
        batcher.keygen()


@pytest.mark.parametrize("trickle", [None, 0])
def test_tasks_share_batches(kem, trickle):
    public, secret = kem.keygen(300)
    clients, server, prepared = PublicKeyTable(kem, public), SecretKeyTable(kem, secret), kem.prepare(secret[0])

    async def client(index):
        ciphertext, sent = await batcher.encapsulate_indexed(clients, index)
        assert await batcher.decapsulate_indexed(server, index, ciphertext) == sent
        ciphertext, sent = await batcher.encapsulate(prepared.public)
        assert await batcher.decapsulate(prepared, ciphertext) == sent

    async def main():
        await client(0)
        await asyncio.gather(*map(client, range(300)))

    with Batcher(kem, trickle=trickle, max_wait=0.005) as batcher, ThreadPoolExecutor(2) as threads:
        list(threads.map(asyncio.run, [main(), main()]))
    assert max(highest for _, highest, _ in batcher.counters().batch_sizes) > 16


def test_a_request_may_have_many_records(kem):
    with Batcher(kem) as batcher:
        public, secret = batcher.keygen_many(3).wait()
        ciphertexts, sent = batcher.encapsulate_many_indexed(PublicKeyTable(kem, public), [2, 0]).wait()
        assert batcher.decapsulate_many(secret[::-2], ciphertexts).wait() == sent
        np.asarray(public)[1] = 0
        with pytest.raises(tensorkem.InvalidKeyError) as raised:
            batcher.encapsulate_many(public).wait()
        ciphertexts, sent = raised.value.results
        assert batcher.decapsulate_many_indexed(SecretKeyTable(kem, secret), [0, 2], ciphertexts).wait() == sent


def test_an_invalid_key_fails_its_own_request(pairs_only, cpu_kem):
    async def main():
        keys = [bytes(800), cpu_kem.keygen(1)[0]]
        return await asyncio.gather(*map(pairs_only.encapsulate, keys), return_exceptions=True)

    assert [type(answer) for answer in asyncio.run(main())] == [tensorkem.InvalidKeyError, tuple]


def test_a_request_outlives_a_timeout_and_answers_once(pairs_only):
    request = pairs_only.keygen()
    with pytest.raises(TimeoutError):
        request.wait(0.01)
    with pytest.raises(TimeoutError):
        asyncio.run(asyncio.wait_for(request, 0.01))
    assert pairs_only.keygen().wait() != request.wait()
    with pytest.raises(tensorkem.ClosedError):
        request.wait()


def test_cancelling_a_task_cancels_its_request(pairs_only):
    async def client():
        await pairs_only.keygen()

    async def main():
        task = asyncio.create_task(client())
        await asyncio.sleep(0)
        task.cancel()
        await asyncio.wait([task])

    asyncio.run(main())
    gc.collect()
    pairs_only.shutdown()
    assert (pairs_only.counters().cancelled, pairs_only.counters().on_cpu) == (1, 0)


def test_a_full_queue_can_refuse(cpu_kem):
    with Batcher(cpu_kem, queue=1, in_flight=1, max_batch=1, trickle=0, when_full="busy") as batcher:
        with pytest.raises(tensorkem.BusyError):
            _ = [batcher.keygen_many(100) for _ in range(10_000)]
        assert batcher.counters().busy == 1


def test_event_loops_leave_no_descriptor_open(cpu_kem):
    async def client():
        await batcher.keygen()

    gc.collect()
    before = len(os.listdir("/dev/fd"))
    with Batcher(cpu_kem, trickle=0) as batcher:
        for _ in range(20):
            asyncio.run(client())
    gc.collect()
    assert len(os.listdir("/dev/fd")) <= before


@pytest.mark.parametrize("setting", [{"max_batch": 0}, {"max_wait": -1}, {"max_wait": math.nan}, {"routing": "gpu"}])
def test_a_wrong_setting_is_named(cpu_kem, setting):
    with pytest.raises(tensorkem.ArgumentError, match=next(iter(setting))):
        Batcher(cpu_kem, **setting)
