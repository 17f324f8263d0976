"""Makes key pairs, encapsulates and decapsulates."""

import tensorkem

engine = tensorkem.Engine()
kem = engine.kem("ml-kem-768")
public, secret = kem.keygen(1000)
ciphertexts, sent = kem.encapsulate(public)
received = kem.decapsulate(secret, ciphertexts)
assert received == sent
print(f"The secrets agree, on {engine.device_name}")
