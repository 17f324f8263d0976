"""PyTorch's and CuPy's arrays on a GPU, with work queued on their own streams."""

import multiprocessing
from importlib import import_module

import numpy as np
import pytest

import tensorkem
from tensorkem.ring import Operand, Product, Ring

pytestmark = pytest.mark.cuda

# About a quarter of a second, which is far longer than any call here takes.
SPIN_CYCLES = 500_000_000


class Torch:
    def __init__(self):
        self.module = import_module("torch")
        self.zeros_like = self.module.zeros_like

    def upload(self, array):
        return self.module.from_numpy(np.array(array)).cuda()

    def download(self, array):
        return array.cpu().numpy()

    def new_stream(self):
        return self.module.cuda.stream(self.module.cuda.Stream())

    def delay(self):
        self.module.cuda._sleep(SPIN_CYCLES)

    def address(self, array):
        return array.data_ptr()


class CuPy:
    def __init__(self):
        self.module = import_module("cupy")
        self.zeros_like, self.download = self.module.zeros_like, self.module.asnumpy
        source = f'extern "C" __global__ void spin() {{ for (auto t = clock64(); clock64() - t < {SPIN_CYCLES};); }}'
        self.spin = self.module.RawKernel(source, "spin")

    def upload(self, array):
        return self.module.asarray(np.array(array))

    def new_stream(self):
        return self.module.cuda.Stream(non_blocking=True)

    def delay(self):
        self.spin((1,), (1,), ())

    def address(self, array):
        return array.data.ptr


@pytest.fixture(params=[Torch, CuPy])
def framework(request):
    return request.param()


@pytest.fixture(scope="module")
def kem():
    return tensorkem.Engine("cuda").kem("ml-kem-768")


@pytest.fixture
def exchange(kem):
    public, secret = kem.keygen(1000)
    return secret, *kem.encapsulate(public)


# The first use of a kernel waits for the whole GPU, which would hide a missing wait. So each test runs twice.
@pytest.mark.parametrize("_round", range(2))
def test_a_call_waits_for_the_work_before_it_and_is_done_for_the_work_after(framework, kem, exchange, _round):
    secret, ciphertexts, sent = map(framework.upload, exchange)
    late, out = framework.zeros_like(ciphertexts), framework.zeros_like(sent)
    framework.download(out)
    with framework.new_stream():
        framework.delay()
        late += ciphertexts
        out += 1
        assert kem.decapsulate(secret, late, out=out) is out
        assert not framework.download(out ^ sent).any()


@pytest.mark.parametrize("_round", range(2))
def test_a_result_is_shared_and_is_not_wiped_under_queued_work(framework, kem, exchange, _round):
    secret, ciphertexts, sent = map(framework.upload, exchange)
    received = kem.decapsulate(secret, ciphertexts)
    assert received.memory == "device"
    with framework.new_stream():
        shared = framework.module.from_dlpack(received)
        assert framework.address(framework.module.from_dlpack(received[1:])) == framework.address(shared) + 32
        framework.delay()
        sent ^= shared
        del received, shared
        assert not framework.download(sent).any()


@pytest.mark.parametrize("_round", range(2))
def test_a_call_sees_what_was_queued_on_a_result(framework, kem, exchange, _round):
    secret, ciphertexts, sent = exchange
    ours, theirs = kem.engine.copy(np.zeros(ciphertexts.shape, np.uint8), "device"), framework.upload(ciphertexts)
    with framework.new_stream():
        shared = framework.module.from_dlpack(ours)
        framework.delay()
        shared += theirs
        assert kem.decapsulate(secret, ours) == sent


def copies_over_the_bus(framework_class):
    framework, kem = framework_class(), tensorkem.Engine("cuda").kem("ml-kem-768")
    # A kernel does short copies, and only the copy engine's are counted here. So even the secrets must be long.
    public, secret = kem.keygen(1 << 16)
    secret, ciphertexts, sent = map(framework.upload, (secret, *kem.encapsulate(public)))
    profiler = import_module("torch.profiler")

    def copies(call):
        with profiler.profile(activities=[profiler.ProfilerActivity.CUDA], acc_events=True) as profile:
            call()
        return sum(event.name.startswith(("Memcpy HtoD", "Memcpy DtoH")) for event in profile.events())

    return {
        "out": copies(lambda: kem.decapsulate(secret, ciphertexts, out=sent)),
        "new": copies(lambda: framework.module.from_dlpack(kem.decapsulate(secret, ciphertexts))),
        "host": copies(lambda: kem.decapsulate(secret, ciphertexts, memory="host")),
    }


def test_no_record_goes_through_the_host(framework):
    # PyTorch's profiler can abort its process at exit, so it gets a process that the pool kills.
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        copies = pool.apply_async(copies_over_the_bus, [type(framework)]).get(timeout=300)
    assert copies["out"] == copies["new"] == 0
    assert copies["host"] > 0


def test_strided_and_misaligned_arrays_give_the_same_result(framework, kem, exchange):
    secret, ciphertexts, sent = map(np.asarray, exchange)
    forms = [
        lambda array: framework.upload(np.ascontiguousarray(array.T)).T,
        lambda array: framework.upload(np.repeat(array, 2, axis=0))[::2],
        lambda array: framework.upload(np.repeat(array, 3, axis=1))[:, 1::3],
        lambda array: framework.upload(np.pad(array.ravel(), (1, 0)))[1:],
    ]
    if isinstance(framework, CuPy):
        forms.append(lambda array: framework.upload(array[::-1, ::-1])[::-1, ::-1])
    for form in forms:
        assert kem.decapsulate(form(secret), form(ciphertexts)) == sent


def test_indices_and_operands_may_be_on_the_gpu(framework, kem, cpu):
    (public, secret), indices = kem.keygen(10), framework.upload([9, 0, 9])
    ciphertexts, sent = tensorkem.PublicKeyTable(kem, framework.upload(public)).encapsulate(indices)
    assert tensorkem.SecretKeyTable(kem, secret).decapsulate(indices, ciphertexts) == sent

    product, random = Product(Ring("cyclic", 509, 2048), Operand.wide(), Operand.small(1)), np.random.default_rng(1)
    wide, small = random.integers(0, 2048, (509, 99), np.uint16), random.integers(-1, 2, (99, 509), np.int8)
    result = kem.engine.multiply(product, framework.upload(wide).T, framework.upload(small))
    assert cpu.multiply(product, wide.T, small) == framework.download(framework.module.from_dlpack(result))
    with pytest.raises(tensorkem.DTypeError, match="must be uint8, and is int64"):
        kem.encapsulate(indices)


def test_tensors_on_the_host_may_be_pinned(kem, exchange):
    torch = import_module("torch")
    secret, ciphertexts, sent = map(torch.from_dlpack, exchange)
    assert kem.decapsulate(secret.pin_memory(), ciphertexts) == sent
