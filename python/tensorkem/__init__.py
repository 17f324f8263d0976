"""Post-quantum key encapsulation in batches, on an NVIDIA GPU or on the CPU.

>>> import tensorkem
>>> kem = tensorkem.Engine().kem("ml-kem-768")
>>> public, secret = kem.keygen(1000)
>>> ciphertexts, sent = kem.encapsulate(public)
>>> kem.decapsulate(secret, ciphertexts) == sent
True
"""

from tensorkem import derandomized, key_files, ring
from tensorkem._errors import (
    AllZerosError,
    ArgumentError,
    BusyError,
    ClosedError,
    DeviceError,
    DTypeError,
    Error,
    FaultError,
    ForkError,
    InvalidKeyError,
    InvalidRecordError,
    KeyFileError,
    KindError,
    MethodError,
    OutOfMemoryError,
    ShapeError,
    UnavailableError,
)
from tensorkem._native import (
    HAS_GPU_KERNELS,
    Array,
    Batcher,
    Counters,
    Engine,
    Hpke,
    Kem,
    KeyExchange,
    PendingExchanges,
    PreparedPublicKey,
    PreparedSecretKey,
    PublicKeyTable,
    Request,
    SecretKeyTable,
    Sizes,
    __version__,
    schemes,
)

__all__ = [
    "HAS_GPU_KERNELS",
    "AllZerosError",
    "ArgumentError",
    "Array",
    "Batcher",
    "BusyError",
    "ClosedError",
    "Counters",
    "DTypeError",
    "DeviceError",
    "Engine",
    "Error",
    "FaultError",
    "ForkError",
    "Hpke",
    "InvalidKeyError",
    "InvalidRecordError",
    "Kem",
    "KeyExchange",
    "KeyFileError",
    "KindError",
    "MethodError",
    "OutOfMemoryError",
    "PendingExchanges",
    "PreparedPublicKey",
    "PreparedSecretKey",
    "PublicKeyTable",
    "Request",
    "SecretKeyTable",
    "ShapeError",
    "Sizes",
    "UnavailableError",
    "__version__",
    "derandomized",
    "key_files",
    "ring",
    "schemes",
]
