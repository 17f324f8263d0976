import signal

import pytest

import tensorkem

CUDA = pytest.param("cuda", marks=pytest.mark.cuda)


@pytest.fixture(scope="session", autouse=True)
def heed_ctrl_c():
    """A job that a shell starts in the background ignores SIGINT, and the tests that send it would wait for ever."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session", params=["cpu", "emulator", CUDA])
def engine(request):
    return tensorkem.Engine(request.param)


@pytest.fixture(scope="session", params=["cpu", CUDA])
def fast_engine(request):
    return tensorkem.Engine(request.param)


@pytest.fixture(scope="session", params=["emulator", CUDA])
def gpu(request):
    return tensorkem.Engine(request.param)


@pytest.fixture(scope="session")
def cpu():
    return tensorkem.Engine("cpu")


@pytest.fixture
def kem(engine):
    return engine.kem("ml-kem-512")


@pytest.fixture
def cpu_kem(cpu):
    return cpu.kem("ml-kem-512")
