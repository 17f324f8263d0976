//! An identity for a server that is only an example.

use rustls::ServerConfig;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::{CertificateDer, PrivatePkcs8KeyDer};

/// A server's settings with a new self-signed certificate for `localhost`, and that certificate.
pub fn self_signed(provider: CryptoProvider) -> anyhow::Result<(ServerConfig, CertificateDer<'static>)> {
    let identity = rcgen::generate_simple_self_signed(["localhost".to_owned()])?;
    let (certificate, key) =
        (identity.cert.der().clone(), PrivatePkcs8KeyDer::from(identity.signing_key.serialize_der()));
    let builder = ServerConfig::builder_with_provider(provider.into()).with_safe_default_protocol_versions()?;
    Ok((builder.with_no_client_auth().with_single_cert(vec![certificate.clone()], key.into())?, certificate))
}
