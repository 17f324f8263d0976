"""The operations with their randomness supplied by the caller. These are meant for known-answer tests.

Whoever knows or can guess the coins knows the secrets. A record of coins is the bytes that the scheme's reference code
draws from its random source, in order.
"""

from tensorkem._native import derandomized_encapsulate as encapsulate
from tensorkem._native import derandomized_keygen as keygen

__all__ = ["encapsulate", "keygen"]
