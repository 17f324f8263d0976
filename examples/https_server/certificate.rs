//! An identity for a server that is only an example.

use rustls::ServerConfig;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::{CertificateDer, PrivatePkcs8KeyDer};

/// A server's settings with a new self-signed certificate for `localhost`, and that certificate. Its key is of
/// ECDSA P-256, the usual choice. rcgen's default, P-384, takes longer to sign with than all the rest of a handshake.
pub fn self_signed(provider: CryptoProvider) -> anyhow::Result<(ServerConfig, CertificateDer<'static>)> {
    let key = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?;
    let certificate = rcgen::CertificateParams::new(["localhost".to_owned()])?.self_signed(&key)?.der().clone();
    let key = PrivatePkcs8KeyDer::from(key.serialize_der());
    let builder = ServerConfig::builder_with_provider(provider.into()).with_safe_default_protocol_versions()?;
    Ok((builder.with_no_client_auth().with_single_cert(vec![certificate.clone()], key.into())?, certificate))
}
