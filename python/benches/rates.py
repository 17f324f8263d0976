"""Prints the rates of ML-KEM-768 from Python on a GPU, in millions a second. It needs PyTorch and CuPy."""

import asyncio
import statistics
import time
from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np

import tensorkem

COUNT = 1 << 19
RUNS = 15
kem = tensorkem.Engine("cuda").kem("ml-kem-768")


def rate(call: Callable[[], object]) -> str:
    """The time includes freeing the results."""
    times = []
    for _ in range(RUNS):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return f"{COUNT / statistics.median(times) / 1e6:6.1f}"


def measure(name: str, convert: Callable[[tensorkem.Array], Any], memory: Any, *, reuses: bool) -> None:
    """`convert` copies a result to the kind of array that is measured."""
    public, secret = map(convert, kem.keygen(COUNT, memory=memory))
    ciphertexts, sent = map(convert, kem.encapsulate(public))
    received = convert(kem.decapsulate(secret, ciphertexts))
    calls: list[Callable[[], object]] = (
        [
            lambda: kem.keygen(COUNT, out=(public, secret)),
            lambda: kem.encapsulate(public, out=(ciphertexts, sent)),
            lambda: kem.decapsulate(secret, ciphertexts, out=received),
        ]
        if reuses
        else [
            lambda: kem.keygen(COUNT, memory=memory),
            lambda: kem.encapsulate(public),
            lambda: kem.decapsulate(secret, ciphertexts),
        ]
    )
    print(*map(rate, calls), f" {name}, {'with out' if reuses else 'new results'}")
    if not kem.engine.copy(received) == kem.engine.copy(sent) == kem.decapsulate(secret, ciphertexts):
        raise RuntimeError("the shared secrets differ")


async def single_requests(tasks: int = 1024, rounds: int = 100) -> None:
    public, secret = kem.keygen(tasks)
    with tensorkem.Batcher(kem) as batcher:

        async def client(key: tensorkem.Array) -> tuple[tensorkem.Array, tensorkem.Array]:
            for _ in range(rounds):
                sent = await batcher.encapsulate(key)
            return sent

        start = time.perf_counter()
        last = await asyncio.gather(*map(client, public))
        print(f"{'':6} {tasks * rounds / (time.perf_counter() - start) / 1e6:6.3f} {'':6}  single requests in asyncio")
    if kem.decapsulate(secret, [ciphertext for ciphertext, _ in last]) != np.array([sent for _, sent in last]):
        raise RuntimeError("the shared secrets differ")


def main() -> None:
    torch, cupy = import_module("torch"), import_module("cupy")
    print("keygen encaps decaps")
    for reuses in (False, True):
        measure("PyTorch", lambda array: torch.from_dlpack(array).clone(), "device", reuses=reuses)
        measure("CuPy", lambda array: cupy.from_dlpack(array).copy(), "device", reuses=reuses)
        measure("NumPy", np.array, "host", reuses=reuses)
        measure("tensorkem's arrays on the host", lambda array: array, "host", reuses=reuses)
    asyncio.run(single_requests())


if __name__ == "__main__":
    main()
