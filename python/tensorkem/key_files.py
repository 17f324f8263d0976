"""Keys of ML-KEM and FrodoKEM in PEM and DER: public keys as SubjectPublicKeyInfo, and private keys as PKCS#8."""

from tensorkem._native import KeyPairs, encode_public_keys, encode_secret_keys, load_private_keys, load_public_keys

__all__ = ["KeyPairs", "encode_public_keys", "encode_secret_keys", "load_private_keys", "load_public_keys"]
