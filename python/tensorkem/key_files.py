"""Keys of ML-KEM, X-Wing and FrodoKEM in PEM and DER: public ones as SubjectPublicKeyInfo, private ones as PKCS#8."""

from tensorkem._native import KeyPairs, encode_public_keys, encode_secret_keys, load_private_keys, load_public_keys

__all__ = ["KeyPairs", "encode_public_keys", "encode_secret_keys", "load_private_keys", "load_public_keys"]
