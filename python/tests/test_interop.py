"""Agreement with pyca/cryptography, and key files."""

import numpy as np
import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import mlkem
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, PublicFormat

import tensorkem
from tensorkem import key_files

SETS = {"ml-kem-768": mlkem.MLKEM768PrivateKey, "ml-kem-1024": mlkem.MLKEM1024PrivateKey}


@pytest.fixture(params=SETS)
def kem(request, engine):
    return engine.kem(request.param)


def test_they_decapsulate_what_we_encapsulate(kem):
    theirs = [SETS[kem.name].generate() for _ in range(3)]
    ciphertexts, sent = kem.encapsulate([key.public_key().public_bytes_raw() for key in theirs])
    np.asarray(ciphertexts)[2, 0] ^= 1
    received = [key.decapsulate(bytes(ciphertext)) for key, ciphertext in zip(theirs, ciphertexts, strict=True)]
    assert [ours == other for ours, other in zip(sent, received, strict=True)] == [True, True, False]
    # Both sides reject the damaged ciphertext with the same secret.
    assert list(kem.decapsulate_from_seeds([key.private_bytes_raw() for key in theirs], ciphertexts)) == received


def test_we_decapsulate_what_they_encapsulate(kem):
    public, secret = kem.keygen(3)
    theirs = [serialization.load_pem_public_key(key_files.encode_public_keys(kem, key)) for key in public]
    sent, ciphertexts = zip(*(key.encapsulate() for key in theirs), strict=True)
    assert tuple(kem.decapsulate(secret, ciphertexts)) == sent


@pytest.mark.parametrize(("name", "encoding"), [("pem", Encoding.PEM), ("der", Encoding.DER)], ids=["pem", "der"])
def test_key_files_pass_in_both_directions(kem, name, encoding):
    theirs = SETS[kem.name].generate()
    private_file = theirs.private_bytes(encoding, PrivateFormat.PKCS8, NoEncryption())
    public_file = theirs.public_key().public_bytes(encoding, PublicFormat.SubjectPublicKeyInfo)
    pairs = key_files.load_private_keys(kem, private_file, name)
    assert key_files.load_public_keys(kem, public_file, name) == pairs.public_keys()
    assert pairs.public_keys()[0] == theirs.public_key().public_bytes_raw()
    assert key_files.encode_public_keys(kem, pairs.public_keys(), name) == public_file
    assert pairs.encode(name) == private_file


@pytest.mark.parametrize("form", ["shortest", "seed", "expanded", "both"])
def test_every_form_of_private_key_is_read_back(cpu_kem, form, tmp_path):
    pairs = key_files.KeyPairs.from_seeds(cpu_kem, cpu_kem.random_seeds(2))
    (tmp_path / "keys.pem").write_bytes(pairs.encode(form=form))
    assert (
        key_files.load_private_keys(cpu_kem, (tmp_path / "keys.pem").read_text()).secret_keys() == pairs.secret_keys()
    )
    assert (pairs.encode(form=form) == key_files.encode_secret_keys(cpu_kem, pairs.secret_keys())) == (
        form == "expanded"
    )


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16"])
def test_pem_is_read_as_an_editor_saves_it(cpu_kem, codec):
    public, _ = cpu_kem.keygen(2)
    text = key_files.encode_public_keys(cpu_kem, public).decode().replace("\n", "\r\n")
    assert key_files.load_public_keys(cpu_kem, text.encode(codec)) == public


def test_a_wrong_key_file_names_its_cause(cpu, cpu_kem):
    file = key_files.encode_public_keys(cpu_kem, cpu_kem.keygen(1)[0])
    with pytest.raises(tensorkem.KeyFileError, match=r"line 1.*ml-kem-512"):
        key_files.load_public_keys(cpu.kem("ml-kem-768"), file)
    with pytest.raises(tensorkem.KeyFileError, match="no key was found"):
        key_files.load_private_keys(cpu_kem, file)
    with pytest.raises(tensorkem.KeyFileError, match="saber has no keys in PEM"):
        key_files.load_public_keys(cpu.kem("saber"), file)
